"""Automatic differentiation. Start reading at `graph`, then `engine`."""

from edugrad.autograd import functional
from edugrad.autograd.anomaly import detect_anomaly, is_anomaly_enabled, set_detect_anomaly
from edugrad.autograd.entry_points import backward, grad
from edugrad.autograd.function import Function
from edugrad.autograd.grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled
from edugrad.autograd.gradcheck import GradcheckError, gradcheck, gradgradcheck
from edugrad.autograd.variable import Variable

__all__ = [
    "Function",
    "GradcheckError",
    "Variable",
    "backward",
    "detect_anomaly",
    "enable_grad",
    "functional",
    "grad",
    "gradcheck",
    "gradgradcheck",
    "inference_mode",
    "is_anomaly_enabled",
    "no_grad",
    "set_detect_anomaly",
    "set_grad_enabled",
]
