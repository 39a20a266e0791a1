"""Layer normalisation, which treats each sample alone and so is the same in training and evaluation."""

from __future__ import annotations

from collections.abc import Sequence

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.backend import DeviceLike
from edugrad.nn import functional as F
from edugrad.nn import init
from edugrad.nn.modules.module import Module
from edugrad.nn.parameter import Parameter
from edugrad.nn.printing import settings
from edugrad.ops.creation import zeros
from edugrad.shapes import integers


class LayerNorm(Module):
    """Standardises each sample over its last dimensions, and then scales and shifts it by trained amounts.

    `normalized_shape` gives the sizes of those dimensions, not their numbers. `eval()` changes nothing.
    """

    def __init__(
        self,
        normalized_shape: int | Sequence[int],
        eps: float = 1e-5,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__()
        self.normalized_shape, self.eps, self.elementwise_affine = (
            integers(normalized_shape),
            eps,
            elementwise_affine,
        )
        blank = zeros(self.normalized_shape, device=device, dtype=dtype)
        self.register_parameter("weight", Parameter(blank + 1) if elementwise_affine else None)
        self.register_parameter("bias", Parameter(blank) if elementwise_affine and bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Set the weight to 1 and the bias to 0."""
        init.identity_affine_(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self.normalized_shape, self.weight, self.bias, self.eps)

    def extra_repr(self) -> str:
        options = settings(self, "eps", "elementwise_affine")
        return f"{self.normalized_shape}, {options}, bias={self.bias is not None}"
