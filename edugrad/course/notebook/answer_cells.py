"""`%%answer`: grade a cell, give the notebook its definitions, and run its failing case for a debugger."""

from __future__ import annotations

import importlib
import warnings
from contextlib import ExitStack
from typing import Any, NamedTuple

from IPython import get_ipython
from IPython.core.error import UsageError

import edugrad
from edugrad._runtime import install
from edugrad.course import cells, display
from edugrad.course.exercises.kinds import Build, CodeExercise, tidy
from edugrad.course.grading import running
from edugrad.course.grading.verdict import Verdict
from edugrad.course.homework import checks_file
from edugrad.course.learner import answers
from edugrad.course.notebook import answer_definitions, answer_names, error_lines
from edugrad.modes import override


class Attempt(NamedTuple):
    source: str  # with blank lines in front, so that each line has its number in the cell
    filename: str  # the cell's, by which tracebacks and debuggers know it
    verdict: Verdict


_attempts: dict[str, Attempt] = {}  # the last of each exercise, in this kernel
_lent: dict[str, tuple[str, Any]] = {}  # for each name that an answer gave the notebook, its module and value


def answer(line: str, cell: str) -> None:
    """`%%answer NAME` grades the cell as your answer to that exercise, and saves it."""
    shell, name = get_ipython(), line.partition("#")[0].strip()
    raw = error_lines.raw_cell
    if cells.parse(raw).arguments[:1] != [name]:
        raw = f"%%answer {name}\n{cell}"
    above_magic = "\n" * raw[: raw.index("%%answer")].count("\n")
    try:
        verdict, panel = answers.submit(name, above_magic + cell)
    except LookupError as error:
        raise UsageError(str(error)) from None
    except KeyboardInterrupt:
        raise UsageError("The check was interrupted. Run the cell again to have it graded.") from None
    display.show(panel)
    exercise = checks_file.find(name)
    if not isinstance(exercise, CodeExercise):
        return
    filename = shell.compile.cache(raw, shell.execution_count, raw_code=raw)
    attempt = _attempts[name] = Attempt(f"{above_magic}\n{cell}", filename, verdict)
    for given, value in answer_names.given_by(exercise).items():
        shell.user_ns.setdefault(given, value)
    if verdict.answered or not isinstance(exercise, Build):
        defined = answer_definitions.of(exercise, attempt.source, filename, verdict.ran_through)
        shell.push(defined)
        if isinstance(exercise, Build):
            _lent.update({each: (exercise.module, value) for each, value in defined.items()})


def warn_of_imports(result: object) -> None:
    """`from edugrad... import NAME` puts the package's own definition in the place of the learner's."""
    notebook = get_ipython().user_ns
    for name, (module, mine) in list(_lent.items()):
        if notebook.get(name) is mine:
            continue
        del _lent[name]
        is_packages = name in notebook and notebook[name] is vars(importlib.import_module(module)).get(name)
        if is_packages and not any(f"{edit}.".startswith(f"{module}.{name}.") for edit in install.edits):
            text = (
                f"`{name}` is now edugrad's own, not yours. Run your answer's cell again to get yours back."
            )
            display.show(display.note(text, display.ORANGE))


def debug(name: str, code: str | None) -> Any:
    """`course.debug`."""
    __tracebackhide__ = True
    exercise = checks_file.find(name)
    if not isinstance(exercise, CodeExercise):
        raise UsageError(f"{name} asks for predictions, so it has no code of yours to run.")
    if name not in _attempts:
        raise UsageError(f"Run the cell `%%answer {name}` first: this kernel has not seen it yet.")
    source, filename, verdict = _attempts[name]
    case = code or verdict.case or next(iter(exercise.fixed_cases()))
    rows = {"Given": tidy(exercise.setup), "Input": case}
    if case == verdict.case:
        rows["Expected"] = verdict.details.get("Expected", "")
    details = {label: text for label, text in rows.items() if text}
    display.show(Verdict("Running your answer in this kernel.", answered=False, details=details).panel())
    with ExitStack() as undo:
        undo.enter_context(override(grad_enabled=True, inference=False, observers=()))
        undo.enter_context(warnings.catch_warnings())
        undo.callback(edugrad.set_rng_state, edugrad.get_rng_state())
        if isinstance(exercise, Build):
            undo.callback(running.put_in_place(exercise, source, filename))
        return running.run_case(exercise, source, case, filename)
