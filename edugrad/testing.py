"""Checking in a test that two results agree."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.errors import leaves_out
from edugrad.ops.creation import as_tensor

__all__ = ["assert_close"]

TOLERANCES = {  # relative, absolute
    dtypes.bfloat16: (1.6e-2, 1e-5),
    dtypes.float16: (1e-3, 1e-5),
    dtypes.float32: (1.3e-6, 1e-5),
    dtypes.float64: (1e-7, 1e-7),
}


@leaves_out(allow_subclasses=True, check_layout=True, check_stride=False)
def assert_close(
    actual: Any,
    expected: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raise an AssertionError unless `|actual - expected| <= atol + rtol * |expected|` everywhere.

    It takes tensors, arrays and numbers, and lists and dicts of them. The tolerances follow the dtype.
    """
    if (rtol is None) != (atol is None):
        raise ValueError("Both 'rtol' and 'atol' must be either specified or omitted")
    checked = ["shape", *["device"] * check_device, *["dtype"] * check_dtype]
    given = None if rtol is None or atol is None else (rtol, atol)
    if fault := _difference(actual, expected, checked, given, equal_nan):
        raise AssertionError(msg(fault) if callable(msg) else msg or fault)


def _difference(
    a: Any, b: Any, checked: list[str], tolerances: tuple[float, float] | None, equal_nan: bool
) -> str:
    keys: Any
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        if a.keys() != b.keys():
            return f"The keys of the mappings do not match: {list(a)} and {list(b)}"
        keys = a.keys()
    elif all(isinstance(each, Sequence) and not isinstance(each, str) for each in (a, b)):
        if len(a) != len(b):
            return f"The length of the sequences mismatch: {len(a)} != {len(b)}"
        keys = range(len(a))
    elif a is None and b is None:
        return ""
    else:
        return _tensor_difference(*_as_tensors(a, b), checked, tolerances, equal_nan)
    faults = ((key, _difference(a[key], b[key], checked, tolerances, equal_nan)) for key in keys)
    return next((f"{fault}\nIt is in the item [{key!r}]." for key, fault in faults if fault), "")


def _as_tensors(a: Any, b: Any) -> tuple[Tensor, Tensor]:
    for kind in (Tensor, np.ndarray, int | float | np.generic):
        if isinstance(a, kind) and isinstance(b, kind):
            first, second = (
                x if isinstance(x, Tensor) else as_tensor(np.array(x), device="cpu") for x in (a, b)
            )
            return first.detach(), second.detach()
    raise TypeError(f"No comparison pair was able to handle inputs of type {type(a)} and {type(b)}")


def _tensor_difference(
    a: Tensor, b: Tensor, checked: list[str], tolerances: tuple[float, float] | None, equal_nan: bool
) -> str:
    for name in checked:
        if getattr(a, name) != getattr(b, name):
            return (
                f"The values for attribute '{name}' do not match: {getattr(a, name)} != {getattr(b, name)}."
            )
    rtol, atol = tolerances or max(TOLERANCES.get(each.dtype, (0, 0)) for each in (a, b))
    common = dtypes.promote_types(a.dtype, b.dtype)
    a, b = a.to("cpu", common), b.to("cpu", common)
    wrong = ~a.isclose(b, rtol, atol, equal_nan) if rtol or atol or a.is_floating_point() else a != b
    if not wrong.any():
        return ""
    largest = (a.double() - b.double()).abs()[wrong].max()
    return (
        f"{'Tensor-likes' if a.ndim else 'Scalars'} are not {'close' if rtol or atol else 'equal'}!\n"
        f"{wrong.sum()} of {a.numel()} elements differ, by up to {largest}. "
        f"The first is at {wrong.nonzero()[0].tolist()}, and the tolerances are rtol={rtol} and atol={atol}."
    )
