"""Linear equations, inverses and determinants."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from edugrad.autograd.graph import Grads, OpNode
from edugrad.backend import Array, array_module, lapack
from edugrad.dispatch import call
from edugrad.ops import creation
from edugrad.ops.arguments import require_tensor
from edugrad.ops.linalg.checks import require_square
from edugrad.ops.linalg.factors import Factorization, FactorsNode, factorize, return_type
from edugrad.ops.op import Needs, Op
from edugrad.shapes import broadcast_shapes

if TYPE_CHECKING:
    from edugrad._tensor import Tensor

linalg_slogdet_result = return_type("linalg_slogdet_result", "sign logabsdet", __name__)


class LinalgSolveEx(Op):
    """With `vectors`, B and the result lack the last dimension. Without `left`, everything is transposed."""

    needs = Needs(a=["a"], b=["a"])
    needs_output = True

    @staticmethod
    def forward(a: Array, b: Array, vectors: bool, left: bool) -> Array:
        xp, b = array_module(a), b[..., None] if vectors else b
        a, b = (a, b) if left else (a.swapaxes(-2, -1), b.swapaxes(-2, -1))
        batch = broadcast_shapes(a.shape[:-2], b.shape[:-2])
        a, b = (xp.broadcast_to(x, (*batch, *x.shape[-2:])) for x in (a, b))  # CuPy does not broadcast
        x = lapack.run("solve", a, b, failure="The solver failed because the input matrix is singular.")
        return x[..., 0] if vectors else x if left else x.swapaxes(-2, -1)

    @staticmethod
    def backward(node: OpNode, grad: Tensor, vectors: bool, left: bool) -> Grads:
        (a, _), x = node.saved_inputs, node.saved_output
        grad_b = call(LinalgSolveEx, a.mT, grad, vectors=vectors, left=left)
        if not node.wants(0):
            return None, grad_b
        if vectors:
            return -grad_b.unsqueeze(-1) * x.unsqueeze(-2), grad_b
        return -grad_b @ x.mT if left else -x.mT @ grad_b, grad_b


def solve(A: Tensor, B: Tensor, *, left: bool = True) -> Tensor:
    """The X with `A @ X = B`, or with `left=False`, `X @ A = B`. It is more accurate than `inv(A) @ B`."""
    require_tensor("solve", "B", B)
    require_square("solve", A)
    if A.dtype is not B.dtype:
        raise RuntimeError(
            "linalg.solve: Expected A and B to have the same dtype, "
            f"but found A of type {A.dtype.title} and B of type {B.dtype.title} instead"
        )
    vectors = B.ndim == 1 or B.shape == A.shape[:-1]
    if vectors and not left:
        raise RuntimeError("linalg.solve: left=False takes no vector. Write B.unsqueeze(-2) to make it a row")
    if B.ndim == 0 or B.shape[-2 if left and not vectors else -1] != A.shape[-1]:
        raise RuntimeError(
            f"linalg.solve: Incompatible shapes of A and B for the equation {'AX' if left else 'XA'} = B: "
            f"{list(A.shape)} and {list(B.shape)}"
        )
    return call(LinalgSolveEx, A, B, vectors=vectors, left=left)


def solve_matrices(A: Tensor, B: Tensor) -> Tensor:
    """`solve`, where B is known to hold matrices."""
    return call(LinalgSolveEx, A, B, vectors=False, left=True)


class LinalgInvEx(Op):
    needs_output = True

    @staticmethod
    def forward(a: Array) -> Array:
        failure = "The inversion could not be completed because the input matrix is singular."
        return lapack.run("inv", a, failure=failure)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        transposed = node.saved_output.mT
        return -transposed @ grad @ transposed


def inv(A: Tensor) -> Tensor:
    """The inverse of each square matrix. A singular one raises `linalg.LinAlgError`."""
    require_square("inv", A)
    return call(LinalgInvEx, A)


def inverse(input: Tensor) -> Tensor:
    """The inverse of each square matrix, as `linalg.inv` gives it."""
    return inv(input)


def matrix_power(input: Tensor, n: int) -> Tensor:
    """Each square matrix multiplied by itself `n` times. A negative `n` takes powers of the inverse."""
    require_square("matrix_power", input, floats=n < 0)
    if n == 0:
        identity = creation.eye(input.shape[-1], dtype=input.dtype, device=input.device)
        return input.clone().copy_(identity)
    base = inv(input) if n < 0 else input
    result = base.clone() if n == 1 else base
    for digit in f"{abs(n):b}"[1:]:  # each binary digit squares the result
        result = result @ result @ base if digit == "1" else result @ result
    return result


class LinalgDet(Op):
    needs = Needs(a=["a"])
    needs_output = True

    @staticmethod
    def forward(a: Array) -> Array:
        return lapack.det(a)

    @staticmethod
    def backward(node: OpNode, grad: Tensor) -> Tensor:
        """The slope for each element is its cofactor: the determinant times the transposed inverse."""
        (a,), out = node.saved_inputs, node.saved_output
        if (out != 0).all():
            return (grad * out)[..., None, None] * inv(a).mT
        # With no inverse, each singular value's slope is still the product of the others.
        finite = a.isfinite()
        U, S, V = a.where(finite, 0).svd()
        others = S.unsqueeze(-2).masked_fill(creation.eye(S.shape[-1], device=a.device).bool(), 1).prod(-1)
        sign = det((U @ V.mT).detach()).where(finite.all((-2, -1)), math.nan)
        return (grad * sign)[..., None, None] * (U * others.unsqueeze(-2) @ V.mT)


def det(A: Tensor) -> Tensor:
    """The determinant of each square matrix. For a large one it may overflow, where `slogdet` does not."""
    require_square("det", A)
    return call(LinalgDet, A)


def old_det(input: Tensor) -> Tensor:
    """The determinant of each square matrix, as `linalg.det` gives it."""
    return det(input)


class LinalgSlogdet(Factorization):
    needs = Needs(a=["a"])
    saves = 1

    @staticmethod
    def forward(a: Array) -> tuple[Array, ...]:
        return tuple(array_module(a).linalg.slogdet(a))

    @staticmethod
    def backward(node: FactorsNode, grad_sign: Tensor | None, grad_log: Tensor | None) -> Tensor:
        (a,), (sign,) = node.saved_inputs, node.saved_factors
        if grad_log is None:
            return creation.zeros_like(a)
        singular = (sign == 0)[..., None, None]  # the logarithm is -inf there, and has no slope
        safe = a.where(~singular, creation.eye(a.shape[-1], dtype=a.dtype, device=a.device))
        return grad_log[..., None, None] * inv(safe).mT.masked_fill(singular, math.nan)


def slogdet(A: Tensor) -> Any:
    """A pair: the sign of each matrix's determinant, and the logarithm of its absolute value."""
    require_square("slogdet", A)
    return linalg_slogdet_result(*factorize(LinalgSlogdet, A))


def logdet(input: Tensor) -> Tensor:
    """The logarithm of each matrix's determinant, with no overflow. It is `nan` where that is negative."""
    sign, logarithm = slogdet(input)
    result: Tensor = logarithm.where(sign != -1, math.nan)
    return result
