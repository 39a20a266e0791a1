"""PyTorch moves a tensor into shared memory when it is sent to another process. edugrad copies it."""

from __future__ import annotations

import functools
import warnings
from multiprocessing.reduction import ForkingPickler
from typing import Any

from edugrad._runtime.callers import user_frames
from edugrad._tensor import Tensor
from edugrad.nn import Parameter

_strategy = "file_descriptor"


@functools.cache
def warn_of_copies() -> None:
    """The first tensor that goes into a queue, a pipe or a new process will say that it is copied."""
    for kind in (Tensor, Parameter):
        ForkingPickler.register(kind, _copy_of)


def _copy_of(tensor: Tensor) -> Any:
    _warn_once()
    return tensor.__reduce_ex__(4)


@functools.cache
def _warn_once() -> None:
    warnings.warn(
        "edugrad sends a copy of a tensor to another process, where PyTorch would share its memory. "
        "What one process writes into it from now on, the other does not see.",
        stacklevel=next((depth for depth, _ in user_frames()), 1),
    )


def get_all_sharing_strategies() -> set[str]:
    """The names that `set_sharing_strategy` accepts."""
    return {"file_descriptor", "file_system"}


def get_sharing_strategy() -> str:
    """The name that was last set. Tensors are copied whichever it is."""
    return _strategy


def set_sharing_strategy(new_strategy: str) -> None:
    """Changes nothing but the name. Programs call it to spare file descriptors, and copies use none."""
    global _strategy
    if new_strategy not in get_all_sharing_strategies():
        raise AssertionError(f"invalid sharing strategy {new_strategy!r}: use file_descriptor or file_system")
    _strategy = new_strategy
