"""The windows of a convolution laid out as columns, and back, as layers."""

from __future__ import annotations

from edugrad._tensor import Tensor
from edugrad.nn import functional as F
from edugrad.nn.functional.convolution import Sizes
from edugrad.nn.modules.module import Module
from edugrad.nn.printing import settings


class _Windows(Module):
    def __init__(
        self, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1
    ) -> None:
        super().__init__()
        self.kernel_size, self.dilation, self.padding, self.stride = kernel_size, dilation, padding, stride

    def extra_repr(self) -> str:
        return settings(self, "kernel_size", "dilation", "padding", "stride")


class Unfold(_Windows):
    """Copies each window of images (N, C, H, W) into a column: (N, C * kH * kW, windows)."""

    def forward(self, input: Tensor) -> Tensor:
        return F.unfold(input, self.kernel_size, self.dilation, self.padding, self.stride)


class Fold(_Windows):
    """Puts the columns of `Unfold` back into images of `output_size`. Where windows overlap they add up."""

    def __init__(
        self,
        output_size: Sizes,
        kernel_size: Sizes,
        dilation: Sizes = 1,
        padding: Sizes = 0,
        stride: Sizes = 1,
    ) -> None:
        super().__init__(kernel_size, dilation, padding, stride)
        self.output_size = output_size

    def forward(self, input: Tensor) -> Tensor:
        return F.fold(input, self.output_size, self.kernel_size, self.dilation, self.padding, self.stride)

    def extra_repr(self) -> str:
        return f"{settings(self, 'output_size')}, {super().extra_repr()}"
