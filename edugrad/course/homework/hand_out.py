"""The two files that a homework adds to a hand-out: its notebook, and its checks."""

from __future__ import annotations

from collections.abc import Iterator

from edugrad.course.exercises.kinds import Build, CodeExercise, Exercise, Predict, tidy
from edugrad.course.grading.grader import grade
from edugrad.course.homework import checks_file
from edugrad.course.homework.lecturers_file import Homework

KERNEL = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}
HOW_IT_WORKS = """\
Run the first cell, and then write each answer in its `%%answer` cell, where `torch` is edugrad. Running that
cell checks it. When your work is marked, it may meet more cases than it does here, so make it right for all
that the task allows.

Keep `{checks}` beside this notebook while you work. When you are done, save the notebook and hand in
its `.ipynb` file."""


def files(homework: Homework) -> dict[str, bytes]:
    """By their paths in the hand-out."""
    return {
        f"exercises/{homework.name}.ipynb": _notebook(homework),
        f"exercises/{homework.name}{checks_file.SUFFIX}": checks_file.content(homework.handed_out),
    }


def warnings(homework: Homework) -> Iterator[str]:
    """What is allowed, and seldom meant."""
    for each in homework.handed_out:
        if isinstance(each, Build):
            yield f"{each.name} is a Build, so students can read its solution in edugrad's own source."
        if isinstance(each, CodeExercise) and grade(each, each.blank()).passed:
            yield f"The starter of {each.name} passes every visible case, so students may leave it."


def _notebook(homework: Homework) -> bytes:
    from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, writes  # slow to import

    how = HOW_IT_WORKS.format(checks=homework.name + checks_file.SUFFIX)
    opening = "\n\n".join(filter(None, [f"# {homework.title}", homework.introduction, how]))
    cells = [new_markdown_cell(opening), new_code_cell("from edugrad import course")]
    for number, exercise in enumerate(homework.handed_out, 1):
        points = f"{exercise.points:g} {'point' if exercise.points == 1 else 'points'}"
        heading = f"## {number}. {exercise.name.replace('_', ' ').capitalize()} ({points})"
        cells.append(new_markdown_cell(f"{heading}\n\n{_task(exercise)}"))
        cells.append(new_code_cell(f"%%answer {exercise.name}\n{exercise.blank()}"))
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"  # random ids would make each run of `init` a new version
    return (writes(new_notebook(cells=cells, metadata={"kernelspec": KERNEL})) + "\n").encode()


def _task(exercise: Exercise) -> str:
    if exercise.text:
        return tidy(exercise.text)
    if isinstance(exercise, Predict):
        return "Work this out without running it. Replace each `...` by a plain value."
    return "Change this code until it passes its check."
