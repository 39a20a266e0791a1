"""`edugrad grade`: from notebooks, folders and archives to marks."""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from pathlib import Path

from edugrad import threads
from edugrad.course.classroom import feedback, gradebook, marking, rows, students, submissions
from edugrad.course.classroom.assignment import Assignment
from edugrad.course.classroom.downloads import Opener
from edugrad.course.classroom.outputs import Outputs
from edugrad.course.cli import selections
from edugrad.course.homework import lecturers_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", type=Path, nargs="+", metavar="PATH", help="a notebook, or a folder or zip of submissions")
    selections.add_exercises(parser, "mark this homework too")
    add("--chapters", type=selections.chapters, metavar="LIST", help="mark these, as in 04-05, or none")
    add("--stages", type=selections.stages, metavar="LIST", help="mark these of mytorch/, as in 1-2, or none")
    add(
        "--gradebook",
        type=_output,
        metavar="FILE",
        help="write a row for each student to this .csv or .xlsx, with feedback and a summary beside it",
    )
    add(
        "--gradescope",
        type=Path,
        metavar="OUT",
        help="write one student's results for Gradescope to this .json, or everyone's into this folder",
    )
    add("--json", action="store_true", help="print the results as a JSON list")
    add("--csv", type=_output, metavar="FILE", help="write a row for each notebook and exercise")
    add("--jobs", type=_jobs, metavar="N", help="answers to run at once; default: one a core, up to 8")


def main(args: argparse.Namespace) -> int:
    outputs = Outputs(args.csv, args.gradebook, args.gradescope)
    if clash := outputs.clash([*args.paths, *args.exercises]):
        return _refuse(clash)
    try:
        return _grade(args, outputs)
    except KeyboardInterrupt:
        print(f"\nInterrupted. {outputs.state()}", file=sys.stderr)
        return 130


def _grade(args: argparse.Namespace, outputs: Outputs) -> int:
    chapters, stages = args.chapters, args.stages
    if chapters is not None or stages:  # whoever chooses wants no columns besides
        chapters, stages = chapters or [], stages or []
    assignment = Assignment(lecturers_file.load(args.exercises), chapters, stages)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        opener = Opener(Path(scratch), leave_out=[*outputs.places, *args.exercises])
        downloads = [opener.open(path) for path in args.paths]
        as_one = outputs.is_for_one_student and not args.gradebook
        people = students.sort_out(downloads, assignment.notebook_names, as_one)
        found = [submissions.read(student, assignment) for student in people]
    if outputs.is_for_one_student and len(found) > 1:
        return _refuse(
            f"a results file is for one student, and here are {len(found)}. Give --gradescope a folder."
        )

    jobs = args.jobs or min(threads.usable_cores(), 8)
    marked = marking.mark(found, assignment, jobs, show_bar=True if outputs.places else None)
    listed, book = rows.of(marked), gradebook.make(marked, assignment)
    failures = outputs.write(listed, book)
    passed = sum(row.passed for row in listed)

    if args.json:
        print(json.dumps([row._asdict() for row in listed], indent=2))
    are_saved = bool(outputs.places) and not failures
    report = [
        "" if args.json else rows.as_text([row for row in listed if row.exercise is None or not are_saved]),
        rows.asides(marked),
        feedback.doubts(book) if outputs.gradebook or outputs.gradescope else "",
        feedback.summary(book, most_exercises=5) if args.gradebook else "",
        ""
        if args.json
        else f"{passed} of {len(listed)} passed. {outputs.results() if are_saved else ''}".strip(),
    ]
    for part in filter(None, report):
        print(part, file=sys.stderr if args.json else sys.stdout)
    if failures:
        raise OSError("\n".join([*failures, outputs.state()]))
    return 0 if passed == len(listed) else 1


def _refuse(why: str) -> int:
    print(f"edugrad grade: {why}", file=sys.stderr)
    return 2


def _output(text: str) -> Path:
    path = Path(text)
    if path.suffix.lower() in (".py", ".zip") or ".ipynb" in path.name.lower() or path.is_dir():
        raise argparse.ArgumentTypeError(
            f"{text} is a notebook, a program, an archive or a folder. Name a file such as marks.csv"
        )
    return path


def _jobs(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"--jobs must be at least 1, but got {text}")
    return int(text)
