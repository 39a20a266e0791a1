"""float16 and bfloat16 only store numbers. Kernels compute in float32, and each result is rounded once.

So no operator is written for halves. `widened` serves the kernels, `run_rule` the backward rules, and
`in_float32` the functions that are composed here and are one kernel in PyTorch.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from edugrad import backend, dtypes
from edugrad.backend import Array
from edugrad.errors import F, quiet

if TYPE_CHECKING:
    from edugrad._tensor import Tensor
    from edugrad.autograd.graph import OpNode

# These tables name operators by their classes, and follow PyTorch on the CPU.
# A number that meets a half tensor is rounded first, unless it is the last input of one of these.
EXACT_NUMBER = frozenset({"Mul", "Div", "DivFloor", "DivTrunc", "FloorDivide", "Lerp"})
# The numbers that are rounded likewise, though they reach the kernel as options.
ROUNDED_OPTIONS = {"Rsub": "number", "Pow": "exponent", "PowOfNumber": "base"}
# Factoring a matrix needs more digits than halves have.
NO_KERNEL = frozenset(
    """LinalgSvd LinalgEigh LinalgQr LinalgCholeskyEx LinalgSolveEx LinalgInvEx LinalgDet
    LinalgSlogdet""".split()  # noqa: SIM905
)
# Their rules run in halves, a step at a time, as PyTorch's do.
PLAIN_RULES = frozenset(
    """Mul Div Pow PowTensor PowOfNumber Exp Log Relu Where Clamp Hardtanh NanToNum Mm Bmm Mv Dot
    Addmm Convolution ConvolutionTranspose ConvolutionFilters""".split()  # noqa: SIM905
)


class Widened(list[Array]):
    """A kernel's inputs in float32, and the half dtype that they came from."""

    def __init__(self, op: type[Any], arrays: list[Array], half: dtypes.dtype) -> None:
        super().__init__(in_full(arrays))
        self.half, self.rounded_option = half, ROUNDED_OPTIONS.get(op.__name__)

    def run(self, kernel: Callable[..., Array], options: dict[str, Any]) -> Array:
        if name := self.rounded_option:
            options = options | {name: float(dtypes.converted(np.asarray(options[name]), self.half.numpy))}
        result = kernel(*self, **options)
        return dtypes.converted(result, self.half.numpy) if result.dtype.kind == "f" else result


def widened(op: type[Any], arrays: list[Array], given: list[Array] | None = None) -> list[Array]:
    """What the kernel gets, if its first input is half. `given` are the inputs before promotion."""
    if not is_half(arrays[0]):
        return arrays
    half = dtypes.from_numpy(arrays[0].dtype)
    if op.__name__ in NO_KERNEL:
        raise NotImplementedError(
            f"\"{op.name}\" not implemented for '{half.title}': Low precision dtypes not supported. "
            "Call float() first"
        )
    wide = Widened(op, arrays, half)
    if given and op.__name__ in EXACT_NUMBER and getattr(last := given[-1], "size", 1) == 1:
        wide[-1] = quiet().run(_as_float32, last)
    return wide


def in_full(arrays: list[Array]) -> list[Array]:
    """The halves among these as float32, which holds each of their values exactly."""
    return [_as_float32(each) if is_half(each) else each for each in arrays]


def is_half(value: object) -> bool:
    """Whether this is an array or a tensor of float16 or bfloat16."""
    found = getattr(getattr(value, "_array", value), "dtype", None)
    return isinstance(found, np.dtype) and found.char in dtypes.HALF_CODES


def _as_float32(value: Any) -> Array:
    if not hasattr(value, "dtype"):
        return np.float32(value)
    with backend.selected(backend.device_of(value)):  # NumPy would make an expanded dimension the fastest
        return value.astype(np.float32, order="C" if 0 in value.strides else "K")


class WidenedNode:
    """A node as its backward rule sees it: what it saved in halves comes back in float32."""

    def __init__(self, node: OpNode) -> None:
        self._node = node

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._node, name)
        return _each_tensor(widen, found) if name in ("saved_inputs", "saved_output") else found


def run_rule(node: OpNode, grads: tuple[Tensor, ...]) -> Any:
    """The backward rule of an operator whose result is half. Each gradient is rounded once, at the end."""
    op = node.op
    if op.only_moves or op.__name__ in PLAIN_RULES or not (op.needs or op.needs_output):
        return op.backward(node, *grads, **node.options)
    wide = op.backward(WidenedNode(node), *_each_tensor(widen, grads), **node.options)
    outgoing = list(wide) if isinstance(wide, tuple | list) else [wide]
    for index, (grad, (receiver, output_nr)) in enumerate(zip(outgoing, node.next_functions)):
        if grad is not None and receiver is not None:
            outgoing[index] = grad.to(dtypes.from_numpy(receiver.output_specs[output_nr][1]))
    return outgoing


def in_float32(function: F) -> F:
    """Run a composed function in float32 if its first argument is half, and round what it returns."""
    first = function.__code__.co_varnames[0]

    @functools.wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        input: Any = args[0] if args else kwargs.get(first)
        if not is_half(input):
            return function(*args, **kwargs)
        named = {name: _each_tensor(widen, value) for name, value in kwargs.items()}
        result = function(*_each_tensor(widen, args), **named)
        return _each_tensor(lambda x: x.to(input.dtype) if x.is_floating_point() else x, result)

    return cast(F, run)


def widen(tensor: Tensor) -> Tensor:
    """A half tensor as float32, and any other as it is."""
    return tensor.float() if is_half(tensor) else tensor


def _each_tensor(change: Callable[[Tensor], Tensor], value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(_each_tensor(change, each) for each in value)
    return change(value) if hasattr(value, "_array") else value
