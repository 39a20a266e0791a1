"""The largest, the smallest, and sorting."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from edugrad import dtypes
from edugrad.autograd.graph import OpNode
from edugrad.backend import Array, array_module
from edugrad.dispatch import call, is_tensor
from edugrad.ops.arguments import numpy_keywords
from edugrad.ops.gather import Gather
from edugrad.ops.op import Needs, Op
from edugrad.ops.reductions import reduced_dims, spread
from edugrad.shapes import Dims, Shape, wrap_dim

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class ValuesAndIndices(NamedTuple):
    """What `max`, `min`, `sort` and `topk` return along a dimension: the elements, and where they were."""

    values: Tensor
    indices: Tensor

    def __repr__(self) -> str:
        return (
            f"edugrad.return_types.{type(self).__name__}(\nvalues={self.values!r},\nindices={self.indices!r})"
        )


RETURN_TYPES = {name: type(name, (ValuesAndIndices,), {}) for name in ("max", "min", "sort", "topk")}


class Amax(Op):
    needs = Needs(a=["a"])
    needs_output = True

    @staticmethod
    def forward(a: Array, dims: Shape, keepdim: bool) -> Array:
        return a.max(axis=dims, keepdims=keepdim)

    @staticmethod
    def backward(node: OpNode, grad: Tensor, dims: Shape, keepdim: bool) -> Tensor:
        (a,), out = node.saved_inputs, node.saved_output
        winners = (a == spread(out, a.shape, dims)) | a.isnan()
        return (spread(grad, a.shape, dims) / winners.sum(dims, keepdim=True)).where(winners, 0)


@numpy_keywords
def amax(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """The largest values over one dimension, several, or all. Unlike `max`, it gives no indices."""
    return call(Amax, input, dims=_nonempty_dims("amax", input, dim), keepdim=keepdim)


class Amin(Amax):
    @staticmethod
    def forward(a: Array, dims: Shape, keepdim: bool) -> Array:
        return a.min(axis=dims, keepdims=keepdim)


@numpy_keywords
def amin(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    """The smallest values over one dimension, several, or all. Unlike `min`, it gives no indices."""
    return call(Amin, input, dims=_nonempty_dims("amin", input, dim), keepdim=keepdim)


class MaxOfAll(Amax):
    node_name = "MaxBackward1"


class MinOfAll(Amin):
    node_name = "MinBackward1"


class Argmax(Op):
    @staticmethod
    def forward(a: Array, dim: int | None, keepdim: bool) -> Array:
        return a.argmax(axis=dim if a.ndim else None, keepdims=keepdim).astype(dtypes.int64.numpy)


@numpy_keywords
def argmax(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """The index of the first largest element along `dim`. With no `dim`, it indexes the flattened tensor."""
    return _position(Argmax, "argmax", input, dim, keepdim)


class Argmin(Op):
    @staticmethod
    def forward(a: Array, dim: int | None, keepdim: bool) -> Array:
        return a.argmin(axis=dim if a.ndim else None, keepdims=keepdim).astype(dtypes.int64.numpy)


@numpy_keywords
def argmin(input: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """The index of the first smallest element along `dim`. With no `dim`, it indexes the flattened tensor."""
    return _position(Argmin, "argmin", input, dim, keepdim)


class Argsort(Op):
    @staticmethod
    def forward(a: Array, dim: int, descending: bool) -> Array:
        xp = array_module(a)
        if a.ndim == 0:
            return xp.zeros((), dtypes.int64.numpy)
        if not descending:
            return xp.argsort(a, axis=dim, kind="stable")
        # Sorting the mirror image keeps equal elements in their first order.
        return a.shape[dim] - 1 - xp.flip(xp.argsort(xp.flip(a, dim), axis=dim, kind="stable"), dim)


@numpy_keywords
def argsort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False) -> Tensor:
    """The indices that would sort the tensor along `dim`. Equal elements always keep their order."""
    return call(Argsort, input, dim=wrap_dim(dim, input.ndim), descending=descending)


class Max(Gather):
    """Picks the elements that argmax found, so the gradient goes to those alone, even in a tie."""

    needs = ()

    @staticmethod
    def forward(a: Array, index: Array, dim: int) -> Array:
        kept = index.reshape([1 if d == dim else size for d, size in enumerate(a.shape)])
        return Gather.forward(a, kept, dim).reshape(index.shape)

    @staticmethod
    def backward(node: OpNode, grad: Tensor, dim: int) -> Tensor:
        (_, index), shape = node.saved_inputs, node.input_shape(0)
        kept = [1 if d == dim else size for d, size in enumerate(shape)]
        return grad.new_zeros(shape).scatter_(dim, index.reshape(kept), grad.reshape(kept))


@numpy_keywords
def max(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Any = None) -> Any:
    """The largest element; or with `dim`, values and indices along it; or with a second tensor, `maximum`."""
    if is_tensor(dim) or other is not None:
        return input.maximum(dim if is_tensor(dim) else other)
    if dim is None:
        return call(MaxOfAll, input, dims=_nonempty_dims("max", input, None), keepdim=False)
    return _pick(Max, input, _position(Argmax, "max", input, dim, keepdim), dim)


class Min(Max):
    pass


@numpy_keywords
def min(input: Tensor, dim: Any = None, keepdim: bool = False, *, other: Any = None) -> Any:
    """The smallest element; or with `dim`, values and indices along it; or with another tensor, `minimum`."""
    if is_tensor(dim) or other is not None:
        return input.minimum(dim if is_tensor(dim) else other)
    if dim is None:
        return call(MinOfAll, input, dims=_nonempty_dims("min", input, None), keepdim=False)
    return _pick(Min, input, _position(Argmin, "min", input, dim, keepdim), dim)


class Sort(Gather):
    needs = ()
    memory_order = "K"

    @staticmethod
    def forward(a: Array, index: Array, dim: int) -> Array:
        result = array_module(a).empty_like(a)
        result[...] = Gather.forward(a, index, dim)
        return result


@numpy_keywords
def sort(input: Tensor, dim: int = -1, descending: bool = False, *, stable: bool = False) -> ValuesAndIndices:
    """A pair: a copy that is sorted along `dim`, and the index that each of its elements had."""
    return _pick(Sort, input, argsort(input, dim, descending), dim)


class Topk(Gather):
    needs = ()


@numpy_keywords
def topk(input: Tensor, k: int, dim: int = -1, largest: bool = True, sorted: bool = True) -> ValuesAndIndices:
    """A pair: the `k` largest elements along `dim`, or the smallest, and their indices. Always in order."""
    order = argsort(input, dim, descending=largest)
    if not 0 <= k <= (input.size(dim) if input.ndim else 1):
        raise RuntimeError(f"selected index k out of range: k is {k} and the shape is {list(input.shape)}")
    return _pick(Topk, input, order.narrow(dim, 0, k).clone() if input.ndim else order, dim)


def _nonempty_dims(name: str, input: Tensor, dim: Dims, whole_error: type[Exception] = RuntimeError) -> Shape:
    dims = reduced_dims(input, dim)
    for each in dims:
        if input.shape[each] == 0:
            if dim is None:
                raise whole_error(f"{name}(): Expected reduction dim to be specified for input.numel() == 0.")
            raise IndexError(f"{name}(): Expected reduction dim {each} to have non-zero size.")
    return dims


def _position(op: type[Op], name: str, input: Tensor, dim: int | None, keepdim: bool) -> Tensor:
    if isinstance(dim, tuple | list):
        raise TypeError(
            f"{name}(): argument 'dim' must be int, not {type(dim).__name__}. amax and amin take several"
        )
    dims = _nonempty_dims(name, input, dim, IndexError)
    return call(op, input, dim=dims[0] if dims and dim is not None else None, keepdim=keepdim)


def _pick(op: type[Op], input: Tensor, indices: Tensor, dim: Any) -> ValuesAndIndices:
    result: ValuesAndIndices = RETURN_TYPES[op.name](
        call(op, input, indices, dim=wrap_dim(dim, input.ndim)), indices
    )
    return result
