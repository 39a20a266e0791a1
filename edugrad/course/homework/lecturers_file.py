"""Read a lecturer's file of exercises, and report each fault in it with its line."""

from __future__ import annotations

import ast
import contextlib
import importlib.util
import runpy
import sys
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edugrad.course import exercises
from edugrad.course.exercises.kinds import Exercise, tidy
from edugrad.course.grading import child
from edugrad.course.homework import declarations, recording
from edugrad.course.homework.declarations import Fault
from edugrad.course.snippets import describe


class FaultyFile(Exception):
    """Its message has a line for each fault."""


@dataclass
class Homework:
    name: str  # of its notebook
    title: str
    introduction: str
    exercises: list[Exercise]  # with their solutions and hidden cases
    handed_out: list[Exercise]  # the same, as students get them


def load(paths: Sequence[Path]) -> list[Homework]:
    """Run each file, and try each of its solutions on every case."""
    taken = {exercise.name: "the course" for exercise in exercises.everything()}
    with child.many_runs():
        return [_load(path, taken) for path in paths]


def _load(path: Path, taken: dict[str, str]) -> Homework:
    tree, names = _run(path)
    declared = names.get("EXERCISES")
    if not isinstance(declared, list | tuple) or not declared:
        why = "it has to be a list with at least one exercise" if "EXERCISES" in names else "it is never set"
        raise FaultyFile(
            f"{path}, line {_line_of(tree, 'EXERCISES')}: `EXERCISES` lists the exercises, and {why}."
        )
    messages, handed_out = list(_faults_of_headings(path, tree, names)), []
    for exercise in declared:
        name = getattr(exercise, "name", None)
        try:
            declarations.check(exercise, taken)
            taken[exercise.name] = str(path)
            handed_out.append(recording.handed_out(exercise))
        except Fault as fault:
            subject = f"In {name}, " if isinstance(exercise, Exercise) else ""
            messages.append(f"{path}, line {_line_of_fault(tree, name, fault)}: {subject}{fault}")
    if messages:
        raise FaultyFile("\n".join(messages))
    name = path.stem if path.stem.startswith("homework") else f"homework_{path.stem}"
    title = names.get("TITLE", name.replace("_", " ").capitalize())
    return Homework(name, title, tidy(names.get("INTRODUCTION", "")), list(declared), handed_out)


def _run(path: Path) -> tuple[ast.Module, dict[str, Any]]:
    content = path.read_bytes()
    try:
        tree = ast.parse(importlib.util.decode_source(content), str(path))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise FaultyFile(f"{path}, line {line}: this is not UTF-8. Save the file again as that.") from None
    except (SyntaxError, ValueError) as error:
        raise FaultyFile(f"{path}, line {getattr(error, 'lineno', None) or 1}: {describe(error)}") from None
    try:
        with contextlib.redirect_stdout(sys.stderr):  # what it prints must not spoil --json
            return tree, runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        lines = [at.lineno for at in traceback.extract_tb(error.__traceback__) if at.filename == str(path)]
        raise FaultyFile(f"{path}, line {lines[-1] if lines else 1}: {describe(error)}") from None


def _faults_of_headings(path: Path, tree: ast.Module, names: dict[str, Any]) -> Iterator[str]:
    for name in ("TITLE", "INTRODUCTION"):
        if not isinstance(names.get(name, ""), str):
            yield f"{path}, line {_line_of(tree, name)}: `{name}` has to be a string."


def _line_of(tree: ast.Module, variable: str) -> int:
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    return next((node.lineno for node in names if node.id == variable), 1)


def _line_of_fault(tree: ast.Module, name: object, fault: Fault) -> int:
    """As near as the file's text allows: the snippet, or else the argument, the exercise or the list."""
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and _names(node, name)]
    if not calls:
        return _line_of(tree, "EXERCISES")
    call = calls[-1]  # of two with one name, the second is at fault
    for node in (*ast.walk(call), *ast.walk(tree)) if fault.snippet else ():
        if isinstance(node, ast.Constant) and tidy(str(node.value)) == fault.snippet:
            return node.lineno
    return next((each.lineno for each in call.keywords if each.arg == fault.argument), call.lineno)


def _names(call: ast.Call, name: object) -> bool:
    given = [*call.args[:1], *(keyword.value for keyword in call.keywords if keyword.arg == "name")]
    return any(isinstance(node, ast.Constant) and node.value == name for node in given)
