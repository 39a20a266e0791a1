"""What the grader says about one answer."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, field

from edugrad.course import display

BROKEN = "The check itself is broken."
ON_REQUEST = "Try again first. To see it, run the snippet and the input in a cell of your own."
MAX_LINES, MAX_CHARACTERS = 30, 2000  # of one detail


@dataclass
class Verdict:
    summary: str
    passed: bool = False
    answered: bool = True
    details: dict[str, str] = field(default_factory=dict)  # "Input", "Expected", "Got", ...
    diagnosis: str = ""
    folded: str = ""  # the label of a detail that a notebook shows only on request
    case: str = ""  # the whole source of the failing case, which `run_case` can run again
    ran_through: bool = False  # the cell's top-level statements came to an end, so they are safe to run again

    def __post_init__(self) -> None:
        self.details = {label: _shorten(text) for label, text in self.details.items()}

    def __str__(self) -> str:
        """Everything, for whoever marks the answer."""
        return self._text(self.details.get(self.folded, ""))

    @property
    def for_the_learner(self) -> str:
        """Without the detail that would give the answer away."""
        return self._text(ON_REQUEST)

    def _text(self, in_the_fold: str) -> str:
        shown = [_row(label, text) for label, text in self.details.items() if label != self.folded]
        last = [_row(self.folded, in_the_fold)] if self.folded in self.details else []
        return "\n".join(filter(None, [self.summary, *shown, self.diagnosis, *last])).rstrip()

    def panel(self, footer: str = "") -> display.Panel:
        """For the learner, who gets the reason first and the folded detail only on request."""
        rows = [
            (f'<span style="white-space:nowrap">{label}</span>', display.code(text))
            for label, text in self.details.items()
            if label != self.folded
        ]
        fold = ""
        if self.folded in self.details:
            invitation = f"Try again first, or click to see what was {self.folded.lower()}"
            fold = (
                f"<details><summary>{invitation}</summary>{display.code(self.details[self.folded])}</details>"
            )
        first, dot, rest = self.summary.partition(". ")
        parts = [
            f"<b>{display.prose(first + dot)}</b>{display.prose(rest)}",
            display.table(rows) if rows else "",
            display.prose(self.diagnosis),
            fold,
            display.aside(footer),
        ]
        colour = display.GREEN if self.passed else display.ORANGE if self.answered else display.GREY
        markup = "".join(f"<div>{part}</div>" for part in parts if part)
        return display.Panel(f"{self.for_the_learner}\n{footer}".rstrip(), markup, colour)


def _row(label: str, text: str) -> str:
    return f"  {label + ':':<11}" + textwrap.indent(text, " " * 13).lstrip()


def _shorten(text: str) -> str:
    text = text.encode(errors="replace").decode()  # a lone surrogate could not be shown or saved
    short = "\n".join(text[:MAX_CHARACTERS].split("\n")[:MAX_LINES])
    return text if short == text else f"{short}\n..."
