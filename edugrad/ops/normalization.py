"""Batch and layer normalisation are one operator. They differ in the dimensions that they average over."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from edugrad import halves
from edugrad.autograd.graph import Grads, OpNode
from edugrad.backend import Array, array_module
from edugrad.modes import modes
from edugrad.ops.op import Needs, Op
from edugrad.ops.reductions import count, total
from edugrad.shapes import Shape

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class BatchMean(Op):
    """A statistic that `Normalize` accounts for by itself, so it is not recorded."""

    differentiable_inputs = 0
    promote = staticmethod(halves.in_full)  # and it stays in float32

    @staticmethod
    def forward(x: Array, dims: Shape) -> Array:
        return total(x, dims, True) / count(x.shape, dims)


class BatchVariance(Op):
    differentiable_inputs = 0
    promote = staticmethod(halves.in_full)

    @staticmethod
    def forward(x: Array, mean: Array, dims: Shape) -> Array:
        squares = x - mean
        squares *= squares
        return BatchMean.forward(squares, dims)


class Normalize(Op):
    """`(x - mean) / sqrt(variance + eps) * weight + bias`.

    `dims` are those over which the statistics were taken from `x`, or None if they came from elsewhere.
    `shape` lines the weight and the bias up with `x`. A layer without them passes the numbers 1 and 0.
    """

    node_name = "NativeBatchNormBackward0"
    differentiable_inputs = 3
    needs = Needs(x=["x", "weight"], weight=["x", "weight"], bias=["x", "weight"])

    @staticmethod
    def forward(
        x: Array,
        weight: Array,
        bias: Array,
        mean: Array,
        variance: Array,
        dims: Shape | None,
        shape: Shape,
        eps: float,
    ) -> Array:
        out = x - mean
        out *= 1 / array_module(x).sqrt(variance + eps)
        out *= _lined_up(weight, shape)
        out += _lined_up(bias, shape)
        return out

    @staticmethod
    def backward(node: OpNode, grad: Tensor, dims: Shape | None, shape: Shape, eps: float) -> Grads:
        x, weight, _, mean, variance = node.saved_inputs
        others = [dim for dim, size in enumerate(shape) if size == 1]
        to_x = to_weight = None
        if node.wants(0) or node.wants(1):
            if dims is not None and modes.grad_enabled:  # a second derivative must see that they depend on x
                mean, variance = x.mean(dims, keepdim=True), x.var(dims, correction=0, keepdim=True)
            scale = (variance + eps).rsqrt()
            normal = (x - mean).mul_(scale)
        if node.wants(1):
            to_weight = _summed(grad * normal, others, node.input_shape(1))
        if node.wants(0):
            to_x = grad * _lined_up(weight, shape)
            if dims is not None:
                to_x = through_statistics(to_x, normal, dims)
            to_x = to_x.mul_(scale)
        return to_x, to_weight, _summed(grad, others, node.input_shape(2)) if node.wants(2) else None


class NativeLayerNorm(Normalize):
    needs = Needs(x=["x", "weight", "bias"], weight=["x", "weight", "bias"], bias=["x", "weight", "bias"])


def through_statistics(grad: Tensor, normal: Tensor, dims: Shape) -> Tensor:
    """Moving one element also moves the mean and the variance. This adds those two paths to its gradient."""
    along = (grad * normal).mean(dims, keepdim=True)
    return (grad - grad.mean(dims, keepdim=True)).sub_(normal * along)


def _lined_up(parameter: Any, shape: Shape) -> Any:
    return parameter if isinstance(parameter, int) else parameter.reshape(shape)


def _summed(grad: Tensor, dims: list[int], shape: Shape) -> Tensor:
    return (grad.sum(dims) if dims else grad).reshape(shape)
