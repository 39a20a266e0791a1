"""The sparse kernel of `dense + sparse`, with which graph networks add self-loops to their edges."""

from __future__ import annotations

from edugrad import dtypes
from edugrad.backend import Array, CooArray
from edugrad.ops.sparse import ToDense


def add(a: Array, b: Array) -> Array:
    if isinstance(a, CooArray) or not getattr(a, "ndim", 0):
        raise NotImplementedError("edugrad adds a sparse tensor only to a dense one, as dense + sparse")
    if a.shape != b.shape:
        raise RuntimeError(
            f"add: expected 'self' and 'other' to have same size, but got {a.shape} and {b.shape}"
        )
    left, right = dtypes.promote([a, ToDense.forward(b)])
    return left + right
