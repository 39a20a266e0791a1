"""Layers that change the size of images, and have nothing to train."""

from __future__ import annotations

from edugrad._tensor import Tensor
from edugrad.nn import functional as F
from edugrad.nn.functional.convolution import Sizes
from edugrad.nn.functional.resizing import Factors
from edugrad.nn.modules.module import Module
from edugrad.nn.printing import settings


class Upsample(Module):
    """`F.interpolate` as a layer. Its first argument is the size: a factor must be named `scale_factor`."""

    def __init__(
        self,
        size: Sizes | None = None,
        scale_factor: Factors | None = None,
        mode: str = "nearest",
        align_corners: bool | None = None,
        recompute_scale_factor: bool | None = None,
    ) -> None:
        super().__init__()
        if isinstance(scale_factor, list | tuple):
            scale_factor = tuple(map(float, scale_factor))
        elif isinstance(scale_factor, int):
            scale_factor = float(scale_factor)
        self.size, self.scale_factor, self.mode = size, scale_factor, mode
        self.align_corners, self.recompute_scale_factor = align_corners, recompute_scale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.interpolate(
            input, self.size, self.scale_factor, self.mode, self.align_corners, self.recompute_scale_factor
        )

    def extra_repr(self) -> str:
        return (
            f"{settings(self, 'size' if self.scale_factor is None else 'scale_factor')}, mode={self.mode!r}"
        )


class UpsamplingNearest2d(Upsample):
    """Enlarges images by repeating pixels."""

    def __init__(self, size: Sizes | None = None, scale_factor: Factors | None = None) -> None:
        super().__init__(size, scale_factor, "nearest")


class UpsamplingBilinear2d(Upsample):
    """Enlarges images by blending neighbours. Unlike `Upsample`, it has `align_corners=True`."""

    def __init__(self, size: Sizes | None = None, scale_factor: Factors | None = None) -> None:
        super().__init__(size, scale_factor, "bilinear", align_corners=True)


class PixelShuffle(Module):
    """Trades channels for pixels: (N, C * r * r, H, W) becomes (N, C, H * r, W * r)."""

    def __init__(self, upscale_factor: int) -> None:
        super().__init__()
        self.upscale_factor = upscale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.pixel_shuffle(input, self.upscale_factor)

    def extra_repr(self) -> str:
        return settings(self, "upscale_factor")


class PixelUnshuffle(Module):
    """Trades pixels for channels: (N, C, H * r, W * r) becomes (N, C * r * r, H, W)."""

    def __init__(self, downscale_factor: int) -> None:
        super().__init__()
        self.downscale_factor = downscale_factor

    def forward(self, input: Tensor) -> Tensor:
        return F.pixel_unshuffle(input, self.downscale_factor)

    def extra_repr(self) -> str:
        return settings(self, "downscale_factor")
