"""The course's side of the package. Importing it in a notebook registers the magics: see docs/commands.md."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from edugrad.compat import paths
from edugrad.course import display, project
from edugrad.course.data.datasets import constitution, fashion_mnist, photo
from edugrad.course.data.gpt2 import gpt2
from edugrad.course.data.imagenet import imagenet_input, top_classes
from edugrad.course.data.resnet import resnet18
from edugrad.course.learner.answers import hint, use_mine
from edugrad.course.learner.course_map import map
from edugrad.course.learner.status import status
from edugrad.course.notebook.call_counts import count_calls
from edugrad.course.notebook.edits import reset
from edugrad.course.notebook.measurements import best_time, facts, machine, timed_output, timings
from edugrad.course.notebook.programs import load, source
from edugrad.course.notebook.progress_bar import progress
from edugrad.course.notebook.real_gpus import gpus
from edugrad.course.snippets import describe

__all__ = [
    "best_time",
    "constitution",
    "count_calls",
    "debug",
    "facts",
    "fashion_mnist",
    "gpt2",
    "gpus",
    "hint",
    "imagenet_input",
    "load",
    "machine",
    "map",
    "photo",
    "progress",
    "project",
    "raises",
    "reset",
    "resnet18",
    "source",
    "status",
    "timed_output",
    "timings",
    "top_classes",
    "use_mine",
]


@contextmanager
def raises(expected: type[BaseException]) -> Iterator[None]:
    """Show the error that the block is meant to raise, without a traceback. No error is an error."""
    try:
        yield
    except expected as error:
        text = describe(error)
        display.show(display.Panel(text, display.code(text), display.ORANGE))
    else:
        raise AssertionError(f"this was meant to raise {expected.__name__}, and it did not")


def debug(name: str, code: str | None = None) -> Any:
    """Run the failing case of your last answer here, or your own `code`, with edugrad running on that answer.

    Errors, `%debug`, `breakpoint()` and JupyterLab's debugger work as usual. Afterwards edugrad is as it was.
    """
    from edugrad.course.notebook import answer_cells  # imports IPython

    __tracebackhide__ = True  # IPython then leaves this frame out, and shows the learner's
    return answer_cells.debug(name, code)


def load_ipython_extension(shell: Any) -> None:
    from edugrad.course.notebook import magics  # imports IPython, which the grader's subprocess does without

    magics.register(shell)


# Saved notebooks and lecturers' exercises name these.
paths.alias({"course.exercise": "course.exercises.kinds"})
paths.alias({f"course.{name}": f"course.data.{name}" for name in ("datasets", "imagenet", "resnet")})

if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    load_ipython_extension(_shell)
