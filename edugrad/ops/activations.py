"""The activation functions that only `nn.functional` offers, and the embedding look-up."""

from __future__ import annotations

from typing import TYPE_CHECKING

from edugrad.autograd.graph import OpNode
from edugrad.backend import Array, array_module
from edugrad.ops.op import Needs, Op, Pointwise

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class LeakyRelu(Pointwise):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array, slope: float) -> Array:
        return array_module(a).where(a > 0, a, a * slope)

    @staticmethod
    def backward(node: OpNode, grad: Tensor, slope: float) -> Tensor:
        (a,) = node.saved_inputs
        return grad.where(a > 0, grad * slope)


class LeakyReluInPlace(Pointwise):
    """The input is gone, but unless the slope is negative, the output has the same signs."""

    node_name = "LeakyReluBackward1"
    needs_output = True

    @staticmethod
    def forward(a: Array, slope: float) -> Array:
        return LeakyRelu.forward(a, slope)

    @staticmethod
    def backward(node: OpNode, grad: Tensor, slope: float) -> Tensor:
        if slope < 0:
            raise RuntimeError(
                "In-place leakyReLu backward calculation is triggered with a negative slope, "
                "so the output does not show which inputs were negative. Pass inplace=False"
            )
        return grad.where(node.saved_output > 0, grad * slope)


class Silu(Pointwise):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array) -> Array:
        return a / (1 + array_module(a).exp(-a))

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        (a,) = node.saved_inputs
        gate = a.sigmoid()
        return grad * gate * (1 + a * (1 - gate))


class Embedding(Op):
    only_moves = True
    differentiable_inputs = 1

    @staticmethod
    def forward(table: Array, index: Array, padding_idx: int | None) -> Array:
        return table.take(index, axis=0)

    @staticmethod
    def backward(node: OpNode, grad: Tensor, padding_idx: int | None) -> Tensor:
        (_, index), shape = node.saved_inputs, node.input_shape(0)
        to_table = grad.new_zeros(shape).index_add_(0, index.flatten(), grad.reshape(index.numel(), shape[1]))
        if padding_idx is not None:
            to_table[padding_idx] = 0
        return to_table


class ScaleGradient(Op):
    """Leaves values as they are, for an embedding's `scale_grad_by_freq`."""

    differentiable_inputs = 1

    @staticmethod
    def forward(a: Array, scale: Array) -> Array:
        return a.copy()

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        return grad * node.saved_inputs[1]
