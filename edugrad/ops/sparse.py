"""The sparse COO layout: just enough to show the dispatcher choosing a kernel by layout."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from edugrad import backend, dtypes, halves
from edugrad.autograd.graph import OpNode
from edugrad.backend import Array, CooArray, DeviceLike, array_module
from edugrad.dispatch import call, wrap
from edugrad.errors import leaves_out, refuse_unsupported
from edugrad.modes import modes
from edugrad.ops import creation
from edugrad.ops.op import Needs, Op
from edugrad.shapes import integers

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


def product(a: Array, b: Array) -> Array:
    """A matrix product that visits only the stored elements: `out[row] += value * b[column]`."""
    if isinstance(a, CooArray) and isinstance(b, CooArray):
        raise NotImplementedError("edugrad has no kernel for sparse @ sparse. Call to_dense() on one of them")
    if isinstance(b, CooArray):
        return product(CooArray(b.indices[::-1], b.values, b.shape[::-1]), a.T).T.copy()
    xp, (rows, columns) = array_module(b), a.indices
    values, picked = halves.in_full([a.values, b[columns]])
    out = xp.zeros((a.shape[0], *b.shape[1:]), picked.dtype)
    xp.add.at(out, rows, values.reshape([-1] + [1] * (b.ndim - 1)) * picked)
    return backend.cast(out, b.dtype)


@leaves_out(is_coalesced=None, pin_memory=False)
def sparse_coo_tensor(
    indices: Any,
    values: Any,
    size: Sequence[int] | None = None,
    *,
    dtype: dtypes.dtype | None = None,
    device: DeviceLike | None = None,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
) -> Tensor:
    """A sparse tensor that holds `values[k]` at the coordinates `indices[:, k]`, and zeros elsewhere.

    `indices` has a row for each dimension, and is always checked. Values at repeated coordinates add up.
    """
    values = creation.as_tensor(values, dtype=dtype, device=device)
    indices = creation.as_tensor(indices, dtype=dtypes.int64, device=values.device)
    refuse_unsupported("sparse_coo_tensor", requires_grad=requires_grad or values.requires_grad)
    if indices.ndim != 2 or values.shape != indices.shape[1:]:
        raise RuntimeError(
            "indices must be sparse_dim x nnz and values must have nnz elements, "
            f"but their shapes are {list(indices.shape)} and {list(values.shape)}"
        )
    rows = indices.tolist()
    shape = tuple(max(row, default=-1) + 1 for row in rows) if size is None else integers(size)
    if len(shape) != len(rows):
        raise RuntimeError(
            f"number of dimensions must be sparse_dim ({len(rows)}), but the size is {list(shape)}"
        )
    for dim, (row, length) in enumerate(zip(rows, shape, strict=True)):
        for index in row:
            if not 0 <= index < length:
                raise RuntimeError(
                    f"size is inconsistent with indices: for dim {dim}, "
                    f"size is {length} but found index {index}"
                )
    return wrap(CooArray(indices._array, values._array, shape, coalesced=len(values) < 2))


class ToSparse(Op):
    only_moves = True
    node_name = "ToSparseBackward1"

    @staticmethod
    def forward(a: Array) -> Array:
        xp = array_module(a)
        stored = xp.nonzero(a)
        return CooArray(xp.stack(stored), a[stored], a.shape, coalesced=True)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        return grad.to_dense()


def to_sparse(
    input: Tensor,
    sparse_dim: int | None = None,
    *,
    layout: None = None,
    blocksize: None = None,
    dense_dim: None = None,
) -> Tensor:
    """A sparse copy, which stores only the elements that are not zero. A sparse tensor is not copied."""
    refuse_unsupported("to_sparse", layout=layout, blocksize=blocksize, dense_dim=dense_dim)
    refuse_unsupported("to_sparse", sparse_dim=sparse_dim not in (None, input.ndim))
    if input.is_sparse:
        return input
    if input.ndim == 0:
        raise NotImplementedError("edugrad's sparse tensors need at least one dimension")
    return call(ToSparse, input)


class ToDense(Op):
    only_moves = True
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array) -> Array:
        dense = array_module(a.values).zeros(a.shape, a.dtype)
        backend.accumulate_at(dense, tuple(a.indices), a.values)
        return dense

    @classmethod
    def sparse_forward(cls, *arrays: Array, **options: Any) -> Array:
        return cls.forward(*arrays)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        """Only the stored elements are inputs. Their gradient travels as a dense tensor."""
        stored = tuple(wrap(node.saved_inputs[0]._array.indices))
        masked = grad.new_zeros(grad.shape)
        masked[stored] = grad[stored]
        return masked


def to_dense(input: Tensor, dtype: None = None, *, masked_grad: None = None) -> Tensor:
    """An ordinary copy of a sparse tensor, with repeated coordinates added up. A dense one is not copied."""
    refuse_unsupported("to_dense", dtype=dtype, masked_grad=masked_grad)
    return call(ToDense, input) if input.is_sparse else input


def coalesce(input: Tensor) -> Tensor:
    """Sort the coordinates, and add up the values of those that repeat."""
    coo = _stored(input, "coalesce", coalesced=False)
    if coo.coalesced:
        return input
    _refuse_history("coalesce", input)
    xp = array_module(coo.values)
    with backend.selected(input.device):
        slots, positions = xp.unique(xp.ravel_multi_index(tuple(coo.indices), coo.shape), return_inverse=True)
        sums = xp.zeros(slots.shape, coo.dtype)
        backend.accumulate_at(sums, positions, coo.values)
        return wrap(CooArray(xp.stack(xp.unravel_index(slots, coo.shape)), sums, coo.shape, coalesced=True))


def is_coalesced(input: Tensor) -> bool:
    """Whether a sparse tensor's coordinates are known to be sorted, with none repeated."""
    return _stored(input, "is_coalesced", coalesced=False).coalesced


def indices(input: Tensor) -> Tensor:
    """A sparse tensor's coordinates, with a column for each stored element. Call `coalesce()` first."""
    return wrap(_stored(input, "indices", coalesced=True).indices)


def values(input: Tensor) -> Tensor:
    """A sparse tensor's stored elements, in the order of `indices()`. Call `coalesce()` first."""
    coo = _stored(input, "values", coalesced=True)
    _refuse_history("values", input)
    return wrap(coo.values, input._counter)


def _refuse_history(what: str, input: Tensor) -> None:
    if input.requires_grad and modes.grad_enabled:
        raise NotImplementedError(f"edugrad has no gradient for {what}() of a sparse tensor: detach() first")


def _stored(input: Tensor, what: str, coalesced: bool) -> CooArray:
    if not isinstance(input._array, CooArray):
        raise RuntimeError(f"{what} expected sparse coordinate tensor layout but got Strided")
    if coalesced and not input._array.coalesced:
        raise RuntimeError(f"Cannot get {what} on an uncoalesced tensor, please call .coalesce() first")
    return input._array
