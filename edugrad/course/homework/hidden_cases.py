"""Mark a homework's answer so that nothing in the verdict can tell of the solution or a hidden case."""

from __future__ import annotations

import threading

from edugrad.course.exercises.kinds import CodeExercise, Exercise
from edugrad.course.grading.grader import grade
from edugrad.course.grading.verdict import BROKEN, Verdict


def grade_homework(exercise: Exercise, handed_out: Exercise, answer: str, stop: threading.Event) -> Verdict:
    """Grade on the students' copy, and only then on all the cases.

    The first process knows no secret, so its verdict may quote whatever the answer gave or printed. From the
    second, only words that the lecturer wrote for students come back.
    """
    visible = grade(handed_out, answer, stop)
    if not (visible.passed and isinstance(exercise, CodeExercise)):
        return visible
    if not (exercise.hidden_cases or exercise.hidden_errors or exercise.random_cases):
        return visible
    whole = grade(exercise, answer, stop)
    if whole.passed:
        return Verdict("Passed. The hidden cases are right too.", passed=True)
    if whole.summary.startswith(BROKEN):
        return Verdict(f"{BROKEN} The solution fails on a hidden or random case.")
    lesson = exercise.fixed_cases().get(whole.case, "")
    return Verdict(
        "Not yet. The visible cases are right, and a hidden one is not.",
        diagnosis=whole.diagnosis if whole.diagnosis in exercise.mistakes else lesson,
    )
