"""Convolution layers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.backend import DeviceLike
from edugrad.nn import functional as F
from edugrad.nn import init
from edugrad.nn.functional.convolution import Sizes
from edugrad.nn.modules.module import Module
from edugrad.nn.parameter import Parameter
from edugrad.nn.printing import settings
from edugrad.ops.creation import empty
from edugrad.shapes import Shape, integers


class _ConvNd(Module):
    _spatial_dims = 2  # how many dimensions the window slides along
    transposed = False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__()
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size, self.stride, self.dilation = map(self._each_dim, (kernel_size, stride, dilation))
        self.padding = padding if isinstance(padding, str) else self._each_dim(padding)
        self.output_padding, self.padding_mode = self._each_dim(0), padding_mode
        self._check_settings()
        first, second = (in_channels, out_channels) if self.transposed else (out_channels, in_channels)
        self.weight = Parameter(empty(first, second // groups, *self.kernel_size, device=device, dtype=dtype))
        self.register_parameter(
            "bias", Parameter(empty(out_channels, device=device, dtype=dtype)) if bias else None
        )
        self.reset_parameters()

    def _each_dim(self, value: Sizes) -> Shape:
        return integers(value) if isinstance(value, Sequence) else integers(value) * self._spatial_dims

    def _check_settings(self) -> None:
        if self.groups <= 0:
            raise ValueError(f"groups must be a positive integer, but got {self.groups}")
        for name in ("in_channels", "out_channels"):
            if getattr(self, name) % self.groups:
                raise ValueError(
                    f"{name} must be divisible by groups, but got {settings(self, name, 'groups')}"
                )
        if isinstance(self.padding, str) and self.padding not in ("same", "valid"):
            raise ValueError(f"Invalid padding string {self.padding!r}, should be 'same' or 'valid'")
        if self.padding == "same" and set(self.stride) != {1}:
            raise ValueError("padding='same' is not supported for strided convolutions")
        modes = ["zeros"] if self.transposed else ["zeros", "reflect", "replicate", "circular"]
        if self.padding_mode not in modes:
            raise ValueError(
                f"padding_mode must be one of {modes}, but got padding_mode={self.padding_mode!r}"
            )

    def reset_parameters(self) -> None:
        """Draw the weight and the bias anew, as for a new layer."""
        init.layer_default_(self.weight, self.bias)

    def _padded(self, input: Tensor) -> tuple[Tensor, Any]:
        """The kernel pads with zeros. Any other border is added first."""
        if self.padding_mode == "zeros" or self.padding == "valid":
            return input, self.padding
        if isinstance(self.padding, str):
            totals = [dilation * (size - 1) for size, dilation in zip(self.kernel_size, self.dilation)]
        else:
            totals = [2 * border for border in self.padding]
        amounts = [amount for total in reversed(totals) for amount in (total // 2, total - total // 2)]
        return F.pad(input, amounts, self.padding_mode), 0

    def extra_repr(self) -> str:
        none, one = self._each_dim(0), self._each_dim(1)
        defaults = {"padding": none, "dilation": one, "output_padding": none, "groups": 1}
        changed = [name for name, default in defaults.items() if getattr(self, name) != default]
        text = f"{self.in_channels}, {self.out_channels}, {settings(self, 'kernel_size', 'stride', *changed)}"
        text += ", bias=False" if self.bias is None else ""
        return text if self.padding_mode == "zeros" else f"{text}, padding_mode={self.padding_mode}"


class Conv1d(_ConvNd):
    """Slides trained filters along sequences (N, in_channels, length). Channels come before the length."""

    _spatial_dims = 1

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        input, padding = self._padded(input)
        return F.conv1d(input, weight, bias, self.stride, padding, self.dilation, self.groups)


class Conv2d(_ConvNd):
    """Slides trained filters over images (N, in_channels, H, W), and gives a feature map for each filter.

    The weight is (out_channels, in_channels / groups, kH, kW). With no padding, a 3 by 3 filter takes 2 off
    the height and the width.
    """

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        input, padding = self._padded(input)
        return F.conv2d(input, weight, bias, self.stride, padding, self.dilation, self.groups)


class ConvTranspose2d(_ConvNd):
    """Spreads each pixel over a window through trained filters, so that a stride makes images larger.

    The weight is (in_channels, out_channels / groups, kH, kW). Here `padding` takes pixels off the output.
    """

    transposed = True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__(
            in_channels,
            out_channels,
            kernel_size,
            stride,
            padding,
            dilation,
            groups,
            bias,
            padding_mode,
            device,
            dtype,
        )
        self.output_padding = self._each_dim(output_padding)

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        """With a stride, several sizes of output are possible, and `output_size` chooses one."""
        padding = integers(self.padding)
        extra = self.output_padding if output_size is None else self._padding_to_reach(input, output_size)
        return F.conv_transpose2d(
            input,
            self.weight,
            self.bias,
            self.stride,
            padding,
            extra,
            self.groups,
            self.dilation,
        )

    def _padding_to_reach(self, input: Tensor, output_size: Sequence[int]) -> Shape:
        """A strided convolution maps several sizes to one, so its transpose can be asked for any of them."""
        if len(output_size) not in (self._spatial_dims, input.ndim):
            raise ValueError(
                f"output_size must have {self._spatial_dims} or {input.ndim} elements, "
                f"but got {list(output_size)}"
            )
        wanted = integers(output_size)[-self._spatial_dims :]
        sides = zip(
            input.shape[-self._spatial_dims :],
            self.stride,
            integers(self.padding),
            self.dilation,
            self.kernel_size,
        )
        least = [(n - 1) * step - 2 * pad + gap * (k - 1) + 1 for n, step, pad, gap, k in sides]
        most = [size + step - 1 for size, step in zip(least, self.stride)]
        if not all(low <= size <= high for low, size, high in zip(least, wanted, most)):
            raise ValueError(
                f"requested an output size of {list(wanted)}, but valid sizes range from {least} to {most}"
            )
        return tuple(size - low for size, low in zip(wanted, least))
