"""`edugrad init`: a learner's copy of the course, or a lecturer's hand-out."""

from __future__ import annotations

import argparse
import contextlib
from pathlib import Path

from edugrad.course import folder
from edugrad.course.cli import selections
from edugrad.course.grading import child
from edugrad.course.homework import checks_file, hand_out, lecturers_file
from edugrad.course.project.stages import STAGES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dir", type=Path, metavar="DIR")
    parser.add_argument(
        "--solutions",
        action=argparse.BooleanOptionalAction,
        help="--no-solutions makes a hand-out, which stays one",
    )
    parser.add_argument(
        "--chapters",
        type=selections.chapters,
        metavar="LIST",
        help="only these, as in 00-05,08, or all, or none",
    )
    selections.add_exercises(parser, "make a hand-out with this homework")


def main(args: argparse.Namespace) -> int:
    for path in args.exercises:
        if path.resolve().is_relative_to(args.dir.resolve()):
            raise PermissionError(
                f"{path} lies in {args.dir}, so its solutions would be handed out. Move it first."
            )
    homework = lecturers_file.load(args.exercises)
    _refuse_names_in_use(homework, args.dir)
    notebooks = args.chapters
    if notebooks is not None:
        notebooks += [stage.guide for stage in STAGES.values() if stage.chapter in notebooks]
    files = {name: content for each in homework for name, content in hand_out.files(each).items()}
    solutions = False if homework and args.solutions is None else args.solutions
    news = folder.init(args.dir, solutions, notebooks, files)
    with child.many_runs():
        for each in homework:
            news += [f"The homework is exercises/{each.name}.ipynb.", *hand_out.warnings(each)]
    print(*news, sep="\n")
    return 0


def _refuse_names_in_use(homework: list[lecturers_file.Homework], where: Path) -> None:
    """A notebook finds an exercise by its name alone, among all the homework of its folder."""
    if len({each.name for each in homework}) < len(homework):
        raise lecturers_file.FaultyFile(
            "Two files of exercises have one name, and their notebooks would too."
        )
    if not where.is_dir():
        return
    with contextlib.chdir(where):
        earlier, _ = checks_file.in_this_folder()
    owners = {exercise.name: name for name, group in earlier.items() for exercise in group}
    for each in homework:
        for exercise in each.exercises:
            if owners.get(exercise.name, each.name) != each.name:
                raise lecturers_file.FaultyFile(
                    f"{owners[exercise.name]} in {where} has an exercise called {exercise.name} already."
                )
