"""`backward` and `grad`: check the arguments, seed the roots, and start the engine."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from edugrad.autograd import engine
from edugrad.autograd.capture import Capture
from edugrad.autograd.current_pass import BackwardPass
from edugrad.autograd.grad_mode import GradMode
from edugrad.autograd.graph import gradient_edge
from edugrad.errors import advice, refuse_unsupported
from edugrad.observers import notify

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


def backward(
    tensors: Tensor | Iterable[Tensor],
    grad_tensors: Tensor | Iterable[Tensor | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    grad_variables: None = None,
    inputs: Tensor | Iterable[Tensor] | None = None,
) -> None:
    """Add the gradient of `tensors` to the `.grad` of every leaf behind them, or of `inputs` alone."""
    refuse_unsupported("backward", grad_variables=grad_variables)
    capture = None
    if inputs is not None:
        wanted = as_tuple(inputs)
        if not wanted:
            raise RuntimeError("`inputs` argument to `backward()` cannot be empty.")
        for tensor in wanted:
            tensor.retain_grad()
        capture = Capture([gradient_edge(tensor) for tensor in wanted], run_targets=True)
    _run(as_tuple(tensors), grad_tensors, retain_graph, create_graph, capture)


def grad(
    outputs: Tensor | Iterable[Tensor],
    inputs: Tensor | Iterable[Tensor],
    grad_outputs: Tensor | Iterable[Tensor | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    only_inputs: bool = True,
    allow_unused: bool | None = None,
    is_grads_batched: bool = False,
    materialize_grads: bool = False,
) -> tuple[Any, ...]:
    """Return the gradient of `outputs` with respect to each of `inputs`, and leave `.grad` alone."""
    refuse_unsupported("grad", only_inputs=not only_inputs, is_grads_batched=is_grads_batched)
    if materialize_grads and allow_unused is False:
        raise ValueError("Expected allow_unused to be True or not passed when materialize_grads=True")
    wanted = as_tuple(inputs)
    if not wanted:
        raise RuntimeError("`inputs` argument to `grad()` cannot be empty.")
    _require_history(as_tuple(outputs))
    if not all(tensor.requires_grad for tensor in wanted):
        raise RuntimeError(
            "One of the differentiated Tensors does not require grad."
            + advice("Call requires_grad_() on it before computing the outputs.", 4)
        )
    edges = [gradient_edge(tensor) for tensor in wanted]
    capture = Capture(edges, run_targets=False)
    _run(as_tuple(outputs), grad_outputs, retain_graph, create_graph, capture)
    grads = [capture.grads[edge] for edge in edges]
    for index, tensor in enumerate(wanted):
        if grads[index] is None and materialize_grads:
            grads[index] = tensor.new_zeros(tensor.shape, requires_grad=create_graph)
        elif grads[index] is None and not allow_unused:
            raise RuntimeError(
                f"The differentiated Tensor at index {index} appears to not have been used in the graph."
                + advice(
                    "Set allow_unused=True to get None for it, or pass the very tensor that was used.", 5
                )
            )
    return tuple(grads)


def as_tuple(tensors: Any) -> tuple[Any, ...]:
    """One tensor as a tuple of one, or the items of an iterable as a tuple."""
    return (tensors,) if hasattr(tensors, "grad_fn") or not isinstance(tensors, Iterable) else tuple(tensors)


def _run(
    outputs: tuple[Tensor, ...],
    given: Any,
    retain_graph: bool | None,
    create_graph: bool,
    capture: Capture | None,
) -> None:
    seeds = (None,) * len(outputs) if given is None else as_tuple(given)
    if len(seeds) != len(outputs):
        raise RuntimeError(f"got {len(outputs)} tensors and {len(seeds)} gradients")
    _require_history(outputs)
    edges = [gradient_edge(output) for output in outputs]
    waiting_for = engine.count_dependencies(node for node, _ in edges if node is not None)
    if capture is not None:
        waiting_for = capture.prune(waiting_for)
    arrived: engine.Arrived = {}
    retain_graph = create_graph if retain_graph is None else retain_graph
    # Backward rules are ordinary operators: recording them is all that a second derivative takes.
    with GradMode(grad_enabled=create_graph), BackwardPass(is_partial=capture is not None):
        for index, (output, edge, seed) in enumerate(zip(outputs, edges, seeds, strict=True)):
            engine.deliver(arrived, edge, _seed(output, seed, index))
        notify("backward_started", waiting_for, arrived)
        try:
            engine.run_backward(waiting_for, arrived, retain_graph, capture)
        finally:
            notify("backward_finished")


def _require_history(outputs: tuple[Tensor, ...]) -> None:
    for index, output in enumerate(outputs):
        if not output.requires_grad:
            raise RuntimeError(
                f"element {index} of tensors does not require grad and does not have a grad_fn"
                + advice(
                    "Look for no_grad, detach(), item(), an integer result or a missing requires_grad=True.",
                    4,
                )
            )


def _seed(output: Tensor, given: Any, index: int) -> Tensor:
    """The gradient that a pass starts from: 1 for a scalar, or else the caller's vector."""
    if given is None:
        if output.numel() != 1:
            raise RuntimeError(
                "grad can be implicitly created only for scalar outputs, "
                f"but the shape is {list(output.shape)}"
                + advice("Reduce the output with sum() or mean(), or pass a gradient of its shape.", 5)
            )
        return output.new_ones(output.shape)
    if not hasattr(given, "grad_fn"):
        raise TypeError(f"gradients can be either Tensors or None, but got {type(given).__name__}")
    if given.shape != output.shape:
        raise RuntimeError(
            f"Mismatch in shape: grad_output[{index}] has a shape of {given.shape} "
            f"and output[{index}] has a shape of {output.shape}."
        )
    return given


def clear_grads(tensors: Iterable[Tensor], set_to_none: bool = True) -> None:
    """Undo what backward passes have accumulated."""
    for tensor in tensors:
        if set_to_none or tensor.grad is None:
            tensor.grad = None
        else:
            tensor.grad.detach_().zero_()
