"""A compiled pass before and after fusion."""

from __future__ import annotations

from math import prod
from typing import Any

from edugrad.compiler.program import Buffer, Loop, Program
from edugrad.viz.draw.diagram import Arrow, Box, Diagram
from edugrad.viz.draw.drawing import Drawing, Look, Span, aside, code, legend
from edugrad.viz.draw.labels import counted, shorten
from edugrad.viz.draw.picture import Picture
from edugrad.viz.draw.style import BLUE, BLUE_TINT, GREEN, GREEN_TINT, LINE, MUTED, ORANGE, ORANGE_TINT, SHADE
from edugrad.viz.readers.backward_graph import MOST_NODES

EDGE, CONSTANT = Look(BLUE, BLUE_TINT, 2), Look(GREEN, GREEN_TINT)
STEP, LOOP = Look(LINE, SHADE), Look(ORANGE, ORANGE_TINT, 2)
MEANINGS = {EDGE: "input or output", CONSTANT: "constant", STEP: "a call of its own", LOOP: "one fused loop"}


def fusion(compiled: Any, backward: bool = False) -> Picture:
    """Draw what `jit` made of a function at its latest call: the primitives, and beside them the fused loops.

    Each arrow is an array in memory. With `backward=True`, it draws the backward pass.
    """
    trace = getattr(compiled, "trace", compiled)
    if not hasattr(trace, "backward_graph"):
        raise TypeError("fusion() draws what edugrad.compiler.jit returns. For a traced graph, use static()")
    chosen = trace.backward if backward else trace.forward
    if chosen is None:
        raise ValueError("There is no backward pass: call the function on a tensor that requires grad.")
    if len(chosen.lowered.steps) > MOST_NODES:
        raise ValueError(f"This pass has more than {MOST_NODES} steps, too many to draw. Print it instead.")
    drawing, used, lines = Drawing(), set(), []
    for program, title in ((chosen.lowered, "Before fusion"), (chosen.fused, "After fusion")):
        diagram, panel = _diagram(program), Drawing()
        arrays = {y.buffer for step in program.steps for y in step.writes}
        heading = f"{title}: {counted(len(program.steps), 'step')}, {counted(len(arrays), 'array')} written"
        panel.text(0, 9, Span(heading, bold=True))
        panel.append(diagram.draw(), gap=12)
        drawing.place(panel, drawing.width + 48 * bool(drawing.parts), 0)
        used |= {box.look for box in diagram.boxes}
        lines += [heading, repr(program)]
    drawing.append(legend([entry for entry in MEANINGS.items() if entry[0] in used]), gap=14)
    if LOOP in used:
        note = Drawing()
        note.text(0, 9, aside("In a loop, only the bold lines write to memory."))
        drawing.append(note, gap=8)
    return Picture(drawing, "\n".join(lines))


def _diagram(program: Program) -> Diagram:
    diagram = Diagram()
    writers: dict[Buffer, list[int]] = {}
    constants = [buffer for buffer in dict.fromkeys(program.buffers()) if buffer.constant is not None]
    for buffer in (*program.inputs, *constants):
        kind = f"{buffer.dtype.name}{list(buffer.geometry.shape)}"
        lines = [[code(shorten(buffer.name), bold=True)], [code(kind, MUTED, size=11)]]
        writers[buffer] = [diagram.add(Box(lines, EDGE if buffer.constant is None else CONSTANT))]

    def connect(buffers: list[Buffer], box: int) -> None:
        sources = dict.fromkeys(source for buffer in buffers for source in writers.get(buffer, ()))
        diagram.arrows += [Arrow(source, box) for source in sources]

    for step in program.steps:
        box = diagram.add(_box(step))
        connect([x.buffer for x in step.reads], box)
        for y in step.writes:
            writers[y.buffer] = [box] if y.fills_buffer else [*writers.get(y.buffer, ()), box]
    returned = shorten(f"return {', '.join(map(str, program.outputs))}", 36)
    connect(program.outputs, diagram.add(Box([[code(returned, bold=True)]], EDGE)))
    return diagram


def _box(step: Any) -> Box:
    if not isinstance(step, Loop):
        return Box([[code(shorten(repr(step), 44))]], STEP, radius=12)
    lines = [[aside(f"for each of {counted(prod(step.shape), 'element')}")]]
    for each in step.primitives:  # what never reaches memory is grey
        text = shorten(repr(each), 44)
        lines.append([code(text, MUTED) if each.output.buffer in step.local else code(text, bold=True)])
    return Box(lines, LOOP, radius=12)
