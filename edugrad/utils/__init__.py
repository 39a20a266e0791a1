"""Only `data` lives here, as `torch.utils.data` does in PyTorch."""

from edugrad.utils import data

__all__ = ["data"]
