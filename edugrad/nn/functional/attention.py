"""Attention: each query takes an average of the values, weighted by how well it matches their keys."""

from __future__ import annotations

import math
from functools import partial

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.nn.functional.layers import dropout
from edugrad.ops.arguments import require_tensor
from edugrad.ops.attention import FlashAttention, by_the_formula, for_each_head
from edugrad.ops.attention_blocks import block_size
from edugrad.ops.creation import zeros
from edugrad.ops.linalg.factors import factorize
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
    Given (batch, heads, length, width), it usually works in blocks and needs memory linear in the length.
    """
    _check_operands(query, key, value, attn_mask, dropout_p)
    if enable_gqa:
        _check_groups(query, key, value)
    penalty = None if attn_mask is None else _checked_penalty(attn_mask, query, key, enable_gqa)
    has_heads = _has_heads(query, key, value, enable_gqa)
    if is_causal and penalty is not None and (dropout_p or not has_heads):
        raise RuntimeError("Explicit attn_mask should not be set when is_causal=True: put both in the mask")

    if has_heads and _suits_blocks(query, key, value, penalty, dropout_p):
        seed = zeros((), dtype=dtypes.float64, device="cpu").uniform_() if dropout_p else 0
        inputs = query, key, value, 0 if penalty is None else penalty, seed
        output, _ = factorize(FlashAttention, *inputs, dropout_p=dropout_p, is_causal=is_causal, scale=scale)
        return output.contiguous() if dropout_p else output  # as it is for shorter sequences
    if enable_gqa:
        key, value = for_each_head(key, query), for_each_head(value, query)
    key = key.clone() if query.requires_grad else key  # PyTorch saves a scaled copy, so the key may change
    return by_the_formula(query, key, value, penalty, is_causal, scale, partial(dropout, p=dropout_p))


def _has_heads(query: Tensor, key: Tensor, value: Tensor, enable_gqa: bool) -> bool:
    """Whether all are (batch, heads, length, width), with nothing to broadcast."""
    q, k = query.shape, key.shape
    return len(q) == len(k) == 4 and k == value.shape and q[::3] == k[::3] and (enable_gqa or q[1] == k[1])


def _suits_blocks(
    query: Tensor, key: Tensor, value: Tensor, penalty: Tensor | None, dropout_p: float
) -> bool:
    """PyTorch's conditions. Its kernel for the CPU has no dropout, and those for GPUs do."""
    if penalty is not None and (penalty.requires_grad or penalty.ndim not in (2, 4)):
        return False
    if dropout_p:
        is_long = max(query.shape[2], key.shape[2]) > block_size(query.device)
        if query.is_cpu or not is_long or dropout_p == 1:
            return False
    return all(not x.is_sparse and x.numel() and x.stride(-1) == 1 for x in (query, key, value))


def penalty_for(hidden: Tensor, dtype: dtypes.dtype) -> Tensor:
    """A boolean mask as a term to add to the scores: -inf where it is True."""
    return hidden.new_zeros(hidden.shape, dtype=dtype).masked_fill(hidden, -math.inf)


def _checked_penalty(mask: Tensor, query: Tensor, key: Tensor, enable_gqa: bool) -> Tensor:
    key_batch = (*key.shape[:-3], 1) if enable_gqa else key.shape[:-2]
    scores = (*broadcast_shapes(query.shape[:-2], key_batch), query.shape[-2], key.shape[-2])
    if (together := broadcast_shapes(scores, mask.shape)) != scores:
        raise RuntimeError(
            f"output with shape {list(scores)} doesn't match the broadcast shape {list(together)}: "
            "attn_mask is larger than the scores"
        )
    return penalty_for(~mask, query.dtype) if mask.dtype is dtypes.bool_ else mask


def _check_groups(query: Tensor, key: Tensor, value: Tensor) -> None:
    for groups in (key.size(-3), value.size(-3)):
        if query.size(-3) % groups:
            raise RuntimeError(
                "Number of heads in key and value must divide the number of heads in query, "
                f"but got {groups} and {query.size(-3)}"
            )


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
