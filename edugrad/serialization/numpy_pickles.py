"""Stand-ins for the functions that NumPy's pickles call, under the names of NumPy 1 and NumPy 2."""

from __future__ import annotations

import reprlib
from typing import Any

import numpy as np

from edugrad.serialization import numpy_values
from edugrad.serialization.errors import Refused
from edugrad.serialization.numpy_values import Array
from edugrad.serialization.pickle_reader import Unfinished


def _dtype(code: Any, align: Any = False, copy: Any = True) -> Unfinished:
    def finish(state: Any) -> np.dtype[Any]:
        _version, order, repeated, names, fields, itemsize, _alignment, flags, *extra = state
        if type(code) is not str or type(order) is not str:
            raise Refused(f"it has the NumPy dtype {reprlib.repr(code)}")
        if repeated is not None:
            base, shape = repeated
            return _flat_enough(np.dtype((_checked(base), shape)))
        if names is not None:
            formats, offsets = ([fields[name][part] for name in names] for part in (0, 1))
            layout = {"names": names, "formats": [*map(_checked, formats)], "offsets": offsets}
            return _flat_enough(np.dtype({**layout, "itemsize": itemsize}, align=bool(flags & 0x80)))  # type: ignore[call-overload]
        if code in ("M8", "m8"):
            unit, count, *_ = extra[0][1]
            unit = _as_bytes(unit).decode()
            return numpy_values.make_dtype(order + code + ("" if unit == "generic" else f"[{count:d}{unit}]"))
        return numpy_values.make_dtype("O" if code in ("O4", "O8") else order + code)

    return Unfinished("NumPy dtype", finish)


def _checked(dtype: Any) -> np.dtype[Any]:
    if not isinstance(dtype, np.dtype):
        raise Refused(f"it makes a NumPy dtype from a {type(dtype).__name__}")
    return dtype


def _flat_enough(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Fields can share a dtype, so a small file could describe 2**60 of them, and NumPy visits each."""
    waiting = [dtype]
    for _ in range(10_000):
        if not waiting:
            return dtype
        waiting += [field[0] for field in (waiting.pop().base.fields or {}).values()]
    raise Refused("it has a NumPy dtype with 10000 fields or more")


def _as_bytes(content: Any) -> Any:
    return content.encode("latin1") if type(content) is str else content  # Python 2 had one type for both


def _array(kind: Any, shape: Any, code: Any) -> Unfinished:
    if kind is not np.ndarray:
        raise Refused("it makes a NumPy array of an unknown kind")

    def finish(state: Any) -> Array:
        _version, shape, dtype, fortran, content = state
        if type(content) is list:
            array = numpy_values.array_from_items(content, dtype, shape)
            return np.asfortranarray(array) if fortran else array
        array = _array_over(_as_bytes(content), dtype, shape, "F" if fortran else "C")
        # Unpickling puts such an array in this machine's byte order.
        return array.astype(dtype.newbyteorder("=")) if dtype.byteorder in "<>" else array

    return Unfinished("NumPy array", finish)


def _array_over(content: Any, dtype: Any, shape: Any, order: Any, axes: Any = None) -> Array:
    if type(content) not in (bytes, bytearray):
        raise Refused(f"it makes a NumPy array from a {type(content).__name__}")
    if order == "F":
        return numpy_values.array_from_bytes(content, dtype, shape[::-1]).T
    array = numpy_values.array_from_bytes(content, dtype, shape)
    return array if axes is None else array.transpose(axes)


def _scalar(dtype: Any, content: Any) -> Any:
    if _checked(dtype).itemsize == 0:
        content = b""  # an empty string may be written with padding
    return _array_over(_as_bytes(content), dtype, (), "C")[()]


def _string_dtype(coerce: Any) -> np.dtype[Any]:
    return np.dtypes.StringDType(coerce=coerce is True or coerce == 1)


def _seed_sequence(*ignored: Any) -> Unfinished:
    def finish(state: Any) -> Any:
        entropy, n_children_spawned, _pool, pool_size, spawn_key = state
        return numpy_values.seed_sequence(entropy, spawn_key, pool_size, n_children_spawned)

    return Unfinished("SeedSequence", finish)


def _bit_generator(*ignored: Any) -> Unfinished:
    """Its state names its kind. NumPy 2 adds the seeds."""
    return Unfinished(
        "BitGenerator",
        lambda state: numpy_values.bit_generator(*(state if type(state) is tuple else (state, None))),
    )


def _generator(bits: Any, *ignored: Any) -> Any:
    if isinstance(bits, np.random.BitGenerator):
        return np.random.Generator(bits)
    return Unfinished("Generator", lambda state: np.random.Generator(numpy_values.bit_generator(state, None)))


def _random_state(*ignored: Any) -> Unfinished:
    return Unfinished("RandomState", numpy_values.random_state)


STAND_INS: dict[str, Any] = {
    "numpy.dtype": _dtype,
    "numpy.ndarray": np.ndarray,
    **{f"numpy.{name}": kind for name, kind in numpy_values.SCALAR_TYPES.items()},
    "numpy.bool_": np.bool_,
    **{
        f"numpy.{core}.{name}": stand_in
        for core in ("core", "_core")
        for name, stand_in in {
            "multiarray._reconstruct": _array,
            "multiarray.scalar": _scalar,
            "numeric._frombuffer": _array_over,
            "_internal._convert_to_stringdtype_kwargs": _string_dtype,
        }.items()
    },
    "numpy.random._pickle.__randomstate_ctor": _random_state,
    "numpy.random._pickle.__generator_ctor": _generator,
    "numpy.random._pickle.__bit_generator_ctor": _bit_generator,
    "numpy.random.bit_generator.__pyx_unpickle_SeedSequence": _seed_sequence,
    "numpy.random.bit_generator.SeedSequence": np.random.SeedSequence,
    **{
        f"numpy.random._{name.lower().removesuffix('dxsm')}.{name}": getattr(np.random, name)
        for name in numpy_values.BIT_GENERATORS
    },
}
