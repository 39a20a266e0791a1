"""Grade one answer, in a subprocess."""

from __future__ import annotations

import dataclasses
import threading

from edugrad.course import definitions
from edugrad.course.exercises.kinds import Exercise, Fix
from edugrad.course.grading import child
from edugrad.course.grading.verdict import BROKEN, Verdict


def grade(exercise: Exercise, answer: str, stop: threading.Event | None = None) -> Verdict:
    """Another thread may set `stop`, which ends the check at once."""
    verdict = _check_in_subprocess(exercise, answer, stop)
    untouched = definitions.same_code(answer, exercise.blank()) or definitions.same_code(answer, "")
    if verdict.passed or not untouched or verdict.summary.startswith(BROKEN):
        return verdict
    if isinstance(exercise, Fix) and "Input" in verdict.details:
        symptom = "Not answered yet. This is what the given code does:"
        return dataclasses.replace(verdict, summary=symptom, answered=False, diagnosis="")
    return Verdict("Not answered yet.", answered=False)


def _check_in_subprocess(exercise: Exercise, answer: str, stop: threading.Event | None) -> Verdict:
    module = "edugrad.course.grading.grader_process"
    progress, reason = child.run(module, (exercise, answer), exercise.seconds, stop)
    if progress is None:
        return Verdict(f"Not yet. The answer {reason}")
    if progress.verdict is not None:
        return dataclasses.replace(Verdict(**progress.verdict), ran_through=progress.ran_through)
    if progress.case is None:
        return Verdict(f"{BROKEN} It did not start: does `import edugrad` work?")
    details = {"Input": progress.case, "Printed": progress.printed.rstrip(), "Last at": progress.line}
    details = {label: text for label, text in details.items() if text}
    return Verdict(
        f"Not yet. The answer {reason}", details=details, case=progress.case, ran_through=progress.ran_through
    )
