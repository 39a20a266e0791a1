"""Operators that choose, element by element, between two values. The gradient follows the choice."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from edugrad import dtypes, halves
from edugrad.autograd.graph import Grads, OpNode
from edugrad.backend import Array, array_module
from edugrad.dispatch import call, is_tensor
from edugrad.inplace import call_in_place
from edugrad.ops import creation
from edugrad.ops.arguments import require_tensor
from edugrad.ops.op import Needs, Number, Op, Operand, Pointwise, promoted

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class Where(Pointwise):
    differentiable_inputs = 2

    @staticmethod
    def promote(arrays: list[Array]) -> list[Array]:
        return halves.widened(Where, [*promoted(arrays[:2]), arrays[2]])

    @staticmethod
    def forward(a: Array, b: Array, condition: Array) -> Array:
        return array_module(condition).where(condition, a, b)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Grads:
        *_, condition = node.saved_inputs
        grad_a = where(condition, grad, 0) if node.wants(0) else None
        grad_b = where(condition, 0, grad) if node.wants(1) else None
        return grad_a, grad_b


def where(condition: Tensor, input: Operand | None = None, other: Operand | None = None) -> Any:
    """`input` where the condition holds and `other` elsewhere. Given only a condition, its True indices."""
    if input is None and other is None:
        return condition.nonzero(as_tuple=True)
    if condition.dtype is not dtypes.bool_:
        raise RuntimeError(
            "where expected condition to be a boolean tensor, "
            f"but got a tensor with dtype {condition.dtype.title}"
        )
    return call(Where, input, other, condition)


class MaskedFill(Op):
    only_moves = True
    differentiable_inputs = 1
    broadcasts = may_overlap = True

    @staticmethod
    def forward(a: Array, mask: Array, value: Number) -> Array:
        """`where(mask, value, a)`, with no branch for the processor to guess wrong.

        Multiplying by 0 or 1 picks an element. It is done on the bits, since `nan * 0` would be `nan`.
        """
        as_integers = f"i{a.itemsize}"
        filling = dtypes.storable(value, dtypes.dtype_of(a)).view(as_integers)
        bits = a.view(as_integers) * ~mask
        if filling:
            bits += mask * filling
        return bits.view(a.dtype)

    @staticmethod
    def backward(node: OpNode, grad: Tensor, value: Number) -> Tensor:
        _, mask = node.saved_inputs
        return grad.masked_fill(mask, 0)


class MaskedFillTensor(Op):
    node_name = "MaskedFillBackward1"
    differentiable_inputs = 2
    broadcasts = may_overlap = True

    @staticmethod
    def forward(a: Array, value: Array, mask: Array) -> Array:
        return array_module(a).where(mask, value.astype(a.dtype), a)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Grads:
        *_, mask = node.saved_inputs
        return grad.masked_fill(mask, 0), grad.where(mask, 0)


def masked_fill(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    """A copy with `value` wherever the boolean `mask` is True. The mask is broadcast."""
    _check_fill(mask, value)
    return (
        call(MaskedFillTensor, input, value, mask)
        if is_tensor(value)
        else call(MaskedFill, input, mask, value=value)
    )


def masked_fill_(input: Tensor, mask: Tensor, value: Operand) -> Tensor:
    """Write `value` wherever the boolean `mask` is True. The mask is broadcast to the tensor's shape."""
    _check_fill(mask, value)
    if is_tensor(value):
        return call_in_place(MaskedFillTensor, input, value, mask)
    return call_in_place(MaskedFill, input, mask, value=value)


class Maximum(Pointwise):
    needs = Needs(a=["a", "b"], b=["a", "b"])

    @staticmethod
    def forward(a: Array, b: Array) -> Array:
        return array_module(a).maximum(a, b)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Grads:
        a, b = node.saved_inputs
        shared = where(a == b, grad / 2, grad)
        return shared.masked_fill(a < b, 0), shared.masked_fill(a > b, 0)


def maximum(input: Tensor, other: Tensor) -> Tensor:
    """The larger of each pair of elements of two tensors. To compare with a number, use `clamp(min=...)`."""
    require_tensor("maximum", "other", other)
    return call(Maximum, input, other)


class Minimum(Pointwise):
    needs = Needs(a=["a", "b"], b=["a", "b"])

    @staticmethod
    def forward(a: Array, b: Array) -> Array:
        return array_module(a).minimum(a, b)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Grads:
        a, b = node.saved_inputs
        shared = where(a == b, grad / 2, grad)
        return shared.masked_fill(a > b, 0), shared.masked_fill(a < b, 0)


def minimum(input: Tensor, other: Tensor) -> Tensor:
    """The smaller of each pair of elements of two tensors. To compare with a number, use `clamp(max=...)`."""
    require_tensor("minimum", "other", other)
    return call(Minimum, input, other)


class Clamp(Pointwise):
    node_name = "ClampBackward1"
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array, low: Any, high: Any) -> Array:
        a, *_ = dtypes.promote([a, *(bound for bound in (low, high) if bound is not None)])
        xp = array_module(a)
        if low is not None:
            a = xp.maximum(*dtypes.promote([a, low]))
        return a if high is None else xp.minimum(*dtypes.promote([a, high]))

    @staticmethod
    def backward(node: OpNode, grad: Tensor, low: Any, high: Any) -> Tensor:
        (a,) = node.saved_inputs
        if low is not None:
            grad = grad.where(a >= low, 0)
        return grad if high is None else grad.where(a <= high, 0)


class ClampTensor(Pointwise):
    node_name = "ClampBackward0"
    needs = Needs(a=["a", "low", "high"], low=["a", "low", "high"], high=["a", "low", "high"])

    @staticmethod
    def forward(a: Array, low: Array, high: Array) -> Array:
        xp = array_module(a)
        return xp.minimum(xp.maximum(a, low), high)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Grads:
        a, low, high = node.saved_inputs
        return (
            grad.where((a >= low) & (a <= high), 0),
            grad.where((a < low) & (low < high), 0),
            grad.where((a > high) | (high < low), 0),
        )


def clamp(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """A copy with each element raised to `min` or lowered to `max`. Those that were moved get no gradient."""
    return _clamp(call, input, min, max)


def clamp_(input: Tensor, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """Raise each element to at least `min` and lower it to at most `max`, in place."""
    return _clamp(call_in_place, input, min, max)


def keep_where(input: Tensor, condition: Tensor, other: Operand) -> Tensor:
    """This tensor's elements where the condition is True, and those of `other` elsewhere."""
    kept: Tensor = where(condition, input, other)
    return kept


def _check_fill(mask: Tensor, value: Operand) -> None:
    require_tensor("masked_fill", "mask", mask)
    if mask.dtype is not dtypes.bool_:
        raise RuntimeError(f"masked_fill_ only supports boolean masks, but got mask with dtype {mask.dtype}")
    if is_tensor(value) and value.ndim:
        raise RuntimeError(
            f"masked_fill_ only supports a 0-dimensional value tensor, but got shape {list(value.shape)}"
        )


def _clamp(run: Any, input: Tensor, low: Operand | None, high: Operand | None) -> Any:
    if low is None and high is None:
        raise RuntimeError("clamp: At least one of 'min' or 'max' must not be None")
    if not (is_tensor(low) or is_tensor(high)):
        if input.dtype in dtypes.HALVES:
            low, high = (x if x is None else float(dtypes.storable(x, input.dtype)) for x in (low, high))
        return run(Clamp, input, low=low, high=high)
    common = dtypes.result_type(*(x for x in (input, low, high) if x is not None))
    if common.is_floating_point:
        limits: tuple[Number, Number] = (-float("inf"), float("inf"))
    else:
        limits = (dtypes.iinfo(common).min, dtypes.iinfo(common).max)
    given = [limit if bound is None else bound for bound, limit in zip((low, high), limits, strict=True)]
    return run(
        ClampTensor,
        input,
        *(x if is_tensor(x) else creation.tensor(x, dtype=common, device="cpu") for x in given),
    )
