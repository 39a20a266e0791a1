"""An embedding that gives one vector for a whole bag of tokens."""

from __future__ import annotations

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.backend import DeviceLike
from edugrad.errors import refuse_unsupported
from edugrad.nn import functional as F
from edugrad.nn import init
from edugrad.nn.modules.module import Module
from edugrad.nn.parameter import Parameter
from edugrad.ops.creation import arange, empty


class EmbeddingBag(Module):
    """The mean or sum of each bag's embeddings. A bag is a row, or runs from one offset to the next."""

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        _weight: Tensor | None = None,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__()
        refuse_unsupported(
            "EmbeddingBag",
            max_norm=max_norm,
            scale_grad_by_freq=scale_grad_by_freq,
            sparse=sparse,
            include_last_offset=include_last_offset,
            mode=mode not in ("mean", "sum"),
        )
        self.num_embeddings, self.embedding_dim, self.mode = num_embeddings, embedding_dim, mode
        if padding_idx is not None and not -num_embeddings <= padding_idx < num_embeddings:
            raise AssertionError(f"padding_idx must be within num_embeddings, but got {padding_idx}")
        self.padding_idx = None if padding_idx is None else padding_idx % num_embeddings
        self.weight = Parameter(
            empty(num_embeddings, embedding_dim, device=device, dtype=dtype) if _weight is None else _weight
        )
        if _weight is None:
            self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw the weights anew, from the standard normal distribution."""
        init.normal_(self.weight)
        self._fill_padding_idx_with_zero()

    def _fill_padding_idx_with_zero(self) -> None:
        if self.padding_idx is not None:
            self.weight.detach()[self.padding_idx] = 0

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        if input.ndim == 2 and offsets is None:
            offsets = arange(len(input), device=input.device) * input.shape[1]
        elif input.ndim != 1 or offsets is None:
            raise ValueError("EmbeddingBag takes a 2D input and no offsets, or a 1D input and its offsets")
        if len(offsets) and offsets[0] != 0:
            raise RuntimeError(f"offsets[0] has to be 0, but got {offsets[0]}")
        rows = F.embedding(input.reshape(-1), self.weight)
        if per_sample_weights is not None:
            if self.mode != "sum":
                raise NotImplementedError("per_sample_weights is only supported for mode='sum'")
            rows = rows * per_sample_weights.reshape(-1, 1)
        sizes = offsets.diff(append=offsets.new_tensor([len(rows)])).long()
        bags = arange(len(sizes), device=input.device).repeat_interleave(sizes)
        if self.padding_idx is not None:  # padding is in no bag, so it does not count towards a mean
            is_token = input.reshape(-1) != self.padding_idx
            rows, bags = rows[is_token], bags[is_token]
            sizes = bags.bincount(minlength=len(sizes))
        sums = rows.new_zeros(len(sizes), self.embedding_dim).index_add(0, bags, rows)
        return sums if self.mode == "sum" else sums / sizes.clamp(min=1).unsqueeze(1)

    def extra_repr(self) -> str:
        padding = "" if self.padding_idx is None else f", padding_idx={self.padding_idx}"
        return f"{self.num_embeddings}, {self.embedding_dim}, mode={self.mode!r}{padding}"
