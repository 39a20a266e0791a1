"""A fetcher turns what a sampler yields into a batch. It is the part of a loader that workers run."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from edugrad.utils.data.collate import default_collate
from edugrad.utils.data.dataset import reads_batches
from edugrad.utils.data.whole_batches import behind_subsets, can_read_at_once, read_at_once


class MapFetcher:
    """For a data set with indices."""

    def __init__(self, dataset: Any, collate_fn: Callable[[Any], Any], batched: bool) -> None:
        self.dataset, self.collate_fn, self.batched = dataset, collate_fn, batched

    def fetch(self, indices: Any) -> Any:
        """The batch for one list of indices."""
        if not self.batched:
            return self.collate_fn(self.sample(indices))
        source, rows = behind_subsets(self.dataset, indices)
        if reads_batches(source):  # a data set may offer to read a batch at once
            return self.collate_fn(source.__getitems__(rows))
        if self.collate_fn is default_collate and can_read_at_once(source, rows):
            return read_at_once(source, rows)
        return self.collate_fn([self.sample(index) for index in indices])

    def sample(self, index: Any) -> Any:
        try:
            return self.dataset[index]
        except Exception as error:
            error.add_note(f"while reading the sample at index {index}")
            raise


class StreamFetcher:
    """For an IterableDataset. The indices mean nothing, except how many samples to take."""

    def __init__(
        self, dataset: Any, collate_fn: Callable[[Any], Any], batched: bool, drop_last: bool
    ) -> None:
        self.collate_fn, self.batched, self.drop_last = collate_fn, batched, drop_last
        self.stream, self.ended = iter(dataset), False

    def fetch(self, indices: Any) -> Any:
        """The next batch of the stream, or StopIteration once it has run out."""
        wanted = len(indices) if self.batched else 1
        samples = [] if self.ended else list(itertools.islice(self.stream, wanted))
        self.ended = len(samples) < wanted
        if not samples or (self.ended and self.drop_last):
            raise StopIteration
        return self.collate_fn(samples if self.batched else samples[0])
