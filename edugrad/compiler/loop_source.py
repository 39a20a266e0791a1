"""A fused loop as Python source, which numba can compile. Sizes and strides are written in as numbers."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from edugrad.compiler.formulas import FORMULAS
from edugrad.compiler.fusion import table_of
from edugrad.compiler.program import REDUCTIONS, Buffer, Loop, Primitive, Region

COMBINE = {"sum": "plus", "max": "larger", "min": "smaller"}
LONGEST_SUM = 1024  # more float32 numbers than this are added up in float64, as eager's are


def type_name(dtype: np.dtype[Any]) -> str:
    return "bool_" if dtype.kind == "b" else dtype.name


def literal(number: Any) -> str:
    """Without its dtype, 0.5 would be a float64, and so would everything that it touched."""
    return f"{type_name(number.dtype)}({number!s})"


class LoopWriter:
    """Arrays are flat, and named by position. So two loops that do the same work have the same text."""

    def __init__(self, loop: Loop) -> None:
        self.loop, self.depth = loop, len(loop.shape)
        self.starts: dict[Buffer, int] = {}  # each array is passed from the first slot that the loop uses
        for x in (*loop.reads, *loop.writes):
            self.starts[x.buffer] = min(x.offset, self.starts.get(x.buffer, x.offset))
        written = {y.buffer for y in loop.writes}
        groups = {
            "in": [b for b in self.starts if b not in written],
            "out": [b for b in self.starts if b in written],
        }
        self.arrays = {b: f"{role}{n}" for role, group in groups.items() for n, b in enumerate(group)}
        self.before: list[list[str]] = [[] for _ in range(self.depth + 1)]  # lines, by depth of nesting
        self.after: list[list[str]] = [[] for _ in range(self.depth + 1)]
        self.variables: dict[Region, str] = {}
        self.count = 0
        for primitive in loop.body:
            self.write(primitive)

    @property
    def is_short(self) -> bool:
        """Whether the innermost of several loops is better unrolled than vectorised as a loop."""
        inner, body = self.loop.shape[-1:], self.loop.body
        is_light = prod(inner) * len(body) <= 128 or any(map(table_of, body))
        return self.depth > 1 and prod(inner) <= 32 and is_light

    def text(self) -> str:
        """Everything after the function's name."""
        lines = [f"({', '.join(self.arrays.values())}):"]
        for depth in range(self.depth + 1):
            heading = [f"for i{depth} in range({self.loop.shape[depth]}):"] if depth < self.depth else []
            lines += ["    " * (depth + 1) + line for line in self.before[depth] + heading]
        for depth in reversed(range(self.depth + 1)):
            lines += ["    " * (depth + 1) + line for line in self.after[depth]]
        return "\n".join(lines)

    def element(self, x: Region) -> str:
        terms = [
            f"i{dim}" + (f" * {stride}" if stride > 1 else "")
            for dim, stride in enumerate(x.strides)
            if stride
        ]
        offset = x.offset - self.starts[x.buffer]
        return f"{self.arrays[x.buffer]}[{' + '.join(terms + [str(offset)] * bool(offset)) or 0}]"

    def assign(self, expression: str, depth: int | None = None) -> str:
        self.count += 1
        self.before[self.depth if depth is None else depth].append(f"v{self.count} = {expression}")
        return f"v{self.count}"

    def operand(self, x: Any) -> str:
        if not isinstance(x, Region):
            return literal(x)
        if x not in self.variables:
            self.variables[x] = self.assign(self.element(x))
        return self.variables[x]

    def write(self, primitive: Primitive) -> None:
        output, inside = primitive.output, self.before[self.depth]
        if primitive.name in REDUCTIONS:
            return self.write_reduction(primitive)
        if primitive.name == "add_at":
            slot, value = self.looked_up(output, primitive.inputs[0]), self.operand(primitive.inputs[1])
            return inside.append(f"{slot} += {value}")
        result = self.expression(primitive)
        self.variables[output] = result if result.isidentifier() else self.assign(result)
        if output.buffer not in self.loop.local:
            inside.append(f"{self.element(output)} = {self.variables[output]}")

    def expression(self, primitive: Primitive) -> str:
        if primitive.name == "take":
            return self.looked_up(table_of(primitive), primitive.inputs[1])
        dtype, source = primitive.output.dtype, primitive.inputs[-1].dtype
        names = {"dtype": type_name(dtype), "source": type_name(source)}
        text = FORMULAS[primitive.name].format(*map(self.operand, primitive.inputs), **names)
        is_cast = primitive.name == "copy" and source != dtype
        widens = dtype.kind in "iu" or (
            source.kind == "b" and primitive.name in ("add", "multiply", "square")
        )
        return f"{type_name(dtype)}({text})" if is_cast or (widens and primitive.name != "copy") else text

    def looked_up(self, table: Region, index: Any) -> str:
        """Nothing checks bounds in a compiled loop. `within` keeps even a wrong index inside the table."""
        (length,), (stride,), offset = table.shape, table.strides, table.offset - self.starts[table.buffer]
        slot = f"within({self.operand(index)}, {length})" + (f" * {stride}" if stride != 1 else "")
        return f"{self.arrays[table.buffer]}[{slot}{f' + {offset}' if offset else ''}]"

    def write_reduction(self, primitive: Primitive) -> None:
        """A variable collects along the innermost dimensions. Along any others, the output itself does."""
        output, combine, shape = primitive.output, COMBINE[primitive.name], self.loop.shape
        value, array = self.operand(primitive.inputs[0]), self.arrays[output.buffer]
        depth = max((dim + 1 for dim, stride in enumerate(output.strides) if stride), default=0)
        passes = prod(size for size, stride in zip(shape[:depth], output.strides) if not stride)
        slot, dtype, source = self.element(output), output.dtype, primitive.inputs[0].dtype
        if depth < self.depth or passes == 1:
            wide = _collecting_dtype(primitive, prod(shape[depth:]))
            total = self.assign(literal(_start(primitive.name, wide)), depth)
            self.before[self.depth].append(f"{total} = {combine}({total}, {_cast(value, source, wide)})")
            value, source = total, wide
        if passes == 1:
            return self.after[depth].append(f"{slot} = {value}")
        wide, length = _collecting_dtype(primitive, passes), output.buffer.length
        if wide == dtype:
            self.before[0].append(f"{array}[:] = {literal(_start(primitive.name, dtype))}")
        else:
            totals = self.assign(f"np.zeros({length})", 0)
            self.after[0] += [f"for i0 in range({length}):", f"    {array}[i0] = {totals}[i0]"]
            slot = totals + slot.removeprefix(array)
        self.after[depth].append(f"{slot} = {combine}({slot}, {_cast(value, source, wide)})")


def _cast(value: str, source: np.dtype[Any], dtype: np.dtype[Any]) -> str:
    return value if source == dtype else f"{type_name(dtype)}({value})"


def _collecting_dtype(reduction: Primitive, count: int) -> np.dtype[Any]:
    dtype = reduction.output.dtype
    is_long_sum = reduction.name == "sum" and dtype.kind == "f" and count > LONGEST_SUM
    return np.dtype(np.float64) if is_long_sum else dtype


def _start(reduction: str, dtype: np.dtype[Any]) -> Any:
    """The number that changes nothing."""
    if reduction == "sum" or dtype.kind == "b":
        return dtype.type(reduction == "min")
    lowest, highest = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return dtype.type(lowest if reduction == "max" else highest)
