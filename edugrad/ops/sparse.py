"""The sparse COO layout: just enough to show the dispatcher choosing a kernel by layout."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from edugrad import backend, dtypes
from edugrad.backend import Array, CooArray, DeviceLike, array_module
from edugrad.dispatch import wrap
from edugrad.errors import leaves_out, refuse_unsupported
from edugrad.ops import creation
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
    out = xp.zeros((a.shape[0], *b.shape[1:]), b.dtype)
    xp.add.at(out, rows, a.values.reshape([-1] + [1] * (b.ndim - 1)) * b[columns])
    return out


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
    """`indices` has one row for each dimension and one column for each value. They are always checked."""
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


def to_sparse(
    input: Tensor,
    sparse_dim: int | None = None,
    *,
    layout: None = None,
    blocksize: None = None,
    dense_dim: None = None,
) -> Tensor:
    refuse_unsupported("to_sparse", layout=layout, blocksize=blocksize, dense_dim=dense_dim)
    refuse_unsupported("to_sparse", sparse_dim=sparse_dim not in (None, input.ndim))
    if input.is_sparse:
        return input
    if input.requires_grad or input.ndim == 0:
        raise NotImplementedError(
            "edugrad's sparse tensors need a dimension and cannot require grad: detach() first"
        )
    return wrap(
        CooArray(input.nonzero().t().contiguous()._array, input[input != 0]._array, tuple(input.shape), True)
    )


def to_dense(input: Tensor, dtype: None = None, *, masked_grad: None = None) -> Tensor:
    refuse_unsupported("to_dense", dtype=dtype, masked_grad=masked_grad)
    if not input.is_sparse:
        return input
    coo = input._array
    xp = array_module(coo.values)
    with backend.selected(input.device):
        dense = xp.zeros(coo.shape, coo.dtype)
        backend.add_at(dense, tuple(coo.indices), coo.values)
    return wrap(dense)


def coalesce(input: Tensor) -> Tensor:
    """Sort the coordinates, and add up the values of those that repeat."""
    coo = _stored(input, "coalesce", coalesced=False)
    xp = array_module(coo.values)
    with backend.selected(input.device):
        slots, positions = xp.unique(xp.ravel_multi_index(tuple(coo.indices), coo.shape), return_inverse=True)
        sums = xp.zeros(slots.shape, coo.dtype)
        backend.add_at(sums, positions, coo.values)
        return wrap(CooArray(xp.stack(xp.unravel_index(slots, coo.shape)), sums, coo.shape, coalesced=True))


def is_coalesced(input: Tensor) -> bool:
    return _stored(input, "is_coalesced", coalesced=False).coalesced


def indices(input: Tensor) -> Tensor:
    return wrap(_stored(input, "indices", coalesced=True).indices)


def values(input: Tensor) -> Tensor:
    return wrap(_stored(input, "values", coalesced=True).values, input._counter)


def _stored(input: Tensor, what: str, coalesced: bool) -> CooArray:
    if not isinstance(input._array, CooArray):
        raise RuntimeError(f"{what} expected sparse coordinate tensor layout but got Strided")
    if coalesced and not input._array.coalesced:
        raise RuntimeError(f"Cannot get {what} on an uncoalesced tensor, please call .coalesce() first")
    return input._array
