"""`x[key]` and `x[key] = value`. Integers and slices make a view; tensors and lists pick a copy."""

from __future__ import annotations

import operator
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from edugrad import backend, dtypes
from edugrad.autograd.graph import Grads, OpNode
from edugrad.autograd.keeping import standing_for
from edugrad.backend import Array, array_module
from edugrad.dispatch import call, is_tensor
from edugrad.errors import advice
from edugrad.inplace import call_in_place
from edugrad.ops import creation, views
from edugrad.ops.checks import check_values
from edugrad.ops.op import Op, Operand, Overwrite
from edugrad.shapes import Shape, broadcast_shapes

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class Index(Op):
    only_moves = True
    differentiable_inputs = 1

    @staticmethod
    def forward(a: Array, *indices: Array, dims: Shape) -> Array:
        return a[_array_key(dims, indices)]

    @staticmethod
    def backward(node: OpNode, grad: Tensor, dims: Shape) -> Tensor:
        _, *indices = node.saved_inputs
        zeros = grad.new_zeros(node.input_shape(0))
        return call_in_place(IndexPut, zeros, grad, *indices, dims=dims, accumulate=True)


def getitem(input: Tensor, key: Any) -> Tensor:
    view, indices = apply_key(input, key, reading=True)
    if indices:
        return call(Index, view, *indices.values(), dims=tuple(indices))
    return call(views.Alias, input) if view is input else view


class IndexPut(Overwrite):
    differentiable_inputs = 2
    may_overlap = True

    @staticmethod
    def forward_in_place(
        target: Array, values: Array, *indices: Array, dims: Shape, accumulate: bool
    ) -> None:
        if accumulate:
            add_at(target, _array_key(dims, indices), values)
        else:
            target[_array_key(dims, indices)] = values

    @staticmethod
    def backward(node: OpNode, grad: Tensor, dims: Shape, accumulate: bool) -> Grads:
        _, _, *indices = node.saved_inputs
        kept = (
            grad
            if accumulate
            else call(IndexPut, grad, grad.new_zeros(()), *indices, dims=dims, accumulate=False)
        )
        return kept, call(Index, grad, *indices, dims=dims) if node.wants(1) else None


def setitem(input: Tensor, key: Any, value: Operand) -> None:
    if isinstance(value, dtypes.NUMBERS):
        value = input.new_full((), value)
    if not is_tensor(value):
        raise TypeError(f"can't assign a {type(value).__name__} to a {input.type()}: make it a tensor first")
    view, indices = apply_key(input, key, reading=False)
    shape = _picked_shape(view.shape, indices) if indices else view.shape
    while value.ndim > len(shape) and value.shape[0] == 1:
        value = value.squeeze(0)
    if not indices:
        if value.ndim == 0 and view.ndim:
            view.fill_(value)
        else:
            view.copy_(value if value.shape == shape else value.expand(shape))
        return
    if value.ndim > len(shape) or any(
        n not in (1, m) for n, m in zip(value.shape[::-1], shape[::-1], strict=False)
    ):
        raise RuntimeError(
            f"shape mismatch: value tensor of shape {list(value.shape)} "
            f"cannot be broadcast to indexing result of shape {list(shape)}"
        )
    if value.dtype is not input.dtype and value.numel() != 1:
        raise RuntimeError(
            "Index put requires the source and destination dtypes match, "
            f"got {input.dtype.title} for the destination and {value.dtype.title} for the source."
        )
    call_in_place(
        IndexPut, view, value.to(input.dtype), *indices.values(), dims=tuple(indices), accumulate=False
    )


class Nonzero(Op):
    @staticmethod
    def forward(a: Array) -> Array:
        return array_module(a).argwhere(a).astype(dtypes.int64.numpy)


def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    """The coordinates of the elements that are not zero: one row each, or one tensor for each dimension."""
    if as_tuple:
        return call(Nonzero, input if input.ndim else input.unsqueeze(0)).unbind(1)
    return call(Nonzero, input)


def add_at(target: Array, key: tuple[Any, ...], values: Array) -> None:
    """`target[key] += values`, except that an element picked twice is added to twice."""
    xp = array_module(target)
    # add.at is far faster on flat indices.
    slots = key[0] if target.ndim == 1 else xp.arange(target.size).reshape(target.shape)[key]
    flat = xp.ascontiguousarray(target).reshape(-1)
    backend.accumulate_at(flat, slots.reshape(-1), xp.broadcast_to(values, slots.shape).reshape(-1))
    if not target.flags.c_contiguous:
        target[...] = flat.reshape(target.shape)


def _array_key(dims: Shape, indices: tuple[Array, ...]) -> tuple[Any, ...]:
    by_dim = dict(zip(dims, indices, strict=True))
    return tuple(by_dim.get(dim, slice(None)) for dim in range(dims[-1] + 1))


def apply_key(input: Tensor, key: Any, reading: bool) -> tuple[Tensor, dict[int, Tensor]]:
    """Apply a key's integers, slices and Nones. Return that view, and the index tensors by dimension."""
    parts = [_read_part(part) for part in (key if isinstance(key, tuple) or _means_tuple(key) else (key,))]
    skipped = input.ndim - sum(map(_dims_used, parts))
    if skipped < 0:
        if input.ndim == 0 and type(key) is int:
            raise IndexError("invalid index of a 0-dim tensor. Use tensor.item() to convert it to a number")
        raise IndexError(
            f"too many indices for tensor of dimension {input.ndim}: its shape is {list(input.shape)}"
        )
    view, dim, indices, unchecked = input, 0, {}, []
    for part in parts:
        if type(part) is int:
            _check_bounds(part, view.shape[dim], dim + input.ndim - view.ndim)
            view = call(views.Select, view, dim=dim, index=part % view.shape[dim])
        elif isinstance(part, slice):
            start, stop, step = part.indices(view.shape[dim])
            if step < 0:
                raise ValueError(
                    "step must be greater than zero." + advice("Strides are never negative: use flip().", 2)
                )
            if (start, stop, step) != (0, view.shape[dim], 1) or (part is key and reading):
                view = call(views.Slice, view, dim=dim, start=start, stop=stop, step=step)
            dim += 1
        elif part is Ellipsis:
            dim, skipped = dim + skipped, 0
        elif part is None:
            view, dim = view.unsqueeze(dim), dim + 1
        else:
            if part.ndim == 0:  # True or False: a mask over a new dimension
                view, part = view.unsqueeze(dim), part.unsqueeze(0)
            for index in _positions(part, view.shape, dim):
                if part.dtype is not dtypes.bool_:  # a mask's positions are in range, and a check is a wait
                    unchecked.append(dim)
                indices[dim], dim = standing_for(part, index.to(input.device)), dim + 1
    if indices and prod(_index_shape(indices)):
        for dim in unchecked:
            check_values(_check_indices, indices[dim], size=view.shape[dim], dim=dim)
    return view, indices


def _means_tuple(key: Any) -> bool:
    """For old code's sake, PyTorch reads a short list that holds more than numbers as a tuple."""
    return isinstance(key, list) and len(key) < 32 and not all(isinstance(x, dtypes.NUMBERS) for x in key)


def _read_part(part: Any) -> Any:
    """One part of a key, as an int, a slice, None, Ellipsis, an int64 tensor or a mask."""
    if type(part) in (int, slice) or part is None or part is Ellipsis:
        return part
    if isinstance(part, (list, tuple, range, np.ndarray, bool, np.bool_)):
        converted = creation.tensor(part, device="cpu")
        part = converted if converted.dtype in (dtypes.bool_, dtypes.uint8) else converted.long()
    if is_tensor(part):
        if part.dtype in (dtypes.bool_, dtypes.uint8):
            return standing_for(part, part.bool())
        if part.ndim == 0 and not part.is_floating_point():
            return int(part)
        if part.dtype not in (dtypes.int64, dtypes.int32):
            raise IndexError(
                f"tensors used as indices must be long, int, byte or bool tensors, but got {part.dtype}"
            )
        return standing_for(part, part.long())
    if hasattr(part, "__index__"):
        return operator.index(part)
    raise IndexError(
        "only integers, slices (`:`), ellipsis (`...`), None and long or byte Variables are valid indices "
        f"(got {type(part).__name__})"
    )


def _dims_used(part: Any) -> int:
    if part is None or part is Ellipsis:
        return 0
    return part.ndim if is_tensor(part) and part.dtype is dtypes.bool_ else 1


def _positions(index: Tensor, shape: Shape, dim: int) -> tuple[Tensor, ...]:
    """A mask stands for the coordinates of its True elements."""
    if index.dtype is not dtypes.bool_:
        return (index,)
    for d, size in enumerate(index.shape):
        if size != shape[dim + d]:
            raise IndexError(
                f"The shape of the mask {list(index.shape)} at index {d} does not match "
                f"the shape of the indexed tensor {list(shape)} at index {dim + d}"
            )
    return nonzero(index).unbind(1)


def _check_bounds(index: int, size: int, dim: int) -> None:
    if not -size <= index < size:
        raise IndexError(f"index {index} is out of bounds for dimension {dim} with size {size}")


def _check_indices(indices: Tensor, size: int, dim: int) -> None:
    for extreme in backend.extremes(indices._array):
        _check_bounds(extreme, size, dim)


def _index_shape(indices: dict[int, Tensor]) -> Shape:
    try:
        return broadcast_shapes(*(index.shape for index in indices.values()))
    except RuntimeError:
        shapes = ", ".join(str(list(index.shape)) for index in indices.values())
        raise IndexError(
            f"shape mismatch: indexing tensors could not be broadcast together with shapes {shapes}"
        ) from None


def _picked_shape(shape: Shape, indices: dict[int, Tensor]) -> Shape:
    """The indices' shape replaces their dimensions if those are neighbours, and otherwise comes first."""
    rest = [size for dim, size in enumerate(shape) if dim not in indices]
    at = min(indices) if max(indices) - min(indices) < len(indices) else 0
    return (*rest[:at], *_index_shape(indices), *rest[at:])
