"""Automatic differentiation. Start reading at `graph`, then `engine`."""

from edugrad.autograd.grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled
from edugrad.autograd.gradcheck import GradcheckError, gradcheck, gradgradcheck
from edugrad.autograd.passes import backward, grad

__all__ = [
    "GradcheckError",
    "backward",
    "enable_grad",
    "grad",
    "gradcheck",
    "gradgradcheck",
    "inference_mode",
    "no_grad",
    "set_grad_enabled",
]
