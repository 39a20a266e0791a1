"""The trigonometric and hyperbolic functions that `pointwise` does not have, and their inverses."""

from __future__ import annotations

from typing import TYPE_CHECKING

from edugrad.autograd.graph import Grads, OpNode
from edugrad.backend import Array, array_module
from edugrad.dispatch import call
from edugrad.inplace import call_in_place
from edugrad.ops.arguments import require_tensor
from edugrad.ops.op import FloatPointwise, Needs

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class Tan(FloatPointwise):
    needs_output = True

    @staticmethod
    def forward(a: Array) -> Array:
        return array_module(a).tan(a)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        return grad * (1 + node.saved_output.square())


def tan(input: Tensor) -> Tensor:
    """The tangent of each element, which is an angle in radians."""
    return call(Tan, input)


def tan_(input: Tensor) -> Tensor:
    """Overwrite each element of a float tensor with its `tan`."""
    return call_in_place(Tan, input)


class Asin(FloatPointwise):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array) -> Array:
        return array_module(a).arcsin(a)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        (a,) = node.saved_inputs
        return grad * (1 - a * a).rsqrt()


def asin(input: Tensor) -> Tensor:
    """The angle from -π/2 to π/2 that has each element as its sine. Outside [-1, 1] it is `nan`."""
    return call(Asin, input)


def asin_(input: Tensor) -> Tensor:
    """Overwrite each element of a float tensor with its `asin`."""
    return call_in_place(Asin, input)


class Acos(FloatPointwise):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array) -> Array:
        return array_module(a).arccos(a)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        (a,) = node.saved_inputs
        return -grad * (1 - a * a).rsqrt()


def acos(input: Tensor) -> Tensor:
    """The angle from 0 to π that has each element as its cosine. Its slope is infinite at -1 and 1."""
    return call(Acos, input)


def acos_(input: Tensor) -> Tensor:
    """Overwrite each element of a float tensor with its `acos`."""
    return call_in_place(Acos, input)


class Atan(FloatPointwise):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array) -> Array:
        return array_module(a).arctan(a)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        (a,) = node.saved_inputs
        return grad / (1 + a * a)


def atan(input: Tensor) -> Tensor:
    """The angle between -π/2 and π/2 that has each element as its tangent."""
    return call(Atan, input)


def atan_(input: Tensor) -> Tensor:
    """Overwrite each element of a float tensor with its `atan`."""
    return call_in_place(Atan, input)


class Atan2(FloatPointwise):
    needs = Needs(y=["y", "x"], x=["y", "x"])

    @staticmethod
    def forward(y: Array, x: Array) -> Array:
        return array_module(y).arctan2(y, x)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Grads:
        y, x = node.saved_inputs
        squared = x * x + y * y
        scaled = grad / squared.masked_fill(squared == 0, float("inf"))  # the origin gets no gradient
        grad_y = scaled * x if node.wants(0) else None
        grad_x = -scaled * y if node.wants(1) else None
        return grad_y, grad_x


def atan2(input: Tensor, other: Tensor) -> Tensor:
    """The angle from -π to π of each point (x, y). The order is `atan2(y, x)`."""
    require_tensor("atan2", "other", other)
    return call(Atan2, input, other)


def atan2_(input: Tensor, other: Tensor) -> Tensor:
    """Overwrite each y of a float tensor with the angle of the point (x, y), where x is in `other`."""
    require_tensor("atan2_", "other", other)
    return call_in_place(Atan2, input, other)


class Sinh(FloatPointwise):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array) -> Array:
        return array_module(a).sinh(a)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        (a,) = node.saved_inputs
        return grad * a.cosh()


def sinh(input: Tensor) -> Tensor:
    """The hyperbolic sine of each element: `(exp(x) - exp(-x)) / 2`."""
    return call(Sinh, input)


def sinh_(input: Tensor) -> Tensor:
    """Overwrite each element of a float tensor with its `sinh`."""
    return call_in_place(Sinh, input)


class Cosh(FloatPointwise):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array) -> Array:
        return array_module(a).cosh(a)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        (a,) = node.saved_inputs
        return grad * a.sinh()


def cosh(input: Tensor) -> Tensor:
    """The hyperbolic cosine of each element: `(exp(x) + exp(-x)) / 2`."""
    return call(Cosh, input)


def cosh_(input: Tensor) -> Tensor:
    """Overwrite each element of a float tensor with its `cosh`."""
    return call_in_place(Cosh, input)


class Asinh(FloatPointwise):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array) -> Array:
        return array_module(a).arcsinh(a)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        (a,) = node.saved_inputs
        return grad * (a * a + 1).rsqrt()


def asinh(input: Tensor) -> Tensor:
    """The inverse of `sinh`, for each element."""
    return call(Asinh, input)


class Acosh(FloatPointwise):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array) -> Array:
        return array_module(a).arccosh(a)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        (a,) = node.saved_inputs
        return grad * (a * a - 1).rsqrt()


def acosh(input: Tensor) -> Tensor:
    """The inverse of `cosh`, for each element. Below 1 it is `nan`."""
    return call(Acosh, input)


class Atanh(FloatPointwise):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array) -> Array:
        return array_module(a).arctanh(a)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        (a,) = node.saved_inputs
        return grad / (1 - a * a)


def atanh(input: Tensor) -> Tensor:
    """The inverse of `tanh`, for each element. It is infinite at -1 and 1, and `nan` beyond."""
    return call(Atanh, input)
