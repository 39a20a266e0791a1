"""How each tensor that a function returns is come by at a later call."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from edugrad.compiler.recorder import Recorder
from edugrad.compiler.refusals import cannot
from edugrad.compiler.results import mapped
from edugrad.compiler.static_graph import Step, Value


class Outputs:
    """Each is an input, or is `made` by the compiled code, or is a view of one of those.

    The views are taken again at each call, by the dispatcher, so that autograd knows them for views.
    """

    def __init__(self, recorder: Recorder, result: Any) -> None:
        traced = mapped(result, recorder.value_of)
        self.returned: list[Value] = []
        mapped(traced, self.returned.append)
        self.made: list[Value] = []
        self.view_steps: list[Step] = []
        tensors, inputs = recorder.tensors, {recorder.tensors[value]: value for value in recorder.inputs}
        makers = {y: step for step in recorder.steps for y in step.outputs}

        def follow(value: Value) -> Value:
            step = makers.get(value)
            if step is not None and step.in_place:  # a new Value, but the same tensor
                return follow(step.inputs[0])
            if step is not None and step.op.is_view and step.op.tracks_base:
                if not any(step.outputs == each.outputs for each in self.view_steps):
                    self.view_steps.append(replace(step, inputs=(follow(step.inputs[0]),)))
                return value
            if tensors[value]._array is not recorder.arrays[value]:
                raise cannot("a view of a tensor whose shape or .data it then changes", "Write t() for t_().")
            if tensors[value] in inputs:
                return inputs[tensors[value]]
            if (latest := recorder.value_of(tensors[value])) not in self.made:
                self.made.append(latest)
            return latest

        self.result = mapped(traced, follow)
        self.rewritten = {  # the inputs to which a recorded write gave a new history, with their positions
            recorder.value_of(x): position
            for position, (x, value) in enumerate(inputs.items())
            if value in recorder.written and x._grad_fn is not recorder.histories[x]["_grad_fn"]
        }
        self.differentiable = [y for y in (*self.made, *self.rewritten) if tensors[y].grad_fn is not None]
        if any(tensors[y].requires_grad and tensors[y].is_leaf for y in self.made):
            raise cannot("a result that is a new leaf", "Call requires_grad_() outside the function.")
