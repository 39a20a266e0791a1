"""Memory over a step, as a stack of the kinds, with the phases beneath and the peak marked."""

from __future__ import annotations

import math
from itertools import groupby, pairwise

import numpy as np

from edugrad.backend.out_of_memory import in_units
from edugrad.diagnose.memory_use import BACKWARD, FORWARD, OPTIMIZER, Use, total
from edugrad.diagnose.storages import KINDS
from edugrad.viz.draw.drawing import Drawing, Look, Span, aside
from edugrad.viz.draw.style import (
    BLUE,
    BLUE_TINT,
    GREEN,
    GREEN_TINT,
    INK,
    LINE,
    ORANGE,
    ORANGE_TINT,
    PURPLE,
    RULE,
)

COLOURS = dict(zip(KINDS, (BLUE, PURPLE, GREEN, ORANGE, LINE)))
TINTS = {FORWARD: ORANGE_TINT, BACKWARD: GREEN_TINT, OPTIMIZER: BLUE_TINT}
LEFT, TOP, HEIGHT, BAND = 62, 26, 180, 20


def chart(use: Use, width: int, ceiling: int) -> Drawing:
    """Time runs to the right, one operator after another. `ceiling` is the bytes at the top."""
    drawing, count, floor = Drawing(width), len(use.totals), TOP + HEIGHT
    # Were all operators equally wide, the optimizer's many small ones would fill half of the picture.
    work = np.array([total(tick.written) for tick in use.run.ticks], float)
    starts = np.concatenate([[0], (work + work.mean() / 2 + 1).cumsum()])
    starts *= (width - LEFT) / starts[-1]

    def x(time: int) -> float:
        return LEFT + float(starts[time])

    def y(nbytes: float) -> float:
        return floor - HEIGHT * nbytes / ceiling

    for nbytes, amount in _scale(ceiling):
        drawing.line((LEFT, y(nbytes)), (width, y(nbytes)), Look(RULE))
        drawing.text(LEFT - 8, y(nbytes), aside(amount), anchor="end")
    # Where operators share a column, it shows the fullest moment, so that no peak is lost.
    edges = sorted({count, *starts.searchsorted(np.arange(0, width - LEFT, 2)).tolist()})
    shown = [start + int(use.totals[start:end].argmax()) for start, end in pairwise(edges)]
    for kind, heights in reversed(list(zip(KINDS, use.by_kind[:, shown].cumsum(axis=0).tolist()))):
        outline, column = [(x(0), y(0))], 0
        for level, run in groupby(round(y(height)) for height in heights):
            start, column = column, column + len(list(run))
            outline += [(x(edges[start]), level), (x(edges[column]), level)]
        drawing.area([*outline, (x(count), y(0))], COLOURS[kind])
    time = 0
    for phase, times in groupby(use.phases):
        start, time = time, time + len(list(times))
        drawing.box(x(start), floor + 4, max(x(time) - x(start), 1), BAND, Look(RULE, TINTS[phase]), radius=0)
        fitting = [name for name in (phase, phase[0]) if aside(name).width + 2 < x(time) - x(start)]
        for name in fitting[:1]:
            drawing.text((x(start) + x(time)) / 2, floor + 4 + BAND / 2, aside(name, INK), anchor="middle")
    label = Span(f"{'out of memory at' if use.run.failure else 'peak'} {in_units(use.peak)}", bold=True)
    at, top = (x(use.peak_time) + x(use.peak_time + 1)) / 2, y(use.peak)
    drawing.line((at, top - 6), (at, floor), Look(INK, dashed=True))
    middle = min(max(at, LEFT + label.width / 2), width - label.width / 2)
    drawing.text(middle, top - 16, label, anchor="middle")
    return drawing


def _scale(ceiling: int) -> list[tuple[float, str]]:
    """A few round amounts, from 0 up."""
    power = min(int(math.log(max(ceiling / 2, 1), 1024)), 4)
    unit, size = ("B", "KiB", "MiB", "GiB", "TiB")[power], 1024**power
    steps = (digit * 10**decade / 2 for decade in range(9) for digit in (1, 2, 4))
    step = next(each for each in steps if ceiling / size / each < 6)
    return [
        (n * step * size, f"{n * step:g} {unit}" if n else "0") for n in range(int(ceiling / size / step) + 1)
    ]
