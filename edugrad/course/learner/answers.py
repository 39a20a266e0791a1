"""What a learner does with an exercise: answer it, ask for a hint, and put their answers to work."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from edugrad import threads
from edugrad._runtime.install import install
from edugrad.course import display, exercises, folder
from edugrad.course.exercises.kinds import Build, CodeExercise, Exercise
from edugrad.course.grading.grader import grade
from edugrad.course.grading.verdict import BROKEN, Verdict
from edugrad.course.homework import checks_file
from edugrad.course.learner import saved_answers, verdict_cache

MOST_CHECKS_AT_ONCE = 4  # each may take 2 GiB
Kind = TypeVar("Kind", bound=Exercise)


def submit(name: str, answer: str) -> tuple[Verdict, display.Panel]:
    """Grade an answer and save it."""
    exercise = checks_file.find(name)
    verdict = grade(exercise, answer)
    footer = []
    if exercise.hints and not verdict.passed:
        footer.append(f'For a hint, run `course.hint("{name}")`.')
    if verdict.passed and exercise.is_handed_out and isinstance(exercise, CodeExercise):
        footer.append("These are the visible cases. Marking may add others.")
    if verdict.case:
        footer.append(f'To run this case here, for `%debug` or a breakpoint: `course.debug("{name}")`.')
    if "solutions" in (Path.cwd().name, folder.notebook_folder().name):
        footer.append("Cells in solutions/ are not saved as your answers.")
    elif verdict.summary.startswith(BROKEN):
        footer.append("That says nothing about your answer, so it was not saved as a failure.")
    elif verdict.answered:
        try:
            footer += saved_answers.save(name, answer, verdict.passed)
        except OSError as error:
            footer.append(f"The answer could not be saved: {error}")
        else:
            if verdict.passed:
                verdict_cache.remember(verdict_cache.fingerprints([(exercise, answer)]))
            if verdict.passed and isinstance(exercise, Build):
                footer.append("Saved. `course.use_mine()` makes edugrad run on your code.")
    return verdict, verdict.panel(" ".join(footer))


def hint(name: str, number: int = 1) -> None:
    """Show the first hint for an exercise, or with `number=2` the second."""
    if number not in (1, 2):
        raise ValueError(f"an exercise has hints 1 and 2, not {number!r}")
    exercise = checks_file.find(name)
    if number > len(exercise.hints):
        display.show(display.note(f"This exercise has {'only one hint' if exercise.hints else 'no hints'}."))
        return
    if number < len(exercise.hints):
        more = f'For another, run `course.hint("{name}", 2)`.'
    elif exercise.is_handed_out:
        more = "That is the last hint."
    elif (saved_answers.answers_folder().parent / "solutions").is_dir():
        more = "The solution is in solutions/."
    else:
        more = "You may skip it: nothing later needs it."
    display.show(display.note(f"Hint {number}. {exercise.hints[number - 1]}\n{more}"))


def use_mine() -> None:
    """Make edugrad run on every definition of yours that passes its check. `reset()` undoes it."""
    answers, news = passing(Build)
    mine = []
    for exercise, answer in answers:
        install(exercise.module, answer, asked=exercise.names.split())
        mine += [f"`{name}`" for name in exercise.names.split()]
    if mine:
        summary = f"edugrad now runs on your {', '.join(mine)}. `course.reset()` undoes this."
    else:
        summary = "No definition of yours has passed yet, so edugrad runs on its own."
    display.show(display.note("\n".join([summary, *news]), display.GREEN if mine else display.GREY))


def passing(kind: type[Kind]) -> tuple[list[tuple[Kind, str]], list[str]]:
    """The saved answers of one kind that still pass, and news of the others."""
    homework, news = checks_file.in_this_folder()
    saved = []
    for exercise in itertools.chain(exercises.everything(), *homework.values()):
        if isinstance(exercise, kind):
            answer, damage = saved_answers.load(exercise.name)
            saved += [] if answer is None else [(exercise, answer)]
            news += damage
    failing = _no_longer_passing(saved)
    news += [f"Your saved answer to {name} no longer passes, so it is left out." for name in failing]
    return [(exercise, answer) for exercise, answer in saved if exercise.name not in failing], news


def _no_longer_passing(saved: Sequence[tuple[Exercise, str]]) -> list[str]:
    """Check an answer again if its file, or the course, has changed since it passed."""
    now, then = verdict_cache.fingerprints(saved), verdict_cache.recall()
    changed = [
        (exercise, answer) for exercise, answer in saved if now[exercise.name] != then.get(exercise.name)
    ]
    with ThreadPoolExecutor(min(threads.usable_cores(), MOST_CHECKS_AT_ONCE)) as pool:
        passed = dict(pool.map(lambda pair: (pair[0].name, grade(*pair).passed), changed))
    verdict_cache.remember({name: now[name] for name in passed if passed[name]})
    return [name for name in passed if not passed[name]]
