"""Changing an image's colours, and blurring it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageEnhance

import edugrad
from edugrad import Tensor
from edugrad.vision.transforms.conversion import (
    as_float,
    brightest,
    convert_image_dtype,
    get_dimensions,
    pil_to_tensor,
    rounded_to,
    to_pil_image,
)
from edugrad.vision.transforms.geometry import Size, pad, pair


def rgb_to_grayscale(img: Any, num_output_channels: int = 1) -> Any:
    """How bright each pixel looks, in one channel or repeated in three. Green counts most."""
    if num_output_channels not in (1, 3):
        raise ValueError("num_output_channels should be either 1 or 3")
    if isinstance(img, Image.Image):
        return img.convert("L").convert("L" if num_output_channels == 1 else "RGB")
    if _channels(img) == 1:
        return img.clone()
    red, green, blue = img.split(1, -3)
    grey = (0.2989 * red + 0.587 * green + 0.114 * blue).to(img.dtype)
    return grey if num_output_channels == 1 else grey.expand(img.shape)


def adjust_brightness(img: Any, brightness_factor: float) -> Any:
    """0 gives black, 1 the image itself, and 2 doubles every value."""
    _check_factor("brightness", brightness_factor)
    if isinstance(img, Image.Image):
        return ImageEnhance.Brightness(img).enhance(brightness_factor)
    _channels(img)
    return _away_from(0, img, brightness_factor)


def adjust_contrast(img: Any, contrast_factor: float) -> Any:
    """0 gives one even grey, 1 the image itself, and 2 doubles each distance from that grey."""
    _check_factor("contrast", contrast_factor)
    if isinstance(img, Image.Image):
        return ImageEnhance.Contrast(img).enhance(contrast_factor)
    return _away_from(as_float(rgb_to_grayscale(img)).mean((-3, -2, -1), keepdim=True), img, contrast_factor)


def adjust_saturation(img: Any, saturation_factor: float) -> Any:
    """0 gives a grey image, 1 the image itself, and 2 doubles the strength of its colours."""
    _check_factor("saturation", saturation_factor)
    if isinstance(img, Image.Image):
        return ImageEnhance.Color(img).enhance(saturation_factor)
    return img if _channels(img) == 1 else _away_from(rgb_to_grayscale(img), img, saturation_factor)


def adjust_hue(img: Any, hue_factor: float) -> Any:
    """Move every colour round the colour wheel, by a share of a whole turn from -0.5 to 0.5."""
    if not -0.5 <= hue_factor <= 0.5:
        raise ValueError(f"hue_factor ({hue_factor}) is not in [-0.5, 0.5].")
    if get_dimensions(img)[0] == 1:
        return img
    if isinstance(img, Image.Image):
        hue, *others = img.convert("HSV").split()
        turned = hue.point(np.roll(np.arange(256), -int(hue_factor * 255)).tolist())
        return Image.merge("HSV", [turned, *others]).convert(img.mode)
    _channels(img)
    colours = img if img.is_floating_point() else convert_image_dtype(img)
    (red, green, blue), value = colours.split(1, -3), colours.amax(-3, keepdim=True)
    chroma = value - colours.amin(-3, keepdim=True)
    # The wheel has six sectors, with red at 0, green at 2 and blue at 4.
    unit = chroma.masked_fill(chroma == 0, 1)
    unless_red = edugrad.where(value == green, 2 + (blue - red) / unit, 4 + (red - green) / unit)
    sector = edugrad.where(value == red, (green - blue) / unit, unless_red) + 6 * hue_factor
    # A channel is full within one sector of its own colour, and fades out over the next.
    distance = ((sector - colours.new_tensor([0, 2, 4]).view(3, 1, 1) + 3) % 6 - 3).abs()
    return convert_image_dtype(value - chroma * (distance - 1).clamp(0, 1), img.dtype)


def gaussian_blur(img: Any, kernel_size: Size, sigma: float | Sequence[float] | None = None) -> Any:
    """Average each pixel with those around it. The odd sizes and the deviations are (across, down)."""
    if isinstance(img, Image.Image):
        return to_pil_image(gaussian_blur(pil_to_tensor(img), kernel_size, sigma), img.mode)
    sizes = pair(kernel_size)
    if any(size < 0 or size % 2 == 0 for size in sizes):
        raise ValueError(f"kernel_size should have odd and positive integers. Got {kernel_size}")
    sigmas = [0.15 * size + 0.35 for size in sizes] if sigma is None else np.broadcast_to(sigma, 2).tolist()
    if min(sigmas) <= 0:
        raise ValueError(f"sigma should have positive values. Got {sigma}")
    blurred = as_float(pad(img, [size // 2 for size in sizes], padding_mode="reflect"))
    for dim, size, deviation in zip((-1, -2), sizes, sigmas):
        bell = np.exp(-0.5 * ((np.arange(size) - size // 2) / deviation) ** 2)
        shares = enumerate((bell / bell.sum()).tolist())
        blurred = edugrad.stack(
            [blurred.narrow(dim, at, img.shape[dim]) * share for at, share in shares]
        ).sum(0)
    return rounded_to(img.dtype, blurred)


def _channels(image: Tensor) -> int:
    if (channels := get_dimensions(image)[0]) not in (1, 3):
        raise TypeError(f"Input image tensor permitted channel values are [1, 3], but found {channels}")
    return channels


def _check_factor(name: str, factor: float) -> None:
    if factor < 0:
        raise ValueError(f"{name}_factor ({factor}) is not non-negative.")


def _away_from(plain: Any, image: Tensor, factor: float) -> Tensor:
    mixed = float(factor) * image + (1 - float(factor)) * plain
    return mixed.clamp(0, brightest(image.dtype)).to(image.dtype)
