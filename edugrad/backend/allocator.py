"""Ask glibc to keep freed memory for the next array, as PyTorch does on a GPU.

By default it hands each large block back to the system, and the next array pays a page fault for every 4 KiB
that it touches. The setting holds for the whole process: see docs/performance.md.
"""

from __future__ import annotations

import ctypes
import os
import sys

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h
LARGEST_KEPT_BLOCK = 32 * 2**20  # the most that glibc accepts
MOST_KEPT_FREE = 256 * 2**20


def keep_freed_memory() -> bool:
    """Whether the setting was made. It is not if the user declines, or has tuned malloc already."""
    tuned = "glibc.malloc" in os.environ.get("GLIBC_TUNABLES", "") or any(
        f"MALLOC_{name}_THRESHOLD_" in os.environ for name in ("TRIM", "MMAP")
    )
    if sys.platform != "linux" or tuned or os.environ.get("EDUGRAD_KEEP_MEMORY") == "0":
        return False
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "gnu_get_libc_version"):
        return False
    return bool(
        libc.mallopt(M_MMAP_THRESHOLD, LARGEST_KEPT_BLOCK) and libc.mallopt(M_TRIM_THRESHOLD, MOST_KEPT_FREE)
    )
