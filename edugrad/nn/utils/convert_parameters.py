"""All of a model's parameters as one vector, and back."""

from __future__ import annotations

from collections.abc import Iterable

from edugrad._tensor import Tensor
from edugrad.ops.joining import cat


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """A copy of the parameters, flattened and joined end to end. Gradients flow back through it."""
    return cat([each.view(-1) for each in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Make each parameter a view of its stretch of `vec`, in order."""
    start = 0
    for each in parameters:
        each.data = vec[start : start + each.numel()].view_as(each)
        start += each.numel()
