"""A real GPU's memory. CuPy's pool is the caching allocator, and this adds peaks and PyTorch's error."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from edugrad.backend import cuda
from edugrad.backend.caching_allocator import SMALLEST_BLOCK
from edugrad.backend.devices import device
from edugrad.backend.out_of_memory import out_of_memory


class Pool:
    """CuPy's pool, under the names of a `CachingAllocator`. Its GPU must be the current one."""

    def __init__(self, index: int) -> None:
        self.where, self.xp = device("cuda", index), cuda.cupy()
        self.pool = self.xp.get_default_memory_pool()
        self.peak_allocated = self.peak_reserved = self.at_most_allocated = 0

    @property
    def allocated(self) -> int:
        return int(self.pool.used_bytes())

    @property
    def reserved(self) -> int:
        return int(self.pool.total_bytes())

    @property
    def capacity(self) -> int:
        return int(self.pool.get_limit() or self.xp.cuda.runtime.memGetInfo()[1])

    @capacity.setter
    def capacity(self, nbytes: int) -> None:
        self.pool.set_limit(size=nbytes)

    @property
    def available(self) -> int:
        """Other programs, and the driver itself, have memory on the same GPU."""
        return max(min(int(self.xp.cuda.runtime.memGetInfo()[0]), self.capacity - self.reserved), 0)

    def allocate(self, nbytes: int, is_ours: Callable[[], bool]) -> Any:
        try:
            pointer = self.pool.malloc(nbytes)
        except self.xp.cuda.memory.OutOfMemoryError:
            if not is_ours():  # a program's own use of CuPy
                raise
            raise out_of_memory(
                self.where,
                tried=nbytes,
                capacity=self.capacity,
                free=self.available,
                allocated=self.allocated,
                reserved=self.reserved,
            ) from None
        self.at_most_allocated += nbytes + SMALLEST_BLOCK
        if self.at_most_allocated > self.peak_allocated:  # the pool may have to count its blocks to answer
            self.at_most_allocated = self.allocated
            self.peak_allocated = max(self.peak_allocated, self.at_most_allocated)
        self.peak_reserved = max(self.peak_reserved, self.reserved)
        return pointer

    def empty_cache(self) -> None:
        if self.reserved:
            self.pool.free_all_blocks()

    def reset_peaks(self) -> None:
        self.peak_allocated, self.peak_reserved = self.allocated, self.reserved
        self.at_most_allocated = self.peak_allocated


pool_of = functools.cache(Pool)


@functools.cache
def watch(is_ours: Callable[[], bool]) -> None:
    """Have CuPy allocate through `Pool`, unless the program has given it an allocator of its own."""
    xp = cuda.cupy()
    current_index = xp.cuda.runtime.getDevice
    if xp.cuda.get_allocator() == xp.get_default_memory_pool().malloc:
        xp.cuda.set_allocator(lambda nbytes: pool_of(current_index()).allocate(nbytes, is_ours))
