"""When one indexing operation gives the very batch that reading and stacking each sample would."""

from __future__ import annotations

from typing import Any

import numpy as np

from edugrad._runtime.install import edits
from edugrad._tensor import Tensor
from edugrad.dispatch import call, is_tensor, wrap
from edugrad.ops.indexing import Index
from edugrad.utils.data.dataset import Subset, TensorDataset, reads_batches

# What reading at once passes over. A learner who has edited one of these must see it run.
SKIPPED = {
    "edugrad.utils.data.collate.default_collate",
    "edugrad.utils.data.dataset.Subset.__getitem__",
    "edugrad.utils.data.dataset.TensorDataset.__getitem__",
    "edugrad.utils.data.fetch.MapFetcher.sample",
}
OWN_READERS: dict[type[Any], Any] = {Subset: Subset.__getitem__, TensorDataset: TensorDataset.__getitem__}


def behind_subsets(dataset: Any, indices: Any) -> tuple[Any, Any]:
    """The data set that holds the samples, and their indices in it."""
    while reads_as(dataset, Subset) and not reads_batches(dataset):
        try:
            dataset, indices = dataset.dataset, [dataset.indices[index] for index in indices]
        except (LookupError, TypeError):
            break  # reading the samples one by one will say which is at fault
    return dataset, indices


def can_read_at_once(dataset: Any, indices: Any) -> bool:
    """Only plain rows of plain tensors. Anything else goes one by one, with its own results and errors."""
    if not reads_as(dataset, TensorDataset) or not isinstance(indices, (list, tuple, range)):
        return False
    if not indices or not dataset.tensors or not {int, np.int64}.issuperset(map(type, indices)):
        return False
    needed = max(max(indices) + 1, -min(indices))
    return all(
        is_tensor(each) and not each.requires_grad and not each.is_sparse and len(each) >= needed
        for each in dataset.tensors
    )


def read_at_once(dataset: TensorDataset, indices: Any) -> list[Tensor]:
    """`tensor[indices]` for each tensor, without the checks that have just been made."""
    rows = wrap(np.array(indices))
    return [
        call(Index, each, rows if each.is_cpu else rows.to(each.device), dims=(0,))
        for each in dataset.tensors
    ]


def reads_as(dataset: Any, kind: type[Any]) -> bool:
    """Any other `__getitem__`, be it a subclass's, a patch or a learner's, must see each index."""
    is_own = isinstance(dataset, kind) and type(dataset).__getitem__ is OWN_READERS[kind]
    return is_own and SKIPPED.isdisjoint(edits)
