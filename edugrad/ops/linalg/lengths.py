"""Lengths of vectors and matrices, distances between points, and the cross product."""

from __future__ import annotations

import math
import warnings
from typing import TYPE_CHECKING

from edugrad import dtypes
from edugrad._runtime.callers import user_stacklevel
from edugrad.autograd.graph import Grads, OpNode
from edugrad.backend import Array, array_module
from edugrad.dispatch import call
from edugrad.ops import statistics
from edugrad.ops.arguments import numpy_keywords, require_tensor
from edugrad.ops.linalg.checks import require_floats, require_matrices
from edugrad.ops.linalg.decompositions import svdvals
from edugrad.ops.op import Needs, Op
from edugrad.shapes import Dims, broadcast_shapes, integers, wrap_dim

if TYPE_CHECKING:
    from edugrad._tensor import Tensor

_MOST_DIFFERENCES = 2**22  # that cdist holds at one time


@numpy_keywords
def vector_norm(
    x: Tensor, ord: float = 2, dim: Dims = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """`sum(abs(x) ** ord) ** (1 / ord)`, over all the elements or along `dim`."""
    return statistics.norm(_widened("vector_norm", x, dtype), float(ord), dim, keepdim)


@numpy_keywords
def matrix_norm(
    input: Tensor,
    ord: float | str = "fro",
    dim: Dims = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """The size of each matrix: "fro" treats it as a vector, and "nuc" sums its singular values.

    2 gives the largest singular value, 1 the largest sum of a column's absolute values, and `inf` of a row's.
    Their negatives give the smallest.
    """
    require_matrices("matrix_norm", input)
    dims = [wrap_dim(each, input.ndim) for each in integers(dim)]
    if len(dims) != 2 or dims[0] == dims[1]:
        raise RuntimeError(f"linalg.matrix_norm: the two dims must be different. Got {dim}")
    if ord not in ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf):
        raise RuntimeError(f"linalg.matrix_norm: Order {ord} not supported.")
    A = _widened("matrix_norm", input, dtype)
    if ord == "fro":
        return vector_norm(A, 2, dims, keepdim)
    A = A.movedim(dims, (-2, -1))
    sizes = svdvals(A) if ord in ("nuc", 2, -2) else vector_norm(A, 1, -2 if ord in (1, -1) else -1)
    if ord == "nuc" or (sizes.shape[-1] == 0 and float(ord) > 0):
        result = sizes.sum(-1)
    else:
        result = sizes.amax(-1) if float(ord) > 0 else sizes.amin(-1)
    return result.unsqueeze(min(dims)).unsqueeze(max(dims)) if keepdim else result


@numpy_keywords
def norm(
    input: Tensor,
    ord: float | str | None = None,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """`vector_norm` over one dimension and `matrix_norm` over two. With no `ord`, it is Euclid's length."""
    count = input.ndim if dim is None else len(integers(dim))
    if dim is not None and count not in (1, 2):
        raise RuntimeError(f"linalg.norm: If dim is specified, it must be of length 1 or 2. Got {dim}")
    if ord is None:
        return vector_norm(input, 2, dim, keepdim, dtype=dtype)
    if count not in (1, 2):
        raise RuntimeError(
            f"linalg.norm: If dim is not specified but ord is, the input must be 1D or 2D. Got {count}D."
        )
    if count == 2 or isinstance(ord, str):
        return matrix_norm(input, ord, (-2, -1) if dim is None else dim, keepdim, dtype=dtype)
    return vector_norm(input, ord, dim, keepdim, dtype=dtype)


def _widened(name: str, input: Tensor, dtype: dtypes.dtype | None) -> Tensor:
    require_floats(name, input)
    if dtype is not None and dtypes.promote_types(input.dtype, dtype) is not dtype:
        raise RuntimeError(
            f"linalg.{name}: the dtype of the input ({input.dtype.title}) should be convertible "
            f"without narrowing to the specified dtype ({dtype.title})"
        )
    return input.to(dtype)


class Cdist(Op):
    needs = Needs(a=["a", "b"], b=["a", "b"])
    needs_output = True

    @staticmethod
    def forward(a: Array, b: Array, p: float) -> Array:
        batch, xp = broadcast_shapes(a.shape[:-2], b.shape[:-2]), array_module(a)
        distances = xp.zeros((*batch, a.shape[-2], b.shape[-2]), a.dtype)
        for rows in _blocks(distances.shape, a.shape[-1]):
            differences = a[..., rows, None, :] - b[..., None, :, :]
            distances[..., rows, :] = statistics.LinalgVectorNorm.forward(differences, (-1,), False, p)
        return distances

    @staticmethod
    def backward(node: OpNode, grad: Tensor, p: float) -> Grads:
        (a, b), out = node.saved_inputs, node.saved_output
        grad_a, grad_b = (x.new_zeros(*out.shape[:-2], *x.shape[-2:]) for x in (a, b))
        for rows in _blocks(out.shape, a.shape[-1]) if p else ():
            differences, distances = a[..., rows, None, :] - b[..., None, :, :], out[..., rows, :, None]
            if p == math.inf:
                slopes = differences.sign() * (differences.abs() == distances)
            else:
                slopes = differences.sign() * (differences.abs() / distances) ** (p - 1)
            pulls = grad[..., rows, :, None] * slopes.masked_fill(differences == 0, 0)
            grad_a[..., rows, :], grad_b = pulls.sum(-2), grad_b - pulls.sum(-3)
        return grad_a, grad_b


def _blocks(shape: tuple[int, ...], width: int) -> list[slice]:
    """The rows of a table of distances, a few at a time: all the differences may not fit in memory."""
    count = math.prod(shape) * width
    step = max(_MOST_DIFFERENCES * shape[-2] // count, 1) if count else 0
    return [slice(start, start + step) for start in range(0, shape[-2], step)] if step else []


class EuclideanDist(Op):
    """By `|a|² - 2 a·b + |b|²`. A matrix product is far quicker, but small distances lose their digits."""

    needs = Needs(a=["a", "b"], b=["a", "b"])
    needs_output = True

    @staticmethod
    def forward(a: Array, b: Array) -> Array:
        xp = array_module(a)
        squares = (a * a).sum(axis=-1)[..., :, None] + (b * b).sum(axis=-1)[..., None, :]
        return xp.sqrt(xp.maximum(squares - 2 * (a @ b.swapaxes(-2, -1)), 0))

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Grads:
        (a, b), out = node.saved_inputs, node.saved_output
        pulls = grad / out.masked_fill(out == 0, math.inf)
        grad_a = a * pulls.sum(-1, keepdim=True) - pulls @ b if node.wants(0) else None
        grad_b = b * pulls.mT.sum(-1, keepdim=True) - pulls.mT @ a if node.wants(1) else None
        return grad_a, grad_b


def cdist(
    x1: Tensor, x2: Tensor, p: float = 2.0, compute_mode: str = "use_mm_for_euclid_dist_if_necessary"
) -> Tensor:
    """The distance, by the p-norm, from each row of `x1` to each of `x2`: (P, M) and (R, M) give (P, R)."""
    require_tensor("cdist", "x2", x2)
    for name, x in (("X1", x1), ("X2", x2)):
        if x.ndim < 2:
            raise RuntimeError(f"cdist only supports at least 2D tensors, {name} got: {x.ndim}D")
        if not x.is_floating_point():
            raise RuntimeError(f"cdist only supports floating-point dtypes, {name} got: {x.dtype.title}")
    _require_one_dtype(x1, x2)
    if x1.shape[-1] != x2.shape[-1]:
        raise RuntimeError(
            f"X1 and X2 must have the same number of columns. X1: {x1.shape[-1]} X2: {x2.shape[-1]}"
        )
    if not p >= 0:
        raise RuntimeError(f"cdist only supports non-negative p values, but got {p}")
    by_product = {
        "use_mm_for_euclid_dist_if_necessary": max(x1.shape[-2], x2.shape[-2]) > 25,
        "use_mm_for_euclid_dist": True,
        "donot_use_mm_for_euclid_dist": False,
    }
    if compute_mode not in by_product:
        raise ValueError(f"{compute_mode} is not a valid value for compute_mode: {', '.join(by_product)} are")
    batch = broadcast_shapes(x1.shape[:-2], x2.shape[:-2])
    if p == 2 and by_product[compute_mode]:
        # PyTorch saves a copy of an operand that it broadcasts.
        x1, x2 = (x if math.prod(x.shape[:-2]) == math.prod(batch) else x.clone() for x in (x1, x2))
        return call(EuclideanDist, x1, x2).view(*batch, x1.shape[-2], x2.shape[-2])
    return call(Cdist, x1, x2, p=float(p))


class LinalgCross(Op):
    needs = Needs(a=["b"], b=["a"])
    broadcasts = True

    @staticmethod
    def forward(a: Array, b: Array, dim: int) -> Array:
        roll = array_module(a).roll
        return roll(a * roll(b, -1, dim) - roll(a, -1, dim) * b, -1, dim)

    @staticmethod
    def backward(node: OpNode, grad: Tensor, dim: int) -> Grads:
        a, b = node.saved_inputs
        grad_a = cross(b, grad, dim=dim) if node.wants(0) else None
        grad_b = cross(grad, a, dim=dim) if node.wants(1) else None
        return grad_a, grad_b


@numpy_keywords
def cross(input: Tensor, other: Tensor, *, dim: int = -1) -> Tensor:
    """The cross products of the vectors of length 3 that lie along `dim`."""
    require_tensor("cross", "other", other)
    _require_one_dtype(input, other)
    shapes = f"The shapes are {list(input.shape)} and {list(other.shape)}"
    if input.ndim != other.ndim:
        raise RuntimeError(f"linalg.cross: inputs must have the same number of dimensions. {shapes}")
    if (input.size(dim), other.size(dim)) != (3, 3):
        raise RuntimeError(f"linalg.cross: inputs dimension {dim} must have length 3. {shapes}")
    if input.dtype is dtypes.bool_:
        raise NotImplementedError("\"cross\" not implemented for 'Bool': call long() first")
    return call(LinalgCross, input, other, dim=wrap_dim(dim, input.ndim))


@numpy_keywords
def old_cross(input: Tensor, other: Tensor, dim: int | None = None) -> Tensor:
    """Like `linalg.cross`, but with no `dim` it takes the first of size 3, which may be the batch."""
    if dim is None:
        if 3 not in input.shape:
            raise RuntimeError(f"no dimension of size 3 in input: its shape is {list(input.shape)}")
        warnings.warn(
            "Using cross without specifying the dim arg is deprecated: pass dim", stacklevel=user_stacklevel()
        )
        dim = input.shape.index(3)
    return cross(input, other, dim=dim)


def _require_one_dtype(a: Tensor, b: Tensor) -> None:
    if a.dtype is not b.dtype:
        raise RuntimeError(f"expected scalar type {a.dtype.title} but found {b.dtype.title}")
