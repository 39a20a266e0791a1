"""The three kinds of exercise. docs/exercises.md shows how to declare one."""

from __future__ import annotations

import dataclasses
import functools
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

from edugrad.course import definitions

Source = str | tuple[str, str]  # a whole text, or (old, new): one replacement in another text
Case = str | tuple[str, str]  # a snippet, or (snippet, what it asks that the cases before it do not)


def tidy(text: str) -> str:
    """A triple-quoted string without its indentation and outer blank lines."""
    return textwrap.dedent(text).strip("\n").rstrip()


def _written_out(source: Source, base: str) -> str:
    if isinstance(source, str):
        return tidy(source)
    old, new = source
    if base.count(old) != 1:
        raise ValueError(f"{old!r} must occur exactly once in:\n{base}")
    return base.replace(old, new)


def _with_lessons(cases: Sequence[Case]) -> dict[str, str]:
    pairs = [(case, "") if isinstance(case, str) else case for case in cases]
    return {tidy(text): lesson for text, lesson in pairs}


@functools.cache
def _package_text(module: str, names: str) -> str:
    return definitions.package_text(module, names.split())


@dataclass
class Exercise:
    """What every kind has: a name for `%%answer`, up to two hints, and the mistakes that it recognises."""

    name: str
    _: KW_ONLY
    hints: Sequence[str] = ()
    mistakes: Mapping[str, Source] = field(
        default_factory=dict
    )  # diagnosis -> a wrong answer that deserves it
    seconds: float = 10  # the time limit
    points: float = 1  # in a gradebook
    text: str = ""  # a homework's task, in Markdown; the course's own are in their notebooks
    # Set in the students' copy of a homework: what each text that it leaves out gave, by case.
    recorded: Mapping[str, Mapping[str, Any]] | None = None

    @property
    def is_handed_out(self) -> bool:
        """Whether this is the students' copy of a homework."""
        return self.recorded is not None

    def blank(self) -> str:
        """The text that the learner starts from."""
        raise NotImplementedError

    def wrong_answers(self) -> dict[str, str]:
        """The text of each known mistake, by its diagnosis."""
        raise NotImplementedError


@dataclass
class Predict(Exercise):
    """Say what a snippet gives, without running it. The truth comes from running it."""

    code: str
    ask: Mapping[str, str]  # the learner's variable -> the expression whose value it predicts
    reasons: Mapping[str, str] = field(default_factory=dict)  # by variable: how to get there, not the value

    def blank(self) -> str:
        return self.filled_in(dict.fromkeys(self.ask, "..."))

    def filled_in(self, values: Mapping[str, str]) -> str:
        """The text of an answer that gives each variable of `ask` its value from `values`."""
        lines = [f"{name} = {values[name]}  # {expression}" for name, expression in self.ask.items()]
        return "\n".join([tidy(self.code), "", "# Your predictions, as plain values:", *lines]).lstrip()

    def wrong_answers(self) -> dict[str, str]:
        return {diagnosis: _written_out(source, "") for diagnosis, source in self.mistakes.items()}


@dataclass(kw_only=True)
class CodeExercise(Exercise):
    """An answer is right if every case gives what it gives with the reference."""

    cases: Sequence[Case]  # snippets; the value of the last line is compared
    errors: Sequence[Case] = ()  # snippets that must raise; the type of the exception is compared
    setup: str = ""  # runs before each of them
    random_cases: Sequence[str] = ()  # snippets in which each <<expression>> stands for a drawn value
    hidden_cases: Sequence[Case] = ()  # a homework's further cases, which run only when it is marked
    hidden_errors: Sequence[Case] = ()

    def fixed_cases(self) -> dict[str, str]:
        """The text of each case that is not drawn, and what it is there to ask, if it says."""
        return _with_lessons([*self.cases, *self.errors, *self.hidden_cases, *self.hidden_errors])

    def without_hidden_cases(self) -> Self:
        """Random cases go too, since only the reference can say what they should give."""
        return dataclasses.replace(self, hidden_cases=(), hidden_errors=(), random_cases=())

    def must_raise(self, case: str) -> bool:
        """Whether this snippet is one of `errors` or `hidden_errors`."""
        return case in _with_lessons([*self.errors, *self.hidden_errors])

    def reference(self) -> str:
        """The text of a right answer."""
        raise NotImplementedError

    def wrong_answers(self) -> dict[str, str]:
        reference = self.reference()
        return {diagnosis: _written_out(source, reference) for diagnosis, source in self.mistakes.items()}


@dataclass
class Build(CodeExercise):
    """Write definitions of the package. Its own are the reference."""

    module: str
    names: str  # parted by spaces: "expand Mul.backward"
    starter: Source | None = None  # by default, the package's signatures and docstrings

    def reference(self) -> str:
        return _package_text(self.module, self.names)

    def blank(self) -> str:
        if self.starter is None:
            return definitions.with_bodies(self.reference(), lambda name: "...  # your code")
        return _written_out(self.starter, self.reference())


@dataclass
class Fix(CodeExercise):
    """Mend or finish a snippet. The cases run after it, and see its variables."""

    starter: str
    solution: Source

    def reference(self) -> str:
        return _written_out(self.solution, self.blank())

    def blank(self) -> str:
        return tidy(self.starter)
