"""The process group: all the ranks of the job."""

from __future__ import annotations

import os
import sys
from datetime import timedelta

from edugrad.distributed.world import World, has_joined, join, started_by_mpiexec
from edugrad.errors import advice, leaves_out, refuse_unsupported

BACKENDS = ("gloo", "nccl", "mpi", "ucc", "xccl")

_world: World | None = None
_made_by_launch = False  # then a function that was written for PyTorch may initialise it again


@leaves_out(group_name="", pg_options=None)
def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: timedelta | None = None,
    world_size: int = -1,
    rank: int = -1,
    store: object = None,
    *,
    device_id: object = None,
) -> None:
    """Join the other ranks. Under mpiexec, `launch` or `--nproc`, MPI finds them.

    Other processes, such as those of `multiprocessing.spawn`, meet at the port of `init_method` or of
    MASTER_PORT, on this machine. `store` and `device_id` are not needed.
    """
    global _world, _made_by_launch
    if _world is not None and not _made_by_launch:
        raise ValueError("trying to initialize the default process group twice!")
    names = [part.rpartition(":")[2] for part in (backend or "mpi").lower().split(",")]  # "cpu:gloo,..."
    if not set(names) <= set(BACKENDS):
        raise ValueError(f"Invalid backend: {backend!r}. The names are {', '.join(BACKENDS)}.")
    if not isinstance(timeout, timedelta | None):
        raise TypeError(f"Expected timeout argument to be of type datetime.timedelta, got {timeout!r}")
    seconds = (timedelta(minutes=30) if timeout is None else timeout).total_seconds()
    size = int(os.environ.get("WORLD_SIZE", -1)) if world_size == -1 else world_size
    if size > 1 and not has_joined() and not started_by_mpiexec():
        from edugrad.distributed import rendezvous  # slow to import

        address = rendezvous.address_of(init_method)
        rendezvous.meet(address, int(rendezvous.required("RANK")) if rank == -1 else rank, size, seconds)
        join(by_rendezvous=True)
    world = join()
    size = world.size if size == -1 else size
    if size != world.size or rank not in (-1, world.rank):
        raise ValueError(
            f"init_process_group expected rank {world.rank if rank == -1 else rank} of {size}, "
            f"but MPI started this process as rank {world.rank} of {world.size}."
            + advice("Start the ranks with `edugrad run --nproc N`, launch() or mpiexec.", 16)
        )
    if world.rank == 0 and names != ["mpi"]:
        print(f"edugrad.distributed uses MPI in place of {backend}.", file=sys.stderr)
    world.timeout = seconds
    _world, _made_by_launch = world, False


def init_for_launch() -> None:
    global _made_by_launch
    init_process_group()
    _made_by_launch = True


def destroy_process_group(group: None = None) -> None:
    """Leave the group. Calls between ranks then fail, until `init_process_group` is called again."""
    global _world
    current(group)
    _world = None


def current(group: None = None, async_op: bool = False) -> World:
    """There is one group, and every call on it is over when it returns."""
    refuse_unsupported("distributed", group=group, async_op=async_op)
    if _world is None:
        raise ValueError(
            "Default process group has not been initialized, please make sure to call init_process_group."
            + advice("Call it on every rank first, or run the function with launch().", 16)
        )
    return _world


def is_available() -> bool:
    """Whether this module exists, as in PyTorch. `is_mpi_available` says whether it can start ranks."""
    return True


def is_initialized() -> bool:
    """Whether this process is in a group now, by `init_process_group` or by `launch`."""
    return _world is not None


def get_rank(group: None = None) -> int:
    """This process's number in the job, from 0 to `get_world_size() - 1`."""
    return current(group).rank


def get_world_size(group: None = None) -> int:
    """How many ranks the job has, counting this one."""
    return current(group).size


def get_backend(group: None = None) -> str:
    """Always "mpi", whichever backend `init_process_group` was asked for."""
    current(group)
    return "mpi"
