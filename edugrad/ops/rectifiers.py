"""The rarer relatives of ReLU. Each keeps only its input for the backward pass, as PyTorch's does."""

from __future__ import annotations

from typing import TYPE_CHECKING

from edugrad.autograd.graph import Grads, OpNode
from edugrad.backend import Array, array_module
from edugrad.ops.op import Needs, Pointwise

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class Elu(Pointwise):
    """`scale` times `a` above 0, and times `alpha * (exp(input_scale * a) - 1)` below: SELU and CELU too."""

    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array, alpha: float, scale: float, input_scale: float) -> Array:
        xp = array_module(a)
        return xp.where(a > 0, a * scale, xp.expm1(a * input_scale) * (alpha * scale))

    @staticmethod
    def backward(node: OpNode, grad: Tensor, alpha: float, scale: float, input_scale: float) -> Tensor:
        (a,) = node.saved_inputs
        return (grad * scale).where(
            a > 0, grad * (a.clamp(max=0) * input_scale).exp() * (alpha * scale * input_scale)
        )


class EluInPlace(Elu):
    """The input is gone, but the slope can be had from the result."""

    node_name = "EluBackward1"
    needs = Needs()
    needs_output = True

    @staticmethod
    def backward(node: OpNode, grad: Tensor, alpha: float, scale: float, input_scale: float) -> Tensor:
        if alpha < 0:
            raise RuntimeError(
                "In-place elu backward calculation is triggered with a negative slope "
                "which is not supported: use inplace=False"
            )
        result = node.saved_output
        return (grad * scale).where(result > 0, grad * (result + alpha * scale) * input_scale)


class Hardtanh(Pointwise):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array, min_val: float, max_val: float) -> Array:
        return a.clip(min_val, max_val)

    @staticmethod
    def backward(node: OpNode, grad: Tensor, min_val: float, max_val: float) -> Tensor:
        (a,) = node.saved_inputs
        return grad.masked_fill((a <= min_val) | (a >= max_val), 0)


class Hardsigmoid(Pointwise):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array) -> Array:
        return (a + 3).clip(0, 6) / 6

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        (a,) = node.saved_inputs
        return (grad / 6).where(a.abs() < 3, 0)


class Hardswish(Pointwise):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array) -> Array:
        return a * Hardsigmoid.forward(a)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        (a,) = node.saved_inputs
        return grad.where(a >= 3, grad * (a / 3 + 0.5)).masked_fill(a <= -3, 0)


class Softplus(Pointwise):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array, beta: float, threshold: float) -> Array:
        xp = array_module(a)
        return xp.where(a * beta > threshold, a, xp.log1p(xp.exp(a * beta)) / beta)

    @staticmethod
    def backward(node: OpNode, grad: Tensor, beta: float, threshold: float) -> Tensor:
        (a,) = node.saved_inputs
        return grad.where(a * beta > threshold, grad * (a * beta).sigmoid())


class LogSigmoid(Pointwise):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array) -> Array:
        xp = array_module(a)
        return xp.minimum(a, 0) - xp.log1p(xp.exp(-abs(a)))

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        (a,) = node.saved_inputs
        return grad * (-a).sigmoid()


class Mish(Pointwise):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array) -> Array:
        xp = array_module(a)
        return a * xp.tanh(xp.log1p(xp.exp(a)))

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        (a,) = node.saved_inputs
        gate = a.clamp(max=20).exp().log1p().tanh()  # it is 1 from there on, and exp would overflow
        return grad * (gate + a * a.sigmoid() * (1 - gate * gate))


class PreluKernel(Pointwise):
    needs = Needs(a=["a", "slope"], slope=["a", "slope"])

    @staticmethod
    def forward(a: Array, slope: Array) -> Array:
        return array_module(a).where(a > 0, a, a * slope)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Grads:
        a, slope = node.saved_inputs
        to_a = grad.where(a > 0, grad * slope) if node.wants(0) else None
        to_slope = (grad * a).masked_fill(a > 0, 0) if node.wants(1) else None
        return to_a, to_slope
