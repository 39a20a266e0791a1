"""From a data set to batches: sampler, batch sampler, fetcher, collate. Start reading at `dataloader`."""

# ruff: noqa: F401  (this file only gathers names)

from edugrad.utils.data.collate import default_collate, default_convert
from edugrad.utils.data.dataloader import DataLoader
from edugrad.utils.data.dataset import (
    ConcatDataset,
    Dataset,
    IterableDataset,
    Subset,
    TensorDataset,
    random_split,
)
from edugrad.utils.data.distributed import DistributedSampler
from edugrad.utils.data.sampler import (
    BatchSampler,
    RandomSampler,
    Sampler,
    SequentialSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)
from edugrad.utils.data.worker import get_worker_info
