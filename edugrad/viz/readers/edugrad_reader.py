"""edugrad's reader. It adds what only edugrad can tell, such as the source of a rule."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import numpy as np

import edugrad
from edugrad import Tensor, backend, dispatch, halves
from edugrad.autograd.graph import AccumulateGrad, Node, OpNode, gradient_edge
from edugrad.modes import modes, override
from edugrad.observers import Observer, OperatorCall
from edugrad.viz.readers.full_api import READS, Allocation, FullApi, Operation
from edugrad.viz.readers.protocol import (
    OVERWRITTEN,
    Array,
    Edge,
    Grads,
    NodeWatcher,
    Origin,
    Output,
    Rule,
    Storage,
    replaced,
)
from edugrad.viz.readers.rule_source import read_rule

KERNEL_LIBRARIES = {"cpu": "NumPy", "cuda": "CuPy", "sim": "the simulator"}


class EdugradReader(FullApi):
    package, records_before_reporting, result_name = edugrad, True, "out"

    def array(self, tensor: Tensor) -> Array:
        return _on_host(tensor._array)

    def is_sparse(self, tensor: Tensor) -> bool:
        return tensor.is_sparse

    def is_finite(self, tensor: Tensor) -> bool:
        return tensor.is_sparse or bool(np.isfinite(self.array(tensor)).all())

    def storage(self, tensor: Tensor) -> Storage:
        flat = tensor._flat
        return Storage(backend.address(flat), flat.size, flat.itemsize, lambda: _on_host(flat))

    def grad(self, tensor: Tensor) -> Tensor | None:
        return tensor._grad

    def edge(self, tensor: Tensor) -> Edge:
        return gradient_edge(tensor)

    def made_by(self, tensor: Tensor) -> Edge:
        # Asking a view whose base has been written to for its `grad_fn` would give it a new one.
        is_stale = tensor._base is not None and tensor._history_version != tensor._counter.version
        return None if is_stale else tensor._grad_fn, tensor.output_nr

    def leaf(self, node: Node) -> Tensor | None:
        return node.variable if isinstance(node, AccumulateGrad) else None

    def mark(self, latest: Iterable[Tensor] = ()) -> int:
        return Node(()).sequence_nr

    def number(self, node: Node) -> int:
        return node.sequence_nr

    def outputs(self, node: Node) -> list[Output]:
        return [Output(tuple(shape), str(device)) for shape, _, device in node.output_specs]

    def saved(self, node: Node) -> dict[str, Any]:
        values = node.saved_values()
        if (record := _operator_node(node)) is not None:
            kept: dict[str, Any] = {**record.saved_by_name(), "out": record._output}
            for name, each in kept.items():
                if isinstance(values.get(name), Tensor) and each.value._counter.version != each.version:
                    values[name] = OVERWRITTEN
        return values

    def is_freed(self, node: Node) -> bool:
        return getattr(node, "inner", node) is None or getattr(_operator_node(node) or node, "_freed", False)

    def origin(self, node: Node) -> Origin | None:
        if (record := _operator_node(node)) is None:
            return None
        op = record.op  # a view's `forward` sees only a geometry, which gets no gradient
        roles = ["input" if op.is_view else op.input_name(index) for index in range(record._input_count)]
        return Origin(op.name, roles, record.options, through_view=record is not node)

    def rule(self, node: Node) -> Rule:
        return Rule() if isinstance(node, AccumulateGrad) else read_rule(node)

    def retaining(self, node: Node) -> dict[int, Tensor]:
        alive = {output_nr: reference() for output_nr, reference in (node.retained or {}).items()}
        return {output_nr: tensor for output_nr, tensor in alive.items() if tensor is not None}

    @contextmanager
    def watching_nodes(self, nodes: Iterable[Node], watcher: NodeWatcher) -> Iterator[None]:
        with EngineObserver(watcher) as self.engine:
            try:
                yield
            finally:
                del self.engine  # it leads back here through the watcher, and the cycle would hold the graph

    def watching_operators(self, seen: Callable[[Operation], None]) -> AbstractContextManager[Any]:
        return OperatorObserver(seen)

    @contextmanager
    def watching_calls(self, seen: Callable[[Operation], None]) -> Iterator[None]:
        observer = OperatorObserver(seen)

        def reporting(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
            def reported(tensor: Tensor, *args: Any, **kwargs: Any) -> Any:
                result = method(tensor, *args, **kwargs)
                if observer in modes.observers:  # not on another thread, and not inside a report
                    seen(Operation(name, [tensor], {}, [result] if isinstance(result, Tensor) else []))
                return result

            return reported

        with observer, ExitStack() as undo:
            for name in ("detach", "detach_", *READS):  # these never reach the dispatcher
                undo.enter_context(replaced(Tensor, name, reporting(name, getattr(Tensor, name))))
            yield

    def watching_passes(
        self, seen: Callable[[Operation, bool], None], ended: Callable[[], None]
    ) -> AbstractContextManager[Any]:
        return PassObserver(seen, ended)

    def allocations(self, tensor: Tensor) -> list[Allocation]:
        if "_array" not in vars(tensor):  # a lazy layer's weight
            return []
        if tensor.is_sparse:
            parts = tensor._array.indices, tensor._array.values
            return [each for part in parts for each in self.allocations(dispatch.wrap(part))]
        flat = tensor._flat
        return [Allocation(str(tensor.device), backend.address(flat), flat.nbytes, (tensor._array, flat))]

    def unwatched(self) -> AbstractContextManager[Any]:
        return override(observers=())

    def kernel_library(self, device: str) -> str:
        return KERNEL_LIBRARIES[device.partition(":")[0]]


class EngineObserver(Observer):
    """It follows the outermost pass: a hook or a rule may start one of its own."""

    def __init__(self, watcher: NodeWatcher) -> None:
        self.watcher, self.depth = watcher, 0

    def backward_started(self, waiting_for: Mapping[Node, int], arrived: Mapping[Node, Grads]) -> None:
        self.depth += 1
        if self.depth == 1:
            self.waiting_for, self.arrived = waiting_for, arrived

    def backward_finished(self) -> None:
        self.depth -= 1

    def node_started(self, node: Node, incoming: Sequence[Tensor | None]) -> None:
        if self.depth == 1:
            self.watcher.started(node, incoming)

    def node_finished(self, node: Node, outgoing: Sequence[Tensor | None]) -> None:
        if self.depth == 1:
            self.watcher.finished(node, outgoing)


class OperatorObserver(Observer):
    def __init__(self, seen: Callable[[Operation], None]) -> None:
        self.seen = seen

    def operator_called(self, call: OperatorCall) -> None:
        self.seen(_operation(call))


class PassObserver(Observer):
    def __init__(self, seen: Callable[[Operation, bool], None], ended: Callable[[], None]) -> None:
        self.seen, self.ended, self.depth = seen, ended, 0

    def operator_called(self, call: OperatorCall) -> None:
        self.seen(_operation(call), self.depth > 0)

    def backward_started(self, waiting_for: Mapping[Node, int], arrived: Mapping[Node, Grads]) -> None:
        self.depth += 1

    def backward_finished(self) -> None:
        self.depth -= 1
        self.ended()


def _operation(call: OperatorCall) -> Operation:
    is_view = call.op.is_view and not call.inputs[0].is_sparse
    facts = call.name, call.inputs, call.options, call.outputs, is_view, call.in_place
    return Operation(*facts, call.grad_enabled, promoted=lambda: _promoted(call))


def _on_host(array: backend.Array) -> Array:
    """NumPy's own arithmetic on halves overflows, so pictures get float32."""
    return np.asarray(halves.in_full([backend.to_numpy(array)])[0])


def _promoted(call: OperatorCall) -> str | None:
    arrays = dispatch.prepare(call.op, call.inputs)
    for given, prepared in zip(call.inputs, arrays):
        if isinstance(given, Tensor) and given.is_floating_point() and isinstance(arrays, halves.Widened):
            continue  # widening for the kernel is no promotion
        if isinstance(given, Tensor) and prepared.dtype != given._array.dtype:
            return arrays.half.name if isinstance(arrays, halves.Widened) else str(prepared.dtype)
    return None


def _operator_node(node: Node) -> OpNode | None:
    """The record of the operator that a node stands for. CopySlices holds one inside."""
    inner = getattr(node, "inner", node)
    return inner if isinstance(inner, OpNode) else None
