"""Where the memory of a training step goes, and what would lower its peak."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from edugrad.backend.out_of_memory import in_units
from edugrad.diagnose import memory_chart
from edugrad.diagnose.memory_advice import NOTABLE, findings
from edugrad.diagnose.memory_use import Holding, Use, by_line, largest, total, uses
from edugrad.diagnose.memory_watch import watch
from edugrad.diagnose.report import WIDTH, report
from edugrad.diagnose.storages import KINDS, REST, STATE
from edugrad.viz.draw.drawing import Drawing, Look, Span, aside, code
from edugrad.viz.draw.labels import counted
from edugrad.viz.draw.picture import Picture
from edugrad.viz.readers.library import type_text

MOST_LINES, MOST_OPERATORS = 5, 3


class Line(NamedTuple):
    """A line of the user's, and the bytes that it made which are still in use at the peak."""

    file: str
    number: int
    nbytes: int


def memory(step: Callable[[], object], *, device: object = None) -> MemoryReport:
    """Run `step()` once. Draw its memory by kind, and name the lines that hold the most at the peak.

    The step is real, so one that trains does train. Running out of memory is reported, and not raised.
    The report is about `device`, or else the one that the step fills most, with the CPU as the last choice.
    """
    if not callable(step):
        raise TypeError(
            f"diagnose.memory() has to run the step itself, but got {type_text(step)}. Pass a function with "
            "no arguments that runs the forward pass, backward() and the optimizer"
        )
    run = watch(step)
    found = uses(run)
    if not found and run.failure is not None:
        found = {"cpu": Use(run, "cpu")}
    if not found:
        raise ValueError(
            "diagnose.memory(): the step ran no operator of PyTorch's or edugrad's on this thread"
        )
    fitting = [
        use for name, use in found.items() if device is None or str(device) in (name, name.split(":")[0])
    ]
    if not fitting:
        raise ValueError(f"diagnose.memory(): the step ran, but on {' and '.join(found)} and not on {device}")
    chosen = max(fitting, key=lambda use: (use.device != "cpu", use.peak))
    return MemoryReport(chosen, [use for use in found.values() if use is not chosen])


class MemoryReport(Picture):
    """The picture that `memory` returns, with its numbers. All sizes are in bytes."""

    def __init__(self, use: Use, others: list[Use]) -> None:
        holdings = by_line(use.held_at_peak(*KINDS))
        self.device = use.device
        """The device that the numbers are about, such as "cpu" or "sim:0"."""
        self.peak = use.peak
        """The most that was in use at once."""
        self.at_peak = use.at_peak
        """The peak by kind: "weights", "optimizer state", "gradients", "activations" and "the rest"."""
        self.timeline: dict[str, list[int]] = dict(zip(KINDS, use.by_kind.tolist()))
        """For each kind, what was in use before the step, after each operator, and at the end."""
        self.phases = use.phases
        """For each of those times, "forward", "backward" or "optimizer"."""
        self.lines = [Line(each.place[-1].file, each.place[-1].number, each.nbytes) for each in holdings]
        """The `file`, `number` and `nbytes` of each line that holds memory at the peak, largest first."""
        self.error = use.run.failure and use.run.failure.message
        """The message with which the step ran out of memory, or None."""
        self._use = use
        lines, remarks = holdings[:MOST_LINES], _remarks(use, others)
        figure = self._figure()
        if lines:
            figure.paragraph(Span("The lines that hold the most at the peak", bold=True), WIDTH, gap=12)
        for holding in lines:
            size = Span(in_units(holding.nbytes), bold=True, size=12)
            figure.text(72, figure.height + 14, size, anchor="end")
            figure.height -= 18
            figure.paragraph(code(str(holding.place[-1])), WIDTH - 84, x=84)
            figure.paragraph(aside(_contents(holding)), WIDTH - 84, x=84)
        for remark in remarks:
            figure.paragraph(Span(remark, size=12), WIDTH, gap=8)
        notes = [*_sums(use), *["The lines that hold the most at the peak:"] * bool(lines)]
        notes += [f"{in_units(x.nbytes):>12}  {x.place[-1]}\n{'':14}{_contents(x)}" for x in lines]
        whole = report(_title(use), findings(use), [*notes, *remarks], figure)
        super().__init__(whole._drawing, whole.text)

    @property
    def chart(self) -> Picture:
        """The memory over the step, without the lines and the advice."""
        drawing = Drawing()
        drawing.paragraph(Span(_title(self._use), bold=True, size=14), WIDTH)
        drawing.append(self._figure(), gap=8)
        return Picture(drawing, "\n".join([_title(self._use), *_sums(self._use)]))

    def beside(self, before: MemoryReport) -> Picture:
        """The chart of an earlier report on the left and this one on the right, to one scale."""
        if not isinstance(before, MemoryReport):
            raise TypeError(
                f"beside() takes another result of diagnose.memory(), but got {type_text(before)}"
            )
        drawing, text, half = Drawing(), [], WIDTH // 2
        for left, name, use in ((0, "Before", before._use), (half + 6, "After", self._use)):
            side = Drawing()
            side.text(memory_chart.LEFT, 9, Span(name, bold=True, size=14))
            side.append(memory_chart.chart(use, half - 6, max(before.peak, self.peak, 1)), gap=4)
            side.place(_sums_table(use), memory_chart.LEFT, side.height + 10)
            drawing.place(side, left, 0)
            text += [f"{name}: {_title(use)}", *_sums(use)]
        return Picture(drawing, "\n".join(text))

    def _figure(self) -> Drawing:
        figure = memory_chart.chart(self._use, WIDTH - 250, max(self.peak, 1))
        figure.place(_sums_table(self._use), figure.width + 20, memory_chart.TOP)
        return figure


def _title(use: Use) -> str:
    size, phase = f"{in_units(use.peak)} on {use.device}", use.phases[use.peak_time]
    if use.run.failure is not None:
        return f"The step ran out of memory in the {use.phases[-1]} phase, after reaching {size}."
    return f"The peak is {size}, {f'in the {phase} phase' if use.peak_time else 'as the step begins'}."


def _sums(use: Use) -> list[str]:
    return [
        f"{in_units(size):>12} {size / max(use.peak, 1):4.0%}  {kind}" for kind, size in use.at_peak.items()
    ]


def _sums_table(use: Use) -> Drawing:
    """The key to the colours, in the order of the stack."""
    drawing = Drawing()
    drawing.text(0, 9, aside("At the peak"))
    for row, (kind, size) in enumerate(reversed(use.at_peak.items()), start=1):
        y, colour = 9 + 21 * row, memory_chart.COLOURS[kind]
        drawing.box(0, y - 6, 16, 12, Look(colour, colour), radius=3)
        drawing.text(22, y, Span(kind, size=12))
        drawing.text(188, y, Span(in_units(size), size=12), anchor="end")
        drawing.text(228, y, aside(f"{size / max(use.peak, 1):.0%}"), anchor="end")
    return drawing


def _contents(holding: Holding) -> str:
    operators = largest(holding.storages, "operator")
    made_by = ", ".join(operators[:MOST_OPERATORS]) + ", …" * (len(operators) > MOST_OPERATORS)
    kinds = ", ".join(largest(holding.storages, "kind"))
    return f"{counted(len(holding.storages), 'tensor')}{f' from {made_by}' if made_by else ''}: {kinds}"


def _remarks(use: Use, others: list[Use]) -> list[str]:
    remarks, notable = [], NOTABLE * use.peak
    kept = [each for each in use.storages if each.made and each.freed is None and use.run.failure is None]
    state = [each for each in use.storages if each.kind == STATE]
    if state and all(each.made for each in state):
        remarks.append(
            f"This step made the optimizer's state, {in_units(total(state))}. Later steps hold it from the "
            "start, so measure again for their peak."
        )
    growth = int(use.by_kind[KINDS.index(REST), -1] - use.by_kind[KINDS.index(REST), 0])
    for holding in by_line(each for each in kept if each.kind == REST)[: growth > notable]:
        remarks.append(f"The step leaves {in_units(growth)} of results behind, most from {holding.place[-1]}")
    if use.unrelated > notable and use.device not in ("cpu", "meta"):
        remarks.append(f"Tensors that the step does not use take another {in_units(use.unrelated)} there.")
    if peaks := [f"{in_units(each.peak)} on {each.device}" for each in others if each.peak > notable]:
        remarks.append(f"It also reaches {', '.join(peaks)}. Choose one with device=.")
    return remarks
