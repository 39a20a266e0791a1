"""Tab and `?` on the names that an answer may use, which are not the notebook's own."""

from __future__ import annotations

import ast
import builtins
import contextlib
import functools
import importlib
import io
import re
from collections import ChainMap
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

import edugrad
from edugrad._runtime import scopes
from edugrad.autograd.graph import OpNode
from edugrad.course import cells, exercises
from edugrad.course.exercises.kinds import Build, CodeExercise, Exercise, tidy
from edugrad.course.homework import checks_file
from edugrad.course.snippets import evaluate

USUAL = ("torch", "np", "nn", "F")
_current: dict[str, Any] = {}  # the names of the exercise that the learner is working on


def given_by(exercise: CodeExercise) -> dict[str, Any]:
    """What it takes to call an answer from another cell: `torch`, and the classes that its cases name."""
    names = _work_on(exercise)
    mentioned = set(re.findall(r"\w+", " ".join([exercise.setup, *exercise.fixed_cases()])))
    classes = [
        name for name in mentioned if isinstance(exercise, Build) and isinstance(names.get(name), type)
    ]
    return {name: names[name] for name in (*USUAL, *classes)}


def register(shell: InteractiveShell) -> None:
    """IPython has no public way to look a name up in more places, so two of its methods are wrapped."""
    find, complete = shell._object_find, shell.Completer._complete

    def find_anywhere(name: str, namespaces: Any = None) -> Any:
        info = find(name, namespaces)
        if info["found"] if isinstance(info, dict) else info.found:  # a dict before IPython 8.12
            return info
        return find(name, [("An answer", ChainMap(_current, _of_all_exercises()))])

    def complete_in_answer(**where: Any) -> Any:
        cell, notebook = cells.parse(where.get("full_text") or ""), shell.Completer.namespace
        if cell.magic == "answer":
            with contextlib.suppress(LookupError):
                shell.Completer.namespace = _work_on(checks_file.find(" ".join(cell.arguments)))
        try:
            return complete(**where)
        finally:
            shell.Completer.namespace = notebook

    vars(shell)["_object_find"], vars(shell.Completer)["_complete"] = find_anywhere, complete_in_answer


def _work_on(exercise: Exercise) -> dict[str, Any]:
    _current.clear()
    _current.update(_names_of(exercise))
    return _current


def _names_of(exercise: Exercise) -> dict[str, Any]:
    if isinstance(exercise, Build):
        module = importlib.import_module(exercise.module)
        names = scopes.beside(module, {name.partition(".")[0] for name in exercise.names.split()})
        return _parameters(exercise, names) | names
    names = scopes.namespace("edugrad")
    if isinstance(exercise, CodeExercise):
        stream = edugrad.get_rng_state()
        with contextlib.redirect_stdout(io.StringIO()):
            evaluate(tidy(exercise.setup), names, "<given>")
        edugrad.set_rng_state(stream)
    return names


def _parameters(exercise: Build, names: dict[str, Any]) -> dict[str, Any]:
    """Each parameter stands for its class, so that `node.wants?` and `grad.su<Tab>` find the members."""
    found: dict[str, Any] = {}
    for node in ast.walk(ast.parse(exercise.reference())):
        if isinstance(node, ast.ClassDef):
            found["self"] = names[node.name]
        elif isinstance(node, ast.arg) and node.annotation:
            kind = ast.unparse(node.annotation).removesuffix(" | None")
            if isinstance(cls := names.get(kind, getattr(builtins, kind, None)), type):
                found[node.arg] = cls
    return found


@functools.cache
def _of_all_exercises() -> dict[str, Any]:
    """For `?` before any answer has run. Where two modules use one name, the earlier exercise's counts."""
    builds = [exercise for exercise in exercises.everything() if isinstance(exercise, Build)]
    return {**ChainMap(*map(_names_of, builds)), "node": OpNode}
