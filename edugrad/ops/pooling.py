"""Pooling: the largest value of each window, or the average."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from edugrad import dtypes
from edugrad.autograd.graph import Node, OpNode
from edugrad.backend import Array, array_module
from edugrad.dispatch import call
from edugrad.ops.op import Needs, Op
from edugrad.ops.windows import Pair, Window, pad, windows_of

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


Spans = tuple[tuple[int, int, float], ...]  # for each place along a dimension: start, stop and divisor


def corners(images: Array, window: Window, places: Pair) -> Iterator[Array]:
    """One array for each position in the window: the element there, at every place."""
    lowest = -math.inf if images.dtype.kind == "f" else dtypes.iinfo(dtypes.dtype_of(images)).min
    windows = windows_of(pad(images, window, places, lowest), window, places)
    return (windows[:, :, row, column] for row, column in itertools.product(*map(range, window.size)))


class MaxPool2D(Op):
    node_name = "MaxPool2DWithIndicesBackward0"
    needs = Needs(images=["images"])

    @staticmethod
    def forward(images: Array, window: Window, places: Pair) -> Array:
        first, *others = corners(images, window, places)
        best = first.copy()
        for candidate in others:
            array_module(images).maximum(best, candidate, out=best)
        return best

    @staticmethod
    def backward(node: OpNode, grad: Tensor, window: Window, places: Pair) -> Tensor:
        (images,) = node.saved_inputs
        winners = call(Winners, images, window=window, places=places)
        return (
            grad.new_zeros(images.numel()).index_add_(0, winners.flatten(), grad.flatten()).view(images.shape)
        )


class Winners(Op):
    """For each window, the position in the flattened images of its first largest element."""

    @staticmethod
    def forward(images: Array, window: Window, places: Pair) -> Array:
        xp, (batch, channels, height, width) = array_module(images), images.shape
        rows, columns = (xp.arange(n) * s - p for n, s, p in zip(places, window.stride, window.padding))
        down, across = (xp.arange(k) * d for k, d in zip(window.size, window.dilation))
        # Start from each window's first element that is not padding, in case all of them are -inf.
        first_row, first_column = (
            (at[:, None] + steps < 0).sum(axis=1) for at, steps in ((rows, down), (columns, across))
        )
        small = dtypes.uint8 if math.prod(window.size) <= 256 else dtypes.int64
        corner = (first_row[:, None] * window.size[1] + first_column).astype(small.numpy)
        candidates = (each.copy() for each in corners(images, window, places))  # contiguous ones are quicker
        best = next(candidates)
        corner = xp.broadcast_to(corner, best.shape).copy()
        for number, candidate in enumerate(candidates, 1):
            better = (candidate > best) | (candidate != candidate)  # a nan always wins
            xp.maximum(corner, better * small.numpy.type(number), out=corner)  # far faster than where()
            xp.maximum(best, candidate, out=best)
        positions = (down[:, None] * width + across).reshape(-1).take(corner)
        positions += rows[:, None] * width + columns
        positions += xp.arange(batch * channels).reshape(batch, channels, 1, 1) * (height * width)
        return positions


class AvgPool2D(Op):
    """Averages down the rows and then across the columns, which serves windows of uneven size too."""

    needs = Needs(images=["images"])  # as in PyTorch, though their shape would do

    @staticmethod
    def forward(images: Array, rows: Spans, columns: Spans) -> Array:
        return _average(_average(images, rows).swapaxes(-1, -2), columns).swapaxes(-1, -2)

    @staticmethod
    def backward(node: OpNode, grad: Tensor, **spans: Spans) -> Tensor:
        (images,) = node.saved_inputs
        return call(AvgSpread, grad, plane=images.shape[-2:], **spans)


class AdaptiveAvgPool2D(AvgPool2D):
    pass


class AvgSpread(Op):
    """Shares each value out over its window."""

    @staticmethod
    def forward(maps: Array, plane: Pair, rows: Spans, columns: Spans) -> Array:
        return _spread(_spread(maps.swapaxes(-1, -2), columns, plane[1]).swapaxes(-1, -2), rows, plane[0])

    @staticmethod
    def backward(node: Node, grad: Tensor, plane: Pair, **spans: Spans) -> Tensor:
        return call(AvgPool2D, grad, **spans)


def _average(a: Array, spans: Spans) -> Array:
    xp = array_module(a)
    a, out = xp.ascontiguousarray(a), xp.empty((*a.shape[:-2], len(spans), a.shape[-1]), a.dtype)
    for place, (start, stop, divisor) in enumerate(spans):
        out[..., place, :] = a[..., start:stop, :].sum(axis=-2) / divisor
    return out


def _spread(a: Array, spans: Spans, length: int) -> Array:
    out = array_module(a).zeros((*a.shape[:-2], length, a.shape[-1]), a.dtype)
    for place, (start, stop, divisor) in enumerate(spans):
        out[..., start:stop, :] += a[..., place : place + 1, :] / divisor
    return out
