"""Reading nested Python sequences into one array."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from edugrad import dtypes
from edugrad.dispatch import is_tensor
from edugrad.errors import advice
from edugrad.shapes import Shape


def read_nested(data: Any, dtype: dtypes.dtype | None) -> np.ndarray[Any, Any]:
    """The shape comes from following the first elements down. The dtype is the highest among all elements."""
    dtype = dtypes.checked(dtype) if dtype else None
    if isinstance(data, str):
        raise TypeError("new(): invalid data type 'str': a tensor holds numbers")
    shape, first = [], data
    while _is_sequence(first):
        shape.append(len(first))
        if not len(first):
            break
        first = next(iter(first))
    found: set[dtypes.dtype] = set()
    plain = _checked(data, tuple(shape), 0, found)
    dtype = dtype or (reduce(dtypes.promote_types, found) if found else dtypes.get_default_dtype())
    array = np.array(plain)
    if dtype.kind is dtypes.Kind.INTEGER and array.dtype.kind == "f" and not _has_floats(found):
        array = np.array(plain, object)  # NumPy rounds to floats where huge and small integers meet
    if array.dtype.kind in "Ou" and array.size and not dtype.is_floating_point:
        limit = 2**64 if dtype is dtypes.uint64 else 2**63
        if not -(2**63) <= array.min() <= array.max() < limit:
            raise ValueError("Overflow when unpacking long long: an integer does not fit in 64 bits")
    if dtype.kind is dtypes.Kind.INTEGER and array.size and array.dtype != dtype.numpy:
        for extreme in (array.min(), array.max()):
            dtypes.storable(extreme, dtype)
    with np.errstate(over="ignore"):
        return dtypes.converted(array, dtype.numpy).reshape(shape)


def _has_floats(found: set[dtypes.dtype]) -> bool:
    return any(each.is_floating_point for each in found)


def _is_sequence(data: Any) -> bool:
    if isinstance(data, np.ndarray):
        return data.ndim > 0
    if isinstance(data, str | Mapping | np.generic) or is_tensor(data):
        return False
    return hasattr(data, "__len__") and hasattr(data, "__getitem__")


def _checked(data: Any, shape: Shape, dim: int, found: set[dtypes.dtype]) -> Any:
    """`data` in a form that NumPy reads. The dtypes of its elements are added to `found`."""
    if dim == len(shape):
        return _element(data, found)
    if not _is_sequence(data):
        raise TypeError(
            f"not a sequence: expected {shape[dim]} elements at dim {dim}, but got a {type(data).__name__}"
        )
    if len(data) != shape[dim]:
        raise ValueError(
            f"expected sequence of length {shape[dim]} at dim {dim} (got {len(data)})"
            + advice("A tensor is rectangular: pad the rows to one length.", 1)
        )
    if isinstance(data, np.ndarray) and data.shape == shape[dim:]:
        found.add(dtypes.from_numpy(data.dtype))
        return data
    types = set(map(type, data))
    if dim == len(shape) - 1 and types.issubset(dtypes.PYTHON_NUMBERS):
        found.update(dtypes.dtype_of(each()) for each in types)
        return list(data)
    return [_checked(each, shape, dim + 1, found) for each in data]


def _element(value: Any, found: set[dtypes.dtype]) -> Any:
    if isinstance(value, str):
        raise ValueError(f"too many dimensions 'str': a tensor holds numbers, so map {value!r} to one first")
    if _is_sequence(value):
        raise TypeError(f"must be real number, not {type(value).__name__}: the sequences are nested unevenly")
    if is_tensor(value) and value.numel() != 1:
        raise ValueError(
            "only one element tensors can be converted to Python scalars, "
            f"but one has shape {list(value.shape)}"
            + advice("Use stack() to make one tensor from a list of tensors.", 1)
        )
    if is_tensor(value) or isinstance(value, np.ndarray | np.generic):
        found.add(dtypes.dtype_of(value if is_tensor(value) else np.asarray(value)))
        return value.item()
    if not isinstance(value, dtypes.PYTHON_NUMBERS):
        raise RuntimeError(f"Could not infer dtype of {type(value).__name__}")
    found.add(dtypes.dtype_of(value))
    return value
