"""Normalisation over the batch, over the features, or to unit length."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.autograd.grad_mode import no_grad
from edugrad.autograd.keeping import keep_running_statistics
from edugrad.dispatch import call
from edugrad.errors import advice
from edugrad.ops.normalization import BatchMean, BatchVariance, NativeLayerNorm, Normalize
from edugrad.shapes import Shape, integers


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Standardise each channel: by this batch's statistics in training, and else by the running ones."""
    if input.numel() == 0:
        return input.clone()
    _check_batch(
        input, training, running_mean=running_mean, running_var=running_var, weight=weight, bias=bias
    )
    shape = (1, input.shape[1], *[1] * (input.ndim - 2))
    dims: Shape | None = None
    if training:
        dims = (0, *range(2, input.ndim))
        mean, variance = statistics(input, dims)
        if running_mean is not None and running_var is not None:
            update_running(
                running_mean, running_var, mean, variance, input.numel() // input.shape[1], momentum
            )
    elif running_mean is None or running_var is None:
        raise RuntimeError("running_mean and running_var must be defined in evaluation mode")
    else:
        mean, variance = running_mean.view(shape).clone(), running_var.view(shape).clone()
    output = call(Normalize, input, *_affine(weight, bias), mean, variance, dims=dims, shape=shape, eps=eps)
    return keep_running_statistics(output, running_mean=running_mean, running_var=running_var)


def statistics(input: Tensor, dims: Shape) -> tuple[Tensor, Tensor]:
    """The mean and the variance (divided by n), with no history."""
    mean = call(BatchMean, input, dims=dims)
    return mean, call(BatchVariance, input, mean, dims=dims)


@no_grad()
def update_running(
    running_mean: Tensor, running_var: Tensor, mean: Tensor, variance: Tensor, count: int, momentum: float
) -> None:
    """Move the running statistics toward a batch's. As an estimate, the variance divides by n - 1."""
    running_mean.lerp_(mean.flatten(), momentum)
    running_var.lerp_(variance.flatten() * (count / (count - 1)), momentum)
    running_mean._counter.updates += 1
    running_var._counter.updates += 1


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Give each sample mean 0 and variance 1 over its last dimensions."""
    last = integers(normalized_shape)
    if not last or input.shape[-len(last) :] != last:
        raise RuntimeError(
            f"Given normalized_shape={list(last)}, expected input with shape [*, "
            f"{', '.join(map(str, last))}], "
            f"but got input of size{list(input.shape)}"
        )
    _check_parameters("layer_norm", input, last, weight=weight, bias=bias)
    leading = input.ndim - len(last)
    dims, shape = tuple(range(leading, input.ndim)), (1,) * leading + last
    return call(
        NativeLayerNorm,
        input,
        *_affine(weight, bias),
        *statistics(input, dims),
        dims=dims,
        shape=shape,
        eps=eps,
    )


def normalize(input: Tensor, p: float = 2.0, dim: int | Sequence[int] = 1, eps: float = 1e-12) -> Tensor:
    """Scale each vector along `dim` to length 1, in the p-norm. It does not subtract a mean."""
    return input / input.norm(p, dim, keepdim=True).clamp(min=eps).expand_as(input)


def _affine(weight: Tensor | None, bias: Tensor | None) -> tuple[Any, Any]:
    return 1 if weight is None else weight, 0 if bias is None else bias


def _check_batch(input: Tensor, training: bool, **per_channel: Tensor | None) -> None:
    if input.ndim < 2:
        raise ValueError(f"expected at least 2D input (got {input.ndim}D input)")
    if training and input.shape[0] * math.prod(input.shape[2:]) == 1:
        raise ValueError(
            f"Expected more than 1 value per channel when training, got input size {input.shape}"
            + advice("Call eval() to predict, or drop a last batch of one.", 9)
        )
    _check_parameters("batch_norm", input, input.shape[1:2], **per_channel)


def _check_parameters(function: str, input: Tensor, shape: Shape, **parameters: Tensor | None) -> None:
    dtypes.require_floating(function, input.dtype)
    allowed = (input.dtype, dtypes.float32) if input.dtype in dtypes.HALVES else (input.dtype,)
    for name, parameter in parameters.items():
        if parameter is not None and parameter.shape != shape:
            raise RuntimeError(
                f"{name} should contain {math.prod(shape)} elements not {parameter.numel()}: its shape is "
                f"{list(parameter.shape)} and the input's is {list(input.shape)}"
            )
        if parameter is not None and parameter.dtype not in allowed:
            raise RuntimeError(
                f"mixed dtype: expected scalar type {input.dtype.title} but found "
                f"{parameter.dtype.title} for {name}"
            )
