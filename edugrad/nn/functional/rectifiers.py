"""The rarer activation functions: the arguments and their checks. The kernels are in `ops.rectifiers`."""

from __future__ import annotations

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.dispatch import call
from edugrad.inplace import call_in_place
from edugrad.nn.functional.layers import _activate
from edugrad.ops import rectifiers
from edugrad.ops.arguments import require_tensor

# With these, inputs of mean 0 and variance 1 give outputs of mean 0 and variance 1.
SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """`alpha * (exp(x) - 1)` in place of each negative `x`, so that it levels off at `-alpha`."""
    return _exponential(input, inplace, alpha)


def celu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """`alpha * (exp(x / alpha) - 1)` in place of each negative `x`: an `elu` with no kink at 0."""
    if alpha == 0:
        raise RuntimeError("ZeroDivisionError: alpha cannot be 0 for CELU")
    return _exponential(input, inplace, alpha, input_scale=1 / alpha)


def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """An `elu` that is scaled so that activations keep mean 0 and variance 1 from layer to layer."""
    return _exponential(input, inplace, SELU_ALPHA, SELU_SCALE)


def _exponential(
    input: Tensor, inplace: bool, alpha: float, scale: float = 1.0, input_scale: float = 1.0
) -> Tensor:
    op = rectifiers.EluInPlace if inplace else rectifiers.Elu
    return _activate(op, input, inplace, alpha=float(alpha), scale=scale, input_scale=float(input_scale))


def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False) -> Tensor:
    """`clamp` as an activation. Unlike `clamp`, it passes no gradient at the limits themselves."""
    require_tensor("hardtanh", "input", input)
    if min_val > max_val:
        raise ValueError(f"min_val ({min_val}) cannot be greater than max_val ({max_val})")
    if input.dtype is dtypes.bool_:
        raise RuntimeError("Bool inputs not supported for hardtanh")
    if input.dtype is dtypes.uint8 and min_val < 0:
        raise RuntimeError("cannot do hardtanh on an unsigned type with negative limits")
    number = float if input.is_floating_point() else int
    run = call_in_place if inplace else call
    return run(rectifiers.Hardtanh, input, min_val=number(min_val), max_val=number(max_val))


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """A `relu` that stops rising at 6."""
    return hardtanh(input, 0.0, 6.0, inplace)


def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """A cheap `sigmoid`: a straight line from 0 at -3 to 1 at 3, and flat outside."""
    return _activate(rectifiers.Hardsigmoid, input, inplace)


def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """A cheap `silu`: `x * hardsigmoid(x)`."""
    return _activate(rectifiers.Hardswish, input, inplace)


def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """`log(1 + exp(beta * x)) / beta`: a smooth `relu`. Where `beta * x` passes `threshold`, it is `x`."""
    return _activate(rectifiers.Softplus, input, False, beta=float(beta), threshold=float(threshold))


def logsigmoid(input: Tensor) -> Tensor:
    """The logarithm of `sigmoid`, which stays finite for very negative inputs."""
    return _activate(rectifiers.LogSigmoid, input, False)


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """`x * tanh(softplus(x))` for each element: a smooth `relu` that dips a little below 0."""
    return _activate(rectifiers.Mish, input, inplace)


def softsign(input: Tensor) -> Tensor:
    """`x / (1 + |x|)`: like `tanh`, but slower to reach -1 and 1."""
    return input / (input.abs() + 1)


def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """A `leaky_relu` whose slope is a tensor: one number, or one for each channel in dimension 1."""
    require_tensor("prelu", "input", input)
    require_tensor("prelu", "weight", weight)
    if weight.dtype is not input.dtype:
        raise RuntimeError(
            f"prelu: Type promoting not supported. Got {input.dtype.title} and {weight.dtype.title}"
        )
    dtypes.require_floating("prelu", input.dtype)
    channels = input.shape[1] if input.ndim > 1 else 1
    if weight.numel() not in (1, channels):
        raise RuntimeError(
            "Mismatch of parameter numbers and input channel size. "
            f"Found parameter numbers = {weight.numel()} and channel size = {channels}."
        )
    if weight.ndim > 1:
        raise RuntimeError(f"prelu: Expected `weight` to be a scalar or 1D tensor, but got {weight.ndim}D")
    slopes = weight.reshape([weight.numel() if dim == 1 else 1 for dim in range(input.ndim)])
    return call(rectifiers.PreluKernel, input, slopes)


def glu(input: Tensor, dim: int = -1) -> Tensor:
    """The first half along `dim`, times the sigmoid of the second half."""
    require_tensor("glu", "input", input)
    if input.ndim == 0:
        raise RuntimeError("glu does not support scalars because halving size must be even")
    if input.size(dim) % 2:
        raise RuntimeError(f"Halving dimension must be even, but dimension {dim} is size {input.size(dim)}")
    dtypes.require_floating("glu", input.dtype)
    values, gates = input.chunk(2, dim)
    return values * gates.sigmoid()
