"""The sizes of tensors' elements, against the range that each float format can hold."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from edugrad import dtypes
from edugrad.viz.draw.axes import series_labels
from edugrad.viz.draw.drawing import Drawing, Look, Span, aside, legend
from edugrad.viz.draw.labels import shorten, titled
from edugrad.viz.draw.picture import Picture
from edugrad.viz.draw.style import BLUE, GREEN, GREEN_TINT, LINE, ORANGE, PAPER, RULE, SHADE
from edugrad.viz.readers.library import is_tensor
from edugrad.viz.readers.values import array_of

FORMATS = ("float16", "bfloat16", "float32")
MOST_ROWS = 12
LEFT, WIDTH, ROW, BARS = 76, 560, 70, 44
KEPT, LOST = Look(BLUE, BLUE, 0), Look(ORANGE, ORANGE, 0)
NORMAL, SUBNORMAL = Look(GREEN, GREEN_TINT), Look(GREEN, PAPER, dashed=True)


def ranges(tensors: Any, dtype: Any = "float16", *, title: str = "") -> Picture:
    """For a tensor, or each of a dict, how many elements have each power of two, and what `dtype` loses."""
    named = tensors if isinstance(tensors, Mapping) else {"tensor": tensors}
    labels, name = series_labels("ranges", named), str(dtype).rpartition(".")[2]
    if name not in FORMATS:
        raise ValueError(f"viz.ranges() compares with {', '.join(FORMATS)}, not with {dtype}")
    if len(labels) > MOST_ROWS:
        raise ValueError(f"viz.ranges() draws at most {MOST_ROWS} tensors, not {len(labels)}")
    arrays = [_elements(label, tensor) for label, tensor in zip(labels, named.values())]
    powers = [np.frexp(each[np.isfinite(each) & (each != 0)])[1] - 1 for each in arrays]
    low = min(-32, *(int(each.min(initial=0)) for each in powers)) - 2
    high = max(18, *(int(each.max(initial=0)) for each in powers)) + 3
    verdicts = [_verdict(each, name) for each in arrays]

    chart = Chart(low, high)
    chart.shade(name, ROW * len(labels))
    for row, (label, verdict, found) in enumerate(zip(labels, verdicts, powers)):
        chart.histogram(ROW * row, shorten(label, 32), verdict, found, name)
    chart.axis()
    for each in FORMATS:
        chart.band(each)

    drawing = Drawing()
    if title:
        drawing.paragraph(Span(title, bold=True), LEFT + WIDTH)
    drawing.append(chart, gap=8)
    meanings = [(KEPT, f"{name} keeps"), (LOST, f"{name} loses"), (NORMAL, "all digits")]
    drawing.append(legend([*meanings, (SUBNORMAL, "subnormal: fewer digits")]), gap=12)
    lines = [f"{label}: {verdict}" for label, verdict in zip(labels, verdicts)]
    return Picture(drawing, "\n".join([titled(f"Sizes against the range of {name}", title), *lines]))


class Chart(Drawing):
    """Its horizontal axis is the exponent, from `low` to `high`."""

    def __init__(self, low: int, high: int) -> None:
        super().__init__()
        self.low, self.high = low, high

    def x(self, power: float) -> int:
        return round(LEFT + WIDTH * min(max((power - self.low) / (self.high - self.low), 0), 1))

    def shade(self, name: str, height: float) -> None:
        smallest, _, end = _limits(name)
        self.box(self.x(smallest), 0, self.x(end) - self.x(smallest), height, Look(SHADE, SHADE), radius=0)

    def histogram(self, top: float, label: str, verdict: str, powers: Any, name: str) -> None:
        smallest, _, end = _limits(name)
        self.text(0, top + 12, Span(label, bold=True), aside(f": {verdict}"))
        found, counts = np.unique(powers, return_counts=True)
        for power, count in zip(found.tolist(), counts.tolist()):
            height, left = math.ceil(BARS * count / counts.max()), self.x(power)
            look = KEPT if smallest - 1 <= power < end else LOST  # just under the smallest, it rounds up
            self.box(left, top + ROW - height, max(self.x(power + 1) - left - 1, 1), height, look, radius=0)
        self.line((LEFT, top + ROW), (LEFT + WIDTH, top + ROW), Look(RULE))

    def axis(self) -> None:
        top, per_decade = self.height, math.log2(10)
        step = math.ceil((self.high - self.low) / per_decade / 10)
        for decade in range(math.ceil(self.low / per_decade), math.floor(self.high / per_decade) + 1):
            if decade % step == 0:
                x = self.x(decade * per_decade)
                self.line((x, top), (x, top + 4), Look(LINE))
                self.text(x, top + 14, aside(f"1e{decade}" if decade else "1"), anchor="middle")
        self.text(0, top + 14, aside("size"))

    def band(self, name: str) -> None:
        top, (smallest, normal, end) = self.height + 4, _limits(name)
        self.text(0, top + 9, Span(name))
        for start, stop, look in ((smallest, normal, SUBNORMAL), (normal, end, NORMAL)):
            if self.x(stop) > self.x(start):
                self.box(self.x(start), top, self.x(stop) - self.x(start), 18, look, radius=0)
        if smallest < self.low:
            self.text(LEFT + 6, top + 9, aside(f"← on to {2.0**smallest:.0e}"))
        if end > self.high:
            self.text(LEFT + WIDTH - 6, top + 9, aside(f"on to {2.0**end:.0e} →"), anchor="end")


def _limits(name: str) -> tuple[int, int, int]:
    """The exponents of the smallest subnormal, of the smallest normal, and of the first to overflow."""
    info = dtypes.finfo(getattr(dtypes, name))
    return round(math.log2(info.tiny * info.eps)), round(math.log2(info.tiny)), round(math.log2(info.max))


def _elements(label: str, tensor: Any) -> Any:
    if not is_tensor(tensor):
        hint = ": has backward() run?" if tensor is None else ""
        raise TypeError(f"viz.ranges() takes tensors, but {label!r} is {type(tensor).__name__}{hint}")
    return np.asarray(array_of(tensor), np.float64).ravel()


def _verdict(elements: Any, name: str) -> str:
    if not elements.size:
        return "empty"
    with np.errstate(all="ignore"):
        stored = elements.astype(getattr(dtypes, name).numpy).astype(np.float64)
    fates = {
        "become 0": (stored == 0) & (elements != 0),
        "overflow": np.isinf(stored) & np.isfinite(elements),
        "are 0 already": elements == 0,
        "are inf or NaN already": ~np.isfinite(elements),
    }
    if fates["are 0 already"].mean() < 0.01:  # a stray zero says nothing, and varies between machines
        del fates["are 0 already"]
    found = [f"{_share(each.mean())} {fate}" for fate, each in fates.items() if each.any()]
    return ", ".join(found) or "all in range"


def _share(fraction: float) -> str:
    return "under 1%" if fraction < 0.01 else "over 99%" if 0.99 < fraction < 1 else f"{fraction:.0%}"
