"""Findings as a picture and as text: for each, the cause, the user's line, the fix and the chapter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from edugrad.viz.draw.drawing import LINE_HEIGHT, Drawing, Look, Span, aside, code, stack
from edugrad.viz.draw.picture import Picture
from edugrad.viz.draw.style import GREEN, ORANGE

WIDTH, HEADINGS_WIDTH = 720, 76
MOST_DRAWN = 24  # names in a list; the text has them all
CHAPTERS = {
    4: "Graphs",
    6: "Modes and debugging",
    8: "Module trees",
    11: "Hooks",
    13: "Threads and workers",
    19: "Memory",
}


class Finding(NamedTuple):
    headline: str
    cause: str
    lines: Sequence[str]
    fix: str
    chapter: int
    weights: Sequence[str] = ()
    inputs: Sequence[str] = ()

    def sections(self, most: int | None) -> dict[str, list[Span]]:
        sections = {
            "Weights": [code(listed(self.weights, most))] if self.weights else [],
            "Cause": [Span(self.cause)],
            "Inputs": [code(each) for each in self.inputs],
            "Where": [code(line) for line in self.lines],
            "Fix": [Span(self.fix)],
            "Chapter": [Span(f"{self.chapter:02} {CHAPTERS[self.chapter]}")],
        }
        return {heading: spans for heading, spans in sections.items() if spans}


def report(
    title: str, findings: Sequence[Finding] = (), notes: Sequence[str] = (), figure: Drawing | None = None
) -> Picture:
    """A `figure` shows what the `notes` say, and stands in for them in the drawing."""
    top = Drawing()
    top.paragraph(Span(title, ORANGE if findings else GREEN, bold=True, size=15), WIDTH)
    if figure is not None:
        top.append(figure, gap=10)
    for note in notes if figure is None else ():
        top.paragraph(aside(note), WIDTH, gap=4)
    text = [title, *notes]
    for finding in findings:
        text += ["", finding.headline]
        for heading, spans in finding.sections(None).items():
            text += [f"  {'' if row else heading + ':':9}{span.text}" for row, span in enumerate(spans)]
    return Picture(stack([top, *map(_card, findings)]), "\n".join(text))


def listed(names: Sequence[str], most: int | None) -> str:
    shown = names[:most]
    return ", ".join(shown) + (f", and {len(names) - len(shown)} more" if len(shown) < len(names) else "")


def _card(finding: Finding) -> Drawing:
    card = Drawing()
    card.paragraph(Span(finding.headline, bold=True, size=14), WIDTH - 12, x=12)
    for heading, spans in finding.sections(MOST_DRAWN).items():
        top = card.height + 5
        card.text(12, top + LINE_HEIGHT / 2, aside(heading))
        card.height = top
        for span in spans:
            card.paragraph(span, WIDTH - HEADINGS_WIDTH, x=HEADINGS_WIDTH)
    card.line((1, 0), (1, card.height), Look(ORANGE, weight=3))
    return card
