"""A pipe of messages as a file, so that a large pickle is never whole in memory at either end."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable
from typing import Any

_PIECE = 2**20


class Writer:
    """Sends what is written in pieces. `close` sends an empty one, which marks the end."""

    def __init__(self, send: Callable[[Any], None]) -> None:
        self.send = send

    def write(self, content: Any) -> None:
        whole = pickle.PickleBuffer(content).raw()
        for start in range(0, len(whole), _PIECE):
            self.send(whole[start : start + _PIECE])

    def close(self) -> None:
        self.send(b"")


class Reader(io.RawIOBase):
    """Reads a Writer's pieces. Closing it discards those that are left."""

    def __init__(self, receive: Callable[[], bytes]) -> None:
        self.pieces, self.unread = iter(receive, b""), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        self.unread = self.unread or memoryview(next(self.pieces, b""))
        count = min(len(target), len(self.unread))
        target[:count], self.unread = self.unread[:count], self.unread[count:]
        return count

    def close(self) -> None:
        for _ in self.pieces:
            pass
        super().close()
