"""Record what PyTorch gives for the project's programs, and for the milestones of its guides.

python tools/record_project.py               the programs
python tools/record_project.py --milestones  the milestones too; this trains, and downloads GPT-2
"""

from __future__ import annotations

import argparse
import ast
import contextlib
import json
import os
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import nbformat
import torch

from edugrad._runtime import downloads
from edugrad._runtime.scopes import redirected
from edugrad.course import cells
from edugrad.course.notebook.compare import TESTED_TORCH
from edugrad.course.project import attempts, recordings, reference
from edugrad.course.project.stages import STEPS
from edugrad.course.project.steps import Program, with_imports
from edugrad.course.snippets import evaluate

SOLUTIONS = Path(__file__).resolve().parents[1] / "solutions"
DIGITS = 7
RECORDED = r'recorded\("(\w+)"\)'


def run(source: str, library: str) -> Any:
    """The reference's GPT is plain PyTorch, so it stands for `mytorch.gpt` on any library."""
    package, gpt = ModuleType("mytorch"), ModuleType("mytorch.gpt")
    vars(gpt).update(redirected(library))
    exec(reference.files()["gpt.py"].replace("mytorch", "torch"), vars(gpt))
    sys.modules.update({"mytorch": package, "mytorch.gpt": gpt})
    try:
        with warnings.catch_warnings(action="ignore"):  # PyTorch would rather that nobody called `storage()`
            return evaluate(source, redirected(library), attempts.PROGRAM)
    finally:
        del sys.modules["mytorch"], sys.modules["mytorch.gpt"]


def outcome(program: Program) -> dict[str, Any]:
    library = "edugrad" if program.beyond_pytorch else "torch"
    source = with_imports(program.in_pytorch or program.body)
    if library == "torch":
        source = re.sub(r'"sim:\d"', '"cpu"', source)
    try:
        with contextlib.redirect_stdout(None):
            return {"values": attempts.rounded(attempts.values_of(source, run(source, library)), DIGITS)}
    except RuntimeError as error:
        if (
            "RuntimeError" not in program.rule
            or not attempts.failure(error, source, SOLUTIONS).raised_at_the_end
        ):
            raise
        return {"raises": attempts.kind_of(error)}


@mock.patch("torch.cuda.is_available", lambda: False)  # or DataParallel would leave the CPU
def programs() -> dict[str, Any]:
    return {program.name: outcome(program) for step in STEPS.values() for program in step.programs}


def milestone_sources() -> Iterator[tuple[str, str]]:
    """For each `project.recorded("NAME")` in a guide, the name and the statements of its cell before it."""
    for path in sorted(SOLUTIONS.glob("project_*.ipynb")):
        for cell in nbformat.read(path, as_version=4).cells:
            body = cells.parse(cell.source).body
            if cell.cell_type == "code" and (name := re.search(RECORDED, body)):
                statements = [ast.unparse(node) for node in ast.parse(body).body]
                stop = next(n for n, text in enumerate(statements) if "recorded(" in text)
                yield name[1], "\n".join(statements[:stop])


def milestone(name: str, source: str) -> dict[str, Any]:
    with contextlib.chdir(SOLUTIONS):
        values = attempts.plain(run(f"{source}\n{name}", "torch"))
    return {"stamp": cells.stamp(source), "values": attempts.rounded(values, DIGITS)}


def write(content: dict[str, Any]) -> None:
    """One line for each program, so that a change shows as one."""
    tables = [
        f'"{key}": {{\n' + ",\n".join(f'"{name}": {json.dumps(each)}' for name, each in table.items()) + "\n}"
        for key, table in content.items()
    ]
    text = f'{{"format": {recordings.FORMAT}, "torch": "{TESTED_TORCH}",\n' + ",\n".join(tables) + "}\n"
    recordings.FILE.write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--milestones", action="store_true")
    if torch.__version__.partition("+")[0] != TESTED_TORCH:
        sys.exit(f"Record with PyTorch {TESTED_TORCH}, which the course is checked against.")
    if parser.parse_args().milestones:
        os.environ[downloads.ALWAYS] = "1"
        milestones = {name: milestone(name, source) for name, source in milestone_sources()}
    else:
        milestones = recordings.read()["milestones"]
    write({"programs": programs(), "milestones": milestones})
