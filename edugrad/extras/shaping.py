"""More ways to turn, cut and pick from a tensor."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from edugrad._tensor import Tensor
from edugrad.autograd.keeping import keep
from edugrad.ops.op import Operand
from edugrad.shapes import wrap_dim


def flipud(input: Tensor) -> Tensor:
    """A copy with the rows in reverse order: `flip(0)`."""
    if input.ndim < 1:
        raise RuntimeError("Input must be >= 1-d.")
    return input.flip(0)


def fliplr(input: Tensor) -> Tensor:
    """A copy with the columns in reverse order: `flip(1)`."""
    if input.ndim < 2:
        raise RuntimeError("Input must be >= 2-d.")
    return input.flip(1)


def rot90(input: Tensor, k: int = 1, dims: Sequence[int] = (0, 1)) -> Tensor:
    """A copy that is turned `k` quarter turns, anticlockwise if `dims` are the rows and the columns."""
    if len(dims) != 2 or wrap_dim(dims[0], input.ndim) == wrap_dim(dims[1], input.ndim):
        raise RuntimeError(f"expected two different rotation dims, but got {list(dims)}")
    turned = input.clone()
    for _ in range(k % 4):
        turned = turned.flip(dims[1]).transpose(*dims)
    return turned


def tensor_split(
    input: Tensor, indices_or_sections: int | Sequence[int] | Tensor, dim: int = 0
) -> tuple[Tensor, ...]:
    """Views that are cut at the given indices, or exactly that many, whose sizes differ by at most 1."""
    cuts = indices_or_sections.tolist() if isinstance(indices_or_sections, Tensor) else indices_or_sections
    if isinstance(cuts, int):
        if cuts < 1:
            raise RuntimeError(f"number of sections must be larger than 0, got {cuts}")
        size, longer = divmod(input.size(dim), cuts)
        cuts = [part * size + min(part, longer) for part in range(1, cuts)]
    before = (slice(None),) * wrap_dim(dim, input.ndim)
    return tuple(input[(*before, slice(start, end))] for start, end in pairwise([0, *cuts, input.size(dim)]))


def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Like `diag` for a batch: each last-dimension row becomes the diagonal of a matrix of zeros."""
    side = input.size(-1) + abs(offset)
    matrices = input.new_zeros(*input.shape[:-1], side, side)
    matrices.diagonal(offset, -2, -1).copy_(input)
    return matrices.movedim((-2, -1), (dim1, dim2))


def take(input: Tensor, index: Tensor) -> Tensor:
    """The elements at these positions of the flattened tensor, in the shape of `index`."""
    return keep(input.reshape(-1)[index.reshape(-1)], self=input, index=index).reshape(index.shape)


def index_fill(input: Tensor, dim: int, index: Tensor, value: Operand) -> Tensor:
    """A copy with `value` in the slices that `index` names along `dim`."""
    dim = wrap_dim(dim, input.ndim)
    chosen = input.new_zeros(input.size(dim) if input.ndim else 1).bool()
    chosen[index] = True
    mask = chosen.reshape([size if d == dim else 1 for d, size in enumerate(input.shape)])
    return keep(input.masked_fill(mask, value), index=index)
