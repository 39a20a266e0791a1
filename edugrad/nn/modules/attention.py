"""Multi-head attention: project, attend in several small spaces at once, and project back."""

from __future__ import annotations

import warnings
from typing import Any

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.backend import DeviceLike
from edugrad.nn import functional as F
from edugrad.nn import init
from edugrad.nn.functional.attention import penalty_for
from edugrad.nn.modules.linear import Linear
from edugrad.nn.modules.module import Module
from edugrad.nn.parameter import Parameter
from edugrad.ops.arguments import require_tensor
from edugrad.ops.attention import scaled_scores
from edugrad.ops.creation import zeros
from edugrad.ops.joining import cat


class NonDynamicallyQuantizableLinear(Linear):
    """A plain Linear, under the name that PyTorch prints for `out_proj`."""


class MultiheadAttention(Module):
    """Attention in `num_heads` spaces at once. Inputs are (length, batch, embed_dim) unless `batch_first`.

    It returns a pair: the output and the weights. A boolean mask is True where a query may not look, which is
    the reverse of the rule in `F.scaled_dot_product_attention`.
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__()
        if min(embed_dim, num_heads) <= 0:
            raise ValueError(
                f"embed_dim and num_heads must be greater than 0, got {embed_dim} and {num_heads}"
            )
        if embed_dim % num_heads:
            raise AssertionError(f"embed_dim must be divisible by num_heads, got {embed_dim} and {num_heads}")
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = (embed_dim if width is None else width for width in (kdim, vdim))
        self.dropout, self.add_zero_attn, self.batch_first = dropout, add_zero_attn, batch_first
        packed = self.kdim == self.vdim == embed_dim  # the three projections are then one matrix
        for name, shape, wanted in [
            ("in_proj_weight", (3 * embed_dim, embed_dim), packed),
            ("q_proj_weight", (embed_dim, embed_dim), not packed),
            ("k_proj_weight", (embed_dim, self.kdim), not packed),
            ("v_proj_weight", (embed_dim, self.vdim), not packed),
            ("in_proj_bias", (3 * embed_dim,), bias),
            ("bias_k", (1, 1, embed_dim), add_bias_kv),
            ("bias_v", (1, 1, embed_dim), add_bias_kv),
        ]:
            self.register_parameter(
                name, Parameter(zeros(shape, device=device, dtype=dtype)) if wanted else None
            )
        self.out_proj = NonDynamicallyQuantizableLinear(embed_dim, embed_dim, bias, device, dtype)
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        for weight in (self.in_proj_weight, self.q_proj_weight, self.k_proj_weight, self.v_proj_weight):
            if weight is not None:
                init.xavier_uniform_(weight)
        if self.in_proj_bias is not None:
            init.zeros_(self.in_proj_bias)
            init.zeros_(self.out_proj.bias)
        if self.bias_k is not None:
            init.xavier_normal_(self.bias_k)
            init.xavier_normal_(self.bias_v)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Any]:
        """The output, and the attention weights if they are needed. `is_causal` describes `attn_mask`."""
        self._check_inputs(query, key, value)
        if is_causal and attn_mask is None:
            raise RuntimeError(
                "Need attn_mask if specifying the is_causal hint: pass ones(L, S, dtype=bool).triu(1) as well"
            )
        batched = query.ndim == 3
        q, k, v = self._project(*map(self._time_first, (query, key, value)))
        penalty = self._penalty(attn_mask, key_padding_mask, q, len(k), batched)
        k, v, penalty = self._with_extra_keys(k, v, penalty)
        q, k, v = (
            each.unflatten(2, (self.num_heads, self.head_dim)).permute(1, 2, 0, 3) for each in (q, k, v)
        )

        p, weights = self.dropout if self.training else 0.0, None
        if need_weights:
            scores = scaled_scores(q, k)
            weights = F.dropout((scores if penalty is None else scores + penalty).softmax(-1).contiguous(), p)
            heads = weights @ v
            weights = weights.mean(1) if average_attn_weights else weights
        elif is_causal and key_padding_mask is None:
            heads = F.scaled_dot_product_attention(q, k, v, None, p, is_causal=True)
        else:
            heads = F.scaled_dot_product_attention(q, k, v, penalty, p)

        output = F.linear(heads.permute(2, 0, 1, 3).flatten(2), self.out_proj.weight, self.out_proj.bias)
        if not batched:
            return output.squeeze(1), None if weights is None else weights.squeeze(0)
        return output.transpose(0, 1) if self.batch_first else output, weights

    def _time_first(self, sequence: Tensor) -> Tensor:
        if sequence.ndim == 2:
            return sequence.unsqueeze(1)
        return sequence.transpose(0, 1) if self.batch_first else sequence

    def _project(self, *inputs: Tensor) -> list[Tensor]:
        separate = self.q_proj_weight, self.k_proj_weight, self.v_proj_weight
        weights = separate if self.in_proj_weight is None else self.in_proj_weight.chunk(3)
        biases = [None] * 3 if self.in_proj_bias is None else self.in_proj_bias.chunk(3)
        return list(map(F.linear, inputs, weights, biases))

    def _penalty(
        self, attn_mask: Tensor | None, padding: Tensor | None, q: Tensor, keys: int, batched: bool
    ) -> Tensor | None:
        """Both masks as one term to add to the scores, which are (batch, heads, queries, keys)."""
        queries, batch, _ = q.shape
        terms = []
        if attn_mask is not None:
            term = _as_penalty("attn_mask", attn_mask, (2, 3), q.dtype)
            wanted = (batch * self.num_heads, queries, keys)[-term.ndim :]
            if term.shape != wanted:
                raise RuntimeError(
                    f"The shape of the {term.ndim}D attn_mask is {list(term.shape)}, but should be {wanted}."
                )
            terms.append(term if term.ndim == 2 else term.unflatten(0, (batch, self.num_heads)))
        if padding is not None:
            wanted = (batch, keys) if batched else (keys,)
            term = _as_penalty("key_padding_mask", padding, (len(wanted),), q.dtype)
            if term.shape != wanted:
                raise AssertionError(
                    f"Expected key_padding_mask of shape {wanted}, but got {list(term.shape)}"
                )
            terms.append(term.reshape(batch, 1, 1, keys))
        if attn_mask is not None and padding is not None and attn_mask.dtype is not padding.dtype:
            warnings.warn(
                "Support for mismatched key_padding_mask and attn_mask is deprecated: give both one dtype",
                stacklevel=4,
            )
        return sum(terms[1:], terms[0]) if terms else None

    def _with_extra_keys(
        self, k: Tensor, v: Tensor, penalty: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """A trained key and a key of zeros, if asked for. No mask hides them."""
        step = (1, *k.shape[1:])
        extras = [] if self.bias_k is None else [(self.bias_k.expand(step), self.bias_v.expand(step))]
        if self.add_zero_attn:
            extras.append((k.new_zeros(step), v.new_zeros(step)))
        for extra_key, extra_value in extras:
            k, v = cat([k, extra_key]), cat([v, extra_value])
            penalty = None if penalty is None else F.pad(penalty, (0, 1))
        return k, v, penalty

    def _check_inputs(self, query: Tensor, key: Tensor, value: Tensor) -> None:
        for name, operand in {"query": query, "key": key, "value": value}.items():
            require_tensor("MultiheadAttention", name, operand)
        shapes = f"query {list(query.shape)}, key {list(key.shape)} and value {list(value.shape)}"
        if query.ndim not in (2, 3):
            raise AssertionError(f"query should be unbatched 2D or batched 3D tensor, but got {shapes}")
        if not query.ndim == key.ndim == value.ndim:
            raise AssertionError(
                f"expected `key` and `value` to be {query.ndim}-D like `query`, but got {shapes}"
            )
        if query.shape[-1] != self.embed_dim:
            raise AssertionError(f"was expecting embedding dimension of {self.embed_dim}, but got {shapes}")
        if key.shape[:-1] != value.shape[:-1]:
            raise AssertionError(f"the key's length and batch size does not match value shape: got {shapes}")
        batch_dim = 0 if self.batch_first else 1
        if query.ndim == 3 and query.shape[batch_dim] != key.shape[batch_dim]:
            raise RuntimeError(
                f"query and key need one batch size, which with batch_first={self.batch_first} is "
                f"dimension {batch_dim}, but got {shapes}"
            )


def _as_penalty(name: str, mask: Tensor, dims: tuple[int, ...], dtype: dtypes.dtype) -> Tensor:
    require_tensor("MultiheadAttention", name, mask)
    if mask.ndim not in dims:
        wanted = " or ".join(f"{count}-D" for count in dims)
        raise AssertionError(
            f"expected `{name}` to be `None` or {wanted}, but found {mask.ndim}-D tensor instead"
        )
    if mask.dtype is dtypes.bool_:
        return penalty_for(mask, dtype)
    if not mask.is_floating_point():
        raise AssertionError(f"only bool and floating types of {name} are supported, but got {mask.dtype}")
    if mask.dtype not in (dtypes.float32, dtype):
        raise RuntimeError(f"Input dtypes must be the same, but {name} is {mask.dtype} and the query {dtype}")
    return mask
