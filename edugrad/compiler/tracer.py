"""`trace_graph`: run a function once, and keep the operators that it called as a static graph."""

from __future__ import annotations

import inspect
import itertools
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from edugrad._runtime.callers import user_stacklevel
from edugrad._tensor import Tensor
from edugrad.compiler.static_graph import Graph, Step, Value
from edugrad.errors import advice
from edugrad.modes import override
from edugrad.observers import Observer, OperatorCall
from edugrad.ops.indexing import Nonzero
from edugrad.ops.views import Alias
from edugrad.random import get_rng_state

if TYPE_CHECKING:
    from edugrad.autograd.graph import Node


class TracerWarning(Warning):
    """The graph may be right for the example inputs only."""


class Detach(Alias):
    """`detach()` does not pass through the dispatcher, so in a graph this operator stands for it."""

    tracks_base = False
    differentiable_inputs = 0


class Tracer(Observer):
    def __init__(self, names: dict[int, str]) -> None:
        self.names = names  # the function's own names for the tensors that it captures, by id
        self.steps: list[Step] = []
        self.captured: dict[Value, Tensor] = {}
        self.owners: dict[Value, Value] = {}  # for each Value, the one whose storage it uses
        self.written: set[Value] = set()
        self.seen: dict[Tensor, tuple[Value, Any]] = {}  # with the array that the tensor had then
        self.numbers = itertools.count(1)
        self.random_state = _random_state()

    def operator_called(self, call: OperatorCall) -> None:
        inputs = tuple(self.value_of(x) for x in call.inputs)
        self.check(call, inputs)
        shares_with = inputs[0] if call.in_place or call.op.is_view else None
        outputs = tuple(self.new_value(y, shares_with) for y in call.outputs)
        self.steps.append(Step(call.op, inputs, call.options, outputs, call.in_place, call.grad_enabled))

    def tensor_read(self, tensor: Tensor) -> None:
        warn("A tensor became a Python value. The trace keeps that value, and any branch that it chose.")

    def function_started(self, node: Node) -> None:
        name = node.name().removesuffix("Backward")
        raise refusal(f"the custom Function {name}", "Write it with operators, or call it outside the trace.")

    def backward_started(self, waiting_for: object, arrived: object) -> None:
        raise refusal("a backward pass", "Trace the forward pass, and call backward() on the graph's result.")

    def check(self, call: OperatorCall, inputs: tuple[Any, ...]) -> None:
        self.check_draws(expected="generator" in call.options)
        if call.op is Nonzero:
            warn("A mask picked some elements. The trace holds only for inputs where it picks as many.")
        if call.in_place:
            owner = self.owners[inputs[0]]
            if owner in self.captured:  # its old values are gone, and it may or may not be meant to last
                raise refusal(
                    f"{call.name} on a tensor that is neither an input nor an operator's result",
                    "Start from a clone(), as in total = zeros(3).clone(), or pass it as an input. "
                    "Trace a model with Dropout or BatchNorm after eval().",
                )
            self.written.add(owner)

    def check_draws(self, expected: bool = False) -> None:
        """`randint` and `randperm` are no operators. Only the generator shows that they ran."""
        before, self.random_state = self.random_state, _random_state()
        if before != self.random_state and not expected:
            warn("Random integers were drawn by this line or just before it. The trace keeps their values.")

    def new_value(self, tensor: Tensor, shares_with: Value | None = None, name: str = "") -> Value:
        value = Value(name or f"%{next(self.numbers)}", tensor)
        self.owners[value] = value if shares_with is None else self.owners[shares_with]
        self.seen[tensor] = value, tensor._array
        return value

    def value_of(self, x: Any) -> Any:
        """The Value that stands for a tensor. A number stands for itself."""
        if not isinstance(x, Tensor):
            return x.copy() if isinstance(x, np.ndarray) else x
        if x.is_sparse:
            raise refusal("a sparse tensor", "Call to_dense() on it before tracing.")
        if x not in self.seen:
            return self.meet(x)
        value, array = self.seen[x]
        if x._array is not array:
            raise refusal("a change of shape or of .data in place", "Write x = x.t() for x.t_().")
        return value

    def meet(self, x: Tensor) -> Value:
        """No operator made this tensor. It is detached from one that we know, or comes from outside."""
        for known, (value, array) in self.seen.items():
            if array is x._array and self.owners[value] not in self.captured:
                if x._storage is not None and x._storage is known._storage:
                    self.steps.append(Step(Detach, (value,), {}, (self.new_value(x, value),)))
                    return self.steps[-1].outputs[0]
                warn("A tensor was made from another with tensor(). The trace keeps its values.")
                break
        value = self.new_value(x, name=self.names.get(id(x), f"%c{len(self.captured) + 1}"))
        self.captured[value] = x
        return value


def trace_graph(function: Callable[..., Any], *example_inputs: Tensor) -> Graph:
    """Run `function` on copies of the examples. Return a graph that repeats its operators on other inputs."""
    if not callable(function):
        raise TypeError("trace_graph() takes a function, and then its example inputs")
    _require_tensors(example_inputs, "The example inputs of trace_graph() must be tensors, each an argument")
    tracer = Tracer(_captured_names(function))
    with override(grad_enabled=True, inference=False):
        copies = [x.clone() for x in example_inputs]  # so that none of them is also a captured tensor
        names = _input_names(function, len(copies))
        inputs = tuple(tracer.new_value(x, name=name) for x, name in zip(copies, names))
        with tracer:
            result = function(*copies)
    tracer.check_draws()
    several = isinstance(result, tuple | list)
    results = tuple(result) if several else (result,)
    _require_tensors(results, "A traced function must return a tensor or a tuple of tensors")
    outputs = tuple(tracer.value_of(y) for y in results)
    written = frozenset(tracer.written.intersection(inputs))
    return Graph(inputs, tracer.captured, tracer.steps, outputs, several, written)


def warn(message: str) -> None:
    warnings.warn(message, TracerWarning, stacklevel=user_stacklevel())


def refusal(what: str, fix: str) -> NotImplementedError:
    return NotImplementedError(f"trace_graph() cannot record {what}." + advice(fix, 7))


def _random_state() -> bytes:
    return bytes(get_rng_state()._array)


def _require_tensors(values: tuple[Any, ...], rule: str) -> None:
    for each in values:
        if not isinstance(each, Tensor):
            raise TypeError(f"{rule}, but got {type(each).__name__}")
        if each.is_sparse:
            raise refusal("a sparse tensor", "Call to_dense() on it before tracing.")


def _input_names(function: Callable[..., Any], count: int) -> list[str]:
    code = getattr(function, "__code__", None) if inspect.isfunction(function) else None
    names = code.co_varnames[: code.co_argcount] if code else ()
    return [names[index] if index < len(names) else f"input{index}" for index in range(count)]


def _captured_names(function: Callable[..., Any]) -> dict[int, str]:
    if not inspect.isfunction(function):
        return {}
    try:
        found = inspect.getclosurevars(function)
    except ValueError:  # one of its variables has no value yet
        return {}
    return {id(x): name for name, x in {**found.globals, **found.nonlocals}.items() if isinstance(x, Tensor)}
