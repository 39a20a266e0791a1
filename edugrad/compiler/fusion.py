"""Fusion: primitives that visit the same elements share one loop, and pass values on without memory."""

from __future__ import annotations

import itertools
import operator
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from math import prod
from typing import Any

from edugrad import layout
from edugrad.compiler.formulas import has_formula, is_slow
from edugrad.compiler.program import REDUCTIONS, Buffer, Loop, Primitive, Program, Region, region
from edugrad.layout import Geometry
from edugrad.shapes import Shape

LONGEST_LOOP = 48  # primitives. The time to compile grows faster than the length
FARTHEST_BACK = 12  # how many steps a primitive may move up, to join an earlier loop
SMALL = 4096  # elements. Up to here a call costs more than its work, so even a slow function gains by fusion


def fuse(program: Program) -> Program:
    """Put each primitive in an earlier loop if one can take it, and else in a new loop."""
    steps: list[Any] = []
    for step in program.steps:
        if not is_fusible(step):
            steps.append(step)
        elif not any(join(loop, step) for loop in reachable_loops(steps, step)):
            body = next(arrangements(step))
            steps.append(Loop(domain(body), [step], [body]))
    mark_locals(steps, program)
    return replace(program, steps=steps)


def is_fusible(step: Any) -> bool:
    """Pointwise primitives and reductions are. A matrix product is best left to BLAS."""
    if not isinstance(step, Primitive) or step.output.size == 0:
        return False
    if step.name in ("take", "add_at"):
        return len(table_of(step).shape) == 1
    if is_slow(step) and step.output.size > SMALL:
        return False
    return has_formula(step) or step.name in REDUCTIONS


def reachable_loops(steps: list[Any], primitive: Primitive) -> Iterator[Loop]:
    """The loops that a primitive could move up to, latest first. It cannot pass a step that it depends on."""
    mine = {x.buffer for x in primitive.reads}
    for distance, step in enumerate(reversed(steps[-FARTHEST_BACK:])):
        depends = depends_on(primitive, step)
        if isinstance(step, Loop) and (depends or not distance or mine & {x.buffer for x in step.reads}):
            yield step
        if depends or step.has_effect:
            return


def depends_on(primitive: Primitive, step: Any) -> bool:
    """Whether the order of the two matters: one writes a buffer that the other uses."""
    target, written = primitive.output.buffer, {y.buffer for y in step.writes}
    reads_result = any(x.buffer in written for x in primitive.reads)
    return reads_result or target in written or any(x.buffer is target for x in step.reads)


def join(loop: Loop, primitive: Primitive) -> bool:
    """Add a primitive to a loop, if there is an order of its dimensions in which that is safe."""
    if len(loop.body) >= LONGEST_LOOP:
        return False
    for body in arrangements(primitive, {y.buffer for y in loop.writes}):
        if (shape := common_shape(loop.shape, domain(body))) is not None:
            earlier = loop.body if shape == loop.shape else [split(each, shape) for each in loop.body]
            body = split(body, shape)
            if not any(clash(each, body) for each in earlier):
                loop.shape, loop.body = shape, [*earlier, body]
                loop.primitives.append(primitive)
                return True
    return False


def clash(first: Primitive, second: Primitive) -> bool:
    """In one loop, two primitives may share a written buffer only element by element."""
    for writer, other in ((first, second), (second, first)):
        for used in (*other.reads, other.output):
            if used.buffer is writer.output.buffer:
                unfinished = is_scattered(writer) or (used is other.output and is_scattered(other))
                if unfinished or used != writer.output or used is table_of(other):
                    return True
    return False


def is_scattered(primitive: Primitive) -> bool:
    """Its output is not complete until the loop has ended."""
    return primitive.name in REDUCTIONS or primitive.name == "add_at"


def table_of(primitive: Primitive) -> Any:
    """The region, if any, that a primitive reaches by index, and not in step with the loop."""
    return {"take": primitive.inputs[0], "add_at": primitive.output}.get(primitive.name)


def mark_locals(steps: list[Any], program: Program) -> None:
    users = Counter(buffer for step in steps for buffer in {x.buffer for x in (*step.reads, *step.writes)})
    users.update([*program.inputs, *program.outputs])
    for loop in steps:
        if isinstance(loop, Loop):
            loop.local = {p.output.buffer for p in loop.body if not is_scattered(p)}
            loop.local = {buffer for buffer in loop.local if users[buffer] == 1}


# The shape of a loop


def walked(primitive: Primitive) -> list[Region]:
    """The regions that move in step with the loop. The first is the one to follow through memory."""
    regions = [x for x in (primitive.output, *primitive.reads) if x is not table_of(primitive)]
    return regions[::-1] if primitive.name in REDUCTIONS else regions


def domain(primitive: Primitive) -> Shape:
    """The shape that a primitive loops over."""
    return walked(primitive)[0].shape


def changed(primitive: Primitive, change: Any) -> Primitive:
    """The same primitive, with `change` applied to the geometry of each region that the loop walks."""

    def new(x: Any) -> Any:
        is_walked = isinstance(x, Region) and x is not table_of(primitive)
        return region(x.buffer, change(x.geometry)) if is_walked else x

    return replace(primitive, inputs=tuple(map(new, primitive.inputs)), output=new(primitive.output))


def arrangements(primitive: Primitive, made_here: Collection[Buffer] = ()) -> Iterator[Primitive]:
    """The primitive as a loop: in its own memory order, or in that of an input that was just made."""
    shape = domain(primitive)
    spread = changed(primitive, lambda geometry: layout.expand(geometry, shape))
    own, *others = walked(spread)
    for leader in (own, *(x for x in others if x.buffer in made_here)):
        order = tuple(dim for dim in layout.memory_order(leader.geometry) if shape[dim] > 1)
        ordered = changed(spread, lambda geometry, order=order: layout.permute(geometry, order))
        yield merged(ordered)


def merged(primitive: Primitive) -> Primitive:
    """Make one dimension of two neighbours, wherever every region can walk both with one stride."""
    shape, regions = domain(primitive), walked(primitive)
    ends = [
        dim
        for dim in range(len(shape))
        if dim == len(shape) - 1
        or any(x.strides[dim] != x.strides[dim + 1] * shape[dim + 1] for x in regions)
    ]
    sizes = tuple(prod(shape[start + 1 : end + 1]) for start, end in zip([-1, *ends], ends))
    return changed(primitive, lambda g: Geometry(sizes, tuple(g.strides[end] for end in ends), g.offset))


def common_shape(a: Shape, b: Shape) -> Shape | None:
    """A shape that both can be split into, as (6, 4) and (2, 12) can into (2, 3, 4)."""
    if prod(a) != prod(b):
        return None
    cuts = sorted({1, *itertools.accumulate(a, operator.mul), *itertools.accumulate(b, operator.mul)})
    pairs = list(itertools.pairwise(cuts))
    return None if any(high % low for low, high in pairs) else tuple(high // low for low, high in pairs)


def split(primitive: Primitive, shape: Shape) -> Primitive:
    return primitive if domain(primitive) == shape else changed(primitive, lambda g: layout.view(g, shape))
