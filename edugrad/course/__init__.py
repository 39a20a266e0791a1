"""The course's side of the package. Importing it in a notebook registers the magics: see docs/commands.md."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from edugrad._install import reset
from edugrad.course import display
from edugrad.course.answers import hint, use_mine
from edugrad.course.calls import count_calls
from edugrad.course.datasets import constitution, fashion_mnist, photo
from edugrad.course.imagenet import imagenet_input, top_classes
from edugrad.course.measure import best_time, facts, machine, timed_output, timings
from edugrad.course.programs import load, source
from edugrad.course.progress_bar import progress
from edugrad.course.resnet import resnet18
from edugrad.course.snippets import describe
from edugrad.course.standing import status
from edugrad.course.syllabus import map

__all__ = [
    "best_time",
    "constitution",
    "count_calls",
    "facts",
    "fashion_mnist",
    "hint",
    "imagenet_input",
    "load",
    "machine",
    "map",
    "photo",
    "progress",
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


def load_ipython_extension(shell: Any) -> None:
    from edugrad.course import magics  # imports IPython, which the grader's subprocess does without

    magics.register(shell)


if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    load_ipython_extension(_shell)
