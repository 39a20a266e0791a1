"""The one way to watch the dispatcher and the engine at work."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from edugrad.modes import modes, override

if TYPE_CHECKING:
    from edugrad._tensor import Tensor
    from edugrad.autograd.graph import Node
    from edugrad.backend import Array
    from edugrad.backend.usage import Usage
    from edugrad.ops.op import Op


@dataclass(frozen=True)
class OperatorCall:
    """One trip through the dispatcher."""

    op: type[Op]
    inputs: tuple[Any, ...]
    options: dict[str, Any]
    outputs: tuple[Tensor, ...]
    seconds: float
    in_place: bool = False
    grad_enabled: bool = field(default_factory=lambda: modes.grad_enabled)

    @property
    def name(self) -> str:
        """The operator's name, such as `mul`, or `mul_` if it worked in place."""
        return f"{self.op.name}_" if self.in_place else self.op.name


class Observer:
    """Subclass this, override the events that you need, and use an instance as a `with` block.

    An observer sees its own thread only. What it does inside an event is neither recorded nor observed.
    """

    def operator_called(self, call: OperatorCall) -> None:
        """An operator ran. Backward rules are written with operators, so they arrive here too."""

    def function_started(self, node: Node) -> None:
        """A custom Function is about to run its `forward`, with this node as its `ctx`."""

    def tensor_read(self, tensor: Tensor) -> None:
        """A tensor's values left for Python or NumPy, as in `item()` or an `if`."""

    def write_started(self, target: Tensor) -> None:
        """An in-place operator is about to change this tensor."""

    def array_adopted(self, array: Array, source: Array) -> None:
        """A factory such as `zeros` puts a tensor around `array`, which is `source` or a conversion of it."""

    def device_used(self, usage: Usage) -> None:
        """A simulated device was given a launch or a transfer, or was waited for."""

    def backward_started(
        self, waiting_for: Mapping[Node, int], arrived: Mapping[Node, Sequence[Tensor | None]]
    ) -> None:
        """A backward pass begins. These are the engine's own tables, and they change as it runs."""

    def node_started(self, node: Node, incoming: Sequence[Tensor | None]) -> None:
        """A node is about to run, with one gradient for each output of its operator."""

    def node_finished(self, node: Node, outgoing: Sequence[Tensor | None]) -> None:
        """A node has run, been freed, and had its gradients delivered along `next_functions`."""

    def backward_finished(self) -> None:
        """The backward pass is over, by success or by error."""

    def __enter__(self) -> Self:
        modes.observers = (*modes.observers, self)
        return self

    def __exit__(self, *exception: object) -> None:
        modes.observers = tuple(each for each in modes.observers if each is not self)


def notify(event: str, *arguments: object) -> None:
    """Call the method named `event` on each of this thread's observers."""
    for observer in modes.observers:
        with override(observers=(), grad_enabled=False):
            getattr(observer, event)(*arguments)


def swap(kind: type[Observer], new: Observer | None) -> Observer | None:
    """Make `new` this thread's only observer of its kind, and return the one that was there."""
    old = next((each for each in modes.observers if isinstance(each, kind)), None)
    modes.observers = tuple(each for each in modes.observers if each is not old) + ((new,) if new else ())
    return old
