"""Operators that share their input's storage: checks and gradients. `layout` has the arithmetic."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from math import prod
from typing import TYPE_CHECKING, Any

from edugrad import backend, dtypes, layout
from edugrad.autograd.graph import Node
from edugrad.backend import Array
from edugrad.dispatch import call
from edugrad.errors import advice
from edugrad.layout import Geometry
from edugrad.ops.arguments import numpy_keywords
from edugrad.ops.bits import view_as_dtype
from edugrad.ops.creation import arange
from edugrad.ops.op import ViewOp
from edugrad.shapes import Dims, Shape, infer_shape, integers, wrap_dim, wrap_dims

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class View(ViewOp):
    @staticmethod
    def forward(geometry: Geometry, shape: Shape) -> Geometry:
        viewed = layout.view(geometry, shape)
        if viewed is None:
            raise RuntimeError(
                "view size is not compatible with input tensor's size and stride (at least one "
                "dimension spans "
                f"across two contiguous subspaces): size {list(geometry.shape)} with strides "
                f"{geometry.strides} "
                f"cannot be viewed as {list(shape)}."
                + advice("Use .reshape(...) instead: it copies when it must.", 2)
            )
        return viewed

    @staticmethod
    def backward(node: Node, grad: Tensor, **options: Any) -> Tensor:
        return grad.reshape(node.input_shape(0))


def view(
    input: Tensor, *sizes: Any, size: Sequence[int] | None = None, dtype: dtypes.dtype | None = None
) -> Tensor:
    """A new shape over the same storage, or an error if the strides do not allow it.

    Given a dtype, it reads the same bytes as that dtype: `x.view(int32)` shows the bits of float32.
    """
    if dtype is not None or (sizes and isinstance(sizes[0], dtypes.dtype)):
        return view_as_dtype(input, dtypes.checked(dtype or sizes[0]))
    return call(View, input, shape=infer_shape(integers(sizes if size is None else size), input.numel()))


class UnsafeView(View):
    """A view of a temporary that nobody else holds, so autograd need not track the sharing."""

    tracks_base = False


def reshape(input: Tensor, *sizes: Any, shape: Sequence[int] | None = None) -> Tensor:
    """A view if one exists, and otherwise a copy."""
    shape = infer_shape(integers(sizes if shape is None else shape), input.numel())
    if layout.view(input._geometry, shape) is None:
        return call(UnsafeView, input.contiguous(), shape=shape)
    return call(View, input, shape=shape)


class Alias(View):
    @staticmethod
    def forward(geometry: Geometry) -> Geometry:  # type: ignore[override]
        return geometry


class Unsqueeze(ViewOp):
    forward = staticmethod(layout.unsqueeze)

    @staticmethod
    def backward(node: Node, grad: Tensor, dim: int) -> Tensor:
        return grad.squeeze(dim)


@numpy_keywords
def unsqueeze(input: Tensor, dim: int) -> Tensor:
    """A view with a new dimension of size 1, which is dimension `dim` of the result."""
    return call(Unsqueeze, input, dim=wrap_dim(dim, input.ndim + 1))


class Squeeze(ViewOp):
    forward = staticmethod(layout.squeeze)
    backward = staticmethod(View.backward)


class SqueezeDim(Squeeze):
    node_name = "SqueezeBackward1"


class SqueezeDims(Squeeze):
    node_name = "SqueezeBackward2"


@numpy_keywords
def squeeze(input: Tensor, *dims: Any, dim: Dims = None) -> Tensor:
    """A view without the given dimensions, where their size is 1. With none given, a batch of 1 goes too."""
    given = (dims[0] if len(dims) == 1 else dims or None) if dim is None else dim
    if given is None:
        return call(Squeeze, input, dims=tuple(range(input.ndim)))
    return call(
        SqueezeDim if isinstance(given, int) else SqueezeDims, input, dims=wrap_dims(given, input.ndim)
    )


class Permute(ViewOp):
    forward = staticmethod(layout.permute)

    @staticmethod
    def backward(node: Node, grad: Tensor, dims: Shape) -> Tensor:
        return grad.permute([dims.index(dim) for dim in range(len(dims))])


def permute(input: Tensor, *order: Any, dims: Sequence[int] | None = None) -> Tensor:
    """A view with its dimensions reordered: dimension `i` of the result is the `i`th one that you name."""
    wrapped = tuple(wrap_dim(dim, input.ndim) for dim in integers(order if dims is None else dims))
    if len(wrapped) != input.ndim:
        raise RuntimeError(
            f"permute(): number of dimensions in the tensor input ({input.ndim}) "
            f"does not match the length of the desired ordering of dimensions ({len(wrapped)})"
        )
    if len(set(wrapped)) < len(wrapped):
        raise RuntimeError(f"permute(): duplicate dims are not allowed, but got {wrapped}")
    return call(Permute, input, dims=wrapped)


class Transpose(ViewOp):
    forward = staticmethod(layout.transpose)

    @staticmethod
    def backward(node: Node, grad: Tensor, dim0: int, dim1: int) -> Tensor:
        return grad.transpose(dim0, dim1)


def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """A view with two dimensions swapped. No data moves, so the result is seldom contiguous."""
    dim0, dim1 = wrap_dim(dim0, input.ndim), wrap_dim(dim1, input.ndim)
    return call(Alias, input) if dim0 == dim1 else call(Transpose, input, dim0=dim0, dim1=dim1)


class T(ViewOp):
    @staticmethod
    def forward(geometry: Geometry) -> Geometry:
        return layout.transpose(geometry, 0, 1) if len(geometry.shape) == 2 else geometry

    @classmethod
    def sparse_forward(cls, *arrays: Array, **options: Any) -> Array:
        (a,) = arrays
        return backend.CooArray(a.indices[::-1].copy(), a.values, a.shape[::-1])

    @staticmethod
    def backward(node: Node, grad: Tensor) -> Tensor:
        return grad.t()


def t(input: Tensor) -> Tensor:
    """A view of a matrix with rows and columns swapped. A vector does not become a column."""
    if input.ndim > 2:
        raise RuntimeError(
            f"t() expects a tensor with <= 2 dimensions, but self is {input.ndim}D. Use transpose()"
        )
    return call(T, input)


class Expand(ViewOp):
    forward = staticmethod(layout.expand)

    @staticmethod
    def backward(node: Node, grad: Tensor, shape: Shape) -> Tensor:
        return grad  # the engine sums every gradient down to its input's shape


def expand(input: Tensor, *sizes: Any, size: Sequence[int] | None = None) -> Tensor:
    """Stretch dimensions of size 1 with no copy. A size of -1 leaves a dimension as it is."""
    wanted, shape = integers(sizes if size is None else size), input.shape
    added, both = len(wanted) - len(shape), f"Target sizes: {list(wanted)}.  Tensor sizes: {list(shape)}"
    if added < 0:
        raise RuntimeError(
            f"expand: the number of sizes provided ({len(wanted)}) must be greater or equal to "
            f"the number of dimensions in the tensor ({len(shape)}).  {both}"
        )
    if min(wanted[:added], default=0) < 0:
        raise RuntimeError(
            f"The expanded size of the tensor isn't allowed in a leading, non-existing dimension.  {both}"
        )
    kept = tuple(old if new == -1 else new for old, new in zip(shape, wanted[added:], strict=True))
    for dim in reversed(range(len(shape))):
        if kept[dim] < 0 or shape[dim] not in (1, kept[dim]):
            raise RuntimeError(
                f"The expanded size of the tensor ({kept[dim]}) must match the existing size ({shape[dim]}) "
                f"at non-singleton dimension {added + dim}.  {both}"
                + advice("Only a size of 1 can stretch.", 2)
            )
    return call(Expand, input, shape=wanted[:added] + kept)


class Select(ViewOp):
    forward = staticmethod(layout.select)

    @staticmethod
    def backward(node: Node, grad: Tensor, **options: int) -> Tensor:
        return place_in_zeros(node, grad, Select, options)


def select(input: Tensor, dim: int, index: int) -> Tensor:
    """A view of one position along `dim`, without that dimension: `x.select(1, 2)` is `x[:, 2]`."""
    size, dim, index = input.size(dim), wrap_dim(dim, input.ndim), operator.index(index)
    if not -size <= index < size:
        raise IndexError(
            f"select(): index {index} out of range for tensor of size {list(input.shape)} at dimension {dim}"
        )
    return call(Select, input, dim=dim, index=index % size)


class Slice(ViewOp):
    forward = staticmethod(layout.slice_dim)

    @staticmethod
    def backward(node: Node, grad: Tensor, **options: int) -> Tensor:
        return place_in_zeros(node, grad, Slice, options)


def narrow(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    """A view of `length` positions along `dim`, from `start`. The last argument is a count, not an end."""
    if input.ndim == 0:
        raise RuntimeError("narrow() cannot be applied to a 0-dim tensor.")
    size, (start, length) = input.size(dim), integers((start, length))
    if not -size <= start <= size:
        raise IndexError(
            f"start out of range (expected to be in range of [{-size}, {size}], but got {start})"
        )
    start += size if start < 0 else 0
    if length < 0:
        raise RuntimeError(f"narrow(): length must be non-negative, but got {length}")
    if start + length > size:
        raise RuntimeError(f"start ({start}) + length ({length}) exceeds dimension size ({size}).")
    return call(Slice, input, dim=wrap_dim(dim, input.ndim), start=start, stop=start + length, step=1)


def place_in_zeros(node: Node, grad: Tensor, op: type[ViewOp], options: dict[str, int]) -> Tensor:
    """Elements outside a view get no gradient: take the same view of zeros, and write through it."""
    whole = grad.new_zeros(node.input_shape(0))
    call(op, whole, **options).copy_(grad)
    return whole


class AsStrided(ViewOp):
    @staticmethod
    def forward(geometry: Geometry, source: Geometry, target: Geometry) -> Geometry:
        return target

    @staticmethod
    def backward(node: Node, grad: Tensor, source: Geometry, target: Geometry) -> Tensor:
        """Collect the gradient in a copy of the storage, then read that as the input did."""
        storage = grad.new_zeros(max(layout.extent(source), layout.extent(target)))
        slots = arange(storage.numel(), device=grad.device)
        storage.index_add_(0, slots.as_strided(*target).flatten(), grad.flatten())
        if not layout.is_dense(source):  # elements that share a slot share its gradient
            used = slots.as_strided(*source).flatten()
            storage = storage / storage.new_zeros(storage.shape).index_add_(
                0, used, storage.new_ones(used.shape)
            ).clamp(1)
        return storage.as_strided(*source)


def as_strided(
    input: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None
) -> Tensor:
    """A view with any size, strides and offset over the same storage. They count elements, not bytes."""
    source = input._geometry
    target = Geometry(
        integers(size), integers(stride), source.offset if storage_offset is None else storage_offset
    )
    if len(target.shape) != len(target.strides):
        raise RuntimeError(f"mismatch in length of strides and shape: {target}")
    if min((*target.shape, *target.strides, target.offset)) < 0:
        raise RuntimeError(
            f"as_strided: Negative strides are not supported, nor negative sizes or offsets: {target}"
        )
    if layout.extent(target) > input._flat.size:
        raise RuntimeError(
            f"as_strided: {target} needs {layout.extent(target)} elements, "
            f"which are out of bounds for storage of size {input._flat.size}"
        )
    return call(AsStrided, input, source=source, target=target)


def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """Merge the dimensions from `start_dim` to `end_dim`, by default all. Like `reshape`, it may copy."""
    start, end, shape = wrap_dim(start_dim, input.ndim), wrap_dim(end_dim, input.ndim), input.shape
    if start > end:
        raise RuntimeError("flatten() has invalid args: start_dim cannot come after end_dim")
    if start == end and input.ndim:
        return input
    return reshape(input, *shape[:start], prod(shape[start : end + 1]), *shape[end + 1 :])


def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    """A view in which `dim` is split into several dimensions of these sizes. One size may be -1."""
    length, dim, sizes = input.size(dim), wrap_dim(dim, input.ndim), integers(sizes)
    if not sizes or (-1 not in sizes and prod(sizes) != length):
        raise RuntimeError(
            f"unflatten: Provided sizes {list(sizes)} don't multiply up to the size of dim {dim} ({length})"
        )
    return view(input, *input.shape[:dim], *infer_shape(sizes, length), *input.shape[dim + 1 :])
