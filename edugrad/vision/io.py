"""Reading image files as tensors of bytes. Pillow does the decoding."""

from __future__ import annotations

import enum
import os
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import edugrad
from edugrad import Tensor
from edugrad.vision.transforms.functional import pil_to_tensor

__all__ = ["ImageReadMode", "decode_image", "read_file", "read_image"]


class ImageReadMode(enum.Enum):
    """Which channels to give, whatever the file holds."""

    UNCHANGED = 0
    GRAY = 1
    GRAY_ALPHA = 2
    RGB = 3
    RGB_ALPHA = 4
    RGBA = RGB_ALPHA


_PILLOW_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}


def read_file(path: str | os.PathLike[str]) -> Tensor:
    """A file's bytes, as a uint8 tensor of one dimension."""
    return edugrad.from_numpy(np.fromfile(path, np.uint8))


def decode_image(
    input: Tensor | str | os.PathLike[str],
    mode: ImageReadMode | str = ImageReadMode.UNCHANGED,
    apply_exif_orientation: bool = False,
) -> Tensor:
    """A file, or its bytes, as a uint8 tensor (channels, height, width). The values run to 255, not to 1."""
    if isinstance(input, Tensor):
        name, content = "the tensor", input.numpy(force=True).tobytes()
    else:
        name, content = str(input), Path(input).read_bytes()
    mode = ImageReadMode[mode.upper()] if isinstance(mode, str) else mode
    try:
        image: Image.Image = Image.open(BytesIO(content))
        image.load()
    except OSError as error:
        raise RuntimeError(f"{name} is not an image file, or is damaged: {error}") from None
    if image.mode.startswith(("I", "F")) and mode is not ImageReadMode.UNCHANGED:
        raise RuntimeError(f"{name} has more than 8 bits for a pixel, so edugrad reads it only as UNCHANGED")
    is_gif = image.format == "GIF"  # a palette's indices are given as they are only for a PNG
    if apply_exif_orientation:
        image = ImageOps.exif_transpose(image)
    unchanged = "RGB" if is_gif else "L" if image.mode == "1" else image.mode
    return pil_to_tensor(image.convert(_PILLOW_MODES.get(mode.value, unchanged)))


def read_image(
    path: str | os.PathLike[str],
    mode: ImageReadMode | str = ImageReadMode.UNCHANGED,
    apply_exif_orientation: bool = False,
) -> Tensor:
    """The older name of `decode_image`, for a path."""
    return decode_image(path, mode, apply_exif_orientation)
