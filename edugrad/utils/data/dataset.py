"""A data set says what sample `i` is. Any object with `__getitem__` and `__len__` will do."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar

from edugrad._tensor import Tensor
from edugrad.ops.sampling import randperm
from edugrad.random import Generator

Sample = TypeVar("Sample", covariant=True)


class Dataset(Generic[Sample]):
    """Subclass this with `__getitem__`, which gives one sample and not a batch, and `__len__`."""

    def __getitem__(self, index: Any) -> Sample:
        raise NotImplementedError(
            f"Subclasses of Dataset should implement __getitem__, and {type(self).__name__} does not"
        )

    def __add__(self, other: Dataset[Any]) -> ConcatDataset:
        return ConcatDataset([self, other])


class IterableDataset(Dataset[Sample]):
    """A stream. It has no indices, so it cannot be sampled or shuffled by a loader."""

    def __iter__(self) -> Iterator[Sample]:
        raise NotImplementedError(
            f"{type(self).__name__} is an IterableDataset, so it must implement __iter__"
        )


class TensorDataset(Dataset[tuple[Tensor, ...]]):
    """Sample `i` is row `i` of each tensor."""

    def __init__(self, *tensors: Tensor) -> None:
        if not all(isinstance(tensor, Tensor) for tensor in tensors):
            raise TypeError(
                "TensorDataset takes tensors: convert arrays with from_numpy(), and lists with tensor()"
            )
        if len({tensor.size(0) for tensor in tensors}) > 1:
            raise AssertionError(
                f"Size mismatch between tensors: they have {[len(each) for each in tensors]} rows"
            )
        self.tensors = tensors

    def __getitem__(self, index: Any) -> tuple[Tensor, ...]:
        return tuple(tensor[index] for tensor in self.tensors)

    def __len__(self) -> int:
        return len(self.tensors[0])


class Subset(Dataset[Any]):
    """The samples of a data set at these indices. It copies none: it only translates indices."""

    def __init__(self, dataset: Any, indices: Sequence[int]) -> None:
        self.dataset, self.indices = dataset, indices

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, list):
            return self.dataset[[self.indices[i] for i in index]]
        return self.dataset[self.indices[index]]

    def __getitems__(self, indices: Sequence[int]) -> list[Any]:
        rows = [self.indices[index] for index in indices]
        if reads_batches(self.dataset) or type(self.dataset) is Subset:
            return self.dataset.__getitems__(rows)
        return [self.dataset[row] for row in rows]

    def __len__(self) -> int:
        return len(self.indices)


def reads_batches(dataset: Any) -> bool:
    """Whether it has a `__getitems__` of its own. A Subset's only passes the indices on."""
    reader = getattr(dataset, "__getitems__", None)
    return callable(reader) and getattr(reader, "__func__", None) is not Subset.__getitems__


class ConcatDataset(Dataset[Any]):
    """Several data sets, end to end."""

    def __init__(self, datasets: Iterable[Any]) -> None:
        self.datasets = list(datasets)
        if not self.datasets:
            raise AssertionError("datasets should not be an empty iterable")
        if any(isinstance(dataset, IterableDataset) for dataset in self.datasets):
            raise AssertionError("ConcatDataset does not support IterableDataset")
        self.cumulative_sizes = list(itertools.accumulate(map(len, self.datasets)))

    def __getitem__(self, index: int) -> Any:
        if index < -len(self):
            raise ValueError(f"absolute value of index should not exceed dataset length, but {index} does")
        if index >= len(self):
            raise IndexError(f"index {index} is out of range for {len(self)} samples")
        index %= len(self)
        which = bisect.bisect_right(self.cumulative_sizes, index)
        return self.datasets[which][index - (self.cumulative_sizes[which - 1] if which else 0)]

    def __len__(self) -> int:
        return self.cumulative_sizes[-1]


def random_split(dataset: Any, lengths: Sequence[float], generator: Generator | None = None) -> list[Subset]:
    """Subsets that share no sample. The lengths are counts, or fractions that add up to 1."""
    counts = [int(length) for length in lengths]
    if math.isclose(sum(lengths), 1) and sum(lengths) <= 1:
        if min(lengths) < 0:
            raise ValueError(f"Each fraction must be between 0 and 1, but got {list(lengths)}")
        counts = [math.floor(len(dataset) * fraction) for fraction in lengths]
        for spare in range(len(dataset) - sum(counts)):
            counts[spare % len(counts)] += 1
    if sum(counts) != len(dataset):
        raise ValueError(
            "Sum of input lengths does not equal the length of the input dataset: "
            f"{list(lengths)} for {len(dataset)}"
        )
    order = randperm(len(dataset), generator=generator)
    return [Subset(dataset, part.tolist()) for part in order.split(counts)]
