"""The switches of libraries that PyTorch uses and edugrad does not, so that scripts which set them run."""

from edugrad.compat.backends import cuda, cudnn, mps

__all__ = ["cuda", "cudnn", "mps"]
