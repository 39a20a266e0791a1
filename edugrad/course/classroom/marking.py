"""Grade a class's answers, several at once."""

from __future__ import annotations

import dataclasses
import tempfile
import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from edugrad.course import exercises
from edugrad.course.classroom.assignment import STAGE_COLUMNS, Assignment
from edugrad.course.classroom.packages import Package
from edugrad.course.classroom.submissions import Entry, Submission
from edugrad.course.grading import child
from edugrad.course.grading.grader import grade
from edugrad.course.grading.verdict import BROKEN, Verdict
from edugrad.course.homework.hidden_cases import grade_homework
from edugrad.course.project.checker import check_package
from edugrad.course.snippets import describe


class Mark(NamedTuple):
    entry: Entry
    verdict: Verdict


class Marked(NamedTuple):
    submission: Submission
    marks: list[Mark]  # one for each entry


def mark(
    submissions: Sequence[Submission], assignment: Assignment, jobs: int, show_bar: bool | None
) -> list[Marked]:
    """Answers that are the same to the letter are run once."""
    entries = [entry for submission in submissions for entry in submission.entries]
    tasks = dict.fromkeys((entry.exercise, entry.answer) for entry in entries if entry.answer is not None)
    stop = threading.Event()
    with child.many_runs(), ThreadPoolExecutor(jobs) as pool:
        try:
            futures = {task: pool.submit(_verdict, assignment, *task, stop) for task in tasks}
            hidden = None if show_bar is None else not show_bar  # None: only on a terminal
            done = as_completed(futures.values())
            for _ in tqdm(done, "Grading", len(tasks), unit="answer", disable=hidden, mininterval=0):
                pass
        finally:  # after an interrupt, end the checks that are running and start no more
            stop.set()
            pool.shutdown(cancel_futures=True)

    def mark_of(entry: Entry) -> Mark:
        if entry.answer is None:
            return Mark(entry, Verdict("", answered=False))
        return Mark(entry, futures[entry.exercise, entry.answer].result())

    return [Marked(submission, list(map(mark_of, submission.entries))) for submission in submissions]


def best(marks: Iterable[Mark], key: Callable[[Entry], Hashable]) -> list[Mark]:
    """Of the marks with one key, the first that passes, or else the first that is an attempt."""

    def rank(mark: Mark) -> tuple[bool, ...]:
        return mark.verdict.passed, mark.verdict.answered, mark.entry.answer is not None

    groups: dict[Hashable, list[Mark]] = {}
    for each in marks:
        groups.setdefault(key(each.entry), []).append(each)
    return [max(group, key=rank) for group in groups.values()]


def _verdict(assignment: Assignment, name: str, answer: str | Package, stop: threading.Event) -> Verdict:
    try:
        if isinstance(answer, Package):
            return _of_a_stage(answer, STAGE_COLUMNS[name], stop)
        if name in assignment.handed_out:
            return grade_homework(assignment.exercises[name], assignment.handed_out[name], answer, stop)
        if name in assignment.exercises:
            return grade(assignment.exercises[name], answer, stop)
    except Exception as error:  # whatever went wrong, the rest of the class is still graded
        return Verdict(f"{BROKEN} {describe(error)}")
    advice = "" if assignment.homework else " A homework's exercises need --exercises FILE."
    return Verdict(exercises.unknown(name, assignment.exercises) + advice)


def _of_a_stage(package: Package, stage: int, stop: threading.Event) -> Verdict:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        results = check_package(package.write(Path(scratch)), [stage], stop)
    count = f"Programs that pass: {sum(result.passed for result in results)} of {len(results)}."
    failure = next((result for result in results if not result.passed), None)
    if failure is None:
        return Verdict(f"Passed. {count}", passed=True)
    summary = f"{failure.verdict.summary}\nThat is in step {failure.step}, {failure.program}. {count}"
    is_begun = any(result.verdict.answered for result in results)
    return dataclasses.replace(failure.verdict, summary=summary, answered=is_begun)
