"""Operators that step: rounding, signs, and division with a remainder."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from edugrad import dtypes
from edugrad.autograd.graph import Grads, Node, OpNode
from edugrad.backend import CPU, Array, array_module, device_of
from edugrad.dispatch import call
from edugrad.inplace import call_in_place
from edugrad.ops.op import Needs, Operand, Pointwise, zero_gradient

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class Floor(Pointwise):
    backward = staticmethod(zero_gradient)

    @staticmethod
    def forward(a: Array) -> Array:
        return array_module(a).floor(a) if a.dtype.kind == "f" else a.copy(order="K")


def floor(input: Tensor) -> Tensor:
    """Round each element down, so that -1.5 gives -2. Floats stay floats."""
    return call(Floor, input)


class Ceil(Pointwise):
    backward = staticmethod(zero_gradient)

    @staticmethod
    def forward(a: Array) -> Array:
        return array_module(a).ceil(a) if a.dtype.kind == "f" else a.copy(order="K")


def ceil(input: Tensor) -> Tensor:
    """Round each element up, so that -1.5 gives -1. Floats stay floats."""
    return call(Ceil, input)


class Round(Pointwise):
    backward = staticmethod(zero_gradient)

    @staticmethod
    def forward(a: Array, decimals: int) -> Array:
        if a.dtype.kind != "f":
            return a.copy(order="K")
        rint, scale = array_module(a).rint, 10.0 ** abs(decimals)
        return rint(a * scale) / scale if decimals >= 0 else rint(a / scale) * scale


def round(input: Tensor, *, decimals: int = 0) -> Tensor:
    """Round each element to `decimals` places. Halves go to the even neighbour, and floats stay floats."""
    if decimals:
        dtypes.require_floating("round", input.dtype)
    return call(Round, input, decimals=decimals)


class Sign(Pointwise):
    backward = staticmethod(zero_gradient)

    @staticmethod
    def forward(a: Array) -> Array:
        return a.copy(order="K") if a.dtype.kind == "b" else (a > 0).astype(a.dtype) - (a < 0)  # nan gives 0


def sign(input: Tensor) -> Tensor:
    """-1, 0 or 1 for each element, in the tensor's own dtype. nan gives 0."""
    return call(Sign, input)


class DivFloor(Pointwise):
    node_name = "DivBackward2"
    needs = Needs(a=["b"], b=["a", "b"])  # as for any division, though the gradients are 0

    @staticmethod
    def forward(a: Array, b: Array) -> Array:
        _check_divisor(b)
        return _divmod(a, b)[0] if _are_floats_on_a_gpu(a, b) else a // b

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Grads:
        _a, _b = node.saved_inputs  # refuses them if they have changed
        return zero_gradient(node, grad)


class DivTrunc(DivFloor):
    node_name = "DivBackward2"

    @staticmethod
    def forward(a: Array, b: Array) -> Array:
        xp = array_module(b if device_of(a) == CPU else a)
        if dtypes.result_type(a, b).is_floating_point:
            return xp.trunc(a / b)
        _check_divisor(b)
        return (a - xp.fmod(a, b)) // b


class FloorDivide(DivFloor):
    @staticmethod
    def backward(node: Node, grad: Tensor, **options: Any) -> Grads:
        raise RuntimeError(
            "derivative for floor_divide is not implemented. div(rounding_mode='floor') gives zeros"
        )


def floor_divide(input: Operand, other: Operand) -> Tensor:
    """`input

    other`, which rounds down and not toward 0. A backward pass through it is an error.
    """
    return call(FloorDivide, input, other)


def floor_divide_(input: Tensor, other: Operand) -> Tensor:
    """`input //= other`, which rounds down and not toward 0."""
    return call_in_place(FloorDivide, input, other)


class Remainder(Pointwise):
    needs = Needs(b=["a", "b"])

    @staticmethod
    def forward(a: Array, b: Array) -> Array:
        _check_divisor(b)
        return _divmod(a, b)[1] if _are_floats_on_a_gpu(a, b) else a % b

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Grads:
        a, b = node.saved_inputs
        return grad, -grad * call(DivFloor, a, b) if node.wants(1) else None


def remainder(input: Operand, other: Operand) -> Tensor:
    """`input % other`. As in Python, the result has the sign of `other`."""
    return call(Remainder, input, other)


def remainder_(input: Tensor, other: Operand) -> Tensor:
    """`input %= other`. As in Python, the result has the sign of `other`."""
    return call_in_place(Remainder, input, other)


def _are_floats_on_a_gpu(a: Array, b: Array) -> bool:
    return not device_of(a) == device_of(b) == CPU and dtypes.result_type(a, b).is_floating_point


def _divmod(a: Array, b: Array) -> tuple[Array, Array]:
    """CuPy floors the rounded `a / b`, so its 1.0 // 0.1 is 10 and not 9. But its `fmod` is exact."""
    xp = array_module(b if device_of(a) == CPU else a)
    rest, rough = xp.fmod(a, b), a / b
    overshot = (rest != 0) & ((rest < 0) != (b < 0))  # fmod rounds toward 0, and we must round down
    nearly_whole = (a - rest) / b - overshot
    quotient = xp.floor(nearly_whole)
    quotient += nearly_whole - quotient > 0.5
    return (
        xp.where(xp.zeros_like(rest) == b, rough, xp.copysign(quotient, rough)),
        xp.copysign(xp.where(overshot, rest + b, rest), b),
    )


def _check_divisor(b: Array) -> None:
    if hasattr(b, "dtype") and b.dtype.kind != "f" and (b == 0).any():
        raise RuntimeError("ZeroDivisionError: an integer tensor cannot be divided by zero")
