"""Two small matplotlib charts. Their text leaves out the numbers, which vary from machine to machine."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import cycle
from typing import Any, SupportsFloat

import numpy as np

from edugrad import Tensor
from edugrad.viz.drawing import Drawing, printable
from edugrad.viz.picture import Picture
from edugrad.viz.style import BLUE, GREEN, INK, LINE, MUTED, ORANGE, PURPLE, RULE
from edugrad.viz.values import number

WIDTH, MOST_BARS, MOST_POINTS = 620, 100, 10_000
COLOURS = (BLUE, ORANGE, GREEN, PURPLE, MUTED)
DASHES = ("-", (0, (3, 2)), (0, (1, 1.5)), (0, (6, 1.5, 1, 1.5)))
SETTINGS: dict[str, Any] = {
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "edugrad",
    "text.parse_math": False,
    "font.size": 12,
    "axes.titlesize": 13,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.edgecolor": LINE,
    "axes.labelcolor": MUTED,
    "text.color": INK,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    **{f"{axis}tick.color": LINE for axis in "xy"},
    **{f"{axis}tick.labelcolor": MUTED for axis in "xy"},
}


def bars(
    values: Mapping[str, SupportsFloat], *, unit: str = "", log: bool = False, title: str = ""
) -> Picture:
    """A bar for each number, in the order given. With `unit="s"`, short times are labelled in ms and µs."""
    labels, lengths = series_labels("bars", values), _numbers("bars", values.values())
    if len(labels) > MOST_BARS:
        raise ValueError(f"viz.bars() draws at most {MOST_BARS} bars, not {len(labels)}: try viz.curves()")
    if log and not (np.isfinite(lengths) & (lengths > 0)).all():
        raise ValueError(f"bars on a log scale need finite, positive numbers: got {dict(values)}")
    drawing = Drawing()
    with new_axes(drawing, 40 + 30 * len(labels) + 24 * bool(title), title) as axes:
        drawn = axes.barh(
            range(len(labels)), np.where(np.isfinite(lengths), lengths, 0), height=0.6, color=BLUE, log=log
        )
        axes.bar_label(drawn, [_amount(length, unit) for length in lengths], padding=5)
        axes.set_yticks(range(len(labels)), labels, color=INK)
        axes.tick_params(axis="y", length=0)
        axes.invert_yaxis()
        axes.margins(x=0.15)
        if log:
            axes.set_xlim(left=10 ** np.floor(np.log10(lengths.min() / 2)))
            axes.set_xlabel("log scale")
        label_ticks(axes.xaxis, unit)
    return Picture(drawing, _summary("A bar chart", title, unit, log, labels))


def curves(
    series: Mapping[str, Iterable[SupportsFloat]],
    *,
    x: Iterable[SupportsFloat] | None = None,
    xlabel: str = "step",
    ylabel: str = "loss",
    log: bool = False,
    title: str = "",
) -> Picture:
    """A line for each sequence. Each has its own dashes, so that one which lies on another still shows."""
    labels = series_labels("curves", series)
    heights = [_numbers(label, values) for label, values in zip(labels, series.values())]
    across = None if x is None else _numbers("x", x)
    for label, ys in zip(labels, heights):
        if across is not None and len(across) != len(ys):
            raise ValueError(f"x has {len(across)} values, but {label!r} has {len(ys)}")
    drawing = Drawing()
    with new_axes(drawing, 290, title) as axes:
        lines: list[Any] = []
        for ys, colour, dashes in zip(heights, cycle(COLOURS), cycle(DASHES)):
            xs, marker = np.arange(len(ys)) if across is None else across, "o" if len(ys) == 1 else ""
            beneath = not lines and len(heights) > 1  # broad and pale, so that dashes show on top of it
            stroke = {"linewidth": 4, "alpha": 0.5} if beneath else {"linewidth": 1.7}
            lines += axes.plot(*_thinned(xs, ys), color=colour, linestyle=dashes, marker=marker, **stroke)
        axes.set(xlabel=xlabel, ylabel=ylabel + " (log scale)" * log, yscale="log" if log else "linear")
        axes.locator_params(axis="x", integer=across is None or bool((across % 1 == 0).all()))
        label_ticks(axes.yaxis, "")
        axes.legend(lines, labels, handlelength=2.6)
    return Picture(drawing, _summary("A line chart", title, f"{ylabel} against {xlabel}", log, labels))


def _thinned(xs: Any, ys: Any) -> tuple[Any, Any]:
    """Of a very long series, the lowest and highest point of each stretch, so that no spike is lost."""
    if len(ys) <= MOST_POINTS:
        return xs, ys
    kept, step = [0, len(ys) - 1], 2 * len(ys) // MOST_POINTS + 1
    for start in range(0, len(ys), step):
        kept += [start + ys[start : start + step].argmin(), start + ys[start : start + step].argmax()]
    return xs[np.unique(kept)], ys[np.unique(kept)]


@contextmanager
def new_axes(drawing: Drawing, height: int, title: str) -> Iterator[Any]:
    """Axes to draw on, which end up in `drawing`. pyplot is not used, so nothing else displays them."""
    import matplotlib.style  # slow to import, and most pictures do without
    from matplotlib.figure import Figure

    with matplotlib.style.context(["default", SETTINGS]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        warnings.filterwarnings("ignore", "Creating legend|Data has no positive values")
        figure = Figure(figsize=(WIDTH / 72, height / 72), layout="constrained")
        axes = figure.add_subplot(title=title)
        yield axes
        saved = io.StringIO()
        figure.savefig(saved, format="svg", transparent=True)
    body = saved.getvalue().partition("</metadata>")[2].rpartition("</svg>")[0]
    drawing.add(re.sub(r"<[^<>]+>\s*", _restyled, re.sub(r"<style.*?</style>", "", body)), WIDTH, height)


def _restyled(tag: re.Match[str]) -> str:
    """One of matplotlib's tags, with short numbers, and with colours where the dark rules look for them."""
    text = re.sub(r"\s+", " ", tag[0].rstrip()).replace("xlink:href", "href")
    text = re.sub(r"font-family: [^;\"]*;? ?", "", re.sub(r"(\.\d\d)\d+", r"\1", text))
    paints = "".join(f' {paint}="{colour}"' for paint, colour in re.findall(r"(fill|stroke): (#\w+)", text))
    return re.sub(r"(fill|stroke): #\w+;? ?", "", text).replace(" style=", paints + " style=")


def label_ticks(axis: Any, unit: str) -> None:
    axis.grid(True)
    axis.set_major_formatter(lambda value, _: _amount(value, unit) if value else "0")
    low, high = sorted(axis.get_view_interval())
    few_decades = axis.get_scale() == "log" and high < 100 * low
    named = "123456789" if high < 4 * low else "25"
    axis.set_minor_formatter(
        lambda value, _: _amount(value, unit) if few_decades and f"{value:e}"[0] in named else ""
    )


def _amount(value: float, unit: str) -> str:
    for prefix in ("m", "µ", "n") if unit == "s" else ():
        if 0 < abs(value) < 0.9995:
            value, unit = value * 1000, prefix + "s"
    return f"{f'{value:,.0f}' if 999.5 <= abs(value) < 1e9 else number(float(value), 3)} {unit}".rstrip()


def series_labels(caller: str, given: object) -> list[str]:
    if not isinstance(given, Mapping) or not given:
        raise TypeError(f"viz.{caller}() takes a dict with a label for each entry, and at least one entry")
    return [printable(str(label)) for label in given]


def _numbers(what: str, values: Iterable[SupportsFloat]) -> np.ndarray[Any, Any]:
    if isinstance(values, Tensor) and values.shape[1:].numel() == 1:
        return values.detach().cpu().double().numpy().reshape(-1)
    try:
        return np.array([float(each.detach() if isinstance(each, Tensor) else each) for each in values])
    except (TypeError, ValueError, RuntimeError) as error:
        raise TypeError(f"{what} must hold single numbers: {error}") from None


def _summary(kind: str, title: str, axes: str, log: bool, labels: list[str]) -> str:
    details = ", ".join(filter(None, [axes, "log scale" * log]))
    return f"{kind}{f', {title}' * bool(title)}{f' ({details})' * bool(details)}: {'; '.join(labels)}"
