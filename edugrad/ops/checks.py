"""Checks that read a tensor's values, such as that indices are in range. Compiled code must repeat them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from edugrad.modes import modes
from edugrad.observers import Observer

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class Compiling(Observer):
    """An observer whose record will run in place of the Python that it watches."""

    def record_check(self, check: Callable[..., None], tensor: Tensor, options: dict[str, Any]) -> None:
        """Run the check now, and arrange to run it at every later call."""
        raise NotImplementedError


def check_values(check: Callable[..., None], tensor: Tensor, **options: Any) -> None:
    """Call `check(tensor, **options)`, which may read the values, and does nothing with them but raise."""
    for observer in modes.observers:
        if isinstance(observer, Compiling):
            return observer.record_check(check, tensor, options)
    check(tensor, **options)


def is_compiling() -> bool:
    """Whether `jit` is tracing this code. A shortcut that depends on a tensor's values is then no good."""
    return any(isinstance(observer, Compiling) for observer in modes.observers)
