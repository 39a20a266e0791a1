"""The call that traces: run the function's Python once, and see what else it did besides its operators."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from edugrad._tensor import Tensor
from edugrad.autograd.saved import packing
from edugrad.compiler.guards import Path, Signature
from edugrad.compiler.reasons import name_of
from edugrad.compiler.recorder import Recorder
from edugrad.compiler.refusals import cannot
from edugrad.compiler.static_graph import Value
from edugrad.compiler.trace import Trace
from edugrad.compiler.tracer import warn
from edugrad.modes import modes, override


@contextmanager
def _unpacked() -> Iterator[None]:
    """The caller's saved-tensor hooks are for what the compiled code saves, and not for the trace."""
    outer, packing.hooks = packing.hooks, ()
    try:
        yield
    finally:
        packing.hooks = outer


class TracingCall:
    """`describe` gives the signature. It is asked again afterwards, to find Python's side effects."""

    def __init__(self, run: Callable[[], Any], before: Signature, describe: Callable[[], Signature]) -> None:
        dense = {x: name_of(path) for x, path in before.tensors.items()}
        if any(x.is_sparse for x in dense):
            raise cannot("a function that can reach a sparse tensor", "Call to_dense() on it first.")
        with override(observers=()):
            self.recorder = recorder = Recorder(dense, before.generators)
        hooks = self.hooks_on_inputs()
        try:  # a cast that autocast had cached would not be traced
            with (
                _unpacked(),
                override(observers=(recorder,), grad_enabled=modes.grad_enabled, autocast_cache=None),
            ):
                self.result = run()
            recorder.check_streams()
            recorder.check_seeds()
            if self.hooks_on_inputs() != hooks:
                raise cannot("a backward hook that it puts on an input", "Register the hook before the call.")
        except BaseException:
            self.undo()
            raise
        self.before, self.after = before, describe()

    def hooks_on_inputs(self) -> list[object]:
        nodes = [(node, output_nr) for node, output_nr in self.recorder.edges.values() if node is not None]
        return [
            (len((node.tensor_hooks or {}).get(nr, ())), nr in (node.retained or ())) for node, nr in nodes
        ]

    def undo(self) -> None:
        with override(observers=()):
            self.recorder.undo()

    def changes(self) -> dict[Path, tuple[Any, Any]]:
        """The facts that the function itself changed, as they were and as they are."""
        old, new = ({path: fact for path, *fact in each.facts} for each in (self.before, self.after))
        for value in self.recorder.inputs:
            path = self.before.tensors[x := self.recorder.tensors[value]]
            if value in self.recorder.written and x.requires_grad:  # that is the doing of an operator
                new[path] = old[path]
        return {path: (old.get(path), new.get(path)) for path in old | new if old.get(path) != new.get(path)}

    def has_set_up(self) -> bool:
        """Whether it did what is done only once: set a flag, fill a cache or alter an input."""
        recorder, changes = self.recorder, self.changes().values()
        is_flag = any(was and now and was[0] in (bool, type(None)) for was, now in changes)
        new = [x for x in self.after.tensors if x not in self.before.tensors]
        return is_flag or any(map(self.is_altered, recorder.inputs)) or any(map(self.is_fixed, new))

    def is_altered(self, value: Value) -> bool:
        """Whether something other than an operator has changed an input, as `.data =` or `detach_()` do."""
        recorder, x = self.recorder, self.recorder.tensors[value]
        is_flipped = x._requires_grad != recorder.histories[x]["_requires_grad"]
        return x._array is not recorder.arrays[value] or (is_flipped and value not in recorder.written)

    def is_fixed(self, x: Tensor) -> bool:
        """Whether a tensor that the function kept depends on none of its inputs."""
        recorder = self.recorder
        if not recorder.knows(x):
            return True
        varying = set(recorder.inputs)
        for step in recorder.steps:
            if any(recorder.owners[each] in varying for each in step.inputs if isinstance(each, Value)):
                varying.update(recorder.owners[y] for y in step.outputs)
        return recorder.owners[recorder.value_of(x)] not in varying

    def compile(self, backend: str) -> Trace:
        try:
            self.check_kept_tensors()
            with _unpacked(), override(observers=(), autocast={}):
                return Trace(self.recorder, self.result, backend)
        finally:
            self.undo()

    def check_kept_tensors(self) -> None:
        """An assignment is a side effect, and will not be repeated."""
        recorder = self.recorder
        read = {recorder.tensors[x] for step in recorder.steps for x in step.inputs if isinstance(x, Value)}
        for x, path in self.before.tensors.items():
            if x in read and self.after.tensors.get(x) != path:
                raise cannot(
                    f"an assignment to {name_of(path)}, which it also reads: later calls would not repeat it",
                    "Change the tensor in place, with copy_(), or return the new one.",
                )
        for x, path in self.after.tensors.items():
            if x not in self.before.tensors:
                warn(f"jit will not update {name_of(path)} at later calls. Return the tensor instead.")
