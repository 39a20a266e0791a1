"""From a watched step to its sums: the bytes of each kind at each time, the phases, and the lines."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

import numpy as np

from edugrad.diagnose.memory_watch import Run, Tick
from edugrad.diagnose.places import Place
from edugrad.diagnose.storages import ACTIVATIONS, KINDS, STATE, WEIGHTS, Storage

FORWARD, BACKWARD, OPTIMIZER = "forward", "backward", "optimizer"


class Holding(NamedTuple):
    """What one line has made, of some set of storages."""

    place: Place
    nbytes: int
    storages: list[Storage]


class Use:
    """The memory of one device, over one step."""

    def __init__(self, run: Run, device: str) -> None:
        self.run, self.device = run, device
        here = [each for each in run.storages if each.device == device]
        self.storages = [each for each in here if each.is_used]
        self.unrelated = total(each for each in here if not each.is_used and each.is_live(0))
        changes = np.zeros((len(KINDS), len(run.ticks) + 1), np.int64)
        for storage in self.storages:
            row = changes[KINDS.index(storage.kind)]
            row[storage.made] += storage.nbytes
            row[storage.freed or -1] -= storage.nbytes
        self.by_kind = changes.cumsum(axis=1)[:, :-1]
        self.totals = self.by_kind.sum(axis=0)
        self.peak_time = int(self.totals.argmax())
        self.peak = int(self.totals[self.peak_time])
        self.at_peak = dict(zip(KINDS, self.by_kind[:, self.peak_time].tolist()))
        self.phases = phases(run.ticks)

    def held_at_peak(self, *kinds: str) -> list[Storage]:
        return [each for each in self.storages if each.is_live(self.peak_time) and each.kind in kinds]


def uses(run: Run) -> dict[str, Use]:
    """For each device that the step used."""
    _find_what_backward_needed(run)
    _find_what_belongs(run)
    return {device: Use(run, device) for device in sorted({x.device for x in run.storages if x.is_used})}


def _find_what_backward_needed(run: Run) -> None:
    """No node shows what a checkpoint or a hook keeps. But a backward rule reads it, or lets it go."""
    is_rule = [tick.in_backward and not tick.is_recorded for tick in run.ticks] + [False]
    read = {storage for tick, rule in zip(run.ticks, is_rule) if rule for storage in tick.read}
    for storage in run.storages:
        made_by = run.ticks[storage.made]
        is_forward = made_by.operator and not is_rule[storage.made] and storage.shape
        is_let_go = storage.freed is not None and is_rule[storage.freed - 1] and is_rule[storage.freed]
        # edugrad's checkpoint ends its second run inside the last operator, so a rule meets its result.
        follows_a_rerun = run.ticks[storage.made - 1].in_backward and not is_rule[storage.made - 1]
        if (is_forward and (storage in read or is_let_go)) or (follows_a_rerun and storage in made_by.read):
            storage.mark(ACTIVATIONS)


def _find_what_belongs(run: Run) -> None:
    """Besides what operators met: the rest of the model, its gradients and state, and its earlier graphs."""
    belongings = defaultdict(list)
    for storage in run.storages:
        for owner in storage.owners:
            belongings[owner].append(storage)
    pending = [each for each in run.storages if each.is_used or each.made]
    met = set(pending)
    while pending:
        storage = pending.pop()
        storage.is_used = True
        pending += (new := [each for each in belongings[storage] if each not in met])
        met.update(new)
    read_forward = {storage for tick in run.ticks if not tick.in_backward for storage in tick.read}
    for graph in run.graphs_before:
        if any(weight.is_used for weight in graph.weights):
            for storage in set(graph.saved) - read_forward:
                storage.is_used = True
                storage.mark(ACTIVATIONS)


def phases(ticks: list[Tick]) -> list[str]:
    """The optimizer's phase is a stretch that records nothing, as far as its last change to a weight."""
    names = [BACKWARD if tick.in_backward else FORWARD for tick in ticks]
    for is_free, group in groupby(enumerate(ticks), lambda x: not (x[1].in_backward or x[1].is_recorded)):
        stretch = dict(group)
        if not is_free:
            continue
        updates = [time for time, tick in stretch.items() if any(map(_is_trained, tick.written))]
        first = min(stretch)
        end = max(updates) + 1 if updates else first
        names[first:end] = [OPTIMIZER] * (end - first)
        if max(stretch) == len(ticks) - 1:  # what ends a step, such as logging, begins no new pass
            start = max(end, 1)
            names[start:] = [names[start - 1]] * (len(ticks) - start)
    return names


def _is_trained(storage: Storage) -> bool:
    return storage.kind in (WEIGHTS, STATE)


def total(storages: Iterable[Storage]) -> int:
    return sum(each.nbytes for each in storages)


def by_line(storages: Iterable[Storage]) -> list[Holding]:
    """Largest first. A line that many layers run is one entry."""
    lines = defaultdict(list)
    for storage in storages:
        if storage.place:
            lines[storage.place[-1]].append(storage)
    holdings = [Holding(held[0].place, total(held), held) for held in lines.values()]
    return sorted(holdings, key=lambda holding: -holding.nbytes)


def largest(storages: Iterable[Storage], attribute: str) -> list[str]:
    """The values of an attribute, such as the kinds, in the order of the bytes that have each."""
    sizes: Counter[str] = Counter()
    for storage in storages:
        sizes[getattr(storage, attribute)] += storage.nbytes
    return [value for value, _ in sizes.most_common() if value]
