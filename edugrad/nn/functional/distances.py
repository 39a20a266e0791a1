"""How far apart two tensors are: the rarer losses, and measures between vectors."""

from __future__ import annotations

import warnings

from edugrad import dtypes, halves
from edugrad._runtime.callers import user_stacklevel
from edugrad._tensor import Tensor
from edugrad.nn.functional.losses import _reduced, chosen_reduction, smooth_l1_loss
from edugrad.ops.arguments import require_tensor
from edugrad.shapes import broadcast_shapes


def huber_loss(
    input: Tensor, target: Tensor, reduction: str = "mean", delta: float = 1.0, weight: Tensor | None = None
) -> Tensor:
    """Half the squared error within `delta` of the target, and a straight line of slope `delta` beyond."""
    if delta <= 0:
        raise RuntimeError(f"huber_loss does not support non-positive values for delta, but got {delta}")
    if weight is None:
        scaled = smooth_l1_loss(halves.widen(input), target, reduction=reduction, beta=delta) * delta
        return scaled.to(dtypes.result_type(input, target)) if halves.is_half(input) else scaled
    if weight.shape != input.shape:
        raise ValueError(
            f"Weights and input must have the same size, but got {weight.shape} and {input.shape}"
        )
    return _reduced(huber_loss(input, target, "none", delta) * weight, chosen_reduction(reduction))


def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """The Kullback-Leibler divergence. `input` holds log-probabilities, and `target` probabilities.

    Pass `reduction="batchmean"` for the divergence per sample: "mean" also divides by the number of classes.
    """
    require_tensor("kl_div", "input", input)
    require_tensor("kl_div", "target", target)
    if not (input.is_floating_point() and target.is_floating_point()):
        raise RuntimeError(f"kl_div: Integral inputs not supported, but got {input.dtype} and {target.dtype}")
    if reduction == "mean" and size_average is None and reduce is None:
        warnings.warn(
            "reduction: 'mean' divides the total loss by both the batch size and the support size. "
            "For the divergence itself use 'batchmean'",
            stacklevel=user_stacklevel(),
        )
    if log_target:
        each = target.exp() * (target - input)
    else:
        each = target * target.masked_fill(target == 0, 1).log() - target * input  # 0 * log(0) counts as 0
    if reduction == "batchmean":
        total = _reduced(each, chosen_reduction("sum", size_average, reduce))
        return total / len(input) if input.ndim else total
    return _reduced(each, chosen_reduction(reduction, size_average, reduce))


def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """The cosine of the angle between vectors along `dim`, after broadcasting. A zero vector gives 0."""
    require_tensor("cosine_similarity", "x1", x1)
    require_tensor("cosine_similarity", "x2", x2)
    dtype, shape = dtypes.result_type(x1, x2), broadcast_shapes(x1.shape, x2.shape)
    if not dtype.is_floating_point:
        raise RuntimeError(f"expected common dtype to be floating point, yet common dtype is {dtype.title}")
    if eps < 0:
        raise RuntimeError(f"eps must be non-negative, got: {eps}")
    first, second = (_directions(halves.widen(each.to(dtype)).expand(shape), dim, eps) for each in (x1, x2))
    return (first * second).sum(dim).to(dtype)


def _directions(vectors: Tensor, dim: int, eps: float) -> Tensor:
    lengths = vectors.norm(2, dim, keepdim=True)
    return vectors / (lengths + (eps - lengths.detach()).clamp(min=0))  # at least eps, with no gradient lost


def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Tensor:
    """The p-norm of `x1 - x2 + eps` along the last dimension: row against row. `cdist` takes all pairs."""
    return (x1 - x2 + eps).norm(p, -1, keepdim)
