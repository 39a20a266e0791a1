"""`autograd.profiler`: the older way in to the profiler."""

from __future__ import annotations

from typing import Any

from edugrad import profiler
from edugrad.errors import refuse_unsupported
from edugrad.profiler import record_function

__all__ = ["profile", "record_function"]


class profile(profiler.profile):
    """`edugrad.profiler.profile`, which takes no `activities` here and prints as its table."""

    def __init__(self, enabled: bool = True, *, record_shapes: bool = False, **others: Any) -> None:
        refuse_unsupported("profile", enabled=not enabled)
        super().__init__(record_shapes=record_shapes, **others)

    def __str__(self) -> str:
        return self.key_averages().table()
