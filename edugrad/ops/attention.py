"""Attention twice over, as in PyTorch: as one operator that works in blocks, and as the plain formula."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from edugrad import backend, halves
from edugrad.autograd import entry_points
from edugrad.autograd.graph import Grads
from edugrad.backend import Array
from edugrad.dispatch import is_tensor, wrap
from edugrad.modes import modes
from edugrad.ops.attention_blocks import Blocks, attend, attend_backward
from edugrad.ops.linalg.factors import Factorization, FactorsNode, factorize

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class InBlocks(Factorization):
    """Its kernel widens halves by itself, a block at a time, and chooses the order of its results."""

    memory_order = "K"

    @classmethod
    def promote(cls, arrays: list[Array]) -> list[Array]:
        return arrays


class FlashAttention(InBlocks):
    """It saves its inputs, its output and one number for each query, so its memory is linear in length."""

    node_name = "ScaledDotProductFlashAttentionForCpuBackward0"
    needs = ((0, 1, 2),) * 3
    differentiable_inputs = 3
    result_names = ("output", "logsumexp")

    @staticmethod
    def forward(query: Array, key: Array, value: Array, attn_mask: Array, seed: Array, **options: Any) -> Any:
        return attend(Blocks(query, key, attn_mask, seed, **options), value)

    @staticmethod
    def backward(node: FactorsNode, grad: Tensor, to_logsumexp: None, **options: Any) -> Grads:
        inputs, (output, logsumexp) = node.saved_inputs, node.saved_factors
        if modes.grad_enabled:  # a second derivative, which PyTorch's kernel lacks
            return _through_the_formula(node, grad, *inputs, **options)
        return factorize(FlashAttentionGradients, *inputs, output, logsumexp, grad, **options)


class FlashAttentionGradients(InBlocks):
    differentiable_inputs = 0

    @staticmethod
    def forward(
        query: Array, key: Array, value: Array, mask: Array, seed: Array, *rest: Array, **options: Any
    ) -> Any:
        return attend_backward(Blocks(query, key, mask, seed, **options), value, *rest)


@halves.in_float32
def by_the_formula(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    penalty: Tensor | None,
    is_causal: bool,
    scale: float | None,
    dropout: Callable[[Tensor], Tensor],
) -> Tensor:
    """Separate operators, which keep a weight for every pair of positions."""
    scores, blind = scaled_scores(query, key, scale), None
    has_mask = penalty is not None
    if is_causal:
        future = scores.new_full(scores.shape[-2:], -math.inf).triu(1)
        penalty = future if penalty is None else penalty + future
    if penalty is not None and has_mask:  # the softmax of a row of -inf would be NaN
        blind = (penalty == -math.inf).all(-1, keepdim=True)
        penalty = penalty.masked_fill(blind, 0)
    weights = (scores if penalty is None else scores + penalty).softmax(-1)
    output = dropout(weights.contiguous()) @ value
    return output if blind is None else output.masked_fill(blind, 0)


def scaled_scores(query: Tensor, key: Tensor, scale: float | None = None) -> Tensor:
    """Dividing by the root of the length keeps the scores' variance the same for every length."""
    return (query * (max(query.shape[-1], 1) ** -0.5 if scale is None else scale)) @ key.mT


def for_each_head(shared: Tensor, query: Tensor) -> Tensor:
    """In grouped-query attention, neighbouring heads share one head of keys and values."""
    repeats = query.size(-3) // shared.size(-3)
    return shared if repeats == 1 else shared.repeat_interleave(repeats, -3)


def _through_the_formula(node: FactorsNode, grad: Tensor, *inputs: Any, **options: Any) -> Grads:
    """The same gradients, with a history."""
    operands = [x.view(x.shape) for x in inputs[:3]]  # three tensors, even if one was passed three times
    (query, key, value), (mask, seed) = operands, inputs[3:]

    def dropout(weights: Tensor) -> Tensor:
        if not options["dropout_p"]:
            return weights
        with backend.selected(query.device):
            kept = Blocks(query._array, key._array, 0, seed._array, **options).whole_dropout_mask()
        return weights * wrap(kept)

    key, value, mask = (
        for_each_head(key, query),
        for_each_head(value, query),
        mask if is_tensor(mask) else None,
    )
    output = by_the_formula(query, key, value, mask, options["is_causal"], options["scale"], dropout)
    wanted = [x for index, x in enumerate(operands) if node.wants(index)]
    grads = iter(entry_points.grad(output, wanted, grad, create_graph=True))
    return [next(grads) if node.wants(index) else None for index in range(3)]
