"""The backward graph comes from the ordinary backward pass: the engine runs, and the tracer watches."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from edugrad._tensor import Tensor
from edugrad.autograd import engine
from edugrad.autograd.current_pass import BackwardPass
from edugrad.autograd.graph import NO_EDGE, Edge, Grads, Node, gradient_edge
from edugrad.compiler.recorder import Recorder
from edugrad.compiler.refusals import cannot
from edugrad.compiler.static_graph import Graph, Value
from edugrad.modes import override


class Boundary(Node):
    """Stands where the function's graph meets an input, and catches the gradient that would leave."""

    grad: Tensor | None = None

    def __init__(self, x: Tensor) -> None:
        super().__init__(())
        self.output_specs = [x._spec]

    def apply(self, *grads: Any) -> Grads:
        (self.grad,) = grads
        return ()


class Interior:
    """The nodes that a traced call made, cut loose from the caller's graph."""

    def __init__(self, recorder: Recorder, outputs: list[Value]) -> None:
        self.recorder, self.outputs = recorder, [recorder.tensors[y] for y in outputs]
        recorder.in_backward = True
        self.boundaries = {edge: Boundary(recorder.tensors[x]) for x, edge in recorder.edges.items()}
        if len(self.boundaries) < len(recorder.edges):
            raise cannot("two inputs that have one history", "Pass a clone() of one of them.")
        self.roots = [self.inside(gradient_edge(y)) for y in self.outputs]
        self.nodes: dict[Node, None] = {}
        unvisited = [node for node, _ in self.roots]
        while unvisited:
            if (node := unvisited.pop()) is not None and node not in self.nodes:
                self.nodes[node] = None
                node.next_functions = tuple(map(self.inside, node.next_functions))
                unvisited += [next_node for next_node, _ in node.next_functions]
        if any(node.tensor_hooks or node.post_hooks or node.retained for node in self.nodes):
            raise cannot(
                "a backward hook or retain_grad() inside the function, since its nodes become one",
                "Put hooks on its inputs, parameters or outputs, or remove jit while you look.",
            )
        ends = {x: self.boundaries[edge] for x, edge in recorder.edges.items()}
        self.wanted = {x: boundary for x, boundary in ends.items() if boundary in self.nodes}

    def inside(self, edge: Edge) -> Edge:
        if edge in self.boundaries:
            return self.boundaries[edge], 0
        node = edge[0]
        if node is None or not node.next_functions:  # a leaf that the function made: nobody gets its gradient
            return NO_EDGE
        if node.sequence_nr < self.recorder.first_node:
            raise cannot("a write to an input that is a view with a history", "Write to a clone() of it.")
        return edge

    def reaches(self) -> list[list[bool]]:
        """For each output, which of the wanted inputs its gradient would reach."""
        behind = (engine.count_dependencies([] if node is None else [node]) for node, _ in self.roots)
        return [[boundary in nodes for boundary in self.wanted.values()] for nodes in behind]

    def saved(self) -> list[Value]:
        """The owners of the storages that eager would keep for its backward pass."""
        recorder, held = self.recorder, (x for node in self.nodes for x in node.saved_values().values())
        tensors = [x for x in held if isinstance(x, Tensor) and recorder.knows(x)]
        return list(dict.fromkeys(recorder.owners[recorder.value_of(x)] for x in tensors))

    def trace_backward(self) -> tuple[Graph, list[Value | None]]:
        """The operators that lead from a gradient for each output to one for each wanted input."""
        recorder, start = self.recorder, len(self.recorder.steps)
        names = [f"grad{n}" for n in range(len(self.outputs))] if len(self.outputs) > 1 else ["grad"]
        seeds = [y.new_zeros(y.shape) for y in self.outputs]
        self.seeds = [recorder.new_value(seed, name=name) for seed, name in zip(seeds, names)]
        arrived: engine.Arrived = {}
        with override(grad_enabled=False, observers=(recorder,)), BackwardPass(is_partial=False):
            for edge, seed in zip(self.roots, seeds):
                engine.deliver(arrived, edge, seed)
            engine.run_backward(engine.count_dependencies(arrived), arrived, False, None)
        recorder.check_streams()
        grads = [recorder.value_of(boundary.grad) for boundary in self.wanted.values()]
        steps = [replace(step, grad_enabled=True) for step in recorder.steps[start:]]
        made = {y for step in steps for y in step.outputs}
        earlier = [
            value for value in recorder.tensors if value not in made and value not in recorder.captured
        ]
        inputs = list(dict.fromkeys([*self.seeds, *earlier]))
        return recorder.graph(inputs, steps, [grad for grad in grads if grad is not None]), grads
