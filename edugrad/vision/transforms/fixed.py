"""The transforms that draw no random numbers. Each keeps the settings for a function of `functional`."""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from typing import Any

import edugrad
from edugrad import Tensor, nn
from edugrad.vision.transforms import functional as F
from edugrad.vision.transforms.geometry import Interpolation, InterpolationMode, Size, as_mode, borders, pair

Step = Callable[[Any], Any]


class Printed:
    """Prints as its name and the settings that `_shown` names. One with a "?" is left out if it is None."""

    _shown = ""

    def __repr__(self) -> str:
        settings = []
        for word in self._shown.split():
            value = self._as_printed(name := word.removesuffix("?"))
            if value is not None or name == word:
                settings.append(f"{name}={value.value if isinstance(value, enum.Enum) else value}")
        return f"{type(self).__name__}({', '.join(settings)})"

    def _as_printed(self, name: str) -> Any:
        return getattr(self, name)


def listing(owner: object, lines: Sequence[object]) -> str:
    """How a transform that holds others prints."""
    return f"{type(owner).__name__}(\n" + "".join(f"    {line}\n" for line in lines) + ")"


class Compose:
    """Several transforms in a row, each given the result of the one before."""

    def __init__(self, transforms: Sequence[Step]) -> None:
        self.transforms = transforms

    def __call__(self, img: Any) -> Any:
        for transform in self.transforms:
            img = transform(img)
        return img

    def __repr__(self) -> str:
        return listing(self, self.transforms)


class Lambda(Printed):
    """Any function of one argument, as a transform."""

    def __init__(self, lambd: Step) -> None:
        if not callable(lambd):
            raise TypeError(f"Argument lambd should be callable, got {type(lambd).__name__!r}")
        self.lambd = lambd

    def __call__(self, img: Any) -> Any:
        return self.lambd(img)


class ToTensor(Printed):
    """From a PIL image or an array (height, width, channels) to channels first. Bytes become 0 to 1."""

    def __call__(self, pic: Any) -> Tensor:
        return F.to_tensor(pic)


class PILToTensor(Printed):
    """Like `ToTensor`, but bytes stay bytes."""

    def __call__(self, pic: Any) -> Tensor:
        return F.pil_to_tensor(pic)


class ToPILImage(Printed):
    """From a tensor or an array back to a PIL image. Floats should run from 0 to 1."""

    _shown = "mode?"

    def __init__(self, mode: str | None = None) -> None:
        self.mode = mode

    def __call__(self, pic: Any) -> Any:
        return F.to_pil_image(pic, self.mode)


class ConvertImageDtype(Printed, nn.Module):
    """Change a tensor's dtype and scale its values with it, so that white stays white."""

    def __init__(self, dtype: edugrad.dtype = edugrad.float32) -> None:
        super().__init__()
        self.dtype = dtype

    def forward(self, image: Tensor) -> Tensor:
        return F.convert_image_dtype(image, self.dtype)


class Normalize(Printed, nn.Module):
    """(tensor - mean) / std, with the numbers that you give for each channel. It comes after `ToTensor`."""

    _shown = "mean std"

    def __init__(self, mean: Any, std: Any, inplace: bool = False) -> None:
        super().__init__()
        self.mean, self.std, self.inplace = mean, std, inplace

    def forward(self, tensor: Tensor) -> Tensor:
        return F.normalize(tensor, self.mean, self.std, self.inplace)


class Resize(Printed, nn.Module):
    """Resize to (height, width). One number sets only the *shorter* side, so shapes may still differ."""

    _shown = "size interpolation max_size antialias"

    def __init__(
        self,
        size: Size | None,
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        max_size: int | None = None,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        if not isinstance(size, int | Sequence) and not (size is None and max_size):
            raise TypeError(f"Size should be int or sequence. Got {type(size)}")
        if isinstance(size, Sequence) and len(size) not in (1, 2):
            raise ValueError("If size is a sequence, it should have 1 or 2 values")
        self.size, self.interpolation = size, as_mode(interpolation)
        self.max_size, self.antialias = max_size, antialias

    def forward(self, img: Any) -> Any:
        return F.resize(img, self.size, self.interpolation, self.max_size, self.antialias)


class CenterCrop(Printed, nn.Module):
    """The middle of the image. One that is too small gets a black border."""

    _shown = "size"

    def __init__(self, size: Size) -> None:
        super().__init__()
        self.size = kept_size(size)

    def forward(self, img: Any) -> Any:
        return F.center_crop(img, self.size)


class Pad(Printed, nn.Module):
    """Add a border: one width for all sides, (across, down), or (left, top, right, bottom)."""

    _shown = "padding fill padding_mode"

    def __init__(self, padding: Size, fill: Any = 0, padding_mode: str = "constant") -> None:
        super().__init__()
        borders(padding)  # refuses a wrong one now, and not at the first image
        self.padding, self.fill, self.padding_mode = padding, fill, padding_mode

    def forward(self, img: Any) -> Any:
        return F.pad(img, self.padding, self.fill, self.padding_mode)


class Grayscale(Printed, nn.Module):
    """Make the image grey, in one channel or repeated in three."""

    _shown = "num_output_channels"

    def __init__(self, num_output_channels: int = 1) -> None:
        super().__init__()
        self.num_output_channels = num_output_channels

    def forward(self, img: Any) -> Any:
        return F.rgb_to_grayscale(img, self.num_output_channels)


def kept_size(size: Any) -> Any:
    """A height and a width. If that is what was given, it stays the list or tuple that it was."""
    return size if isinstance(size, Sequence) and len(size) == 2 else pair(size)
