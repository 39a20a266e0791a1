"""Batch normalisation: the layer that has buffers, and that behaves differently in training."""

from __future__ import annotations

from typing import Any

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.backend import DeviceLike
from edugrad.nn import functional as F
from edugrad.nn import init
from edugrad.nn.modules.module import Module
from edugrad.nn.parameter import Parameter
from edugrad.nn.printing import settings
from edugrad.ops.creation import zeros


class _NormBase(Module):
    """The parameters and running statistics, which instance normalisation has too."""

    input_dims: tuple[int, ...]
    _version = 2  # version 1 had no `num_batches_tracked`

    def __init__(
        self,
        num_features: int,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.num_features, self.eps, self.momentum = num_features, eps, momentum
        self.affine, self.track_running_stats = affine, track_running_stats
        blank = zeros(num_features, device=device, dtype=dtype)
        self.register_parameter("weight", Parameter(blank + 1) if affine else None)
        self.register_parameter("bias", Parameter(blank.clone()) if affine and bias else None)
        batches = zeros((), dtype=dtypes.int64, device=device)
        for name, start in {
            "running_mean": blank,
            "running_var": blank + 1,
            "num_batches_tracked": batches,
        }.items():
            self.register_buffer(name, start if track_running_stats else None)
        self.reset_parameters()

    def reset_running_stats(self) -> None:
        """Forget the batches seen so far: the running mean becomes 0, and the running variance 1."""
        if self.running_mean is not None:
            self.running_mean.zero_()
            self.running_var.fill_(1)
            self.num_batches_tracked.zero_()

    def reset_parameters(self) -> None:
        """Forget the running statistics, and set the weight to 1 and the bias to 0."""
        self.reset_running_stats()
        init.identity_affine_(self.weight, self.bias)

    def _upgrade_state(self, state_dict: dict[str, Any], prefix: str, version: int | None) -> None:
        if (version or 1) < 2 and self.num_batches_tracked is not None:
            state_dict.setdefault(prefix + "num_batches_tracked", self.num_batches_tracked)

    def _check_input_dim(self, input: Tensor) -> None:
        if input.ndim not in self.input_dims:
            wanted = " or ".join(f"{count}D" for count in self.input_dims)
            raise ValueError(f"expected {wanted} input (got {input.ndim}D input)")

    def extra_repr(self) -> str:
        return (
            f"{self.num_features}, {settings(self, 'eps', 'momentum', 'affine')}, "
            f"bias={self.bias is not None}, track_running_stats={self.track_running_stats}"
        )


class _BatchNorm(_NormBase):
    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        running, momentum = (self.running_mean, self.running_var), self.momentum or 0.0
        if self.training and not self.track_running_stats:
            running = (None, None)
        elif self.training:
            self.num_batches_tracked.add_(1)
            if self.momentum is None:  # a plain average of all batches so far
                momentum = 1 / self.num_batches_tracked.item()
        use_batch = self.training or self.running_mean is None
        return F.batch_norm(input, *running, self.weight, self.bias, use_batch, momentum, self.eps)


class BatchNorm1d(_BatchNorm):
    """Standardises each channel of (N, C) or (N, C, L), and then scales and shifts it by trained amounts.

    In training it uses the batch's own statistics and updates running ones, which it uses after `eval()`.
    """

    input_dims = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Standardises each channel of (N, C, H, W), and then scales and shifts it by trained amounts.

    In training it uses the batch's own statistics and updates running ones, which it uses after `eval()`.
    """

    input_dims = (4,)
