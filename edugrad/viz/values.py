"""Numbers and tensors as short text. Reading them runs no operator and records nothing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from edugrad import Tensor, backend

MOST_LISTED = 12  # elements of a tensor that are written out in full
BRIEF = 22  # characters that fit in a box of a graph


class Value(NamedTuple):
    """A value as it was at one moment: `brief` fits a box, and `full` a few lines."""

    brief: str
    full: str


def describe(value: Any) -> Value:
    if not isinstance(value, Tensor):
        text = number(value) if isinstance(value, int | float | np.number) else shorten(repr(value), BRIEF)
        return Value(text, text)
    shape = shape_text(value.shape)
    if value.is_sparse or value.numel() == 0:
        text = f"{'sparse' if value.is_sparse else 'empty'}, {shape}"
        return Value(text, text)
    array = backend.to_numpy(value._array)
    if array.size <= MOST_LISTED:
        full = _nested(array.tolist())
    else:
        full = f"[{', '.join(map(number, array.flat[:3]))}, …] {shape}, norm {number(_norm(array))}"
    return Value(full if len(full) <= BRIEF else shape, full)


def number(value: Any, digits: int = 4) -> str:
    if isinstance(value, float | np.floating):
        whole = abs(value) < 1e6 and value == int(value)
        return str(int(value)) if whole else f"{value:.{digits}g}"
    return str(value)


def shape_text(shape: Sequence[int]) -> str:
    return f"shape {tuple(shape)}" if shape else "a scalar"


def device_text(device: backend.device) -> str:
    return f"{device} (simulated)" if device.type == "sim" else str(device)


def shorten(text: str, length: int = 28) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def require_tensor(caller: str, value: object) -> None:
    if not isinstance(value, Tensor):
        kind = f"{type(value).__module__}.{type(value).__name__}".removeprefix("builtins.")
        raise TypeError(f"viz.{caller}() draws edugrad tensors, but got {kind}")


def _nested(data: Any) -> str:
    return f"[{', '.join(map(_nested, data))}]" if isinstance(data, list) else number(data)


@np.errstate(all="ignore")
def _norm(array: np.ndarray[Any, Any]) -> float:
    dims = list(range(array.ndim))  # einsum sums in float64 without making a copy
    return float(np.sqrt(np.einsum(array, dims, array, dims, [], dtype=np.float64)))
