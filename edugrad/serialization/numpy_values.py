"""NumPy's dtypes, arrays and random generators, made from plain data that has been checked.

NumPy's own way to unpickle them trusts the file: it can take bytes for pointers to Python objects.
"""

from __future__ import annotations

import math
import re
import reprlib
from typing import Any

import numpy as np

from edugrad.serialization.errors import Refused

Array = np.ndarray[Any, Any]

SCALAR_TYPES: dict[str, type] = {each.__name__: each for each in np.sctypeDict.values()}
BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def describe_dtype(dtype: np.dtype[Any]) -> Any:
    """A string such as "<f4", a pair of a dtype and a shape, or a dict of fields."""
    if dtype.subdtype is not None:
        return [describe_dtype(dtype.base), list(dtype.shape)]
    if dtype.fields is None or dtype.names is None:
        return "T" if dtype.kind == "T" else dtype.str
    fields = [dtype.fields[name] for name in dtype.names]
    return {
        "names": list(dtype.names),
        "formats": [describe_dtype(field[0]) for field in fields],
        "offsets": [field[1] for field in fields],
        "itemsize": dtype.itemsize,
        "aligned": dtype.isalignedstruct,
    }


def make_dtype(described: Any) -> np.dtype[Any]:
    """The reverse of `describe_dtype`."""
    match described:
        case str() if re.fullmatch(r"[<>|=]?[biufcmMOSUVT]\d*(\[\w+\])?", described):
            return np.dtype(described)
        case [base, shape]:
            return np.dtype((make_dtype(base), tuple(shape)))
        case {"formats": formats}:
            fields: Any = {**described, "formats": [make_dtype(each) for each in formats]}
            return np.dtype(fields)
    raise Refused(f"it has the NumPy dtype {reprlib.repr(described)}")


def _count(shape: Any, dtype: Any) -> int:
    if not isinstance(dtype, np.dtype):
        raise Refused(f"it gives a NumPy array a {type(dtype).__name__} for its dtype")
    is_sequence = type(shape) in (tuple, list) and len(shape) <= 64
    if not is_sequence or not all(type(size) is int and 0 <= size < 2**63 for size in shape):
        raise Refused(f"it gives a NumPy array the shape {reprlib.repr(shape)}")
    return int(math.prod(shape))


def array_from_bytes(content: Any, dtype: Any, shape: Any) -> Array:
    """A writable array with these elements, in reading order."""
    size = _count(shape, dtype) * dtype.itemsize
    if dtype.hasobject:
        raise Refused("it makes a NumPy array of Python objects from raw bytes")
    if (found := memoryview(content).nbytes) != size:
        raise Refused(f"it has a NumPy array of {size} bytes, and {found} bytes for it")
    return np.ndarray(shape, dtype, bytearray(content))


def array_from_items(items: Any, dtype: Any, shape: Any) -> Array:
    """An array of Python objects, or of NumPy's strings of any length."""
    count = _count(shape, dtype)
    if dtype.kind not in "OT":
        raise Refused("it has a NumPy array with Python objects in its fields")
    if type(items) is not list or len(items) != count:
        raise Refused(f"it has a NumPy array of {count} objects, and no list of so many for it")
    if dtype.kind == "T" and any(type(each) is not str for each in items):
        raise Refused("it has a NumPy array of strings that holds something else")
    return np.fromiter(items, dtype, count).reshape(shape)


def new_bit_generator(name: Any) -> Any:
    if type(name) is not str or name not in BIT_GENERATORS:
        raise Refused(f"it has the NumPy generator {reprlib.repr(name)}")
    return getattr(np.random, name)(0)


def checked_state(state: Any) -> dict[str, Any]:
    """A generator's state. NumPy reads its table at the position given, without looking at the bounds."""
    if type(state) is not dict or type(state["state"]) is not dict:
        raise Refused(f"it gives a NumPy generator the state {reprlib.repr(state)}")
    for position, limit in ((state["state"].get("pos", 0), 624), (state.get("buffer_pos", 0), 4)):
        if type(position) is not int or not 0 <= position <= limit:
            raise Refused(f"it gives a NumPy generator the position {reprlib.repr(position)}")
    return state


def seed_sequence(entropy: Any, spawn_key: Any, pool_size: Any, n_children_spawned: Any) -> Any:
    """What a generator was seeded with, from which `spawn` makes more."""
    numbers = [*(entropy if isinstance(entropy, list | tuple | np.ndarray) else [entropy]), *spawn_key]
    if pool_size > 1024 or not all(isinstance(each, int | np.integer) and each < 2**4096 for each in numbers):
        raise Refused(f"it seeds a NumPy generator with {reprlib.repr((entropy, spawn_key, pool_size))}")
    return np.random.SeedSequence(
        entropy, spawn_key=spawn_key, pool_size=pool_size, n_children_spawned=n_children_spawned
    )


def bit_generator(state: Any, seeds: Any) -> Any:
    """The source of bits inside a `Generator` or a `RandomState`."""
    made = new_bit_generator(checked_state(state)["bit_generator"])
    if type(seeds) is np.random.SeedSequence:
        made = type(made)(seeds)
    made.state = state
    return made


def random_state(state: Any) -> Any:
    made = np.random.RandomState(new_bit_generator(checked_state(state)["bit_generator"]))
    made.set_state(state)
    return made
