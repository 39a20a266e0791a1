"""The functions of `edugrad.cuda` that ask about a device's memory. They take a simulated device too."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from contextlib import contextmanager

from edugrad import backend
from edugrad.backend import DeviceLike, cuda, cuda_memory, sim, sim_memory
from edugrad.backend.caching_allocator import CachingAllocator


def memory_allocated(device: DeviceLike | None = None) -> int:
    """The bytes that live tensors take on a device, such as "sim". The default is the GPU, if any."""
    with _allocator(device) as allocator:
        return allocator.allocated


def max_memory_allocated(device: DeviceLike | None = None) -> int:
    """The most that `memory_allocated` has been since `reset_peak_memory_stats`."""
    with _allocator(device) as allocator:
        return allocator.peak_allocated


def memory_reserved(device: DeviceLike | None = None) -> int:
    """The bytes taken from the driver: those allocated, and those kept for the next tensors."""
    with _allocator(device) as allocator:
        return allocator.reserved


def max_memory_reserved(device: DeviceLike | None = None) -> int:
    """The most that `memory_reserved` has been since `reset_peak_memory_stats`."""
    with _allocator(device) as allocator:
        return allocator.peak_reserved


def reset_peak_memory_stats(device: DeviceLike | None = None) -> None:
    """Start both peaks again from the present figures."""
    with _allocator(device) as allocator:
        allocator.reset_peaks()


def mem_get_info(device: DeviceLike | None = None) -> tuple[int, int]:
    """The free bytes and the capacity, as the driver sees them: what is reserved is not free."""
    with _allocator(_existing("cuda" if device is None else device)) as allocator:
        return allocator.available, allocator.capacity


def empty_cache() -> None:
    """Hand back the memory that is reserved and wholly unused, on every device. No tensor is freed."""
    for kind, count in (("cuda", cuda.device_count()), ("sim", sim.DEVICE_COUNT)):
        for index in range(count):
            with _allocator(backend.device(kind, index)) as allocator:
                allocator.empty_cache()


def set_capacity(nbytes: int | None, device: DeviceLike = "sim") -> None:
    """Let a device reserve no more than this. None takes the limit away. PyTorch has no such function."""
    if nbytes is not None and operator.index(nbytes) <= 0:
        raise ValueError(f"a capacity is a positive number of bytes, or None for no limit, but got {nbytes}")
    where = _existing(device)
    with _allocator(where) as allocator:
        allocator.empty_cache()
        allocator.capacity = int(nbytes or (sim_memory.DEFAULT_CAPACITY if where.type == "sim" else 0))


@contextmanager
def _allocator(given: DeviceLike | None) -> Iterator[CachingAllocator | cuda_memory.Pool]:
    where = backend.device("cuda" if given is None else given)
    if where.type == "sim":
        with sim_memory.allocator_of(backend.locate(where)) as allocator:
            yield allocator
    elif cuda.device_count() == 0:
        yield CachingAllocator(capacity=0)  # with no GPU, every figure is 0
    else:
        where = _existing(where)
        with backend.selected(where):
            yield cuda_memory.pool_of(where.index)


def _existing(given: DeviceLike) -> backend.device:
    where = backend.locate(given)
    if where == backend.CPU:
        raise ValueError(f"Expected a cuda device, or a simulated one, but got: {given}")
    return where
