"""Element types, and the rules that choose one when operands disagree."""

from __future__ import annotations

from enum import IntEnum
from functools import cached_property, reduce
from importlib import import_module
from typing import Any

import numpy as np

from edugrad.errors import quiet


class Kind(IntEnum):
    BOOL = 0
    INTEGER = 1
    FLOAT = 2


class dtype:
    """How the bytes of one element are read."""

    def __init__(self, name: str, kind: Kind, title: str) -> None:
        self.name = name
        self.kind = kind
        self.title = title  # what PyTorch's errors and legacy types call it: Long, LongTensor
        self.itemsize = 2 if name == "bfloat16" else self.numpy.itemsize
        self.is_floating_point = kind is Kind.FLOAT
        self.is_signed = self.is_floating_point or name.startswith("int")

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        """NumPy's dtype of the same name."""
        if self.name == "bfloat16":
            import ml_dtypes  # noqa: F401  (it teaches NumPy the name, and is slow to import)
        return np.dtype(self.name)

    def __repr__(self) -> str:
        return f"edugrad.{self.name}"

    def __reduce__(self) -> tuple[Any, ...]:
        return from_numpy, (self.numpy,)  # copies stay identical to the original


bool_ = dtype("bool", Kind.BOOL, "Bool")
uint8 = dtype("uint8", Kind.INTEGER, "Byte")
int8 = dtype("int8", Kind.INTEGER, "Char")
int16 = dtype("int16", Kind.INTEGER, "Short")
int32 = dtype("int32", Kind.INTEGER, "Int")
int64 = dtype("int64", Kind.INTEGER, "Long")
float32 = dtype("float32", Kind.FLOAT, "Float")
float64 = dtype("float64", Kind.FLOAT, "Double")

# They store numbers in two bytes. `halves.py` has their arithmetic done in float32.
float16 = dtype("float16", Kind.FLOAT, "Half")
bfloat16 = dtype("bfloat16", Kind.FLOAT, "BFloat16")
HALVES = (float16, bfloat16)
FLOAT_KINDS = "fV"  # NumPy does not know that bfloat16 is a float, and gives it the kind "V"
HALF_CODES = "eE"  # the `char` of NumPy's float16 and bfloat16

# For holding data, such as token ids and 16-bit images, until it is cast.
uint16 = dtype("uint16", Kind.INTEGER, "UInt16")
uint32 = dtype("uint32", Kind.INTEGER, "UInt32")
uint64 = dtype("uint64", Kind.INTEGER, "UInt64")
WIDE_UNSIGNED = (uint16, uint32, uint64)

ALL = (bool_, uint8, int8, int16, int32, int64, float32, float64, *WIDE_UNSIGNED, *HALVES)
PYTHON_NUMBERS = (bool, int, float)
NUMBERS = (*PYTHON_NUMBERS, np.bool_, np.integer, np.floating)

_BY_NUMPY = {each.numpy: each for each in ALL if each is not bfloat16}  # which joins when first met
_default = float32


def get_default_dtype() -> dtype:
    """The dtype that Python floats and new tensors get. It starts as float32."""
    return _default


def set_default_dtype(d: dtype) -> None:
    """Choose the dtype that Python floats and new tensors get."""
    global _default
    if not checked(d).is_floating_point:
        raise TypeError(f"only floating-point types are supported as the default type, but got {d}")
    _default = checked(d)


def from_numpy(numpy_dtype: np.dtype[Any]) -> dtype:
    try:
        return _BY_NUMPY[numpy_dtype]
    except KeyError:
        if numpy_dtype.name == "bfloat16":
            return _BY_NUMPY.setdefault(numpy_dtype, bfloat16)
        if not numpy_dtype.isnative:
            raise ValueError(
                "given numpy array has byte order different from the native byte order. "
                "Convert it with array.astype(array.dtype.newbyteorder('='))"
            ) from None
        raise TypeError(
            f"can't convert np.ndarray of type numpy.{numpy_dtype.type.__name__}. "
            f"The only supported types are: {', '.join(each.name for each in ALL)}"
        ) from None


def checked(given: object) -> dtype:
    """The dtype that a `dtype=` argument asks for."""
    if isinstance(given, dtype):
        return given
    if given in PYTHON_NUMBERS:
        return (bool_, int64, float64)[PYTHON_NUMBERS.index(given)]
    raise TypeError(f"argument 'dtype' must be edugrad.dtype, not {given!r}")


def dtype_of(operand: Any) -> dtype:
    """The dtype of a tensor or an array, or the one that a number gets."""
    if isinstance(operand, (bool, np.bool_)):
        return bool_
    if isinstance(operand, (int, np.integer)):
        return int64
    if isinstance(operand, (float, np.floating)):
        return _default
    return operand.dtype if isinstance(operand.dtype, dtype) else from_numpy(operand.dtype)


def promote_types(a: dtype, b: dtype) -> dtype:
    """The higher kind wins outright. Within a kind, take the narrowest dtype that holds both."""
    if a.kind != b.kind:
        return a if a.kind > b.kind else b
    if {a, b} == {float16, bfloat16}:  # one has more digits, and the other more range
        return float32
    return from_numpy(np.promote_types(a.numpy, b.numpy))


def result_type(*operands: Any) -> dtype:
    """The dtype in which an arithmetic operator combines these tensors and numbers."""
    numbers = [x for x in operands if isinstance(x, NUMBERS)]
    tensors = [x for x in operands if not isinstance(x, NUMBERS)]
    ranks = [[t for t in tensors if t.ndim > 0], [t for t in tensors if t.ndim == 0], numbers]
    result, *proposals = [reduce(promote_types, map(dtype_of, rank)) for rank in ranks if rank]
    for proposal in proposals:
        if proposal.kind > result.kind:  # a lower rank can raise the kind, never the width
            result = proposal
    return result


def can_cast(from_: dtype, to: dtype) -> bool:
    """Whether an in-place operator may store one dtype in the other."""
    return from_.kind <= to.kind


def promote(operands: list[Any], to_float: bool = False) -> list[Any]:
    """Cast arrays and numbers to their result type, so that NumPy's own rules never decide."""
    found = {x.dtype for x in operands if type(x) not in PYTHON_NUMBERS}
    if len(found) == 1 and found.pop().char in "fd" and not isinstance(operands[0], NUMBERS):
        return operands
    common = result_type(*operands)
    if to_float and not common.is_floating_point:
        common = _default
    if len(found) > 1:
        _refuse_mixing_unsigned(operands)
    return [quiet().run(_cast, x, common) for x in operands]


def _refuse_mixing_unsigned(operands: list[Any]) -> None:
    """A wide unsigned dtype combines with floats and with operands of a lower rank, but no other integer."""
    arrays = [x for x in operands if not isinstance(x, NUMBERS)]
    if not any(x.dtype.kind == "u" and x.itemsize > 1 for x in arrays):
        return
    deciding = list(dict.fromkeys(map(dtype_of, [x for x in arrays if x.ndim] or arrays)))
    wide = [each for each in deciding if each in WIDE_UNSIGNED]
    if wide and len(deciding) > 1 and not any(each.is_floating_point for each in deciding):
        raise RuntimeError(
            "Promotion for uint16, uint32, uint64 types is not supported, attempted to promote "
            f"{deciding[0].title} and {deciding[1].title}. Call long() on the {wide[0].name} tensor first"
        )


def _cast(operand: Any, target: dtype) -> Any:
    if isinstance(operand, NUMBERS):
        return converted(np.asarray(operand), target.numpy)[()]
    return converted(operand, target.numpy)


def converted(array: Any, numpy_dtype: Any) -> Any:
    """The array in that dtype, copied if need be. As in PyTorch, the way to a half is through float32."""
    if array.dtype != numpy_dtype and np.dtype(numpy_dtype).char in HALF_CODES:
        array = array.astype(np.float32, copy=False)
    return array.astype(numpy_dtype, copy=False)


def storable(value: Any, target: dtype) -> Any:
    """One number as an element of `target`: fractions are cut off, but overflow is an error."""
    if not isinstance(value, NUMBERS):
        raise TypeError(f"expected a number or a Tensor, but got {type(value).__name__}")
    if target.kind is Kind.INTEGER:
        limits = np.iinfo(target.numpy)
        fits = (limits.min or -limits.max) <= value <= limits.max  # small negatives wrap in uint8
    else:
        fits = target not in _LARGEST or not _LARGEST[target] < abs(float(value)) < float("inf")
    if not fits:
        raise RuntimeError(f"value cannot be converted to type {target.name} without overflow: {value}")
    return quiet().run(_cast, value, target)


_LARGEST = {float32: float(np.finfo(np.float32).max), float16: 65504.0, bfloat16: (2 - 2**-7) * 2.0**127}


def require_floating(operator: str, found: dtype) -> None:
    if not found.is_floating_point:
        raise NotImplementedError(
            f"\"{operator}\" not implemented for '{found.title}': it needs a floating point dtype"
        )


class finfo:
    """The limits of a floating-point dtype."""

    def __init__(self, type: dtype | None = None) -> None:
        chosen = _default if type is None else checked(type)
        if not chosen.is_floating_point:
            raise TypeError(f"finfo() requires a floating point input type, but got {chosen}. Use iinfo")
        library = import_module("ml_dtypes") if chosen is bfloat16 else np
        limits = library.finfo(chosen.numpy)
        self.resolution = 10.0**-limits.precision
        self.min, self.max, self.eps = float(limits.min), float(limits.max), float(limits.eps)
        self.smallest_normal = self.tiny = float(limits.tiny)
        self.bits, self.dtype = limits.bits, chosen.name

    def __repr__(self) -> str:
        limits = ", ".join(
            f"{name}={value:g}" for name, value in vars(self).items() if isinstance(value, float)
        )
        return f"finfo({limits}, dtype={self.dtype})"


class iinfo:
    """The limits of an integer dtype."""

    def __init__(self, type: dtype) -> None:
        if checked(type).kind is not Kind.INTEGER:
            raise TypeError(f"iinfo() requires an integer input type, but got {type}. Use finfo")
        limits = np.iinfo(checked(type).numpy)
        self.min, self.max, self.bits, self.dtype = limits.min, limits.max, limits.bits, limits.dtype.name

    def __repr__(self) -> str:
        return f"iinfo(min={self.min:g}, max={self.max:g}, dtype={self.dtype})"
