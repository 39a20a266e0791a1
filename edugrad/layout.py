"""Stride arithmetic. Every view is a new `Geometry` over the same storage; nothing here touches data.

Dimensions and indices arrive checked and non-negative: `ops.views` sees to that.
"""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from edugrad.shapes import Shape


class Geometry(NamedTuple):
    """Where a tensor's elements lie in its storage. Strides and offset count elements, not bytes."""

    shape: Shape
    strides: Shape
    offset: int = 0


def storage_index(geometry: Geometry, index: Shape) -> int:
    """The slot of the storage that holds the element at `index`."""
    return geometry.offset + sum(i * stride for i, stride in zip(index, geometry.strides, strict=True))


def contiguous_strides(shape: Shape) -> Shape:
    """The strides of a new tensor: the last dimension moves fastest."""
    strides, step = [], 1
    for size in reversed(shape):
        strides.append(step)
        step *= max(size, 1)
    return tuple(reversed(strides))


def is_contiguous(geometry: Geometry) -> bool:
    """Whether reading the elements in order walks through storage one slot at a time."""
    shape, strides, _ = geometry
    wanted = contiguous_strides(shape)
    # Nothing ever steps along a dimension of size 1, so its stride does not matter.
    return 0 in shape or all(shape[d] == 1 or strides[d] == wanted[d] for d in range(len(shape)))


def permute(geometry: Geometry, dims: Shape) -> Geometry:
    """Dimension `i` of the result is dimension `dims[i]` of the input."""
    shape, strides, offset = geometry
    return Geometry(tuple(shape[d] for d in dims), tuple(strides[d] for d in dims), offset)


def transpose(geometry: Geometry, dim0: int, dim1: int) -> Geometry:
    shape, strides = list(geometry.shape), list(geometry.strides)
    shape[dim0], shape[dim1] = shape[dim1], shape[dim0]
    strides[dim0], strides[dim1] = strides[dim1], strides[dim0]
    return Geometry(tuple(shape), tuple(strides), geometry.offset)


def select(geometry: Geometry, dim: int, index: int) -> Geometry:
    """Fix one index: move the offset there and drop the dimension."""
    shape, strides = list(geometry.shape), list(geometry.strides)
    offset = geometry.offset + index * strides[dim]
    del shape[dim], strides[dim]
    return Geometry(tuple(shape), tuple(strides), offset)


def slice_dim(geometry: Geometry, dim: int, start: int, stop: int, step: int) -> Geometry:
    """Keep the indices `range(start, stop, step)` of one dimension."""
    shape, strides = list(geometry.shape), list(geometry.strides)
    offset = geometry.offset + start * strides[dim]
    shape[dim] = len(range(start, stop, step))
    strides[dim] *= step
    return Geometry(tuple(shape), tuple(strides), offset)


def unsqueeze(geometry: Geometry, dim: int) -> Geometry:
    shape, strides, offset = geometry
    stride = shape[dim] * strides[dim] if dim < len(shape) else 1
    return Geometry((*shape[:dim], 1, *shape[dim:]), (*strides[:dim], stride, *strides[dim:]), offset)


def squeeze(geometry: Geometry, dims: Shape) -> Geometry:
    """Drop those of `dims` that have size 1."""
    return permute(geometry, tuple(d for d, size in enumerate(geometry.shape) if size != 1 or d not in dims))


def expand(geometry: Geometry, shape: Shape) -> Geometry:
    """Stretch new dimensions and those of size 1. A stride of 0 reads the same slot at every step."""
    while len(geometry.shape) < len(shape):
        geometry = unsqueeze(geometry, 0)
    strides = tuple(
        stride if size == new_size else 0
        for size, stride, new_size in zip(geometry.shape, geometry.strides, shape, strict=True)
    )
    return Geometry(shape, strides, geometry.offset)


def even_runs(geometry: Geometry) -> list[tuple[int, int]]:
    """Merge neighbouring dimensions wherever one stride can walk both. Returns (length, stride) pairs."""
    runs: list[tuple[int, int]] = []
    for size, stride in zip(geometry.shape, geometry.strides, strict=True):
        if size == 1:
            continue
        if runs and runs[-1][1] == size * stride:
            size *= runs.pop()[0]
        runs.append((size, stride))
    return runs


def view(geometry: Geometry, shape: Shape) -> Geometry | None:
    """The same elements in the same order under a new shape, or None if no strides can do that."""
    if prod(shape) <= 1:
        return Geometry(shape, contiguous_strides(shape), geometry.offset)
    runs, strides = even_runs(geometry), []
    length, stride = runs.pop()
    for size in reversed(shape):
        if length == 1 and size > 1:
            length, stride = runs.pop()
        if length % size:
            return None  # this dimension would straddle two runs
        strides.append(stride)
        length, stride = length // size, stride * size
    return Geometry(shape, tuple(reversed(strides)), geometry.offset)


def extent(geometry: Geometry) -> int:
    """How long a storage must be to hold the last element."""
    if 0 in geometry.shape:
        return 0
    return storage_index(geometry, tuple(size - 1 for size in geometry.shape)) + 1


def memory_order(geometry: Geometry) -> Shape:
    """The dimensions, from the one that moves slowest through storage to the fastest."""
    return tuple(sorted(range(len(geometry.shape)), key=lambda dim: -geometry.strides[dim]))


def is_dense(geometry: Geometry) -> bool:
    """Whether the elements fill a stretch of storage, in any order, with no gaps and no repeats."""
    return is_contiguous(permute(geometry, memory_order(geometry)))


def is_expanded(geometry: Geometry) -> bool:
    shape, strides, _ = geometry
    return any(size > 1 and stride == 0 for size, stride in zip(shape, strides, strict=True))
