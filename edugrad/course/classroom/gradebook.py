"""The marks with a row for each student."""

from __future__ import annotations

import itertools
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from edugrad.course.classroom.assignment import Assignment
from edugrad.course.classroom.marking import Mark, Marked, best
from edugrad.course.classroom.spreadsheets import Table
from edugrad.course.classroom.submissions import Submission, Ungraded
from edugrad.course.grading.verdict import BROKEN

MOST_FILES_IN_NOTES = 8


@dataclass
class Record:
    """One student's."""

    submission: Submission
    marks: dict[str, Mark]  # the one that counts, for each column that they have an entry for
    scores: dict[str, float]  # for every column
    notes: list[str]
    rivals: list[str]  # the files that give different answers to one exercise

    @property
    def total(self) -> float:
        return sum_of(list(self.scores.values()))


@dataclass
class Gradebook:
    points: dict[str, float]  # by column
    records: list[Record]

    def as_table(self) -> Table:
        table: list[list[str | float]] = [["student", *self.points, "total", "notes"]]
        for each in self.records:
            table.append([each.submission.student, *each.scores.values(), each.total, " ".join(each.notes)])
        return table


def make(marked: Sequence[Marked], assignment: Assignment) -> Gradebook:
    points = assignment.columns({mark.entry.exercise for each in marked for mark in each.marks})
    records = []
    for submission, marks in sorted(marked, key=lambda each: _alphabetical(each.submission.student)):
        chosen = {mark.entry.exercise: mark for mark in best(marks, lambda entry: entry.exercise)}
        passed = {name for name, mark in chosen.items() if mark.verdict.passed}
        scores = {name: worth if name in passed else 0 for name, worth in points.items()}
        notes = [*submission.notes, *_on_files(submission), *_on_answers(chosen, points)]
        if rivals := _rivals(marks, chosen):
            notes.append(
                f"Several files answer the same exercise, and the best answer counts: {', '.join(rivals)}."
            )
        counted = {name: chosen[name] for name in points if name in chosen}
        records.append(Record(submission, counted, scores, notes, rivals))
    return Gradebook(points, records)


def sum_of(points: Sequence[float]) -> float:
    """Without a float's noise, and a whole number as an int."""
    total = round(math.fsum(points), 6)
    return int(total) if total.is_integer() else total


def short(where: str) -> str:
    """A file's own name: the lecturer's folders are no business of the student's."""
    return re.split(r"[/\\]", where.rstrip("/\\"))[-1]


def why_ungraded(file: Ungraded) -> str:
    name = short(file.where)
    return file.reason if f" {name}:" in file.reason else f"{name} is not graded. {file.reason}"


def _on_files(submission: Submission) -> Iterator[str]:
    files = sorted(
        (each for each in submission.ungraded if not each.is_usual), key=lambda f: not f.is_a_failure
    )
    yield from map(why_ungraded, files[:MOST_FILES_IN_NOTES])
    if more := files[MOST_FILES_IN_NOTES:]:
        yield f"The feedback lists {len(more)} more that are not graded."


def _on_answers(chosen: dict[str, Mark], points: dict[str, float]) -> Iterator[str]:
    for name, (entry, verdict) in chosen.items():
        if name not in points:
            yield verdict.summary or f"{name}: {entry.remark}"
        elif verdict.summary.startswith(BROKEN):
            yield f"{name} has to be marked again. {verdict.summary}"
        elif entry.remark:
            yield f"{name}: {entry.remark}"


def _rivals(marks: Sequence[Mark], chosen: dict[str, Mark]) -> list[str]:
    """Each with as much of its path as tells it from the others."""
    attempts = [mark.entry for mark in marks if mark.verdict.answered]
    rivals = [each for each in attempts if each.answer != chosen[each.exercise].entry.answer]
    paths = {PurePath(each.where).parts for rival in rivals for each in (rival, chosen[rival.exercise].entry)}
    levels = zip(*(parts[:-1] for parts in paths))
    shared = len(list(itertools.takewhile(lambda names: len(set(names)) == 1, levels)))
    return sorted("/".join(parts[shared:]) for parts in paths)


def _alphabetical(name: str) -> str:
    """Émile comes with the other E's."""
    return "".join(
        each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each)
    ).casefold()
