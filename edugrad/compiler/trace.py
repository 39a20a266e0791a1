"""One trace of a function, from its operators to source that runs."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from edugrad._tensor import Tensor
from edugrad.autograd.graph import Edge
from edugrad.compiler.backends import Pass
from edugrad.compiler.differentiating import Boundary, Interior, new_seed
from edugrad.compiler.lowering import Lowering
from edugrad.compiler.passes import remove_dead_code
from edugrad.compiler.program import Buffer, Program, Region
from edugrad.compiler.recorder import Recorder
from edugrad.compiler.refusals import cannot
from edugrad.compiler.results import mapped
from edugrad.compiler.simplifying import drop_unused, merge_repeats, without_gradients
from edugrad.compiler.static_graph import Graph, Step, Value
from edugrad.dispatch import wrap
from edugrad.ops.views import AsStrided


class Trace:
    """What `jit` made of a function for one signature.

    `graph` and `backward_graph` hold the operators. `forward` and `backward` hold what they became: each has
    its primitives as `lowered` and as `fused`, and its `source`. With nothing to differentiate, the backward
    ones are None. `reason` says why this trace was needed, and `calls` how often it has run.
    """

    backward_graph: Graph | None = None
    backward: Pass | None = None
    backward_error: Exception | None = None  # eager would raise it only if the backward pass is run

    def __init__(
        self, recorder: Recorder, result: Any, edges: dict[Value, Edge], first_node: int, backend: str
    ) -> None:
        self.backend, self.reason, self.calls = backend, "", 0
        self.result = mapped(result, recorder.value_of)
        self.find_outputs(recorder)
        self.graph = graph_of(recorder, recorder.inputs, recorder.steps, self.returned + self.rewritten)
        self.has_functions = recorder.has_functions
        lowering = Lowering(recorder)
        self.positions = {value: position for position, value in enumerate(recorder.inputs)}
        inputs = {lowering.add_input(value): value for value in recorder.inputs}
        steps = lowering.lower(self.graph.steps)
        storages = [lowering.own_buffer(value) for value in self.made]
        self.regions = [
            lowering.region_of(value)._replace(strides=value.geometry.strides) for value in self.made
        ]
        forward = Program(
            "forward", list(inputs), steps + lowering.take_steps(), list(dict.fromkeys(storages))
        )

        self.differentiable = [
            v for v in self.made + self.rewritten if recorder.tensors[v].grad_fn is not None
        ]
        self.leaves = [
            v for v in self.made if recorder.tensors[v].requires_grad and v not in self.differentiable
        ]
        self.saved: list[Buffer] = []
        self.kept: list[Buffer] = []
        if self.differentiable:
            self.differentiate(recorder, lowering, forward, edges, first_node)

        results = [b for b in dict.fromkeys(forward.outputs + self.saved) if not b.is_input]
        forward = drop_unused(merge_repeats(drop_unused(replace(forward, outputs=results))))
        used = {*forward.buffers(), *self.saved, *self.kept, *storages}
        self.sources = {b: self.positions[value] for b, value in inputs.items() if b in used}
        self.forward = Pass(replace(forward, inputs=list(self.sources)), backend)
        self.find_effects(recorder)

    @property
    def source(self) -> str:
        """The generated Python of both passes."""
        return self.forward.source + ("" if self.backward is None else "\n\n" + self.backward.source)

    def __repr__(self) -> str:
        return f"<trace that has run {self.calls} time{'s' * (self.calls != 1)}: {self.reason}>"

    def find_outputs(self, recorder: Recorder) -> None:
        """A returned view is taken again at each call, by the dispatcher, so that autograd knows it for one."""
        self.returned: list[Value] = []
        mapped(self.result, self.returned.append)
        makers = {y: step for step in recorder.steps for y in step.outputs}
        first_names = {recorder.tensors[value]: value for value in recorder.inputs}
        self.view_steps: list[Step] = []
        self.made: list[Value] = []

        def visit(value: Value) -> Value:
            step = makers.get(value)
            if step is not None and step.in_place:
                return visit(step.inputs[0])
            if step is not None and step.op.is_view and step.op.tracks_base:
                if not any(step.outputs == each.outputs for each in self.view_steps):
                    self.view_steps.append(replace(step, inputs=(visit(step.inputs[0]),)))
                return value
            value = first_names.get(recorder.tensors[value]) or recorder.value_of(recorder.tensors[value])
            if value not in self.made and value not in recorder.inputs:
                self.made.append(value)
            return value

        self.result = mapped(self.result, visit)
        self.rewritten = [  # inputs that a recorded write gave a new history
            recorder.value_of(recorder.tensors[value])
            for value in recorder.inputs
            if value in recorder.written
            and (x := recorder.tensors[value])._grad_fn is not recorder.histories[x]["_grad_fn"]
        ]
        self.rewritten_at = [recorder.inputs.index(recorder.owners[value]) for value in self.rewritten]

    def differentiate(
        self,
        recorder: Recorder,
        lowering: Lowering,
        forward: Program,
        edges: dict[Value, Edge],
        first_node: int,
    ) -> None:
        boundaries = {edge: Boundary(recorder.tensors[value]) for value, edge in edges.items()}
        if len(boundaries) < len(edges):
            raise cannot("two inputs that have one history", "Pass a clone() of one of them.")
        outputs = [recorder.tensors[value] for value in self.differentiable]
        interior = Interior(outputs, boundaries, first_node)
        wanted = {
            value: boundaries[edge] for value, edge in edges.items() if boundaries[edge] in interior.nodes
        }
        self.wanted = [self.positions[value] for value in wanted]
        reached = map(interior.reached_from, range(len(outputs)))
        self.reaches = [[boundary in nodes for boundary in wanted.values()] for nodes in reached]
        visible = {*forward.inputs, *forward.outputs}
        owners = {recorder.owners[recorder.value_of(x)] for x in interior.saved() if recorder.knows(x)}
        self.kept = [b for owner in owners if (b := lowering.buffers.get(owner)) in visible]

        start, known = len(recorder.steps), set(recorder.tensors)
        names = [f"grad{n}" for n in range(len(outputs))] if len(outputs) > 1 else ["grad"]
        seeds = [new_seed(y, name, recorder) for y, name in zip(outputs, names)]
        try:
            interior.run_backward([recorder.tensors[seed] for seed in seeds], recorder)
            recorder.check_draws()
        except Exception as error:
            self.backward_error = error.with_traceback(None)
            return
        grads = [recorder.value_of(boundary.grad) for boundary in wanted.values()]
        found = [grad for grad in grads if grad is not None]
        steps = [step for step in recorder.steps[:start] if step.op.is_view] + recorder.steps[start:]
        graph = graph_of(recorder, seeds, steps, found)
        needed = [x for step in graph.steps for x in step.inputs if isinstance(x, Value) and x in known]
        made_here = {y for step in graph.steps for y in step.outputs}
        saved = dict.fromkeys(x for x in needed if x not in made_here and x not in graph.captured)
        self.backward_graph = replace(graph, inputs=(*seeds, *saved))

        self.seeds = list(map(lowering.add_input, seeds))
        before = {*forward.inputs, *forward.buffers()}
        steps = lowering.lower(graph.steps)
        results = [lowering.own_buffer(grad) for grad in found]
        self.gradients: list[Region | None] = [
            grad and lowering.region_of(grad)._replace(strides=grad.geometry.strides) for grad in grads
        ]
        program = Program("backward", [], steps + lowering.take_steps(), list(dict.fromkeys(results)))
        program = drop_unused(merge_repeats(drop_unused(program)))
        used = dict.fromkeys([*program.buffers(), *results])
        self.saved = [b for b in used if b in before and b.constant is None]
        self.backward = Pass(replace(program, inputs=self.seeds + self.saved), self.backend)
        self.variants = {(True,) * len(seeds): self.backward}

    def backward_for(self, given: tuple[bool, ...]) -> Pass:
        """The backward pass for when just these outputs have a gradient."""
        if given not in self.variants:
            assert self.backward is not None
            missing = {seed for seed, is_given in zip(self.seeds, given) if not is_given}
            program = without_gradients(self.backward.lowered, self.seeds, missing)
            self.variants[given] = Pass(drop_unused(program), self.backend)
        return self.variants[given]

    def find_effects(self, recorder: Recorder) -> None:
        """How far each written input's version moves, and which inputs must not move in their storage."""
        self.writes: list[tuple[int, int, int]] = []
        for position, (value, before) in enumerate(zip(recorder.inputs, recorder.counts)):
            if value in recorder.written:
                counter = recorder.tensors[value]._counter
                self.writes.append((position, counter.version - before[0], counter.updates - before[1]))
        pinned = {recorder.owners[step.inputs[0]] for step in self.graph.steps if step.op is AsStrided}
        self.offsets = [(self.positions[v], v.geometry.offset) for v in pinned if v in self.positions]


def graph_of(recorder: Recorder, inputs: list[Value], steps: list[Step], outputs: list[Value]) -> Graph:
    graph = remove_dead_code(Graph(tuple(inputs), recorder.captured, steps, tuple(outputs), True))
    used = {*graph.outputs, *(x for step in graph.steps for x in step.inputs if isinstance(x, Value))}
    captured: dict[Value, Tensor] = {value: wrap(recorder.constant(value)) for value in graph.captured}
    return replace(graph, inputs=tuple(x for x in inputs if x in used), captured=captured)
