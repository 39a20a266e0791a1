"""`x.view(dtype)`: the same bytes, read as another dtype."""

from __future__ import annotations

from typing import TYPE_CHECKING

from edugrad import dtypes
from edugrad.backend import Array
from edugrad.dispatch import call
from edugrad.ops.op import Op

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class ViewDtype(Op):
    only_moves = True
    differentiable_inputs = 0
    memory_order = "K"

    @staticmethod
    def forward(a: Array, dtype: dtypes.dtype) -> Array:
        return a.view(dtype.numpy)


def view_as_dtype(input: Tensor, dtype: dtypes.dtype) -> Tensor:
    """It shares the storage and has no history. If the sizes of the dtypes differ, so does the last size."""
    old, new = input.itemsize, dtype.itemsize
    if old != new:
        _check_last_dimension(input, dtype)
    viewed, flat = call(ViewDtype, input, dtype=dtype), input._flat
    viewed._counter = input._counter
    viewed._storage = flat[: flat.nbytes // new * new // old].view(dtype.numpy)
    viewed._offset = input.storage_offset() * old // new
    return viewed


def _check_last_dimension(input: Tensor, dtype: dtypes.dtype) -> None:
    purpose = f"to view {input.dtype.title} as {dtype.title} (different element sizes)"
    if input.ndim == 0:
        raise RuntimeError(f"self.dim() cannot be 0 {purpose}")
    *strides, last = input.stride()
    if last != 1:
        raise RuntimeError(f"self.stride(-1) must be 1 {purpose}, but got {last}")
    ratio = max(dtype.itemsize // input.itemsize, 1)
    counts = {"size(-1)": input.shape[-1], "storage_offset()": input.storage_offset()}
    for name, count in (counts | {f"stride({dim})": each for dim, each in enumerate(strides)}).items():
        if count % ratio:
            raise RuntimeError(f"self.{name} must be divisible by {ratio} {purpose}, but got {count}")
