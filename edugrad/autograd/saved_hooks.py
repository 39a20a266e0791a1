"""Saved-tensor hooks: a node keeps what `pack` makes of a tensor, and its rule gets what `unpack` returns."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from edugrad.autograd.graph import AccumulateGrad, Node, OpNode, gradient_edge
from edugrad.autograd.saved import SavedOutput, SavedTensor, VersionCounter, packing
from edugrad.modes import modes, override

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class saved_tensors_hooks:
    """In this block, each tensor that is saved for backward goes through `pack_hook(tensor)`.

    The node keeps whatever that returns, and later asks `unpack_hook` to turn it back into a tensor. Only
    the innermost block of this thread applies. Writes to a packed tensor are not noticed.
    """

    def __init__(self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]) -> None:
        for hook in (pack_hook, unpack_hook):
            if not callable(hook):
                raise TypeError(f"a hook must be callable, but got {type(hook).__name__}")
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook

    def __enter__(self) -> None:
        packing.hooks += (self,)

    def __exit__(self, *exception: object) -> None:
        packing.hooks = packing.hooks[:-1]

    def _pack(self, saved: SavedTensor) -> SavedTensor:
        """Numbers are left as they are, and so is what has been packed already."""
        return PackedTensor(saved.value, self) if hasattr(saved.value, "grad_fn") else saved

    def _pack_output(self, output: Tensor) -> SavedOutput:
        return PackedOutput(output, self)

    def _pack_node(self, node: OpNode, output: Tensor | None = None) -> None:
        """Pack all that an operator's node holds, in PyTorch's order: the inputs by name, then the result."""
        for index in _in_order(node):
            node._inputs[index] = self._pack(node._inputs[index])
        if output is not None and node._output is not None:
            node._output = self._pack_output(output)
        node._unpacking = _unpacked


class save_on_cpu(saved_tensors_hooks):
    """In this block, what is saved for backward waits in the host's memory, and not in the device's."""

    def __init__(self, pin_memory: bool = False, device_type: str = "cuda") -> None:
        def pack(tensor: Tensor) -> tuple[Any, Tensor]:
            on_host = tensor.detach().cpu()
            pins = pin_memory and tensor.is_cuda and not tensor.is_sparse
            return tensor.device, on_host.pin_memory() if pins else on_host

        super().__init__(pack, lambda packed: packed[1].to(packed[0], non_blocking=pin_memory))


class Parcel:
    """What a pack hook returned, and the hook that opens it."""

    opened: Tensor | None = None  # while its node runs

    def __init__(self, tensor: Tensor, hooks: saved_tensors_hooks) -> None:
        version = tensor._counter.version
        with override(grad_enabled=False):
            self.contents = hooks.pack_hook(tensor)
        if tensor._counter.version != version:
            raise RuntimeError("A saved tensor pack hook is modifying its input in place: work on a clone()")
        self.unpack_hook, self.shape = hooks.unpack_hook, tensor.shape

    def open(self) -> Tensor:
        """The tensor, with no history."""
        tensor = self.opened
        if tensor is None:
            tensor = self.unpack_hook(self.contents)
        if not hasattr(tensor, "grad_fn"):
            raise TypeError(
                "Output of saved tensor unpack_hook expected to be a Tensor "
                f"but got result of type {type(tensor).__name__}"
            )
        return tensor.detach()

    def __repr__(self) -> str:
        return "packed"


class PackedTensor(SavedTensor):
    """A packed input. It comes back in its old place in the graph, so that second derivatives reach it."""

    def __init__(self, tensor: Tensor, hooks: saved_tensors_hooks) -> None:
        self.counter, self.version = VersionCounter(), 0
        self.edge = gradient_edge(tensor)
        self.value = Parcel(tensor, hooks)

    def unpack(self) -> Any:
        tensor, (node, output_nr) = self.value.open(), self.edge
        if isinstance(node, AccumulateGrad):
            tensor._requires_grad, tensor._accumulator = True, weakref.ref(node)
        else:
            tensor._set_history(node, output_nr)
        return tensor


class PackedOutput(SavedOutput):
    """A packed result. Like a SavedOutput, it must not point back at its node."""

    value: Any

    def __init__(self, output: Tensor, hooks: saved_tensors_hooks) -> None:
        self.version, self.output_nr = 0, output.output_nr
        self.value = Parcel(output, hooks)

    def unpack(self, node: Node) -> Tensor:
        tensor: Tensor = self.value.open()
        if modes.grad_enabled:
            tensor._set_history(node, self.output_nr)
        return tensor


@contextmanager
def _unpacked(node: OpNode) -> Iterator[None]:
    """Unpack each tensor once, however often the node's rule asks for it."""
    held = [*(node._inputs[index].value for index in _in_order(node)), *node.saved_values().values()]
    parcels = dict.fromkeys(value for value in held if isinstance(value, Parcel))
    try:
        for parcel in parcels:
            parcel.opened = parcel.open()
        yield
    finally:
        for parcel in parcels:
            parcel.opened = None


def _in_order(node: OpNode) -> list[int]:
    return sorted(node._inputs, key=lambda index: (node._pytorch_names.get(index, "~"), index))
