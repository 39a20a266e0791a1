"""What can be seen to be wrong with a lecturer's exercise before any of it runs."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from edugrad.course.exercises.kinds import Build, CodeExercise, Fix, Predict, tidy
from edugrad.course.snippets import describe

OTHER_COLUMNS = r"student|total|notes|stage_\d+"  # of the gradebook


class Fault(Exception):
    """`argument` and `snippet` say where in the exercise's declaration it is."""

    def __init__(self, message: str, argument: str = "", snippet: str = "") -> None:
        super().__init__(message)
        self.argument, self.snippet = argument, snippet


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_text_or_pair(value: Any) -> bool:
    return _is_text(value) or (_list_of(_is_text)(value) and len(value) == 2)


def _is_amount(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < math.inf


def _list_of(is_right: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, list | tuple) and all(map(is_right, value))


def _dict_of(is_right: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda value: (
        isinstance(value, dict) and all(_is_text(k) and is_right(v) for k, v in value.items())
    )


RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "name text setup code module names": (_is_text, "a string"),
    "points": (_is_amount, "a number, 0 or more"),
    "seconds": (lambda value: _is_amount(value) and value > 0, "a number above 0"),
    "hints": (lambda value: _list_of(_is_text)(value) and len(value) <= 2, "a list of one or two strings"),
    "cases errors hidden_cases hidden_errors": (_list_of(_is_text_or_pair), "a list of snippets"),
    "random_cases": (_list_of(_is_text), "a list of snippets"),
    "ask reasons": (_dict_of(_is_text), "a dict of strings"),
    "mistakes": (_dict_of(_is_text_or_pair), "a dict from a diagnosis to a wrong answer"),
    "solution starter": (_is_text_or_pair, "a string, or a pair (old, new)"),
}


def check(exercise: Any, taken: Mapping[str, str]) -> None:
    """Raise the first Fault. `taken` says who has each name that is in use."""
    if type(exercise) not in (Predict, Build, Fix):
        raise Fault(f"`EXERCISES` holds {exercise!r:.60}, which is no `Predict`, `Build` or `Fix`.")
    given = {name: value for name, value in vars(exercise).items() if (name, value) != ("starter", None)}
    for arguments, (is_right, kind) in RULES.items():
        for argument in arguments.split():
            if argument in given and not is_right(given[argument]):
                raise Fault(f"`{argument}` has to be {kind}, and is {given[argument]!r:.60}.", argument)
    if not re.fullmatch(r"\w+", exercise.name):
        raise Fault("the name may have only letters, digits and underscores.")
    if re.fullmatch(OTHER_COLUMNS, exercise.name):
        raise Fault("the name is that of another column of the gradebook.")
    if exercise.name in taken:
        raise Fault(f"the name is taken: {taken[exercise.name]} has an exercise of that name already.")
    if isinstance(exercise, CodeExercise):
        _check_code(exercise)
    elif not exercise.ask or not all(map(str.isidentifier, exercise.ask)):
        raise Fault("`ask` has to map the names of variables to expressions.", "ask")
    with _blaming("mistakes"):
        exercise.wrong_answers()


def _check_code(exercise: CodeExercise) -> None:
    with _blaming("names" if isinstance(exercise, Build) else "solution"):
        compile(exercise.reference(), "the solution", "exec")
    with _blaming("starter"):
        exercise.blank()
    visible = exercise.without_hidden_cases().fixed_cases()
    if not visible:
        raise Fault("there is no visible case, so students could not check their work.", "cases")
    for case in (*exercise.hidden_cases, *exercise.hidden_errors):
        if tidy(case if isinstance(case, str) else case[0]) in visible:
            raise Fault("a hidden case is also among the visible ones.", "hidden_cases")
    for case in exercise.fixed_cases():
        if _drops_its_result(case) and not exercise.must_raise(case):
            raise Fault("only the value of a case's last line is compared, and this has none.", "cases", case)


def _drops_its_result(case: str) -> bool:
    with suppress(SyntaxError, ValueError):  # reported when the case is tried
        match ast.parse(case).body:
            case [*_, ast.Assign([ast.Name() | ast.Tuple()]) | ast.Expr(ast.Call(ast.Name("print")))]:
                return True
    return False


@contextmanager
def _blaming(argument: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise Fault(f"`{argument}` gives {describe(error)}", argument) from None
