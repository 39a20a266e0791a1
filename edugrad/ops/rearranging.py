"""Operators that move or repeat elements: flips, rolls, tiles, triangles and diagonals."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from edugrad import layout
from edugrad.autograd.graph import Node
from edugrad.backend import Array, array_module
from edugrad.dispatch import call
from edugrad.layout import Geometry
from edugrad.ops import creation
from edugrad.ops.arguments import numpy_keywords, require_tensors
from edugrad.ops.op import Op, ViewOp
from edugrad.ops.views import place_in_zeros
from edugrad.shapes import Dims, Shape, broadcast_shapes, integers, wrap_dim, wrap_dims

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class Flip(Op):
    memory_order = "K"

    @staticmethod
    def forward(a: Array, dims: Shape) -> Array:
        return (array_module(a).flip(a, dims) if dims else a).copy(order="K")

    @staticmethod
    def backward(node: Node, grad: Tensor, dims: Shape) -> Tensor:
        return grad.flip(dims)


def flip(input: Tensor, *which: Any, dims: Sequence[int] | None = None) -> Tensor:
    """A copy in reverse order along the given dimensions, since a view would need a negative stride."""
    return call(Flip, input, dims=wrap_dims(which if dims is None else dims, input.ndim))


class Roll(Op):
    @staticmethod
    def forward(a: Array, shifts: Shape, dims: Shape) -> Array:
        return array_module(a).roll(a, shifts, dims) if dims else array_module(a).roll(a, shifts[0])

    @staticmethod
    def backward(node: Node, grad: Tensor, shifts: Shape, dims: Shape) -> Tensor:
        return grad.roll([-shift for shift in shifts], dims)


def roll(input: Tensor, shifts: int | Sequence[int], dims: Dims = None) -> Tensor:
    """A copy shifted along `dims`, where what leaves at one end comes in at the other.

    With no `dims`, the elements shift as one flat row, and the shape stays.
    """
    shifts, dims = integers(shifts), () if dims is None else integers(dims)
    if len(shifts) != max(len(dims), 1):
        raise RuntimeError(f"shifts and dimensions must align. shifts: {len(shifts)}, dims: {len(dims)}")
    return call(Roll, input, shifts=shifts, dims=tuple(wrap_dim(dim, input.ndim) for dim in dims))


class Repeat(Op):
    @staticmethod
    def forward(a: Array, repeats: Shape) -> Array:
        return array_module(a).tile(a, repeats).copy()

    @staticmethod
    def backward(node: Node, grad: Tensor, repeats: Shape) -> Tensor:
        shape = (1,) * (len(repeats) - len(node.input_shape(0))) + node.input_shape(0)
        tiles = grad.reshape([size for pair in zip(repeats, shape, strict=True) for size in pair])
        return tiles.sum(tuple(range(0, tiles.ndim, 2)))


def repeat(input: Tensor, *counts: Any, repeats: Sequence[int] | None = None) -> Tensor:
    """Tile copies of the whole tensor, so many along each dimension: `[1, 2]` twice is `[1, 2, 1, 2]`."""
    repeats = integers(counts if repeats is None else repeats)
    if len(repeats) < input.ndim:
        raise RuntimeError(
            "Number of dimensions of repeat dims can not be smaller than number of dimensions of tensor: "
            f"got {list(repeats)} for shape {list(input.shape)}"
        )
    if min(repeats, default=0) < 0:
        raise RuntimeError(
            f"Trying to create tensor with negative dimension: the repeats are {list(repeats)}"
        )
    return call(Repeat, input, repeats=repeats)


class Tril(Op):
    @staticmethod
    def forward(a: Array, diagonal: int) -> Array:
        return array_module(a).tril(a, diagonal)

    @staticmethod
    def backward(node: Node, grad: Tensor, diagonal: int) -> Tensor:
        return grad.tril(diagonal)


def tril(input: Tensor, diagonal: int = 0) -> Tensor:
    """A copy of each matrix with zeros above the diagonal. `diagonal=-1` zeroes the diagonal as well."""
    return _triangle(Tril, input, diagonal)


class Triu(Op):
    @staticmethod
    def forward(a: Array, diagonal: int) -> Array:
        return array_module(a).triu(a, diagonal)

    @staticmethod
    def backward(node: Node, grad: Tensor, diagonal: int) -> Tensor:
        return grad.triu(diagonal)


def triu(input: Tensor, diagonal: int = 0) -> Tensor:
    """A copy of each matrix with zeros below the diagonal. `diagonal=1` zeroes the diagonal as well."""
    return _triangle(Triu, input, diagonal)


class Diagonal(ViewOp):
    @staticmethod
    def forward(geometry: Geometry, offset: int, dim1: int, dim2: int) -> Geometry:
        shape, strides, start = geometry
        row, column = max(-offset, 0), max(offset, 0)
        length = max(min(shape[dim1] - row, shape[dim2] - column), 0)
        rest = layout.permute(geometry, tuple(dim for dim in range(len(shape)) if dim not in (dim1, dim2)))
        start += row * strides[dim1] + column * strides[dim2] if length else 0
        return Geometry((*rest.shape, length), (*rest.strides, strides[dim1] + strides[dim2]), start)

    @staticmethod
    def backward(node: Node, grad: Tensor, **options: int) -> Tensor:
        return place_in_zeros(node, grad, Diagonal, options)


def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """A view of the diagonal of `dim1` and `dim2`, as the last dimension. `offset=1` lies just above."""
    dim1, dim2 = wrap_dim(dim1, input.ndim), wrap_dim(dim2, input.ndim)
    if dim1 == dim2:
        raise RuntimeError(f"diagonal dimensions cannot be identical {dim1}, {dim2}")
    return call(Diagonal, input, offset=offset, dim1=dim1, dim2=dim2)


class DiagEmbed(Op):
    @staticmethod
    def forward(a: Array, offset: int) -> Array:
        return array_module(a).diag(a, offset)

    @staticmethod
    def backward(node: Node, grad: Tensor, offset: int) -> Tensor:
        return grad.diagonal(offset)


def diag(input: Tensor, diagonal: int = 0) -> Tensor:
    """A matrix's diagonal, or the matrix that has a vector as its diagonal."""
    if input.ndim == 2:
        return input.diagonal(diagonal).clone()
    if input.ndim != 1:
        raise RuntimeError(f"diag(): Supports 1D or 2D tensors. Got {input.ndim}D")
    return call(DiagEmbed, input, offset=diagonal)


@numpy_keywords
def repeat_interleave(
    input: Tensor,
    repeats: int | Tensor | None = None,
    dim: int | None = None,
    *,
    output_size: int | None = None,
) -> Tensor:
    """Repeat each slice in its place. Given only counts, repeat their positions."""
    if repeats is None:
        input, repeats = creation.arange(len(input), dtype=input.dtype, device=input.device), input
    if dim is None:
        input, dim = input.flatten(), 0
    counts, length = creation.as_tensor(repeats, device="cpu"), input.size(dim)
    if counts.ndim > 1 or counts.numel() not in (1, length):
        raise RuntimeError(
            "repeats must have the same size as input along dim, "
            f"but got shape {list(counts.shape)} for size {length}"
        )
    known = np.asarray(repeats) if isinstance(repeats, int) else counts.detach().numpy()
    if counts.is_floating_point() or (known < 0).any():
        raise RuntimeError("repeats can not be negative, and must be integers")
    index = creation.from_numpy(np.arange(length, dtype=np.int64).repeat(known))
    if output_size not in (None, len(index)):
        raise RuntimeError(f"output_size is {output_size}, but the repeats add up to {len(index)}")
    return input.index_select(dim, index.to(input.device))


def _triangle(op: type[Op], input: Tensor, diagonal: int) -> Tensor:
    if input.ndim < 2:
        raise RuntimeError(
            f"{op.name}: input tensor must have at least 2 dimensions, but its shape is {list(input.shape)}"
        )
    return call(op, input, diagonal=diagonal)


def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """Views of the tensors, all expanded to the one shape that they broadcast to."""
    require_tensors("broadcast_tensors", tensors)
    shape = broadcast_shapes(*(tensor.shape for tensor in tensors))
    return tuple(tensor.expand(shape) for tensor in tensors)


def meshgrid(*tensors: Any, indexing: str | None = None) -> tuple[Tensor, ...]:
    """One grid of coordinates for each vector."""
    axes = list(tensors[0] if len(tensors) == 1 and isinstance(tensors[0], tuple | list) else tensors)
    require_tensors("meshgrid", axes)
    if indexing is None:
        warnings.warn("meshgrid: pass the indexing argument; 'ij' is assumed", stacklevel=3)
    elif indexing not in ("ij", "xy"):
        raise RuntimeError(f'meshgrid: indexing must be one of "xy" or "ij", but received: {indexing}')
    if not axes or any(axis.ndim > 1 or axis.dtype is not axes[0].dtype for axis in axes):
        raise RuntimeError("meshgrid expects a non-empty list of 0D or 1D tensors that have the same dtype")
    order = [1, 0, *range(2, len(axes))] if indexing == "xy" and len(axes) > 1 else list(range(len(axes)))
    shape = [axes[i].numel() for i in order]
    return tuple(
        axis.reshape([axis.numel() if i == position else 1 for i in order]).expand(shape)
        for position, axis in enumerate(axes)
    )
