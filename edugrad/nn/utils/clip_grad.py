"""Keeping one bad batch from taking a huge step."""

from __future__ import annotations

from collections.abc import Iterable

from edugrad._tensor import Tensor
from edugrad.autograd.entry_points import as_tuple
from edugrad.autograd.grad_mode import no_grad
from edugrad.ops.creation import zeros
from edugrad.ops.joining import stack


@no_grad()
def clip_grad_norm_(
    parameters: Tensor | Iterable[Tensor],
    max_norm: float,
    norm_type: float | str = 2.0,
    error_if_nonfinite: bool = False,
    foreach: bool | None = None,
) -> Tensor:
    """Scale all gradients alike, to a joint norm of at most `max_norm`. Returns the old norm."""
    grads = [parameter.grad for parameter in as_tuple(parameters) if parameter.grad is not None]
    if not grads:
        return zeros(())
    order = float(norm_type)
    total = stack([grad.norm(order).to(grads[0].device) for grad in grads]).norm(order)
    if error_if_nonfinite and not total.isfinite():
        raise RuntimeError(
            f"The total norm of order {order} for gradients is non-finite, so it cannot be clipped"
        )
    factor = (max_norm / (total + 1e-6)).clamp(max=1.0)
    for grad in grads:
        grad.mul_(factor.to(grad.device))
    return total


@no_grad()
def clip_grad_value_(
    parameters: Tensor | Iterable[Tensor], clip_value: float, foreach: bool | None = None
) -> None:
    """Clamp each element of each gradient to within `clip_value` of 0. That can change its direction."""
    for parameter in as_tuple(parameters):
        if parameter.grad is not None:
            parameter.grad.clamp_(-float(clip_value), float(clip_value))
