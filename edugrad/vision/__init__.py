"""The part of torchvision that tutorials use. Under `edugrad run`, `import torchvision` gives this."""

from edugrad.compat import left_out as _left_out
from edugrad.compat import paths as _paths
from edugrad.vision import datasets, io, models, transforms, utils

__all__ = ["datasets", "io", "models", "transforms", "utils"]
__version__ = "0.29.1"  # the release of torchvision that the tests compare with

_paths.alias({"vision.io.image": "vision.io", "vision.transforms.transforms": "vision.transforms"})
_left_out.mark_vision()
