"""Check code against the reference, on the exercise's fixed cases and on some that are drawn at random."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

from edugrad.course import definitions
from edugrad.course.exercises.kinds import Build, CodeExercise, tidy
from edugrad.course.grading.diagnosis import diagnose
from edugrad.course.grading.diagnosis.evidence import Evidence, Outcomes
from edugrad.course.grading.diagnosis.exceptions import explain_exception
from edugrad.course.grading.outcome import Outcome, observe
from edugrad.course.grading.random_cases import draw_cases
from edugrad.course.grading.running import load, outcome_of
from edugrad.course.grading.verdict import Verdict


def check_code(exercise: CodeExercise, answer: str, report: Callable[[Verdict | str], None]) -> Verdict:
    """`report` hears of each case as it starts, and of a failure before its diagnosis is sought."""
    expected = expectations(exercise, answer)

    report("")
    loading = observe(partial(load, exercise, answer))
    if loading.error:
        details = {"Got": loading.text, **_raised_at(loading)}
        return Verdict(
            "Not yet. The cell does not run.", details=details, diagnosis=explain_exception(loading)
        )
    if isinstance(exercise, Build):
        asked = set(definitions.names_in(exercise.reference())) - set(definitions.names_in(answer))
        if missing := sorted(name for name in asked if not name.endswith((".__doc__", ".__slots__"))):
            return Verdict(f"Not yet. The cell has to define {', '.join(f'`{n}`' for n in missing)}.")

    got = _run_cases(exercise, answer, expected, report)
    evidence = Evidence(exercise, answer, got, expected)
    count = f"Cases that are right: {len(got) - len(evidence.failed)} of {len(got)}."
    if not evidence.failed:
        printed = loading.printed + next(iter(got.values())).printed
        return Verdict(f"Passed. {count}", True, details=_printed(printed))

    def failure(case: str, diagnosis: str) -> Verdict:
        details = {"Input": case, "Expected": expected[case].text, "Got": got[case].text}
        if exercise.setup:
            details = {"Given": tidy(exercise.setup), **details}
        details |= _printed(loading.printed + got[case].printed) | _raised_at(got[case])
        return Verdict(f"Not yet. {count}", details=details, diagnosis=diagnosis, case=case)

    # Looking further runs the answer again, which may hang. The last verdict that was reported then stands.
    verdict = failure(evidence.case, "")
    report(verdict)
    if not definitions.same_code(answer, exercise.blank()):
        for case, diagnosis in diagnose(evidence):
            verdict = failure(case, diagnosis)
            report(verdict)
    return verdict


def expectations(exercise: CodeExercise, answer: str) -> Outcomes:
    """The cases that this answer has to pass, each with what the reference gives."""
    reference = exercise.reference()
    load(exercise, reference)
    cases = dict.fromkeys([*exercise.fixed_cases(), *draw_cases(exercise, answer)])
    expected = _run_cases(exercise, reference, cases, lambda case: None)
    for case, outcome in expected.items():
        if bool(outcome.error) != exercise.must_raise(case):
            raise ValueError(f"with the reference, this case gives {outcome.text}:\n{case}")
    return expected


def _run_cases(
    exercise: CodeExercise, source: str, cases: Iterable[str], starting: Callable[[str], None]
) -> Outcomes:
    outcomes = {}
    for case in cases:
        starting(case)
        outcomes[case] = outcome_of(exercise, source, case)
    return outcomes


def _raised_at(outcome: Outcome) -> dict[str, str]:
    return {"Raised at": outcome.line} if outcome.line else {}


def _printed(text: str) -> dict[str, str]:
    return {"Printed": text.rstrip()} if text.strip() else {}
