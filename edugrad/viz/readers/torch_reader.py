"""PyTorch's reader. It is imported only by a program that has imported PyTorch already."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch

from edugrad.viz.readers.full_api import Allocation, FullApi, Operation
from edugrad.viz.readers.protocol import (
    FREED,
    OVERWRITTEN,
    Array,
    Edge,
    Node,
    NodeWatcher,
    Origin,
    Output,
    Storage,
    Tensor,
)
from edugrad.viz.readers.torch_modes import CallMode, OperatorMode, unwatched

IN_NUMPY = (torch.float16, torch.float32, torch.float64)
UNKNOWN = np.array("?")  # what a slot on the meta device holds


class TorchReader(FullApi):
    package, records_before_reporting = torch, False

    def array(self, tensor: Tensor) -> Array:
        if tensor.is_meta:
            raise ValueError("a tensor on the meta device has no values to draw")
        with unwatched():
            values = tensor.detach().cpu()
            if values.is_quantized:
                values = values.dequantize()
            elif values.is_floating_point() and values.dtype not in IN_NUMPY:
                values = values.float()
            return np.asarray(values.numpy(force=True))

    def has_values(self, tensor: Tensor) -> bool:
        return not tensor.is_meta

    def is_sparse(self, tensor: Tensor) -> bool:
        return bool(tensor.layout != torch.strided or tensor.is_nested)

    def is_finite(self, tensor: Tensor) -> bool:
        if tensor.is_meta or self.is_sparse(tensor):
            return True
        with unwatched():  # the sum is far quicker, and is finite only if every element is
            return bool(tensor.detach().sum().isfinite() or tensor.detach().isfinite().all())

    def storage(self, tensor: Tensor) -> Storage:
        storage, itemsize = tensor.untyped_storage(), tensor.element_size()
        size = storage.nbytes() // itemsize
        if tensor.is_meta:  # it has no address, so make up one that no other storage comes near
            return Storage(storage._cdata << 48, size, itemsize, lambda: np.broadcast_to(UNKNOWN, size))
        return Storage(
            storage.data_ptr(),
            size,
            itemsize,
            lambda: self.array(tensor.detach().as_strided((size,), (1,), 0)),
        )

    def grad(self, tensor: Tensor) -> Tensor | None:
        return tensor.grad if tensor.is_leaf or tensor.retains_grad else None

    def edge(self, tensor: Tensor) -> Edge:
        if tensor.grad_fn is not None or not tensor.requires_grad:
            return self.made_by(tensor)
        with torch.enable_grad(), unwatched():
            return tensor.expand_as(tensor).grad_fn.next_functions[0]

    def name(self, node: Node) -> str:
        return str(node.name()).removeprefix("torch::autograd::")

    def mark(self, latest: Iterable[Tensor] = ()) -> int:
        return int(torch.autograd._get_sequence_nr())

    def number(self, node: Node) -> int:
        return int(node._sequence_nr())

    def outputs(self, node: Node) -> list[Output]:
        return [
            Output(None if each.is_nested_tensor else tuple(each.shape), str(getattr(each, "device", "")))
            for each in node._input_metadata
        ]

    def saved(self, node: Node) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for raw in (name for name in dir(type(node)) if name.startswith("_raw_saved_")):
            name = raw.removeprefix("_raw_saved_")
            if name == "tensors" and hasattr(type(node), "saved_tensors"):  # a custom Function's
                name, value = "saved_tensors", _unpacked(node, raw, "saved_tensors")
            else:
                value = _unpacked(node, raw, f"_saved_{name}")
            if isinstance(value, tuple):
                values |= {f"{name}[{index}]": each for index, each in enumerate(value)}
            else:
                values[name] = value
        return {name: value for name, value in values.items() if value is not None}

    def origin(self, node: Node) -> Origin | None:
        if not (match := re.fullmatch(r"(\w+?)Backward\d", self.name(node))):
            return None
        name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", match[1]).lower()
        return Origin(name, self._roles(node), _options(node))

    def _roles(self, node: Node) -> list[str]:
        """A node does not list its inputs, but a saved one is known by the edge that leads to it."""
        saved = self.saved(node).items()
        edges = {
            name: self.edge(x) for name, x in saved if torch.is_tensor(x) and not name.startswith("result")
        }
        constants = [name for name, (source, _) in edges.items() if source is None]
        dead_ends = sum(source is None for source, _ in node.next_functions)
        roles: list[str] = []
        for index, edge in enumerate(node.next_functions):
            if edge[0] is None:
                fitting = constants if len(constants) == dead_ends == 1 else []
            else:
                fitting = [name for name, each in edges.items() if each == edge and name not in roles]
            roles.append(fitting[-1] if len(fitting) == 1 else f"input {index}")
        return roles

    def notes(self, node: Node) -> dict[str, Any]:
        return node.metadata

    @contextmanager
    def watching_nodes(self, nodes: Iterable[Node], watcher: NodeWatcher) -> Iterator[None]:
        def finished(node: Node, outgoing: Any, incoming: Any) -> None:
            watcher.finished(node, outgoing)

        # Each device has a thread of its own otherwise, and their nodes would overlap.
        with torch.autograd.set_multithreading_enabled(False), ExitStack() as undo:
            for node in nodes:
                undo.callback(node.register_prehook(partial(watcher.started, node)).remove)
                undo.callback(node.register_hook(partial(finished, node)).remove)
            yield

    def watching_operators(self, seen: Callable[[Operation], None]) -> AbstractContextManager[Any]:
        return OperatorMode(seen)

    def watching_calls(self, seen: Callable[[Operation], None]) -> AbstractContextManager[Any]:
        return CallMode(seen)

    @contextmanager
    def watching_passes(
        self, seen: Callable[[Operation, bool], None], ended: Callable[[], None]
    ) -> Iterator[None]:
        passes = set()

        def operator_ran(operation: Operation) -> None:
            current = torch._C._current_graph_task_id()  # -1 outside a backward pass
            if current != -1 and current not in passes:
                passes.add(current)
                torch.autograd.Variable._execution_engine.queue_callback(ended)
            seen(operation, current != -1)

        with torch.autograd.set_multithreading_enabled(False), OperatorMode(operator_ran):
            yield

    def allocations(self, tensor: Tensor) -> list[Allocation]:
        try:
            if tensor.layout == torch.sparse_coo:
                return [*self.allocations(tensor._indices()), *self.allocations(tensor._values())]
            storage = tensor.untyped_storage()  # one Python object, for as long as the memory is in use
            address = storage._cdata if storage.device.type == "meta" else storage.data_ptr()
        except (RuntimeError, ValueError):  # a lazy layer's weight, or a layout with no storage to ask for
            return []
        return [Allocation(str(storage.device), address, storage.nbytes(), (storage,))]

    def saved_tensors(self, node: Node) -> list[Tensor]:
        can_tell_hooks = hasattr(torch._C._autograd.SavedTensor, "unpack_hook")
        return super().saved_tensors(node) if can_tell_hooks else []

    def unwatched(self) -> AbstractContextManager[Any]:
        return unwatched()

    def kernel_library(self, device: str) -> str:
        return device.partition(":")[0].upper()

    @contextmanager
    def grad_mode(self, enabled: bool) -> Iterator[None]:
        with ExitStack() as undo:
            # With no graph to record, a transformer would take a fused path that calls none of its children.
            undo.callback(torch.backends.mha.set_fastpath_enabled, torch.backends.mha.get_fastpath_enabled())
            torch.backends.mha.set_fastpath_enabled(False)
            undo.enter_context(torch.inference_mode(False))
            undo.enter_context(torch.set_grad_enabled(enabled))
            yield

    @contextmanager
    def random_state_kept(self) -> Iterator[None]:
        with ExitStack() as undo:
            undo.callback(torch.set_rng_state, torch.get_rng_state())
            for gpus in _gpus_in_use():
                undo.callback(gpus.set_rng_state_all, gpus.get_rng_state_all())
            if torch.backends.mps.is_available():
                undo.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
            yield

    def synchronize(self) -> None:
        for gpus in [*_gpus_in_use(), *([torch.mps] if torch.backends.mps.is_available() else [])]:
            gpus.synchronize()


def _gpus_in_use() -> list[Any]:
    return [each for each in (torch.cuda, torch.xpu) if each.is_initialized()]


def _unpacked(node: Node, raw: str, attribute: str) -> Any:
    try:
        packed = getattr(node, raw)
        if any(
            getattr(each, "unpack_hook", None) for each in (packed if type(packed) is tuple else [packed])
        ):
            return None  # reading it would run someone's hook, which under checkpointing repeats the forward
        with unwatched():
            return getattr(node, attribute)
    except RuntimeError as error:
        return OVERWRITTEN if "inplace" in str(error) else FREED


def _options(node: Node) -> dict[str, Any]:
    """The settings of the call. A node keeps its inputs' sizes and dtypes in the same way."""
    options = {}
    for attribute in dir(type(node)):
        name = attribute.removeprefix("_saved_")
        is_setting = name != attribute and not hasattr(type(node), f"_raw{attribute}")
        if is_setting and not re.search("sym_|scalar_type|_layout|_options|argsize|_info|args_", name):
            value = getattr(node, attribute)
            if not (name in ("alpha", "beta") and value == 1) and value is not None:
                options[name] = tuple(map(_signed, value)) if isinstance(value, tuple) else _signed(value)
    return options


def _signed(value: Any) -> Any:
    """A node gives `dim=-1` back as an unsigned number."""
    return value - 2**64 if type(value) is int and value >= 2**63 else value
