"""GELU: `a` times the chance that a standard normal number is below `a`, exactly or by a quicker curve.

That takes a dozen passes, so the kernels work in place, on pieces that fit in the processor's cache.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from edugrad import backend
from edugrad.autograd.graph import OpNode
from edugrad.backend import Array, array_module
from edugrad.dispatch import call
from edugrad.modes import modes
from edugrad.ops.op import Needs, Pointwise

if TYPE_CHECKING:
    from edugrad._tensor import Tensor

SLOPE, CUBIC = math.sqrt(2 / math.pi), 0.044715
PIECE = 2**15  # elements


class Gelu(Pointwise):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array) -> Array:
        return in_pieces(lambda a: a * chance_below(a), a)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        (a,) = node.saved_inputs
        if not modes.grad_enabled:
            return call(GeluGradient, grad, a, kernel=exact_gradient)
        density = (a * a * -0.5).exp() / math.sqrt(2 * math.pi)
        return grad * (0.5 * (1 + (a * math.sqrt(0.5)).erf()) + a * density)


class GeluTanh(Pointwise):
    node_name = "GeluBackward0"
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array) -> Array:
        return in_pieces(lambda a: a / odds_against_plus_one(a, a * a), a)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        (a,) = node.saved_inputs
        if not modes.grad_enabled:
            return call(GeluGradient, grad, a, kernel=approximate_gradient)
        cubic = CUBIC * a * a
        tanh = (SLOPE * a * (1 + cubic)).tanh()
        return grad * 0.5 * (1 + tanh + a * (1 - tanh * tanh) * SLOPE * (1 + 3 * cubic))


class GeluGradient(Pointwise):
    """Either rule above as one operator, for a pass that is not recorded."""

    @staticmethod
    def forward(grad: Array, a: Array, kernel: Callable[..., Array]) -> Array:
        return in_pieces(kernel, grad, a)


def chance_below(a: Array) -> Array:
    chance = backend.erf(a * math.sqrt(0.5))
    chance += 1
    chance *= 0.5
    return chance


def exact_gradient(grad: Array, a: Array) -> Array:
    slope = array_module(a).exp(a * a * -0.5)
    slope *= a
    slope *= 1 / math.sqrt(2 * math.pi)
    slope += chance_below(a)
    return slope * grad


def odds_against_plus_one(a: Array, square: Array) -> Array:
    """The curve `(1 + tanh(u)) / 2` is `1 / (1 + exp(-2u))`, and `exp` is the quicker function."""
    exponent = square * (-2 * SLOPE * CUBIC)
    exponent -= 2 * SLOPE
    exponent *= a
    odds = array_module(a).exp(exponent)
    odds += 1
    return odds


def approximate_gradient(grad: Array, a: Array) -> Array:
    slope = a * a
    chance = 1 / odds_against_plus_one(a, slope)
    slope *= 6 * SLOPE * CUBIC
    slope += 2 * SLOPE
    slope *= a
    slope *= 1 - chance
    slope += 1
    slope *= chance
    return slope * grad


def in_pieces(kernel: Callable[..., Array], *arrays: Array) -> Array:
    """`kernel(*arrays)`, for a pointwise kernel and arrays of one shape. Pieces help only NumPy."""
    first = arrays[0]
    worthwhile = first.size > PIECE and array_module(first) is np
    if not (worthwhile and all(array.flags.c_contiguous for array in arrays)):
        return kernel(*arrays)
    out, flat = array_module(first).empty(first.size, first.dtype), [array.reshape(-1) for array in arrays]
    for start in range(0, first.size, PIECE):
        out[start : start + PIECE] = kernel(*(array[start : start + PIECE] for array in flat))
    return out.reshape(first.shape)
