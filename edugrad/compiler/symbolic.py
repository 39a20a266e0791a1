"""Arrays that write down what is done to them. An operator's own `forward` runs on these.

Each holds an example, on which NumPy really runs. So shapes, dtypes and strides are NumPy's own.
Whatever they cannot do raises, and the operator then stays a call of its `forward`.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.mixins import NDArrayOperatorsMixin

from edugrad import backend, layout
from edugrad.backend import Array
from edugrad.backend.stand_in import StandIn
from edugrad.compiler.program import Buffer, Primitive, Region, region
from edugrad.layout import Geometry

MOST_FOLDED = 2**14  # elements. A larger constant is cheaper to compute in a loop than to read from memory


class Unsupported(Exception):
    """A kernel did something that has no primitive."""


@dataclass(eq=False)
class Memory:
    """What an array and its views share. A write may give it a new buffer."""

    buffer: Buffer
    example: Array  # flat. Its values mean something only while the buffer is a constant


def geometry_of(array: Array, offset: int = 0) -> Geometry:
    return Geometry(array.shape, tuple(stride // array.itemsize for stride in array.strides), offset)


class Recording:
    """The list of steps so far. To a kernel it is the array module, `xp`."""

    def __init__(self) -> None:
        self.steps: list[Any] = []
        self.numbers = itertools.count(1)

    def new_buffer(self, dtype: Any, geometry: Geometry, device: backend.device = backend.CPU) -> Buffer:
        return Buffer(f"t{next(self.numbers)}", dtype, geometry, device)

    def blank(self, example: Array) -> Symbol:
        """A new array that is laid out like `example`, and has not been written to."""
        example = np.asarray(example)
        buffer = self.new_buffer(example.dtype, geometry_of(example))
        return Symbol(self, Memory(buffer, example.ravel("K")), example)

    def constant(self, array: Array) -> Symbol:
        made = self.blank(np.array(array))
        made.memory.buffer.constant = made.example.copy("K")
        return made

    def record(self, name: str, operands: list[Any], result: Array, axes: tuple[int, ...] = ()) -> Symbol:
        """Note a primitive that makes a new array. If all its operands are known, fold it to a constant."""
        if _are_known(operands) and np.size(result) <= MOST_FOLDED:
            return self.constant(result)
        made = self.blank(result)
        self.steps.append(Primitive(name, tuple(map(self.input_for, operands)), made.region, axes))
        return made

    def record_write(self, name: str, operands: list[Any], target: Symbol) -> Symbol:
        """Note a primitive that writes into `target`."""
        if layout.is_expanded(target.region.geometry):
            raise Unsupported("a write to an expanded array")
        memory, old = target.memory, target.memory.buffer
        replaces_all = target.region.fills_buffer and not old.is_input and name != "add_at"
        if not replaces_all:  # NumPy acts as if it had read everything before it wrote anything
            operands = [x.copy() if _overlaps(x, target) else x for x in operands]
        inputs = tuple(map(self.input_for, operands))
        if replaces_all or old.constant is not None:
            memory.buffer = self.new_buffer(old.dtype, old.geometry)
            if not replaces_all:
                self.steps.append(Primitive("copy", (old.whole,), memory.buffer.whole))
        self.steps.append(Primitive(name, inputs, target.region))
        return target

    def input_for(self, x: Any) -> Any:
        if isinstance(x, np.ndarray):
            x = self.constant(x)
        if not isinstance(x, Symbol):
            return x
        return x.example[()] if x.ndim == 0 and _are_known([x]) else x.region

    def typed(self, x: Any, dtype: np.dtype[Any]) -> Any:
        """Casts are made explicit, so that a primitive works in one dtype."""
        return x.astype(dtype, copy=False) if isinstance(x, Symbol | np.ndarray) else dtype.type(x)

    # NumPy's functions. Its ufuncs, such as `exp`, find their way to `Symbol.__array_ufunc__`.

    def __getattr__(self, name: str) -> np.ufunc:
        if not isinstance(found := getattr(np, name), np.ufunc):
            raise Unsupported(name)
        return found

    def empty(self, shape: Any, dtype: Any) -> Symbol:
        return self.blank(np.zeros(shape, dtype))

    def full(self, shape: Any, value: Any, dtype: Any) -> Symbol:
        return self.record("copy", [np.dtype(dtype).type(value)], np.full(shape, value, dtype))

    def zeros(self, shape: Any, dtype: Any) -> Symbol:
        return self.full(shape, 0, dtype)

    def arange(self, *bounds: Any) -> Symbol:
        return self.constant(np.arange(*bounds))

    def asarray(self, a: Any) -> Symbol:
        return a if isinstance(a, Symbol) else self.constant(a)

    def ascontiguousarray(self, a: Symbol) -> Symbol:
        return (a if a.flags.c_contiguous else a.copy()).reshape(a.shape or (1,))

    def broadcast_to(self, a: Any, shape: Any) -> Symbol:
        a = self.asarray(a)
        return a.viewed(np.broadcast_to(a.example, shape))

    def ndarray(self, shape: Any, dtype: Any, start: Symbol, strides: Any) -> Symbol:
        """What `backend.strided_view` calls."""
        return start.viewed(np.ndarray(shape, dtype, start.example, 0, strides))

    def where(self, condition: Any, a: Any, b: Any) -> Symbol:
        result = np.where(*map(example_of, (condition, a, b)))
        choices = [self.typed(x, result.dtype) for x in (a, b)]
        return self.record("where", [self.typed(condition, np.dtype(bool)), *choices], result)

    def concatenate(self, parts: list[Symbol], axis: int) -> Symbol:
        joined = self.blank(np.concatenate([part.example for part in parts], axis))
        stops = itertools.accumulate(part.shape[axis] for part in parts)
        for part, stop in zip(parts, stops):
            joined[(*[slice(None)] * (axis % joined.ndim), slice(stop - part.shape[axis], stop))] = part
        return joined


class _Address:
    """`array.data + n_bytes`, as `backend.strided_view` writes it."""

    def __init__(self, flat: Symbol) -> None:
        self.flat = flat

    def __add__(self, n_bytes: int) -> Symbol:
        return self.flat[n_bytes // self.flat.itemsize :]


def _view_method(name: str) -> Callable[..., Symbol]:
    return lambda self, *args, **kwargs: self.viewed(getattr(self.example, name)(*args, **kwargs))


class Symbol(StandIn, NDArrayOperatorsMixin):
    """Stands for a NumPy array."""

    def __init__(self, module: Recording, memory: Memory, example: Array) -> None:
        if example.size == 0 or example.dtype.kind not in "biuf" or example.dtype == np.float16:
            raise Unsupported("an empty array, or a dtype that loops do not have")
        self.module, self.memory, self.example = module, memory, example
        self.shape, self.ndim, self.size = example.shape, example.ndim, example.size
        self.dtype, self.itemsize = example.dtype, example.itemsize
        self.strides, self.flags = example.strides, example.flags

    @property
    def region(self) -> Region:
        offset = (backend.address(self.example) - backend.address(self.memory.example)) // self.itemsize
        return region(self.memory.buffer, geometry_of(self.example, offset))

    def __len__(self) -> int:
        return len(self.example)

    def __bool__(self) -> NoReturn:
        raise Unsupported("a branch on values")

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise Unsupported("a function that needs the values")

    # Views

    def viewed(self, example: Array) -> Symbol:
        if min(example.strides, default=0) < 0:
            raise Unsupported("a negative stride")
        return Symbol(self.module, self.memory, example)

    transpose, swapaxes, squeeze = map(_view_method, ("transpose", "swapaxes", "squeeze"))
    T = property(lambda self: self.transpose())
    data = property(_Address)

    def reshape(self, *shape: Any) -> Symbol:
        example = self.example.reshape(*shape)
        is_view = np.may_share_memory(example, self.example)
        return self.viewed(example) if is_view else self.copy().reshape(*shape)

    def __getitem__(self, key: Any) -> Symbol:
        parts = key if isinstance(key, tuple) else (key,)
        if len(parts) == 1 and isinstance(parts[0], Symbol):
            return self.take(parts[0], axis=0)
        if not all(type(part) in (int, slice) or part is None or part is ... for part in parts):
            raise Unsupported("an index array")
        return self.viewed(self.example[parts if ... in parts else (*parts, ...)])

    # Copies

    def __setitem__(self, key: Any, value: Any) -> None:
        target = self[key]
        if target.memory is not self.memory:
            raise Unsupported("a write through an index array")
        if isinstance(value, Symbol):
            if value.region != target.region:  # `a[key] += b` ends by assigning the view to itself
                value = value.reshape(value.shape[max(value.ndim - target.ndim, 0) :])
                self.module.record_write("copy", [value], target)
        else:
            self.module.record_write("copy", [self.module.typed(value, self.dtype)], target)

    def astype(self, dtype: Any, order: Any = "K", copy: bool = True) -> Symbol:
        result = self.example.astype(dtype, order=order, copy=copy)
        return self if result is self.example else self.module.record("copy", [self], result)

    def copy(self, order: Any = "C") -> Symbol:
        return self.astype(self.dtype, order)

    def view(self, dtype: Any) -> Symbol:
        """The same bits as another dtype. Here it is a copy."""
        if np.dtype(dtype).itemsize != self.itemsize or "b" in (self.dtype.kind, np.dtype(dtype).kind):
            raise Unsupported("a view with another item size, or of booleans")
        return self.module.record("bitcast", [self], self.example.view(dtype).copy("K"))

    def take(self, indices: Any, axis: int | None = None) -> Symbol:
        table = self.reshape(-1) if axis is None else self
        if axis not in (None, 0) or indices.dtype.kind not in "iu":
            raise Unsupported("take along another axis, or with a mask")
        result = table.example.take(example_of(indices), axis=0, mode="wrap")
        return self.module.record("take", [table, indices], result)

    # Arithmetic

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **keywords: Any) -> Any:
        if (ufunc, method) == (np.add, "at"):
            return self.add_at(*operands[1:])
        is_known = ufunc.__name__ == "erf" or getattr(np, ufunc.__name__, None) is ufunc
        if method != "__call__" or ufunc.nout != 1 or keywords.keys() - {"out"} or not is_known:
            raise Unsupported(ufunc.__name__)
        given = [np.dtype(bool) if type(x) is bool else getattr(x, "dtype", type(x)) for x in operands]
        *wanted, result_dtype = ufunc.resolve_dtypes((*given, None))
        typed = list(map(self.module.typed, operands, wanted))
        (out,) = keywords.get("out", (None,))
        if out is not None and out.dtype == result_dtype and ufunc.signature is None:
            return out.module.record_write(ufunc.__name__, typed, out)
        result = self.module.record(ufunc.__name__, typed, ufunc(*map(example_of, typed)))
        return result if out is None else out.module.record_write("copy", [result], out)

    def __pow__(self, exponent: Any) -> Any:
        """NumPy's own shortcuts."""
        if type(exponent) in (int, float) and self.dtype.kind == "f" and exponent in (2, 1, 0.5, -1):
            return {2: np.square, 1: np.positive, 0.5: np.sqrt, -1: np.reciprocal}[exponent](self)
        return np.power(self, exponent)

    def add_at(self, indices: Symbol, values: Symbol) -> None:
        if self.ndim != 1 or indices.shape != values.shape or values.dtype != self.dtype:
            raise Unsupported("add.at on more than a flat array")
        self.module.record_write("add_at", [indices, values], self)

    def sum(self, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Symbol:
        return self.reduce("sum", axis, keepdims, dtype=dtype)

    def max(self, axis: Any = None, keepdims: bool = False) -> Symbol:
        return self.reduce("max", axis, keepdims)

    def min(self, axis: Any = None, keepdims: bool = False) -> Symbol:
        return self.reduce("min", axis, keepdims)

    def reduce(self, name: str, axis: Any, keepdims: bool, **dtype: Any) -> Symbol:
        axes = tuple(sorted(normalize_axis_tuple(range(self.ndim) if axis is None else axis, self.ndim)))
        result = getattr(self.example, name)(axis=axes, keepdims=True, **dtype)
        reduced = self.module.record(name, [self], result, axes)
        return reduced if keepdims else reduced.squeeze(axes)


def example_of(x: Any) -> Any:
    return x.example if isinstance(x, Symbol) else x


def _are_known(operands: list[Any]) -> bool:
    return all(x.memory.buffer.constant is not None for x in operands if isinstance(x, Symbol))


def _overlaps(x: Any, target: Symbol) -> bool:
    return isinstance(x, Symbol) and x.memory.buffer is target.memory.buffer and x.region != target.region
