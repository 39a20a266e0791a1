"""A caching allocator, with the rules and sizes of PyTorch's. It keeps the books, and holds no data.

Asking a GPU's driver for memory is slow. So the allocator *reserves* large segments, *allocates* a block of
one to each tensor, and keeps a block that comes back for the next tensor.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

MiB = 2**20
SMALLEST_BLOCK = 512
LARGEST_SMALL_BLOCK = MiB  # small and large blocks never share a segment


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def segment_size(block_size: int) -> int:
    """How much to ask the driver for, when no free block is large enough."""
    if block_size <= LARGEST_SMALL_BLOCK:
        return 2 * MiB
    return 20 * MiB if block_size < 10 * MiB else round_up(block_size, 2 * MiB)


@dataclass(eq=False)
class Segment:
    """A stretch of memory from the driver. It can go back only as a whole."""

    size: int
    for_small_blocks: bool
    gaps: dict[int, int]  # the size of each free block, by where it starts


class Block(NamedTuple):
    segment: Segment
    start: int
    size: int


class CachingAllocator:
    """The memory of one device. `allocated` is what tensors use, and `reserved` adds the free blocks."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.segments: list[Segment] = []
        self.allocated = self.reserved = self.peak_allocated = self.peak_reserved = 0

    @property
    def available(self) -> int:
        """What the driver could still give."""
        return max(self.capacity - self.reserved, 0)

    def allocate(self, nbytes: int) -> Block | None:
        """A block of at least this size, or None if the device has no room for one."""
        size = round_up(nbytes, SMALLEST_BLOCK)
        gap = self.best_gap(size) or self.reserve(size)
        if gap is None:
            return None
        segment, start, room = gap
        del segment.gaps[start]
        if room - size > (0 if segment.for_small_blocks else LARGEST_SMALL_BLOCK):
            segment.gaps[start + size] = room - size
        else:
            size = room  # no block of this segment's kind would fit in the rest
        self.allocated += size
        self.peak_allocated = max(self.peak_allocated, self.allocated)
        return Block(segment, start, size)

    def best_gap(self, size: int) -> Block | None:
        """The smallest free block that is large enough."""
        best = None
        for segment in self.segments:
            if segment.for_small_blocks == (size <= LARGEST_SMALL_BLOCK):
                for start, room in segment.gaps.items():
                    if room >= size and (best is None or room < best.size):
                        best = Block(segment, start, room)
        return best

    def reserve(self, block_size: int) -> Block | None:
        """Get a new segment from the driver, if need be by handing back the unused ones first."""
        size = segment_size(block_size)
        if size > self.available:
            self.empty_cache()
        if size > self.available:
            return None
        self.segments.append(Segment(size, block_size <= LARGEST_SMALL_BLOCK, {0: size}))
        self.reserved += size
        self.peak_reserved = max(self.peak_reserved, self.reserved)
        return Block(self.segments[-1], 0, size)

    def free(self, block: Block) -> None:
        """The block stays reserved, and is joined to the free blocks on either side of it."""
        segment, start, size = block
        self.allocated -= size
        size += segment.gaps.pop(start + size, 0)
        before = next((other for other, room in segment.gaps.items() if other + room == start), start)
        segment.gaps[before] = start - before + size

    def empty_cache(self) -> None:
        """Hand back each segment in which no block is in use."""
        self.segments = [segment for segment in self.segments if segment.gaps.get(0) != segment.size]
        self.reserved = sum(segment.size for segment in self.segments)

    def reset_peaks(self) -> None:
        self.peak_allocated, self.peak_reserved = self.allocated, self.reserved
