"""Giving the Tensor its rarer methods, from outside, so that its own file stays as the course shows it."""

from __future__ import annotations

from edugrad._tensor import Tensor
from edugrad.extras import arithmetic, filling, products, searching, shaping, sparse_sums, summaries
from edugrad.methods.overwriting import in_place
from edugrad.ops.pointwise import Add

WITH_IN_PLACE_FORM = (
    arithmetic.clamp_min,
    arithmetic.clamp_max,
    arithmetic.trunc,
    arithmetic.frac,
    arithmetic.deg2rad,
    arithmetic.rad2deg,
    arithmetic.exp2,
    products.baddbmm,
    shaping.index_fill,
)
OTHERS = (
    arithmetic.is_complex,
    products.inner,
    products.dist,
    searching.argwhere,
    shaping.flipud,
    shaping.fliplr,
    shaping.rot90,
    shaping.tensor_split,
    shaping.diag_embed,
    shaping.take,
    summaries.nansum,
    summaries.nanmean,
    summaries.histogram,
    filling.random_,
    filling.apply_,
    filling.resize_,
    filling.resize_as_,
)
SYNONYMS = {
    "absolute": "abs",
    "negative": "neg",
    "subtract": "sub",
    "multiply": "mul",
    "divide": "div",
    "true_divide": "div",
    "greater": "gt",
    "greater_equal": "ge",
    "less": "lt",
    "less_equal": "le",
    "not_equal": "ne",
    "fix": "trunc",
    "swapdims": "transpose",
}


def attach() -> None:
    Add.sparse_forward = staticmethod(sparse_sums.add)  # type: ignore[method-assign]
    for function in (*WITH_IN_PLACE_FORM, *OTHERS):
        setattr(Tensor, function.__name__, function)
    for function in WITH_IN_PLACE_FORM:
        setattr(Tensor, f"{function.__name__}_", in_place(function))
    for synonym, name in SYNONYMS.items():
        for ending in ("", "_"):
            setattr(Tensor, synonym + ending, getattr(Tensor, name + ending))
