"""Training on several devices at once."""

# ruff: noqa: F401  (this file only gathers names)

from edugrad.nn.parallel.data_parallel import DataParallel
from edugrad.nn.parallel.distributed import DistributedDataParallel
from edugrad.nn.parallel.steps import gather, parallel_apply, replicate, scatter
