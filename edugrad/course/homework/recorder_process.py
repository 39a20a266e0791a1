"""The subprocess that tries a lecturer's exercise, and records what its visible cases give."""

from __future__ import annotations

import time
from collections.abc import Iterable
from functools import partial
from typing import Any

from edugrad.course.exercises.kinds import CodeExercise, Predict, tidy
from edugrad.course.grading import child, log, predictions
from edugrad.course.grading.outcome import Outcome, observe
from edugrad.course.grading.random_cases import draw_cases
from edugrad.course.grading.running import load, outcome_of
from edugrad.course.homework import checks_file
from edugrad.course.homework.declarations import Fault
from edugrad.course.snippets import describe, evaluate, namespace


def main() -> None:
    exercise = child.take_task()
    log.start()
    log.write(case="")
    try:
        results = _try_snippet(exercise) if isinstance(exercise, Predict) else _try_code(exercise)
        log.write(attempts={"results": results})
    except Fault as fault:
        log.write(attempts={"fault": [str(fault), fault.argument, fault.snippet]})


def _try_snippet(exercise: Predict) -> list[Any]:
    try:
        predictions.truth(exercise)
    except ValueError as error:
        raise Fault(f"{error}.", "code") from None
    return [{}]


def _try_code(exercise: CodeExercise) -> list[Any]:
    expected = _try_solution(exercise)
    visible = exercise.without_hidden_cases().fixed_cases()
    results = [{case: expected[case] for case in visible}]
    for diagnosis, source in exercise.wrong_answers().items():
        got = _outcomes(exercise, source, expected)
        failed = [case for case in got if not got[case].matches(expected[case])]
        if not failed:
            raise Fault(
                "this mistake passes every case, so nobody would be told of it.", "mistakes", diagnosis
            )
        results.append({case: got[case] for case in visible} if visible.keys() & failed else {})
    return [checks_file.outcomes_as_json(outcomes) for outcomes in results]


def _try_solution(exercise: CodeExercise) -> dict[str, Outcome]:
    solution, started = exercise.reference(), time.monotonic()
    given = observe(partial(evaluate, tidy(exercise.setup), namespace("edugrad")))
    if (loading := _outcomes(exercise, solution, [""])[""]).error:
        argument = "setup" if given.text == loading.text else "solution"
        raise Fault(f"the {argument} raises {loading.text}", argument)
    try:
        drawn = draw_cases(exercise, solution)
    except Exception as error:
        raise Fault(f"a random case cannot be drawn: {describe(error)}", "random_cases") from None
    expected = _outcomes(exercise, solution, [*exercise.fixed_cases(), *drawn])
    if time.monotonic() - started > exercise.seconds:
        raise Fault(f"the solution needs more than the time limit of {exercise.seconds:g} s.", "seconds")
    for case, again in _outcomes(exercise, solution, expected).items():
        where = "random_cases", case  # only a drawn case cannot be found by its text
        if bool(again.error) != exercise.must_raise(case):
            should = (
                "has to raise"
                if exercise.must_raise(case)
                else "must not raise, as it is not among the errors"
            )
            raise Fault(f"this case {should}, and with the solution it gives {again.text}", *where)
        if not again.matches(expected[case]):
            raise Fault("this case gives another result on each run. Draw its numbers with `torch`.", *where)
    return expected


def _outcomes(exercise: CodeExercise, source: str, cases: Iterable[str]) -> dict[str, Outcome]:
    loading = observe(partial(load, exercise, source))
    outcomes = {}
    for case in cases:
        log.write(case=case)
        outcomes[case] = loading if loading.error else outcome_of(exercise, source, case)
    return outcomes


if __name__ == "__main__":
    main()
