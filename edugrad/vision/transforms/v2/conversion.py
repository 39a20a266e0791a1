"""The transforms that change what kind of object an image is."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from PIL import Image

import edugrad
from edugrad import Tensor
from edugrad.vision.transforms.v2 import functional as F
from edugrad.vision.transforms.v2.transform import Transform, is_image


class ToImage(Transform):
    """From a PIL image or an array to a tensor (channels, height, width). Bytes stay bytes: see `ToDtype`."""

    _transformed_types = (Tensor, Image.Image, np.ndarray)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Tensor:
        return F.to_image(inpt)


class ToDtype(Transform):
    """Change a tensor's dtype. Only with `scale=True` does 255 become 1.0. A PIL image passes unchanged."""

    _transformed_types = (Tensor,)

    def __init__(self, dtype: edugrad.dtype, scale: bool = False) -> None:
        super().__init__()
        if not isinstance(dtype, edugrad.dtype):
            raise ValueError(
                f"dtype must be one dtype, not a {type(dtype).__name__}: edugrad has no tv_tensors"
            )
        self.dtype, self.scale = dtype, scale

    def transform(self, inpt: Tensor, params: dict[str, Any]) -> Tensor:
        return F.to_dtype(inpt, self.dtype, self.scale)


class ConvertImageDtype(ToDtype):
    """An older name for `ToDtype(dtype, scale=True)`."""

    def __init__(self, dtype: edugrad.dtype = edugrad.float32) -> None:
        super().__init__(dtype, scale=True)

    def extra_repr(self) -> str:
        return ""


class ToTensor(Transform):
    """The first version's `ToTensor`, which `ToImage` and `ToDtype` replace."""

    _transformed_types = (Image.Image, np.ndarray)

    def __init__(self) -> None:
        super().__init__()
        warnings.warn(
            "v2.ToTensor() is deprecated: use ToImage() and ToDtype(float32, scale=True).", stacklevel=2
        )

    def transform(self, inpt: Any, params: dict[str, Any]) -> Tensor:
        return F.to_tensor(inpt)


class PILToTensor(Transform):
    """From a PIL image to a plain tensor of bytes."""

    _transformed_types = (Image.Image,)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Tensor:
        return F.pil_to_tensor(inpt)


class ToPILImage(Transform):
    """From a tensor or an array back to a PIL image. Floats should run from 0 to 1."""

    _transformed_types = (Tensor, np.ndarray)

    def __init__(self, mode: str | None = None) -> None:
        super().__init__()
        self.mode = mode

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return F.to_pil_image(inpt, self.mode)


class ToPureTensor(Transform):
    """Make the results of `ToImage` plain tensors, which later transforms may take for labels."""

    _transformed_types = (Tensor,)

    def transform(self, inpt: Tensor, params: dict[str, Any]) -> Tensor:
        return inpt.view(inpt.shape) if is_image(inpt) else inpt

    def _keeping_the_mark(self, old: Any, new: Any) -> Any:
        return new


class Lambda(Transform):
    """Any function, applied to each part of a sample that has one of these `types`, if any are given."""

    _transformed_types = (object,)

    def __init__(self, lambd: Callable[[Any], Any], *types: type) -> None:
        super().__init__()
        self.lambd, self.types = lambd, types or (object,)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return self.lambd(inpt) if isinstance(inpt, self.types) else inpt

    def extra_repr(self) -> str:
        name = f"{self.lambd.__name__}, " if hasattr(self.lambd, "__name__") else ""
        return f"{name}types={[kind.__name__ for kind in self.types]}"
