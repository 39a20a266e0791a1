"""Where things are. Each result is made of indices or truth values, and so has no gradient."""

from __future__ import annotations

from typing import Any

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.ops import creation
from edugrad.ops.op import Operand


def argwhere(input: Tensor) -> Tensor:
    """NumPy's name for `nonzero`: a row of indices for each element that is not zero."""
    return input.nonzero()


def searchsorted(
    sorted_sequence: Tensor,
    input: Operand,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Where each value would go in the sorted last dimension: before its equals, or with `right` after."""
    if side not in (None, "left", "right") or (right and side == "left"):
        raise RuntimeError(
            f"searchsorted(): side can only be 'left' or 'right', and not against right, but got {side}"
        )
    rows = (sorted_sequence if sorter is None else sorted_sequence.gather(-1, sorter)).detach()
    values = creation.as_tensor(input, device=rows.device).detach()
    if rows.ndim != 1 and (rows.ndim != values.ndim or rows.shape[:-1] != values.shape[:-1]):
        raise RuntimeError(
            "searchsorted(): boundaries tensor should be 1 dimension or the first N-1 dimensions of the two "
            f"must match, but got {list(rows.shape)} and {list(values.shape)}"
        )
    wanted = values.reshape(-1) if rows.ndim == 1 else values
    length = rows.shape[-1]
    passed = wanted.new_zeros(wanted.shape, dtype=dtypes.int64)
    for bit in reversed(range(length.bit_length())):  # a binary search for all values at once
        further = passed + 2**bit
        met = rows.gather(-1, further.clamp(max=length) - 1)
        stops = met > wanted if right or side == "right" else met >= wanted
        passed = passed.where(stops | (further > length), further)
    return passed.reshape(values.shape).to(dtypes.int32 if out_int32 else dtypes.int64)


def bucketize(input: Operand, boundaries: Tensor, *, out_int32: bool = False, right: bool = False) -> Tensor:
    """For each value, the number of the bucket between rising `boundaries` that it falls in."""
    if boundaries.ndim != 1:
        raise RuntimeError(f"boundaries tensor must be 1 dimension, but got dim({boundaries.ndim})")
    return searchsorted(boundaries, input, out_int32=out_int32, right=right)


def isin(
    elements: Operand, test_elements: Operand, *, assume_unique: bool = False, invert: bool = False
) -> Tensor:
    """For each element, whether it is among `test_elements`."""
    device = next((each.device for each in (elements, test_elements) if isinstance(each, Tensor)), None)
    values, known = (creation.as_tensor(each, device=device).detach() for each in (elements, test_elements))
    ordered = known[known == known].sort().values  # without the nans, which equal nothing
    found = searchsorted(ordered, values, right=True) > searchsorted(ordered, values)
    return ~found if invert else found


def tril_indices(row: int, col: int, offset: int = 0, **options: Any) -> Tensor:
    """The rows, and below them the columns, of the elements that `tril(offset)` keeps."""
    return _coordinates(creation.ones(row, col, dtype=dtypes.bool_, device="cpu").tril(offset), options)


def triu_indices(row: int, col: int, offset: int = 0, **options: Any) -> Tensor:
    """The rows, and below them the columns, of the elements that `triu(offset)` keeps."""
    return _coordinates(creation.ones(row, col, dtype=dtypes.bool_, device="cpu").triu(offset), options)


def _coordinates(mask: Tensor, options: dict[str, Any]) -> Tensor:
    return creation.finish(mask.nonzero().t().contiguous().numpy(), **options)
