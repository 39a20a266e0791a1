"""What linear algebra asks of its arguments."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


def require_floats(name: str, input: Tensor) -> None:
    if not input.is_floating_point():
        raise RuntimeError(
            f"linalg.{name}: Expected a floating point or complex tensor as input. Got {input.dtype.title}"
        )


def require_matrices(name: str, A: Tensor, floats: bool = True) -> None:
    if A.ndim < 2:
        raise RuntimeError(
            f"linalg.{name}: The input tensor A must have at least 2 dimensions, "
            f"but its shape is {list(A.shape)}"
        )
    if floats:
        require_floats(name, A)


def require_square(name: str, A: Tensor, floats: bool = True) -> None:
    require_matrices(name, A, floats)
    if A.shape[-2] != A.shape[-1]:
        raise RuntimeError(
            f"linalg.{name}: A must be batches of square matrices, "
            f"but they are {A.shape[-2]} by {A.shape[-1]} matrices"
        )
