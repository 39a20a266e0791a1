"""Operators that copy several tensors into one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from edugrad.autograd.graph import Grads, Node
from edugrad.backend import Array, array_module
from edugrad.dispatch import call
from edugrad.errors import advice
from edugrad.ops.arguments import numpy_keywords, require_tensors
from edugrad.ops.op import Op, promoted
from edugrad.shapes import Shape, wrap_dim

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class Cat(Op):
    promote = staticmethod(promoted)

    @staticmethod
    def forward(*arrays: Array, dim: int, sizes: Shape) -> Array:
        parts = [a for a in arrays if a.shape != (0,)]
        return array_module(arrays[0]).concatenate(parts, axis=dim) if parts else arrays[0].copy()

    @staticmethod
    def backward(node: Node, grad: Tensor, dim: int, sizes: Shape) -> Grads:
        pieces = enumerate(grad.split(sizes, dim))
        return tuple(piece.reshape(node.input_shape(i)) if node.wants(i) else None for i, piece in pieces)


@numpy_keywords
def cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join along a dimension that the tensors already have."""
    require_tensors("cat", tensors)
    if not tensors:
        raise ValueError("cat(): expected a non-empty list of Tensors")
    shapes = {
        position: each.shape for position, each in enumerate(tensors) if each.shape != (0,)
    }  # [] fits anywhere
    first = next(iter(shapes.values()), (0,))
    for position, shape in shapes.items():
        if not shape:
            raise RuntimeError(
                f"zero-dimensional tensor (at position {position}) cannot be concatenated"
                + advice("stack() makes the dimension to join along.", 1)
            )
    dim = wrap_dim(dim, len(first)) if shapes else 0
    for position, shape in shapes.items():
        both = f"tensor number {position} in the list has shape {list(shape)}, and the first {list(first)}"
        if len(shape) != len(first):
            raise RuntimeError(
                f"Tensors must have same number of dimensions: got {len(first)} and {len(shape)}; {both}"
            )
        for d, (expected, size) in enumerate(zip(first, shape, strict=True)):
            if d != dim and size != expected:
                raise RuntimeError(
                    f"Sizes of tensors must match except in dimension {dim}. "
                    f"Expected size {expected} but got size {size}: {both}"
                )
    return call(
        Cat, *tensors, dim=dim, sizes=tuple(shapes[i][dim] if i in shapes else 0 for i in range(len(tensors)))
    )


class Stack(Op):
    promote = staticmethod(promoted)

    @staticmethod
    def forward(*arrays: Array, dim: int) -> Array:
        return array_module(arrays[0]).stack(arrays, axis=dim)

    @staticmethod
    def backward(node: Node, grad: Tensor, dim: int) -> Grads:
        return grad.unbind(dim)


@numpy_keywords
def stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    """Join along a new dimension."""
    require_tensors("stack", tensors)
    if not tensors:
        raise RuntimeError("stack expects a non-empty TensorList")
    first = tensors[0].shape
    for position, each in enumerate(tensors):
        if each._array.shape != first:
            raise RuntimeError(
                f"stack expects each tensor to be equal size, but got {list(first)} at entry 0 "
                f"and {list(each.shape)} at entry {position}"
                + advice("Pad them to one shape, or use cat().", 1)
            )
    return call(Stack, *tensors, dim=wrap_dim(dim, len(first) + 1))
