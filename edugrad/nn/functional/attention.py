"""Attention: each query takes an average of the values, weighted by how well it matches their keys."""

from __future__ import annotations

import math

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.autograd.keeping import keep
from edugrad.nn.functional.layers import dropout
from edugrad.ops.arguments import require_tensor
from edugrad.shapes import broadcast_shapes


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """Queries (..., L, E), keys (..., S, E) and values (..., S, V) give (..., L, V).

    A boolean mask is True where a query may look. A query that may look nowhere gives zeros.
    """
    _check_operands(query, key, value, attn_mask, dropout_p)
    operands = {"query": query, "key": key, "value": value}
    if enable_gqa:
        key, value = _for_each_head(key, query), _for_each_head(value, query)
    # Where PyTorch has one fused kernel, it takes both kinds of mask and lays its result out differently.
    fused = (
        query.ndim == 4 and query.shape[:2] == key.shape[:2] and key.shape == value.shape and not dropout_p
    )
    if is_causal and attn_mask is not None and not fused:
        raise RuntimeError("Explicit attn_mask should not be set when is_causal=True: put both in the mask")

    # That kernel saves its operands and its result. Without it, what is saved of the keys is a scaled copy.
    saves_all = fused and not (attn_mask is not None and attn_mask.requires_grad)
    saves_all = saves_all and all(each.stride(-1) == 1 for each in operands.values())
    scores = scaled_scores(query, key.clone() if query.requires_grad and not saves_all else key, scale)
    penalty = None if attn_mask is None else _checked_penalty(attn_mask, scores)
    if is_causal:
        future = scores.new_full(scores.shape[-2:], -math.inf).triu(1)
        penalty = future if penalty is None else penalty + future
    blind = None
    if penalty is not None and attn_mask is not None:  # the softmax of a row of -inf would be NaN
        blind = (penalty == -math.inf).all(-1, keepdim=True)
        penalty = penalty.masked_fill(blind, 0)
    weights = (scores if penalty is None else scores + penalty).softmax(-1)
    output = dropout(weights.contiguous(), dropout_p) @ value
    output = output if blind is None else output.masked_fill(blind, 0)
    output = _laid_out_like(query, output) if fused and query.stride(-1) == 1 else output
    if not saves_all:
        return output
    added_mask = attn_mask if attn_mask is not None and attn_mask.is_floating_point() else None
    return keep(output, **operands, attn_mask=added_mask, output=output)


def scaled_scores(query: Tensor, key: Tensor, scale: float | None = None) -> Tensor:
    """Dividing by the root of the length keeps the scores' variance the same for every length."""
    return (query * (max(query.shape[-1], 1) ** -0.5 if scale is None else scale)) @ key.mT


def penalty_for(hidden: Tensor, dtype: dtypes.dtype) -> Tensor:
    """A boolean mask as a term to add to the scores: -inf where it is True."""
    return hidden.new_zeros(hidden.shape, dtype=dtype).masked_fill(hidden, -math.inf)


def _checked_penalty(mask: Tensor, scores: Tensor) -> Tensor:
    if (together := broadcast_shapes(scores.shape, mask.shape)) != scores.shape:
        raise RuntimeError(
            f"output with shape {list(scores.shape)} doesn't match the broadcast shape {list(together)}: "
            "attn_mask is larger than the scores"
        )
    return penalty_for(~mask, scores.dtype) if mask.dtype is dtypes.bool_ else mask


def _for_each_head(shared: Tensor, query: Tensor) -> Tensor:
    """In grouped-query attention, neighbouring heads share one head of keys and values."""
    heads, groups = query.size(-3), shared.size(-3)
    if heads % groups:
        raise RuntimeError(
            "Number of heads in key and value must divide the number of heads in query, "
            f"but got {groups} and {heads}"
        )
    return shared if heads == groups else shared.repeat_interleave(heads // groups, -3)


def _laid_out_like(model: Tensor, tensor: Tensor) -> Tensor:
    """Heads that were split off with `view` and `transpose` can then be joined again the same way."""
    order = sorted(range(model.ndim), key=lambda dim: -model.stride(dim))
    if order == sorted(order) or 0 in model.stride():
        return tensor
    return tensor.permute(order).contiguous().permute([order.index(dim) for dim in range(model.ndim)])


def _check_operands(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, dropout_p: float) -> None:
    for name, operand in {"query": query, "key": key, "value": value}.items():
        require_tensor("scaled_dot_product_attention", name, operand)
        if operand.dtype is not query.dtype:
            raise RuntimeError(
                "Expected query, key, and value to have the same dtype, "
                f"but the query is {query.dtype} and the {name} is {operand.dtype}"
            )
        if operand.ndim < 2:
            raise RuntimeError(
                "Expected query, key, and value to all be at least 2 dimensional, "
                f"but the {name} has shape {list(operand.shape)}"
            )
    dtypes.require_floating("scaled_dot_product_attention", query.dtype)
    if mask is not None:
        require_tensor("scaled_dot_product_attention", "attn_mask", mask)
        if mask.dtype not in (dtypes.bool_, dtypes.float32, query.dtype):
            raise RuntimeError(
                f"Expected attn_mask dtype to be bool or float or to match query dtype, but got {mask.dtype}"
            )
    if not 0 <= dropout_p <= 1:
        raise RuntimeError(f"dropout probability has to be between 0 and 1, but got {dropout_p}")
