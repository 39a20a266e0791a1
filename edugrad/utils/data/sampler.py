"""A sampler decides the order. It yields indices, and never sees a sample."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, Generic, TypeVar

from edugrad import dtypes
from edugrad.errors import advice
from edugrad.ops.creation import as_tensor
from edugrad.ops.sampling import randint, randperm
from edugrad.random import Generator, default_generator

Index = TypeVar("Index", covariant=True)
MOST_DRAWN_AT_ONCE = 2**27  # by a weighted sampler: a gigabyte of indices


class Sampler(Generic[Index]):
    """Decides a loader's order. Any iterable of indices will do, and each epoch calls `__iter__` again."""

    def __init__(self, data_source: Sized | None = None) -> None:
        """Older code passes its data set up to here. Nothing needs it."""

    def __iter__(self) -> Iterator[Index]:
        raise NotImplementedError(f"{type(self).__name__} is a Sampler, so it must implement __iter__")


class SequentialSampler(Sampler[int]):
    """What `shuffle=False` means: the indices from 0 upward, the same in each epoch."""

    def __init__(self, data_source: Sized) -> None:
        self.data_source = data_source

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self.data_source)))

    def __len__(self) -> int:
        return len(self.data_source)


class RandomSampler(Sampler[int]):
    """What `shuffle=True` means: a new permutation in each epoch."""

    def __init__(
        self,
        data_source: Sized,
        replacement: bool = False,
        num_samples: int | None = None,
        generator: Generator | None = None,
    ) -> None:
        self.data_source, self.replacement, self.generator = data_source, replacement, generator
        self._num_samples = num_samples
        require_positive(
            "num_samples", self.num_samples, advice("Is the data set empty? Check its path and __len__.", 12)
        )

    @property
    def num_samples(self) -> int:
        """How many indices an epoch has: as many as you asked for, or else one for each sample."""
        return len(self.data_source) if self._num_samples is None else self._num_samples

    def __iter__(self) -> Iterator[int]:
        count = len(self.data_source)
        generator = self.generator or Generator().manual_seed(draw_seed())
        if self.replacement:
            for wanted in portions(self.num_samples, 32):  # as PyTorch does, which a shared generator shows
                yield from randint(count, (wanted,), generator=generator).tolist()
            return
        for wanted in portions(self.num_samples, count):
            if wanted or self.generator:  # PyTorch shuffles even for none. Only your own generator shows it.
                yield from randperm(count, generator=generator)[:wanted].tolist()

    def __len__(self) -> int:
        return self.num_samples


class SubsetRandomSampler(Sampler[int]):
    """The given indices, each once, in a new random order in each epoch."""

    def __init__(self, indices: Sequence[int], generator: Generator | None = None) -> None:
        self.indices, self.generator = indices, generator

    def __iter__(self) -> Iterator[int]:
        for position in randperm(len(self.indices), generator=self.generator).tolist():
            yield self.indices[position]

    def __len__(self) -> int:
        return len(self.indices)


class WeightedRandomSampler(Sampler[int]):
    """Draws indices in proportion to `weights`, which has one for each sample, not for each class."""

    def __init__(
        self, weights: Any, num_samples: int, replacement: bool = True, generator: Generator | None = None
    ) -> None:
        require_positive("num_samples", num_samples)
        self.weights = as_tensor(weights, dtype=dtypes.float64)
        if self.weights.ndim != 1:
            raise ValueError(
                f"weights should be a 1d sequence but given weights have shape {tuple(self.weights.shape)}"
            )
        self.num_samples, self.replacement, self.generator = num_samples, replacement, generator

    def __iter__(self) -> Iterator[int]:
        is_endless = self.replacement and self.num_samples > MOST_DRAWN_AT_ONCE
        for wanted in filter(None, portions(self.num_samples, 2**16 if is_endless else self.num_samples)):
            yield from self.weights.multinomial(wanted, self.replacement, generator=self.generator).tolist()

    def __len__(self) -> int:
        return self.num_samples


class BatchSampler(Sampler[list[Any]]):
    """Groups another sampler's indices into lists."""

    def __init__(self, sampler: Iterable[Any], batch_size: int, drop_last: bool) -> None:
        require_positive("batch_size", batch_size)
        self.sampler, self.batch_size, self.drop_last = sampler, batch_size, drop_last

    def __iter__(self) -> Iterator[list[Any]]:
        batch = []
        for index in self.sampler:
            batch.append(index)
            if len(batch) == self.batch_size:
                yield batch
                batch = []
        if batch and not self.drop_last:
            yield batch

    def __len__(self) -> int:
        whole, rest = divmod(len(self.sampler), self.batch_size)  # type: ignore[arg-type]
        return whole + (rest > 0 and not self.drop_last)


def portions(total: int, size: int) -> Iterator[int]:
    """`size` as often as it fits into `total`, and then what is left, which may be 0."""
    whole, rest = divmod(total, size)
    for _ in range(whole):
        yield size
    yield rest


def draw_seed(generator: Generator | None = None) -> int:
    """One draw that starts a stream of its own."""
    return int((generator or default_generator).long_words(1)[0]) % 2**63


def require_positive(name: str, value: object, hint: str = "") -> None:
    if not isinstance(value, int) or isinstance(value, bool) or value <= 0:
        raise ValueError(f"{name} should be a positive integer value, but got {name}={value}{hint}")
