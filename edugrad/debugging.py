"""`debug_mode`: one printed line for each operator on the way forward, and each node on the way back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from time import perf_counter
from typing import TYPE_CHECKING, Any

from edugrad.observers import Observer, OperatorCall, swap

if TYPE_CHECKING:
    from edugrad.autograd.graph import Grads, Node


class Printer(Observer):
    def __init__(self) -> None:
        self.passes = 0  # backward passes in progress
        self.running: dict[Node, tuple[float, Grads]] = {}

    def operator_called(self, call: OperatorCall) -> None:
        if not self.passes:  # the operators of a backward rule count towards its node
            print_line("forward", call.name, call.seconds, call.inputs, call.outputs)

    def backward_started(self, waiting_for: object, arrived: object) -> None:
        self.passes += 1

    def node_started(self, node: Node, incoming: Grads) -> None:
        self.running[node] = perf_counter(), incoming

    def node_finished(self, node: Node, outgoing: Grads) -> None:
        started, incoming = self.running.pop(node)
        wanted = [grad if node.wants(index) else None for index, grad in enumerate(outgoing)]
        print_line("backward", node.name(), perf_counter() - started, incoming, wanted)

    def backward_finished(self) -> None:
        self.passes -= 1


def print_line(way: str, name: str, seconds: float, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
    print(f"{way:9}{name:20}{seconds * 1000:9.3f} ms   {shapes(inputs)} -> {shapes(outputs) or '.grad'}")


def shapes(values: Iterable[Any]) -> str:
    """A tensor is written as its shape, and a number or None as itself."""
    return ", ".join(str(list(each.shape) if hasattr(each, "shape") else each) for each in values)


@contextmanager
def printing(enabled: bool) -> Iterator[None]:
    previous = swap(Printer, Printer() if enabled else None)
    try:
        yield
    finally:
        swap(Printer, previous)


def debug_mode(mode: bool = True) -> Any:
    """A block or decorator in which each operator and node prints its name, milliseconds and shapes."""
    if not isinstance(mode, bool):
        raise TypeError(f"debug_mode takes True or False, not {mode!r}. As a decorator it is @debug_mode()")
    return printing(mode)
