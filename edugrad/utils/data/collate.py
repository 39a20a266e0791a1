"""From a list of samples to one batch."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, MutableMapping, MutableSequence, Sequence
from typing import Any

import numpy as np

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.errors import advice
from edugrad.ops.creation import as_tensor, tensor
from edugrad.ops.joining import stack


def default_collate(batch: Sequence[Any]) -> Any:
    """Keep the structure of one sample, and stack what lies at each of its leaves."""
    first = batch[0]
    if isinstance(first, str | bytes):
        return batch
    if isinstance(first, Tensor) or is_numeric_array(first):
        return stack([as_tensor(sample) for sample in batch])
    if isinstance(first, dtypes.NUMBERS):
        return tensor(batch, dtype=dtypes.float64 if isinstance(first, float) else None)
    if isinstance(first, Mapping):
        return same_kind(first, {key: default_collate([sample[key] for sample in batch]) for key in first})
    if isinstance(first, Sequence):
        if any(len(sample) != len(first) for sample in batch):
            raise uneven_error(batch)
        return same_kind(first, [default_collate(field) for field in zip(*batch)])
    raise unknown_type_error(first)


def is_numeric_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "biuf"


def same_kind(model: Any, contents: Any) -> Any:
    """`contents`, a dict or a list, in a container like `model`. A plain tuple becomes a list."""
    if isinstance(model, tuple) and not hasattr(model, "_fields"):
        return contents
    return rebuilt(model, contents)


def rebuilt(model: Any, contents: Any) -> Any:
    """A container that can change is copied and filled, which keeps its attributes. Others are made anew."""
    if isinstance(model, tuple) and hasattr(model, "_fields"):
        return type(model)(*contents)
    try:
        if not isinstance(model, MutableMapping | MutableSequence):
            return type(model)(contents)
        container = copy.copy(model)
        if isinstance(container, MutableMapping):
            container.update(contents)
        else:
            for position, each in enumerate(contents):
                container[position] = each
        return container
    except TypeError:  # such as a range, which cannot be made from its elements
        return contents


def uneven_error(batch: Sequence[Any]) -> RuntimeError:
    return RuntimeError(
        "each element in list of batch should be of equal size, "
        f"but the lengths are {[len(each) for each in batch]}"
        + advice("Pad them, or write a collate_fn that keeps them apart.", 12)
    )


def unknown_type_error(sample: Any) -> TypeError:
    return TypeError(
        "default_collate: batch must contain tensors, numpy arrays, numbers, dicts or lists; "
        f"found {type(sample)}" + advice("Convert it in __getitem__, or write a collate_fn.", 12)
    )


def map_inside(function: Callable[[Any], Any], data: Any, join: Callable[[Any, Any], Any]) -> Any:
    """Apply `function` to what a container holds. Anything else is returned as it is."""
    if isinstance(data, Mapping):
        return join(data, {key: function(data[key]) for key in data})
    if isinstance(data, Sequence) and not isinstance(data, str | bytes):
        return join(data, [function(each) for each in data])
    return data


def default_convert(data: Any) -> Any:
    """What stands in for `default_collate` when `batch_size=None`: NumPy's values become tensors."""
    if type(data).__module__ != "numpy" or isinstance(data, str):
        return map_inside(default_convert, data, same_kind)
    if isinstance(data, np.ndarray) and data.dtype.kind in "SUO":  # text and objects stay arrays
        return data
    if not is_numeric_array(np.asarray(data)):
        raise TypeError(
            f"default_convert: can't convert {data!r} to a tensor, since it holds no real numbers"
        )
    return as_tensor(data)


def pin(batch: Any) -> Any:
    return batch.pin_memory() if hasattr(batch, "pin_memory") else map_inside(pin, batch, rebuilt)
