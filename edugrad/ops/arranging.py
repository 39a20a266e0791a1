"""NumPy's ways to arrange dimensions and join tensors. Each comes down to a view, `repeat` or `cat`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from edugrad.ops.arguments import require_tensors
from edugrad.ops.joining import cat
from edugrad.shapes import integers, wrap_dims

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


def movedim(input: Tensor, source: int | Sequence[int], destination: int | Sequence[int]) -> Tensor:
    """A view with the dimensions `source` at the places `destination`. The others keep their order."""
    if len(integers(source)) != len(integers(destination)):
        raise RuntimeError(
            f"movedim: Invalid source or destination dims: source ({source}) "
            f"should contain the same number of dims as destination ({destination})"
        )
    moved = dict(zip(wrap_dims(destination, input.ndim), wrap_dims(source, input.ndim)))
    others = (dim for dim in range(input.ndim) if dim not in moved.values())
    return input.permute([moved[place] if place in moved else next(others) for place in range(input.ndim)])


def swapaxes(input: Tensor, axis0: int, axis1: int) -> Tensor:
    """NumPy's name for `transpose`: a view with two dimensions swapped."""
    return input.transpose(axis0, axis1)


def tile(input: Tensor, *counts: Any, dims: Sequence[int] | None = None) -> Tensor:
    """Like `repeat`, but with too few counts it repeats the last dimensions, and leaves the first alone."""
    repeats = integers(counts if dims is None else dims)
    return input.repeat((1,) * (input.ndim - len(repeats)) + repeats)


def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join side by side: vectors end to end, and anything larger along dimension 1."""
    parts = _with_at_least(1, "hstack", tensors)
    return cat(parts, 0 if parts[0].ndim == 1 else 1)


def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join one below another, along dimension 0. A vector counts as one row."""
    return cat(_with_at_least(2, "vstack", tensors))


def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    """Join side by side, along dimension 1. Unlike in `hstack`, a vector counts as one column."""
    return cat([x.unsqueeze(1) if x.ndim == 1 else x for x in _with_at_least(1, "column_stack", tensors)], 1)


def _with_at_least(ndim: int, name: str, tensors: Sequence[Tensor]) -> list[Tensor]:
    require_tensors(name, tensors)
    if not tensors:
        raise RuntimeError(f"{name} expects a non-empty TensorList")
    return [each[(None,) * (ndim - each.ndim)] if each.ndim < ndim else each for each in tensors]
