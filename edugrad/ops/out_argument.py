"""`out=`, for every function that has it: compute as usual, and copy the result into the given tensor.

So no operator needs to know of it. Unlike in PyTorch, it saves no memory.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NoReturn

from edugrad import dtypes, layout
from edugrad._runtime.callers import user_stacklevel
from edugrad.autograd.graph import Node
from edugrad.autograd.write_checks import check_memory
from edugrad.backend import Array
from edugrad.dispatch import is_tensor
from edugrad.inplace import call_in_place
from edugrad.modes import modes
from edugrad.ops.op import Overwrite

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class Rule(NamedTuple):
    """PyTorch's functions differ in what they ask of `out`."""

    dtype: Literal["same", "castable", "any"] = "castable"  # what `out` may have, given the result's
    dtype_error: type[Exception] = RuntimeError
    lends: tuple[str, ...] = ()  # the arguments that default to `out`'s own
    warns: bool = True  # when an `out` that is not empty has to be resized
    keeps_shape: bool = False  # if only the number of elements is right
    refuses_grad: bool = True  # at once, and not only at backward


CASTS = Rule()
EXACT = Rule("same")
JOINS = Rule(dtype_error=TypeError)
ACCUMULATES = Rule(lends=("dtype",))
FACTORY = Rule(lends=("dtype", "device"), warns=False)
SPACED = FACTORY._replace(keeps_shape=True)
EXACT_WITH_GRAD = EXACT._replace(refuses_grad=False)


class WriteOut(Overwrite):
    node_name = "NotImplemented"

    @staticmethod
    def forward_in_place(target: Array, result: Array) -> None:
        target[...] = result

    @staticmethod
    def backward(node: Node, grad: Tensor) -> NoReturn:
        raise RuntimeError("the derivative for a function with out=... is not implemented.")


WriteOut.name = "out"  # what the profiler and the pictures call it


def call_with_out(
    function: Callable[..., Any], rule: Rule | None, out: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Nothing is written or resized until every check has passed."""
    name, targets = function.__name__, list(out) if isinstance(out, tuple | list) else [out]
    if rule is None:
        raise TypeError(f"{name}() got an unexpected keyword argument 'out'")
    if not targets or not all(map(is_tensor, targets)):
        raise TypeError(f"{name}(): argument 'out' must be Tensor or tuple of Tensors, not {out!r}")
    for keyword in rule.lends:
        if kwargs.get(keyword) is None:
            kwargs[keyword] = getattr(targets[0], keyword)
    if "dtype" in rule.lends and dtypes.checked(kwargs["dtype"]) is not targets[0].dtype:
        raise RuntimeError(
            f"{name}(): dtype {kwargs['dtype']} does not match dtype of out parameter ({targets[0].dtype})"
        )
    wants_grad = "device" in rule.lends and kwargs.pop("requires_grad", False)
    returned = function(*args, **kwargs)
    results = [returned] if is_tensor(returned) else list(returned)
    if is_tensor(returned) != is_tensor(out) or len(results) != len(targets):
        wanted = "one Tensor" if is_tensor(returned) else f"a tuple of {len(results)} Tensors"
        raise TypeError(f"{name}(): for these arguments, 'out' must be {wanted}")
    if rule.keeps_shape and returned.numel() == out.numel():
        results = [returned.view(out.shape)]
    given = [*args, *kwargs.values()]
    inputs = tuple(x for each in given for x in (each if isinstance(each, tuple | list) else [each]))
    for target, result in zip(targets, results):
        _check(name, rule, target, result, inputs, len(results) > 1)
    for target, result in zip(targets, results):
        if target.shape != result.shape:
            _resize(target, result, rule.warns)
        call_in_place(WriteOut, target, result)
    if is_tensor(out):
        return out.requires_grad_() if wants_grad else out
    return getattr(type(returned), "_make", tuple)(targets)


def _check(
    name: str, rule: Rule, target: Tensor, result: Tensor, inputs: tuple[Any, ...], is_one_of_several: bool
) -> None:
    if modes.grad_enabled and (target.requires_grad or (result.requires_grad and rule.refuses_grad)):
        raise RuntimeError(
            f"{name}(): functions with out=... arguments don't support automatic differentiation, "
            "but one of the arguments requires grad. Assign the result to a name, or use no_grad()"
        )
    if target.device != result.device:
        raise RuntimeError(f"Expected out tensor to have device {result.device}, but got {target.device}")
    if (rule.dtype == "same" or is_one_of_several) and target.dtype is not result.dtype:
        raise RuntimeError(f"Expected out tensor to have dtype {result.dtype}, but got {target.dtype}")
    if rule.dtype == "castable" and not dtypes.can_cast(result.dtype, target.dtype):
        raise rule.dtype_error(
            f"result type {result.dtype.title} can't be cast to the desired output type {target.dtype.title}"
        )
    if target.shape != result.shape and any(target is each for each in inputs):
        raise RuntimeError(
            f"output with shape {list(target.shape)} doesn't match the broadcast shape {list(result.shape)}: "
            "it is an input too, so it cannot be resized"
        )
    check_memory(WriteOut, target, inputs)


def _resize(target: Tensor, result: Tensor, warns: bool) -> None:
    """The tensor stays in its storage if there is room, so that its views see the write."""
    if warns and target.numel():
        warnings.warn(
            f"An output with one or more elements was resized since it had shape {list(target.shape)}, "
            f"which does not match the required output shape {list(result.shape)}. Pass an empty tensor",
            stacklevel=user_stacklevel(),
        )
    strides = (
        result.stride() if layout.is_dense(result._geometry) else layout.contiguous_strides(result.shape)
    )
    if target.storage_offset() + result.numel() <= target._flat.size:
        target.data = target.detach().as_strided(result.shape, strides)
    else:
        target.data = target.new_empty_strided(result.shape, strides)
