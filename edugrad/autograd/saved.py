"""Values that a node keeps for the backward pass, each with the version at which it was kept."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any

from edugrad.errors import advice
from edugrad.modes import modes

if TYPE_CHECKING:
    from edugrad._tensor import Tensor
    from edugrad.autograd.graph import Node
    from edugrad.autograd.saved_hooks import saved_tensors_hooks


class VersionCounter:
    """Counts the writes to one storage. A tensor and all its views share one counter."""

    version = 0
    inference = False  # made under inference_mode, where writes go uncounted
    updates = 0  # how many of the writes were a batch norm's, to its own running statistics


class SavedTensor:
    """A saved input. It is not a copy, so it is good only until someone writes to it."""

    __slots__ = ("counter", "value", "version")

    def __init__(self, value: Any) -> None:
        self.value = value
        self.counter = getattr(value, "_counter", _NEVER_WRITTEN)  # a number cannot change
        self.version = self.counter.version
        if self.counter.inference:
            raise inference_error()

    def unpack(self) -> Any:
        if self.counter.version != self.version:
            raise modified_error(self.value, self.value._grad_fn, self.version)
        return self.value


class SavedOutput:
    """A saved output. It is kept detached: an output points at its node, and the node must not point back."""

    __slots__ = ("output_nr", "value", "version")

    def __init__(self, output: Tensor) -> None:
        self.value = output.detach()
        self.version = output._counter.version
        self.output_nr = output.output_nr

    def unpack(self, node: Node) -> Tensor:
        if self.value._counter.version != self.version:
            raise modified_error(self.value, node, self.version)
        if not modes.grad_enabled:
            return self.value
        attached = self.value.detach()  # a second derivative has to flow through it
        attached._set_history(node, self.output_nr)
        return attached


class InputsAndMore(dict[int, SavedTensor]):
    """A node's saved inputs by position, with other tensors by name, which are released along with them."""

    def __init__(self, inputs: dict[int, SavedTensor]) -> None:
        super().__init__(inputs)
        self.kept: dict[str, SavedTensor] = {}

    def __bool__(self) -> bool:
        return True  # there is something to release, even if no input is saved


class Packing(threading.local):
    """The `saved_tensors_hooks` blocks that this thread is in. The last one applies."""

    hooks: tuple[saved_tensors_hooks, ...] = ()

    def pack(self, saved: SavedTensor) -> SavedTensor:
        return self.hooks[-1]._pack(saved) if self.hooks else saved

    def output(self, output: Tensor) -> SavedOutput:
        return self.hooks[-1]._pack_output(output) if self.hooks else SavedOutput(output)


packing = Packing()
_NEVER_WRITTEN = VersionCounter()


def modified_error(tensor: Tensor, maker: Node | None, expected: int) -> RuntimeError:
    tensor = getattr(tensor, "_stands_for", tensor)
    origin = "" if maker is None else f", which is output {tensor.output_nr} of {maker.name()},"
    return RuntimeError(
        "one of the variables needed for gradient computation has been modified by an inplace operation: "
        f"[{tensor.type()} {list(tensor.shape)}]{origin} is at version {tensor._counter.version}; "
        f"expected version {expected} instead."
        + advice("Write y = y + z for y += z, or clone() the tensor before changing it.", 7)
    )


def freed_error(node: Node) -> RuntimeError:
    return RuntimeError(
        f"Trying to backward through the graph a second time: the saved tensors of {node.name()} have "
        "already been freed."
        + advice(
            "Specify retain_graph=True in the earlier call, or detach() a value carried between steps.", 5
        )
    )


def inference_error() -> RuntimeError:
    return RuntimeError(
        "Inference tensors cannot be saved for backward."
        + advice("Make a clone() outside inference_mode, or use no_grad instead.", 6)
    )
