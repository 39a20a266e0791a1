"""The rarer reductions: variance, norms, products and running sums."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

from edugrad import dtypes
from edugrad._runtime.callers import user_stacklevel
from edugrad.autograd.graph import Node, OpNode
from edugrad.autograd.keeping import keep
from edugrad.backend import Array, array_module
from edugrad.dispatch import call
from edugrad.errors import refuse_unsupported
from edugrad.ops.arguments import numpy_keywords
from edugrad.ops.op import Needs, Op
from edugrad.ops.reductions import accumulator, count, reduced_dims, spread, total
from edugrad.shapes import Dims, Shape, wrap_dim

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class Var(Op):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array, dims: Shape, keepdim: bool, freedom: float) -> Array:
        wide = a.astype(dtypes.float64.numpy)
        centred = wide - total(wide, dims, True) / count(a.shape, dims)
        return (total(centred * centred, dims, keepdim) / freedom).astype(a.dtype)

    @staticmethod
    def backward(node: OpNode, grad: Tensor, dims: Shape, keepdim: bool, freedom: float) -> Tensor:
        (a,) = node.saved_inputs
        return spread(grad, a.shape, dims) * (a - a.mean(dims, keepdim=True)) * 2 / freedom


@numpy_keywords
def var(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """The variance, overall or along `dim`. It divides by `n - correction`, which by default is `n - 1`."""
    return _deviation(Var, input, dim, unbiased, keepdim, correction)


class Std(Op):
    needs = Needs(a=["a"])
    needs_output = True

    @staticmethod
    def forward(a: Array, dims: Shape, keepdim: bool, freedom: float) -> Array:
        return array_module(a).sqrt(Var.forward(a, dims, keepdim, freedom))

    @staticmethod
    def backward(node: OpNode, grad: Tensor, dims: Shape, keepdim: bool, freedom: float) -> Tensor:
        out = node.saved_output
        return Var.backward(node, (grad / (2 * out)).masked_fill(out == 0, 0), dims, keepdim, freedom)


@numpy_keywords
def std(
    input: Tensor,
    dim: Dims = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    *,
    correction: float | None = None,
) -> Tensor:
    """The square root of `var`, which by default divides by `n - 1`. `correction=0` gives NumPy's result."""
    return _deviation(Std, input, dim, unbiased, keepdim, correction)


class LinalgVectorNorm(Op):
    needs = Needs(a=["a"])
    needs_output = True

    @staticmethod
    def forward(a: Array, dims: Shape, keepdim: bool, p: float) -> Array:
        if p == 0:
            return total((a != 0).astype(a.dtype), dims, keepdim)
        if abs(p) == float("inf"):
            return (abs(a).max if p > 0 else abs(a).min)(axis=dims, keepdims=keepdim)
        return total(abs(a) ** p, dims, keepdim) ** (1 / p)

    @staticmethod
    def backward(node: OpNode, grad: Tensor, dims: Shape, keepdim: bool, p: float) -> Tensor | None:
        (a,) = node.saved_inputs
        grad, out = spread(grad, a.shape, dims), spread(node.saved_output, a.shape, dims)
        if p == 0:
            return None
        if abs(p) == float("inf"):
            largest = (a.abs() == out) | a.isnan()
            return grad * a.sign() * largest / largest.sum(dims, keepdim=True)
        if p == 2:
            return grad * (a / out).masked_fill(out == 0, 0)
        return grad * (a.sign() * (a.abs() / out) ** (p - 1)).masked_fill((a == 0) | (out == 0), 0)


@numpy_keywords
def norm(
    input: Tensor,
    p: float | str | None = "fro",
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """The p-norm of the elements along `dim`, taken as one vector."""
    refuse_unsupported("norm", p=p == "nuc")
    if not input.is_floating_point():
        raise RuntimeError(
            f"norm: Expected a floating point or complex tensor as input. Got {input.dtype.title}"
        )
    if isinstance(p, str) and p != "fro":
        raise RuntimeError(f"norm: p must be a number or 'fro', but got {p!r}")
    order, dims = 2.0 if p is None or p == "fro" else float(p), reduced_dims(input, dim)
    if count(input.shape, dims) == 0 and not 0 <= order < float("inf"):
        raise RuntimeError(
            f"cannot compute the {order} norm on an empty tensor: the operation does not have an identity"
        )
    return call(LinalgVectorNorm, accumulator(input, dtype), dims=dims, keepdim=keepdim, p=order)


class Prod(Op):
    needs = Needs(a=["a"])

    @staticmethod
    def forward(a: Array, dims: Shape, keepdim: bool) -> Array:
        return a.prod(axis=dims, keepdims=keepdim, dtype=a.dtype)

    @staticmethod
    def backward(node: OpNode, grad: Tensor, dims: Shape, keepdim: bool) -> Tensor:
        """Each element's slope is the product of the others. That is out / a, except around zeros."""
        (a,) = node.saved_inputs
        zero = a == 0
        safe = a.masked_fill(zero, 1)
        others = call(Prod, safe, dims=dims, keepdim=True) / safe
        other_zeros = zero.sum(dims, keepdim=True) - zero.long()
        lone_zero = a.where(zero, 0).sum(dims, keepdim=True) - a.where(
            zero, 0
        )  # 0, but with a slope of its own
        return spread(grad, a.shape, dims) * others.where(
            other_zeros == 0, others * lone_zero * (other_zeros == 1)
        )


class ProdDim(Prod):
    node_name = "ProdBackward1"


@numpy_keywords
def prod(
    input: Tensor, dim: int | None = None, keepdim: bool = False, *, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Multiply all the elements, or those along one dimension. Booleans and integers give int64."""
    op = Prod if dim is None else ProdDim
    product = call(op, accumulator(input, dtype), dims=reduced_dims(input, dim), keepdim=keepdim)
    return keep(product, result=product)


class Cumsum(Op):
    @staticmethod
    def forward(a: Array, dim: int) -> Array:
        wide = dtypes.float64.numpy if a.dtype.kind == "f" else a.dtype
        return a.cumsum(axis=dim if a.ndim else None, dtype=wide).astype(a.dtype).reshape(a.shape)

    @staticmethod
    def backward(node: Node, grad: Tensor, dim: int) -> Tensor:
        return grad.flip(dim).cumsum(dim).flip(dim)


@numpy_keywords
def cumsum(input: Tensor, dim: int, *, dtype: dtypes.dtype | None = None) -> Tensor:
    """The running totals along `dim`, in the tensor's own shape. Booleans and integers give int64."""
    return call(Cumsum, accumulator(input, dtype), dim=wrap_dim(dim, input.ndim))


def _deviation(
    op: type[Op], input: Tensor, dim: Dims, unbiased: bool | None, keepdim: bool, correction: float | None
) -> Tensor:
    if not input.is_floating_point():
        raise RuntimeError(
            f"std and var only support floating point and complex dtypes, but got {input.dtype}"
        )
    if isinstance(dim, bool):  # x.var(False)
        dim, unbiased = None, dim
    if correction is None:
        correction = 1 if unbiased is None else int(unbiased)
    elif unbiased is not None:
        raise TypeError(f"{op.name}() takes either 'unbiased' or 'correction', not both")
    dims = reduced_dims(input, dim)
    freedom = max(0, count(input.shape, dims) - correction)
    if freedom == 0:
        warnings.warn(
            f"{op.name}(): degrees of freedom is <= 0: too few elements for this correction",
            stacklevel=user_stacklevel(),
        )
    return call(op, input, dims=dims, keepdim=keepdim, freedom=freedom)
