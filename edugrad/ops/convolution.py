"""Convolution: lay the windows out as the columns of a matrix, and multiply by the filters.

It is linear in the images and in the filters, so each of its two gradients is a product of the same kind.
The three operators here are each other's backward rules, which gives derivatives of every order.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from edugrad.autograd.graph import Grads, OpNode
from edugrad.backend import Array, array_module, gpu_is_selected
from edugrad.dispatch import call
from edugrad.ops.op import Needs, Op
from edugrad.ops.windows import Pair, Window, interior, output_shape, pad, padded_shape, windows_of
from edugrad.shapes import Shape

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


PATCH_BUDGET = 2**20  # elements unfolded at a time: few enough to stay in the processor's cache
GPU_PATCH_BUDGET = 2**26  # a GPU pays for every launch, so only its memory limits a piece


def unfold(images: Array, window: Window, places: Pair, groups: int) -> Array:
    """For each group of channels, a matrix with one column for each place in each image."""
    windows = windows_of(pad(images, window, places), window, places)
    return windows.transpose(1, 2, 3, 0, 4, 5).reshape(groups, -1, len(images) * math.prod(places))


def fold(columns: Array, shape: Shape, window: Window, places: Pair) -> Array:
    """The reverse of `unfold`, adding up wherever windows overlap."""
    padded = array_module(columns).zeros(padded_shape(shape, window, places), columns.dtype)
    windows = windows_of(padded, window, places)
    patches = columns.reshape(shape[1], *window.size, shape[0], *places).transpose(3, 0, 1, 2, 4, 5)
    for row, column in itertools.product(*map(range, window.size)):
        windows[:, :, row, column] += patches[:, :, row, column]
    return interior(padded, shape, window)


def by_group(maps: Array, groups: int) -> Array:
    """Feature maps (N, C, H, W) with their places in the order of `unfold`'s columns."""
    return maps.transpose(1, 0, 2, 3).reshape(groups, maps.shape[1] // groups, -1)


def batches(shape: Shape, window: Window, places: Pair) -> Iterator[slice]:
    """Slices that cut a batch of images into runs, each small enough to unfold at once."""
    budget = GPU_PATCH_BUDGET if gpu_is_selected() else PATCH_BUDGET
    step = max(1, budget // max(1, shape[1] * math.prod(window.size) * math.prod(places)))
    return (slice(start, start + step) for start in range(0, shape[0], step))


class Convolution(Op):
    needs = Needs(images=["images", "filters"], filters=["images", "filters"], bias=["images", "filters"])

    @staticmethod
    def forward(images: Array, filters: Array, bias: Array, window: Window, groups: int) -> Array:
        places, channels = output_shape(images.shape[2:], window), len(filters)
        out = array_module(images).empty((len(images), channels, *places), images.dtype)
        rows = filters.reshape(groups, channels // groups, -1)
        for few in batches(images.shape, window, places):
            product = rows @ unfold(images[few], window, places, groups)
            out[few] = product.reshape(channels, -1, *places).transpose(1, 0, 2, 3)
        return add_bias(out, bias)

    @staticmethod
    def backward(node: OpNode, grad: Tensor, **how: Any) -> Grads:
        images, filters, _ = node.saved_inputs
        grad_images = (
            call(ConvolutionTranspose, grad, filters, 0, plane=node.input_shape(0)[2:], **how)
            if node.wants(0)
            else None
        )
        grad_filters = call(ConvolutionFilters, grad, images, **how) if node.wants(1) else None
        grad_bias = grad.sum((0, 2, 3)) if node.wants(2) else None
        return grad_images, grad_filters, grad_bias


class ConvolutionTranspose(Op):
    """Spreads each value of the maps back over its window: the gradient of the images."""

    node_name = "ConvolutionBackward0"
    needs = Needs(maps=["maps", "filters"], filters=["maps", "filters"], bias=["maps", "filters"])

    @staticmethod
    def forward(maps: Array, filters: Array, bias: Array, plane: Pair, window: Window, groups: int) -> Array:
        out = array_module(maps).empty((len(maps), filters.shape[1] * groups, *plane), maps.dtype)
        rows = filters.reshape(groups, len(filters) // groups, -1).transpose(0, 2, 1)
        for few in batches(out.shape, window, maps.shape[2:]):
            out[few] = fold(rows @ by_group(maps[few], groups), out[few].shape, window, maps.shape[2:])
        return add_bias(out, bias)

    @staticmethod
    def backward(node: OpNode, grad: Tensor, plane: Pair, **how: Any) -> Grads:
        maps, filters, _ = node.saved_inputs
        to_maps = None
        if node.wants(0):  # output_padding can leave room for a place that the maps do not have
            height, width = node.input_shape(0)[2:]
            to_maps = call(Convolution, grad, filters, 0, **how)[:, :, :height, :width]
        grad_filters = call(ConvolutionFilters, maps, grad, **how) if node.wants(1) else None
        grad_bias = grad.sum((0, 2, 3)) if node.wants(2) else None
        return to_maps, grad_filters, grad_bias


class ConvolutionFilters(Op):
    """Matches each map with the windows under it, unfolded anew: the gradient of the filters."""

    needs = Needs(maps=["images"], images=["maps"])

    @staticmethod
    def forward(maps: Array, images: Array, window: Window, groups: int) -> Array:
        out = array_module(maps).zeros((maps.shape[1], images.shape[1] // groups, *window.size), maps.dtype)
        for few in batches(images.shape, window, maps.shape[2:]):
            columns = unfold(images[few], window, maps.shape[2:], groups)
            out += (by_group(maps[few], groups) @ columns.transpose(0, 2, 1)).reshape(out.shape)
        return out

    @staticmethod
    def backward(node: OpNode, grad: Tensor, **how: Any) -> Grads:
        maps, images = node.saved_inputs
        to_maps = None
        if node.wants(0):
            height, width = node.input_shape(0)[2:]
            to_maps = call(Convolution, images, grad, 0, **how)[:, :, :height, :width]
        if not node.wants(1):
            return to_maps, None
        return to_maps, call(ConvolutionTranspose, maps, grad, 0, plane=node.input_shape(1)[2:], **how)


def add_bias(maps: Array, bias: Array) -> Array:
    """A layer with no bias passes the number 0."""
    if not isinstance(bias, int):
        maps += bias.reshape(-1, 1, 1)
    return maps
