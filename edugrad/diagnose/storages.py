"""A ledger of storages: when each came into use, and when it was let go. It keeps none of them alive."""

from __future__ import annotations

import weakref
from dataclasses import dataclass, field
from functools import partial

from edugrad.diagnose.places import Place
from edugrad.viz.readers.full_api import Allocation

KINDS = ("weights", "optimizer state", "gradients", "activations", "the rest")
WEIGHTS, STATE, GRADIENTS, ACTIVATIONS, REST = KINDS


@dataclass(eq=False)
class Storage:
    """Times count operators. Time 0 is before the step, and at `freed` the storage is gone."""

    device: str
    address: int
    nbytes: int
    made: int
    freed: int | None = None
    holders: int = 0
    kind: str = REST
    is_used: bool = False  # by the step, or it belongs to a weight that is
    owners: set[Storage] = field(default_factory=set)  # the weights that it belongs to
    # Of the operator that made it:
    place: Place = ()
    operator: str = ""
    shape: tuple[int, ...] = ()

    def is_live(self, time: int) -> bool:
        return self.made <= time and (self.freed is None or time < self.freed)

    def mark(self, kind: str) -> None:
        """A storage has one kind for its whole life. A weight that a node saves is still a weight."""
        self.kind = min(self.kind, kind, key=KINDS.index)


class Ledger:
    def __init__(self) -> None:
        self.time = 0
        self.storages: list[Storage] = []
        self._live: dict[tuple[str, int], Storage] = {}
        self._holders: dict[int, tuple[weakref.ref[object], Storage]] = {}  # by id

    def enter(self, allocation: Allocation) -> Storage:
        """The entry for this memory, which is a new one unless a view of it has been seen."""
        device, address, nbytes, holders = allocation
        storage = self._live.get((device, address))
        if storage is None:
            storage = self._live[device, address] = Storage(device, address, nbytes, self.time)
            self.storages.append(storage)
        storage.nbytes = max(storage.nbytes, nbytes)
        for holder in holders:
            key = id(holder)
            if key in self._holders and self._holders[key][1] is not storage:  # resized, and so moved
                self._let_go(key)
            if key not in self._holders:
                self._holders[key] = weakref.ref(holder, partial(self._let_go, key)), storage
                storage.holders += 1
        return storage

    def close(self) -> None:
        """Stop listening, so that what is still in use has no `freed`."""
        self._holders.clear()

    def _let_go(self, key: int, _: object = None) -> None:
        storage = self._holders.pop(key)[1]
        storage.holders -= 1
        if not storage.holders:
            storage.freed = self.time + 1
            del self._live[storage.device, storage.address]
