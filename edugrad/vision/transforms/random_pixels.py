"""Random changes that leave each pixel in its place, and random choices among transforms."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import Any

import edugrad
from edugrad import Tensor, nn
from edugrad.vision.transforms import draws
from edugrad.vision.transforms import functional as F
from edugrad.vision.transforms.draws import Range
from edugrad.vision.transforms.fixed import Compose, Printed, Step, kept_size, listing
from edugrad.vision.transforms.geometry import Size


class ColorJitter(Printed, nn.Module):
    """Change four things in a random order. `brightness=0.2` draws a factor from 0.8 to 1.2, and so on."""

    _shown = "brightness contrast saturation hue"

    def __init__(self, brightness: Any = 0, contrast: Any = 0, saturation: Any = 0, hue: Any = 0) -> None:
        super().__init__()
        self.brightness, self.contrast = _factors(brightness, "brightness"), _factors(contrast, "contrast")
        self.saturation = _factors(saturation, "saturation")
        low, high = draws.as_range(hue or 0, "hue")
        if not -0.5 <= low <= high <= 0.5:
            raise ValueError(f"hue values should be between (-0.5, 0.5), but got {[low, high]}.")
        self.hue = None if low == high == 0 else (low, high)

    @staticmethod
    def get_params(
        brightness: Range | None, contrast: Range | None, saturation: Range | None, hue: Range | None
    ) -> tuple[Any, ...]:
        """Draw the order of the four changes, and then the amount of each that has a range."""
        order = edugrad.randperm(4, device="cpu")
        return order, *(each and draws.between(*each) for each in (brightness, contrast, saturation, hue))

    def forward(self, img: Any) -> Any:
        order, *amounts = self.get_params(self.brightness, self.contrast, self.saturation, self.hue)
        changes = (F.adjust_brightness, F.adjust_contrast, F.adjust_saturation, F.adjust_hue)
        for which in order.tolist():
            if amounts[which] is not None:
                img = changes[which](img, amounts[which])
        return img


def _factors(value: Any, name: str) -> tuple[float, float] | None:
    low, high = draws.as_range(value or 0, name, middle=1.0)
    low = low if isinstance(value, Sequence) else max(low, 0.0)
    if not 0 <= low <= high:
        raise ValueError(f"{name} values should be between (0, inf), but got {[low, high]}.")
    return None if low == high == 1 else (low, high)


class RandomGrayscale(Printed, nn.Module):
    """Make the image grey with probability `p`. It keeps its number of channels."""

    _shown = "p"

    def __init__(self, p: float = 0.1) -> None:
        super().__init__()
        self.p = p

    def forward(self, img: Any) -> Any:
        return F.rgb_to_grayscale(img, F.get_image_num_channels(img)) if draws.happens(self.p) else img


class GaussianBlur(Printed, nn.Module):
    """Blur, with a deviation that is drawn from the range `sigma`."""

    _shown = "kernel_size sigma"

    def __init__(self, kernel_size: Size, sigma: float | Range = (0.1, 2.0)) -> None:
        super().__init__()
        self.kernel_size = kept_size(kernel_size)
        self.sigma = sigma if isinstance(sigma, Sequence) else (sigma, sigma)

    @staticmethod
    def get_params(sigma_min: float, sigma_max: float) -> float:
        """Draw a deviation, for `functional.gaussian_blur`."""
        return draws.between(sigma_min, sigma_max)

    def forward(self, img: Any) -> Any:
        return F.gaussian_blur(img, self.kernel_size, self.get_params(*self.sigma))


class RandomErasing(Printed, nn.Module):
    """With probability `p`, cover a random box of a tensor with `value`, which may be "random"."""

    _shown = "p scale ratio value inplace"

    def __init__(
        self,
        p: float = 0.5,
        scale: Range = (0.02, 0.33),
        ratio: Range = (0.3, 3.3),
        value: Any = 0,
        inplace: bool = False,
    ) -> None:
        super().__init__()
        if isinstance(value, str) and value != "random":
            raise ValueError("If value is str, it should be 'random'")
        self.p, self.scale, self.ratio, self.value, self.inplace = p, scale, ratio, value, inplace

    def forward(self, img: Tensor) -> Tensor:
        if not draws.happens(self.p):
            return img
        channels, rows, columns = F.get_dimensions(img)
        for height, width in draws.boxes(rows * columns, self.scale, self.ratio):
            if height < rows and width < columns:
                if isinstance(self.value, str):
                    cover = edugrad.randn(channels, height, width, dtype=edugrad.float32, device="cpu")
                else:
                    cover = edugrad.tensor(self.value).view(-1, 1, 1)
                top, left = draws.up_to(rows - height), draws.up_to(columns - width)
                return F.erase(img, top, left, height, width, cover, self.inplace)
        return img


class RandomApply(nn.Module):
    """With probability `p`, apply all of these transforms, and otherwise none."""

    def __init__(self, transforms: Sequence[Step], p: float = 0.5) -> None:
        super().__init__()
        self.transforms, self.p = transforms, p

    def forward(self, img: Any) -> Any:
        return Compose(self.transforms)(img) if draws.happens(self.p) else img

    def __repr__(self) -> str:
        return listing(self, [f"p={self.p}", *self.transforms])


class RandomChoice:
    """Apply one of these. As in torchvision, Python's `random` chooses, so `manual_seed` plays no part."""

    def __init__(self, transforms: Sequence[Step], p: Sequence[float] | None = None) -> None:
        self.transforms, self.p = transforms, p

    def __call__(self, *args: Any) -> Any:
        (chosen,) = random.choices(self.transforms, self.p)
        return chosen(*args)

    def __repr__(self) -> str:
        return f"{listing(self, self.transforms)}(p={self.p})"
