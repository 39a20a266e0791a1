"""The `edugrad` command."""

from __future__ import annotations

import argparse
import io
import json
import os
import sys
import textwrap
from pathlib import Path

from edugrad.course import folder, run, submissions

FIRST_CHAPTER = "notebooks/00_start_here.ipynb"


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="edugrad", description="Learn how PyTorch works by building it.")
    commands = parser.add_subparsers(dest="command", required=True)

    init = commands.add_parser("init", help="copy the course into a folder, keeping whatever you changed")
    init.add_argument("dir", type=Path, metavar="DIR")

    lab = commands.add_parser(
        "lab",
        help="open the course in JupyterLab, copying it first if need be",
        epilog="Other options go to JupyterLab. Write them after DIR, as in --no-browser --port=8890.",
    )
    lab.add_argument("dir", type=Path, nargs="?", metavar="DIR", help="default: this copy, or ./my-course")

    grade = commands.add_parser(
        "grade",
        help="grade the answer cells of notebooks",
        epilog="Grading runs the code in the answer cells, and is no sandbox.",
    )
    grade.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="a notebook, or a folder of them")
    grade.add_argument("--json", action="store_true", help="print the results as a JSON list")

    runner = commands.add_parser(
        "run",
        help="run a PyTorch script, unchanged, with `torch` meaning edugrad",
        usage="edugrad run [-h] [--nproc N] [--mine] SCRIPT [ARGS]",
    )
    runner.add_argument("--nproc", type=int, metavar="N", help="start N ranks, as torchrun does; needs MPI")
    runner.add_argument("--mine", action="store_true", help="install your answers that pass")
    runner.add_argument(
        "script", nargs=argparse.PARSER, metavar="SCRIPT", help="the script and its arguments"
    )

    args, others = parser.parse_known_args(argv)
    if others and args.command != "lab":
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows console cannot show every name
    try:
        if args.command == "grade":
            return _grade(args.paths, args.json)
        if args.command == "run":
            return run.run(args.script, args.nproc, args.mine)
        where = args.dir or Path("." if Path(folder.MANIFEST).exists() else "my-course")
        print(*folder.init(where), sep="\n", flush=True)
        if args.command == "lab":
            _lab(where, others)
    except OSError as error:
        print(f"edugrad {args.command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _lab(where: Path, options: list[str]) -> None:
    from jupyterlab.labapp import LabApp

    ours = [
        "--ServerApp.ip=127.0.0.1",
        f"--ServerApp.root_dir={where.resolve()}",
        f"--LabApp.default_url=/lab/tree/{FIRST_CHAPTER}",
    ]
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # as in a container
        ours.append("--allow-root")
    LabApp.launch_instance([*(option for option in ours if option not in options), *options])


def _grade(paths: list[Path], as_json: bool) -> int:
    rows: list[submissions.Row] = []
    for path in paths:
        for row in submissions.grade_path(path):
            if not as_json:
                if not rows or row.notebook != rows[-1].notebook:
                    print(row.notebook)
                message = textwrap.indent(row.message, " " * 8).lstrip()
                name = f"{row.exercise}: " if row.exercise else ""
                print(f"  {'pass' if row.passed else 'FAIL'}  {name}{message}", flush=True)
            rows.append(row)
    passed = sum(row.passed for row in rows)
    print(
        json.dumps([row._asdict() for row in rows], indent=2)
        if as_json
        else f"{passed} of {len(rows)} passed."
    )
    return 0 if passed == len(rows) else 1
