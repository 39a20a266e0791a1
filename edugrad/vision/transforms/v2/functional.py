"""The first version's functions, with the second's names beside them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

import edugrad
from edugrad import Tensor
from edugrad.vision.transforms import functional as first
from edugrad.vision.transforms.conversion import as_float, channels_first
from edugrad.vision.transforms.functional import *  # noqa: F403
from edugrad.vision.transforms.geometry import Interpolation, Size, resize_in
from edugrad.vision.transforms.v2.transform import as_image

horizontal_flip, vertical_flip, get_num_channels = first.hflip, first.vflip, first.get_image_num_channels
__all__ = [
    "get_num_channels",
    "get_size",
    "horizontal_flip",
    "to_dtype",
    "to_image",
    "vertical_flip",
]
__all__ += first.__all__


def get_size(inpt: Any) -> list[int]:
    """[height, width]."""
    return first.get_dimensions(inpt)[1:]


def to_image(inpt: Any) -> Tensor:
    """A PIL image, an array or a tensor, as a tensor (channels, height, width). Bytes stay bytes."""
    if isinstance(inpt, Image.Image):
        return as_image(first.pil_to_tensor(inpt))
    if isinstance(inpt, np.ndarray):
        return as_image(channels_first(inpt).contiguous())
    if not isinstance(inpt, Tensor):
        raise TypeError(
            f"Input can either be a pure Tensor, a numpy array, or a PIL image, but got {type(inpt)}"
        )
    if inpt.ndim < 2:
        raise ValueError(f"Tensor must be 2D or higher, got {inpt.ndim}D tensor.")
    return as_image(inpt[None] if inpt.ndim == 2 else inpt.view(inpt.shape))


def to_dtype(inpt: Tensor, dtype: edugrad.dtype = edugrad.float32, scale: bool = False) -> Tensor:
    """Change the dtype. Only with `scale` does 255 become 1.0."""
    return first.convert_image_dtype(inpt, dtype) if scale else inpt.to(dtype)


def normalize(inpt: Tensor, mean: Sequence[float], std: Sequence[float], inplace: bool = False) -> Tensor:  # type: ignore[no-redef]
    """(inpt - mean) / std for each channel. Given three means, a grey image gets three channels."""
    if isinstance(inpt, Tensor) and inpt.ndim >= 3 and inpt.shape[-3] == 1 and not inplace:
        inpt = inpt.expand(*inpt.shape[:-3], np.size(mean), -1, -1)
    return first.normalize(inpt, mean, std, inplace)


def resize(  # type: ignore[no-redef]
    inpt: Any,
    size: Size | None,
    interpolation: Interpolation = "bilinear",
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Any:
    """Resize to (height, width), or the shorter side to one number. Bytes never become floats on a CPU."""
    return resize_in(_bytes_or_floats, inpt, size, interpolation, max_size, antialias)


def _bytes_or_floats(image: Tensor) -> Tensor:
    return image if image.dtype is edugrad.uint8 and image.device.type == "cpu" else as_float(image)


def resized_crop(  # type: ignore[no-redef]
    inpt: Any,
    top: int,
    left: int,
    height: int,
    width: int,
    size: Size,
    interpolation: Interpolation = "bilinear",
    antialias: bool | None = True,
) -> Any:
    """`crop`, and then `resize`."""
    return resize(first.crop(inpt, top, left, height, width), size, interpolation, antialias=antialias)


def rotate(  # type: ignore[no-redef]
    inpt: Any,
    angle: float,
    interpolation: Interpolation = "nearest",
    expand: bool = False,
    center: Sequence[float] | None = None,
    fill: Any = None,
) -> Any:
    """Turn anticlockwise by `angle` degrees. With `expand`, a right angle only swaps the sides."""
    if isinstance(inpt, Tensor) and expand and center is None and angle % 180 == 90:
        return inpt.transpose(-2, -1).flip(-2 if angle % 360 == 90 else -1)
    return first.rotate(inpt, angle, interpolation, expand, center, fill)


def rgb_to_grayscale(inpt: Any, num_output_channels: int = 1) -> Any:  # type: ignore[no-redef]
    """How bright each pixel looks, in one channel or repeated in three, even for a grey image."""
    grey = first.rgb_to_grayscale(inpt, num_output_channels)
    if isinstance(grey, Tensor) and grey.shape[-3] != num_output_channels:
        return edugrad.cat([grey] * num_output_channels, -3)
    return grey
