"""From operators to primitives. No operator has a second formula: its own `forward` runs on symbols."""

from __future__ import annotations

import functools
import keyword
import re
from typing import Any

import numpy as np

from edugrad import backend, layout
from edugrad.backend import Array
from edugrad.compiler import runtime
from edugrad.compiler.program import Buffer, Call, Primitive, Program, Region, region
from edugrad.compiler.recorder import Check, Recorder
from edugrad.compiler.refusals import cannot
from edugrad.compiler.static_graph import Step, Value
from edugrad.compiler.symbolic import MOST_FOLDED, Memory, Recording, Symbol, Unsupported
from edugrad.errors import quiet
from edugrad.layout import Geometry

GENERATED_NAME = re.compile(
    r"[tvi]\d+|(loop|call)_\w+|np|flat|view|empty|nan|inf|erf|\w*(float|int)\d+|bool_"
)


class Lowering:
    """Turns the steps of a trace into primitives, and knows which buffer holds each storage now."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder, self.recording = recorder, Recording()
        self.buffers: dict[Value, Buffer] = {}  # by the Value that owns the storage
        self.names: set[str] = set()

    def program(
        self, name: str, inputs: list[Buffer], steps: list[Step], outputs: list[Value]
    ) -> tuple[Program, list[Region]]:
        """The steps as primitives, and where in its buffer each output lies."""
        self.recording.steps = []
        for step in steps:
            if not step.op.is_view and not self.try_primitives(step):
                self.keep_as_call(step)
        buffers = list(dict.fromkeys(map(self.own_buffer, outputs)))
        regions = [self.region_of(y)._replace(strides=y.geometry.strides) for y in outputs]
        return Program(name, inputs, self.recording.steps, buffers), regions

    # Buffers

    def add_input(self, value: Value) -> Buffer:
        name = "_".join(re.findall(r"[A-Za-z0-9]+", value.name))
        name = name if name.isidentifier() and not keyword.iskeyword(name) else f"in_{name}"
        while name in self.names or GENERATED_NAME.fullmatch(name):
            name = f"in_{name}"
        self.names.add(name)
        buffer = self.buffers[value] = self.buffer_like(value)
        buffer.name, buffer.is_input = name, True
        return buffer

    def buffer_like(self, value: Value) -> Buffer:
        array, geometry = self.recorder.arrays[value], value.geometry._replace(offset=0)
        return self.recording.new_buffer(array.dtype, geometry, backend.device_of(array))

    def buffer_of(self, value: Value) -> Buffer:
        owner = self.recorder.owners[value]
        if owner not in self.buffers:
            self.buffers[owner] = self.constant(owner)
        return self.buffers[owner]

    def constant(self, value: Value) -> Buffer:
        assert value in self.recorder.captured
        buffer, array = self.buffer_like(value), self.recorder.constant(value)
        if buffer.device == backend.CPU and array.size > MOST_FOLDED and _is_uniform(array):
            self.recording.steps.append(Primitive("copy", (array.flat[0],), buffer.whole))
        else:
            buffer.constant = array
        return buffer

    def region_of(self, value: Value) -> Region:
        buffer, (shape, strides, offset) = self.buffer_of(value), value.geometry
        start = 0 if 0 in shape else offset - self.recorder.owners[value].geometry.offset
        if start < 0 or layout.extent(geometry := Geometry(shape, strides, start)) > buffer.length:
            raise cannot("an as_strided() that reaches outside its input", "Pass in the whole tensor.")
        return region(buffer, geometry)

    def own_buffer(self, value: Value) -> Buffer:
        """The buffer behind a Value, copied first if it is a constant, which every call shares."""
        old = self.buffer_of(value)
        if old.constant is None:
            return old
        new = self.buffers[self.recorder.owners[value]] = self.buffer_like(self.recorder.owners[value])
        self.recording.steps.append(Call("copy", runtime.copy, (old.whole,), (new.whole,)))
        return new

    # Steps

    def try_primitives(self, step: Step) -> bool:
        """Run the operator's kernel on symbols. If that fails, leave no trace of the attempt."""
        values = [x for x in step.inputs if isinstance(x, Value)]
        on_cpu = all(self.region_of(x).buffer.device == backend.CPU for x in values)
        if "generator" in step.options or len(step.outputs) != 1 or not on_cpu:
            return False
        start = len(self.recording.steps)
        try:
            self.buffers.update(quiet().run(self.run_on_symbols, step))
        except Exception:  # the kernel has just run on real arrays, so the fault is the symbols'
            del self.recording.steps[start:]
            return False
        return True

    def run_on_symbols(self, step: Step) -> dict[Value, Buffer]:
        """What the dispatcher does, on symbols. Returns the storages that have a new buffer."""
        memories: dict[Value, Memory] = {}
        given = [self.operand(x, memories) for x in step.inputs]
        op, (output,), arrays = step.op, step.outputs, step.op.promote(list(given))
        if step.in_place and op.forward_in_place is not None and arrays[0] is given[0]:
            op.forward_in_place(*arrays, **step.options)
        elif step.in_place:
            given[0][...] = op.forward(*arrays, **step.options)
        else:
            result = self.recording.asarray(op.forward(*arrays, **step.options))
            return {output: self.as_traced(result, output, memories)}
        return {owner: memory.buffer for owner, memory in memories.items()}

    def operand(self, x: Any, memories: dict[Value, Memory]) -> Any:
        if isinstance(x, np.ndarray):
            raise Unsupported("an operand that NumPy promotes by its own rules")
        if not isinstance(x, Value):
            return x.item() if isinstance(x, np.generic) else x
        found, owner = self.region_of(x), self.recorder.owners[x]
        if owner not in memories:
            buffer = found.buffer
            known = buffer.constant is not None
            flat = runtime.flat(buffer.constant).copy() if known else np.zeros(buffer.length, buffer.dtype)
            memories[owner] = Memory(buffer, flat)
        example = backend.strided_view(memories[owner].example, x.geometry._replace(offset=found.offset))
        return Symbol(self.recording, memories[owner], example)

    def as_traced(self, result: Symbol, output: Value, memories: dict[Value, Memory]) -> Buffer:
        """A buffer of the result's own, with the strides that the dispatcher gave it."""
        wanted = self.buffer_like(output)
        if (result.shape, result.dtype, backend.CPU) != (wanted.geometry.shape, wanted.dtype, wanted.device):
            raise Unsupported("the dispatcher did more than run the kernel")
        found = result.region
        if found[1:] == wanted.whole[1:] and found.fills_buffer and result.memory not in memories.values():
            return found.buffer
        self.recording.steps.append(Primitive("copy", (found,), wanted.whole))
        return wanted

    def keep_as_call(self, step: Step) -> None:
        if step.in_place:
            self.own_buffer(step.inputs[0])
        given = (runtime.Plain(x) if isinstance(x, np.ndarray) else x for x in step.inputs)
        inputs: Any = tuple(self.region_of(x) if isinstance(x, Value) else x for x in given)
        if step.op is Check:
            call = Call(
                "check", functools.partial(runtime.check, **step.options), inputs, (), has_effect=True
            )
        elif step.in_place:
            run: Any = functools.partial(runtime.write, step.op, step.options)
            call = Call(step.name, run, inputs, inputs[:1], True, step.has_effect)
        else:
            self.buffers.update({y: self.buffer_like(y) for y in step.outputs})
            run = functools.partial(runtime.call, step.op, step.options, [y.geometry for y in step.outputs])
            call = Call(
                step.name, run, inputs, tuple(map(self.region_of, step.outputs)), False, step.has_effect
            )
        self.recording.steps.append(call)


def _is_uniform(array: Array) -> bool:
    if array.dtype.kind not in "biuf" or array.dtype == np.float16:
        return False
    bits = array.view(f"u{array.itemsize}")
    return bool((bits == bits.flat[0]).all())
