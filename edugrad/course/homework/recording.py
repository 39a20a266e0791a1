"""Make the copy of an exercise that students get. It has recorded results in place of the solution."""

from __future__ import annotations

import dataclasses
from typing import Any

from edugrad.course.exercises.kinds import CodeExercise, Exercise, Fix
from edugrad.course.grading import child
from edugrad.course.grading.grader import grade
from edugrad.course.homework import checks_file
from edugrad.course.homework.declarations import Fault

SOLUTION = "# the solution"


def handed_out(exercise: Exercise) -> Exercise:
    """Raise a Fault unless the solution, the starter and each mistake do what they are meant to."""
    of_solution, *of_mistakes = _record(exercise)
    if not isinstance(exercise, CodeExercise):
        return dataclasses.replace(exercise, recorded={})
    if grade(exercise, exercise.blank()).passed:
        raise Fault("the starter passes every case as it is.", "starter")
    # Each text is replaced by a comment, under which its results are filed.
    mistakes, recorded = {}, {SOLUTION: of_solution}
    for diagnosis, results in zip(exercise.mistakes, of_mistakes):
        if results:  # a mistake that only hidden cases catch would tell of them
            mistakes[diagnosis] = f"# mistake {len(recorded)}"
            recorded[mistakes[diagnosis]] = results
    changes: dict[str, Any] = {"starter": exercise.blank(), "mistakes": mistakes, "recorded": recorded}
    if isinstance(exercise, Fix):
        changes["solution"] = SOLUTION
    return dataclasses.replace(exercise.without_hidden_cases(), **changes)


def _record(exercise: Exercise) -> list[dict[str, Any]]:
    """For the solution and then each mistake, what it gives on the visible cases."""
    seconds = exercise.seconds * (2 + len(exercise.mistakes))
    progress, reason = child.run("edugrad.course.homework.recorder_process", exercise, seconds)
    match progress and progress.attempts:
        case {"fault": arguments}:
            raise Fault(*arguments)
        case {"results": results}:
            return [checks_file.outcomes_from(each) for each in results]
    raise Fault(f"the solution or a mistake {reason}", "solution", (progress and progress.case) or "")
