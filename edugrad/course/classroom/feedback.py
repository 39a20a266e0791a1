"""What each student is told, in a text file or through Gradescope, and what the class got wrong."""

from __future__ import annotations

import collections
import json
import re
import statistics
import textwrap
from collections.abc import Iterator

from edugrad.course.classroom.gradebook import Gradebook, Record, sum_of, why_ungraded
from edugrad.course.classroom.spreadsheets import printable

MOST_DIAGNOSES = 5  # of one exercise, in the summary


def file_names(book: Gradebook) -> list[str]:
    """For each record, a stem that every system can store and tell apart from the others."""
    stems: dict[str, str] = {}
    for record in book.records:
        stem = wanted = re.sub(r"[^\w ().,'-]|^[. -]|[. ]$", "_", record.submission.student[:60])
        number = 1
        while stem.casefold() in stems:
            number += 1
            stem = f"{wanted} {number}"
        stems[stem.casefold()] = stem
    return list(stems.values())


def as_text(record: Record, book: Gradebook) -> str:
    parts = [f"{record.submission.student}: {record.total} of {sum_of(list(book.points.values()))} points"]
    parts += filter(None, [_remarks(record)])
    for name, worth in book.points.items():
        parts.append(
            f"{name}: {record.scores[name]:g} of {worth:g}\n{textwrap.indent(_on(record, name), '    ')}"
        )
    return printable("\n\n".join(parts)) + "\n"


def for_gradescope(record: Record, book: Gradebook) -> str:
    """Its autograder's `results.json`. As "text", nothing that a student wrote is read as HTML."""
    tests = [
        {
            "name": name,
            "score": record.scores[name],
            "max_score": worth,
            "status": "passed" if name in record.marks and record.marks[name].verdict.passed else "failed",
            "output": printable(_on(record, name)),
        }
        for name, worth in book.points.items()
    ]
    formats = dict.fromkeys(["output_format", "test_output_format", "test_name_format"], "text")
    results = {"score": record.total, "output": printable(_remarks(record)), **formats, "tests": tests}
    return json.dumps(results, indent=1)


def summary(book: Gradebook, most_exercises: int | None = None) -> str:
    """Each exercise with its most common diagnoses, the most often failed first."""
    count, totals = len(book.records), sorted(record.total for record in book.records)
    median = sum_of([statistics.median(totals)])
    lines = [
        f"{count} {'student' if count == 1 else 'students'}. Of {sum_of(list(book.points.values()))} points, "
        f"the lowest total is {totals[0]}, the median {median} "
        f"and the highest {totals[-1]}."
    ]
    if ungraded := [record.submission.student for record in book.records if not record.marks]:
        lines.append(f"Nothing could be graded for: {', '.join(ungraded)}.")
    causes = {name: collections.Counter(_causes(book, name)) for name in book.points}
    for name in sorted(causes, key=lambda name: -causes[name].total())[:most_exercises]:
        passed = sum(name in record.marks and record.marks[name].verdict.passed for record in book.records)
        failed = causes[name].total()
        lines += ["", f"{name}: {passed} passed, {failed} failed, {count - passed - failed} did not answer"]
        common = causes[name].most_common(MOST_DIAGNOSES)
        lines += [f"{times:5}  {cause}" for cause, times in common]
        if others := failed - sum(times for _, times in common):
            lines.append(f"{others:5}  for other reasons")
    return printable("\n".join(lines))


def doubts(book: Gradebook) -> str:
    """A folder of several students looks like one student with several tries, so the lecturer must judge."""
    lines = [
        f"Check that {record.submission.student} is one student. These answer the same exercise, "
        f"and the best answer counts: {', '.join(record.rivals)}."
        for record in book.records
        if record.rivals
    ]
    return printable("\n".join(lines))


def _causes(book: Gradebook, name: str) -> Iterator[str]:
    for verdict in (record.marks[name].verdict for record in book.records if name in record.marks):
        if verdict.answered and not verdict.passed:
            yield verdict.diagnosis.partition("\n")[0] or verdict.summary.replace("\n", " ")


def _on(record: Record, name: str) -> str:
    if name not in record.marks:
        return "Nothing was handed in for this."
    entry, verdict = record.marks[name]
    return f"{verdict.for_the_learner}\n{entry.remark}".strip()


def _remarks(record: Record) -> str:
    return "\n".join(dict.fromkeys([*record.notes, *map(why_ungraded, record.submission.ungraded)]))
