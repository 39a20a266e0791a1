"""`einsum`, composed from diagonals, permutations, sums and `bmm`."""

from __future__ import annotations

import re
from collections import Counter
from math import prod
from typing import TYPE_CHECKING, Any

from edugrad.errors import refuse_unsupported
from edugrad.ops.arguments import require_tensors

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


Labels = list[str]


def einsum(equation: str, *operands: Any) -> Tensor:
    """Multiply the operands, and sum over every label that the output does not have."""
    refuse_unsupported("einsum", sublist=not isinstance(equation, str))
    tensors = list(operands[0] if len(operands) == 1 and isinstance(operands[0], tuple | list) else operands)
    require_tensors("einsum", tensors)
    inputs, output = _parse(equation.replace(" ", ""), tensors)
    _check_sizes(tensors, inputs)
    order = list(dict.fromkeys(output + [label for labels in inputs for label in labels]))
    result, *rest = (_align(tensor, labels, order) for tensor, labels in zip(tensors, inputs, strict=True))
    for position, tensor in enumerate(rest):
        needed_later = set(output).union(*inputs[position + 2 :])
        result = _contract(
            result, tensor, [dim for dim, label in enumerate(order) if label not in needed_later]
        )
    summed = list(range(len(output), len(order)))
    return result.sum(summed, dtype=result.dtype) if summed else result


def _parse(equation: str, tensors: list[Tensor]) -> tuple[list[Labels], Labels]:
    """Dimensions under an ellipsis are numbered from the right, so that they broadcast."""
    left, arrow, right = equation.partition("->")
    terms = left.split(",")
    for term in [*terms, right]:
        if not re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", term):
            raise RuntimeError(
                f"einsum(): invalid subscript in {term!r}: use letters and at most one ellipsis"
            )
    if len(terms) != len(tensors):
        raise RuntimeError(
            f"einsum(): the equation has {len(terms)} operands, but {len(tensors)} were provided"
        )
    hidden = [tensor.ndim - len(term.replace("...", "")) for term, tensor in zip(terms, tensors, strict=True)]
    for position, (term, count) in enumerate(zip(terms, hidden, strict=True)):
        if count < 0 or (count and "..." not in term):
            raise RuntimeError(
                f"einsum(): the number of subscripts in the equation ({term!r}) does not match "
                f"the number of dimensions ({tensors[position].ndim}) for operand {position}"
            )
    counts = Counter(re.sub(r"\W", "", left))
    if not arrow:
        right = "..." + "".join(sorted(label for label, count in counts.items() if count == 1))
    for label in right.replace("...", ""):
        if label not in counts or right.count(label) > 1:
            raise RuntimeError(
                f"einsum(): output subscript {label} must appear once in the output and in some input"
            )
    return [_labels(term, count) for term, count in zip(terms, hidden, strict=True)], _labels(
        right, max(hidden)
    )


def _labels(term: str, hidden: int) -> Labels:
    before, ellipsis, after = term.partition("...")
    return [*before, *(map(str, range(hidden, 0, -1)) if ellipsis else ()), *after]


def _check_sizes(tensors: list[Tensor], inputs: list[Labels]) -> None:
    sizes: dict[str, int] = {}
    for position, (tensor, labels) in enumerate(zip(tensors, inputs, strict=True)):
        for label, size in zip(labels, tensor.shape, strict=True):
            if size != tensor.shape[labels.index(label)] or (
                size != 1 and sizes.setdefault(label, size) != size
            ):
                raise RuntimeError(
                    f"einsum(): subscript {label} has size {size} for operand {position} "
                    f"which does not broadcast with previously seen size {sizes.get(label, 1)}"
                )


def _align(tensor: Tensor, labels: Labels, order: Labels) -> Tensor:
    """Give a tensor one dimension for each label of `order`, of size 1 where it lacks the label."""
    for label in set(labels):
        while labels.count(label) > 1:
            first = labels.index(label)
            second = labels.index(label, first + 1)
            tensor = tensor.diagonal(0, first, second)
            labels = [each for dim, each in enumerate(labels) if dim not in (first, second)] + [label]
    sizes = dict(zip(labels, tensor.shape, strict=True))
    tensor = tensor.permute([labels.index(label) for label in order if label in labels])
    return tensor.view([sizes.get(label, 1) for label in order])


def _contract(a: Tensor, b: Tensor, summed: list[int]) -> Tensor:
    """`(a * b).sum(summed, keepdim=True)`, without the large product in between."""
    inner = [dim for dim in summed if a.shape[dim] != 1 and b.shape[dim] != 1]
    a, b = (_summed_early(each, [dim for dim in summed if dim not in inner]) for each in (a, b))
    if not inner:
        return a * b
    rest = [dim for dim in range(a.ndim) if dim not in inner]
    batch = [dim for dim in rest if a.shape[dim] == b.shape[dim]]
    rows = [dim for dim in rest if dim not in batch and b.shape[dim] == 1]
    columns = [dim for dim in rest if dim not in batch and dim not in rows]
    product = _grouped(a, batch, rows + columns, inner).bmm(_grouped(b, batch, inner, rows + columns))
    shape = [a.shape[dim] for dim in batch + rows] + [b.shape[dim] for dim in columns] + [1] * len(inner)
    order = batch + rows + columns + inner
    return product.view(shape).permute([order.index(dim) for dim in range(a.ndim)])


def _summed_early(tensor: Tensor, dims: list[int]) -> Tensor:
    """A label that only one operand has can be summed before the product."""
    long = [dim for dim in dims if tensor.shape[dim] != 1]
    return tensor.sum(long, keepdim=True, dtype=tensor.dtype) if long else tensor


def _grouped(tensor: Tensor, *groups: list[int]) -> Tensor:
    shape = [prod(tensor.shape[dim] for dim in group) for group in groups]
    return tensor.permute([dim for group in groups for dim in group]).reshape(shape)
