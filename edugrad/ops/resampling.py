"""Resizing, one dimension at a time: each new element is a weighted sum of a few old ones, its taps."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from edugrad import backend
from edugrad.autograd.graph import OpNode
from edugrad.backend import Array, array_module
from edugrad.dispatch import call
from edugrad.ops.op import Op

if TYPE_CHECKING:
    from edugrad._tensor import Tensor

Taps = tuple[np.ndarray, np.ndarray]  # positions and weights, each (new length, taps)
RADIUS = {"linear": 1, "cubic": 2, "lanczos": 3}  # how far each filter reaches, in elements


class Axis(NamedTuple):
    """How one dimension is resized. `step` is the distance between new elements, counted in old ones."""

    old: int
    new: int
    step: float
    filter: str  # "nearest", "nearest-exact", or a key of RADIUS
    align_corners: bool
    antialias: bool


class Resample(Op):
    """Resizes the last dimensions. It is linear, so its gradient is itself with the taps `reversed`."""

    @staticmethod
    def forward(a: Array, axes: tuple[Axis, ...], reversed: bool = False) -> Array:
        for dim in range(-1, -len(axes) - 1, -1):
            positions, weights = _taps(axes[dim], a.dtype.type)
            if reversed:
                a = _blend(_with_zeros_at_end(a, dim), dim, *_reverse(positions, weights, axes[dim].old))
            elif positions.shape[1] == 1:
                a = a.take(backend.move(positions[:, 0], backend.device_of(a)), axis=dim)
            elif a.dtype == np.uint8:
                a = _blend_bytes(a, dim, positions, weights)
            else:
                a = _blend(a, dim, positions, weights)
        return a

    @staticmethod
    def backward(node: OpNode, grad: Tensor, axes: tuple[Axis, ...], reversed: bool = False) -> Tensor:
        return call(Resample, grad, axes=axes, reversed=not reversed)


@functools.cache
def named(name: str) -> type[Resample]:
    """`Resample` under one of PyTorch's many names for it, which is what a `grad_fn` shows."""
    return type(name, (Resample,), {})


def _blend(a: Array, dim: int, positions: np.ndarray, weights: np.ndarray) -> Array:
    lined_up = weights.T.reshape(*weights.T.shape, *[1] * (-dim - 1)).astype(a.dtype)
    at, shares = (backend.move(each.copy(), backend.device_of(a)) for each in (positions.T, lined_up))
    total = a.take(at[0], axis=dim) * shares[0]
    for tap in range(1, len(at)):
        total += a.take(at[tap], axis=dim) * shares[tap]
    return total


def _blend_bytes(a: Array, dim: int, positions: np.ndarray, weights: np.ndarray) -> Array:
    """Bytes are blended in fixed point, with as many bits as let the largest weight fit in an int16."""
    merged, first = np.zeros_like(weights), positions[:, :1]  # at a border, several taps are one element
    np.add.at(merged, (np.arange(len(weights))[:, None], positions - first), weights)
    positions = np.minimum(first + np.arange(weights.shape[1]), a.shape[dim] - 1)
    bits = next((n for n in range(22) if merged.max() * 2 ** (n + 1) + 0.5 >= 2**15), 22)
    whole = np.trunc(merged * 2**bits + np.copysign(0.5, merged))
    total = _blend(a.astype(np.int32), dim, positions, whole)
    return ((total + 2 ** (bits - 1)) // 2**bits).clip(0, 255).astype(np.uint8)


def _with_zeros_at_end(a: Array, dim: int) -> Array:
    xp, shape = array_module(a), list(a.shape)
    shape[dim] = 1
    return xp.concatenate([a, xp.zeros(shape, a.dtype)], axis=dim)


def _reverse(positions: np.ndarray, weights: np.ndarray, old: int) -> Taps:
    """For each old element, the new ones that it went into. Spare taps point just past the last of those."""
    order = np.argsort(positions, axis=None, kind="stable")
    sources = positions.ravel()[order]
    slots = np.arange(len(sources)) - np.searchsorted(sources, sources)
    shape = old, slots.max() + 1
    targets, shares = np.full(shape, len(positions)), np.zeros(shape, weights.dtype)
    targets[sources, slots], shares[sources, slots] = order // positions.shape[1], weights.ravel()[order]
    return targets, shares


def _taps(axis: Axis, element: type[Any]) -> Taps:
    # Places are worked out in PyTorch's precision, since rounding decides which element is the nearest.
    real = np.float64 if element in (np.float64, np.uint8) else np.float32
    if axis.filter not in RADIUS:
        positions, weights = _nearest(axis)[:, None], np.ones((axis.new, 1))
    elif axis.old == axis.new and (axis.filter == "linear" or axis.antialias or element is np.uint8):
        positions, weights = np.arange(axis.new)[:, None], np.ones((axis.new, 1))
    else:
        positions, weights = (_covered if axis.antialias else _neighbours)(axis, real)
    return positions.astype(np.int64).clip(0, axis.old - 1), weights


def _nearest(axis: Axis) -> np.ndarray:
    places = np.arange(axis.new, dtype=np.float32)
    if axis.filter == "nearest-exact":
        return (places + 0.5) * np.float32(axis.step)
    return places * np.float32(axis.old / axis.new if axis.new in (axis.old, 2 * axis.old) else axis.step)


def _neighbours(axis: Axis, real: type[Any]) -> Taps:
    """The two or four elements around each new place."""
    places, step, radius = np.arange(axis.new, dtype=real), real(axis.step), RADIUS[axis.filter]
    places = places * step if axis.align_corners else (places + 0.5) * step - 0.5
    places = (places.clip(min=0) if axis.filter == "linear" else places)[:, None]
    positions = np.floor(places) + np.arange(1 - radius, radius + 1, dtype=real)
    return positions, _weigh(axis, abs(positions - places))


def _covered(axis: Axis, real: type[Any]) -> Taps:
    """The filter is stretched to the distance between new elements, so that no old one is skipped."""
    stretch = real(max(axis.step, 1))
    reach, centres = RADIUS[axis.filter] * stretch, (np.arange(axis.new, dtype=real)[:, None] + 0.5)
    centres *= real(axis.step)
    first, stop = (np.floor(centres + side + 0.5).clip(0, axis.old) for side in (-reach, reach))
    positions = first + np.arange((stop - first).max(), dtype=real)
    weights = np.where(positions < stop, _weigh(axis, abs(positions + 0.5 - centres) / stretch), 0)
    return np.minimum(positions, stop - 1), weights / weights.sum(axis=1, keepdims=True)


def _weigh(axis: Axis, d: np.ndarray) -> np.ndarray:
    """The filter's value at each distance `d`."""
    if axis.filter == "linear":
        weights = 1 - d
    elif axis.filter == "lanczos":
        weights = np.sinc(d) * np.sinc(d / 3)
    else:  # Keys' cubic, with Pillow's slope for antialiasing and OpenCV's otherwise
        slope = -0.5 if axis.antialias else -0.75
        weights = np.where(d < 1, (d - 1) * ((slope + 2) * d * d - d - 1), slope * (d - 1) * (d - 2) ** 2)
    return np.where(d < RADIUS[axis.filter], weights, 0)
