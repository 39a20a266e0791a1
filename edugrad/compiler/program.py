"""What operators are lowered to: a list of small steps that read and write regions of buffers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from edugrad import backend, layout
from edugrad.backend import Array
from edugrad.layout import Geometry
from edugrad.shapes import Shape

REDUCTIONS = ("sum", "max", "min")


@dataclass(eq=False)
class Buffer:
    """The memory of one array. Its name becomes a variable of the generated source."""

    name: str
    dtype: np.dtype[Any]
    geometry: Geometry
    device: backend.device = backend.CPU
    constant: Array | None = None  # its elements, if they are known now
    is_input: bool = False

    @property
    def length(self) -> int:
        """How many slots it has."""
        return layout.extent(self.geometry)

    @property
    def whole(self) -> Region:
        """All of it, in its own shape."""
        return region(self, self.geometry)

    def __repr__(self) -> str:
        return self.name


class Region(NamedTuple):
    """Some elements of a buffer. A view operator leaves no step behind: it only makes another region."""

    buffer: Buffer
    shape: Shape
    strides: Shape
    offset: int

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.shape, self.strides, self.offset)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.buffer.dtype

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def fills_buffer(self) -> bool:
        return self.size == self.buffer.length and layout.is_dense(self.geometry)

    def __repr__(self) -> str:
        return self.buffer.name if self == self.buffer.whole else f"view({self.buffer.name})"


def region(buffer: Buffer, geometry: Geometry) -> Region:
    """Strides along a size of 1 are set to 0, so that regions with the same elements are equal."""
    shape, strides, offset = geometry
    return Region(buffer, tuple(shape), tuple(s if n > 1 else 0 for n, s in zip(shape, strides)), offset)


@dataclass(frozen=True, eq=False)
class Primitive:
    """One of NumPy's functions, such as `multiply`, `sum` or `matmul`. An input is a region or a number."""

    name: str
    inputs: tuple[Any, ...]
    output: Region
    axes: Shape = ()  # those that a reduction runs along. The output keeps them, with size 1

    has_effect = False

    @property
    def reads(self) -> list[Region]:
        return [x for x in self.inputs if isinstance(x, Region)]

    @property
    def writes(self) -> list[Region]:
        return [self.output]

    def __repr__(self) -> str:
        arguments = [*map(str, self.inputs), *([f"axis={self.axes}"] if self.axes else [])]
        return f"{self.output} = {self.name}({', '.join(arguments)})"


@dataclass(frozen=True, eq=False)
class Call:
    """An operator that could not be lowered, or a check of values. It runs as it does without `jit`."""

    name: str
    run: Callable[..., Any]  # takes an array or a number for each input, and returns a list of arrays
    inputs: tuple[Any, ...]
    outputs: tuple[Region, ...]
    in_place: bool = False
    has_effect: bool = False  # it draws random numbers, or is there to raise

    @property
    def reads(self) -> list[Region]:
        return [x for x in self.inputs if isinstance(x, Region)]

    @property
    def writes(self) -> list[Region]:
        return list(self.outputs)

    def __repr__(self) -> str:
        results = ", ".join(map(str, self.outputs))
        return f"{results}{' = ' * bool(results)}{self.name}({', '.join(map(str, self.inputs))})"


@dataclass(eq=False)
class Loop:
    """Primitives that run together, in one pass over their elements."""

    shape: Shape
    primitives: list[Primitive]  # as they were before fusion
    body: list[Primitive]  # the same, with every region in the loop's own shape
    local: set[Buffer] = field(default_factory=set)  # these never leave the loop, so they need no memory

    has_effect = False

    @property
    def reads(self) -> list[Region]:
        return [x for each in self.body for x in each.reads if x.buffer not in self.local]

    @property
    def writes(self) -> list[Region]:
        return [each.output for each in self.body if each.output.buffer not in self.local]

    def __repr__(self) -> str:
        return "\n".join([f"loop over {prod(self.shape)} elements:", *(f"    {p}" for p in self.primitives)])


Instruction: TypeAlias = Primitive | Call | Loop


@dataclass(frozen=True, eq=False, repr=False)
class Program:
    """One pass, forward or backward. Print it to see its steps."""

    name: str
    inputs: list[Buffer]
    steps: list[Any]
    outputs: list[Buffer]

    def buffers(self) -> Iterator[Buffer]:
        """Every buffer that a step reads or writes in memory, once for each use."""
        return (x.buffer for step in self.steps for x in (*step.reads, *step.writes))

    def __repr__(self) -> str:
        body = [f"    {line}" for step in self.steps for line in repr(step).splitlines()]
        header = f"{self.name}({', '.join(map(str, self.inputs))}):"
        return "\n".join([header, *body, f"    return {', '.join(map(str, self.outputs))}"])


def number_buffers(programs: list[Program]) -> None:
    """Name the buffers that are left t1, t2 and so on, in the order of their first use."""
    used = dict.fromkeys(buffer for program in programs for buffer in program.buffers())
    for number, buffer in enumerate((buffer for buffer in used if not buffer.is_input), 1):
        buffer.name = f"t{number}"
    for buffer in (buffer for program in programs for buffer in program.outputs):
        if buffer not in used and not buffer.is_input:  # nothing has written to it
            buffer.name += "_empty"


def with_buffers(step: Any, renamed: dict[Buffer, Buffer]) -> Any:
    """The same step, reading other buffers."""
    inputs = tuple(
        x._replace(buffer=renamed[x.buffer]) if isinstance(x, Region) and x.buffer in renamed else x
        for x in step.inputs
    )
    return replace(step, inputs=inputs)
