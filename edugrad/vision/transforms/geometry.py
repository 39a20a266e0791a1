"""Resizing, padding, cropping and flipping. Pillow works on its images, and operators on tensors."""

from __future__ import annotations

import enum
import numbers
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageOps

import edugrad
from edugrad import Tensor, nn
from edugrad.vision.transforms.conversion import as_float, get_dimensions, rounded_to

Size = int | Sequence[int]


class InterpolationMode(enum.Enum):
    """How to make up a pixel from those around it. The last three are for PIL images only."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


Interpolation = InterpolationMode | int | str


def as_mode(interpolation: Interpolation) -> InterpolationMode:
    """The mode that a name, or one of Pillow's constants, stands for."""
    if isinstance(interpolation, int):
        return InterpolationMode[Image.Resampling(interpolation).name]
    return InterpolationMode(interpolation)


def pillow_filter(interpolation: Interpolation) -> Image.Resampling:
    """Pillow's constant for a mode."""
    return Image.Resampling[as_mode(interpolation).name.removesuffix("_EXACT")]


def pillow_colour(fill: Any, image: Image.Image) -> Any:
    """A number, or one for each channel, as Pillow wants a colour for this image."""
    channels = len(image.getbands())
    values = np.ravel(0 if fill is None else fill).tolist()
    if len(values) not in (1, channels):
        raise ValueError(f"fill has {len(values)} values, but the image has {channels} channels")
    colour = tuple(map(float if image.mode == "F" else int, values * (channels // len(values))))
    return colour if channels > 1 else colour[0]


def pair(size: Any) -> tuple[int, int]:
    """(height, width), from those or from one number for both."""
    sides = [int(float(size))] if isinstance(size, numbers.Real) else list(size)
    if len(sides) not in (1, 2):
        raise ValueError(f"Please provide only two dimensions (h, w) for size, not {size}")
    return sides[0], sides[-1]


def resize(
    img: Any,
    size: Size | None,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    max_size: int | None = None,
    antialias: bool | None = True,
) -> Any:
    """Resize to (height, width). One number sets the *shorter* side, and keeps the proportions."""
    return resize_in(as_float, img, size, interpolation, max_size, antialias)


def resize_in(
    working_dtype: Callable[[Tensor], Tensor],
    img: Any,
    size: Size | None,
    interpolation: Interpolation,
    max_size: int | None,
    antialias: bool | None,
) -> Any:
    """`resize`, with a tensor converted by `working_dtype` first. The two versions differ in that."""
    old = get_dimensions(img)[1:]
    height, width = _resized(old[0], old[1], size, max_size)
    if [height, width] == old:
        return img
    if isinstance(img, Image.Image):
        return img.resize((width, height), pillow_filter(interpolation))
    if img.ndim < 3:
        raise ValueError(f"resize needs a tensor (..., channels, height, width), but got {tuple(img.shape)}")
    mode = as_mode(interpolation).value
    batch = working_dtype(img).reshape(-1, *img.shape[-3:])
    smooth = bool(antialias) and mode in ("bilinear", "bicubic")
    resized = nn.functional.interpolate(batch, (height, width), mode=mode, antialias=smooth)
    return rounded_to(img.dtype, resized).reshape(*img.shape[:-2], height, width)


def _resized(height: int, width: int, size: Size | None, max_size: int | None) -> tuple[int, int]:
    if isinstance(size, Sequence) and len(size) != 1:
        if max_size is not None:
            raise ValueError(
                "max_size should only be passed if size specifies the length of the smaller edge"
            )
        return pair(size)
    shorter, longer = sorted((height, width))
    if size is None:
        if max_size is None:
            raise ValueError("max_size must be an integer when size is None")
        short, long = int(max_size * shorter / longer), max_size
    else:
        short = pair(size)[0]
        long = int(short * longer / shorter)
        if max_size is not None and max_size <= short:
            raise ValueError(f"max_size = {max_size} must be strictly greater than size = {size}")
        if max_size is not None and long > max_size:
            short, long = int(max_size * short / long), max_size
    return (long, short) if width <= height else (short, long)


def borders(padding: Size) -> list[int]:
    """[left, top, right, bottom], from those, from the first two, or from one number."""
    amounts = list(padding) if isinstance(padding, Sequence) else [padding]
    if len(amounts) not in (1, 2, 4):
        raise ValueError(f"Padding must be an int or a 1, 2, or 4 element tuple, not {padding}")
    return amounts * (4 // len(amounts))


def pad(img: Any, padding: Size, fill: Any = 0, padding_mode: str = "constant") -> Any:
    """Add a border. `padding` is (left, top, right, bottom), which is not `nn.functional.pad`'s order."""
    if padding_mode not in ("constant", "edge", "reflect", "symmetric"):
        raise ValueError("Padding mode should be either constant, edge, reflect or symmetric")
    _, height, width = get_dimensions(img)
    left, top, right, bottom = borders(padding)
    if padding_mode == "constant":
        if isinstance(img, Image.Image):
            return ImageOps.expand(img, (left, top, right, bottom), pillow_colour(fill, img))
        if not isinstance(fill, Sequence):
            return nn.functional.pad(img, (left, right, top, bottom), value=fill)
        planes = zip(img.unbind(-3), list(fill) * (img.shape[-3] // len(fill)), strict=True)
        return edugrad.stack([pad(plane, padding, value) for plane, value in planes], -3)
    rows, columns = _sources(height, top, bottom, padding_mode), _sources(width, left, right, padding_mode)
    if isinstance(img, Tensor):
        return img[..., rows, :][..., columns]
    padded = Image.fromarray(np.asarray(img)[rows][:, columns])
    if img.mode == "P":
        padded.putpalette(img.getpalette())
    return padded


def _sources(length: int, before: int, after: int, mode: Any) -> list[int]:
    """For each position of the padded line, the position that it repeats. Negative amounts crop first."""
    kept = np.arange(max(-before, 0), length + min(after, 0))
    return np.pad(kept, (max(before, 0), max(after, 0)), mode).tolist()


def crop(img: Any, top: int, left: int, height: int, width: int) -> Any:
    """The part inside a box. Whatever of the box lies outside the image is black."""
    _, rows, columns = get_dimensions(img)
    bottom, right = top + height, left + width
    if isinstance(img, Image.Image):
        return img.crop((left, top, right, bottom))
    if min(top, left) < 0 or bottom > rows or right > columns:
        margins = [max(each, 0) for each in (-left, -top, right - columns, bottom - rows)]
        img, top, left = pad(img, margins), max(top, 0), max(left, 0)
    return img[..., top : top + height, left : left + width]


def center_crop(img: Any, output_size: Size) -> Any:
    """The middle of the image. One that is too small gets a black border."""
    (_, *sides), wanted = get_dimensions(img), pair(output_size)
    spare = [side - each for side, each in zip(sides, wanted)]
    top, left = (round(each / 2) if each >= 0 else int(each / 2) for each in spare)
    return crop(img, top, left, *wanted)


def resized_crop(
    img: Any,
    top: int,
    left: int,
    height: int,
    width: int,
    size: Size,
    interpolation: Interpolation = InterpolationMode.BILINEAR,
    antialias: bool | None = True,
) -> Any:
    """`crop`, and then `resize`."""
    return resize(crop(img, top, left, height, width), size, interpolation, antialias=antialias)


def hflip(img: Any) -> Any:
    """Swap left and right."""
    get_dimensions(img)  # refuses what is no image
    return img.flip(-1) if isinstance(img, Tensor) else ImageOps.mirror(img)


def vflip(img: Any) -> Any:
    """Swap top and bottom."""
    get_dimensions(img)
    return img.flip(-2) if isinstance(img, Tensor) else ImageOps.flip(img)


def erase(img: Tensor, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> Tensor:
    """Write `v` over the box of `h` by `w` pixels whose corner is row `i` and column `j`."""
    if not isinstance(img, Tensor):
        raise TypeError(f"img should be Tensor Image. Got {type(img)}")
    erased = img if inplace else img.clone()
    erased[..., i : i + h, j : j + w] = v
    return erased
