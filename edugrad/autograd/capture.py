"""A backward pass toward chosen tensors runs only part of the graph."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING

from edugrad.autograd.graph import Edge, Grads, Node

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class Capture:
    """Collects the gradients that arrive at some edges."""

    def __init__(self, edges: list[Edge], run_targets: bool) -> None:
        self.grads: dict[Edge, Tensor | None] = dict.fromkeys(edges)
        self.targets = {node for node, _ in edges if node is not None}
        # backward(inputs=...) has its leaves' AccumulateGrad nodes run; autograd.grad does not.
        self.must_run = {node for node in self.targets if run_targets and not node.next_functions}

    def prune(self, counts: dict[Node, int]) -> dict[Node, int]:
        """Keep the targets and the nodes that lead to one."""
        senders = defaultdict(list)
        for node in counts:
            for next_node, _ in node.next_functions:
                senders[next_node].append(node)
        unvisited = list(self.targets)
        while unvisited:
            for sender in senders[unvisited.pop()]:
                if sender not in self.must_run:
                    self.must_run.add(sender)
                    unvisited.append(sender)
        return {
            node: count for node, count in counts.items() if node in self.must_run or node in self.targets
        }

    def stops_at(self, node: Node, incoming: Grads) -> bool:
        """Take what is wanted from a node's gradients, and say whether the pass ends there."""
        for output_nr, grad in enumerate(incoming):
            if (node, output_nr) in self.grads:
                self.grads[node, output_nr] = grad
        return node not in self.must_run
