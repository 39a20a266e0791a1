"""Layers that put a border around their input. `padding` is one number, or pairs as for `F.pad`."""

from __future__ import annotations

from collections.abc import Sequence

from edugrad._tensor import Tensor
from edugrad.nn import functional as F
from edugrad.nn.functional.convolution import Sizes
from edugrad.nn.modules.module import Module
from edugrad.nn.printing import settings


class _Pad(Module):
    _spatial_dims: int  # how many dimensions get a border
    _mode: str

    def __init__(self, padding: Sizes) -> None:
        super().__init__()
        self.padding = (
            tuple(padding) if isinstance(padding, Sequence) else (padding,) * (2 * self._spatial_dims)
        )

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, self._mode)

    def extra_repr(self) -> str:
        return str(self.padding)


class _ConstantPad(_Pad):
    def __init__(self, padding: Sizes, value: float) -> None:
        super().__init__(padding)
        self.value = value

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, "constant", self.value)

    def extra_repr(self) -> str:
        return settings(self, "padding", "value")


class ConstantPad1d(_ConstantPad):
    """Pads sequences with `value`, by (left, right)."""

    _spatial_dims = 1


class ZeroPad1d(ConstantPad1d):
    """Pads sequences with zeros, by (left, right)."""

    def __init__(self, padding: Sizes) -> None:
        super().__init__(padding, 0.0)

    def extra_repr(self) -> str:
        return str(self.padding)


class ConstantPad2d(_ConstantPad):
    """Pads images with `value`, by (left, right, top, bottom)."""

    _spatial_dims = 2


class ZeroPad2d(ConstantPad2d):
    """Pads images with zeros, by (left, right, top, bottom)."""

    def __init__(self, padding: Sizes) -> None:
        super().__init__(padding, 0.0)

    def extra_repr(self) -> str:
        return str(self.padding)


class ReflectionPad1d(_Pad):
    """Pads sequences with their mirror image, which does not repeat the edge."""

    _spatial_dims, _mode = 1, "reflect"


class ReflectionPad2d(_Pad):
    """Pads images with their mirror image, which does not repeat the edge."""

    _spatial_dims, _mode = 2, "reflect"


class ReplicationPad1d(_Pad):
    """Pads sequences by repeating the edge."""

    _spatial_dims, _mode = 1, "replicate"


class ReplicationPad2d(_Pad):
    """Pads images by repeating the edge."""

    _spatial_dims, _mode = 2, "replicate"


class _CircularPad(_Pad):
    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        return F.pad(input, self.padding, "circular")

    def _check_input_dim(self, input: Tensor) -> None:
        unbatched = self._spatial_dims + 1
        if input.ndim not in (unbatched, unbatched + 1):
            raise ValueError(f"expected {unbatched}D or {unbatched + 1}D input (got {input.ndim}D input)")


class CircularPad1d(_CircularPad):
    """Pads sequences with what is at the opposite edge."""

    _spatial_dims = 1


class CircularPad2d(_CircularPad):
    """Pads images with what is at the opposite edge."""

    _spatial_dims = 2
