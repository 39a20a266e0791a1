"""Making tensors: from data, filled with one value, or counting."""

from __future__ import annotations

import functools
import math
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np

from edugrad import backend, dtypes
from edugrad.backend import Array, DeviceLike
from edugrad.backend.devices import named_or_default
from edugrad.backend.formats import Layout, MemoryFormat, contiguous_format, strided
from edugrad.dispatch import is_tensor, wrap
from edugrad.errors import advice, refuse_unsupported
from edugrad.layout import Geometry, extent
from edugrad.modes import modes
from edugrad.observers import notify
from edugrad.ops.copying import Clone
from edugrad.ops.nested import read_nested
from edugrad.ops.op import Number, Operand
from edugrad.shapes import integers

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class Options(TypedDict, total=False):
    """The keywords that every function here takes."""

    dtype: dtypes.dtype | None
    device: DeviceLike | None
    layout: Layout | None
    requires_grad: bool
    pin_memory: bool


def finish(
    array: Array,
    *,
    dtype: dtypes.dtype | None = None,
    device: DeviceLike | None = None,
    layout: Layout | None = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Make a leaf out of an array that nobody else holds."""
    refuse_unsupported("tensor", layout=layout not in (None, strided))
    source = array
    if dtype is not None:
        array = backend.cast(array, dtypes.checked(dtype).numpy)
    device = named_or_default(device)
    made = wrap(array if device is None else backend.move(array, backend.locate(device)))
    if modes.observers:
        notify("array_adopted", made._array, source)
    made = made.pin_memory() if pin_memory else made
    return made.requires_grad_() if requires_grad else made


def chosen_dtype(options: Options, default: dtypes.dtype | None = None) -> dtypes.dtype:
    return dtypes.checked(options.get("dtype") or default or dtypes.get_default_dtype())


def tensor(data: Any, **options: Unpack[Options]) -> Tensor:
    """Always a copy, with no history. The dtype comes from the data unless you give one."""
    check_source(data, options)
    if is_tensor(data):
        copy = data.detach().clone()._array
    elif isinstance(data, np.ndarray):
        copy = np.array(data)
    else:
        copy = read_nested(data, options.get("dtype"))
    return finish(copy, **options)


def check_source(data: Any, options: Options) -> None:
    if is_tensor(data):
        warnings.warn("To copy construct from a tensor, write source.detach().clone()", stacklevel=4)
    elif isinstance(data, np.ndarray) and (options.get("dtype") is None or data.dtype.kind not in "biuf"):
        dtypes.from_numpy(data.dtype)  # raises for strings, objects and the like


def from_numpy(ndarray: np.ndarray[Any, Any]) -> Tensor:
    """A tensor over a NumPy array's own memory, in the array's dtype. A write to either shows in both."""
    check_shareable(ndarray)
    return wrap(ndarray.view(np.ndarray))  # our own header, in case the caller reshapes theirs


def check_shareable(ndarray: np.ndarray[Any, Any]) -> None:
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"expected np.ndarray (got {type(ndarray).__name__})")
    dtypes.from_numpy(ndarray.dtype)
    if min(ndarray.strides, default=0) < 0:
        raise ValueError(
            f"The array's strides are {ndarray.strides}, "
            "and tensors with negative strides are not currently supported." + advice("Pass array.copy().", 2)
        )
    if any(stride % ndarray.itemsize for stride in ndarray.strides):
        raise ValueError(
            f"given numpy array strides {ndarray.strides} not a multiple of the element byte size"
        )
    if not ndarray.flags.writeable:
        warnings.warn(
            "The given NumPy array is not writable, and a write to this tensor would change it", stacklevel=4
        )
    notify("array_adopted", ndarray, ndarray)


def as_tensor(data: Any, dtype: dtypes.dtype | None = None, device: DeviceLike | None = None) -> Tensor:
    """A copy only when there is no other way."""
    if isinstance(data, np.ndarray):
        data = from_numpy(data)
    return (
        data.to(dtype=dtype, device=device) if is_tensor(data) else tensor(data, dtype=dtype, device=device)
    )


@functools.wraps(as_tensor)
def as_tensor_on_default_device(
    data: Any, dtype: dtypes.dtype | None = None, device: DeviceLike | None = None
) -> Tensor:
    return as_tensor(data, dtype, named_or_default(device))


def zeros(*sizes: Any, size: Sequence[int] | None = None, **options: Unpack[Options]) -> Tensor:
    """A new tensor of zeros, as in `zeros(2, 3)`. Options include `dtype`, `device` and `requires_grad`."""
    if not sizes and size is None:
        raise TypeError("a size is missing: pass () for a 0-d tensor")
    shape, where = integers(sizes if size is None else size), backend.locate(options.get("device"))
    if min(shape, default=0) < 0:
        raise RuntimeError(
            f"Trying to create tensor with negative dimension: sizes must be non-negative, got {list(shape)}"
        )
    with backend.selected(where):
        return finish(backend.module_for(where).zeros(shape, chosen_dtype(options).numpy), **options)


def empty(
    *sizes: Any,
    size: Sequence[int] | None = None,
    memory_format: MemoryFormat | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """A new tensor of this size for you to fill. It happens to hold zeros, which PyTorch's does not."""
    return zeros(*sizes, size=size, **options)


def ones(*sizes: Any, size: Sequence[int] | None = None, **options: Unpack[Options]) -> Tensor:
    """A new tensor of ones, as in `ones(2, 3)`. Options include `dtype`, `device` and `requires_grad`."""
    return _filled(zeros(*sizes, size=size, **options), 1)


def full(size: Sequence[int], fill_value: Operand, **options: Unpack[Options]) -> Tensor:
    """A new tensor full of `fill_value`. The dtype follows the value: 7 gives int64, and 7.0 floats."""
    value = _number(fill_value)
    options["dtype"] = chosen_dtype(options, dtypes.dtype_of(value))
    return _filled(zeros(size, **options), value)


def _filled(fresh: Tensor, value: Operand) -> Tensor:
    """Writes behind the dispatcher's back, since a new tensor is at version 0."""
    number = _number(value)
    if fresh.dtype in dtypes.HALVES and fresh.numel() == 1:  # PyTorch lets a single half overflow to inf
        number = float(backend.cast(np.asarray(number), fresh.dtype.numpy))
    with backend.selected(fresh.device):
        fresh._array[...] = dtypes.storable(number, fresh.dtype)
    return fresh


def _number(value: Any) -> Number:
    number = value.item() if is_tensor(value) else value
    if not isinstance(number, dtypes.NUMBERS):
        raise TypeError(f"expected a number, but got {type(number).__name__}")
    return number.item() if isinstance(number, np.generic) else number


def eye(n: int, m: int | None = None, **options: Unpack[Options]) -> Tensor:
    """A matrix of `n` rows, and `m` or `n` columns, with ones on its diagonal and zeros elsewhere."""
    matrix = zeros(n, n if m is None else m, **options)
    _filled(matrix.detach().diagonal(), 1)
    return matrix


def arange(
    start: Operand = 0, end: Operand | None = None, step: Operand = 1, **options: Unpack[Options]
) -> Tensor:
    """Like `range`, and for floats too: `end` is left out. Integer arguments give int64."""
    first, last, stride = map(_number, (0, start, step) if end is None else (start, end, step))
    if stride == 0:
        raise RuntimeError("step must be nonzero")
    if not (math.isfinite(first) and math.isfinite(last)):
        raise RuntimeError(f"unsupported range: {first} -> {last}")
    if (last - first) * stride < 0:
        raise RuntimeError(
            f"upper bound and lower bound inconsistent with step sign: {first} to {last} by {stride}"
        )
    options["dtype"] = dtype = chosen_dtype(options, dtypes.result_type(0, first, last, stride))
    where = backend.locate(options.get("device"))
    with backend.selected(where):
        xp = backend.module_for(where)
        if dtype is dtypes.int64 and int(stride):
            return finish(xp.arange(int(first), int(last), int(stride)), **options)
        return finish(first + stride * xp.arange(math.ceil((last - first) / stride)), **options)


def linspace(start: Operand, end: Operand, steps: int, **options: Unpack[Options]) -> Tensor:
    """`steps` evenly spaced floats from `start` to `end`. Unlike in `arange`, `end` is one of them."""
    if steps < 0:
        raise RuntimeError(f"number of steps must be non-negative, but got {steps}")
    options["dtype"] = dtype = chosen_dtype(options)
    ends = [_number(each) if dtype.is_floating_point else int(each) for each in (start, end)]
    where = backend.locate(options.get("device"))
    with backend.selected(where):
        return finish(backend.module_for(where).linspace(ends[0], ends[1], steps), **options)


def logspace(
    start: Operand, end: Operand, steps: int, base: float = 10.0, **options: Unpack[Options]
) -> Tensor:
    """`base` to the power of each of `linspace(start, end, steps)`. The two ends are exponents."""
    options["dtype"] = dtype = chosen_dtype(options)
    first, last = (_number(each) if dtype.is_floating_point else int(each) for each in (start, end))
    exponents = linspace(first, last, steps, dtype=dtypes.float64, device=options.get("device"))
    return finish((float(base) ** exponents).to(dtype)._array, **options)


def inherit(model: Tensor, options: Options) -> Options:
    """A model lends its dtype and device, but never `requires_grad`."""
    return {
        **options,
        "dtype": options.get("dtype") or model.dtype,
        "device": options.get("device") or model.device,
    }


def zeros_like(
    input: Tensor, *, memory_format: MemoryFormat | None = None, **options: Unpack[Options]
) -> Tensor:
    """Zeros with the shape, dtype and device of `input`. `empty_like` is the same function here."""
    if memory_format is contiguous_format or input.is_sparse or input.is_contiguous():
        return zeros(input.shape, **inherit(input, options))
    with backend.selected(input.device):  # a clone keeps the order of the strides
        blank = Clone.forward(input._array, contiguous=False)
        return _filled(finish(blank, **inherit(input, options)), 0)


def ones_like(
    input: Tensor, *, memory_format: MemoryFormat | None = None, **options: Unpack[Options]
) -> Tensor:
    """Ones with the shape, dtype and device of `input`. They require grad only if you ask."""
    return full_like(input, 1, memory_format=memory_format, **options)


def full_like(
    input: Tensor,
    fill_value: Operand,
    *,
    memory_format: MemoryFormat | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """`fill_value` in the shape, dtype and device of `input`. An integer tensor turns 0.5 into 0."""
    return _filled(zeros_like(input, memory_format=memory_format, **options), fill_value)


def new_zeros(
    input: Tensor, *sizes: Any, size: Sequence[int] | None = None, **options: Unpack[Options]
) -> Tensor:
    """Zeros of the given size, with this tensor's dtype and device. `new_empty` is the same method here."""
    return zeros(*sizes, size=size, **inherit(input, options))


def new_ones(
    input: Tensor, *sizes: Any, size: Sequence[int] | None = None, **options: Unpack[Options]
) -> Tensor:
    """Ones of the given size, with this tensor's dtype and device."""
    return ones(*sizes, size=size, **inherit(input, options))


def new_full(input: Tensor, size: Sequence[int], fill_value: Operand, **options: Unpack[Options]) -> Tensor:
    """A tensor of the given size that is full of `fill_value`, with this tensor's dtype and device."""
    return full(size, fill_value, **inherit(input, options))


def new_tensor(input: Tensor, data: Any, **options: Unpack[Options]) -> Tensor:
    """A copy of `data`, with this tensor's dtype and device and no history."""
    return tensor(data, **inherit(input, options))


def new_empty_strided(
    input: Tensor, size: Sequence[int], stride: Sequence[int], **options: Unpack[Options]
) -> Tensor:
    """A tensor to fill, with the given size and strides, and this tensor's dtype and device."""
    geometry = Geometry(integers(size), integers(stride))
    storage = new_zeros(input, extent(geometry), **options)
    return storage.as_strided(*geometry).detach().requires_grad_(storage.requires_grad)
