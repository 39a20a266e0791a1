"""The tracer that `jit` uses. Where `trace_graph` warns that its graph may go stale, this one refuses."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from edugrad import backend
from edugrad._tensor import Tensor
from edugrad.autograd.graph import NO_EDGE, Node, gradient_edge
from edugrad.backend import Array
from edugrad.compiler import runtime
from edugrad.compiler.passes import remove_dead_code
from edugrad.compiler.refusals import cannot
from edugrad.compiler.static_graph import Graph, Step, Value
from edugrad.compiler.tracer import Detach, Tracer
from edugrad.dispatch import wrap
from edugrad.modes import override
from edugrad.observers import OperatorCall
from edugrad.ops.bits import ViewDtype
from edugrad.ops.checks import Compiling
from edugrad.ops.indexing import Nonzero
from edugrad.ops.op import Op
from edugrad.random import Generator, default_generator


class Check(Op):
    """Stands in a graph for a check of values, such as that indices are in range."""


@dataclass(frozen=True, eq=False, repr=False)
class CheckStep(Step):
    @property
    def has_effect(self) -> bool:
        return True

    def run(self, tensors: dict[Value, Tensor]) -> None:
        """A graph is run again only on values that have passed already."""


class Recorder(Tracer, Compiling):
    """Every tensor is an input, an operator's result, or a constant that the function made, as by `zeros`."""

    def __init__(self, inputs: dict[Tensor, str], generators: Iterable[Generator]) -> None:
        super().__init__({})
        self.tensors: dict[Value, Tensor] = {}
        self.by_array: dict[int, Value] = {}  # `detach()` is no operator, but it keeps the very array
        self.by_place: dict[object, list[Value]] = {}  # by where the elements lie
        self.arrays: dict[Value, Array] = {}  # as they were then: a tensor may get another, as by `t_()`
        self.adopted: dict[int, Array] = {}  # what the factories made, by address
        for x in inputs:
            if any(other is not x and other._array is x._array for other in inputs):
                x._array = backend.strided_view(x._flat, x._geometry)  # the same, under another id
        self.inputs = [self.new_value(x, name=name) for x, name in inputs.items()]
        self.before: dict[Value, Array] = {}  # the elements that an input or a constant had at first
        self.counts = [(x._counter.version, x._counter.updates) for x in inputs]
        self.histories = {each: _history(each) for x in inputs for each in (x, x._base) if each is not None}
        edges = {value: gradient_edge(self.tensors[value]) for value in self.inputs}
        self.edges = {value: edge for value, edge in edges.items() if edge != NO_EDGE}
        self.first_node = Node(()).sequence_nr  # later nodes are the function's own
        self.generators = {each: each.get_state() for each in (default_generator, *generators)}
        self.note_streams()
        self.has_functions = self.in_backward = False

    # Events

    def check(self, call: OperatorCall, inputs: tuple[Any, ...]) -> None:
        if any(y.is_sparse for y in call.outputs):
            raise cannot("a sparse tensor", "Use dense tensors inside the function.")
        if call.op is ViewDtype:
            raise cannot("a view as another dtype", "Take that view outside the function.")
        if call.op is Nonzero:
            raise cannot(
                "a mask that picks elements, since their number depends on values",
                "Use where() or masked_fill(), which keep the shape.",
            )
        if call.in_place:
            self.written.add(self.owners[inputs[0]])
        if (generator := call.options.get("generator")) is not None:
            if generator not in self.generators:
                raise cannot("a Generator that it makes itself", "Make the Generator outside the function.")
            self.check_seeds()
            self.note_streams()

    def write_started(self, target: Tensor) -> None:
        owner = self.owners[self.value_of(target)]
        if owner not in self.before and (owner in self.captured or owner in self.inputs):
            self.before[owner] = runtime.copy(self.arrays[owner])[0]

    def array_adopted(self, array: Array, source: Array) -> None:
        if not self.in_backward:  # where a checkpoint may have wound the streams back for a while
            self.check_streams()
        if not array.size or _place(source) not in self.by_place:
            self.adopted[backend.address(array)] = array
        elif array is not source:
            raise cannot("tensor() of another tensor", "Write detach().clone(), and then to().")

    def tensor_read(self, tensor: Tensor) -> None:
        raise cannot(
            "a branch on a tensor's value, or any other use of it in Python",
            "Choose with where(), or move that line out of the function.",
        )

    def function_started(self, node: Node) -> None:
        self.has_functions = True

    def backward_started(self, waiting_for: object, arrived: object) -> None:
        raise cannot("a backward pass", "Compile the forward pass, and call backward() on its result.")

    def record_check(self, check: Callable[..., None], tensor: Tensor, options: dict[str, Any]) -> None:
        with override(observers=()):
            check(tensor, **options)
            self.steps.append(CheckStep(Check, (self.value_of(tensor),), {"test": check, **options}, ()))

    # Random numbers

    def note_streams(self) -> None:
        self.sources = [each._source() for each in self.generators]  # a new seed or state replaces one
        self.states = [bytes(each.get_state()._array) for each in self.generators]

    def check_streams(self) -> None:
        """Only the generators show that something other than an operator has drawn from them."""
        if [bytes(each.get_state()._array) for each in self.generators] != self.states:
            raise cannot("randint(), randperm() or a change of seed", "Do that outside the function.")

    def check_seeds(self) -> None:
        if [each._source() for each in self.generators] != self.sources:
            raise cannot(
                "a change of seed, or a checkpoint() around dropout, which winds the random stream back",
                "Do that outside: checkpoint() can take a compiled function.",
            )

    # Values

    def new_value(self, tensor: Tensor, shares_with: Value | None = None, name: str = "") -> Value:
        value = super().new_value(tensor, shares_with, name)
        self.tensors[value] = tensor
        self.by_array.setdefault(id(tensor._array), value)
        self.arrays[value] = tensor._array
        if tensor.numel():
            self.by_place.setdefault(_place(tensor._array), []).append(value)
        return value

    def value_of(self, x: Any) -> Any:
        if isinstance(x, Tensor) and x.is_sparse:
            raise cannot("a sparse tensor", "Call to_dense() on it first.")
        if isinstance(x, Tensor) and x in self.seen and x._array is not self.seen[x][1]:
            return self.meet(x)  # it has a new shape or new `.data`
        return super().value_of(x)

    def knows(self, x: Tensor) -> bool:
        return x in self.seen or id(x._array) in self.by_array or _place(x._array) in self.by_place

    def meet(self, x: Tensor) -> Value:
        """No operator made this tensor. It is another name for one that we know, or a constant."""
        known = self.by_array.get(id(x._array))
        if known is None and (twins := self.by_place.get(_place(x._array))):
            if len({self.owners[twin] for twin in twins}) > 1:
                raise cannot(
                    "a custom Function on inputs that share memory", "Pass a clone() of one of them."
                )
            known = twins[0]
        if known is not None and self.in_backward:  # where history does not matter
            return known
        if known is not None:
            value = self.new_value(x, known)
            self.steps.append(Step(Detach, (known,), {}, (value,)))
            self.has_functions |= x._grad_fn is not None  # it got its history by no step of ours
            return value
        if x.numel() and backend.address(x._array) not in self.adopted:
            raise cannot(
                f"the use of a tensor of shape {list(x.shape)} that it cannot find again at the next call",
                "Pass the tensor as an argument.",
            )
        value = self.new_value(x, name=f"%c{len(self.captured) + 1}")
        self.captured[value] = x
        return value

    def constant(self, value: Value) -> Array:
        """The elements that a constant had when the function made it."""
        return self.before[value] if value in self.before else runtime.copy(self.arrays[value])[0]

    def graph(self, inputs: list[Value], steps: list[Step], outputs: list[Value]) -> Graph:
        """These steps without their dead code, and with the inputs that are then left."""
        graph = remove_dead_code(Graph(tuple(inputs), self.captured, steps, tuple(outputs), True))
        used = {*outputs, *(x for step in graph.steps for x in step.inputs if isinstance(x, Value))}
        captured = {value: wrap(self.constant(value)) for value in graph.captured}
        return replace(graph, inputs=tuple(x for x in inputs if x in used), captured=captured)

    def undo(self) -> None:
        """Put the inputs and the random streams back, so that the compiled code starts where Python did."""
        for generator, state in self.generators.items():
            generator.set_state(state)
        for value in reversed(self.before):
            if value in self.inputs:
                with backend.selected(backend.device_of(self.arrays[value])):
                    self.arrays[value][...] = self.before[value]
        for value, counts in zip(self.inputs, self.counts):
            if value in self.written:
                x = self.tensors[value]
                x._counter.version, x._counter.updates = counts
                for each in (x,) if x._base is None else (x, x._base):
                    vars(each).update(self.histories[each])


def _history(x: Tensor) -> dict[str, Any]:
    _ = x.grad_fn  # a view brings its history up to date
    return {
        name: getattr(x, name) for name in ("_grad_fn", "output_nr", "_requires_grad", "_history_version")
    }


def _place(array: Array) -> object:
    steps = tuple(itertools.compress(array.strides, (size > 1 for size in array.shape)))
    return backend.address(array), array.shape, steps, array.dtype
