"""Stacks of Transformer layers, and the encoder and decoder together."""

from __future__ import annotations

import copy
import math
from typing import Any

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.backend import DeviceLike
from edugrad.nn import functional as F
from edugrad.nn import init
from edugrad.nn.modules.container import ModuleList
from edugrad.nn.modules.module import Module
from edugrad.nn.modules.normalization import LayerNorm
from edugrad.nn.modules.transformer_layers import (
    Activation,
    TransformerDecoderLayer,
    TransformerEncoderLayer,
    as_float_mask,
)
from edugrad.ops.checks import is_compiling
from edugrad.ops.creation import full


def _get_clones(module: Module, N: int) -> ModuleList:
    """Private in PyTorch, yet imported by many a custom stack."""
    return ModuleList(copy.deepcopy(module) for _ in range(N))


def _is_causal(mask: Tensor | None, hint: bool | None) -> bool:
    """With no hint, see whether the mask hides the future and nothing else."""
    if hint is not None or mask is None or mask.ndim != 2 or not mask.is_floating_point() or is_compiling():
        return bool(hint)
    return mask.equal(Transformer.generate_square_subsequent_mask(len(mask), mask.device, mask.dtype))


class TransformerEncoder(Module):
    """`num_layers` copies of a layer, one after another. They start with equal weights, and train apart."""

    def __init__(
        self,
        encoder_layer: Module,
        num_layers: int,
        norm: Module | None = None,
        enable_nested_tensor: bool = True,
        mask_check: bool = True,
    ) -> None:
        super().__init__()
        self.layers = _get_clones(encoder_layer, num_layers)
        self.num_layers, self.norm = num_layers, norm
        self.enable_nested_tensor, self.mask_check = enable_nested_tensor, mask_check
        is_stock = isinstance(encoder_layer, TransformerEncoderLayer)
        self.use_nested_tensor = enable_nested_tensor and is_stock and not encoder_layer.norm_first

    def forward(
        self,
        src: Tensor,
        mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        is_causal: bool | None = None,
    ) -> Tensor:
        """A boolean mask is True where a position may not look. Ignore the output at padded positions."""
        mask, padding = as_float_mask(mask, src.dtype), as_float_mask(src_key_padding_mask, src.dtype)
        output, is_causal = src, _is_causal(mask, is_causal)
        for layer in self.layers:
            output = layer(output, src_mask=mask, is_causal=is_causal, src_key_padding_mask=padding)
        may_skip = mask is None and self.use_nested_tensor
        if padding is not None and may_skip and self.layers[0]._would_be_fused(src):
            output = output.masked_fill(self._skipped(padding != 0).unsqueeze(-1), 0)
        return output if self.norm is None else self.norm(output)

    def _skipped(self, padded: Tensor) -> Tensor:
        """To predict, PyTorch cuts off padding that is at the end of each row, and puts zeros back."""
        return padded & ~(padded[:, :-1] & ~padded[:, 1:]).any() if self.mask_check else padded


class TransformerDecoder(Module):
    """`num_layers` copies of a layer, one after another. Each attends to the same `memory`."""

    def __init__(self, decoder_layer: Module, num_layers: int, norm: Module | None = None) -> None:
        super().__init__()
        self.layers = _get_clones(decoder_layer, num_layers)
        self.num_layers, self.norm = num_layers, norm

    def forward(
        self,
        tgt: Tensor,
        memory: Tensor,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        output, tgt_is_causal = tgt, _is_causal(tgt_mask, tgt_is_causal)
        for layer in self.layers:
            output = layer(
                output,
                memory,
                tgt_mask=tgt_mask,
                memory_mask=memory_mask,
                tgt_key_padding_mask=tgt_key_padding_mask,
                memory_key_padding_mask=memory_key_padding_mask,
                tgt_is_causal=tgt_is_causal,
                memory_is_causal=memory_is_causal,
            )
        return output if self.norm is None else self.norm(output)


class Transformer(Module):
    """An encoder and a decoder. It has no embeddings, no positions and no output layer: you add those.

    It takes (length, batch, d_model) unless `batch_first`, and is not causal unless you pass `tgt_mask`.
    """

    def __init__(
        self,
        d_model: int = 512,
        nhead: int = 8,
        num_encoder_layers: int = 6,
        num_decoder_layers: int = 6,
        dim_feedforward: int = 2048,
        dropout: float = 0.1,
        activation: Activation = F.relu,
        custom_encoder: Any = None,
        custom_decoder: Any = None,
        layer_norm_eps: float = 1e-5,
        batch_first: bool = False,
        norm_first: bool = False,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__()

        def stack(kind: Any, layer_kind: Any, count: int) -> Module:
            settings = dim_feedforward, dropout, activation, layer_norm_eps, batch_first, norm_first, bias
            layer = layer_kind(d_model, nhead, *settings, device, dtype)
            return kind(layer, count, LayerNorm(d_model, layer_norm_eps, True, bias, device, dtype))

        if custom_encoder is None:
            custom_encoder = stack(TransformerEncoder, TransformerEncoderLayer, num_encoder_layers)
        if custom_decoder is None:
            custom_decoder = stack(TransformerDecoder, TransformerDecoderLayer, num_decoder_layers)
        self.encoder, self.decoder = custom_encoder, custom_decoder
        self._reset_parameters()
        self.d_model, self.nhead, self.batch_first = d_model, nhead, batch_first

    def _reset_parameters(self) -> None:
        """Every matrix is drawn anew, so that the copies of a layer start out different."""
        for parameter in self.parameters():
            if parameter.ndim > 1:
                init.xavier_uniform_(parameter)

    def forward(
        self,
        src: Tensor,
        tgt: Tensor,
        src_mask: Tensor | None = None,
        tgt_mask: Tensor | None = None,
        memory_mask: Tensor | None = None,
        src_key_padding_mask: Tensor | None = None,
        tgt_key_padding_mask: Tensor | None = None,
        memory_key_padding_mask: Tensor | None = None,
        src_is_causal: bool | None = None,
        tgt_is_causal: bool | None = None,
        memory_is_causal: bool = False,
    ) -> Tensor:
        shapes, batch_dim = f"but got {list(src.shape)} and {list(tgt.shape)}", 0 if self.batch_first else 1
        if src.ndim == 3 and src.size(batch_dim) != tgt.size(batch_dim):
            raise RuntimeError(
                f"the batch number of src and tgt must be equal, {shapes} with batch_first={self.batch_first}"
            )
        if not src.size(-1) == tgt.size(-1) == self.d_model:
            raise RuntimeError(
                f"the feature number of src and tgt must be equal to d_model ({self.d_model}), {shapes}"
            )
        memory = self.encoder(
            src, mask=src_mask, src_key_padding_mask=src_key_padding_mask, is_causal=src_is_causal
        )
        return self.decoder(
            tgt,
            memory,
            tgt_mask=tgt_mask,
            memory_mask=memory_mask,
            tgt_key_padding_mask=tgt_key_padding_mask,
            memory_key_padding_mask=memory_key_padding_mask,
            tgt_is_causal=tgt_is_causal,
            memory_is_causal=memory_is_causal,
        )

    @staticmethod
    def generate_square_subsequent_mask(
        sz: int, device: DeviceLike | None = None, dtype: dtypes.dtype | None = None
    ) -> Tensor:
        """The mask that hides each position's future: -inf above the diagonal, and 0 elsewhere."""
        return full((sz, sz), -math.inf, device=device, dtype=dtype).triu(1)
