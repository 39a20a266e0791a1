"""Element by element: small formulas over the operators."""

from __future__ import annotations

import math

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.ops.op import Operand


def clamp_min(input: Tensor, min: Operand) -> Tensor:
    """`clamp` with only a lower limit."""
    return input.clamp(min=min)


def clamp_max(input: Tensor, max: Operand) -> Tensor:
    """`clamp` with only an upper limit."""
    return input.clamp(max=max)


def trunc(input: Tensor) -> Tensor:
    """Round towards zero, so that -1.7 gives -1. The gradient is 0."""
    return input.ceil().where(input < 0, input.floor())


def frac(input: Tensor) -> Tensor:
    """What follows the decimal point, with the number's own sign."""
    dtypes.require_floating("frac", input.dtype)
    return input - trunc(input)


def deg2rad(input: Tensor) -> Tensor:
    """Angles in degrees, as radians."""
    return input * (math.pi / 180)


def rad2deg(input: Tensor) -> Tensor:
    """Angles in radians, as degrees."""
    return input * (180 / math.pi)


def exp2(input: Tensor) -> Tensor:
    """2 to the power of each element, as floats."""
    return 2.0 ** (input.clone() if input.requires_grad else input)  # PyTorch saves only the result


def is_complex(input: Tensor) -> bool:
    """Always False, since edugrad has no complex dtypes."""
    return False
