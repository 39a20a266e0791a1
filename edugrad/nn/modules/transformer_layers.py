"""One layer of a Transformer: attention and a small network, each added to its input and normalised."""

from __future__ import annotations

from collections.abc import Callable
from types import MethodType
from typing import Any

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.backend import DeviceLike
from edugrad.modes import modes
from edugrad.nn import functional as F
from edugrad.nn.functional.attention import penalty_for
from edugrad.nn.modules.activation import GELU, Dropout, ReLU
from edugrad.nn.modules.attention import MultiheadAttention
from edugrad.nn.modules.linear import Linear
from edugrad.nn.modules.module import Module
from edugrad.nn.modules.normalization import LayerNorm

Activation = str | Callable[[Tensor], Tensor]


class _TransformerLayer(Module):
    _attentions: tuple[str, ...]

    def __init__(
        self,
        d_model: int,
        nhead: int,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Activation = F.relu,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__()
        shared: dict[str, Any] = {"bias": bias, "device": device, "dtype": dtype}
        for name in self._attentions:
            setattr(
                self, name, MultiheadAttention(d_model, nhead, dropout, batch_first=batch_first, **shared)
            )
        self.linear1 = Linear(d_model, dim_feedforward, **shared)
        self.dropout = Dropout(dropout)
        self.linear2 = Linear(dim_feedforward, d_model, **shared)
        self.norm_first = norm_first
        blocks = range(1, len(self._attentions) + 2)  # each attention, and the feed-forward network
        for number in blocks:
            setattr(self, f"norm{number}", LayerNorm(d_model, layer_norm_eps, **shared))
        for number in blocks:
            setattr(self, f"dropout{number}", Dropout(dropout))
        if isinstance(activation, str) and activation not in ("relu", "gelu"):
            raise RuntimeError(f"activation should be relu/gelu, not {activation}. Or pass a function")
        self.activation = getattr(F, activation) if isinstance(activation, str) else activation

    def _residual(self, x: Tensor, norm: Module, block: Callable[..., Tensor], *others: Any) -> Tensor:
        return x + block(norm(x), *others) if self.norm_first else norm(x + block(x, *others))

    def _sa_block(
        self, x: Tensor, attn_mask: Tensor | None, key_padding_mask: Tensor | None, is_causal: bool = False
    ) -> Tensor:
        return self.dropout1(_attend(self.self_attn, x, x, attn_mask, key_padding_mask, is_causal))

    def _feed_forward(self, x: Tensor) -> Tensor:
        return self.linear2(self.dropout(self.activation(self.linear1(x))))


def _attend(
    attention: Module, x: Tensor, source: Tensor, mask: Tensor | None, padding: Tensor | None, is_causal: bool
) -> Tensor:
    return attention(
        x, source, source, attn_mask=mask, key_padding_mask=padding, need_weights=False, is_causal=is_causal
    )[0]


def as_float_mask(mask: Tensor | None, dtype: dtypes.dtype) -> Tensor | None:
    """An encoder hands its masks on as terms to add to the scores."""
    return penalty_for(mask, dtype) if mask is not None and mask.dtype is dtypes.bool_ else mask


class TransformerEncoderLayer(_TransformerLayer):
    """Self-attention and then a feed-forward network. It takes (length, batch, d_model) unless `batch_first`.

    A boolean mask is True where a position may not look. `norm_first` puts each norm before its block.
    """

    _attentions = ("self_attn",)

    def forward(
        self,
        src: Tensor,
        src_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool = False,
    ) -> Tensor:
        masks = as_float_mask(src_mask, src.dtype), as_float_mask(src_key_padding_mask, src.dtype)
        blocks: Any = self
        if self._would_be_fused(src) and not any(map(_has_forward_hooks, self.modules())):
            blocks = _StockBlocks(self)
        x = self._residual(src, self.norm1, lambda x: blocks._sa_block(x, *masks, is_causal=is_causal))
        return self._residual(x, self.norm2, blocks._ff_block)

    def _ff_block(self, x: Tensor) -> Tensor:
        return self.dropout2(self._feed_forward(x))

    def _would_be_fused(self, src: Tensor) -> bool:
        """Whether PyTorch would run one kernel for this layer, which it does only to predict."""
        if self.training or src.ndim != 3 or not self._has_fused_kernel():
            return False
        return not (modes.grad_enabled and any(each.requires_grad for each in (src, *self.parameters())))

    def _has_fused_kernel(self) -> bool:
        attention = self.self_attn
        return (
            isinstance(attention, MultiheadAttention)
            and attention.batch_first
            and attention.in_proj_bias is not None
            and attention.num_heads % 2 == 0
            and (self.activation in (F.relu, F.gelu) or isinstance(self.activation, ReLU | GELU))
        )


class _StockBlocks:
    """PyTorch's fused kernel knows nothing of a subclass's blocks, so where it would run they are skipped."""

    def __init__(self, layer: TransformerEncoderLayer) -> None:
        self._sa_block = MethodType(TransformerEncoderLayer._sa_block, layer)
        self._ff_block = MethodType(TransformerEncoderLayer._ff_block, layer)


def _has_forward_hooks(module: Module) -> bool:
    return bool(module._forward_hooks or module._forward_pre_hooks)


class TransformerDecoderLayer(_TransformerLayer):
    """Self-attention, attention to the encoder's output `memory`, and then a feed-forward network.

    It is not causal by itself: pass `Transformer.generate_square_subsequent_mask(length)` as `tgt_mask`.
    """

    _attentions = ("self_attn", "multihead_attn")

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool = False,
        memory_is_causal: bool = False,
    ) -> Tensor:
        x = self._residual(tgt, self.norm1, self._sa_block, tgt_mask, tgt_key_padding_mask, tgt_is_causal)
        x = self._residual(
            x, self.norm2, self._mha_block, memory, memory_mask, memory_key_padding_mask, memory_is_causal
        )
        return self._residual(x, self.norm3, self._ff_block)

    def _mha_block(
        self,
        x: Tensor,
        mem: Tensor,
        attn_mask: Tensor | None,
        key_padding_mask: Tensor | None,
        is_causal: bool = False,
    ) -> Tensor:
        return self.dropout2(_attend(self.multihead_attn, x, mem, attn_mask, key_padding_mask, is_causal))

    def _ff_block(self, x: Tensor) -> Tensor:
        return self.dropout3(self._feed_forward(x))
