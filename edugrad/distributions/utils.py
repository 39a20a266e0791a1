"""Helpers for a distribution's parameters."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.autograd.grad_mode import enable_grad
from edugrad.ops.creation import arange, tensor
from edugrad.shapes import broadcast_shapes


def broadcast_all(*values: Tensor | float) -> list[Tensor]:
    """Tensors of one shape. A number takes the dtype and device of the first tensor, if there is one."""
    for value in values:
        if not isinstance(value, Tensor | Real):
            raise ValueError(
                f"Input arguments must all be instances of Number or Tensor, but got {type(value).__name__}"
            )
    model = next((value for value in values if isinstance(value, Tensor)), tensor(0.0))
    tensors = [value if isinstance(value, Tensor) else model.new_tensor(value) for value in values]
    shape = broadcast_shapes(*(each.shape for each in tensors))
    return [each.expand(shape) for each in tensors]


def probs_or_logits(probs: Any, logits: Any) -> Any:
    """Whichever of the two was given."""
    if (probs is None) == (logits is None):
        raise ValueError("Either `probs` or `logits` must be specified, but not both.")
    return logits if probs is None else probs


def clamp_probs(probs: Tensor) -> Tensor:
    """Kept just inside 0 and 1, so that the logarithms are finite."""
    eps = dtypes.finfo(probs.dtype).eps
    return probs.clamp(eps, 1 - eps)


def each_element(function: Callable[[float], float], values: Tensor) -> Tensor:
    """A function of Python's for which there is no operator. No gradient flows through it."""
    results = np.vectorize(function, otypes=[np.float64])(values.detach().double().numpy(force=True))
    return values.new_tensor(results)


def recorded(compute: Callable[[Any], Tensor]) -> cached_property[Tensor]:
    """A parameter's other form, computed once. It gets its history even if first read under `no_grad`."""
    return cached_property(enable_grad()(compute))


def whole_numbers(count: int, batch_shape: Sequence[int], expand: bool) -> Tensor:
    """0 to `count - 1`, along a dimension in front of the batch's."""
    numbers = arange(count).view(count, *[1] * len(batch_shape))
    return numbers.expand(count, *batch_shape) if expand else numbers
