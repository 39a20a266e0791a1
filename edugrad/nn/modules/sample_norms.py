"""More layers that normalise each sample by itself, and so work with a batch of any size."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.backend import DeviceLike
from edugrad.nn import functional as F
from edugrad.nn import init
from edugrad.nn.modules.batchnorm import _NormBase
from edugrad.nn.modules.module import Module
from edugrad.nn.parameter import Parameter
from edugrad.nn.printing import settings
from edugrad.ops.creation import empty
from edugrad.shapes import integers


class GroupNorm(Module):
    """Standardises each group of channels in each sample of (N, C, ...), then scales and shifts each channel.

    The number of groups comes first. `eval()` changes nothing.
    """

    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        eps: float = 1e-5,
        affine: bool = True,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        if num_channels % num_groups:
            raise ValueError(f"num_channels ({num_channels}) must be divisible by num_groups ({num_groups})")
        self.num_groups, self.num_channels, self.eps, self.affine = num_groups, num_channels, eps, affine
        for name, wanted in (("weight", affine), ("bias", affine and bias)):
            blank = empty(num_channels, device=device, dtype=dtype)
            self.register_parameter(name, Parameter(blank) if wanted else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Set the weight to 1 and the bias to 0."""
        init.identity_affine_(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(input, self.num_groups, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        options = settings(self, "eps", "affine")
        return f"{self.num_groups}, {self.num_channels}, {options}, bias={self.bias is not None}"


class RMSNorm(Module):
    """Divides by the root of the mean square of the last dimensions, and then scales by trained amounts.

    It is a LayerNorm that subtracts no mean and adds no bias.
    """

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float | None = None,
        elementwise_affine: bool = True,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__()
        self.normalized_shape = integers(normalized_shape)
        self.eps, self.elementwise_affine = eps, elementwise_affine
        blank = empty(self.normalized_shape, device=device, dtype=dtype)
        self.register_parameter("weight", Parameter(blank) if elementwise_affine else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Set the weight to 1."""
        init.identity_affine_(self.weight, None)

    def forward(self, x: Tensor) -> Tensor:
        return F.rms_norm(x, self.normalized_shape, self.weight, self.eps)

    def extra_repr(self) -> str:
        return f"{self.normalized_shape}, {settings(self, 'eps', 'elementwise_affine')}"


class _InstanceNorm(_NormBase):
    input_dims: tuple[int, ...]  # without a batch dimension, and with one

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = False,
        track_running_stats: bool = False,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(num_features, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        batched = input.ndim == self.input_dims[1]
        batch = input if batched else input.unsqueeze(0)
        if batch.shape[1] != self.num_features:
            problem = f"input's size at dim={int(batched)} to match num_features ({self.num_features})"
            if self.affine:
                raise ValueError(f"expected {problem}, but got: {batch.shape[1]}.")
            warnings.warn(f"Expected {problem}, though with affine=False it is not used", stacklevel=3)
        state = self.running_mean, self.running_var, self.weight, self.bias
        use_input = self.training or not self.track_running_stats
        output = F.instance_norm(batch, *state, use_input, self.momentum or 0.0, self.eps)
        return output if batched else output.squeeze(0)


class InstanceNorm1d(_InstanceNorm):
    """Standardises each channel of each sequence (N, C, L). By default it has no parameters or buffers."""

    input_dims = (2, 3)


class InstanceNorm2d(_InstanceNorm):
    """Standardises each channel of each image (N, C, H, W). By default it has no parameters or buffers."""

    input_dims = (3, 4)
