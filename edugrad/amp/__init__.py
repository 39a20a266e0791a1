"""Automatic mixed precision: `autocast` picks each function's dtype, and `GradScaler` guards gradients."""

import edugrad.autograd  # noqa: F401  (it brings in the Tensor and the operators, in an order that works)
from edugrad.amp.autocast_mode import autocast, custom_bwd, custom_fwd, is_autocast_available
from edugrad.amp.grad_scaler import GradScaler

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd", "is_autocast_available"]
