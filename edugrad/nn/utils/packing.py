"""Sequences with their padding taken out, so that a recurrent layer stops at the real end of each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.ops.arguments import require_tensor
from edugrad.ops.creation import as_tensor


class _Fields(NamedTuple):
    data: Tensor
    batch_sizes: Tensor
    sorted_indices: Tensor | None
    unsorted_indices: Tensor | None


def _converter(dtype: dtypes.dtype) -> Callable[[PackedSequence], PackedSequence]:
    def convert(self: PackedSequence) -> PackedSequence:
        return self.to(dtype)

    convert.__doc__ = f"The same sequences, with `data` as {dtype.name}."
    return convert


class PackedSequence(_Fields):
    """`data` has every sequence's first step, longest sequence first, then every second step, and so on.

    `batch_sizes` says how many sequences reach each step, and stays on the CPU. `sorted_indices` says where
    in the batch each sequence came from, and `unsorted_indices` is its inverse.
    """

    def __new__(
        cls,
        data: Tensor,
        batch_sizes: Any = None,
        sorted_indices: Tensor | None = None,
        unsorted_indices: Tensor | None = None,
    ) -> Self:
        if batch_sizes is None:
            data, batch_sizes = data[0], data[1]
        if not batch_sizes.is_cpu:
            raise ValueError("batch_sizes should always be on CPU. Make a PackedSequence with pack_sequence")
        if unsorted_indices is None and sorted_indices is not None:
            unsorted_indices = sorted_indices.argsort()
        return super().__new__(cls, data, batch_sizes, sorted_indices, unsorted_indices)

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """`Tensor.to` for `data`. The indices follow it to its device."""
        data = self.data.to(*args, **kwargs)
        return self if data is self.data else self._with(data, lambda indices: indices.to(data.device))

    def cuda(self, device: Any = None, non_blocking: bool = False) -> Self:
        """The same sequences on a GPU."""
        return self.to(self.data.new_zeros(0).cuda(device).device, non_blocking=non_blocking)

    def cpu(self) -> Self:
        """The same sequences in main memory."""
        return self.to("cpu")

    def pin_memory(self) -> Self:
        """The same sequences in pinned memory."""
        return self._with(self.data.pin_memory(), Tensor.pin_memory)

    def is_pinned(self) -> bool:
        """Whether `data` is in pinned memory."""
        return self.data.is_pinned()

    @property
    def is_cuda(self) -> bool:
        """Whether `data` is on a GPU."""
        return self.data.is_cuda

    def _with(self, data: Tensor, convert: Callable[[Tensor], Tensor]) -> Self:
        orders = self.sorted_indices, self.unsorted_indices
        return type(self)(
            data, self.batch_sizes, *(None if each is None else convert(each) for each in orders)
        )

    double = _converter(dtypes.float64)
    half = _converter(dtypes.float16)
    float = _converter(dtypes.float32)
    long = _converter(dtypes.int64)
    int = _converter(dtypes.int32)


def pack_padded_sequence(
    input: Tensor, lengths: Tensor | Sequence[int], batch_first: bool = False, enforce_sorted: bool = True
) -> PackedSequence:
    """Pack a padded batch (length, batch, ...). The longest comes first, unless `enforce_sorted=False`."""
    require_tensor("pack_padded_sequence", "input", input)
    steps = input.transpose(0, 1) if batch_first else input
    counts = _checked_lengths(lengths, steps)
    order = np.argsort(-counts, kind="stable")
    if enforce_sorted and (counts[order] != counts).any():
        raise RuntimeError(
            "`lengths` array must be sorted in decreasing order when `enforce_sorted` is True, "
            f"but got {counts.tolist()}. Pass enforce_sorted=False"
        )
    is_real = np.arange(counts.max())[:, None] < counts[order]  # (step, rank)
    step, rank = is_real.nonzero()
    rows = as_tensor(step * len(counts) + order[rank], device=input.device)
    return PackedSequence(
        steps.flatten(0, 1).index_select(0, rows),
        as_tensor(is_real.sum(axis=1), dtype=dtypes.int64, device="cpu"),
        None if enforce_sorted else as_tensor(order, device=input.device),
    )


def _checked_lengths(lengths: Tensor | Sequence[int], steps: Tensor) -> np.ndarray:
    given = lengths if isinstance(lengths, Tensor) else as_tensor(lengths, device="cpu")
    if given.ndim != 1 or not given.is_cpu:
        raise RuntimeError(
            "'lengths' argument should be a 1D CPU int64 tensor, "
            f"but got {given.ndim}D {given.device} {given.dtype.title} tensor"
        )
    counts = given.long().numpy()
    if steps.numel() == 0:
        raise RuntimeError("Cannot pack empty tensors.")
    if len(counts) != steps.size(1):
        raise RuntimeError(
            f"Expected `len(lengths)` to be equal to batch_size, but got {len(counts)} "
            f"(batch_size={steps.size(1)}). Is batch_first right?"
        )
    if counts.min() < 1:
        raise RuntimeError(f"Length of all samples has to be greater than 0, but one is {counts.min()}")
    if counts.max() > len(steps):
        raise RuntimeError(f"A length is {counts.max()}, but the input has only {len(steps)} steps")
    return counts


def pad_packed_sequence(
    sequence: PackedSequence,
    batch_first: bool = False,
    padding_value: float = 0.0,
    total_length: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The padded batch in its first order, and the lengths. `total_length` pads it beyond the longest."""
    data, sizes = sequence.data, sequence.batch_sizes.numpy()
    if total_length is not None and total_length < len(sizes):
        raise ValueError(
            "Expected total_length to be at least the length of the longest sequence in input, "
            f"but got total_length={total_length} and max sequence length being {len(sizes)}"
        )
    is_real = np.arange(sizes[0]) < sizes[:, None]  # (step, rank)
    padded = data.new_full((total_length or len(sizes), int(sizes[0]), *data.shape[1:]), padding_value)
    padded[tuple(as_tensor(each.copy(), device=data.device) for each in is_real.nonzero())] = data
    padded = padded.transpose(0, 1) if batch_first else padded
    lengths = as_tensor(is_real.sum(axis=0), dtype=dtypes.int64, device="cpu")
    if (order := sequence.unsorted_indices) is None:
        return padded, lengths
    return padded.index_select(0 if batch_first else 1, order), lengths[order.cpu()]
