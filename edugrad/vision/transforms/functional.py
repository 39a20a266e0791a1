"""The transforms as functions, with no randomness. Most take a PIL image or a tensor alike."""

from edugrad.vision.transforms.colour import (
    adjust_brightness,
    adjust_contrast,
    adjust_hue,
    adjust_saturation,
    gaussian_blur,
    rgb_to_grayscale,
)
from edugrad.vision.transforms.conversion import (
    convert_image_dtype,
    get_dimensions,
    get_image_num_channels,
    get_image_size,
    normalize,
    pil_to_tensor,
    to_pil_image,
    to_tensor,
)
from edugrad.vision.transforms.geometry import (
    InterpolationMode,
    center_crop,
    crop,
    erase,
    hflip,
    pad,
    resize,
    resized_crop,
    vflip,
)
from edugrad.vision.transforms.warping import affine, rotate

to_grayscale = rgb_to_grayscale

__all__ = [
    "InterpolationMode", "adjust_brightness", "adjust_contrast", "adjust_hue", "adjust_saturation", "affine",
    "center_crop", "convert_image_dtype", "crop", "erase", "gaussian_blur", "get_dimensions",
    "get_image_num_channels", "get_image_size", "hflip", "normalize", "pad", "pil_to_tensor", "resize",
    "resized_crop", "rgb_to_grayscale", "rotate", "to_grayscale", "to_pil_image", "to_tensor", "vflip",
]  # fmt: skip
