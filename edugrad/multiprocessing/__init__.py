"""Python's `multiprocessing`, and `spawn`. See docs/distributed.md."""

from __future__ import annotations

import multiprocessing as _standard
from typing import Any

from edugrad.multiprocessing import sharing
from edugrad.multiprocessing.sharing import (
    get_all_sharing_strategies,
    get_sharing_strategy,
    set_sharing_strategy,
)
from edugrad.multiprocessing.spawn import (
    ProcessContext,
    ProcessExitedException,
    ProcessRaisedException,
    SpawnContext,
    spawn,
    start_processes,
)

__all__ = [
    "ProcessContext",
    "ProcessExitedException",
    "ProcessRaisedException",
    "SpawnContext",
    "get_all_sharing_strategies",
    "get_sharing_strategy",
    "set_sharing_strategy",
    "spawn",
    "start_processes",
]
__all__ += _standard.__all__


def __getattr__(name: str) -> Any:
    if name.startswith("_") or not hasattr(_standard, name):
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    sharing.warn_of_copies()  # only a program that uses these names expects PyTorch's sharing
    return getattr(_standard, name)
