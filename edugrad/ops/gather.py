"""Reading and writing along one dimension at positions that a tensor gives."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import TYPE_CHECKING, Any, ClassVar

from edugrad import dtypes
from edugrad.autograd.graph import Grads, Node, OpNode
from edugrad.autograd.keeping import keep, standing_for
from edugrad.backend import Array, array_module, extremes
from edugrad.dispatch import call, is_tensor
from edugrad.errors import refuse_unsupported
from edugrad.inplace import call_in_place
from edugrad.ops.arguments import require_tensor
from edugrad.ops.checks import check_values
from edugrad.ops.indexing import add_at
from edugrad.ops.op import Needs, Number, Op, Operand, Overwrite
from edugrad.shapes import wrap_dim

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class Gather(Op):
    only_moves = True
    needs: ClassVar[Sequence[Sequence[int]]] = Needs(a=["a"])  # as in PyTorch, though its shape would do
    differentiable_inputs = 1

    @staticmethod
    def forward(a: Array, index: Array, dim: int) -> Array:
        return _at_least_1d(a)[_key(index, dim)].reshape(index.shape)

    @staticmethod
    def backward(node: OpNode, grad: Tensor, dim: int) -> Tensor:
        _, index = node.saved_inputs
        return grad.new_zeros(node.input_shape(0)).scatter_add_(dim, index, grad)


def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    """Pick along `dim`, in the shape of `index`. For dim 1: `out[i][j] = input[i][index[i][j]]`."""
    refuse_unsupported("gather", sparse_grad=sparse_grad)
    dim = _check_grid("gather", input, dim, index)
    if index.numel() == 0:
        return input.flatten()[:0].reshape(index.shape).clone()
    return call(Gather, input, index, dim=dim)


class Scatter(Overwrite):
    differentiable_inputs = 2

    @staticmethod
    def forward_in_place(target: Array, source: Array, index: Array, dim: int) -> None:
        _at_least_1d(target)[_key(index, dim)] = _corner(source, index)

    @staticmethod
    def backward(node: OpNode, grad: Tensor, dim: int) -> Grads:
        *_, index = node.saved_inputs
        return grad.scatter(dim, index, 0), _to_source(node, grad, index, dim) if node.wants(1) else None


def scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Operand | None = None,
    *,
    value: Number | None = None,
    reduce: str | None = None,
) -> Tensor:
    """A copy with `src` written along `dim`. For dim 1: `out[i][index[i][j]] = src[i][j]`."""
    refuse_unsupported("scatter", reduce=reduce)
    return _scatter(call, Scatter, input, dim, index, value if src is None else src)


def scatter_(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Operand | None = None,
    *,
    value: Number | None = None,
    reduce: str | None = None,
) -> Tensor:
    """Write `src`, or one value, along `dim`. For dim 1: `input[i][index[i][j]] = src[i][j]`."""
    refuse_unsupported("scatter_", reduce=reduce)
    return _scatter(call_in_place, Scatter, input, dim, index, value if src is None else src)


class ScatterValue(Overwrite):
    node_name = "ScatterBackward1"
    differentiable_inputs = 1

    @staticmethod
    def forward_in_place(target: Array, index: Array, dim: int, value: Number) -> None:
        _at_least_1d(target)[_key(index, dim)] = dtypes.storable(value, dtypes.dtype_of(target))

    @staticmethod
    def backward(node: OpNode, grad: Tensor, dim: int, value: Number) -> Tensor:
        _, index = node.saved_inputs
        return grad.scatter(dim, index, 0)


class ScatterAdd(Overwrite):
    differentiable_inputs = 2

    @staticmethod
    def forward_in_place(target: Array, source: Array, index: Array, dim: int) -> None:
        add_at(_at_least_1d(target), _key(index, dim), _corner(source, index))

    @staticmethod
    def backward(node: OpNode, grad: Tensor, dim: int) -> Grads:
        return grad, _to_source(node, grad, node.saved_inputs[2], dim) if node.wants(1) else None


def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """Like `scatter`, but it adds to a copy, so that values sent to one position are summed."""
    require_tensor("scatter_add", "src", src)
    return _scatter(call, ScatterAdd, input, dim, index, src)


def scatter_add_(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """Like `scatter_`, but it adds, so that values sent to one position are summed."""
    require_tensor("scatter_add_", "src", src)
    return _scatter(call_in_place, ScatterAdd, input, dim, index, src)


class IndexSelect(Op):
    only_moves = True
    differentiable_inputs = 1

    @staticmethod
    def forward(a: Array, index: Array, dim: int) -> Array:
        picked = _at_least_1d(a).take(index.reshape(-1), axis=dim)
        return picked if a.ndim else picked.reshape(())

    @staticmethod
    def backward(node: OpNode, grad: Tensor, dim: int) -> Tensor:
        _, index = node.saved_inputs
        return grad.new_zeros(node.input_shape(0)).index_add_(dim, index, grad)


def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """A copy of the slices along `dim` that the vector `index` names. Negative indices are refused."""
    dim = _check_positions("index_select", input, dim, index, IndexError)
    if index.ndim > 1:
        raise IndexError(
            f"index_select(): Index is supposed to be a vector, but its shape is {list(index.shape)}"
        )
    return call(IndexSelect, input, standing_for(index, index.long()), dim=dim)


class IndexAdd(Overwrite):
    differentiable_inputs = 2

    @staticmethod
    def forward_in_place(target: Array, source: Array, index: Array, dim: int) -> None:
        add_at(_at_least_1d(target), (*[slice(None)] * dim, index.reshape(-1)), source)

    @staticmethod
    def backward(node: OpNode, grad: Tensor, dim: int) -> Grads:
        return grad, grad.index_select(dim, node.saved_inputs[2]) if node.wants(1) else None


def index_add_(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1) -> Tensor:
    """Add slice `i` of `source` to slice `index[i]` along `dim`, in place. Repeated indices add up."""
    dim = _check_positions("index_add_", input, dim, index, IndexError)
    if source.dtype is not input.dtype:
        raise RuntimeError(
            f"index_add_(): self ({input.dtype}) and source ({source.dtype}) must have the same scalar type"
        )
    wanted = [index.numel() if d == dim else size for d, size in enumerate(input.shape or (1,))]
    if index.ndim > 1 or list(source.shape or (1,)) != wanted:
        raise RuntimeError(
            "index_add_(): source tensor shape must match self tensor shape, "
            "with one slice for each of a vector of "
            f"indices: got self {list(input.shape)}, "
            f"index {list(index.shape)} and source {list(source.shape)}"
        )
    scaled = source if alpha == 1 else source * source.new_tensor(alpha)
    call_in_place(IndexAdd, input, scaled, standing_for(index, index.long()), dim=dim)
    return keep(input, source=source) if source.requires_grad else input


def _at_least_1d(a: Array) -> Array:
    return a if a.ndim else a.reshape(1)


def _key(index: Array, dim: int) -> tuple[Array, ...]:
    """Along `dim`, go where the index says. Along the others, stay in place."""
    index, xp = _at_least_1d(index), array_module(index)
    return tuple(
        index if d == dim else xp.arange(size).reshape([-1] + [1] * (index.ndim - d - 1))
        for d, size in enumerate(index.shape)
    )


def _corner(source: Array, index: Array) -> Array:
    """A source may be larger than the index, and the rest of it is ignored."""
    return _at_least_1d(source)[tuple(slice(size) for size in index.shape or (1,))]


def _to_source(node: Node, grad: Tensor, index: Tensor, dim: int) -> Tensor:
    picked, shape = grad.gather(dim, index), node.input_shape(1)
    if picked.numel() == prod(shape):
        return picked.reshape(shape)
    padded = grad.new_zeros(shape)
    padded[tuple(slice(size) for size in index.shape or (1,))] = picked
    return padded


def _check_positions(name: str, input: Tensor, dim: int, index: Tensor, error: type[Exception]) -> int:
    require_tensor(name, "index", index)
    dim = wrap_dim(dim, input.ndim)
    if index.numel():
        if index.dtype not in (dtypes.int32, dtypes.int64):
            raise RuntimeError(f"{name}(): Expected dtype int32/int64 for index, but got {index.dtype}")
        check_values(_check_range, index, size=(input.shape or (1,))[dim], dim=dim, error=error)
    return dim


def _check_range(index: Tensor, size: int, dim: int, error: type[Exception]) -> None:
    for extreme in extremes(index._array):
        if not 0 <= extreme < size:
            raise error(
                f"index out of range in self: index {extreme} is out of bounds for dimension {dim} "
                f"with size {size}"
            )


def _check_grid(name: str, input: Tensor, dim: int, index: Tensor, source: Tensor | None = None) -> int:
    dim = _check_positions(name, input, dim, index, RuntimeError)
    if source is not None and source.dtype is not input.dtype:
        raise RuntimeError(
            f"{name}(): Expected self.dtype to be equal to src.dtype, "
            f"but got {input.dtype} and {source.dtype}"
        )
    for role, tensor in (("input", input), ("src", source)):
        if tensor is None or index.numel() == 0:
            continue
        shapes = f"index {list(index.shape)} and {role} {list(tensor.shape)}"
        if max(index.ndim, 1) != max(tensor.ndim, 1):
            raise RuntimeError(
                f"Index tensor must have the same number of dimensions as {role} tensor, but got {shapes}"
            )
        for d, (wanted, size) in enumerate(zip(index.shape or (1,), tensor.shape or (1,), strict=True)):
            if wanted > size and (d != dim or role == "src"):
                raise RuntimeError(
                    f"Size does not match at dimension {d}: expected index to be no larger, but got {shapes}"
                )
    return dim


def _scatter(run: Any, op: type[Op], input: Tensor, dim: int, index: Tensor, source: Any) -> Any:
    dim = _check_grid("scatter", input, dim, index, source if is_tensor(source) else None)
    if index.numel() == 0:  # an empty index may have any shape and dtype
        index = index.new_zeros([0] * max(input.ndim, 1), dtype=dtypes.int64)
    if is_tensor(source):
        return run(op, input, source, index, dim=dim)
    return run(ScatterValue, input, index, dim=dim, value=source)


def index_add(input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1) -> Tensor:
    """A copy with slice `i` of `source` added to slice `index[i]` along `dim`. Repeated indices add up."""
    return index_add_(input.clone(), dim, index, source, alpha=alpha)
