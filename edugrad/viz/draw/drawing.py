"""A few SVG shapes on a sheet that grows to hold them. All text is escaped here."""

from __future__ import annotations

import html
import math
import textwrap
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from edugrad.viz.draw.style import FONT_SIZE, INK, LINE, MUTED, PAPER, RULE

Point = tuple[float, float]
LINE_HEIGHT = 18


class Span(NamedTuple):
    """A run of text in one style."""

    text: str
    colour: str = INK
    bold: bool = False
    mono: bool = False
    size: int = FONT_SIZE

    @property
    def width(self) -> float:
        return self.size * _ems(self.text, self.mono, self.bold)

    def wrapped(self, width: float) -> list[Span]:
        """Its lines, each broken as often as it takes to stay within a width."""
        lines = []
        for line in (self._replace(text=text) for text in self.text.split("\n")):
            if line.width <= width:
                lines.append(line)
                continue
            columns, indent = max(int(len(line.text) * width / line.width), 8), "  " * self.mono
            pieces = textwrap.wrap(line.text, columns, subsequent_indent=indent, break_on_hyphens=False)
            lines += [self._replace(text=piece) for piece in pieces]
        return lines


@lru_cache(maxsize=4096)
def _ems(text: str, mono: bool, bold: bool) -> float:
    """An estimate of a text's width that needs no font, so that a picture is the same on every machine."""

    def advance(character: str) -> float:
        if unicodedata.east_asian_width(character) in "WF":
            return 1.0
        narrow, wide = character in " fijlrtI.,:;'()[]", character.isupper() or character in "mw"
        return 0.605 if mono else (0.3 if narrow else 0.76 if wide else 0.56) * (1.08 if bold else 1)

    return sum(map(advance, printable(text)))


def code(text: str, colour: str = INK, bold: bool = False, size: int = 12) -> Span:
    return Span(text, colour, bold, mono=True, size=size)


def aside(text: str, colour: str = MUTED) -> Span:
    return Span(text, colour, size=12)


Rows = Sequence[Sequence[Span]]


class Look(NamedTuple):
    """How a box or a line is painted."""

    stroke: str = LINE
    fill: str = PAPER
    weight: float = 1
    dashed: bool = False

    def attributes(self) -> str:
        weight = f' stroke-width="{self.weight}"' if self.weight != 1 else ""
        dashes = ' stroke-dasharray="4 3"' if self.dashed else ""
        return f'fill="{self.fill}" stroke="{self.stroke}"{weight}{dashes}'


class Drawing:
    def __init__(self, width: float = 0, height: float = 0) -> None:
        self.width, self.height = width, height
        self.parts: list[str] = []

    @property
    def markup(self) -> str:
        return "".join(self.parts)

    def add(self, markup: str, right: float = 0, bottom: float = 0) -> None:
        self.parts.append(markup)
        self.width, self.height = max(self.width, right), max(self.height, bottom)

    def text(self, x: float, y: float, *spans: Span, anchor: str = "start") -> float:
        """One line of text, centred on the height `y`. Returns where it ends."""
        right = x + sum(span.width for span in spans) * {"start": 1, "middle": 0.5, "end": 0}[anchor]
        place = f'x="{x:.0f}" y="{y + 0.35 * max(span.size for span in spans):.0f}"'
        place += f' text-anchor="{anchor}"' if anchor != "start" else ""
        if len(spans) == 1:
            markup = _element(f"text {place}", spans[0])
        else:
            markup = f"<text {place}>{''.join(_element('tspan', span) for span in spans)}</text>"
        self.add(markup, right, y + LINE_HEIGHT / 2)
        return right

    def paragraph(self, span: Span, width: float, x: float = 0, gap: float = 0) -> None:
        """Wrapped text, below everything so far."""
        top = self.height + gap
        for row, line in enumerate(span.wrapped(width)):
            self.text(x, top + (row + 0.5) * LINE_HEIGHT, line)

    def box(self, x: float, y: float, width: float, height: float, look: Look, radius: float = 4) -> None:
        size = f'width="{width:.0f}" height="{height:.0f}" rx="{radius:.0f}"'
        self.add(f'<rect x="{x:.0f}" y="{y:.0f}" {size} {look.attributes()}/>', x + width, y + height)

    def line(self, start: Point, end: Point, look: Look) -> None:
        self.add(f'<path d="M{_points([start, end])}" {look.attributes()}/>')

    def area(self, outline: Sequence[Point], colour: str) -> None:
        self.add(f'<path d="M{_points(outline)}z" fill="{colour}"/>')

    def arrow(self, curve: Sequence[Point], tip: Point, look: Look) -> None:
        """A chain of cubic Bézier curves, and a head from the end of the chain to `tip`."""
        stroke = look._replace(fill="none").attributes()
        self.add(f'<path d="M{_points(curve[:1])}C{_points(curve[1:])}" {stroke}/>')
        (x, y), half = curve[-1], 2.5 + look.weight
        angle = math.atan2(tip[1] - y, tip[0] - x)
        dx, dy = half * math.sin(angle), -half * math.cos(angle)
        self.add(f'<path d="M{_points([tip, (x + dx, y + dy), (x - dx, y - dy)])}z" fill="{look.stroke}"/>')

    def place(self, other: Drawing, x: float, y: float) -> None:
        group = f'<g transform="translate({x:.0f} {y:.0f})">{other.markup}</g>'
        self.add(group, x + other.width, y + other.height)

    def append(self, other: Drawing, gap: float = 0) -> None:
        """Put another drawing below everything so far."""
        self.place(other, 0, self.height + gap if self.parts else 0)

    def window(self, centre: Point, width: float, height: float, scale: float) -> Drawing:
        """The part around `centre` that fits a size when it is drawn at `scale`."""
        pad = 4  # room for thick outlines
        whole = (self.width + 2 * pad, self.height + 2 * pad)
        seen = [min(size / scale, limit) for size, limit in zip((width, height), whole)]
        x, y = (
            min(max(at - size / 2, 0), limit - size) - pad for at, size, limit in zip(centre, seen, whole)
        )
        part = Drawing(seen[0] * scale, seen[1] * scale)
        view = f'viewBox="{x:.0f} {y:.0f} {seen[0]:.0f} {seen[1]:.0f}"'
        part.add(f'<svg width="{part.width:.0f}" height="{part.height:.0f}" {view}>{self.markup}</svg>')
        return part


def stack(sections: Sequence[Drawing]) -> Drawing:
    """One below another, with a rule between."""
    whole = Drawing(max(section.width for section in sections))
    for section in sections:
        if whole.parts:
            whole.line((0, whole.height + 14), (whole.width, whole.height + 14), Look(RULE))
        whole.append(section, gap=28)
    return whole


def legend(entries: Sequence[tuple[Look, str]]) -> Drawing:
    """A row of small boxes, each with what it means."""
    row, x = Drawing(), 0.0
    for look, meaning in entries:
        row.box(x, 3, 16, 12, look, radius=3)
        x = row.text(x + 22, 9, aside(meaning)) + 18
    return row


def table(rows: Rows, width: float, aligned_with: Rows = ()) -> Drawing:
    """Aligned columns. The last one wraps, to stay within `width`."""
    drawing, lefts = Drawing(), [0.0]
    for column in list(zip(*rows, *aligned_with))[:-1]:
        lefts.append(lefts[-1] + max(span.width for span in column) + 18)
    for *cells, last in rows:
        top = drawing.height + 2
        for left, span in zip(lefts, cells):
            if span.text:
                drawing.text(left, top + LINE_HEIGHT / 2, span)
        drawing.height = top
        drawing.paragraph(last, max(width - lefts[-1], 160), x=lefts[-1])
    return drawing


def _element(opening: str, span: Span) -> str:
    style = f' fill="{span.colour}"' + (' class="m"' if span.mono else "")
    style += ' font-weight="bold"' if span.bold else ""
    style += f' font-size="{span.size}"' if span.size != FONT_SIZE else ""
    return f"<{opening}{style}>{html.escape(printable(span.text))}</{opening.split()[0]}>"


def printable(text: str) -> str:
    """XML cannot hold control characters, so spell them out."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def _points(points: Sequence[Point]) -> str:
    return " ".join(f"{round(x, 1):g},{round(y, 1):g}" for x, y in points)
