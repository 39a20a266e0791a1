"""Writing a matrix as a product: singular values, eigenvalues, QR and Cholesky."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from edugrad.autograd.graph import OpNode
from edugrad.backend import Array, array_module, lapack
from edugrad.dispatch import call
from edugrad.errors import refuse_unsupported
from edugrad.ops import creation
from edugrad.ops.joining import cat
from edugrad.ops.linalg.checks import require_matrices, require_square
from edugrad.ops.linalg.factors import Factorization, FactorsNode, factorize, return_type
from edugrad.ops.linalg.solving import solve_matrices
from edugrad.ops.op import Op
from edugrad.ops.splitting import zeros_for_unused

if TYPE_CHECKING:
    from edugrad._tensor import Tensor

linalg_svd_result = return_type("linalg_svd_result", "U S Vh", __name__)
svd_result = return_type("svd_result", "U S V", __name__)
linalg_eigh_result = return_type("linalg_eigh_result", "eigenvalues eigenvectors", __name__)
linalg_qr_result = return_type("linalg_qr_result", "Q R", __name__)

_NOT_FINITE = "The algorithm failed to converge because the input matrix contained non-finite values."


class LinalgSvd(Factorization):
    @staticmethod
    def forward(a: Array, full_matrices: bool) -> tuple[Array, ...]:
        if not array_module(a).isfinite(a).all():  # LAPACK may never return
            raise lapack.LinAlgError(f"linalg.svd: {_NOT_FINITE}")
        return tuple(lapack.run("svd", a, full_matrices=full_matrices, failure="It failed to converge."))

    @staticmethod
    def backward(node: FactorsNode, *grads: Tensor | None, full_matrices: bool) -> Tensor:
        """The gradient in the bases U and V, plus the parts that point out of them."""
        (U, S, Vh), (grad_U, grad_S, grad_Vh) = node.saved_factors, zeros_for_unused(node, grads)
        k, as_row, as_column = S.shape[-1], S.unsqueeze(-2), S.unsqueeze(-1)
        U, grad_U, Vh, grad_Vh = U[..., :k], grad_U[..., :k], Vh[..., :k, :], grad_Vh[..., :k, :]
        if grads[0] is None and grads[2] is None:  # this much is finite even if singular values are equal
            return U * grad_S.unsqueeze(-2) @ Vh
        in_U, in_V, gaps = U.mT @ grad_U, Vh @ grad_Vh.mT, _gaps(S * S)
        turning = ((in_U - in_U.mT) * as_row + as_column * (in_V - in_V.mT)) / gaps
        grad = U @ (turning + _diagonal(grad_S)) @ Vh
        if U.shape[-2] > k and grads[0] is not None:
            grad = grad + (grad_U - U @ in_U) / as_row @ Vh
        if Vh.shape[-1] > k and grads[2] is not None:
            grad = grad + U / as_row @ (grad_Vh - in_V.mT @ Vh)
        return grad


def svd(A: Tensor, full_matrices: bool = True, *, driver: str | None = None) -> Any:
    """`U, S, Vh`, with `A = U @ diag(S) @ Vh` and S falling. A column of U and its row of Vh may swap sign.

    U and Vh are square. With `full_matrices=False` they have just one vector for each singular value.
    """
    refuse_unsupported("svd", driver=driver)
    require_matrices("svd", A)
    return linalg_svd_result(*factorize(LinalgSvd, A, full_matrices=bool(full_matrices)))


def svdvals(A: Tensor, *, driver: str | None = None) -> Tensor:
    """The singular values of each matrix, from the largest down."""
    values: Tensor = svd(A, full_matrices=False, driver=driver).S
    return values


def old_svd(input: Tensor, some: bool = True, compute_uv: bool = True) -> Any:
    """`U, S, V`, with `input = U @ diag(S) @ V.mT`. The newer `linalg.svd` returns `V.mT` in place of V."""
    U, S, Vh = svd(input, full_matrices=not some and compute_uv)
    if compute_uv:
        return svd_result(U, S, Vh.mT)
    *batch, rows, columns = input.shape
    return svd_result(input.new_zeros(*batch, rows, rows), S, input.new_zeros(*batch, columns, columns))


class LinalgEigh(Factorization):
    @staticmethod
    def forward(a: Array, UPLO: str) -> tuple[Array, ...]:
        return tuple(lapack.run("eigh", a, UPLO=UPLO, failure=_NOT_FINITE))

    @staticmethod
    def backward(node: FactorsNode, *grads: Tensor | None, UPLO: str) -> Tensor:
        (values, V), (grad_values, grad_V) = node.saved_factors, zeros_for_unused(node, grads)
        inner = _diagonal(grad_values)
        if grads[1] is not None:
            in_V = V.mT @ grad_V
            inner = inner + (in_V - in_V.mT) / (2 * _gaps(values))
        return V @ inner @ V.mT


def eigh(A: Tensor, UPLO: str = "L") -> Any:
    """A symmetric matrix's eigenvalues, rising, and its eigenvectors as columns, each of either sign.

    Only the lower triangle is read, or with `UPLO="U"` the upper. Nothing checks that A is symmetric.
    """
    require_square("eigh", A)
    if UPLO not in ("L", "U", "l", "u"):
        raise RuntimeError(f"Expected UPLO argument to be 'L' or 'U', but got {UPLO}")
    return linalg_eigh_result(*factorize(LinalgEigh, A, UPLO=UPLO.upper()))


def eigvalsh(A: Tensor, UPLO: str = "L") -> Tensor:
    """The eigenvalues of each symmetric matrix, from the smallest up."""
    values: Tensor = eigh(A, UPLO).eigenvalues
    return values


class LinalgQr(Factorization):
    @staticmethod
    def forward(a: Array, mode: str) -> tuple[Array, ...]:
        factors = lapack.run("qr", a, mode=mode, failure=_NOT_FINITE)
        return (array_module(a).zeros(0, a.dtype), factors) if mode == "r" else tuple(factors)

    @staticmethod
    def backward(node: FactorsNode, *grads: Tensor | None, mode: str) -> Tensor:
        """The first k columns of A decide Q. Any others are Q times the same columns of R."""
        (Q, R), (grad_Q, grad_R) = node.saved_factors, zeros_for_unused(node, grads)
        k = R.shape[-2]
        if mode == "r":
            raise RuntimeError("The derivative of linalg.qr depends on Q: use mode='reduced', not mode='r'")
        if k > R.shape[-1]:
            raise RuntimeError(
                "The QR decomposition is not differentiable when mode='complete' and nrows > ncols"
            )
        grad_Q = grad_Q + Q @ R[..., k:] @ grad_R[..., k:].mT
        inner = R[..., :k] @ grad_R[..., :k].mT - grad_Q.mT @ Q
        times_R = grad_Q + Q @ (inner.tril() + inner.tril(-1).mT)
        return cat([solve_matrices(R[..., :k], times_R.mT).mT, Q @ grad_R[..., k:]], -1)


def qr(A: Tensor, mode: str = "reduced") -> Any:
    """`Q, R`, with `A = Q @ R`. The columns of Q are orthonormal, and R is upper triangular.

    `mode="complete"` makes Q square, and `mode="r"` leaves it empty.
    """
    require_matrices("qr", A)
    if mode not in ("reduced", "complete", "r"):
        raise RuntimeError(f"qr received unrecognized mode {mode!r}: it takes 'reduced', 'complete' or 'r'")
    return linalg_qr_result(*factorize(LinalgQr, A, mode=mode))


class LinalgCholeskyEx(Op):
    needs_output = True

    @staticmethod
    def forward(a: Array, upper: bool) -> Array:
        failure = "The factorization could not be completed because the input is not positive-definite."
        lower = lapack.run("cholesky", a.swapaxes(-2, -1) if upper else a, failure=failure)
        if array_module(a).isnan(lower).any():
            raise lapack.LinAlgError(f"linalg.cholesky: {failure}")
        return lower.swapaxes(-2, -1) if upper else lower

    @staticmethod
    def backward(node: OpNode, grad: Tensor, upper: bool) -> Tensor:
        L, grad = (node.saved_output.mT, grad.mT) if upper else (node.saved_output, grad)
        inner = L.mT @ grad
        symmetric = (inner.tril() + inner.tril(-1).mT) / 2
        return solve_matrices(L.mT, solve_matrices(L.mT, symmetric).mT)


def cholesky(input: Tensor, *, upper: bool = False) -> Tensor:
    """The lower triangular L with `input = L @ L.mT`, for a symmetric, positive-definite matrix."""
    require_square("cholesky", input)
    return call(LinalgCholeskyEx, input, upper=upper)


def _diagonal(values: Tensor) -> Tensor:
    return values.unsqueeze(-2).where(_on_the_diagonal(values), 0)


def _gaps(values: Tensor) -> Tensor:
    """`values[j] - values[i]` at (i, j), and 1 on the diagonal, so that it can be divided by."""
    return (values.unsqueeze(-2) - values.unsqueeze(-1)).masked_fill(_on_the_diagonal(values), 1)


def _on_the_diagonal(values: Tensor) -> Tensor:
    return creation.eye(values.shape[-1], device=values.device).bool()
