"""The rarer ways to reach some of a tensor's elements: by a mask, by indices, and along the diagonal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from edugrad import dtypes
from edugrad.autograd.graph import Node, OpNode
from edugrad.backend import Array, array_module
from edugrad.dispatch import call
from edugrad.ops.arguments import numpy_keywords, require_tensor
from edugrad.ops.op import Needs, Op, Operand
from edugrad.ops.reductions import accumulator, total
from edugrad.shapes import Shape, broadcast_shapes, wrap_dim

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class MaskedSelect(Op):
    """The positions say it all. `a` and `mask` are saved because PyTorch refuses a change to either."""

    needs = Needs(a=["a"])
    differentiable_inputs = 1

    @staticmethod
    def forward(a: Array, mask: Array, positions: Array, shape: Shape) -> Array:
        return array_module(a).broadcast_to(a, shape).take(positions)

    @staticmethod
    def backward(node: OpNode, grad: Tensor, shape: Shape) -> Tensor:
        *_, positions = node.saved_inputs
        return grad.new_zeros(shape).flatten().index_add(0, positions, grad).view(shape)


def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    """A vector of the elements where `mask` is True. Unlike in `input[mask]`, the two are broadcast."""
    require_tensor("masked_select", "mask", mask)
    if mask.dtype is not dtypes.bool_:
        raise RuntimeError(f"masked_select: expected BoolTensor for mask, but got {mask.dtype}")
    shape = tuple(broadcast_shapes(input.shape, mask.shape))
    return call(MaskedSelect, input, mask, mask.expand(shape).flatten().nonzero().flatten(), shape=shape)


@numpy_keywords
def take_along_dim(input: Tensor, indices: Tensor, dim: int | None = None) -> Tensor:
    """`gather`, with the two broadcast in the other dimensions. With no `dim`, both are flattened."""
    require_tensor("take_along_dim", "indices", indices)
    if dim is None:
        return input.flatten().gather(0, indices.flatten())
    if input.ndim != indices.ndim:
        raise RuntimeError(
            "take_along_dim(): input and indices should have the same number of dimensions, "
            f"but the shapes are {list(input.shape)} and {list(indices.shape)}"
        )
    if indices.dtype is not dtypes.int64:
        raise RuntimeError(f"take_along_dim(): dtype of indices should be Long but got {indices.dtype.title}")
    length, dim = input.size(dim), wrap_dim(dim, input.ndim)
    shared = broadcast_shapes(*((*x.shape[:dim], 1, *x.shape[dim + 1 :]) for x in (input, indices)))
    sizes = (*shared[:dim], -1, *shared[dim + 1 :])
    wrapped = indices % length if length else indices  # in PyTorch too, no index is out of range here
    return input.expand(sizes).gather(dim, wrapped.expand(sizes))


class Trace(Op):
    @staticmethod
    def forward(a: Array) -> Array:
        return total(a.diagonal(), (0,), False)

    @staticmethod
    def backward(node: Node, grad: Tensor) -> Tensor:
        whole = grad.new_zeros(node.input_shape(0))
        whole.diagonal().copy_(grad)
        return whole


def trace(input: Tensor) -> Tensor:
    """The sum of one matrix's diagonal. For a batch, write `x.diagonal(dim1=-2, dim2=-1).sum(-1)`."""
    if input.ndim != 2:
        raise RuntimeError(f"trace: expected a matrix, but got tensor with dim {input.ndim}")
    if input.dtype is dtypes.bool_:
        raise NotImplementedError("\"trace\" not implemented for 'Bool': call long() first")
    return call(Trace, accumulator(input, None))


def fill_diagonal_(input: Tensor, fill_value: Operand, wrap: bool = False) -> Tensor:
    """Write one number on the diagonal. With `wrap`, a tall matrix skips a row and starts another."""
    if input.ndim < 2:
        raise RuntimeError(f"dimensions must larger than 1, but the shape is {list(input.shape)}")
    if input.ndim > 2 and len(set(input.shape)) > 1:
        raise RuntimeError(f"all dimensions of input must be of equal length, but got {list(input.shape)}")
    height, width = input.shape[:2]
    for top in range(0, height, width + 1) if wrap else [0]:
        diagonal = input[top:]
        while diagonal.ndim > 1:
            diagonal = diagonal.diagonal()
        diagonal.fill_(fill_value)
    return input
