"""Small things that the authors of layers import: names for annotations, and `_pair`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

from edugrad.backend import DeviceLike

Number: TypeAlias = bool | int | float
Device: TypeAlias = DeviceLike | None
_size_1_t: TypeAlias = int | tuple[int]
_size_2_t: TypeAlias = int | tuple[int, int]
_size_any_t: TypeAlias = int | tuple[int, ...]


def _single(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, Iterable) else (value,)


def _pair(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, Iterable) else (value, value)
