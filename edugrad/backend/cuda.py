"""The only code that names CuPy. It is imported when a GPU is first asked for."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np

_INSTEAD = "device='sim' is a simulated GPU that needs no hardware."


def cupy() -> Any:
    return importlib.import_module("cupy")


def device_count() -> int:
    try:
        return int(cupy().cuda.runtime.getDeviceCount())
    except (ImportError, RuntimeError):  # no CuPy, or no driver
        return 0


def require_device(index: int) -> None:
    try:
        cupy()
    except ImportError:
        # The type and first words are those of PyTorch's CPU build.
        raise AssertionError(
            "edugrad is not compiled with CUDA enabled: it needs CuPy for that. "
            f"Install cupy-cuda12x or cupy-cuda13x to match your driver. {_INSTEAD}"
        ) from None
    if device_count() == 0:
        raise RuntimeError(
            f"No CUDA GPUs are available: CuPy is installed but finds no GPU or driver. {_INSTEAD}"
        )
    if index >= device_count():
        raise RuntimeError(
            f"CUDA error: invalid device ordinal {index}; this machine has {device_count()} GPU(s)"
        )


def erf(array: Any) -> Any:
    return importlib.import_module("cupyx.scipy.special").erf(array)


def pinned_copy(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    if device_count() == 0:
        raise RuntimeError(
            "pin_memory requires a CUDA GPU: no pinned memory allocator is available on this system"
        )
    pinned: np.ndarray[Any, Any] = importlib.import_module("cupyx").empty_pinned(array.shape, array.dtype)
    pinned[...] = array
    return pinned


def is_pinned(array: Any) -> bool:
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return type(array).__name__ == "PinnedMemoryPointer"
