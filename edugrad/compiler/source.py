"""A program as the source of a Python function, which calls NumPy and the fused loops."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from edugrad import layout
from edugrad.compiler.formulas import INFIX
from edugrad.compiler.loop_source import LoopWriter, literal, type_name
from edugrad.compiler.program import REDUCTIONS, Buffer, Call, Loop, Primitive, Program, Region
from edugrad.shapes import Shape

WORTH_FREEING = 2**14  # elements. A smaller array may stay until the function returns


class SourceWriter:
    """Each buffer is a variable, which holds an array of the buffer's own shape and strides."""

    def __init__(self, program: Program, with_loops: bool) -> None:
        self.program, self.with_loops = program, with_loops
        self.loops: dict[str, tuple[str, bool]] = {}  # from a loop's text to its name and `is_short`
        self.objects: dict[str, Any] = {}  # the constants and kernels that the source names
        self.defined = set(program.inputs)
        steps = list(self.steps())
        last_use = {x.buffer: step for step in steps for x in (*step.reads, *step.writes)}
        self.body: list[str] = []
        for step in steps:
            self.write(step)
            self.free([x.buffer for x in (*step.reads, *step.writes) if last_use[x.buffer] is step])
        self.body.append(f"return [{', '.join(map(self.variable, program.outputs))}]")

    def steps(self) -> Iterator[Any]:
        """NumPy cannot fuse: without loops, their primitives run one after another."""
        for step in self.program.steps:
            yield from step.primitives if isinstance(step, Loop) and not self.with_loops else [step]

    def function(self) -> str:
        header = f"def {self.program.name}({', '.join(map(str, self.program.inputs))}):"
        return "\n".join([header, *(f"    {line}" for line in self.body)])

    def write(self, step: Any) -> None:
        if isinstance(step, Loop):
            self.write_loop(step)
        elif isinstance(step, Call):
            self.write_call(step)
        else:
            self.write_primitive(step)

    def free(self, buffers: list[Buffer]) -> None:
        large = [b for b in dict.fromkeys(buffers) if b.length >= WORTH_FREEING and b.constant is None]
        if names := [b.name for b in large if b not in self.program.outputs and b not in self.program.inputs]:
            self.body.append(f"del {', '.join(names)}")

    # Operands

    def variable(self, buffer: Buffer) -> str:
        if buffer.constant is not None:
            self.objects[buffer.name] = buffer.constant
        elif buffer not in self.defined:
            self.defined.add(buffer)
            shape, strides, _ = buffer.geometry
            is_plain = layout.is_contiguous(buffer.geometry)
            making = f"np.empty({shape}, " if is_plain else f"empty({shape}, {strides}, "
            self.body.append(f"{buffer} = {making}{type_name(buffer.dtype)})")
        return buffer.name

    def array(self, x: Region) -> str:
        name, whole = self.variable(x.buffer), x.buffer.whole
        if x == whole:
            return name
        if x == whole._replace(shape=whole.shape[::-1], strides=whole.strides[::-1]):
            return f"{name}.T"
        if x.fills_buffer and layout.is_contiguous(x.geometry) and layout.is_contiguous(whole.geometry):
            return f"{name}.reshape({x.shape})"
        return f"view({name}, {x.shape}, {x.strides}{f', {x.offset}' if x.offset else ''})"

    def operands(self, primitive: Primitive) -> list[str]:
        """A number beside an array of its dtype needs no dtype of its own."""
        is_condition = [primitive.name == "where", False, False]
        beside = {
            x.dtype for x, skip in zip(primitive.inputs, is_condition) if isinstance(x, Region) and not skip
        }
        return [
            self.array(x) if isinstance(x, Region) else str(x) if x.dtype in beside else literal(x)
            for x in primitive.inputs
        ]

    # Steps

    def write_loop(self, loop: Loop) -> None:
        writer = LoopWriter(loop)
        name, _ = self.loops.setdefault(writer.text(), (f"loop_{len(self.loops) + 1}", writer.is_short))
        self.body.append(
            f"{name}({', '.join(self.flat(each, writer.starts[each]) for each in writer.arrays)})"
        )

    def flat(self, buffer: Buffer, start: int) -> str:
        array = self.variable(buffer)
        if not layout.is_contiguous(buffer.geometry):
            array = f"flat({array})"
        elif len(buffer.geometry.shape) != 1:
            array = f"{array}.ravel()"
        return f"{array}[{start}:]" if start else array

    def write_call(self, call: Call) -> None:
        def named(prefix: str, value: Any) -> str:
            names = (f"call_{prefix}_{number}" for number in itertools.count(1))
            name = next(name for name in names if name not in self.objects)
            self.objects[name] = value
            return name

        arguments = [
            self.array(x)
            if isinstance(x, Region)
            else repr(x)
            if type(x) in (int, float, bool)
            else named("with", x)
            for x in call.inputs
        ]
        text = f"{named(call.name.strip('_'), call.run)}({', '.join(arguments)})"
        if call.outputs and not call.in_place:
            self.defined.update(y.buffer for y in call.outputs)
            text = f"[{', '.join(y.buffer.name for y in call.outputs)}] = {text}"
        self.body.append(text)

    def write_primitive(self, primitive: Primitive) -> None:
        output, operands = primitive.output, self.operands(primitive)
        if primitive.name == "add_at":
            self.body.append(f"np.add.at({self.array(output)}, {', '.join(operands)})")
        elif output.buffer not in self.defined and _makes_its_own_array(primitive):
            self.defined.add(output.buffer)
            text = _expression(primitive, operands)  # with no dimensions, NumPy would give a bare number
            self.body.append(f"{output.buffer} = {text if output.shape else f'np.asarray({text})'}")
        elif isinstance(getattr(np, primitive.name, None), np.ufunc):
            self.body.append(f"np.{primitive.name}({', '.join(operands)}, out={self.array(output)})")
        else:
            value = operands[0] if primitive.name == "copy" else _expression(primitive, operands)
            self.body.append(f"{self.array(output)}[...] = {value}")


def _expression(primitive: Primitive, operands: list[str]) -> str:
    name, dtype = primitive.name, type_name(primitive.output.dtype)
    if name in INFIX:
        return INFIX[name].format(*operands)
    if name in REDUCTIONS:
        names_dtype = name == "sum" and (dtype != primitive.inputs[0].dtype.name or "float" not in dtype)
        return f"{operands[0]}.{name}(axis={primitive.axes}, keepdims=True{f', dtype={dtype}' * names_dtype})"
    special = {
        "copy": '{}.astype({dtype}, order="C")',
        "bitcast": "{}.view({dtype}).copy()",
        "take": "{}.take({}, axis=0)",
        "matmul": "{} @ {}",
        "erf": "erf({})",
    }
    if name in special:
        return special[name].format(*operands, dtype=dtype)
    return f"np.{name}({', '.join(operands)})"


def _makes_its_own_array(primitive: Primitive) -> bool:
    """Whether NumPy, left to itself, gives the result just the shape and strides that its buffer has."""
    output, reads = primitive.output, primitive.reads
    if output != output.buffer.whole or not layout.is_contiguous(output.geometry):
        return False
    if primitive.name == "take" or (primitive.name == "matmul" and len(output.shape) <= 3):
        return True
    if primitive.name in ("copy", "bitcast"):
        return bool(reads) and reads[0].shape == output.shape
    if not all(_descends(x.strides) for x in reads) or primitive.name == "matmul":
        return False
    return primitive.name in REDUCTIONS or np.broadcast_shapes(*(x.shape for x in reads)) == output.shape


def _descends(strides: Shape) -> bool:
    return all(a >= b for a, b in itertools.pairwise(filter(None, strides)))
