"""A simulated GPU: NumPy does the work, behind a wall that refuses what CuPy refuses.

Its arrays never mix with NumPy's or with another device's, never become NumPy arrays implicitly, and are
made on the current device. It imitates no speed and no asynchrony: when a call returns, its work is done.
It does tell `usage` what each call would have asked of a GPU, and `sim_memory` what each array takes.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partialmethod
from types import SimpleNamespace
from typing import Any

import numpy as np

from edugrad.backend import cuda, sim_memory, usage
from edugrad.backend.devices import device
from edugrad.modes import modes

DEVICE_COUNT = 8

# What NumPy has and CuPy lacks. A test compares these with the installed CuPy.
MISSING_NAMES = {
    "asmatrix", "block", "bmat", "busday_count", "busday_offset", "ctypes", "datetime_as_string",
    "datetime_data", "einsum_path", "errstate", "frompyfunc", "fromregex", "geomspace", "get_include",
    "getbufsize", "geterr", "geterrcall", "getfield", "histogram_bin_edges", "info", "insert", "is_busday",
    "isnat", "matvec", "nanpercentile", "nanquantile", "nested_iters", "polyder", "polydiv", "polyint",
    "resize", "setbufsize", "seterr", "seterrcall", "setfield", "setflags", "show_runtime", "spacing",
    "test", "to_device", "unstack", "vecdot", "vecmat",
}  # fmt: skip
LINALG_NAMES = (  # of NumPy's linalg, those that CuPy has
    "cholesky", "cond", "cross", "det", "eig", "eigh", "eigvals", "eigvalsh", "inv", "lstsq", "matmul",
    "matrix_power", "matrix_rank", "matrix_transpose", "norm", "pinv", "qr", "slogdet", "solve", "svd",
    "tensorinv", "tensorsolve",
)  # fmt: skip
MISSING_KEYWORDS = {"where", "initial", "like", "device", "stable", "subok"}
ADD_AT_DTYPES = ("int32", "int64", "uint32", "uint64", "float16", "float32", "float64")
FLOOR_DIVISIONS = ("floor_divide", "floordiv", "rfloordiv", "ifloordiv")
REMAINDERS = ("remainder", "mod", "rmod", "imod")


def require_device(index: int) -> None:
    """Raise an error unless there is a simulated device with this number."""
    if index >= DEVICE_COUNT:
        raise RuntimeError(f"invalid device ordinal {index}; there are {DEVICE_COUNT} simulated devices")


class _Current(threading.local):
    where = device("sim", 0)
    has_cublas: frozenset[device] = frozenset()  # CuPy makes a handle for each thread and device


_current = _Current()


@contextmanager
def selected(where: device) -> Iterator[None]:
    """Make a device current in this thread, as `with cupy.cuda.Device(index)` does."""
    previous, _current.where = _current.where, where
    try:
        yield
    finally:
        _current.where = previous


@dataclass(frozen=True)
class SimPointer:
    """An address in a simulated device's memory."""

    allocation: np.ndarray[Any, Any]
    ptr: int
    device: device

    def __add__(self, nbytes: int) -> SimPointer:
        return SimPointer(self.allocation, self.ptr + nbytes, self.device)


class PinnedMemoryPointer(bytearray):
    """Stands for CuPy's class of this name, which owns a stretch of pinned memory."""


def pinned_copy(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """A copy that counts as pinned, though nothing is locked."""
    pinned: np.ndarray[Any, Any] = np.ndarray(array.shape, array.dtype, PinnedMemoryPointer(array.nbytes))
    pinned[...] = array
    return pinned


class SimArray:
    __array_ufunc__ = None  # NumPy's operators step aside, and its functions refuse

    def __init__(self, memory: np.ndarray[Any, Any], where: device) -> None:
        sim_memory.charge(memory, where)
        self._memory = memory
        self.device = where

    def get(self, order: Any = "C") -> np.ndarray[Any, Any]:
        """Copy to the host."""
        usage.report_download(self._memory, self.device)
        return self._memory.copy(order)

    def __array__(self, *args: object, **kwargs: object) -> Any:
        raise TypeError("Implicit conversion to a NumPy array is not allowed. Use .get() to copy to the host")

    @property
    def data(self) -> SimPointer:
        return SimPointer(self._memory, self._memory.ctypes.data, self.device)

    @property
    def flags(self) -> SimpleNamespace:
        flags = self._memory.flags
        return SimpleNamespace(c_contiguous=flags.c_contiguous, f_contiguous=flags.f_contiguous)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in MISSING_NAMES:
            raise AttributeError(f"a device array has no attribute {name!r}")
        found = getattr(self._memory, name)
        if callable(found):
            return lambda *args, **kwargs: self._method(name, *args, **kwargs)
        return SimArray(found, self.device) if isinstance(found, np.ndarray) else found

    def _method(self, name: str, *args: Any, **kwargs: Any) -> Any:
        return launch(f"ndarray.{name}", getattr(np.ndarray, name), (self, *args), kwargs)


_BINARY = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or", "xor"]
_UNARY = ["neg", "abs", "invert", "len", "bool", "int", "float"]
_OTHER = ["eq", "ne", "lt", "le", "gt", "ge", "getitem", "setitem"]
for _name in [prefix + name for name in _BINARY for prefix in ("", "r", "i")] + _UNARY + _OTHER:
    setattr(SimArray, f"__{_name}__", partialmethod(SimArray._method, f"__{_name}__"))


class SimModule:
    """What `cupy` is to a GPU."""

    def asarray(self, a: Any, dtype: Any = None, order: Any = None, *, blocking: bool = False) -> SimArray:
        """The one way in from the host. It also fetches an array that is not on the current device."""
        if isinstance(a, SimArray) and a.device == _current.where:
            return a.astype(dtype or a.dtype, order=order or "K", copy=False)
        host = a.get("A") if isinstance(a, SimArray) else np.asarray(a)
        host = host if dtype is None else host.astype(dtype, copy=False)
        pinned = cuda.is_pinned(host) and host.flags.forc  # CuPy closes any gaps with a copy of its own
        usage.report_upload(host, _current.where, pinned=pinned, blocking=blocking)
        return SimArray(np.array(host.copy("A"), dtype, order=order or "K"), _current.where)

    def ndarray(self, shape: Any, dtype: Any, memptr: SimPointer, strides: Any) -> SimArray:
        start = memptr.allocation
        skipped = (memptr.ptr - start.ctypes.data) // start.itemsize
        start = np.lib.stride_tricks.as_strided(start, (skipped + 1,), (start.itemsize,))[skipped:]
        return SimArray(np.lib.stride_tricks.as_strided(start, shape, strides), memptr.device)

    @property
    def linalg(self) -> SimpleNamespace:
        """These raise for a singular matrix, as CuPy's do under `cupyx.errstate(linalg="raise")`."""
        return SimpleNamespace(**{n: _Function(f"linalg.{n}", getattr(np.linalg, n)) for n in LINALG_NAMES})

    def __getattr__(self, name: str) -> Any:
        if name in MISSING_NAMES:
            raise AttributeError(f"a device's array module has no attribute {name!r}")
        found = getattr(np, name)
        return _Function(name, found) if callable(found) and not isinstance(found, type) else found


@dataclass
class _Function:
    name: str
    function: Callable[..., Any]

    def __getattr__(self, name: str) -> _Function:
        return _Function(f"{self.name}.{name}", getattr(self.function, name))  # as in add.at

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return launch(self.name, self.function, args, kwargs)


def uniform(shape: tuple[int, ...], seed: int) -> SimArray:
    """Random float32 numbers in [0, 1), drawn on the current device. They are not those of a real GPU."""
    drawn = np.random.default_rng(seed).random(shape, np.float32)
    usage.report_call("uniform", (), {}, drawn, _current.where)
    return SimArray(drawn, _current.where)


def erf(array: SimArray) -> SimArray:
    from scipy.special import erf  # slow to import, and seldom needed

    result = np.asarray(erf(array._memory), order="C")
    usage.report_call("erf", (array._memory,), {}, result, array.device)
    return SimArray(result, _current.where)


def launch(name: str, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Every call on a simulated device comes here: unwrap, refuse, let NumPy compute, and wrap."""
    arrays: list[SimArray] = []
    args, kwargs = _unwrap(args, arrays), {key: _unwrap(value, arrays) for key, value in kwargs.items()}
    _refuse(name, arrays, kwargs)
    sim_memory.refuse_beyond_capacity(name, args, kwargs, _current.where)
    if name in ("ndarray.__getitem__", "ndarray.__setitem__", "add.at"):
        args = (args[0], wrap_key(args[1], args[0].shape), *args[2:])
    elif name in ("take", "ndarray.take"):
        kwargs["mode"] = "wrap"
    elif name == "take_along_axis":
        axis = args[2] if len(args) > 2 else kwargs.get("axis", -1)
        args = (args[0], wrap_around(args[1], args[0].shape[axis]), *args[2:])
    result = _as_cupy_computes(name, function, args, kwargs)
    where = _current.where
    if name.strip("_").endswith(("matmul", "dot")) and where not in _current.has_cublas:
        _current.has_cublas |= {where}
        usage.report(usage.Usage("handle", "cuBLAS", where))
    if modes.observers:
        made = np.asarray(result) if isinstance(result, np.generic) else result
        usage.report_call(name, args, kwargs, made, arrays[0].device if arrays else where)
    elementwise = isinstance(function, np.ufunc) or (name.endswith("__") and "getitem" not in name)
    return _wrap(result, arrays, "C" if elementwise else "K")


def _as_cupy_computes(
    name: str, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """NumPy's result, except where CuPy's arithmetic is known to differ."""
    name = name.removeprefix("ndarray.").strip("_")
    if name in FLOOR_DIVISIONS + REMAINDERS and np.result_type(*args[:2]).kind == "f":
        x, y = args[1::-1] if name in ("rfloordiv", "rmod") else args[:2]
        quotient = np.floor(np.divide(x, y))  # so 1.0 // 0.1 is 10, where NumPy and PyTorch give 9
        result = quotient if name in FLOOR_DIVISIONS else x - quotient * y
        target = args[0] if name in ("ifloordiv", "imod") else kwargs.get("out")
        return result if target is None else np.positive(result, out=target)
    if name == "sum" and args[0].dtype == kwargs.get("dtype", np.float32) == np.float32 and len(args) < 3:
        # A GPU adds in a tree along any axis, so it loses less than NumPy's running sum does.
        return function(*args, **kwargs | {"dtype": np.float64}).astype(np.float32, copy=False)
    result = function(*args, **kwargs)
    if name == "where" and len(args) == 3 and result.dtype.name == "bfloat16":  # CuPy has no loop for it
        return result.astype(np.float32)
    return result


def _refuse(name: str, arrays: list[SimArray], kwargs: dict[str, Any]) -> None:
    for keyword in MISSING_KEYWORDS & kwargs.keys():
        raise TypeError(f"{name}() takes no keyword {keyword!r} on a device")
    for other in arrays[1:]:
        if other.device != arrays[0].device and name != "ndarray.__getitem__":
            raise ValueError(f"an array on {other.device} was used on {arrays[0].device}")
    if name == "add.at" and arrays[0].dtype.name not in ADD_AT_DTYPES:
        raise TypeError(f"add.at only supports {', '.join(ADD_AT_DTYPES)} as data type")
    if name.endswith("sort") and kwargs.get("kind") not in (None, "stable"):
        raise ValueError("kind can only be None or 'stable'")
    along_an_axis = name.endswith("sort") or isinstance(kwargs.get("axis"), int)
    if along_an_axis and arrays and arrays[0].ndim == 0 and name not in ("stack", "expand_dims"):
        raise ValueError(f"{name}() needs an axis, and a 0-d array has none")


def wrap_around(indices: np.ndarray[Any, Any], size: int) -> np.ndarray[Any, Any]:
    """A kernel cannot raise an exception, so CuPy takes each index modulo the size."""
    return indices.astype(np.int64) % size if size else indices


def wrap_key(key: Any, shape: tuple[int, ...]) -> tuple[Any, ...]:
    """`wrap_around` each array of integers in a key, by the size of the dimension that it indexes."""
    parts = list(key) if isinstance(key, tuple) else [key]
    kinds = [part.dtype.kind if isinstance(part, np.ndarray) else "" for part in parts]
    used = [p.ndim if kind == "b" else int(p is not None and p is not ...) for p, kind in zip(parts, kinds)]
    dim = 0
    for number, part in enumerate(parts):
        if kinds[number] in ("i", "u") and dim < len(shape):
            parts[number] = wrap_around(part, shape[dim])
        dim += len(shape) - sum(used) if part is ... else used[number]
    return tuple(parts)


def _unwrap(value: Any, arrays: list[SimArray]) -> Any:
    if isinstance(value, np.ndarray):
        raise TypeError("Unsupported type numpy.ndarray on a device")
    if isinstance(value, SimArray):
        arrays.append(value)
        return value._memory
    return type(value)(_unwrap(each, arrays) for each in value) if type(value) in (tuple, list) else value


def _wrap(value: Any, arrays: list[SimArray], order: Any) -> Any:
    """A view stays where its memory is. Anything new is on the current device, even a reduction's 0-d."""
    if isinstance(value, tuple | list):  # CuPy's tuples have no names for their fields
        return (list if isinstance(value, list) else tuple)(_wrap(each, arrays, order) for each in value)
    if not isinstance(value, np.ndarray | np.generic):
        return value
    for given in arrays:
        if value is given._memory:
            return given
    is_view = arrays and value.base is not None
    return SimArray(np.asarray(value, order=order), arrays[0].device if is_view else _current.where)
