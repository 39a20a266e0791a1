"""Put an answer in place, and run one case on it."""

from __future__ import annotations

import ast
import builtins
import functools
import importlib
import symtable
from collections.abc import Callable
from typing import Any

import edugrad
from edugrad._runtime import install
from edugrad.course import definitions
from edugrad.course.exercises.kinds import Build, CodeExercise, tidy
from edugrad.course.grading import log
from edugrad.course.grading.outcome import ANSWER_FILE, Outcome, observe
from edugrad.course.snippets import evaluate, namespace


def load(exercise: CodeExercise, source: str) -> None:
    """Put a Build's source in the package's place. A Fix is only parsed: it runs anew before each case."""
    if isinstance(exercise, Build):
        install.reset()
        put_in_place(exercise, source)
        log.finished(source)
    else:
        ast.parse(source, ANSWER_FILE)


def put_in_place(exercise: Build, source: str, filename: str | None = None) -> Callable[[], None]:
    """Install an answer, and return what undoes that. A function that it leaves as it was will raise."""
    module = importlib.import_module(exercise.module)

    def code_of(name: str) -> object:
        function = functools.reduce(getattr, name.split("."), module)
        return getattr(getattr(function, "fget", function), "__code__", None)

    before = {name: code_of(name) for name in _functions_of(exercise.reference())}
    undo = install.install(exercise.module, source, asked=exercise.names.split(), filename=filename)
    if unanswered := [name for name in before if before[name] and code_of(name) is before[name]]:
        own = definitions.package_text(exercise.module, unanswered)
        install.install(
            exercise.module, definitions.with_bodies(own, "raise NotImplementedError({!r})".format)
        )
    return undo


def outcome_of(exercise: CodeExercise, source: str, case: str) -> Outcome:
    """Run a case on the text that was loaded last, unless a hand-out has a recording in that text's place."""
    recorded = (exercise.recorded or {}).get(source, {})
    return recorded.get(case) or observe(functools.partial(run_case, exercise, source, case))


def run_case(exercise: CodeExercise, source: str, case: str, filename: str = ANSWER_FILE) -> Any:
    __tracebackhide__ = True
    names = namespace("edugrad")
    edugrad.manual_seed(0)
    if isinstance(exercise, Build):
        # The module's names are at hand, but its `sum` or `abs` hides Python's only if the learner builds it.
        for name, value in vars(importlib.import_module(exercise.module)).items():
            if name in exercise.names.split() or not hasattr(builtins, name):
                names.setdefault(name, value)
    evaluate(tidy(exercise.setup), names, "<given>")
    if not isinstance(exercise, Build):
        _run_fix(exercise, source, names, filename)
    return evaluate(case, names, "<input>")


def _run_fix(exercise: CodeExercise, source: str, names: dict[str, Any], filename: str) -> None:
    """The case sees the answer's variables, but not a helper that took the name of something it was given."""
    __tracebackhide__ = True
    extra = _bound_by(source) - _bound_by(exercise.reference()) - _bound_by(exercise.blank())
    private = {name for name in extra if name in names or hasattr(builtins, name)}
    own = dict(names) if private else names
    evaluate(source, own, filename)
    log.finished(source)
    names.update({name: value for name, value in own.items() if name not in private})
    edugrad.manual_seed(1)  # however many numbers the learner's own trials have drawn


@functools.lru_cache(16)
def _bound_by(source: str) -> frozenset[str]:
    symbols = symtable.symtable(source, ANSWER_FILE, "exec").get_symbols()
    return frozenset(symbol.get_name() for symbol in symbols if symbol.is_assigned())


@functools.lru_cache(16)
def _functions_of(source: str) -> tuple[str, ...]:
    return tuple(name for name, _ in definitions.functions_in(ast.parse(source)))
