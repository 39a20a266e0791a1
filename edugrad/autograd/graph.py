"""The graph: nodes joined by `next_functions`, ending in the `AccumulateGrad` of each leaf."""

from __future__ import annotations

import itertools
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from edugrad import halves
from edugrad.autograd.saved import InputsAndMore, SavedOutput, SavedTensor, freed_error, packing
from edugrad.hooks import Hooks, RemovableHandle, add_hook
from edugrad.modes import modes

if TYPE_CHECKING:
    from edugrad._tensor import Spec, Tensor
    from edugrad.ops.op import Op
    from edugrad.shapes import Shape

Edge: TypeAlias = "tuple[Node | None, int]"  # a node, and which output of its operator
Grads: TypeAlias = "Sequence[Tensor | None]"
NO_EDGE: Edge = (None, 0)

_sequence = itertools.count()
_grad_lock = threading.RLock()  # several threads may add to one leaf


class Node:
    """One step of a backward pass: gradients of an operator's outputs in, gradients of its inputs out."""

    # Most nodes have none of these.
    tensor_hooks: dict[int, Hooks] | None = None
    retained: dict[int, weakref.ref[Tensor]] | None = None
    post_hooks: Hooks | None = None

    def __init__(self, next_functions: tuple[Edge, ...]) -> None:
        self.next_functions = next_functions
        self.sequence_nr = next(_sequence)
        self.output_specs: list[Spec] = []  # what each incoming gradient must look like

    def apply(self, *grads: Any) -> Grads:
        """Take a gradient for each output, and return a sequence with one for each of `next_functions`."""
        raise NotImplementedError

    def release(self) -> None:
        """Let go of what was saved for `apply`."""

    def saved_values(self) -> dict[str, Any]:
        """What the node holds now, by name, for pictures."""
        return {}

    def wants(self, index: int) -> bool:
        """Whether anything needs the gradient of this input."""
        return self.next_functions[index][0] is not None

    def input_shape(self, index: int) -> Shape:
        """The shape of an input whose gradient is wanted."""
        node, output_nr = self.next_functions[index]
        assert node is not None
        return node.output_specs[output_nr][0]

    def register_hook(self, hook: Callable[[Grads, Grads], Grads | None]) -> RemovableHandle:
        """Call `hook(outgoing, incoming)` after this node runs. What it returns replaces `outgoing`."""
        if self.post_hooks is None:
            self.post_hooks = {}
        return add_hook(self.post_hooks, hook)

    def name(self) -> str:
        """What the node is called, such as `MulBackward0`."""
        return type(self).__name__

    def __call__(self, *grads: Tensor) -> Any:
        outgoing = tuple(self.apply(*grads))
        return outgoing[0] if len(outgoing) == 1 else outgoing

    def __repr__(self) -> str:
        return f"<{self.name()} object at {id(self):#x}>"


class OpNode(Node):
    """The record of one call of an operator. Each operator has a subclass, such as `MulBackward0`."""

    op: ClassVar[type[Op]]
    _output: SavedOutput | None = None
    _freed = False
    _unpacking: Callable[[OpNode], Any] | None = None  # a block to run in, if hooks have packed what is saved
    _pytorch_names: ClassVar[dict[int, str]] = {}  # of the inputs, by position

    def __init__(self, inputs: tuple[Any, ...], edges: tuple[Edge, ...], options: dict[str, Any]) -> None:
        super().__init__(edges)
        self.options = options
        self._input_count = len(inputs)
        self._inputs: dict[int, SavedTensor] = {}
        for position, needed in enumerate(self.op.needs):
            if edges[position][0] is not None:  # save only what a wanted gradient needs
                for index in needed:
                    self._inputs[index] = SavedTensor(inputs[index])
        if self.op.differentiable_inputs is not None:  # the later inputs are indices and masks
            for index in range(len(edges), len(inputs)):
                self._inputs[index] = SavedTensor(inputs[index])

    def save_output(self, output: Tensor) -> None:
        """Keep the result, if the operator has `needs_output`."""
        if self.op.needs_output:
            self._output = SavedOutput(output)
        if packing.hooks:
            packing.hooks[-1]._pack_node(self, output)

    def keep_input_before_write(self, index: int) -> None:
        """An in-place operator is about to overwrite this input."""
        if index in self._inputs:
            self._inputs[index] = SavedTensor(self._inputs[index].value.clone())
        if packing.hooks:
            packing.hooks[-1]._pack_node(self)

    def move_saved(self, output: Tensor, target: Tensor) -> None:
        """An in-place operator has copied its output to `target`, so hold that in its place."""
        if self._output is not None and getattr(self._output.value, "_array", None) is output._array:
            self._output = SavedOutput(target)
        for name, saved in self.kept.items():
            if saved.counter is output._counter:
                self.keep(name, SavedTensor(target.detach()))

    def keep(self, name: str, saved: SavedTensor) -> None:
        """Hold a tensor that PyTorch's rule needs and ours does not, so that the same writes are refused."""
        if not isinstance(self._inputs, InputsAndMore):
            self._inputs = InputsAndMore(self._inputs)
        self._inputs.kept[name] = packing.pack(saved)

    @property
    def kept(self) -> dict[str, SavedTensor]:
        """What `keep` was given, by name."""
        return self._inputs.kept if isinstance(self._inputs, InputsAndMore) else {}

    @property
    def saved_inputs(self) -> list[Any]:
        """The operator's inputs, with None for those that were not saved."""
        inputs: list[Any] = [None] * self._input_count
        for index, saved in self._inputs.items():
            inputs[index] = saved.unpack()
        return inputs

    @property
    def saved_output(self) -> Tensor:
        """The operator's result, which is saved only if it has `needs_output`."""
        if self._output is None:
            raise RuntimeError(
                f"{self.name()} has no saved output: an operator asks for it with needs_output = True"
            )
        return self._output.unpack(self)

    def apply(self, *grads: Any) -> Grads:
        if self._freed:
            raise freed_error(self)
        if self._unpacking is None:
            return self._run_rule(grads)
        with self._unpacking(self):
            return self._run_rule(grads)

    def _run_rule(self, grads: tuple[Any, ...]) -> Grads:
        if type(self._inputs) is InputsAndMore:
            for saved in self._inputs.kept.values():
                saved.unpack()
        if self.output_specs[0][1].itemsize == 2:
            outgoing = halves.run_rule(self, grads)
        else:
            outgoing = self.op.backward(self, *grads, **self.options)
        return outgoing if isinstance(outgoing, (tuple, list)) else (outgoing,)

    def release(self) -> None:
        if self._inputs or self._output:
            self._inputs, self._output, self._freed = {}, None, True

    def saved_by_name(self) -> dict[str, SavedTensor]:
        """What is held of the inputs, under their names in `forward`, and then what `keep` was given."""
        return {self.op.input_name(index): self._inputs[index] for index in sorted(self._inputs)} | self.kept

    def saved_values(self) -> dict[str, Any]:
        values = {name: saved.value for name, saved in self.saved_by_name().items()}
        return values if self._output is None else {**values, "out": self._output.value}


class AccumulateGrad(Node):
    """Where a path ends: it adds the gradient that arrives to its leaf's `.grad`."""

    def __init__(self, variable: Tensor) -> None:
        super().__init__(next_functions=())
        self.variable = variable
        self.output_specs = [variable._spec]
        self.tensor_hooks = variable._leaf_hooks
        self.sequence_nr = sys.maxsize  # run as soon as the gradient is complete

    def apply(self, *grads: Any) -> Grads:
        if self.variable.requires_grad:
            with _grad_lock:
                accumulate(self.variable, grads[0])
            if self.variable._after_accumulate is not None:
                self.variable._after_accumulate(self.variable)
        return ()


def accumulate(leaf: Tensor, grad: Tensor) -> None:
    """Add one backward pass's gradient to `leaf.grad`."""
    if leaf.grad is None:
        leaf.grad = grad.clone_like(leaf)  # a copy, since other leaves may be handed the same tensor
    elif modes.grad_enabled:
        leaf.grad = leaf.grad + grad  # under create_graph, the old gradient may be part of a graph
    else:
        leaf.grad.add_(grad)


def gradient_edge(tensor: Tensor) -> Edge:
    """Where the gradient of this tensor must be sent."""
    node = tensor.grad_fn
    if node is not None:
        return node, tensor.output_nr
    if not tensor._requires_grad:
        return NO_EDGE
    # The node holds its leaf, so the leaf holds the node weakly: it lives as long as some graph does.
    accumulator = tensor._accumulator() if tensor._accumulator else None
    if accumulator is None:
        accumulator = AccumulateGrad(tensor)
        tensor._accumulator = weakref.ref(accumulator)
    return accumulator, 0
