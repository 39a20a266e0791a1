"""The DataLoader joins the pieces: for each list of indices from the batch sampler, one fetch."""

from __future__ import annotations

import functools
import itertools
import math
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, Self, TypeVar

from edugrad import cuda, threads
from edugrad.errors import advice, refuse_unsupported
from edugrad.random import Generator
from edugrad.utils.data.collate import default_collate, default_convert, pin
from edugrad.utils.data.dataset import IterableDataset
from edugrad.utils.data.fetch import MapFetcher, StreamFetcher
from edugrad.utils.data.sampler import BatchSampler, RandomSampler, SequentialSampler, draw_seed

Batch = TypeVar("Batch", covariant=True)


class DataLoader(Generic[Batch]):
    """Reads a data set in batches. It holds only settings, and each `iter(loader)` is one epoch."""

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[list[Any]] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], object] | None = None,
        multiprocessing_context: Any = None,
        generator: Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
    ) -> None:
        refuse_unsupported(
            "DataLoader",
            pin_memory_device=bool(pin_memory_device),
            in_order=not in_order,
        )
        _check_order(dataset, batch_size, shuffle, sampler, batch_sampler, drop_last)
        _check_workers(num_workers, timeout, prefetch_factor, persistent_workers)
        self.dataset, self.drop_last = dataset, drop_last
        self.generator, self.pin_memory = generator, pin_memory
        self.batch_size = batch_size if batch_sampler is None else None
        self.num_workers, self.timeout, self.worker_init_fn = num_workers, timeout, worker_init_fn
        self.prefetch_factor = (prefetch_factor or 2) if num_workers else None
        self.persistent_workers = persistent_workers
        self.multiprocessing_context = multiprocessing_context
        self._pool: Any = None
        self._choose_pieces(bool(shuffle), sampler, batch_sampler, collate_fn)
        self._settled = True

    def _choose_pieces(self, shuffle: bool, sampler: Any, batch_sampler: Any, collate_fn: Any) -> None:
        """`shuffle`, `batch_size` and `drop_last` are only short ways to ask for these objects."""
        if isinstance(self.dataset, IterableDataset):
            sampler = _Endless()
        elif sampler is None and shuffle:
            sampler = RandomSampler(self.dataset, generator=self.generator)
        elif sampler is None:
            sampler = SequentialSampler(self.dataset)
        if self.batch_size is not None:
            batch_sampler = BatchSampler(sampler, self.batch_size, self.drop_last)
        self.sampler, self.batch_sampler = sampler, batch_sampler
        self.collate_fn = collate_fn or (default_convert if batch_sampler is None else default_collate)

    def __iter__(self) -> Iterator[Any]:
        return WorkerIterator(self) if self.num_workers else LoaderIterator(self)

    def __len__(self) -> int:
        if not isinstance(self.dataset, IterableDataset):
            return len(self._index_sampler)
        batches = len(self.dataset) / (self.batch_size or 1)  # type: ignore[arg-type]
        return math.floor(batches) if self.drop_last else math.ceil(batches)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _FIXED and vars(self).get("_settled"):
            raise ValueError(
                f"{name} attribute should not be set after DataLoader is initialized: make a new loader"
            )
        if name == "multiprocessing_context" and value is not None:
            from edugrad.utils.data.start_methods import as_context  # multiprocessing is slow to import

            value = as_context(value, self.num_workers)
        super().__setattr__(name, value)

    @property
    def _index_sampler(self) -> Any:
        return self.sampler if self.batch_sampler is None else self.batch_sampler

    @property
    def _fetcher_for(self) -> Callable[[Any], MapFetcher | StreamFetcher]:
        """Makes a fetcher from a data set. A worker gets this, and not the whole loader."""
        options: dict[str, Any] = {"collate_fn": self.collate_fn, "batched": self.batch_sampler is not None}
        if isinstance(self.dataset, IterableDataset):
            return functools.partial(StreamFetcher, **options, drop_last=self.drop_last)
        return functools.partial(MapFetcher, **options)


_FIXED = {"batch_size", "batch_sampler", "sampler", "drop_last", "dataset", "persistent_workers"}


class _Endless:
    def __iter__(self) -> Iterator[None]:
        return itertools.repeat(None)


class _Epoch:
    def __init__(self, loader: DataLoader[Any]) -> None:
        self.loader = loader
        self.pins = loader.pin_memory and cuda.is_available()
        if loader.pin_memory and not self.pins:
            warnings.warn(
                "'pin_memory' is set, but no accelerator is found, so memory is not pinned", stacklevel=4
            )

    def next_batch(self) -> Any:
        raise NotImplementedError

    def __next__(self) -> Any:
        return pin(self.next_batch()) if self.pins else self.next_batch()

    def __iter__(self) -> Self:
        return self

    def __len__(self) -> int:
        return len(self.loader)


class LoaderIterator(_Epoch):
    """One epoch in this process. A batch is fetched when it is asked for, and not before."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        super().__init__(loader)
        self.indices = iter(loader._index_sampler)
        draw_seed(loader.generator)  # unused: it keeps later random numbers the same as with workers
        self.fetcher = loader._fetcher_for(loader.dataset)

    def next_batch(self) -> Any:
        return self.fetcher.fetch(next(self.indices))


class WorkerIterator(_Epoch):
    """One epoch with workers. Batches are collected in the order in which they were handed out."""

    def __init__(self, loader: DataLoader[Any]) -> None:
        from edugrad.utils.data.pool import Pool  # multiprocessing is slow to import

        super().__init__(loader)
        self.pool = loader._pool
        if self.pool is None or not self.pool.running:
            iter(loader._index_sampler)  # unused: PyTorch asks twice, and a sampler may draw when asked
            self.pool = Pool(loader, base_seed=draw_seed(loader.generator))
        loader._pool = self.pool if loader.persistent_workers else None
        # Persistent workers serve one epoch at a time, so a new iterator starts the older ones again too.
        self.indices = self.pool.indices.restart(iter(loader._index_sampler))
        self.turns = self.pool.begin_epoch()
        for _ in range(loader.prefetch_factor or 0):
            for worker in range(loader.num_workers):
                self.hand_out(worker)

    def hand_out(self, worker: int) -> None:
        for indices in itertools.islice(self.indices, 1):  # the next list, if there is one
            self.pool.send(worker, indices)
            self.turns.append(worker)

    def next_batch(self) -> Any:
        while self.turns:
            worker = self.turns.popleft()
            kind, content = self.pool.receive(worker)
            if kind == "end of stream":
                continue  # this worker gets no more work
            self.hand_out(worker)
            if kind == "error":
                raise content.rebuild()
            return content
        if not self.loader.persistent_workers:
            self.pool.stop()
        raise StopIteration


def _check_order(
    dataset: Any, batch_size: Any, shuffle: Any, sampler: Any, batch_sampler: Any, drop_last: bool
) -> None:
    if isinstance(dataset, IterableDataset):
        given = {"shuffle": shuffle or None, "sampler": sampler, "batch_sampler": batch_sampler}
        for name, value in given.items():
            if value is not None:
                raise ValueError(
                    f"DataLoader with IterableDataset: expected unspecified {name} option."
                    + advice("A stream has no indices: shuffle inside its __iter__.", 12)
                )
    if sampler is not None and shuffle:
        raise ValueError(
            "sampler option is mutually exclusive with shuffle"
            + advice("shuffle=True is itself a sampler.", 12)
        )
    if batch_sampler is not None and (batch_size != 1 or shuffle or sampler is not None or drop_last):
        raise ValueError(
            "batch_sampler option is mutually exclusive with batch_size, shuffle, sampler, and drop_last"
        )
    if batch_size is None and drop_last:
        raise ValueError(
            "batch_size=None option disables auto-batching and is mutually exclusive with drop_last"
        )


def _check_workers(
    num_workers: int, timeout: float, prefetch_factor: int | None, persistent_workers: bool
) -> None:
    for name, value in {"num_workers": num_workers, "timeout": timeout}.items():
        if value < 0:
            raise ValueError(f"{name} option should be non-negative, but got {value}")
    if prefetch_factor is not None and prefetch_factor < 1:
        raise ValueError(f"prefetch_factor option should be positive, but got {prefetch_factor}")
    if num_workers == 0 and prefetch_factor is not None:
        raise ValueError(
            "prefetch_factor option could only be specified in multiprocessing: set num_workers > 0"
        )
    for name, value in {"persistent_workers": persistent_workers, "timeout": timeout}.items():
        if num_workers == 0 and value:
            raise ValueError(f"{name} option needs num_workers > 0")
    if num_workers > threads.usable_cores():
        warnings.warn(
            f"This DataLoader will create {num_workers} worker processes in total, and the number of cores "
            f"that this process may use is {threads.usable_cores()}."
            + advice("The extra workers help only if they wait, for a disk or a network.", 13),
            stacklevel=3,
        )
