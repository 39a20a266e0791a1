"""Check predictions against what a snippet really gives."""

from __future__ import annotations

import ast
from functools import partial
from typing import Any

from edugrad.course.exercises.kinds import Predict, tidy
from edugrad.course.grading.outcome import ANSWER_FILE, Outcome, loosely, observe, same
from edugrad.course.grading.verdict import Verdict
from edugrad.course.grading.written_predictions import read
from edugrad.course.snippets import evaluate, namespace

TOLERANCE = 2e-3  # three significant figures are enough


def truth(exercise: Predict, library: str = "edugrad") -> dict[str, Outcome]:
    """What each expression gives after a fresh run of the snippet. An error counts as its class."""

    def run(expression: str) -> Any:
        names = namespace(library)
        names["torch"].manual_seed(0)
        evaluate(tidy(exercise.code), names)
        try:
            return evaluate(expression, names)
        except NameError:
            raise  # a slip in the exercise, never something to predict
        except Exception as error:
            return type(error)

    outcomes = {name: observe(partial(run, expression)) for name, expression in exercise.ask.items()}
    for outcome in outcomes.values():
        if outcome.error:
            raise ValueError(f"the snippet raises {outcome.text}")
    return outcomes


def check_predictions(exercise: Predict, answer: str) -> Verdict:
    expected = truth(exercise)
    if (parsing := observe(partial(ast.parse, answer, ANSWER_FILE))).error:
        details = {"Got": parsing.text, "Raised at": parsing.line}
        return Verdict("Not yet. The cell does not run.", details=details)
    got = read(exercise, answer)
    if not got:
        return Verdict("Not answered yet.", answered=False)

    wrong = [name for name in got if not agree(got[name], expected[name])]
    summary = f"Predictions that are right: {len(got) - len(wrong)} of {len(expected)}."
    if not wrong:
        left = ", ".join(f"`{name}`" for name in expected if name not in got)
        return Verdict(
            f"Not yet. {summary} Still to predict: {left}." if left else f"Passed. {summary}", not left
        )

    name, diagnosis, explained = wrong[0], "", 0
    for its_diagnosis, source in exercise.wrong_answers().items():
        known = read(exercise, source)
        telling = [n for n in known if not agree(known[n], expected[n])]
        if len(telling) > explained and all(n in got and agree(got[n], known[n]) for n in telling):
            name, diagnosis, explained = telling[0], its_diagnosis, len(telling)
    details = {"Input": exercise.ask[name], "You said": got[name].text, "Expected": expected[name].text}
    if exercise.is_handed_out:  # it counts for marks
        del details["Expected"]
    diagnosis = diagnosis or _reason(exercise, name, got[name], expected[name])
    return Verdict(f"Not yet. {summary}", details=details, diagnosis=diagnosis, folded="Expected")


def agree(one: Outcome, other: Outcome) -> bool:
    return not (one.error or other.error) and same(loosely(one.value), loosely(other.value), TOLERANCE)


def _reason(exercise: Predict, name: str, got: Outcome, expected: Outcome) -> str:
    """Why a prediction that is no known mistake is wrong. It does not give the value away."""
    if got.error is NameError:
        return "Write a prediction as a plain value. Text, such as the name of a node, needs its quotes."
    if got.error:
        return "Write a prediction as a plain value, such as `(3, 1)`, `True` or `RuntimeError`."
    said, true = loosely(got.value), loosely(expected.value)
    if isinstance(said, str) and said.endswith("Error"):
        return f"To predict an exception, write its class with no quotes: `{said}`."
    reason = exercise.reasons.get(name, next(iter(exercise.hints), ""))
    return f"{_how_far_off(said, true)} {reason}".strip()


def _how_far_off(said: Any, true: Any) -> str:
    if isinstance(said, float) and isinstance(true, float) and same(said, true, 10 * TOLERANCE):
        return "That is close. Give at least three significant figures."
    if not (isinstance(said, list) and isinstance(true, list)):
        return ""
    if len(said) != len(true):
        return f"That has too {'many' if len(said) > len(true) else 'few'} items."
    if sorted(map(repr, said)) == sorted(map(repr, true)):
        return "Those are the right items in the wrong order."
    wrong = [index for index, pair in enumerate(zip(said, true)) if not same(*pair, TOLERANCE)]
    return f"Only the item at index {wrong[0]} is wrong." if len(wrong) == 1 < len(true) else ""
