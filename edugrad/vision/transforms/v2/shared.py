"""The transforms that both versions have. A body here says where the second behaves or prints otherwise."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from edugrad.vision.transforms import draws, fixed, random_geometry, random_pixels
from edugrad.vision.transforms.geometry import Size, borders
from edugrad.vision.transforms.v2 import functional as F
from edugrad.vision.transforms.v2.transform import FromFirstVersion


class Normalize(FromFirstVersion, fixed.Normalize):
    """(tensor - mean) / std, with the numbers that you give for each channel. It comes after `ToDtype`."""

    def __init__(self, mean: Sequence[float], std: Sequence[float], inplace: bool = False) -> None:
        super().__init__(list(mean), list(std), inplace)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return F.normalize(inpt, self.mean, self.std, self.inplace)


class Resize(FromFirstVersion, fixed.Resize):
    """Resize to (height, width). One number sets only the *shorter* side, so shapes may still differ."""

    def __init__(self, size: Size | None, *args: Any, **kwargs: Any) -> None:
        super().__init__([size] if isinstance(size, int) else size and list(size), *args, **kwargs)

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return F.resize(inpt, self.size, self.interpolation, self.max_size, self.antialias)


class CenterCrop(FromFirstVersion, fixed.CenterCrop):
    """The middle of each image."""


class Pad(FromFirstVersion, fixed.Pad):
    """Add a border: one width for all sides, (across, down), or (left, top, right, bottom)."""

    def __init__(self, padding: Size, fill: Any = 0, padding_mode: str = "constant") -> None:
        super().__init__(list(padding) if isinstance(padding, Sequence) else padding, fill, padding_mode)


class Grayscale(FromFirstVersion, fixed.Grayscale):
    """Make each image grey, in one channel or repeated in three."""

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return F.rgb_to_grayscale(inpt, self.num_output_channels)


class RandomCrop(FromFirstVersion, random_geometry.RandomCrop):
    """A part of this size, from one random place in all the images of a sample."""

    def __init__(self, size: Size, padding: Size | None = None, *args: Any, **kwargs: Any) -> None:
        left, top, right, bottom = borders(padding or 0)
        super().__init__(size, [left, right, top, bottom] if padding else None, *args, **kwargs)

    def _border(self) -> Any:
        """This version keeps `padding` as (left, right, top, bottom)."""
        return self.padding and [self.padding[side] for side in (0, 2, 1, 3)]  # type: ignore[index]

    def _box(self, img: Any) -> random_geometry.Box:
        """This version draws nothing for a direction in which the crop cannot move."""
        top, left = (spare and draws.up_to(spare) for spare in random_geometry.room_to_move(img, self.size))
        return top, left, self.size[0], self.size[1]


class RandomResizedCrop(FromFirstVersion, random_geometry.RandomResizedCrop):
    """One random part of all the images of a sample, resized to `size`."""

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        return {"box": self.get_params(flat_inputs[0], self.scale, self.ratio)}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        top, left, height, width = params["box"]
        return F.resized_crop(inpt, top, left, height, width, self.size, self.interpolation, self.antialias)


class RandomHorizontalFlip(FromFirstVersion, random_geometry.RandomHorizontalFlip):
    """Swap left and right, with probability `p`."""


class RandomVerticalFlip(FromFirstVersion, random_geometry.RandomVerticalFlip):
    """Swap top and bottom, with probability `p`."""


class RandomRotation(FromFirstVersion, random_geometry.RandomRotation):
    """Turn by a random angle: up to `degrees` either way, or within a range (low, high)."""

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        return {"angle": self.get_params(self.degrees)}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        return F.rotate(inpt, params["angle"], self.interpolation, self.expand, self.center, self.fill)


class RandomAffine(FromFirstVersion, random_geometry.RandomAffine):
    """Turn, move, scale and shear at random."""


class ColorJitter(FromFirstVersion, random_pixels.ColorJitter):
    """Change the brightness, contrast, saturation and hue, by random amounts and in a random order."""


class RandomGrayscale(FromFirstVersion, random_pixels.RandomGrayscale):
    """Make the images grey, with probability `p`."""


class GaussianBlur(FromFirstVersion, random_pixels.GaussianBlur):
    """Blur, with a deviation that is drawn from the range `sigma`."""

    def __init__(self, kernel_size: Size, sigma: float | draws.Range = (0.1, 2.0)) -> None:
        super().__init__(kernel_size, sigma)
        self.sigma = [float(each) for each in self.sigma]


class RandomErasing(FromFirstVersion, random_pixels.RandomErasing):
    """With probability `p`, cover a random box with `value`, or with noise if that is "random"."""
