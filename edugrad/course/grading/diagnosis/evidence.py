"""What an answer gave on each case, beside what it should have given."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial

from edugrad.course.exercises.kinds import CodeExercise
from edugrad.course.grading.outcome import Outcome, observe
from edugrad.course.grading.running import load, outcome_of

Outcomes = dict[str, Outcome]  # by case


@dataclass
class Evidence:
    exercise: CodeExercise
    answer: str
    got: Outcomes
    expected: Outcomes

    @cached_property
    def failed(self) -> list[str]:
        return [case for case, outcome in self.expected.items() if not self.got[case].matches(outcome)]

    @property
    def failed_fixed(self) -> list[str]:
        return [case for case in self.exercise.fixed_cases() if case in self.failed]

    @property
    def case(self) -> str:
        """The first case that fails, which is the simplest."""
        return self.failed[0]

    def lesson(self) -> str:
        """What the failing case asks for that the cases before it, which all passed, do not."""
        fixed = self.exercise.fixed_cases()
        if self.case not in fixed:
            return (
                "Every fixed case is right, but this one, drawn at random, is not. Does it rely on their "
                "values?"
            )
        if not fixed[self.case] or self.case == next(iter(fixed)):
            return fixed[self.case]
        return f"The cases before this one are right. {fixed[self.case]}"

    def load(self, source: str) -> bool:
        """Put another text in the answer's place. The result says whether it runs."""
        return not observe(partial(load, self.exercise, source)).error

    def run(self, source: str, case: str) -> Outcome:
        """One case, on the text that was loaded last."""
        return outcome_of(self.exercise, source, case)
