"""Turning, moving, scaling and shearing: a matrix says where each new pixel is read from."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

import edugrad
from edugrad import Tensor
from edugrad.vision.transforms.conversion import as_float, get_dimensions, rounded_to
from edugrad.vision.transforms.geometry import (
    Interpolation,
    InterpolationMode,
    as_mode,
    pillow_colour,
    pillow_filter,
)

Point = Sequence[float]  # (x, y), from the top left corner of the image
Matrix = np.ndarray[Any, Any]  # 3 by 3, acting on (x, y, 1)


def rotate(
    img: Any,
    angle: float,
    interpolation: Interpolation = InterpolationMode.NEAREST,
    expand: bool = False,
    center: Point | None = None,
    fill: Any = None,
) -> Any:
    """Turn anticlockwise by `angle` degrees. The corners are cut off, unless you `expand` the image."""
    _, height, width = get_dimensions(img)
    if isinstance(img, Image.Image):
        pivot = None if center is None else (center[0], center[1])
        return img.rotate(
            angle, pillow_filter(interpolation), expand, pivot, fillcolor=pillow_colour(fill, img)
        )
    size = np.array([width, height])
    back = _undoing(-angle, (0, 0), 1.0, (0, 0), size / 2 if center is None else center)
    if expand:
        corners = back[:2] @ [[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]]
        corners = np.round(corners, 4)  # a right angle must not gain a pixel by rounding
        larger = (np.ceil(corners.max(1)) - np.floor(corners.min(1))).astype(int)
        back, size = back @ _shift((size - larger) / 2), larger
    return _warp(img, back, size, interpolation, fill)


def affine(
    img: Any,
    angle: float,
    translate: Point,
    scale: float,
    shear: float | Point,
    interpolation: Interpolation = InterpolationMode.NEAREST,
    fill: Any = None,
    center: Point | None = None,
) -> Any:
    """Shear, scale and turn about the centre, and then move. Unlike `rotate`'s, this angle is clockwise."""
    if scale <= 0:
        raise ValueError(f"Argument scale should be positive, but is {scale}")
    _, height, width = get_dimensions(img)
    shears = (shear[0], shear[-1]) if isinstance(shear, Sequence) else (shear, 0.0)
    back = _undoing(angle, translate, scale, shears, (width / 2, height / 2) if center is None else center)
    if isinstance(img, Tensor):
        return _warp(img, back, (width, height), interpolation, fill)
    how: Any = {"resample": pillow_filter(interpolation), "fillcolor": pillow_colour(fill, img)}
    return img.transform(img.size, Image.Transform.AFFINE, back[:2].ravel().tolist(), **how)


def _shift(by: Any) -> Matrix:
    return np.array([[1, 0, by[0]], [0, 1, by[1]], [0, 0, 1]], float)


def _undoing(angle: float, translate: Point, scale: float, shear: Point, center: Any) -> Matrix:
    """The matrix that takes a point of the result back to the original."""
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    along_x, along_y = (math.tan(math.radians(each)) for each in shear)
    turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    unshear = np.array([[1 + along_x * along_y, along_x, 0], [along_y, 1, 0], [0, 0, 1]])
    shrink = np.diag([1 / scale, 1 / scale, 1])
    return _shift(center) @ shrink @ unshear @ turn @ _shift(-np.add(center, translate))


def _warp(image: Tensor, back: Matrix, size: Any, interpolation: Interpolation, fill: Any) -> Tensor:
    mode, (height, width) = as_mode(interpolation).value, image.shape[-2:]
    if mode not in ("nearest", "bilinear"):
        raise ValueError(f"Interpolation mode '{mode}' is unsupported with Tensor input")
    across, down = np.meshgrid(np.arange(size[0]) + 0.5, np.arange(size[1]) + 0.5)  # the pixels' centres
    x, y = (row[0] * across + row[1] * down + row[2] - 0.5 for row in back[:2])
    pixels = as_float(image)
    warped: Any = 0
    covered: Any = 0  # how much of each new pixel comes from inside the image
    for (row, row_share), (column, column_share) in itertools.product(_near(y, mode), _near(x, mode)):
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        share = pixels.new_tensor(row_share * column_share * inside)
        rows, columns = (edugrad.tensor(each * inside, dtype=edugrad.int64) for each in (row, column))
        warped, covered = warped + pixels[..., rows, columns] * share, covered + share
    if fill is not None:
        warped = warped * covered + (1 - covered) * pixels.new_tensor(fill).view(-1, 1, 1)
    return rounded_to(image.dtype, warped)


def _near(position: Any, mode: str) -> list[tuple[Any, Any]]:
    """The pixels that are read for these positions along one direction, and the share of each."""
    if mode == "nearest":
        return [(np.rint(position), 1.0)]
    before = np.floor(position)
    return [(before, 1 - (position - before)), (before + 1, position - before)]
