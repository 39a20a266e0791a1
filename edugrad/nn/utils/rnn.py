"""Batches of sequences whose lengths differ."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from edugrad._tensor import Tensor
from edugrad.nn.utils.packing import PackedSequence, pack_padded_sequence, pad_packed_sequence

__all__ = [
    "PackedSequence",
    "pack_padded_sequence",
    "pack_sequence",
    "pad_packed_sequence",
    "pad_sequence",
    "unpack_sequence",
    "unpad_sequence",
]


def pad_sequence(
    sequences: Iterable[Tensor],
    batch_first: bool = False,
    padding_value: float = 0.0,
    padding_side: str = "right",
) -> Tensor:
    """Stack tensors that differ in their first size, filling each up to the longest."""
    sequences = _checked(sequences, padding_side)
    first, longest = sequences[0], max(len(sequence) for sequence in sequences)
    sizes = (len(sequences), longest) if batch_first else (longest, len(sequences))
    padded = first.new_full((*sizes, *first.shape[1:]), padding_value)
    rows = padded if batch_first else padded.transpose(0, 1)  # a view, with a row for each sequence
    for row, sequence in enumerate(sequences):
        start = 0 if padding_side == "right" else longest - len(sequence)
        rows[row, start : start + len(sequence)] = sequence
    return padded


def _checked(sequences: Iterable[Tensor], padding_side: str) -> list[Tensor]:
    """The sequences as a list. It raises if there are none, if one is no tensor, or for an unknown side."""
    if not isinstance(sequences, Iterable):
        raise RuntimeError(f"Expected iterable for input sequences, but got arg of type: {type(sequences)}")
    listed = list(sequences)
    if not listed:
        raise RuntimeError("pad_sequence received an empty list of sequences")
    for position, each in enumerate(listed):
        if not isinstance(each, Tensor):
            raise TypeError(f"expected Tensor as element {position}, but got {type(each).__name__}")
    if padding_side not in ("left", "right"):
        raise RuntimeError(f"Expected padding_side to be one of left or right, but got {padding_side}.")
    return listed


def unpad_sequence(padded_sequences: Tensor, lengths: Tensor, batch_first: bool = False) -> list[Tensor]:
    """The reverse of `pad_sequence`: a copy of each sequence, cut to its length."""
    rows = padded_sequences if batch_first else padded_sequences.transpose(0, 1)
    return [row[: int(length)].clone() for row, length in zip(rows, lengths)]


def pack_sequence(sequences: Sequence[Tensor], enforce_sorted: bool = True) -> PackedSequence:
    """Pack tensors of different lengths. The longest comes first, unless `enforce_sorted=False`."""
    lengths = [len(sequence) for sequence in sequences]
    return pack_padded_sequence(pad_sequence(sequences), lengths, enforce_sorted=enforce_sorted)


def unpack_sequence(packed_sequences: PackedSequence) -> list[Tensor]:
    """The reverse of `pack_sequence`: the sequences, in their first order."""
    return unpad_sequence(*pad_packed_sequence(packed_sequences))
