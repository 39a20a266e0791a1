"""Comparisons and logic. Their results are not floats, so they never join the graph."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING

from edugrad import dtypes
from edugrad.backend import Array
from edugrad.dispatch import call
from edugrad.errors import advice
from edugrad.inplace import call_in_place
from edugrad.ops.arguments import require_tensor
from edugrad.ops.op import Operand, Pointwise

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class Compare(Pointwise):
    @staticmethod
    def forward(a: Array, b: Array, test: Callable[[Array, Array], Array]) -> Array:
        return test(a, b)


class Order(Compare):
    """Less and greater, which fewer dtypes have than equality."""

    node_name = "Compare"


def eq(input: Tensor, other: Operand) -> Tensor:
    """`input == other`: a boolean tensor with an answer for each element. For just one, use `equal`."""
    return call(Compare, input, other, test=operator.eq)


def ne(input: Tensor, other: Operand) -> Tensor:
    """`input != other`: a boolean tensor with an answer for each element. nan differs even from itself."""
    return call(Compare, input, other, test=operator.ne)


def lt(input: Tensor, other: Operand) -> Tensor:
    """`input < other`: a boolean tensor with an answer for each element, after broadcasting."""
    return call(Order, input, other, test=operator.lt)


def le(input: Tensor, other: Operand) -> Tensor:
    """`input <= other`: a boolean tensor with an answer for each element, after broadcasting."""
    return call(Order, input, other, test=operator.le)


def gt(input: Tensor, other: Operand) -> Tensor:
    """`input > other`: a boolean tensor with an answer for each element, after broadcasting."""
    return call(Order, input, other, test=operator.gt)


def ge(input: Tensor, other: Operand) -> Tensor:
    """`input >= other`: a boolean tensor with an answer for each element, after broadcasting."""
    return call(Order, input, other, test=operator.ge)


class Bitwise(Pointwise):
    @staticmethod
    def forward(*arrays: Array, combine: Callable[..., Array]) -> Array:
        found = dtypes.result_type(*arrays)
        if found.is_floating_point:
            raise NotImplementedError(
                f"\"bitwise_{combine.__name__.strip('_')}\" not implemented for '{found.title}'."
                + advice("& and | bind tighter than comparisons: write (x > 0) & (x < 1).", 3)
            )
        return combine(*arrays)


def bitwise_and(input: Tensor, other: Operand) -> Tensor:
    """`input & other`, for masks and integers. Comparisons need brackets: `(x > 0) & (x < 1)`."""
    return call(Bitwise, input, other, combine=operator.and_)


def bitwise_or(input: Tensor, other: Operand) -> Tensor:
    """`input | other`, for masks and integers. Comparisons need brackets: `(x < 0) | (x > 1)`."""
    return call(Bitwise, input, other, combine=operator.or_)


def bitwise_xor(input: Tensor, other: Operand) -> Tensor:
    """`input ^ other`, for masks and integers: set where exactly one of them is. It is not a power."""
    return call(Bitwise, input, other, combine=operator.xor)


def bitwise_and_(input: Tensor, other: Operand) -> Tensor:
    """`input &= other`, for masks and integers."""
    return call_in_place(Bitwise, input, other, combine=operator.and_)


def bitwise_or_(input: Tensor, other: Operand) -> Tensor:
    """`input |= other`, for masks and integers."""
    return call_in_place(Bitwise, input, other, combine=operator.or_)


def bitwise_xor_(input: Tensor, other: Operand) -> Tensor:
    """`input ^= other`, for masks and integers."""
    return call_in_place(Bitwise, input, other, combine=operator.xor)


class Invert(Bitwise):
    node_name = "Bitwise"


def bitwise_not(input: Tensor) -> Tensor:
    """`~input`. It inverts a mask, but flips every bit of an integer, so that `~1` is -2."""
    if input.is_floating_point():
        raise TypeError(
            f"~ (operator.invert) is only implemented on integer and Boolean-type tensors, not {input.dtype}"
        )
    return call(Invert, input, combine=operator.invert)


def logical_and(input: Tensor, other: Tensor) -> Tensor:
    """True where neither tensor is zero. Unlike `&`, it takes any dtype and always gives booleans."""
    return input.bool() & other.bool()


def logical_or(input: Tensor, other: Tensor) -> Tensor:
    """True where either tensor is not zero. Unlike `|`, it takes any dtype and always gives booleans."""
    return input.bool() | other.bool()


def logical_xor(input: Tensor, other: Tensor) -> Tensor:
    """True where exactly one tensor is zero. Unlike `^`, it takes any dtype and always gives booleans."""
    return input.bool() ^ other.bool()


def logical_not(input: Tensor) -> Tensor:
    """True where the tensor is zero. Unlike `~`, it takes any dtype and always gives booleans."""
    return ~input.bool()


def isnan(input: Tensor) -> Tensor:
    """True where an element is nan. `x == nan` cannot tell you, since it is False everywhere."""
    return ne(input, input)


def isinf(input: Tensor) -> Tensor:
    """True where an element is inf or -inf, and False for nan."""
    return eq(input, float("inf")) | eq(input, -float("inf"))


def isfinite(input: Tensor) -> Tensor:
    """True where an element is neither infinite nor nan."""
    return ~(isnan(input) | isinf(input))


def isclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Tensor:
    """For each element, whether `|input - other| <= atol + rtol * |other|`. The dtypes must be equal."""
    require_tensor("isclose", "other", other)
    if input.dtype is not other.dtype:
        raise RuntimeError(f"{input.dtype.title} did not match {other.dtype.title}: convert one with to()")
    if rtol < 0 or atol < 0:
        raise RuntimeError(f"rtol and atol must be greater than or equal to zero, but got {rtol} and {atol}")
    a, b = input.detach() * 1.0, other.detach() * 1.0
    distance = (a - b).abs()
    close = eq(input, other) | (isfinite(distance) & (distance <= atol + rtol * b.abs()))
    return close | (isnan(a) & isnan(b)) if equal_nan else close


def allclose(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """One Python bool: whether `isclose` holds everywhere. It broadcasts, so the shapes may differ."""
    return bool(isclose(input, other, rtol, atol, equal_nan).all())


def equal(input: Tensor, other: Tensor) -> bool:
    """One Python bool: whether the shapes and all the elements are the same. For floats, see `allclose`."""
    require_tensor("equal", "other", other)
    return input.shape == other.shape and bool(eq(input, other).all())
