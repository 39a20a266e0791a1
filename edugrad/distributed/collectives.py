"""Moving tensors between ranks. Results are written in place, and autograd records none of it."""

from __future__ import annotations

import enum
import math
from typing import Any

import numpy as np

from edugrad import halves
from edugrad._tensor import Tensor
from edugrad.distributed.group import current
from edugrad.distributed.world import World
from edugrad.errors import leaves_out
from edugrad.ops.creation import from_numpy

Values = np.ndarray[Any, Any]


class ReduceOp(enum.Enum):
    """How `all_reduce` combines the ranks' elements: SUM, AVG (for floats only), PRODUCT, MIN or MAX."""

    SUM = "SUM"
    AVG = "AVG"
    PRODUCT = "PROD"
    MIN = "MIN"
    MAX = "MAX"


def all_reduce(
    tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: None = None, async_op: bool = False
) -> None:
    """Combine the ranks' tensors, element by element, and give every rank the result."""
    world, values = current(group, async_op), read(tensor)
    with world.meeting(f"all_reduce({describe(tensor)}, {op.name})") as comm:
        comm.Allreduce(world.mpi.IN_PLACE, values, mpi_operation(world, op, values))
    write(tensor, values / world.size if op is ReduceOp.AVG else values)


@leaves_out(group_src=None)
def broadcast(tensor: Tensor, src: int, group: None = None, async_op: bool = False) -> None:
    """Give every rank the values that rank `src` has."""
    world, values = current(group, async_op), read(tensor)
    require_rank(world, src)
    with world.meeting(f"broadcast({describe(tensor)}, src={src})") as comm:
        comm.Bcast(values, src)
    if world.rank != src:
        write(tensor, values)


def all_gather(tensor_list: list[Tensor], tensor: Tensor, group: None = None, async_op: bool = False) -> None:
    """On every rank, fill `tensor_list[r]` with the tensor of rank `r`."""
    world, values = current(group, async_op), read(tensor)
    wanted = [(values.size, tensor.dtype)] * world.size
    if [(each.numel(), each.dtype) for each in tensor_list] != wanted:
        raise RuntimeError(
            f"all_gather: invalid tensor list, expected one {describe(tensor)} tensor "
            f"for each of {world.size} ranks"
        )
    rows = np.empty((world.size, values.size), values.dtype)
    with world.meeting(f"all_gather({describe(tensor)})") as comm:
        comm.Allgather(values, rows)
    for each, row in zip(tensor_list, rows):
        write(each, row)


@leaves_out(timeout=None)
def barrier(group: None = None, async_op: bool = False, device_ids: object = None) -> None:
    """Wait until every rank is here."""
    with current(group, async_op).meeting("barrier()"):
        pass


@leaves_out(group_dst=None)
def send(tensor: Tensor, dst: int, group: None = None, tag: int = 0) -> None:
    """Wait until rank `dst` calls `recv`, and hand it the values."""
    world, values = current(group), read(tensor)
    require_rank(world, dst, another=True)
    what = f"({describe(tensor)}, tag={tag})"
    with world.meeting(f"send{what}", dst, answer=f"recv{what}") as comm:
        comm.Send(values, dst)


@leaves_out(group_src=None)
def recv(tensor: Tensor, src: int | None = None, group: None = None, tag: int = 0) -> int:
    """Fill `tensor` with what rank `src` sends, or any rank. Returns the sender."""
    world, values = current(group), read(tensor)
    what = f"({describe(tensor)}, tag={tag})"
    if src is None:
        src = first_sender(world, f"send{what}")
    require_rank(world, src, another=True)
    with world.meeting(f"recv{what}", src, answer=f"send{what}") as comm:
        comm.Recv(values, src)
    write(tensor, values)
    return src


def first_sender(world: World, call: str) -> int:
    """A rank that has reached `call`. If all are waiting at other calls, any will do to report that."""

    def calls() -> list[str | None]:
        return [world.next_call(rank) for rank in world.others]

    world.wait(lambda: call in calls() or all(calls()), f"any rank at {call}")
    return next((rank for rank in world.others if world.next_call(rank) == call), max(world.others or [0]))


def read(tensor: Tensor) -> Values:
    """A flat copy in main memory, which is what MPI can send. It has no halves, so they go as float32."""
    if not isinstance(tensor, Tensor):
        raise TypeError(f"Ranks exchange tensors, but got {type(tensor).__name__}. Wrap it in tensor().")
    return (tensor.detach().float() if halves.is_half(tensor) else tensor).numpy(force=True).flatten()


def write(tensor: Tensor, values: Values) -> None:
    tensor.data.copy_(from_numpy(values.reshape(tensor.shape)))


def describe(values: Tensor | Values) -> str:
    return f"{math.prod(values.shape)} x {values.dtype.name}"


def mpi_operation(world: World, op: ReduceOp, values: Values) -> Any:
    if op is ReduceOp.AVG and values.dtype.kind != "f":
        raise RuntimeError(f"ReduceOp.AVG needs a floating point tensor, but got {values.dtype}")
    if values.dtype == bool:
        return world.mpi.LOR if op in (ReduceOp.SUM, ReduceOp.MAX) else world.mpi.LAND
    return world.mpi.SUM if op is ReduceOp.AVG else getattr(world.mpi, op.value)


def require_rank(world: World, rank: int, another: bool = False) -> None:
    if rank not in range(world.size):
        raise ValueError(f"Invalid rank {rank!r}: this job has ranks 0 to {world.size - 1}")
    if another and rank == world.rank:
        raise ValueError(f"Invalid rank {rank}: a rank cannot send to itself or receive from itself")
