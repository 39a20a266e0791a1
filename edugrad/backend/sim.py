"""A simulated GPU: NumPy does the work, behind a wall that refuses what CuPy refuses.

Its arrays never mix with NumPy's or with another device's, and never become NumPy arrays implicitly.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partialmethod
from types import SimpleNamespace
from typing import Any

import numpy as np

from edugrad.backend.devices import device

DEVICE_COUNT = 8
MISSING_NAMES = {"errstate", "ctypes", "flat"}
MISSING_KEYWORDS = {"where", "initial"}


def require_device(index: int) -> None:
    if index >= DEVICE_COUNT:
        raise RuntimeError(f"invalid device ordinal {index}; there are {DEVICE_COUNT} simulated devices")


@dataclass(frozen=True)
class SimPointer:
    """An address in a simulated device's memory."""

    allocation: np.ndarray[Any, Any]
    ptr: int

    def __add__(self, nbytes: int) -> SimPointer:
        return SimPointer(self.allocation, self.ptr + nbytes)


class SimArray:
    __array_ufunc__ = None  # NumPy's operators step aside, and its functions refuse

    def __init__(self, memory: np.ndarray[Any, Any], where: device) -> None:
        self._memory = memory
        self.device = where

    def get(self, order: Any = "C") -> np.ndarray[Any, Any]:
        """Copy to the host."""
        return self._memory.copy(order)

    @property
    def data(self) -> SimPointer:
        return SimPointer(self._memory, self._memory.ctypes.data)

    @property
    def flags(self) -> SimpleNamespace:
        flags = self._memory.flags
        return SimpleNamespace(c_contiguous=flags.c_contiguous, f_contiguous=flags.f_contiguous)

    def __array__(self, *args: object, **kwargs: object) -> Any:
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Use .get() to copy to the host")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in MISSING_NAMES:
            raise AttributeError(f"a device array has no attribute {name!r}")
        found = getattr(self._memory, name)
        return _OnDevice(found, self.device, self) if callable(found) else _enclose(found, self.device)

    def _operator(self, name: str, *args: Any) -> Any:
        return _OnDevice(getattr(self._memory, name), self.device, self)(*args)


_BINARY = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or", "xor"]
_OTHER = [
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
    "neg",
    "abs",
    "invert",
    "getitem",
    "setitem",
    "len",
    "bool",
    "int",
    "float",
]
for _name in [prefix + name for name in _BINARY for prefix in ("", "r", "i")] + _OTHER:
    setattr(SimArray, f"__{_name}__", partialmethod(SimArray._operator, f"__{_name}__"))


class SimModule:
    """What `cupy` is to a GPU."""

    def __init__(self, where: device) -> None:
        self.device = where

    def asarray(self, data: Any, dtype: Any = None, order: Any = None) -> SimArray:
        """The one way in from the host."""
        if isinstance(data, SimArray):
            return _OnDevice(np.asarray, self.device, data)(data, dtype, order)
        return SimArray(np.array(data, dtype, order=order or "K"), self.device)

    def ndarray(self, shape: Any, dtype: Any, memptr: SimPointer, strides: Any) -> SimArray:
        start = memptr.allocation
        skipped = (memptr.ptr - start.ctypes.data) // start.itemsize
        start = np.lib.stride_tricks.as_strided(start, (skipped + 1,), (start.itemsize,))[skipped:]
        return SimArray(np.lib.stride_tricks.as_strided(start, shape, strides), self.device)

    def __getattr__(self, name: str) -> Any:
        if name in MISSING_NAMES:
            raise AttributeError(f"a device's array module has no attribute {name!r}")
        found = getattr(np, name)
        return _OnDevice(found, self.device) if callable(found) and not isinstance(found, type) else found


class _OnDevice:
    """A NumPy function or method that takes and returns the arrays of one device."""

    def __init__(self, function: Callable[..., Any], where: device, owner: SimArray | None = None) -> None:
        self.function, self.device, self.owner = function, where, owner

    def __getattr__(self, name: str) -> _OnDevice:
        return _OnDevice(getattr(self.function, name), self.device)  # as in add.at

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        for keyword in MISSING_KEYWORDS & kwargs.keys():
            raise TypeError(f"device functions take no keyword {keyword!r}")
        result = self.function(
            *self._open(args), **{name: self._open(value) for name, value in kwargs.items()}
        )
        return (
            self.owner
            if self.owner is not None and result is self.owner._memory
            else _enclose(result, self.device)
        )

    def _open(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            raise TypeError(f"Unsupported type numpy.ndarray on {self.device}")
        if isinstance(value, SimArray):
            if value.device != self.device:
                raise ValueError(f"an array on {value.device} was used on {self.device}")
            return value._memory
        return type(value)(map(self._open, value)) if type(value) in (tuple, list) else value


def _enclose(value: Any, where: device) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return SimArray(np.asarray(value), where)  # like CuPy, a reduction gives a 0-d array
    return type(value)(_enclose(each, where) for each in value) if type(value) in (tuple, list) else value
