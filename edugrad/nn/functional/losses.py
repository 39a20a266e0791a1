"""Losses: the arguments and their checks. The kernels are in `ops.losses`."""

from __future__ import annotations

import warnings
from typing import Any

from edugrad import backend, dtypes, halves
from edugrad._runtime.callers import user_stacklevel
from edugrad._tensor import Tensor
from edugrad.autograd.keeping import keep
from edugrad.dispatch import call
from edugrad.errors import advice, refuse_unsupported
from edugrad.ops import losses
from edugrad.ops.arguments import require_tensor
from edugrad.ops.checks import check_values, is_compiling
from edugrad.shapes import broadcast_shapes


def chosen_reduction(reduction: str, size_average: bool | None = None, reduce: bool | None = None) -> str:
    """`size_average` and `reduce` are the old way to choose, and win if given."""
    if size_average is not None or reduce is not None:
        reduces, averages = (flag is None or bool(flag) for flag in (reduce, size_average))
        reduction = "none" if not reduces else "mean" if averages else "sum"
        warnings.warn(
            f"size_average and reduce are deprecated: use reduction={reduction!r}",
            stacklevel=user_stacklevel(),
        )
    if reduction not in ("none", "mean", "sum"):
        raise ValueError(f"{reduction} is not a valid value for reduction: use 'mean', 'sum' or 'none'")
    return reduction


def _reduced(each: Tensor, reduction: str) -> Tensor:
    return each if reduction == "none" else each.mean() if reduction == "mean" else each.sum()


def _broadcast(name: str, input: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    require_tensor(name, "input", input)
    require_tensor(name, "target", target)
    if input.shape == target.shape:
        return input, target
    warnings.warn(
        f"Using a target size ({target.shape}) that is different to the input size ({input.shape})."
        + advice("They are broadcast, which is seldom what you want: give both one shape.", 9),
        stacklevel=user_stacklevel(),
    )
    shape = broadcast_shapes(input.shape, target.shape)
    return input.expand(shape), target.expand(shape)


def mse_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The mean of the squared differences. Unequal shapes, such as (N, 1) and (N,), broadcast and warn."""
    refuse_unsupported("mse_loss", weight=weight)
    operands = _broadcast("mse_loss", input, target)
    dtypes.require_floating("mse_loss", dtypes.result_type(*operands))
    return call(losses.MseLoss, *operands, reduction=chosen_reduction(reduction, size_average, reduce))


def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The mean of the absolute differences. Unequal shapes, such as (N, 1) and (N,), broadcast and warn."""
    refuse_unsupported("l1_loss", weight=weight)
    input, target = _broadcast("l1_loss", input, target)
    return _reduced((input - target).abs(), chosen_reduction(reduction, size_average, reduce))


def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """Squared error within `beta` of the target, and absolute error beyond."""
    if beta < 0:
        raise RuntimeError(f"smooth_l1_loss does not support negative values for beta, but got {beta}")
    reduction = chosen_reduction(reduction, size_average, reduce)
    if beta == 0:
        return l1_loss(input, target, reduction=reduction)
    return call(
        losses.SmoothL1Loss, *_broadcast("smooth_l1_loss", input, target), reduction=reduction, beta=beta
    )


def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The loss for yes-or-no targets. `input` holds probabilities, and `target` floats of the same shape."""
    if input.shape != target.shape:
        raise ValueError(
            f"Using a target size ({target.shape}) that is different to the input size "
            f"({input.shape}) is an error."
            + advice("Give both one shape, with squeeze(1) or unsqueeze(1).", 9)
        )
    if target.dtype is not input.dtype:
        raise RuntimeError(
            f"Found dtype {target.dtype.title} but expected {input.dtype.title}: convert the target"
        )
    check_values(_check_unit_range, input, role="input")
    check_values(_check_unit_range, target, role="target")
    reduction = chosen_reduction(reduction, size_average, reduce)
    return call(losses.BinaryCrossEntropy, input, target, _weights(weight, input), reduction=reduction)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """`binary_cross_entropy` of raw scores: it applies the sigmoid itself, and stays exact for large ones."""
    if input.shape != target.shape:
        raise ValueError(
            f"Target size ({target.shape}) must be the same as input size ({input.shape})"
            + advice("Give both one shape, with squeeze(1) or unsqueeze(1).", 9)
        )
    if not target.is_floating_point():
        raise RuntimeError(
            f"result type {input.dtype.title} can't be cast to the desired output type {target.dtype.title}"
            + advice("The target must be floats: call float() on it.", 9)
        )
    weights = _weights(weight, input), _weights(pos_weight, input)
    reduction = chosen_reduction(reduction, size_average, reduce)
    return call(losses.BinaryCrossEntropyWithLogits, input, target, *weights, reduction=reduction)


def _weights(weight: Tensor | None, input: Tensor) -> Any:
    return 1 if weight is None else weight.detach().to(input.dtype).expand_as(input)


def nll_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Minus the log-probability of each right class. `input` holds log-probabilities (N, C, ...)."""
    reduction = chosen_reduction(reduction, size_average, reduce)
    if input.ndim == 1 and target.numel() == 1:
        one = nll_loss(
            input.unsqueeze(0), target.reshape(1), weight, ignore_index=ignore_index, reduction=reduction
        )
        return one.squeeze(0) if reduction == "none" else one
    op = losses.NllLoss if input.ndim == 2 else losses.NllLoss2D
    classes, shares = _classes_and_shares(input, target, weight, ignore_index)
    loss = call(op, input, classes, shares, reduction=reduction)
    return keep(loss, self=input, target=None if classes is target else target, weight=weight)


def cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Tensor:
    """`log_softmax` and then `nll_loss`, so `input` holds raw scores (N, C, ...), not probabilities.

    The target holds an int64 class for each sample, or probabilities in the shape of the input.
    """
    reduction = chosen_reduction(reduction, size_average, reduce)
    require_tensor("cross_entropy_loss", "input", input)
    require_tensor("cross_entropy_loss", "target", target)
    if not 0 <= label_smoothing <= 1:
        raise RuntimeError(f"label_smoothing must be between 0.0 and 1.0. Got: {label_smoothing}")
    if target.shape == input.shape:
        return _against_probabilities(input, target, weight, reduction, label_smoothing)
    log_p = input.log_softmax(1 if input.ndim > 1 else 0)
    loss = nll_loss(log_p, target, weight, ignore_index=ignore_index, reduction=reduction)
    if label_smoothing:
        return (1 - label_smoothing) * loss + label_smoothing * _against_uniform(
            log_p, target, weight, ignore_index, reduction
        )
    return loss


def _weighted_by_class(log_p: Tensor, weight: Tensor | None) -> tuple[Tensor, int]:
    _check_class_weights(weight, log_p.shape[1 if log_p.ndim > 1 else 0])
    weighted = log_p if weight is None else log_p * weight.view(-1, *[1] * (log_p.ndim - 2))
    return weighted, 1 if log_p.ndim > 1 else 0


def _against_probabilities(
    input: Tensor, target: Tensor, weight: Tensor | None, reduction: str, smoothing: float
) -> Tensor:
    if not target.is_floating_point():
        raise RuntimeError(
            f"Expected floating point type for target with class probabilities, got {target.dtype.title}"
            + advice("Pass one class index for each row, or call float() on one-hot rows.", 9)
        )
    dtype = dtypes.result_type(*(each for each in (input, target, weight) if each is not None))
    log_p, target = halves.widen(input).log_softmax(1 if input.ndim > 1 else 0), halves.widen(target)
    if smoothing:
        target = target * (1 - smoothing) + smoothing / log_p.shape[1 if log_p.ndim > 1 else 0]
    weighted, dim = _weighted_by_class(log_p * target, weight)
    return _reduced(-weighted.sum(dim), reduction).to(dtype)


@halves.in_float32
def _against_uniform(
    log_p: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int, reduction: str
) -> Tensor:
    weighted, dim = _weighted_by_class(log_p, weight)
    each = -weighted.mean(dim)
    counted = (target != ignore_index).reshape(each.shape)
    each = each.where(counted, 0)
    if reduction != "mean":
        return _reduced(each, reduction)
    return each.sum() / (
        counted.sum() if weight is None else weight[target.reshape(each.shape)[counted]].sum()
    )


def _classes_and_shares(
    input: Tensor, target: Tensor, weight: Tensor | None, ignore_index: int
) -> tuple[Tensor, Tensor]:
    """Checked targets, with class 0 in place of an ignored one, and how much each counts."""
    _check_target_shape(input, target)
    if target.dtype not in (dtypes.int64, dtypes.uint8):
        raise RuntimeError(
            "expected target dtype to be Long or Byte: "
            f"expected scalar type Long but found {target.dtype.title}"
            + advice("Class indices are integers: call long() on them.", 9)
        )
    _check_class_weights(weight, input.shape[1])
    classes, counted = target.long(), None
    if classes.numel() and (is_compiling() or not _all_count(classes, input.shape[1], ignore_index)):
        counted = classes != ignore_index
        classes = classes.where(counted, 0)
        check_values(_check_classes, classes, count=input.shape[1])
    if weight is not None and weight.dtype is not input.dtype:
        raise RuntimeError(
            f"expected scalar type {input.dtype.title} but found {weight.dtype.title} for the class weights"
        )
    shares = input.new_ones(classes.shape) if weight is None else weight.detach()[classes]
    return classes, shares if counted is None else shares * counted


def _all_count(classes: Tensor, count: int, ignore_index: int) -> bool:
    """The usual case, which takes one look at the values: every class is in range, and none is ignored."""
    lowest, highest = backend.extremes(classes._array)
    return lowest >= 0 and highest < count and not lowest <= ignore_index <= highest


def _check_classes(classes: Tensor, count: int) -> None:
    for extreme in reversed(backend.extremes(classes._array)):
        if not 0 <= extreme < count:
            raise IndexError(
                f"Target {extreme} is out of bounds."
                + advice(f"With {count} outputs, classes run from 0 to {count - 1}.", 9)
            )


def _check_unit_range(values: Tensor, role: str) -> None:
    if not ((values >= 0) & (values <= 1)).all():
        raise RuntimeError(
            f"all elements of {role} should be between 0 and 1."
            + advice("For raw scores use BCEWithLogitsLoss.", 9)
        )


def _check_target_shape(input: Tensor, target: Tensor) -> None:
    shapes = f"the input is {list(input.shape)} and the target {list(target.shape)}"
    if input.ndim < 2:
        raise RuntimeError(f"size mismatch: a 1D input is one sample and takes one class, but {shapes}")
    if input.shape[:1] != target.shape[:1]:
        raise ValueError(
            f"Expected input batch_size ({len(input)}) to match target batch_size ({(*target.shape, 0)[0]})."
            + advice("Look for a view(-1, n) whose n is not the number of features.", 9)
        )
    if input.ndim == 2 and target.ndim > 1:
        raise RuntimeError(
            f"0D or 1D target tensor expected, multi-target not supported: {shapes}"
            + advice("Pass one class index for each row: squeeze(1) a column.", 9)
        )
    if target.shape[1:] != input.shape[2:]:
        raise RuntimeError(
            f"Expected target size {[len(input), *input.shape[2:]]}, got {list(target.shape)}"
            + advice("Classes go in dimension 1: flatten (N, T, C) scores to (N * T, C).", 9)
        )


def _check_class_weights(weight: Tensor | None, classes: int) -> None:
    if weight is not None and weight.shape != (classes,):
        raise RuntimeError(
            f"weight tensor should be defined either for all {classes} classes or no classes, "
            f"but got weight tensor of shape: {list(weight.shape)}"
        )
