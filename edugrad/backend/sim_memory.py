"""Charges each simulated array to its device's allocator, for as long as its NumPy memory lives."""

from __future__ import annotations

import math
import os
import threading
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import zip_longest
from typing import Any

import numpy as np

from edugrad.backend.caching_allocator import Block, CachingAllocator, segment_size
from edugrad.backend.devices import device
from edugrad.backend.out_of_memory import OutOfMemoryError, out_of_memory

DEFAULT_CAPACITY = 80 * 2**30
FACTORIES = ("empty", "full", "ones", "zeros")


class _Lease(weakref.ref):
    """A block, and a weak reference to the array that it was given to."""

    __slots__ = ("allocator", "block", "key")
    allocator: CachingAllocator
    block: Block
    key: int


_allocators: dict[device, CachingAllocator] = {}
_leases: dict[int, _Lease] = {}  # by the array's id
_ended: deque[_Lease] = deque()  # an array can die in the middle of an allocation, so its block waits here
_lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@contextmanager
def allocator_of(where: device) -> Iterator[CachingAllocator]:
    """A device's allocator, up to date and for this thread alone."""
    with _lock:
        yield _settled(where)


def charge(memory: np.ndarray[Any, Any], where: device) -> None:
    """Allocate a block for the array that owns this memory, unless it has one. So views cost nothing."""
    owner: Any = memory
    while getattr(owner, "base", None) is not None:
        owner = owner.base
    with _lock:
        allocator = _settled(where)
        if id(owner) in _leases or not owner.nbytes:
            return
        block = allocator.allocate(owner.nbytes)
        if block is None:
            raise no_room(owner.nbytes, where)
        lease = _leases[id(owner)] = _Lease(owner, _ended.append)
        lease.allocator, lease.block, lease.key = allocator, block, id(owner)


def refuse_beyond_capacity(name: str, args: tuple[Any, ...], kwargs: dict[str, Any], where: device) -> None:
    """Arrays are charged once NumPy has made them. One that can never fit must not fill the host first."""
    nbytes = _bytes_foreseen(name, args, kwargs)
    if nbytes > (_allocators[where].capacity if where in _allocators else DEFAULT_CAPACITY):
        raise no_room(nbytes, where)


def _bytes_foreseen(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> int:
    """The size of the result, for the calls that can make a huge array out of small ones. Otherwise 0."""
    if name in FACTORIES and args:
        dtype = kwargs.get("dtype", args[-1] if len(args) > 1 + (name == "full") else None)
        return math.prod(map(int, np.ravel(args[0]))) * np.dtype(dtype).itemsize
    name = name.removeprefix("ndarray.").strip("_")
    if len(args) != 2 or kwargs or not all(type(each) is np.ndarray and each.ndim > 1 for each in args):
        return 0
    a, b = args
    if name == "matmul":
        sizes = [
            *map(max, zip_longest(a.shape[-3::-1], b.shape[-3::-1], fillvalue=1)),
            a.shape[-2],
            b.shape[-1],
        ]
    elif name in ("add", "sub", "subtract", "mul", "multiply", "truediv", "divide"):
        sizes = [*map(max, zip_longest(a.shape[::-1], b.shape[::-1], fillvalue=1))]
    else:
        return 0
    return math.prod(sizes) * a.itemsize if a.size and b.size else 0


def no_room(nbytes: int, where: device) -> OutOfMemoryError:
    with allocator_of(where) as allocator:
        allocator.empty_cache()
        return out_of_memory(
            where,
            tried=segment_size(nbytes),
            capacity=allocator.capacity,
            free=allocator.available,
            allocated=allocator.allocated,
            reserved=allocator.reserved,
        )


def _settled(where: device) -> CachingAllocator:
    while _ended:
        lease = _ended.popleft()
        del _leases[lease.key]
        lease.allocator.free(lease.block)
    return _allocators.get(where) or _allocators.setdefault(where, CachingAllocator(DEFAULT_CAPACITY))
