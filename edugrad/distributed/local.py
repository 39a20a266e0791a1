"""Ranks on this machine, started from Python. The launcher is slow to import, so that waits for its use."""

from __future__ import annotations

import functools
import importlib.util
from collections.abc import Callable
from typing import Any

from edugrad.distributed import group


def launch(function: Callable[..., Any], nproc: int, *args: Any) -> list[Any]:
    """Call `function(*args)` on `nproc` new ranks, whose process group is ready, and return their results.

    What rank 0 prints appears as it comes, and what the others print follows in rank order.
    """
    from edugrad.distributed.launcher import run_job

    return run_job(functools.partial(_in_group, functools.partial(function, *args)), nproc, capture=True)


def _in_group(call: Callable[[], Any]) -> Any:
    group.init_for_launch()
    return call()


def is_mpi_available() -> bool:
    """Whether ranks can be started on this machine."""
    from edugrad.distributed.launcher import find_mpiexec

    return bool(importlib.util.find_spec("mpi4py") and find_mpiexec())
