"""The marks with a row for each notebook and exercise, as they are printed and in `--csv` and `--json`."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from edugrad.course.classroom.marking import Marked, best
from edugrad.course.classroom.spreadsheets import Table, printable


class Row(NamedTuple):
    notebook: str
    exercise: str | None  # None where the file as a whole could not be graded
    passed: bool
    message: str


def of(marked: Sequence[Marked]) -> list[Row]:
    return [row for each in marked for row in sorted(_of_one(each), key=lambda row: row.notebook)]


def _of_one(marked: Marked) -> Iterator[Row]:
    """A copy of the course gets one mark for an exercise, however many of its notebooks have it."""
    for entry, verdict in best(marked.marks, lambda entry: (entry.course or entry.where, entry.exercise)):
        yield Row(entry.where, entry.exercise, verdict.passed, f"{verdict}\n{entry.remark}".strip())
    for each in marked.submission.ungraded:
        if each.is_a_failure:
            yield Row(each.where, None, False, each.reason)


def as_text(rows: Sequence[Row]) -> str:
    lines, last = [], None
    for row in rows:
        lines += [row.notebook] * (row.notebook != last)
        name, last = f"{row.exercise}: " if row.exercise else "", row.notebook
        lines.append(
            f"  {'pass' if row.passed else 'FAIL'}  {name}{textwrap.indent(row.message, ' ' * 8).lstrip()}"
        )
    return printable("\n".join(lines))


def as_table(rows: Sequence[Row]) -> Table:
    return [Row._fields, *((row.notebook, row.exercise or "", row.passed, row.message) for row in rows)]


def asides(marked: Sequence[Marked]) -> str:
    """What has no row: the other files that came with graded work, and notes."""
    lines = []
    for submission, _ in marked:
        lines += [f"Note on {submission.student}: {note}" for note in submission.notes]
        others = [each for each in submission.ungraded if not (each.is_a_failure or each.is_usual)]
        lines += [f"Not graded: {each.where}. {each.reason}" for each in others]
    if usual := sum(each.is_usual for submission, _ in marked for each in submission.ungraded):
        lines.append(
            f"Not graded: {usual} of the course's own files and folders, such as chapters and solutions/."
        )
    return printable("\n".join(lines))
