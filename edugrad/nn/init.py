"""Starting values for parameters. Each function writes in place, unrecorded, and returns its tensor."""

from __future__ import annotations

import math

import numpy as np

from edugrad import halves
from edugrad._tensor import Tensor
from edugrad.autograd.grad_mode import no_grad
from edugrad.ops.creation import zeros_like
from edugrad.random import Generator

_LINEAR = (
    "linear",
    "sigmoid",
    *(f"{kind}{rank}d" for kind in ("conv", "conv_transpose") for rank in (1, 2, 3)),
)


@no_grad()
def constant_(tensor: Tensor, val: float) -> Tensor:
    """Fill a tensor with `val`, in place and unrecorded, so that it works on a parameter."""
    return tensor.fill_(val)


def zeros_(tensor: Tensor) -> Tensor:
    """Fill a tensor with 0, in place and unrecorded, so that it works on a parameter."""
    return constant_(tensor, 0)


def ones_(tensor: Tensor) -> Tensor:
    """Fill a tensor with 1, in place and unrecorded, so that it works on a parameter."""
    return constant_(tensor, 1)


@no_grad()
def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Fill a tensor with random numbers spread evenly from `a` up to `b`, in place and unrecorded."""
    return tensor.uniform_(a, b, generator=generator)


@no_grad()
def normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, generator: Generator | None = None
) -> Tensor:
    """Fill a tensor with normal random numbers, in place and unrecorded. `std` is not the variance."""
    return tensor.normal_(mean, std, generator=generator)


@no_grad()
def trunc_normal_(
    tensor: Tensor,
    mean: float = 0.0,
    std: float = 1.0,
    a: float = -2.0,
    b: float = 2.0,
    generator: Generator | None = None,
) -> Tensor:
    """Normal values between `a` and `b`, found by drawing again wherever a draw is rejected."""
    if not a < b:
        raise ValueError(f"trunc_normal_ needs a < b, but got a={a} and b={b}")
    mass = (math.erf((b - mean) / std / math.sqrt(2)) - math.erf((a - mean) / std / math.sqrt(2))) / 2
    peak = -0.5 * ((min(max(mean, a), b) - mean) / std) ** 2
    pending = zeros_like(tensor) == 0
    while pending.any():
        if mass > 0.3:
            drawn = zeros_like(tensor).normal_(mean, std, generator=generator)
            rejected = (drawn < a) | (drawn > b)
        else:  # few normal draws would land inside, so thin out uniform ones instead
            drawn = zeros_like(tensor).uniform_(a, b, generator=generator)
            rejected = (
                zeros_like(tensor).uniform_(generator=generator).log()
                > -0.5 * ((drawn - mean) / std) ** 2 - peak
            )
        tensor.copy_(drawn.where(pending, tensor))
        pending &= rejected
    return tensor


def fans(weight: Tensor) -> tuple[int, int]:
    """How many inputs feed each output (fan-in), and how many outputs each input feeds (fan-out)."""
    if weight.ndim < 2:
        raise ValueError("Fan in and fan out can not be computed for tensor with fewer than 2 dimensions")
    window = math.prod(weight.shape[2:])
    return weight.shape[1] * window, weight.shape[0] * window


_calculate_fan_in_and_fan_out = fans  # private in PyTorch, yet copied into many a custom layer


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    """By how much to scale weights, to make up for what an activation does to the size of its input."""
    if nonlinearity == "leaky_relu":
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    gains = {"tanh": 5 / 3, "relu": math.sqrt(2), "selu": 0.75, **dict.fromkeys(_LINEAR, 1)}
    if nonlinearity not in gains:
        raise ValueError(f"Unsupported nonlinearity {nonlinearity}")
    return gains[nonlinearity]


def xavier_std(weight: Tensor, gain: float) -> float:
    """A compromise between keeping the size of activations and keeping the size of gradients."""
    return gain * math.sqrt(2 / max(sum(fans(weight)), 1))


def kaiming_std(weight: Tensor, a: float, mode: str, nonlinearity: str) -> float:
    """Keeps the size of activations (`fan_in`) or of gradients (`fan_out`) from layer to layer."""
    if mode not in ("fan_in", "fan_out"):
        raise ValueError(f"Mode {mode} not supported, please use one of fan_in, fan_out")
    fan_in, fan_out = fans(weight)
    return calculate_gain(nonlinearity, a) / math.sqrt(max(fan_in if mode == "fan_in" else fan_out, 1))


def xavier_normal_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Fill a weight with normal numbers of deviation `gain * sqrt(2 / (fan_in + fan_out))`."""
    return normal_(tensor, 0, xavier_std(tensor, gain), generator)


def xavier_uniform_(tensor: Tensor, gain: float = 1.0, generator: Generator | None = None) -> Tensor:
    """Fill a weight evenly within `gain * sqrt(6 / (fan_in + fan_out))` of 0. Not for a bias."""
    bound = math.sqrt(3) * xavier_std(tensor, gain)  # uniform on [-b, b] has standard deviation b / sqrt(3)
    return uniform_(tensor, -bound, bound, generator)


def kaiming_normal_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Fill a weight with normal numbers of deviation `gain / sqrt(fan)`. The defaults suit a ReLU."""
    return normal_(tensor, 0, kaiming_std(tensor, a, mode, nonlinearity), generator)


def kaiming_uniform_(
    tensor: Tensor,
    a: float = 0,
    mode: str = "fan_in",
    nonlinearity: str = "leaky_relu",
    generator: Generator | None = None,
) -> Tensor:
    """Fill a weight evenly within `gain * sqrt(3 / fan)` of 0. The defaults suit a ReLU."""
    bound = math.sqrt(3) * kaiming_std(tensor, a, mode, nonlinearity)
    return uniform_(tensor, -bound, bound, generator)


@no_grad()
def orthogonal_(tensor: Tensor, gain: float = 1, generator: Generator | None = None) -> Tensor:
    """Fill a weight with a random matrix whose rows, or else its columns, are orthonormal, times `gain`."""
    if tensor.ndim < 2:
        raise ValueError(f"Only tensors with 2 or more dimensions are supported, but got {tensor.ndim}")
    if tensor.numel() == 0:
        return tensor
    normals = tensor.new_empty(len(tensor), tensor[0].numel()).normal_(generator=generator)
    drawn = halves.widen(normals).numpy(force=True)
    is_wide = drawn.shape[0] < drawn.shape[1]
    q, r = np.linalg.qr(drawn.T if is_wide else drawn)
    q *= np.sign(r.diagonal())  # QR's own choice of signs would make some matrices likelier than others
    return tensor.copy_(tensor.new_tensor((q.T if is_wide else q).reshape(tensor.shape))).mul_(gain)


@no_grad()
def eye_(tensor: Tensor) -> Tensor:
    """Fill a matrix with 1 on the diagonal and 0 elsewhere, so that a Linear passes its input on."""
    if tensor.ndim != 2:
        raise ValueError(f"Only tensors with 2 dimensions are supported, but got {tensor.ndim}")
    tensor.zero_().diagonal().fill_(1)
    return tensor


def layer_default_(weight: Tensor, bias: Tensor | None) -> None:
    """How Linear and the convolutions start: uniform within 1 / sqrt(fan-in), the weight first."""
    fan_in, _ = fans(weight)
    bound = 1 / math.sqrt(fan_in) if fan_in else 0
    uniform_(weight, -bound, bound)
    if bias is not None:
        uniform_(bias, -bound, bound)


def identity_affine_(weight: Tensor | None, bias: Tensor | None) -> None:
    """How the normalisation layers start: scale by 1 and shift by 0."""
    for parameter, value in ((weight, 1), (bias, 0)):
        if parameter is not None:
            constant_(parameter, value)
