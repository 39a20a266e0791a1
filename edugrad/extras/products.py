"""Products that come down to `matmul`."""

from __future__ import annotations

import math
from collections.abc import Sequence

from edugrad._tensor import Tensor
from edugrad.autograd.keeping import keep
from edugrad.ops.op import Number
from edugrad.shapes import wrap_dims


def baddbmm(input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1) -> Tensor:
    """`beta * input + alpha * bmm(batch1, batch2)`. With `beta=0`, even a nan in `input` is ignored."""
    product = batch1.bmm(batch2)
    if not product.is_floating_point():
        beta, alpha = int(beta), int(alpha)
    start = input.expand(product.shape)
    return (start * beta if beta else start.masked_fill(start.new_ones(()).bool(), 0)) + product * alpha


def tensordot(a: Tensor, b: Tensor, dims: int | Sequence[Sequence[int]] = 2) -> Tensor:
    """Sum over pairs of dimensions: the last `dims` of `a` with the first of `b`, or those in two lists."""
    if isinstance(dims, int):
        if not 0 <= dims <= min(a.ndim, b.ndim):
            raise RuntimeError(f"tensordot expects dims from 0 to {min(a.ndim, b.ndim)}, but got dims={dims}")
        dims = range(-dims, 0), range(dims)
    of_a, of_b = (list(wrap_dims(list(listed), each.ndim)) for listed, each in zip(dims, (a, b), strict=True))
    if len(of_a) != len(of_b):
        raise RuntimeError("both dimension lists should have same length")
    for i, j in zip(of_a, of_b):
        if a.shape[i] == 1 or b.shape[j] == 1:  # the single element multiplies the other's sum
            a, b = a.sum(i, keepdim=True, dtype=a.dtype), b.sum(j, keepdim=True, dtype=b.dtype)
        if a.shape[i] != b.shape[j]:
            raise RuntimeError(
                f"contracted dimensions need to match, but they have sizes {a.shape[i]} and {b.shape[j]}"
            )
    rest_a, rest_b = ([d for d in range(each.ndim) if d not in used] for each, used in ((a, of_a), (b, of_b)))
    rows, columns = [a.shape[d] for d in rest_a], [b.shape[d] for d in rest_b]
    shared = math.prod(a.shape[d] for d in of_a)
    if math.prod(rows + columns) == 1:  # one number, for which PyTorch copies neither operand
        products = a.permute(of_a + rest_a).squeeze() * b.permute(of_b + rest_b).squeeze()
        return products.sum(dtype=products.dtype).reshape(rows + columns)
    left = a.permute(rest_a + of_a).reshape(math.prod(rows), shared)
    right = b.permute(of_b + rest_b).reshape(shared, math.prod(columns))
    return left.mm(right).reshape(rows + columns)


def inner(input: Tensor, other: Tensor) -> Tensor:
    """The dot product of each last-dimension row of one with each of the other."""
    return tensordot(input, other, ([-1], [-1])) if input.ndim and other.ndim else input * other


def dist(input: Tensor, other: Tensor, p: float = 2) -> Tensor:
    """The `p`-norm of the difference, as one number."""
    return keep((input - other).norm(p), input=input, other=other)
