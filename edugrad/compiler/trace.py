"""One trace of a function, from its operators to source that runs."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Any

from edugrad import layout
from edugrad.compiler.backends import Pass
from edugrad.compiler.differentiating import Interior
from edugrad.compiler.lowering import Lowering
from edugrad.compiler.outputs import Outputs
from edugrad.compiler.program import Buffer, Program, number_buffers
from edugrad.compiler.recorder import Recorder
from edugrad.compiler.simplifying import drop_unused, simplify, without_gradients
from edugrad.compiler.static_graph import Graph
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

    def __init__(self, recorder: Recorder, result: Any, backend: str) -> None:
        self.backend, self.reason, self.calls = backend, "", 0
        self.positions = {value: position for position, value in enumerate(recorder.inputs)}
        self.outputs = outputs = Outputs(recorder, result)
        self.graph = recorder.graph(recorder.inputs, recorder.steps, [*outputs.returned, *outputs.rewritten])
        self._note_effects(recorder)

        lowering = Lowering(recorder)
        inputs = {lowering.add_input(value): position for value, position in self.positions.items()}
        # All the steps, since a custom Function may have saved a result that no output needs.
        forward, self.regions = lowering.program("forward", list(inputs), recorder.steps, outputs.made)
        self.saved: list[Buffer] = []  # what the compiled backward pass reads
        self.kept: list[Buffer] = []  # the inputs and outputs that eager's would have saved
        backward = self._differentiate(recorder, lowering, forward) if outputs.differentiable else None

        results = dict.fromkeys(forward.outputs + self.saved)
        forward = simplify(replace(forward, outputs=[buffer for buffer in results if not buffer.is_input]))
        used = {*forward.buffers(), *results, *self.kept}
        self.sources = {buffer: position for buffer, position in inputs.items() if buffer in used}
        number_buffers([forward] if backward is None else [forward, backward])
        self.forward = Pass(replace(forward, inputs=list(self.sources)), backend)
        if backward is not None:
            self.backward = Pass(backward, backend)
            self._variants = {(True,) * len(self.seeds): self.backward}

    @property
    def source(self) -> str:
        """The generated Python of both passes."""
        return self.forward.source + ("" if self.backward is None else "\n\n" + self.backward.source)

    def backward_for(self, given: tuple[bool, ...]) -> Pass:
        """The backward pass for when just these outputs have a gradient."""
        if given not in self._variants:
            assert self.backward is not None
            missing = {seed for seed, is_given in zip(self.seeds, given) if not is_given}
            program = without_gradients(self.backward.lowered, self.seeds, missing)
            self._variants[given] = Pass(drop_unused(program), self.backend)
        return self._variants[given]

    def __repr__(self) -> str:
        return f"<trace that has run {self.calls} time{'s' * (self.calls != 1)}: {self.reason}>"

    def _note_effects(self, recorder: Recorder) -> None:
        """How far each written input's version moves, and which inputs must not move in their storage."""
        self.has_functions = recorder.has_functions
        self.writes: list[tuple[int, int, int]] = []
        for (value, position), (version, updates) in zip(self.positions.items(), recorder.counts):
            if value in recorder.written:
                counter = recorder.tensors[value]._counter
                self.writes.append((position, counter.version - version, counter.updates - updates))
        pinned = {recorder.owners[step.inputs[0]] for step in self.graph.steps if step.op is AsStrided}
        self.offsets = [(self.positions[x], x.geometry.offset) for x in pinned if x in self.positions]

    def _differentiate(self, recorder: Recorder, lowering: Lowering, forward: Program) -> Program | None:
        interior = Interior(recorder, self.outputs.differentiable)
        self.wanted = [self.positions[value] for value in interior.wanted]
        self.reaches = interior.reaches()
        visible = {*forward.inputs, *forward.outputs}
        self.kept = [buffer for x in interior.saved() if (buffer := lowering.buffers.get(x)) in visible]
        try:
            graph, grads = interior.trace_backward()
        except Exception as error:
            self.backward_error = error.with_traceback(None)
            return None
        self.backward_graph = graph
        self.seeds = list(map(lowering.add_input, interior.seeds))
        backward, regions = lowering.program("backward", self.seeds, graph.steps, list(graph.outputs))
        by_value = dict(zip(graph.outputs, regions))
        self.gradients = [None if grad is None else by_value[grad] for grad in grads]
        backward, earlier = simplify(backward), {*forward.inputs, *forward.buffers()}
        used = dict.fromkeys([*backward.buffers(), *backward.outputs])
        self.saved = [buffer for buffer in used if buffer in earlier and buffer.constant is None]
        uses = Counter([*(x.buffer for x in regions), *self.seeds, *self.saved])
        self.spare = [  # the gradients that have a new, contiguous buffer to themselves
            index
            for index, x in enumerate(self.gradients)
            if x and uses[x.buffer] == 1 and x.fills_buffer and layout.is_contiguous(x.geometry)
        ]
        return replace(backward, inputs=self.seeds + self.saved)
