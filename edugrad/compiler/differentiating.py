"""The backward graph comes from the ordinary backward pass: the engine runs, and the tracer watches."""

from __future__ import annotations

from typing import Any

from edugrad._tensor import Tensor
from edugrad.autograd import engine
from edugrad.autograd.graph import NO_EDGE, Edge, Grads, Node, gradient_edge
from edugrad.compiler.recorder import Recorder
from edugrad.compiler.refusals import cannot
from edugrad.compiler.static_graph import Value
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

    def __init__(self, outputs: list[Tensor], boundaries: dict[Edge, Boundary], first_node: int) -> None:
        self.boundaries, self.first_node = boundaries, first_node
        self.roots = [self.inside(gradient_edge(y)) for y in outputs]
        self.nodes: set[Node] = set()
        unvisited = [node for node, _ in self.roots]
        while unvisited:
            if (node := unvisited.pop()) is not None and node not in self.nodes:
                self.nodes.add(node)
                node.next_functions = tuple(map(self.inside, node.next_functions))
                unvisited += [next_node for next_node, _ in node.next_functions]
        if any(node.tensor_hooks or node.post_hooks or node.retained for node in self.nodes):
            raise cannot(
                "a backward hook or retain_grad() inside the function, since its nodes become one",
                "Put hooks on its inputs, parameters or outputs, or remove jit while you look.",
            )

    def inside(self, edge: Edge) -> Edge:
        if edge in self.boundaries:
            return self.boundaries[edge], 0
        node = edge[0]
        if node is None or not node.next_functions:  # a leaf that the function made: nobody gets its gradient
            return NO_EDGE
        if node.sequence_nr < self.first_node:
            raise cannot("a write to an input that is a view with a history", "Write to a clone() of it.")
        return edge

    def reached_from(self, output_nr: int) -> set[Node]:
        """The nodes that a gradient of one output would reach."""
        node = self.roots[output_nr][0]
        return set() if node is None else set(engine.count_dependencies([node]))

    def saved(self) -> list[Tensor]:
        """The tensors that eager would keep for its backward pass."""
        values = (x for node in self.nodes for x in node.saved_values().values())
        return [x for x in values if isinstance(x, Tensor)]

    def run_backward(self, seeds: list[Tensor], recorder: Recorder) -> None:
        """Afterwards each boundary has its gradient, and the recorder has the operators that made it."""
        arrived: engine.Arrived = {}
        recorder.in_backward = True
        with override(grad_enabled=False, observers=(recorder,)):
            for edge, seed in zip(self.roots, seeds):
                engine.deliver(arrived, edge, seed)
            engine.run_backward(engine.count_dependencies(arrived), arrived, False, None)


def new_seed(output: Tensor, name: str, recorder: Recorder) -> Value:
    """Stands for the gradient that an output will be sent."""
    return recorder.new_value(output.new_zeros(output.shape), name=name)
