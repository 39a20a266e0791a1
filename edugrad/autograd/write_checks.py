"""What an in-place operator may write to: a strided tensor of the result's shape, with no slot used twice."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from numpy import ndarray

from edugrad import layout
from edugrad.backend.read_only import unlocked
from edugrad.dispatch import is_tensor
from edugrad.errors import advice
from edugrad.modes import modes
from edugrad.observers import notify
from edugrad.shapes import broadcast_shapes

if TYPE_CHECKING:
    from edugrad._tensor import Tensor
    from edugrad.ops.op import Op


def check_memory(op: type[Op], target: Tensor, others: tuple[Any, ...]) -> None:
    """Refuse a write that does not fit, or whose result would depend on the order of its elements."""
    if target.is_sparse:
        raise NotImplementedError(f"{op.name}_() cannot write to a sparse tensor. Call to_dense() first")
    if target._counter.inference and not modes.inference:
        raise RuntimeError(
            "Inplace update to inference tensor outside InferenceMode is not allowed."
            + advice("Update a clone() of it.", 6)
        )
    if type(target._array) is ndarray and not target._array.flags.writeable:
        target._array = unlocked(target._array)
    if 0 in target._array.strides and not op.may_overlap and layout.is_expanded(target._geometry):
        raise RuntimeError(
            "unsupported operation: more than one element of the written-to tensor refers to a single memory "
            f"location (its strides are {target.stride()})."
            + advice("Please clone() an expanded tensor first.", 2)
        )
    for other in filter(is_tensor, others):
        if op.broadcasts and other._array.shape != target._array.shape:
            shape = broadcast_shapes(target.shape, other.shape)
            if shape != target.shape:
                raise RuntimeError(
                    f"output with shape {list(target.shape)} doesn't match the broadcast shape {list(shape)}"
                    + advice("A tensor cannot grow in place: write x = x + y for x += y.", 3)
                )
        if (
            other._storage is not None
            and other._storage is target._storage
            and _partly_overlap(target, other)
        ):
            raise RuntimeError(
                "unsupported operation: some elements of the input tensor and the written-to "
                "tensor refer to a "
                "single memory location." + advice("Please clone() the input first.", 2)
            )
    if modes.observers:
        notify("write_started", target)


def _partly_overlap(first: Tensor, second: Tensor) -> bool:
    a, b = first._geometry, second._geometry
    if not (layout.is_dense(a) and layout.is_dense(b)):
        return False  # PyTorch does not work these out either
    if (a.offset, layout.extent(a)) == (b.offset, layout.extent(b)):
        return first.numel() > 0 and a.strides != b.strides
    return a.offset < layout.extent(b) and b.offset < layout.extent(a)
