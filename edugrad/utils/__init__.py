"""Data loading and checkpointing, where PyTorch has them."""

from edugrad.utils import checkpoint, data

__all__ = ["checkpoint", "data"]
