"""The arguments of each command, and what it calls."""

from __future__ import annotations

import argparse
import contextlib
import io
import sys
from pathlib import Path

from edugrad.course import folder
from edugrad.course.cli import doctor, grade, init, lab, project, run
from edugrad.course.homework.lecturers_file import FaultyFile
from edugrad.course.learner import saved_answers, status


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="edugrad", description="Learn how PyTorch works by building it.")
    commands = parser.add_subparsers(dest="command", required=True)

    init.add_arguments(
        commands.add_parser("init", help="copy the course into a folder, keeping whatever you changed")
    )

    opener = commands.add_parser(
        "lab",
        help="open the course in JupyterLab, copying it first if need be",
        epilog="Other options go to JupyterLab. Write them after DIR, as in --no-browser --port=8890.",
    )
    opener.add_argument("dir", type=Path, nargs="?", metavar="DIR", help="default: this copy, or ./my-course")

    status = commands.add_parser("status", help="show what is solved, and how far your mytorch has come")
    status.add_argument("dir", type=Path, nargs="?", metavar="DIR", help="default: ./my-course, or this copy")
    commands.add_parser("doctor", help="check this installation, and say how to get what is missing")

    grader = commands.add_parser(
        "grade",
        help="grade notebooks, or mark a whole class",
        epilog="Grading runs the code that was handed in, and is no sandbox.",
    )
    grade.add_arguments(grader)

    runner = commands.add_parser(
        "run",
        help="run a PyTorch script, unchanged, with `torch` meaning edugrad",
        usage="edugrad run [-h] [--nproc N] [--mine] [--on DIR] SCRIPT [ARGS]",
    )
    runner.add_argument("--nproc", type=int, metavar="N", help="start N ranks, as torchrun does; needs MPI")
    runner.add_argument("--mine", action="store_true", help="install your answers that pass")
    runner.add_argument(
        "--on", type=Path, metavar="DIR", help="make `torch` mean the package DIR: your mytorch"
    )
    runner.add_argument(
        "script", nargs=argparse.PARSER, metavar="SCRIPT", help="the script and its arguments"
    )
    project.add_arguments(commands.add_parser("project", help="check your own framework, or catch up"))
    return parser


def main(argv: list[str] | None = None) -> int:
    parser = _parser()
    args, others = parser.parse_known_args(argv)
    if others and args.command != "lab":
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows console cannot show every name
    try:
        if args.command == "grade":
            return grade.main(args)
        if args.command == "init":
            return init.main(args)
        if args.command == "status":
            _status(_course_folder(args.dir))
            return 0
        if args.command == "doctor":
            text, healthy = doctor.report()
            print(text)
            return 0 if healthy else 1
        if args.command == "run":
            return run.run(args.script, args.nproc, args.mine, args.on)
        if args.command == "project":
            return project.main(args, _course_folder(None))
        where = args.dir or Path("." if Path(folder.MANIFEST).exists() else "my-course")
        print(*folder.init(where), sep="\n", flush=True)
        lab.launch(where, others)
    except FaultyFile as error:
        print(error, file=sys.stderr)
        return 2
    except OSError as error:
        print(f"edugrad {args.command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _course_folder(given: Path | None) -> Path:
    return given or Path("my-course" if Path("my-course", folder.MANIFEST).exists() else ".")


def _status(where: Path) -> None:
    if not where.is_dir():
        raise NotADirectoryError(f"there is no folder {where}")
    with contextlib.chdir(where):
        print(f"Answers in {saved_answers.answers_folder()}\n{status.read_progress()}")
