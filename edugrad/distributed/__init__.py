"""Several processes that train one model, talking through MPI. See docs/distributed.md."""

from edugrad.distributed.collectives import ReduceOp, all_gather, all_reduce, barrier, broadcast, recv, send
from edugrad.distributed.group import (
    destroy_process_group,
    get_backend,
    get_rank,
    get_world_size,
    init_process_group,
    is_available,
    is_initialized,
)
from edugrad.distributed.local import is_mpi_available, launch

__all__ = [
    "ReduceOp",
    "all_gather",
    "all_reduce",
    "barrier",
    "broadcast",
    "destroy_process_group",
    "get_backend",
    "get_rank",
    "get_world_size",
    "init_process_group",
    "is_available",
    "is_initialized",
    "is_mpi_available",
    "launch",
    "recv",
    "send",
]
