"""Less common pointwise functions, and the fused updates that optimizers use."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from edugrad import backend, dtypes
from edugrad.autograd.graph import Grads, OpNode
from edugrad.backend import Array, array_module
from edugrad.dispatch import call
from edugrad.inplace import call_in_place
from edugrad.ops.op import FloatPointwise, Needs, Number, Operand, Pointwise

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class Log1P(FloatPointwise):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array) -> Array:
        return array_module(a).log1p(a)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        (a,) = node.saved_inputs
        return grad / (a + 1)


def log1p(input: Tensor) -> Tensor:
    """`log(1 + input)`, computed so that it stays accurate where `1 + input` would round to 1."""
    return call(Log1P, input)


class Log2(FloatPointwise):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array) -> Array:
        return array_module(a).log2(a)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        (a,) = node.saved_inputs
        return grad / (a * math.log(2))


def log2(input: Tensor) -> Tensor:
    """The logarithm to base 2 of each element. It is `-inf` at 0, and `nan` below."""
    return call(Log2, input)


def log2_(input: Tensor) -> Tensor:
    """Overwrite each element of a float tensor with its `log2`."""
    return call_in_place(Log2, input)


class Log10(FloatPointwise):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array) -> Array:
        return array_module(a).log10(a)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        (a,) = node.saved_inputs
        return grad / (a * math.log(10))


def log10(input: Tensor) -> Tensor:
    """The logarithm to base 10 of each element. It is `-inf` at 0, and `nan` below."""
    return call(Log10, input)


def log10_(input: Tensor) -> Tensor:
    """Overwrite each element of a float tensor with its `log10`."""
    return call_in_place(Log10, input)


class Expm1(FloatPointwise):
    needs_output = True

    @staticmethod
    def forward(a: Array) -> Array:
        return array_module(a).expm1(a)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        return grad * (node.saved_output + 1)


def expm1(input: Tensor) -> Tensor:
    """`exp(input) - 1`, computed so that it stays accurate where `exp(input)` would round to 1."""
    return call(Expm1, input)


def expm1_(input: Tensor) -> Tensor:
    """Overwrite each element of a float tensor with its `expm1`."""
    return call_in_place(Expm1, input)


class NanToNum(Pointwise):
    only_moves = True
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array, nan: float | None, posinf: float | None, neginf: float | None) -> Array:
        xp, dtype = array_module(a), dtypes.dtype_of(a)
        if not dtype.is_floating_point:
            return a.copy(order="K")
        largest, number = dtypes.finfo(dtype).max, a.dtype.type
        result = xp.where(xp.isnan(a), number(nan or 0), a)
        result = xp.where(a == math.inf, number(largest if posinf is None else posinf), result)
        result = xp.where(a == -math.inf, number(-largest if neginf is None else neginf), result)
        return backend.cast(result, a.dtype)  # CuPy's `where` turns bfloat16 into float32

    @staticmethod
    def backward(node: OpNode, grad: Tensor, **replacements: float | None) -> Tensor:
        (a,) = node.saved_inputs
        return grad * a.isfinite()


def nan_to_num(
    input: Tensor, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """A copy with 0 for each `nan`, and the dtype's extremes for the infinities, unless you give others."""
    return call(NanToNum, input, nan=nan, posinf=posinf, neginf=neginf)


def nan_to_num_(
    input: Tensor, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """Replace each `nan` and infinity in place, as `nan_to_num` does in a copy."""
    return call_in_place(NanToNum, input, nan=nan, posinf=posinf, neginf=neginf)


class Erf(FloatPointwise):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array) -> Array:
        return backend.erf(a)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        (a,) = node.saved_inputs
        return grad * (2 / math.sqrt(math.pi) * (-a * a).exp())


def erf(input: Tensor) -> Tensor:
    """The error function of each element. It rises from -1 to 1, and `gelu` is made from it."""
    return call(Erf, input)


class Addcmul(Pointwise):
    needs = Needs(b=["c"], c=["b"])

    @staticmethod
    def forward(a: Array, b: Array, c: Array, value: Number) -> Array:
        return a + a.dtype.type(value) * b * c

    @staticmethod
    def forward_in_place(a: Array, b: Array, c: Array, value: Number) -> None:
        a += a.dtype.type(value) * b * c

    @staticmethod
    def backward(node: OpNode, grad: Tensor, value: Number) -> Grads:
        _, b, c = node.saved_inputs
        grad_b = grad * c * value if node.wants(1) else None
        grad_c = grad * b * value if node.wants(2) else None
        return grad, grad_b, grad_c


def addcmul(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1) -> Tensor:
    """`input + value * tensor1 * tensor2`, element by element, as one operator."""
    return call(Addcmul, input, tensor1, tensor2, value=value)


def addcmul_(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1) -> Tensor:
    """`input += value * tensor1 * tensor2`, as one operator."""
    return call_in_place(Addcmul, input, tensor1, tensor2, value=value)


class Addcdiv(FloatPointwise):
    needs = Needs(a=["c"], b=["c"], c=["b", "c"])

    @staticmethod
    def forward(a: Array, b: Array, c: Array, value: Number) -> Array:
        return a + a.dtype.type(value) * b / c

    @staticmethod
    def forward_in_place(a: Array, b: Array, c: Array, value: Number) -> None:
        a += a.dtype.type(value) * b / c

    @staticmethod
    def backward(node: OpNode, grad: Tensor, value: Number) -> Grads:
        _, b, c = node.saved_inputs
        grad_b = grad * value / c if node.wants(1) else None
        grad_c = -grad * value * b / (c * c) if node.wants(2) else None
        return grad, grad_b, grad_c


def addcdiv(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1) -> Tensor:
    """`input + value * tensor1 / tensor2`, element by element, as one operator."""
    return call(Addcdiv, input, tensor1, tensor2, value=value)


def addcdiv_(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Number = 1) -> Tensor:
    """`input += value * tensor1 / tensor2`, as one operator."""
    return call_in_place(Addcdiv, input, tensor1, tensor2, value=value)


class Lerp(FloatPointwise):
    needs = Needs(start=["weight"], end=["weight"], weight=["start", "end", "weight"])

    @staticmethod
    def forward(start: Array, end: Array, weight: Array) -> Array:
        return start + weight * (end - start)

    @staticmethod
    def forward_in_place(start: Array, end: Array, weight: Array) -> None:
        start += (end - start) * weight

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Grads:
        start, end, weight = node.saved_inputs
        grad_start = grad * (1 - weight) if node.wants(0) else None
        grad_end = grad * weight if node.wants(1) else None
        grad_weight = grad * (end - start) if node.wants(2) else None
        return grad_start, grad_end, grad_weight


def lerp(input: Tensor, end: Tensor, weight: Operand) -> Tensor:
    """`input + weight * (end - input)`: a weight of 0 gives `input`, and a weight of 1 gives `end`."""
    return call(Lerp, input, end, weight)


def lerp_(input: Tensor, end: Tensor, weight: Operand) -> Tensor:
    """Move each element the fraction `weight` of the way to `end`, in place."""
    return call_in_place(Lerp, input, end, weight)
