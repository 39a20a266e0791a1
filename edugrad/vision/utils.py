"""Laying a batch of images out as one picture."""

from __future__ import annotations

import math
import os
from typing import IO, Any

from PIL import Image

import edugrad
from edugrad import Tensor

__all__ = ["make_grid", "save_image"]


def make_grid(
    tensor: Tensor | list[Tensor],
    nrow: int = 8,
    padding: int = 2,
    normalize: bool = False,
    value_range: tuple[float, float] | None = None,
    scale_each: bool = False,
    pad_value: float = 0.0,
) -> Tensor:
    """One (3, height, width) image of a whole batch. `nrow` is the number of images *in* a row.

    `normalize` stretches the values, or those within `value_range`, to run from 0 to 1.
    """
    images = _as_colour_batch(tensor)
    if normalize:
        parts = images.split(1) if scale_each else [images]
        images = edugrad.cat([_stretched(part, value_range) for part in parts])
    count, channels, height, width = images.shape
    if count == 1:
        return images[0]
    if min(nrow, count) < 1:
        raise ValueError(f"a grid needs an image and a column, but got {count} images and nrow={nrow}")
    columns, down, across = min(nrow, count), height + padding, width + padding
    shape = (channels, math.ceil(count / columns) * down + padding, columns * across + padding)
    grid = images.new_full(shape, pad_value)
    for number, image in enumerate(images):
        top, left = padding + number // columns * down, padding + number % columns * across
        grid[:, top : top + height, left : left + width] = image
    return grid


def save_image(
    tensor: Tensor | list[Tensor],
    fp: str | os.PathLike[str] | IO[bytes],
    format: str | None = None,
    **kwargs: Any,
) -> None:
    """Write an image, or a batch as `make_grid(tensor, **kwargs)`. Values outside 0 to 1 are clipped."""
    pixels = (make_grid(tensor, **kwargs) * 255 + 0.5).clamp(0, 255).to(edugrad.uint8)
    Image.fromarray(pixels.permute(1, 2, 0).numpy(force=True)).save(fp, format=format)


def _as_colour_batch(tensor: Tensor | list[Tensor]) -> Tensor:
    if isinstance(tensor, list) and all(map(edugrad.is_tensor, tensor)):
        tensor = edugrad.stack(tensor)
    if not isinstance(tensor, Tensor):
        raise TypeError(f"tensor or list of tensors expected, got {type(tensor)}")
    if not 2 <= tensor.ndim <= 4:
        raise ValueError(
            f"expected one image or a batch (N, C, H, W), but got the shape {tuple(tensor.shape)}"
        )
    images = tensor.detach()[(None,) * (4 - tensor.ndim)]
    return images.repeat(1, 3, 1, 1) if images.shape[1] == 1 else images


def _stretched(images: Tensor, value_range: tuple[float, float] | None) -> Tensor:
    low, high = value_range or (float(images.min()), float(images.max()))
    return (images.clamp(low, high) - low) / max(high - low, 1e-5)
