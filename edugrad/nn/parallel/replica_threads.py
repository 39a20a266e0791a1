"""The threads that replicas run in. They are kept, since CuPy sets cuBLAS up anew for each new thread."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from edugrad.modes import modes

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor


class _Kept(threading.local):
    """Each caller has its own, so that a replica can start replicas. They end with the caller's thread."""

    def __init__(self) -> None:
        self.threads: dict[tuple[int, int], ThreadPoolExecutor] = {}


_kept = _Kept()


def run_in_threads(work: Callable[[int], None], count: int) -> None:
    """Call `work(0)` to `work(count - 1)` side by side, each in the thread of its number, and wait."""
    jobs = [_thread(number).submit(_run, work, number) for number in range(count)]
    try:
        for job in jobs:
            job.result()
    except BaseException:  # after an interrupt, the next call must not queue behind a replica that hangs
        _kept.threads.clear()
        raise


def _thread(number: int) -> ThreadPoolExecutor:
    from concurrent.futures import ThreadPoolExecutor  # slow to import

    key = os.getpid(), number  # threads do not survive a fork
    if key not in _kept.threads:
        _kept.threads[key] = ThreadPoolExecutor(1, f"replica {number}")
    return _kept.threads[key]


def _run(work: Callable[[int], None], number: int) -> None:
    vars(modes).clear()  # as in a new thread, whatever the last replica left switched on
    work(number)
