"""The backend's way to CuPy, which is imported when a GPU is first asked for."""

from __future__ import annotations

import ctypes
import functools
import importlib.util
import sys
import threading
from typing import Any

import numpy as np

_INSTEAD = "device='sim' is a simulated GPU that needs no hardware."
_load = functools.cache(ctypes.CDLL)  # every `device=` argument asks for the driver
_streams = threading.local()  # of random numbers, by device


def cupy() -> Any:
    return importlib.import_module("cupy")


def has_driver() -> bool:
    """Importing CuPy takes a second, so look for NVIDIA's driver first."""
    try:
        _load("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def device_count() -> int:
    """How many real GPUs CuPy can reach: 0 with no driver, or with no CuPy."""
    try:
        return int(cupy().cuda.runtime.getDeviceCount()) if has_driver() else 0
    except (ImportError, RuntimeError):  # no CuPy, or a driver with no GPU
        return 0


def require_device(index: int) -> None:
    """Raise an error that says what is missing, unless there is a GPU with this number."""
    count = device_count()
    if index < count:
        return
    if count:
        raise RuntimeError(f"CUDA error: invalid device ordinal {index}; this machine has {count} GPU(s)")
    if importlib.util.find_spec("cupy") is None:
        # The type and first words are those of PyTorch's CPU build.
        raise AssertionError(
            "edugrad is not compiled with CUDA enabled: it needs CuPy for that. "
            f"Install cupy-cuda12x[ctk] or cupy-cuda13x[ctk] to match your driver. {_INSTEAD}"
        )
    if not has_driver():
        raise RuntimeError(f"Found no NVIDIA driver on your system, though CuPy is installed. {_INSTEAD}")
    raise RuntimeError(
        "No CUDA GPUs are available: there is a driver, but CuPy finds no GPU. "
        f"`python -c 'import cupy; cupy.show_config()'` says why. {_INSTEAD}"
    )


def try_out(index: int) -> str:
    """The name of a GPU, once it has run a kernel and a product. Those need NVRTC and cuBLAS."""
    require_device(index)
    xp = cupy()
    with xp.cuda.Device(index):
        twos = xp.ones((2, 2), np.float32) + 1
        if (product := (twos @ twos).tolist()) != [[8, 8], [8, 8]]:
            raise RuntimeError(f"cuda:{index} multiplied two matrices of twos and got {product}")
    return name(index)


def name(index: int) -> str:
    return str(cupy().cuda.runtime.getDeviceProperties(index)["name"].decode())


def uniform(shape: tuple[int, ...], seed: int) -> Any:
    """Random float32 numbers in [0, 1), drawn on the current GPU. Philox costs next to nothing to reseed."""
    xp, streams = cupy(), vars(_streams)
    name = str(xp.cuda.Device().id)
    if name not in streams:
        curand = importlib.import_module("cupy_backends.cuda.libs").curand  # the attribute loads the library
        streams[name] = xp.random.RandomState(seed, curand.CURAND_RNG_PSEUDO_PHILOX4_32_10)
    streams[name].seed(seed)
    return streams[name].random_sample(shape, np.float32)


def erf(array: Any) -> Any:
    return importlib.import_module("cupyx.scipy.special").erf(array)


def pinned_copy(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """An ordinary NumPy array, over host memory that the driver has locked in place."""
    if device_count() == 0:
        raise RuntimeError(
            "Cannot access accelerator device when none is available: pin_memory requires a CUDA GPU"
        )
    pinned: np.ndarray[Any, Any] = importlib.import_module("cupyx").empty_pinned(array.shape, array.dtype)
    pinned[...] = array
    return pinned


def is_pinned(array: Any) -> bool:
    """Follow a chain of views down to whatever owns the memory."""
    while isinstance(array, np.ndarray | memoryview):
        array = array.base if isinstance(array, np.ndarray) else array.obj
    return type(array).__name__ == "PinnedMemoryPointer"
