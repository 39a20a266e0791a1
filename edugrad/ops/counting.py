"""Which values a tensor holds, how often, and which is in the middle."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NoReturn

from edugrad import dtypes
from edugrad.autograd.graph import Node
from edugrad.backend import Array, array_module, extremes
from edugrad.dispatch import call
from edugrad.ops.arguments import numpy_keywords, require_tensor
from edugrad.ops.extremes import Amax, Max, ValuesAndIndices
from edugrad.ops.indexing import add_at
from edugrad.ops.op import Number, Op
from edugrad.shapes import Dims, Shape, wrap_dim

if TYPE_CHECKING:
    from edugrad._tensor import Tensor

median_result = type("median", (ValuesAndIndices,), {"__module__": __name__, "__qualname__": "median_result"})


class MedianOfAll(Amax):
    """Like the largest element, it shares its gradient among all that equal it."""

    node_name = "MedianBackward0"

    @staticmethod
    def forward(a: Array, dims: Shape, keepdim: bool) -> Array:
        xp, dtype = array_module(a), dtypes.dtype_of(a)
        if a.size == 0:
            return xp.full((), math.nan if dtype.is_floating_point else 0, a.dtype)
        ordered = xp.sort(a.reshape(-1))  # a nan comes last
        return xp.where(xp.isnan(ordered[-1]), ordered[-1], ordered[(a.size - 1) // 2])


class Median(Max):
    node_name = "MedianBackward1"


@numpy_keywords
def median(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Any:
    """The middle element; or with `dim`, values and indices along it. Of two middles, it is the lower."""
    if input.dtype is dtypes.bool_:
        raise NotImplementedError("\"median\" not implemented for 'Bool': call long() first")
    if dim is None:
        return call(MedianOfAll, input, dims=tuple(range(input.ndim)), keepdim=False)
    dim, values = wrap_dim(dim, input.ndim), input.detach()
    length = input.shape[dim] if input.ndim else 1
    if length == 0:
        raise IndexError(f"median(): Expected reduction dim {dim} to have non-zero size.")
    order, is_nan = values.argsort(dim), values.isnan()
    middle = order.select(dim, (length - 1) // 2) if input.ndim else order
    indices = is_nan.argmax(dim).where(is_nan.any(dim), middle)
    if keepdim and input.ndim:
        indices = indices.unsqueeze(dim).clone()
    return median_result(call(Median, input, indices, dim=dim), indices)


class RowOrder(Op):
    """The order of a matrix's rows by their first elements, then their second, and so on."""

    @staticmethod
    def forward(a: Array) -> Array:
        xp = array_module(a)
        return xp.lexsort(xp.ascontiguousarray(a.T[::-1])).astype(dtypes.int64.numpy)


class Unique(Op):
    node_name = "Unique2Backward0"
    differentiable_inputs = 1

    @staticmethod
    def forward(a: Array, firsts: Array, dim: int | None) -> Array:
        return a.take(firsts, axis=dim)

    @staticmethod
    def backward(node: Node, grad: Tensor, dim: int | None) -> NoReturn:
        raise NotImplementedError("the derivative for 'unique' is not implemented. Call detach() first")


def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """The distinct elements, or slices along `dim`, always in rising order. Each `nan` counts as distinct.

    `return_inverse` adds where each of the input's went, and `return_counts` adds how many there were.
    """
    if dim is None:
        rows = input.detach().reshape(input.numel(), 1)
    else:
        length, dim = input.size(dim), wrap_dim(dim, input.ndim)
        if input.numel() == 0 and (length or input.shape.count(0) > 1):
            raise RuntimeError(f"unique: there are 0 sized dimensions other than {dim}: {list(input.shape)}")
        rows = input.detach().movedim(dim, 0).reshape(length, -1 if length else 1)
    order = call(RowOrder, rows)
    ordered = rows.index_select(0, order)
    is_new = order.new_ones(len(order), dtype=dtypes.bool_)
    is_new[1:] = (ordered[1:] != ordered[:-1]).any(1)
    results = [call(Unique, input, order[is_new], dim=dim)]
    if return_inverse:
        inverse = order.scatter(0, order, is_new.cumsum(0) - 1)
        results.append(inverse.reshape(input.shape) if dim is None else inverse)
    if return_counts:
        results.append(bincount(is_new.cumsum(0) - 1))
    return tuple(results) if len(results) > 1 else results[0]


class Bincount(Op):
    @staticmethod
    def forward(weights: Array, bins: Array, minlength: int) -> Array:
        lowest, highest = extremes(bins)
        if lowest < 0:
            raise RuntimeError(f"bincount only supports 1-d non-negative integral inputs, but got {lowest}")
        totals = array_module(bins).zeros(max(highest + 1, minlength), weights.dtype)
        add_at(totals, (bins,), weights)
        return totals

    @staticmethod
    def backward(node: Node, grad: Tensor, minlength: int) -> NoReturn:
        raise RuntimeError("derivative for bincount is not implemented. index_add sums weights, and has one")


def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """How often each of 0, 1, 2... occurs in a vector of integers, or the sum of the weights of each."""
    if input.dtype.kind is not dtypes.Kind.INTEGER:
        raise NotImplementedError(
            f"\"bincount\" not implemented for '{input.dtype.title}': it needs integers"
        )
    if minlength < 0:
        raise RuntimeError(f"minlength should be >= 0, but got {minlength}")
    if input.ndim != 1:
        raise RuntimeError(
            f"bincount only supports 1-d non-negative integral inputs, but the shape is {list(input.shape)}"
        )
    if input.numel() == 0:
        return input.new_zeros(minlength, dtype=dtypes.int64)
    if weights is None:
        return call(Bincount, input.new_ones((), dtype=dtypes.int64), input.long(), minlength=minlength)
    require_tensor("bincount", "weights", weights)
    if weights.shape != input.shape:
        raise RuntimeError(
            "weights should be 1-d and have the same length as input, "
            f"but the shapes are {list(weights.shape)} and {list(input.shape)}"
        )
    weights = weights if weights.dtype is dtypes.float32 else weights.double()
    return call(Bincount, weights, input.long(), minlength=minlength)


def histc(input: Tensor, bins: int = 100, min: Number = 0, max: Number = 0) -> Tensor:
    """How many elements fall in each of `bins` equal parts of [min, max], by default the data's range."""
    dtypes.require_floating("histogram", input.dtype)
    if bins <= 0:
        raise RuntimeError(f"histc: bins must be > 0, but got {bins}")
    values, low, high = input.detach().flatten(), float(min), float(max)
    if low == high and values.numel():
        low, high = values.min().item(), values.max().item()
    if low == high:
        low, high = low - 1, high + 1
    if not (math.isfinite(low) and math.isfinite(high)):
        raise RuntimeError(f"histc: range of [{low}, {high}] is not finite")
    if low > high:
        raise RuntimeError(f"histc: max must be larger than min, but the range is [{low}, {high}]")
    start, end = values.new_tensor(low), values.new_tensor(high)  # rounded as the data are
    inside = values[(values >= start) & (values <= end)]
    places = ((inside - start) * bins / (end - start)).long().clamp(0, bins - 1)
    return bincount(places, minlength=bins).to(input.dtype)


@numpy_keywords
def count_nonzero(input: Tensor, dim: Dims = None) -> Tensor:
    """How many elements are not zero, overall or along `dim`."""
    return (input != 0).sum(dim)
