"""How a tensor prints: one number format for all its elements, then whatever is not the default."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from edugrad import backend, dtypes, halves

if TYPE_CHECKING:
    from edugrad._tensor import Tensor

PREFIX = "tensor("


@dataclass(frozen=True)
class PrintOptions:
    precision: int = 4
    threshold: float = 1000
    edgeitems: int = 3
    linewidth: int = 80
    sci_mode: bool | None = None


PROFILES = {
    "default": PrintOptions(),
    "short": PrintOptions(2, edgeitems=2),
    "full": PrintOptions(threshold=math.inf),
}
options = PROFILES["default"]


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Change how tensors print, and not their values. `profile="default"` undoes it.

    `precision` counts decimals. A tensor of more than `threshold` elements shows only `edgeitems` at each end
    of a dimension, and `profile="full"` shows every element.
    """
    global options
    if profile is not None and profile not in PROFILES:
        raise ValueError(f"profile must be one of {list(PROFILES)}, but got {profile!r}")
    given: dict[str, Any] = {
        "precision": precision,
        "threshold": threshold,
        "edgeitems": edgeitems,
        "linewidth": linewidth,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    options = replace(options if profile is None else PROFILES[profile], sci_mode=sci_mode, **changes)


class NumberFormat:
    """Whole numbers, fixed decimals or scientific notation, and one width, chosen from the values shown."""

    def __init__(self, values: np.ndarray[Any, Any]) -> None:
        self.style, self.width = "", 1
        if values.dtype.kind == "f":
            values = values[np.isfinite(values) & (values != 0)].astype(np.float64)
            self.style = self._float_style(values)
        self.width = max((len(self(value)) for value in values.ravel().tolist()), default=1)

    @staticmethod
    def _float_style(values: np.ndarray[Any, Any]) -> str:
        if not values.size:
            return "#.0f"
        smallest, largest = float(abs(values).min()), float(abs(values).max())
        scientific = largest > 1e8 or smallest < 1e-4 or largest / smallest > 1000
        if scientific if options.sci_mode is None else options.sci_mode:
            return f".{options.precision}e"
        return "#.0f" if (values == values.round()).all() else f".{options.precision}f"

    def __call__(self, value: Any) -> str:
        return format(value, self.style).rjust(self.width)


def format_values(array: backend.Array, indent: int) -> str:
    """The brackets and numbers. A large array shows only the edges of each dimension."""
    edge = options.edgeitems
    cut = [array.size > options.threshold and size > 2 * edge for size in array.shape]
    xp = backend.array_module(array)
    for dim, size in enumerate(array.shape):
        if cut[dim]:
            ends = [array[(*[slice(None)] * dim, end)] for end in (slice(edge), slice(size - edge, size))]
            with backend.selected(backend.device_of(array)):
                array = xp.concatenate(ends, dim)
    (shown,) = halves.in_full([backend.to_numpy(array)])
    return _block(shown, cut, indent, NumberFormat(shown)) if shown.size or any(cut) else "[]"


def _block(values: Any, cut: list[bool], indent: int, number: NumberFormat) -> str:
    if not cut:
        return number(values.item())
    parts = [_block(each, cut[1:], indent + 1, number) for each in values]
    if cut[0]:
        parts.insert(options.edgeitems, "..." if len(cut) > 1 or not parts else " ...")
    if len(cut) == 1:
        per_line = max(1, (options.linewidth - indent) // (number.width + 2))
        parts = [", ".join(parts[start : start + per_line]) for start in range(0, len(parts), per_line)]
    return "[" + ("," + "\n" * max(len(cut) - 1, 1) + " " * (indent + 1)).join(parts) + "]"


def format_tensor(tensor: Tensor) -> str:
    text = PREFIX + (
        _sparse_parts(tensor._array) if tensor.is_sparse else format_values(tensor._array, len(PREFIX))
    )
    used = options.linewidth if tensor.is_sparse else len(text.rpartition("\n")[2]) + 2
    for suffix in _suffixes(tensor):
        if used + len(suffix) + 2 > options.linewidth:
            text, used = f"{text},\n{' ' * len(PREFIX)}{suffix}", len(PREFIX + suffix)
        else:
            text, used = f"{text}, {suffix}", used + len(suffix) + 2
    return text + ")"


def _sparse_parts(coo: backend.CooArray) -> str:
    parts = []
    for name, array in (("indices", coo.indices), ("values", coo.values)):
        opening = f"{name}={PREFIX}"
        size = "" if array.size else f", size={array.shape}"
        parts.append(f"{opening}{format_values(array, len(PREFIX + opening))}{size})")
    return (",\n" + " " * len(PREFIX)).join(parts)


def _suffixes(tensor: Tensor) -> list[str]:
    suffixes = []
    if tensor.device.type != "cpu":
        suffixes.append(f"device='{tensor.device}'")
    empty = tensor.numel() == 0
    if tensor.is_sparse or (empty and tensor.ndim != 1):
        suffixes.append(f"size={tuple(tensor.shape)}")
    if tensor.is_sparse:
        suffixes.append(f"nnz={len(tensor._array.values)}")
    evident = [dtypes.get_default_dtype()] + ([] if empty else [dtypes.int64, dtypes.bool_])
    if tensor.dtype not in evident:
        suffixes.append(f"dtype={tensor.dtype}")
    if tensor.is_sparse:
        suffixes.append(f"layout={tensor.layout}")
    try:
        node_name = tensor.grad_fn and type(tensor.grad_fn).__name__
    except RuntimeError:  # a view whose history was spoilt by a write
        node_name = "Invalid"
    if node_name:
        suffixes.append(f"grad_fn=<{node_name}>")
    elif tensor.requires_grad:
        suffixes.append("requires_grad=True")
    return suffixes
