"""A call of compiled code: arrays in, tensors out, and one node in place of all the operators' nodes."""

from __future__ import annotations

from typing import Any

from edugrad import backend, inplace
from edugrad._tensor import Tensor
from edugrad.autograd import entry_points
from edugrad.autograd.current_pass import running
from edugrad.autograd.graph import AccumulateGrad, Grads, Node, gradient_edge
from edugrad.autograd.keeping import SavedStatistic
from edugrad.autograd.saved import SavedTensor, freed_error, packing
from edugrad.backend import Array
from edugrad.backend.read_only import unlocked
from edugrad.compiler import runtime
from edugrad.compiler.program import Buffer
from edugrad.compiler.refusals import cannot
from edugrad.compiler.results import mapped
from edugrad.compiler.trace import Trace
from edugrad.dispatch import call, wrap
from edugrad.errors import quiet
from edugrad.layout import Geometry
from edugrad.modes import modes, override
from edugrad.observers import notify
from edugrad.ops.views import Alias


def run(trace: Trace, tensors: list[Tensor]) -> Any:
    """`tensors` are all that the function can reach, in the order of its signature."""
    trace.calls += 1
    outputs = trace.outputs
    if trace.writes:
        check_writes(trace, tensors)
    node = CompiledBackward(trace, tensors) if outputs.differentiable else None
    inputs = {buffer: tensors[position] for buffer, position in trace.sources.items()}
    arrays = {buffer: x._array for buffer, x in inputs.items()}
    arrays.update(zip(trace.forward.lowered.outputs, quiet().run(trace.forward.run, *arrays.values())))
    for position, versions, updates in trace.writes:
        tensors[position]._counter.version += versions
        tensors[position]._counter.updates += updates

    values = {value: tensors[position] for value, position in trace.positions.items()}
    owners = inputs  # for each buffer that the caller can reach, a tensor with its version counter
    for value, (buffer, shape, strides, offset) in zip(outputs.made, trace.regions):
        if (owner := owners.get(buffer)) is None:
            owner = owners[buffer] = wrap(arrays[buffer])
        values[value] = owner._view(Geometry(shape, strides, owner._offset + offset), tracks_base=False)
    if node is not None:
        values.update({value: tensors[position] for value, position in outputs.rewritten.items()})
        node.adopt([values[value] for value in outputs.differentiable], arrays, owners)
    for step in outputs.view_steps:
        step.run(values)
    return mapped(outputs.result, values.__getitem__)


def check_writes(trace: Trace, tensors: list[Tensor]) -> None:
    """The compiled code takes each input for memory of its own, which matters once one is written to."""
    sharers: dict[int, list[Tensor]] = {}
    for position in trace.sources.values():
        sharers.setdefault(id(_memory_of(tensors[position])), []).append(tensors[position])
    for position, _, _ in trace.writes:
        x = tensors[position]
        if any(other is not x and _overlap(x, other) for other in sharers.get(id(_memory_of(x)), ())):
            raise cannot(
                "a write to a tensor that shares memory with another input", "Pass a clone() of one."
            )
        if x._counter.inference and not modes.inference:
            raise cannot("a write to an inference tensor outside inference_mode", "Pass a clone() of it.")
        if x.device == backend.CPU and not x._array.flags.writeable:
            x._array = unlocked(x._array)
    for position in trace.outputs.rewritten.values():
        inplace.check_history(tensors[position])
        if tensors[position]._base is not None:
            raise cannot("a write to an input that is a view with a history", "Write to a clone() of it.")


def _memory_of(x: Tensor) -> Any:
    memory = x._flat
    while getattr(memory, "base", None) is not None:
        memory = memory.base
    return memory


def _overlap(a: Tensor, b: Tensor) -> bool:
    first, second = sorted((a, b), key=Tensor.data_ptr)
    return bool(second.data_ptr() < first.data_ptr() + runtime.flat(first._array).size * first.itemsize)


class CompiledBackward(Node):
    """The backward pass of everything that one call did."""

    def __init__(self, trace: Trace, tensors: list[Tensor]) -> None:
        super().__init__(tuple([gradient_edge(tensors[position]) for position in trace.wanted]))
        self.trace = trace
        self.inputs: Any = [tensors[trace.positions[value]] for value in trace.graph.inputs]
        self.versions = [x._counter.version for x in self.inputs]
        self.arrays: list[Array] | None = []
        self.guarded: list[SavedTensor] = []
        self.packed: list[SavedTensor] = []
        if modes.observers:
            notify("function_started", self)

    def adopt(self, outputs: list[Tensor], arrays: dict[Buffer, Array], owners: dict[Buffer, Tensor]) -> None:
        """Become the outputs' `grad_fn`. What is saved needs a version check only if others can reach it."""
        self.output_specs = [y._spec for y in outputs]
        for output_nr, y in enumerate(outputs):
            y._set_history(self, output_nr)
        saved, kept = self.trace.saved, self.trace.kept
        if packing.hooks:  # they decide what is held, so there is nothing left to check or to replay
            tensors = (owners[each].detach() if each in owners else wrap(arrays[each]) for each in saved)
            self.packed, self.inputs = [packing.pack(SavedTensor(x)) for x in tensors], None
            return
        self.arrays = [arrays[buffer] for buffer in saved]
        self.guarded = [SavedTensor(owners[buffer].detach()) for buffer in saved if buffer in owners]
        self.guarded += [SavedStatistic(owners[buffer].detach()) for buffer in kept if buffer not in saved]

    def apply(self, *grads: Any) -> Grads:
        trace = self.trace
        if self.arrays is None:
            raise freed_error(self)
        for each in self.guarded:
            each.unpack()
        if modes.grad_enabled or trace.backward is None:
            return self.replay(grads)
        given = tuple([grad is not None for grad in grads])
        backward = trace.backward_for(given)
        seeds = [grad.contiguous()._array for grad in grads if grad is not None]
        unpacked = [runtime.laid_out(x.unpack()._array, b.geometry) for x, b in zip(self.packed, trace.saved)]
        results = quiet().run(backward.run, *seeds, *self.arrays, *unpacked)
        arrays = dict(zip(backward.lowered.outputs, results))
        reached = map(any, zip(*(row for row, is_given in zip(trace.reaches, given) if is_given)))
        outgoing: list[Any] = [
            wrap(runtime.view(arrays[found.buffer], *found[1:])) if found and is_reached else None
            for found, is_reached in zip(trace.gradients, reached)
        ]
        self.offer_spares(outgoing)
        return outgoing

    def offer_spares(self, outgoing: list[Any]) -> None:
        """A leaf copies the gradient that it is sent. It need not, if nobody else can have seen that one."""
        if running.backward is None or running.backward.is_partial or self.post_hooks or modes.observers:
            return
        for index in self.trace.spare:
            node = self.next_functions[index][0]
            if type(node) is AccumulateGrad and not node.tensor_hooks and outgoing[index] is not None:
                outgoing[index]._is_spare = True

    def replay(self, grads: Grads) -> Grads:
        """Compiled code records nothing. For `create_graph`, run the traced operators again, uncompiled."""
        trace, graph = self.trace, self.trace.graph
        has_draws = any("generator" in step.options for step in graph.steps)
        changed = self.inputs is None or [x._counter.version for x in self.inputs] != self.versions
        if trace.has_functions or has_draws or changed or trace.writes:
            raise trace.backward_error or cannot(
                "a second derivative through a custom Function, random numbers, hooks or a changed input",
                "Call the function without jit when you need create_graph.",
            )
        with override(grad_enabled=True, autocast={}):  # the trace has its casts already
            cuts = {value: call(Alias, x) for value, x in zip(graph.inputs, self.inputs)}
            values = cuts | {value: x.clone() for value, x in graph.captured.items()}
            for step in graph.steps:
                step.run(values)
        pairs = [
            (values[y], grad) for y, grad in zip(trace.outputs.differentiable, grads) if grad is not None
        ]
        by_position = {trace.positions[value]: x for value, x in cuts.items()}
        wanted = [by_position[position] for position in trace.wanted]
        outputs, seeds = zip(*pairs)
        return entry_points.grad(outputs, wanted, seeds, create_graph=modes.grad_enabled, allow_unused=True)

    def release(self) -> None:
        if self.arrays or self.guarded or self.packed:
            self.arrays, self.guarded, self.packed, self.inputs = None, [], [], None

    def saved_values(self) -> dict[str, Any]:
        held = [*map(wrap, self.arrays or ()), *(each.value for each in self.packed)]
        return {buffer.name: value for buffer, value in zip(self.trace.saved, held)}
