"""Linear maps, look-ups, activations and dropout."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from typing import Any

from edugrad import backend, dtypes, halves
from edugrad._tensor import Tensor
from edugrad.autograd.keeping import keep
from edugrad.dispatch import call
from edugrad.errors import refuse_unsupported
from edugrad.inplace import call_in_place
from edugrad.ops import activations, creation
from edugrad.ops.arguments import require_tensor
from edugrad.ops.checks import check_values
from edugrad.ops.gelu import Gelu, GeluTanh
from edugrad.ops.joining import cat
from edugrad.ops.op import Op
from edugrad.shapes import integers


def linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`input @ weight.T + bias`, for any number of leading dimensions."""
    require_tensor("linear", "input", input)
    if bias is None or input.ndim == 0 or weight.ndim != 2:
        return input @ weight.t() if bias is None else input @ weight.t() + bias
    if input.ndim == 2:
        return bias.addmm(input, weight.t())
    rows = input.reshape(math.prod(input.shape[:-1]), input.shape[-1])
    return bias.addmm(rows, weight.t()).view(*input.shape[:-1], len(weight))


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Tensor:
    """Row `i` of the weight for each `i` of the input. The row `padding_idx` gets no gradient."""
    refuse_unsupported("embedding", sparse=sparse)
    require_tensor("embedding", "indices", input)
    if weight.ndim != 2:
        raise RuntimeError(f"'weight' must be 2-D, but its shape is {list(weight.shape)}")
    if input.dtype not in (dtypes.int64, dtypes.int32):
        raise RuntimeError(
            "Expected tensor for argument #1 'indices' to have one of the following scalar types: Long, Int; "
            f"but got {input.type()} instead"
        )
    if padding_idx is not None and not -len(weight) <= padding_idx < len(weight):
        raise AssertionError(
            f"Padding_idx must be within num_embeddings, but {padding_idx} is not within {len(weight)}"
        )
    check_values(_check_rows, input, rows=len(weight))
    if max_norm is not None:
        _limit_rows(weight.detach(), input.flatten(), max_norm, norm_type)
    rows = call(activations.Embedding, weight, input, padding_idx=padding_idx)
    return _shared_between_repeats(rows, input, len(weight)) if scale_grad_by_freq else rows


def _check_rows(indices: Tensor, rows: int) -> None:
    lowest, highest = _extremes(indices)
    if lowest < 0 or highest >= rows:
        raise IndexError(
            f"index out of range in self: the indices run from {lowest} to {highest}, "
            f"and the table has {rows} rows"
        )


def _limit_rows(table: Tensor, used: Tensor, max_norm: float, norm_type: float) -> None:
    """Shrink, in the table itself, each used row that is longer than `max_norm`."""
    rows = table[used]
    lengths = halves.widen(rows).norm(norm_type, dim=1, keepdim=True)
    table[used] = rows.where(lengths <= max_norm, rows * (max_norm / (lengths + 1e-7))).to(table.dtype)


def _shared_between_repeats(rows: Tensor, ids: Tensor, table_length: int) -> Tensor:
    """The same values, with each row's gradient divided by the number of times that its id occurs."""
    counts = halves.widen(rows.new_zeros(table_length))
    counts.index_add_(0, ids.flatten(), counts.new_ones(ids.numel()))
    return call(activations.ScaleGradient, rows, 1 / counts[ids].unsqueeze(-1))


def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """For each int64 class, a row of zeros with a 1 in that place, as a new last dimension of int64.

    Without `num_classes`, the width follows the largest class that happens to be there.
    """
    if tensor.dtype is not dtypes.int64:
        raise RuntimeError(
            f"one_hot is only applicable to index tensor of type LongTensor, not {tensor.dtype}"
        )
    if num_classes == -1 and tensor.numel() == 0:
        raise RuntimeError("Can not infer total number of classes from empty tensor.")
    check_values(_check_one_hot, tensor, num_classes=num_classes)
    width = int(tensor.max()) + 1 if num_classes == -1 else num_classes
    return (tensor.unsqueeze(-1) == creation.arange(width, device=tensor.device)).long()


def _check_one_hot(classes: Tensor, num_classes: int) -> None:
    lowest, highest = _extremes(classes)
    if lowest < 0:
        raise RuntimeError(f"Class values must be non-negative, but one is {lowest}")
    if num_classes != -1 and highest >= num_classes:
        raise RuntimeError(
            f"Class values must be smaller than num_classes ({num_classes}), but one is {highest}"
        )


def _extremes(indices: Tensor) -> tuple[int, int]:
    return backend.extremes(indices._array) if indices.numel() else (0, -1)


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """0 in place of each negative element: in a copy, or with `inplace` in the input itself."""
    require_tensor("relu", "input", input)
    return input.relu_() if inplace else input.relu()


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """Each negative element times `negative_slope`, and the others as they are."""
    op = activations.LeakyReluInPlace if inplace else activations.LeakyRelu
    return _activate(op, input, inplace, slope=float(negative_slope))


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """Each `x` times the chance that a standard normal number is below it. "tanh" approximates that."""
    if approximate not in ("none", "tanh"):
        raise RuntimeError(f"approximate argument must be either none or tanh, but got {approximate!r}")
    return _activate(Gelu if approximate == "none" else GeluTanh, input, False)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """`x * sigmoid(x)` for each element: a smooth `relu` that dips a little below 0."""
    return _activate(activations.Silu, input, inplace)


def _activate(op: type[Op], input: Tensor, inplace: bool, **options: Any) -> Tensor:
    require_tensor(op.name, "input", input)
    dtypes.require_floating(op.name, input.dtype)
    return call_in_place(op, input, **options) if inplace else call(op, input, **options)


def softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtypes.dtype | None = None
) -> Tensor:
    """Turn scores into probabilities that add up to 1 along `dim`. With no `dim`, it guesses and warns."""
    return input.softmax(_softmax_dim(input, dim, _stacklevel), dtype)


def log_softmax(
    input: Tensor, dim: int | None = None, _stacklevel: int = 3, dtype: dtypes.dtype | None = None
) -> Tensor:
    """The logarithm of `softmax` along `dim`, safe from overflow. With no `dim`, it guesses and warns."""
    return input.log_softmax(_softmax_dim(input, dim, _stacklevel), dtype)


def _softmax_dim(input: Tensor, dim: int | None, stacklevel: int) -> int:
    if dim is not None:
        return dim
    warnings.warn(
        "Implicit dimension choice for softmax has been deprecated: pass dim", stacklevel=stacklevel
    )
    return 0 if input.ndim in (0, 1, 3) else 1


def dropout(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Zero each element with probability `p`, and scale the rest to keep the expected value."""
    check_probability(p)
    if not training or p == 0:
        return input
    mask = keep_mask(creation.zeros_like(input), p)
    return input.mul_(mask) if inplace else input * mask


def dropout2d(input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False) -> Tensor:
    """Dropout of whole channels."""
    check_probability(p)
    if not training or p == 0:
        return input
    if input.ndim < 2:
        raise RuntimeError(
            f"Feature dropout requires at least 2 dimensions in the input, but got {input.ndim}"
        )
    mask = keep_mask(input.new_zeros(*input.shape[:2], *[1] * (input.ndim - 2)), p)
    return input.mul_(mask) if inplace else input * mask


def keep_mask(zeros: Tensor, p: float) -> Tensor:
    """0 for each element that is dropped, and `1 / (1 - p)` for each that is kept."""
    return zeros if p == 1 else zeros.bernoulli_(1 - p).div_(1 - p)


def check_probability(p: float) -> None:
    if not 0 <= p <= 1:
        raise ValueError(f"dropout probability has to be between 0 and 1, but got {p}")


def pad(input: Tensor, pad: Sequence[int], mode: str = "constant", value: float | None = None) -> Tensor:
    """A copy with borders. `pad` holds (before, after) for each dimension, from the last. Negatives crop."""
    amounts = integers(pad)
    if len(amounts) % 2 or len(amounts) > 2 * input.ndim:
        raise RuntimeError(
            "Padding length must be divisible by 2 and at most twice the input's dimensions, "
            f"but got {list(amounts)} "
            f"for shape {list(input.shape)}"
        )
    if mode not in ("constant", "reflect", "replicate", "circular"):
        raise NotImplementedError(f"Unrecognised padding mode {mode}")
    if value and mode != "constant":
        raise RuntimeError(f'Padding mode "{mode}" doesn\'t take in value argument')
    padded = input if amounts else input.clone()
    for dim, before, after in zip(range(input.ndim - 1, -1, -1), amounts[::2], amounts[1::2]):
        padded = _pad_dim(padded, dim, before, after, mode, value or 0)
    return keep(padded, self=input) if mode in ("reflect", "replicate") else padded


def _pad_dim(input: Tensor, dim: int, before: int, after: int, mode: str, value: float) -> Tensor:
    size = input.shape[dim]
    limit = {"reflect": size - 1, "circular": size}.get(mode, math.inf)
    if size + before + after < 0 or max(before, after) > limit:
        raise RuntimeError(
            "Padding size should be less than the corresponding input dimension, "
            f"but got ({before}, {after}) "
            f"at dimension {dim} of input {list(input.shape)} in mode {mode!r}"
        )
    if mode == "constant":
        kept = input.narrow(dim, max(-before, 0), size + min(before, 0) + min(after, 0))
        borders = [
            input.new_full((*input.shape[:dim], max(amount, 0), *input.shape[dim + 1 :]), value)
            for amount in (before, after)
        ]
        return cat([borders[0], kept, borders[1]], dim)
    at = creation.arange(-before, size + after, device=input.device)
    if mode == "reflect":
        return input.index_select(dim, size - 1 - (size - 1 - at.abs()).abs())
    if mode == "replicate":
        return input.index_select(dim, at.clamp(0, size - 1))
    first = max(-before, 0)
    return input.index_select(dim, first + (at - first) % (size - first + min(after, 0)))
