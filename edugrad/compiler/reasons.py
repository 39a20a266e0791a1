"""Saying in words how one signature differs from another."""

from __future__ import annotations

import itertools
from typing import Any

from edugrad._tensor import Tensor
from edugrad.compiler.guards import FUNCTION, SCOPE, Fact, Path, Same

TENSOR_DETAILS = ("shape", "dtype", "device", "strides", "requires_grad")
UNSAID = (FUNCTION, "__wrapped__", "_jitted", "__self__", "__func__")


def name_of(path: Path | None) -> str:
    """As the user would write it: `x`, `batch[0]` or `model.fc.weight`."""
    keys: list[Any] = []
    while path is not None and path[1] is not SCOPE:
        path, key = path
        keys.insert(0, key)
    said = [key for key in keys if key not in UNSAID]
    text = "".join(f".{key}" if isinstance(key, str) and not key.isdigit() else f"[{key}]" for key in said)
    if keys[:1] == [FUNCTION]:
        return f"self{text}" if text else "the function"
    return text.removeprefix(".")


def difference(old: list[Fact], new: list[Fact]) -> str:
    """The first fact that has changed."""
    before, now = next(pair for pair in itertools.zip_longest(old, new) if pair[0] != pair[1])
    if before is None or now is None or before[0] != now[0]:
        is_new = now is not None and all(now[0] != fact[0] for fact in old)
        return f"{name_of(now[0])} is new" if is_new else f"{name_of(before[0])} has gone or moved"
    name = name_of(now[0])
    if before[1] is Tensor and now[1] is Tensor:
        detail, was, has = next(each for each in zip(TENSOR_DETAILS, before[2], now[2]) if each[1] != each[2])
        return f"{name} has {detail} {_detail(has)}, not {_detail(was)}"
    was, has = _described(before), _described(now)
    return f"{name} has changed" if was == has else f"{name} is {has}, not {was}"


def _detail(value: Any) -> str:
    return "contiguous" if value is None else str(list(value) if isinstance(value, tuple) else value)


def _described(fact: Fact) -> str:
    _, kind, value = fact
    if isinstance(kind, str):
        return kind if value is None else f"{kind} {name_of(value)}"
    if kind in (None, type(None), bool, int, str):
        return repr(value)
    if kind is float:
        return str(value)
    if kind is Same:
        return "an object"
    return f"a {kind.__name__}" + (f" of {value}" if isinstance(value, int) else "")
