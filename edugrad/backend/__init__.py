"""From a device to the module that makes its arrays: NumPy, CuPy, or the simulator.

Kernels never name an array library. They ask `array_module(array)`, which by custom is called `xp`.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
from numpy import asarray, ndarray  # named directly, since `np.name` is a slow look-up

from edugrad.backend import cuda, cuda_memory, sim
from edugrad.backend.coo import CooArray
from edugrad.backend.devices import CPU, DeviceLike, device, spelled_out
from edugrad.backend.stand_in import StandIn
from edugrad.dtypes import HALF_CODES, PYTHON_NUMBERS, converted
from edugrad.errors import advice, quiet
from edugrad.layout import Geometry

Array = Any  # a NumPy, CuPy or simulated array

_NOTHING_TO_SELECT = nullcontext()
_ON_HOST = (ndarray, np.generic, bool, int, float)
_ON_CPU = (*_ON_HOST, StandIn)


def resolve(given: DeviceLike | None) -> device:
    """The device that a `device=` argument names, once it is known to exist."""
    where = CPU if given is None else device(given)
    if where.type == "cpu":
        return CPU
    index = where.index or 0
    (cuda if where.type == "cuda" else sim).require_device(index)
    return device(where.type, index)


def locate(given: DeviceLike | None) -> device:
    """`resolve`, once this thread's default device and current GPU are filled in."""
    where = resolve(spelled_out(given))
    if where.type == "cuda":
        cuda_memory.watch(gpu_is_selected)
    return where


def device_of(array: Array) -> device:
    if isinstance(array, _ON_CPU):
        return CPU
    if isinstance(array, CooArray):
        return device_of(array.values)
    return array.device if isinstance(array, sim.SimArray) else device("cuda", array.device.id)


def module_for(where: device) -> Any:
    if where.type == "cpu":
        return np
    return cuda.cupy() if where.type == "cuda" else sim.SimModule()


def array_module(array: Array) -> Any:
    """The library whose functions work on this array: NumPy, CuPy, or the simulator that stands in for it."""
    if type(array) is ndarray:
        return np
    return array.module if isinstance(array, StandIn) else module_for(device_of(array))


def compute(kernel: Callable[..., Array], arrays: Any, options: dict[str, Any], order: str) -> Array:
    """Run a kernel with NumPy's warnings off. Its inputs are a list, or `halves.Widened`, which rounds."""
    if type(arrays) is list:
        result = quiet().run(kernel, *arrays, **options)
    else:
        result = quiet().run(arrays.run, kernel, options)
    if type(result) is ndarray:
        return asarray(result, None, order)  # type: ignore[call-overload]
    return as_array(result, order)


def as_array(result: Array, order: str) -> Array:
    """A kernel's result in the given memory order, and an array even where NumPy returned a scalar."""
    if isinstance(result, _ON_HOST):
        return asarray(result, None, order)  # type: ignore[call-overload]
    if isinstance(result, CooArray):
        return result
    with selected(device_of(result)):  # or asarray would fetch it to the current device
        return array_module(result).asarray(result, order=order)


def selected(where: device) -> AbstractContextManager[Any]:
    """CuPy allocates and computes on the current GPU, so make `where` current."""
    if where.type == "cpu":
        return _NOTHING_TO_SELECT
    return _noted(cuda.cupy().cuda.Device(where.index) if where.type == "cuda" else sim.selected(where))


def gpu_is_selected() -> bool:
    """Whether this thread is inside `selected` for a real or simulated GPU, as each kernel on one is."""
    return _selections.depth > 0


class _Selections(threading.local):
    depth = 0


_selections = _Selections()


@contextmanager
def _noted(selection: AbstractContextManager[Any]) -> Iterator[None]:
    _selections.depth += 1
    try:
        with selection:
            yield
    finally:
        _selections.depth -= 1


def to_numpy(array: Array) -> ndarray[Any, Any]:
    return asarray(array) if isinstance(array, _ON_HOST) else array.get(order="A")


def move(array: Array, where: device) -> Array:
    """The array itself if it is on that device already, or else a copy there."""
    if device_of(array) == where:
        return array
    host = to_numpy(array)
    if where == CPU:
        return host
    with selected(where):
        return module_for(where).asarray(host, blocking=True)


def start_upload(array: Array, where: device) -> Array:
    """`move`, without waiting for the copy to arrive. A pinned array must not change until it has."""
    if device_of(array) != CPU or where == CPU:
        return move(array, where)
    with selected(where):
        return module_for(where).asarray(array, blocking=False)


def are_alike(arrays: list[Array]) -> bool:
    """Whether these are CPU arrays all of float32 or of float64, and perhaps Python numbers after them."""
    dtype = None
    for x in arrays:
        if type(x) is ndarray and (dtype is None or x.dtype is dtype):
            dtype = x.dtype
        elif dtype is None or type(x) not in PYTHON_NUMBERS:
            return False
    return dtype is not None and dtype.char in "fd"


def common_device(arrays: list[Array]) -> device:
    """The device on which an operator runs. Numbers and 0-d CPU arrays go anywhere."""
    found = [device_of(array) for array in arrays]
    binding = [
        where
        for where, array in zip(found, arrays, strict=True)
        if where != CPU or getattr(array, "shape", ()) != ()
    ]
    for where in binding:
        if where != binding[0]:
            raise RuntimeError(
                "Expected all tensors to be on the same device, "
                f"but found at least two devices, {binding[0]} and {where}!"
                + advice("Move one with x = x.to(device); to() returns a new tensor.", 3)
            )
    return binding[0] if binding else CPU


def strided_view(storage: Array, geometry: Geometry) -> Array:
    """An array that reads a flat buffer through a geometry. Array libraries count in bytes."""
    shape, strides, offset = geometry
    itemsize = storage.itemsize
    byte_strides = tuple([stride * itemsize for stride in strides])
    byte_offset = 0 if 0 in shape else offset * itemsize
    if type(storage) is ndarray:
        return ndarray(shape, storage.dtype, storage, byte_offset, byte_strides)
    return array_module(storage).ndarray(shape, storage.dtype, storage.data + byte_offset, byte_strides)


def flat_buffer(array: Array, length: int) -> Array:
    """The `length` slots of memory that start at an array's first element."""
    if array.flags.c_contiguous:
        return array.reshape(-1)
    if type(array) is ndarray:
        return np.lib.stride_tricks.as_strided(array, (length,), (array.itemsize,))
    return strided_view(array, Geometry((length,), (1,)))


def address(array: Array) -> int:
    return int(array.ctypes.data if type(array) is ndarray else array.data.ptr)


def cast(array: Array, numpy_dtype: Any) -> Array:
    """The array itself if it has that dtype, or else a copy on the same device."""
    if array.dtype == numpy_dtype:
        return array
    with selected(device_of(array)):
        return quiet().run(converted, array, numpy_dtype)


def extremes(indices: Array) -> tuple[int, int]:
    """The least and greatest index, for a check of bounds that CuPy would not make. It waits for the GPU."""
    if type(indices) is ndarray:
        return int(indices.min()), int(indices.max())
    with selected(device_of(indices)):
        lowest, highest = array_module(indices).stack([indices.min(), indices.max()]).tolist()
    return lowest, highest


def add_at(target: Array, key: Any, values: Array) -> None:
    """`target[key] += values` with repeats. A GPU's threads can add safely only to 4 or 8 bytes at once."""
    xp = array_module(target)
    if xp is np or target.itemsize >= 4:
        xp.add.at(target, key, values)
    else:
        wide = target.astype(np.int32)
        xp.add.at(wide, key, values.astype(np.int32))
        target[...] = wide


def accumulate_at(target: Array, key: Any, values: Array) -> None:
    """`add_at`, with halves summed in float32: their own sums would stall."""
    if target.dtype.char not in HALF_CODES:
        return add_at(target, key, values)
    wide = target.astype(np.float32)
    add_at(wide, key, values.astype(np.float32))
    target[...] = wide


def erf(array: Array) -> Array:
    if (where := device_of(array)) != CPU:
        return (cuda if where.type == "cuda" else sim).erf(array)
    from scipy.special import erf  # slow to import, and seldom needed

    return array_module(array).asarray(erf(array))


def uniform(shape: tuple[int, ...], seed: int, where: device) -> Array:
    """Random float32 numbers in [0, 1), which a GPU draws by itself."""
    with selected(where):
        return (cuda if where.type == "cuda" else sim).uniform(shape, seed)
