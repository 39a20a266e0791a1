"""Reductions that are made of other reductions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.autograd.keeping import keep
from edugrad.extras.searching import bucketize
from edugrad.ops.arguments import numpy_keywords
from edugrad.ops.creation import linspace
from edugrad.shapes import Dims


@numpy_keywords
def var_mean(
    input: Tensor,
    dim: Any = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> tuple[Tensor, Tensor]:
    """`var` and `mean` over the same dimensions, in that order."""
    if isinstance(dim, bool):
        dim, unbiased = None, dim
    return input.var(dim, unbiased, keepdim, correction=correction), input.mean(dim, keepdim)


def std_mean(input: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
    """`std` and `mean` over the same dimensions, in that order. It takes the arguments of `std`."""
    return input.std(*args, **kwargs), var_mean(input, *args, **kwargs)[1]


@numpy_keywords
def nansum(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """A sum in which a nan counts as 0."""
    return keep(input.masked_fill(input.isnan(), 0).sum(dim, keepdim, dtype=dtype), self=input)


@numpy_keywords
def nanmean(
    input: Tensor, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """The mean of the elements that are not nan."""
    dtypes.require_floating("nanmean", input.dtype)
    return nansum(input, dim, keepdim, dtype=dtype) / (~input.isnan()).sum(dim, keepdim)


class Histogram(NamedTuple):
    """What `histogram` returns. There is one more edge than there are bins."""

    hist: Tensor
    bin_edges: Tensor


def histogram(
    input: Tensor,
    bins: int | Tensor = 100,
    *,
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> Histogram:
    """The count in each bin, and the bins' edges. With `density`, the bars' areas add up to 1."""
    dtypes.require_floating("histogram", input.dtype)
    values = input.detach().flatten()
    edges = bins.detach().clone() if isinstance(bins, Tensor) else _even_edges(values, bins, range)
    count = len(edges) - 1
    inside = (values >= edges[0]) & (values <= edges[-1])
    places = (bucketize(values[inside], edges, right=True) - 1).clamp(max=count - 1)  # the last bin is closed
    weights = values.new_ones(values.shape) if weight is None else weight.detach().flatten()
    totals = values.new_zeros(count).index_add(0, places, weights[inside])
    return Histogram(totals / totals.sum() / edges.diff() if density else totals, edges)


def _even_edges(values: Tensor, bins: int, ends: Sequence[float] | None) -> Tensor:
    low, high = ends or ((values.min().item(), values.max().item()) if values.numel() else (0, 1))
    if bins < 1 or not -math.inf < low <= high < math.inf:
        raise RuntimeError(
            f"histogram: bins must be > 0, over a finite range, but got {bins} over [{low}, {high}]"
        )
    margin = 0.5 if low == high else 0
    return linspace(low - margin, high + margin, bins + 1, dtype=values.dtype, device=values.device)
