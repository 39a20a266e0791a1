"""Passes over primitives. Inside the operators there is more dead and repeated work than between them."""

from __future__ import annotations

import functools
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from edugrad.compiler import runtime
from edugrad.compiler.program import Buffer, Call, Primitive, Program, Region, with_buffers


def simplify(program: Program) -> Program:
    return drop_unused(merge_repeats(drop_unused(program)))


def drop_unused(program: Program) -> Program:
    """Keep the steps that lead to an output, write to an input, or have some other effect."""
    needed, kept = set(program.outputs), []
    for step in reversed(program.steps):
        if step.has_effect or any(y.buffer in needed or y.buffer.is_input for y in step.writes):
            kept.append(step)
            needed.update(x.buffer for x in step.reads)
    return replace(program, steps=kept[::-1])


def merge_repeats(program: Program) -> Program:
    """Where a primitive repeats an earlier one, use the earlier one's buffer."""
    writers = Counter(y.buffer for step in program.steps for y in step.writes)
    versions: Counter[Buffer] = Counter()  # a buffer that has been written to since is another input
    outputs, kept = set(program.outputs), []
    renamed: dict[Buffer, Buffer] = {}
    first: dict[object, Buffer] = {}
    for step in program.steps:
        step = with_buffers(step, renamed)
        if isinstance(step, Primitive) and step.output.fills_buffer:
            buffer = step.output.buffer
            if writers[buffer] == 1 and buffer not in outputs and not buffer.is_input:
                earlier = first.setdefault(_fingerprint(step, versions), buffer)
                if earlier is not buffer:
                    renamed[buffer] = earlier
                    continue
        versions.update(y.buffer for y in step.writes)
        kept.append(step)
    return replace(program, steps=kept)


def _fingerprint(step: Primitive, versions: Counter[Buffer]) -> object:
    inputs = tuple((x, versions[x.buffer]) if isinstance(x, Region) else repr(x) for x in step.inputs)
    return step.name, inputs, step.axes, step.output[1:], step.output.dtype


def without_gradients(backward: Program, seeds: list[Buffer], missing: set[Buffer]) -> Program:
    """The backward pass when some outputs have no gradient. What only they lead to is 0, not `0 * inf`."""
    sources = {seed: {seed} for seed in seeds}  # the seeds that each buffer depends on
    steps: list[Any] = [_zeros(seed.whole) for seed in seeds if seed in missing]
    for step in backward.steps:
        found = set().union(*(sources.get(x.buffer, ()) for x in step.reads))
        if not found or not found <= missing:
            steps.append(step)
        elif isinstance(step, Call):
            steps += [] if step.in_place else map(_zeros, step.outputs)
        elif step.name != "add_at":
            steps.append(Primitive("copy", (np.zeros((), step.output.dtype)[()],), step.output))
        for y in step.writes:
            sources[y.buffer] = found | sources.get(y.buffer, set())
    inputs = [buffer for buffer in backward.inputs if buffer not in missing]
    return replace(backward, inputs=inputs, steps=steps)


def _zeros(output: Region) -> Call:
    buffer = output.buffer
    run = functools.partial(runtime.zeros, buffer.geometry, buffer.dtype, buffer.device)
    return Call("zeros", run, (), (buffer.whole,))
