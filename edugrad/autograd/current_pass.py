"""Which backward pass this thread is in, for code that a node runs. A checkpoint has to know."""

from __future__ import annotations

import threading


class BackwardPass:
    """One call of `backward` or `grad`, as a `with` block. A node may start another inside it."""

    def __init__(self, is_partial: bool) -> None:
        self.is_partial = is_partial  # it runs only toward chosen inputs

    def __enter__(self) -> None:
        self.outer, running.backward = running.backward, self

    def __exit__(self, *exception: object) -> None:
        running.backward = self.outer


class Running(threading.local):
    backward: BackwardPass | None = None


running = Running()
