"""Operators on elements that follow one another along a dimension: products, differences and windows."""

from __future__ import annotations

from typing import TYPE_CHECKING

from edugrad import dtypes
from edugrad.autograd.graph import Node, OpNode
from edugrad.backend import Array
from edugrad.dispatch import call
from edugrad.inplace import call_in_place
from edugrad.layout import Geometry
from edugrad.ops import creation
from edugrad.ops.arguments import numpy_keywords
from edugrad.ops.joining import cat
from edugrad.ops.op import Needs, Op, ViewOp
from edugrad.ops.reductions import accumulator
from edugrad.shapes import integers, wrap_dim

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class Cumprod(Op):
    needs = Needs(a=["a"])
    needs_output = True

    @staticmethod
    def forward(a: Array, dim: int) -> Array:
        wide = dtypes.float64.numpy if dtypes.dtype_of(a).is_floating_point else a.dtype
        return a.cumprod(axis=dim if a.ndim else None, dtype=wide).astype(a.dtype).reshape(a.shape)

    @staticmethod
    def backward(node: OpNode, grad: Tensor, dim: int) -> Tensor:
        """The product before element i, times `grad[i] + a[i+1] * (grad[i+1] + a[i+2] * (...))`.

        Nothing is divided, so zeros need no care. Each round doubles the number of terms that are summed.
        """
        (a,), out = node.saved_inputs, node.saved_output
        if a.ndim == 0 or a.shape[dim] <= 1:
            return grad
        factors, reach = _shifted(a, dim, 1), 1
        while reach < a.shape[dim]:
            grad = grad + factors * _shifted(grad, dim, reach)
            factors, reach = factors * _shifted(factors, dim, reach), 2 * reach
        first = creation.ones_like(out.narrow(dim, 0, 1))
        return grad * cat([first, out.narrow(dim, 0, a.shape[dim] - 1)], dim)


def _shifted(x: Tensor, dim: int, by: int) -> Tensor:
    """Each place gets the element that lies `by` further on, or 0 past the end."""
    return cat([x.narrow(dim, by, x.shape[dim] - by), creation.zeros_like(x.narrow(dim, 0, by))], dim)


@numpy_keywords
def cumprod(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """The running products along `dim`, in the tensor's own shape. Booleans and integers give int64."""
    return call(Cumprod, accumulator(input, dtype), dim=wrap_dim(dim, input.ndim))


@numpy_keywords
def cumprod_(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """Overwrite this tensor with its running products along `dim`. It keeps its dtype."""
    if dtype not in (None, input.dtype):
        raise RuntimeError(f"cumprod_(): Expected out tensor to have dtype {dtype}, but got {input.dtype}")
    return call_in_place(Cumprod, input, dim=wrap_dim(dim, input.ndim))


@numpy_keywords
def diff(
    input: Tensor, n: int = 1, dim: int = -1, prepend: Tensor | None = None, append: Tensor | None = None
) -> Tensor:
    """Each element minus the one before it along `dim`, `n` times over. Each time leaves one fewer."""
    if input.ndim == 0:
        raise RuntimeError("diff expects input to be at least one-dimensional")
    if n < 0:
        raise RuntimeError(f"order must be non-negative but got {n}")
    dim = wrap_dim(dim, input.ndim)
    if n == 0:
        return input.clone()
    parts = [part for part in (prepend, input, append) if part is not None]
    if any(part.ndim != input.ndim for part in parts):
        raise RuntimeError(
            "diff expects prepend or append to be the same dimension as input, "
            f"but the shapes are {[list(part.shape) for part in parts]}"
        )
    result = cat(parts, dim) if len(parts) > 1 else input
    if result.shape[dim] == 0:
        return result.clone()
    for length in range(result.shape[dim])[::-1][:n]:
        later, earlier = result.narrow(dim, 1, length), result.narrow(dim, 0, length)
        result = later ^ earlier if result.dtype is dtypes.bool_ else later - earlier
    return result


class Unfold(ViewOp):
    @staticmethod
    def forward(geometry: Geometry, dim: int, size: int, step: int) -> Geometry:
        if not geometry.shape:
            return Geometry((size,), (1,), geometry.offset)
        shape, strides = [*geometry.shape, size], [*geometry.strides, geometry.strides[dim]]
        shape[dim], strides[dim] = (shape[dim] - size) // step + 1, strides[dim] * step
        return Geometry(tuple(shape), tuple(strides), geometry.offset)

    @staticmethod
    def backward(node: Node, grad: Tensor, dim: int, size: int, step: int) -> Tensor:
        shape = node.input_shape(0)
        if not shape:
            return grad.sum()
        sources = creation.arange(shape[dim], device=grad.device).unfold(0, size, step).flatten()
        return grad.new_zeros(shape).index_add_(dim, sources, grad.movedim(-1, dim + 1).flatten(dim, dim + 1))


def unfold(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    """A view of windows of `size` elements, `step` apart. A new last dimension runs along each window."""
    dim, (size, step) = wrap_dim(dimension, input.ndim), integers((size, step))
    length = input.shape[dim] if input.ndim else 1
    if size < 0:
        raise RuntimeError(f"size is {size} but must be >= 0")
    if size > length:
        raise RuntimeError(f"maximum size for tensor at dimension {dim} is {length} but size is {size}")
    if step <= 0:
        raise RuntimeError(f"step is {step} but must be > 0")
    return call(Unfold, input, dim=dim, size=size, step=step)
