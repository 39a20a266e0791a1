"""Random crops, flips and turns. Each call draws anew, once for a whole batch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from edugrad import nn
from edugrad.vision.transforms import draws
from edugrad.vision.transforms import functional as F
from edugrad.vision.transforms.draws import Range
from edugrad.vision.transforms.fixed import Printed, kept_size
from edugrad.vision.transforms.geometry import Interpolation, InterpolationMode, Size, as_mode

Box = tuple[int, int, int, int]  # top, left, height, width


class RandomCrop(Printed, nn.Module):
    """A part of this size, from a random place. With `padding` first, it moves the image a little."""

    _shown = "size padding"

    def __init__(
        self,
        size: Size,
        padding: Size | None = None,
        pad_if_needed: bool = False,
        fill: Any = 0,
        padding_mode: str = "constant",
    ) -> None:
        super().__init__()
        self.size, self.padding, self.pad_if_needed = tuple(kept_size(size)), padding, pad_if_needed
        self.fill, self.padding_mode = fill, padding_mode

    @staticmethod
    def get_params(img: Any, output_size: Sequence[int]) -> Box:
        """Draw (top, left, height, width), for `functional.crop`."""
        spare = room_to_move(img, output_size)
        top, left = map(draws.up_to, spare) if any(spare) else spare
        return top, left, output_size[0], output_size[1]

    def _border(self) -> Any:
        return self.padding

    def _box(self, img: Any) -> Box:
        return self.get_params(img, self.size)

    def forward(self, img: Any) -> Any:
        if self.padding is not None:
            img = F.pad(img, self._border(), self.fill, self.padding_mode)
        down, across = (max(wanted - side, 0) for wanted, side in zip(self.size, F.get_dimensions(img)[1:]))
        if self.pad_if_needed and (down or across):
            img = F.pad(img, [across, down], self.fill, self.padding_mode)
        return F.crop(img, *self._box(img))


def room_to_move(img: Any, size: Sequence[int]) -> tuple[int, int]:
    """How many more rows and columns the image has than a crop of this size."""
    _, height, width = F.get_dimensions(img)
    if height < size[0] or width < size[1]:
        raise ValueError(
            f"Required crop size {tuple(size)} is larger than input image size {(height, width)}"
        )
    return height - size[0], width - size[1]


class RandomResizedCrop(Printed, nn.Module):
    """A random part, resized to `size`. `scale` is its share of the area, by default as little as 8%."""

    _shown = "size scale ratio interpolation antialias"

    def __init__(
        self,
        size: Size,
        scale: Range = (0.08, 1.0),
        ratio: Range = (3 / 4, 4 / 3),
        interpolation: Interpolation = InterpolationMode.BILINEAR,
        antialias: bool | None = True,
    ) -> None:
        super().__init__()
        self.size, self.scale, self.ratio = kept_size(size), scale, ratio
        self.interpolation, self.antialias = as_mode(interpolation), antialias

    @staticmethod
    def get_params(img: Any, scale: Range, ratio: Range) -> Box:
        """Draw (top, left, height, width). If no try fits, take the largest central box within `ratio`."""
        _, rows, columns = F.get_dimensions(img)
        for width, height in draws.boxes(rows * columns, scale, ratio):
            if 0 < height <= rows and 0 < width <= columns:
                return draws.up_to(rows - height), draws.up_to(columns - width), height, width
        height, width = min(rows, round(columns / min(ratio))), min(columns, round(rows * max(ratio)))
        return (rows - height) // 2, (columns - width) // 2, height, width

    def forward(self, img: Any) -> Any:
        box = self.get_params(img, self.scale, self.ratio)
        return F.resized_crop(img, *box, self.size, self.interpolation, self.antialias)

    def _as_printed(self, name: str) -> Any:
        value = getattr(self, name)
        return tuple(round(each, 4) for each in value) if name in ("scale", "ratio") else value


class RandomHorizontalFlip(Printed, nn.Module):
    """Swap left and right, with probability `p`."""

    _shown = "p"

    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        self.p = p

    def forward(self, img: Any) -> Any:
        return F.hflip(img) if draws.happens(self.p) else img


class RandomVerticalFlip(Printed, nn.Module):
    """Swap top and bottom, with probability `p`."""

    _shown = "p"

    def __init__(self, p: float = 0.5) -> None:
        super().__init__()
        self.p = p

    def forward(self, img: Any) -> Any:
        return F.vflip(img) if draws.happens(self.p) else img


class RandomRotation(Printed, nn.Module):
    """Turn by a random angle: up to `degrees` either way, or within a range (low, high)."""

    _shown = "degrees interpolation expand center? fill?"

    def __init__(
        self,
        degrees: float | Range,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        expand: bool = False,
        center: Range | None = None,
        fill: Any = 0,
    ) -> None:
        super().__init__()
        self.degrees, self.interpolation = draws.as_range(degrees, "degrees"), as_mode(interpolation)
        self.expand, self.center, self.fill = expand, center, fill or 0

    @staticmethod
    def get_params(degrees: Range) -> float:
        """Draw an angle, for `functional.rotate`."""
        return draws.between(*degrees)

    def forward(self, img: Any) -> Any:
        angle = self.get_params(self.degrees)
        return F.rotate(img, angle, self.interpolation, self.expand, self.center, self.fill)


class RandomAffine(Printed, nn.Module):
    """Turn, move, scale and shear at random. `translate` is the most to move, as shares of the sides."""

    _shown = "degrees translate? scale? shear? interpolation? fill? center?"

    def __init__(
        self,
        degrees: float | Range,
        translate: Range | None = None,
        scale: Range | None = None,
        shear: float | Range | None = None,
        interpolation: Interpolation = InterpolationMode.NEAREST,
        fill: Any = 0,
        center: Range | None = None,
    ) -> None:
        super().__init__()
        if translate is not None and not all(0 <= share <= 1 for share in translate):
            raise ValueError("translation values should be between 0 and 1")
        self.degrees, self.translate, self.scale = draws.as_range(degrees, "degrees"), translate, scale
        self.shear = None if shear is None else draws.as_range(shear, "shear", lengths=(2, 4))
        self.interpolation, self.fill, self.center = as_mode(interpolation), fill or 0, center

    @staticmethod
    def get_params(
        degrees: Range,
        translate: Range | None,
        scale_ranges: Range | None,
        shears: Range | None,
        img_size: Range,
    ) -> tuple[float, Range, float, Range]:
        """Draw the angle, the movement, the scale and the shear, for `functional.affine`."""
        angle = draws.between(*degrees)
        limits = [share * side for share, side in zip(translate or (), img_size)]
        moves = tuple(round(draws.between(-limit, limit)) for limit in limits) or (0, 0)
        scale = draws.between(*scale_ranges) if scale_ranges else 1.0
        along_x, along_y = (
            draws.between(*each) if each else 0.0 for each in ((shears or ())[:2], (shears or ())[2:])
        )
        return angle, moves, scale, (along_x, along_y)

    def forward(self, img: Any) -> Any:
        drawn = self.get_params(self.degrees, self.translate, self.scale, self.shear, F.get_image_size(img))
        return F.affine(img, *drawn, self.interpolation, self.fill, self.center)

    def _as_printed(self, name: str) -> Any:
        value = getattr(self, name)
        return None if value in (0, InterpolationMode.NEAREST) else value
