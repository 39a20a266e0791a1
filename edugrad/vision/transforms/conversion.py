"""Between PIL images, arrays and tensors, and between dtypes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

import edugrad
from edugrad import Tensor

_MODES_OF_BYTES = {1: ("L",), 2: ("LA",), 3: ("RGB", "YCbCr", "HSV"), 4: ("RGBA", "CMYK", "RGBX")}


def get_dimensions(img: Any) -> list[int]:
    """[channels, height, width], of a PIL image or of a tensor whose last dimensions are those."""
    if isinstance(img, Image.Image):
        return [len(img.getbands()), img.height, img.width]
    if not isinstance(img, Tensor):
        raise TypeError(f"Unexpected type {type(img)}: give a PIL image or a tensor, as ToTensor() makes")
    if img.ndim < 2:
        raise TypeError(f"Tensor is not a torch image: its shape is {tuple(img.shape)}")
    return [1, *img.shape][-3:]


def get_image_size(img: Any) -> list[int]:
    """[width, height], in Pillow's order."""
    return get_dimensions(img)[:0:-1]


def get_image_num_channels(img: Any) -> int:
    """1 for a grey image, and 3 for RGB."""
    return get_dimensions(img)[0]


def channels_first(pixels: Any) -> Tensor:
    """An array (height, width) or (height, width, channels), seen as a tensor (channels, height, width)."""
    if pixels.ndim not in (2, 3):
        raise ValueError(f"pic should be 2/3 dimensional. Got {pixels.ndim} dimensions.")
    return edugrad.from_numpy(np.atleast_3d(pixels)).permute(2, 0, 1)


def pil_to_tensor(pic: Image.Image) -> Tensor:
    """A copy of a PIL image as (channels, height, width), with its values as they are: usually bytes."""
    if not isinstance(pic, Image.Image):
        raise TypeError(f"pic should be PIL Image. Got {type(pic)}")
    return channels_first(np.array(pic))


def to_tensor(pic: Any) -> Tensor:
    """A PIL image or an array (height, width, channels), channels first. Only *bytes* are divided by 255."""
    if isinstance(pic, Image.Image):
        pixels = np.array(
            pic.convert("L") if pic.mode == "1" else pic, np.int16 if pic.mode == "I;16" else None
        )
    elif isinstance(pic, np.ndarray):
        pixels = pic
    else:
        raise TypeError(f"pic should be PIL Image or ndarray. Got {type(pic)}")
    image = channels_first(pixels).contiguous()
    return image / 255 if image.dtype is edugrad.uint8 else image


def to_pil_image(pic: Any, mode: str | None = None) -> Image.Image:
    """A tensor (channels, height, width) or an array (height, width, channels). Floats run from 0 to 1."""
    if not isinstance(pic, Tensor | np.ndarray):
        raise TypeError(f"pic should be Tensor or ndarray. Got {type(pic)}.")
    if pic.ndim not in (2, 3):
        raise ValueError(f"pic should be 2/3 dimensional. Got {pic.ndim} dimensions.")
    if isinstance(pic, Tensor):
        pic = (pic.permute(1, 2, 0) if pic.ndim == 3 else pic).numpy(force=True)
    pixels = np.atleast_3d(pic)
    height, width, channels = pixels.shape
    if channels > 4:
        raise ValueError(f"pic should not have > 4 channels. Got {channels} channels.")
    if pixels.dtype.kind == "f" and mode != "F":
        pixels = (pixels * 255).astype(np.uint8)
    wide_mode = {"int16": "I;16", "int32": "I", "float32": "F"}.get(pixels.dtype.name)
    if pixels.dtype != np.uint8 and not (wide_mode and channels == 1):
        raise TypeError(f"Input type {pixels.dtype} is not supported")
    modes = (wide_mode,) if wide_mode else _MODES_OF_BYTES[channels]
    if mode is not None and mode not in modes:
        raise ValueError(f"Only modes {list(modes)} are supported for {channels} channels of {pixels.dtype}")
    return Image.frombytes(mode or modes[0], (width, height), pixels.tobytes())


def brightest(dtype: edugrad.dtype) -> int:
    """The value of white: 1 in floats, and 255 in bytes."""
    return 1 if dtype.is_floating_point or dtype is edugrad.bool else edugrad.iinfo(dtype).max


def convert_image_dtype(image: Tensor, dtype: edugrad.dtype = edugrad.float32) -> Tensor:
    """Change the dtype and scale the values with it, so that white stays white. `to` would not scale."""
    if not isinstance(image, Tensor):
        raise TypeError(f"Input img should be Tensor Image. Got {type(image)}")
    old, new = brightest(image.dtype), brightest(dtype)
    if dtype.is_floating_point or image.dtype is dtype:
        return image.to(dtype) if old == new else image.to(dtype) / old
    if image.is_floating_point():
        if new * edugrad.finfo(image.dtype).eps > 1:
            raise RuntimeError(f"The cast from {image.dtype} to {dtype} cannot be performed safely.")
        return (image * (new + 0.999)).to(
            dtype
        )  # equal shares for all the integers, and 1.0 does not overflow
    if old > new:
        return (image // ((old + 1) // (new + 1))).to(dtype)
    return image.to(dtype) * ((new + 1) // (old + 1))


def normalize(tensor: Tensor, mean: Sequence[float], std: Sequence[float], inplace: bool = False) -> Tensor:
    """(tensor - mean) / std, with a mean and a deviation for each channel. It measures nothing itself."""
    if not isinstance(tensor, Tensor):
        raise TypeError(f"img should be Tensor Image. Got {type(tensor)}\nPut ToTensor() before Normalize.")
    if not tensor.is_floating_point():
        raise TypeError(f"Input tensor should be a float tensor. Got {tensor.dtype}.")
    if tensor.ndim < 3:
        raise ValueError(
            f"Expected tensor to be a tensor image of size (..., C, H, W). Got tensor.size() = {tensor.shape}"
        )
    centre, spread = (
        edugrad.as_tensor(each, dtype=tensor.dtype, device=tensor.device) for each in (mean, std)
    )
    if not spread.all():
        raise ValueError(
            f"std evaluated to zero after conversion to {tensor.dtype}, leading to division by zero."
        )
    centre, spread = (each[:, None, None] if each.ndim == 1 else each for each in (centre, spread))
    return (tensor if inplace else tensor.clone()).sub_(centre).div_(spread)


def as_float(image: Tensor) -> Tensor:
    """The same values in a dtype that can be averaged. `rounded_to` undoes this."""
    return image if image.is_floating_point() else image.float()


def rounded_to(dtype: edugrad.dtype, image: Tensor) -> Tensor:
    """The nearest values that `dtype` has."""
    if image.dtype is dtype:
        return image
    return (image.clamp(0, 255) if dtype is edugrad.uint8 else image).round().to(dtype)
