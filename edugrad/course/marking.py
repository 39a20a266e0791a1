"""Grade many answers at once, and write the results as text or for a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from edugrad.course import exercises
from edugrad.course.grader import grade
from edugrad.course.snippets import describe
from edugrad.course.submissions import Entry
from edugrad.course.verdict import BROKEN, Verdict
from edugrad.files import write_atomically

LONGEST_CELL = 10_000  # a spreadsheet refuses more than 32,767 characters


class Row(NamedTuple):
    notebook: str
    exercise: str | None  # None where the file as a whole could not be graded
    passed: bool
    message: str


def mark(entries: list[Entry], jobs: int, show_bar: bool | None) -> list[Row]:
    """A row for each entry, in order. Answers that are the same to the letter are run once."""
    tasks = dict.fromkeys(
        (entry.exercise or "", entry.answer) for entry in entries if entry.answer is not None
    )
    stop = threading.Event()
    with ThreadPoolExecutor(jobs) as pool:
        try:
            futures = {task: pool.submit(_verdict, *task, stop) for task in tasks}
            hidden = None if show_bar is None else not show_bar  # None: only on a terminal
            for _ in tqdm(
                as_completed(futures.values()), "Grading", len(tasks), unit="answer", disable=hidden
            ):
                pass
        finally:  # after an interrupt, end the checks that are running and start no more
            stop.set()
            pool.shutdown(cancel_futures=True)
    rows = []
    for notebook, name, answer, remark in entries:
        verdict = Verdict("") if answer is None else futures[name or "", answer].result()
        rows.append(Row(notebook, name, verdict.passed, f"{verdict}\n{remark}".strip()))
    return rows


def _verdict(name: str, answer: str, stop: threading.Event) -> Verdict:
    try:
        exercise = exercises.find(name)
    except LookupError as error:
        return Verdict(str(error))
    try:
        return grade(exercise, answer, stop)
    except Exception as error:  # whatever went wrong, the rest of the class is still graded
        return Verdict(f"{BROKEN} {describe(error)}")


def as_text(rows: list[Row]) -> str:
    lines, last = [], None
    for row in rows:
        lines += [row.notebook] * (row.notebook != last)
        name, last = f"{row.exercise}: " if row.exercise else "", row.notebook
        lines.append(
            f"  {'pass' if row.passed else 'FAIL'}  {name}{textwrap.indent(row.message, ' ' * 8).lstrip()}"
        )
    return _printable("\n".join(lines))


def write_csv(rows: list[Row], path: Path) -> None:
    """UTF-8 with the mark by which Excel knows it."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(Row._fields)
    for row in rows:
        writer.writerow([_inert(row.notebook), _inert(row.exercise or ""), row.passed, _inert(row.message)])
    write_atomically(path, text.getvalue().encode("utf-8-sig"))


def _inert(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. After an apostrophe it is text."""
    text = _printable(text)[:LONGEST_CELL]
    return "'" + text if re.match(r"\s*[-=+@＝＋－＠]", text) else text


def _printable(text: str) -> str:
    """Spell out what would steer a terminal, or could not be saved."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: repr(found[0])[1:-1], text)
