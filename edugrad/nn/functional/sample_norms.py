"""More ways to normalise each sample by itself: by groups of channels, by channel, or by its size alone."""

from __future__ import annotations

import math
from collections.abc import Sequence

from edugrad import dtypes, halves
from edugrad._tensor import Tensor
from edugrad.autograd.grad_mode import no_grad
from edugrad.dispatch import call
from edugrad.nn.functional.normalization import _affine, _check_parameters, batch_norm, statistics
from edugrad.ops.arguments import require_tensor
from edugrad.ops.normalization import Normalize
from edugrad.shapes import integers


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Standardise each group of channels in each sample of (N, C, ...). Weight and bias are per channel."""
    require_tensor("group_norm", "input", input)
    if input.ndim < 2:
        raise RuntimeError(f"Expected at least 2 dimensions for input tensor but received {input.ndim}")
    batch, channels, *plane = input.shape
    if batch * channels // num_groups * num_groups * math.prod(plane) == num_groups:
        raise ValueError(
            f"Expected more than 1 value per channel when training, got input size {input.shape}"
        )
    if num_groups < 1 or channels % num_groups:
        raise RuntimeError(
            "Expected number of channels in input to be divisible by num_groups, "
            f"but got input of shape {list(input.shape)} and num_groups={num_groups}"
        )
    if any(each is not None and each.shape != (channels,) for each in (weight, bias)):
        raise RuntimeError(
            "Expected weight to be a vector of size equal to the number of channels in input, and the bias "
            f"too, but got input of shape {list(input.shape)}"
        )
    _check_parameters("group_norm", input, (channels,), weight=weight, bias=bias)
    shape, dims = (1, num_groups, channels // num_groups, 1), (2, 3)
    groups = input.contiguous().view(batch, *shape[1:3], math.prod(plane))
    operands = *_affine(weight, bias), *statistics(groups, dims)
    return call(Normalize, groups, *operands, dims=dims, shape=shape, eps=eps).view(input.shape)


def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Standardise each channel of each sample of (N, C, ...): `batch_norm` for each sample by itself."""
    require_tensor("instance_norm", "input", input)
    if use_input_stats and math.prod(input.shape[2:]) == 1:
        raise ValueError(f"Expected more than 1 spatial element when training, got input size {input.shape}")
    if not use_input_stats and (running_mean is None or running_var is None):
        raise RuntimeError(
            "Expected running_mean and running_var to be defined when use_input_stats is false"
        )
    batch, channels, *plane = input.shape
    means, variances, weights, biases = (
        None if each is None else each.repeat(batch) for each in (running_mean, running_var, weight, bias)
    )
    as_one_sample = input.contiguous().view(1, batch * channels, *plane)
    output = batch_norm(as_one_sample, means, variances, weights, biases, use_input_stats, momentum, eps)
    with no_grad():
        for running, per_sample in ((running_mean, means), (running_var, variances)):
            if use_input_stats and running is not None and per_sample is not None:
                running.copy_(per_sample.view(batch, channels).mean(0))
    return output.view(input.shape)


@halves.in_float32
def rms_norm(
    input: Tensor, normalized_shape: Sequence[int], weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    """Divide by the root of the mean square of the last dimensions. It subtracts no mean."""
    require_tensor("rms_norm", "input", input)
    last = integers(normalized_shape)
    if not last:
        raise RuntimeError("Expected normalized_shape to be at least 1-dimensional, but it is empty")
    if weight is not None and weight.shape != last:
        raise RuntimeError(
            "Expected weight to be of same shape as normalized_shape, "
            f"but got {list(weight.shape)} and {list(last)}"
        )
    if input.ndim < len(last):
        raise ValueError(f"Input tensor must have at least {len(last)} dimensions, but got {input.ndim}")
    if input.shape[-len(last) :] != last:
        raise RuntimeError(
            f"Given normalized_shape={list(last)}, expected input with shape [*, "
            f"{', '.join(map(str, last))}], but got input of size{list(input.shape)}"
        )
    dtypes.require_floating("rms_norm", input.dtype)
    mean_square = input.square().mean(tuple(range(-len(last), 0)), keepdim=True)
    scaled = input * (mean_square + (dtypes.finfo(input.dtype).eps if eps is None else eps)).rsqrt()
    return scaled if weight is None else (scaled * weight).to(input.dtype)
