"""Settings that change how operators run. Each thread has its own."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edugrad._tensor import Tensor
    from edugrad.dtypes import dtype
    from edugrad.observers import Observer


class Modes(threading.local):
    """A new thread starts from these defaults, whatever the thread that started it has set."""

    grad_enabled = True
    inference = False
    observers: tuple[Observer, ...] = ()
    # By type of device. Threads share these two dicts, so they are replaced and never changed.
    autocast: Mapping[str, dtype] = {}  # where it is on, and to which dtype it lowers
    autocast_dtypes: Mapping[str, dtype] = {}  # the dtypes chosen, whether it is on or not
    autocast_cache_enabled = True
    autocast_cache: dict[tuple[int, dtype], tuple[Tensor, Tensor]] | None = None  # None outside any block


modes = Modes()


@contextmanager
def override(**settings: object) -> Iterator[None]:
    """Change some modes for the length of a block, and put them back however the block ends."""
    previous = {name: getattr(modes, name) for name in settings}
    try:
        vars(modes).update(settings)
        yield
    finally:
        vars(modes).update(previous)
