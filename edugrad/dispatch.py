"""The one path that every operator takes: devices, dtypes, a kernel, a node, the observers."""

from __future__ import annotations

from time import perf_counter
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

from edugrad import backend, dtypes, unsigned
from edugrad.autograd.graph import NO_EDGE, OpNode, gradient_edge
from edugrad.autograd.saved import VersionCounter
from edugrad.backend import Array, CooArray
from edugrad.errors import quiet
from edugrad.modes import modes
from edugrad.observers import OperatorCall, notify
from edugrad.shapes import broadcast_shapes

if TYPE_CHECKING:
    from edugrad._tensor import Tensor
    from edugrad.ops.op import Op

_ON_CPU = frozenset({np.ndarray, *dtypes.PYTHON_NUMBERS})


def call(op: type[Op], *inputs: Any, **options: Any) -> Tensor:
    """Run an operator. Gradients can flow to `inputs`, which are tensors or numbers, but not to `options`."""
    started = perf_counter()
    if op.is_view and not inputs[0].is_sparse:
        output = inputs[0]._view(op.forward(inputs[0]._geometry, **options), op.tracks_base)
    else:
        output = wrap(run_kernel(op, prepare(op, inputs), options))
    if should_record(op, inputs) and output.is_floating_point():
        node = make_node(op, inputs, options)
        node.output_specs = [output._spec]
        output._set_history(node)
        node.save_output(output)
    if modes.observers:
        notify("operator_called", OperatorCall(op, inputs, options, (output,), perf_counter() - started))
    return output


def prepare(op: type[Op], inputs: tuple[Any, ...]) -> list[Array]:
    """Take the arrays out of the tensors, on one device and in the dtype that the operator works in."""
    arrays = []
    for x in inputs:
        arrays.append(x._array if isinstance(x, _tensor.Tensor) else x)
    if backend.are_alike(arrays):  # the usual case: nothing to move, and nothing to promote
        return arrays
    if op.broadcasts and isinstance(inputs[-1], np.ndarray):
        arrays = _promoted_by_numpy(arrays)
    if not _ON_CPU.issuperset(map(type, arrays)):
        arrays = _onto_one_device(op, inputs, arrays)
        if CooArray in map(type, arrays):
            return arrays
    arrays = op.promote(arrays)
    unsigned.require_kernel(op, arrays)
    return arrays


def run_kernel(op: type[Op], arrays: list[Array], options: dict[str, Any]) -> Array:
    """Choose the kernel by layout, and the array module by device."""
    try:
        if _ON_CPU.issuperset(map(type, arrays)):
            return backend.compute(op.forward, arrays, options, op.memory_order)
        with backend.selected(backend.common_device(arrays)):
            if CooArray in map(type, arrays):
                return quiet().run(op.sparse_forward, *arrays, **options)
            return backend.compute(op.forward, arrays, options, op.memory_order)
    except ValueError:
        if op.broadcasts:
            broadcast_shapes(*(getattr(array, "shape", ()) for array in arrays))  # says which sizes clash
        raise


def should_record(op: type[Op], inputs: tuple[Any, ...]) -> bool:
    """An operator joins the graph if grad mode is on and one of its inputs requires grad."""
    if not modes.grad_enabled or modes.inference:
        return False
    for x in inputs[: op.differentiable_inputs]:
        if isinstance(x, _tensor.Tensor) and x.requires_grad:
            return True
    return False


def make_node(op: type[Op], inputs: tuple[Any, ...], options: dict[str, Any]) -> OpNode:
    """A node with one edge for each input, pointing at whatever made that input."""
    edges = []
    for x in inputs[: op.differentiable_inputs]:
        edges.append(gradient_edge(x) if isinstance(x, _tensor.Tensor) else NO_EDGE)
    return op.node_type(inputs, tuple(edges), options)


def call_split(op: type[Op], whole: Tensor, **options: Any) -> tuple[Tensor, ...]:
    """`call`, for the operators that return several views of one tensor. They share one node."""
    started = perf_counter()
    pieces = tuple(whole._view(geometry) for geometry in op.forward(whole._geometry, **options))
    if should_record(op, (whole,)):
        node = make_node(op, (whole,), options)
        node.output_specs = [piece._spec for piece in pieces]
        for output_nr, piece in enumerate(pieces):
            piece._set_history(node, output_nr)
    for piece in pieces:
        piece._view_origin = piece._view_origin or "split"
    if modes.observers:
        notify("operator_called", OperatorCall(op, (whole,), options, pieces, perf_counter() - started))
    return pieces


def _promoted_by_numpy(arrays: list[Array]) -> list[Array]:
    """PyTorch leaves `tensor + array` to NumPy, by whose rules float32 and int64 make float64."""
    common = np.result_type(*(getattr(x, "dtype", x) for x in arrays))
    return [backend.cast(x, common) if hasattr(x, "dtype") else x for x in arrays]


def _onto_one_device(op: type[Op], inputs: tuple[Any, ...], arrays: list[Array]) -> list[Array]:
    for x in inputs:
        if not isinstance(x, (_tensor.Tensor, np.ndarray, *dtypes.NUMBERS)):
            raise TypeError(
                f"{op.name}(): unsupported operand type {type(x).__name__!r}; it must be Tensor or a number"
            )
    where = backend.common_device(arrays)
    moved = [x.item() if isinstance(x, np.generic) else x for x in arrays]
    return [x if isinstance(x, dtypes.PYTHON_NUMBERS) else backend.move(x, where) for x in moved]


def wrap(array: Array, counter: VersionCounter | None = None) -> Tensor:
    """A tensor around an array, with no copy and no history."""
    tensor = object.__new__(_tensor.Tensor)
    tensor._array = array
    tensor._counter = counter or VersionCounter()
    if counter is None and modes.inference:
        tensor._counter.inference = True
    return tensor


def is_tensor(obj: object) -> TypeGuard[Tensor]:
    """Whether `obj` is a Tensor, or a subclass such as Parameter."""
    return isinstance(obj, _tensor.Tensor)


# The one import that points upward: Tensor's methods are operators, and operators make Tensors.
# It comes last, so that the operators find this module complete.
from edugrad import _tensor  # noqa: E402
