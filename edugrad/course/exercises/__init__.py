"""The course's exercises: one module a chapter, `chNN_name.py`, each with a list called EXERCISES."""

from __future__ import annotations

import difflib
import importlib
import pkgutil
from collections.abc import Iterable

from edugrad.course.exercises.kinds import Exercise


def chapters() -> list[str]:
    """The chapters that have exercises, named as their notebooks are: `02_strides`."""
    modules = [module.name for module in pkgutil.iter_modules(__path__)]
    return sorted(name.removeprefix("ch") for name in modules if name.startswith("ch"))


def of_chapter(chapter: str) -> list[Exercise]:
    return importlib.import_module(f"{__name__}.ch{chapter}").EXERCISES


def everything() -> list[Exercise]:
    return [exercise for chapter in chapters() for exercise in of_chapter(chapter)]


def find(name: str, homework: Iterable[Exercise] = ()) -> Exercise:
    known = {exercise.name: exercise for exercise in (*everything(), *homework)}
    if name not in known:
        raise LookupError(unknown(name, known))
    return known[name]


def unknown(name: str, known: Iterable[str]) -> str:
    guess = "".join(f" Did you mean {close}?" for close in difflib.get_close_matches(name, known, n=1))
    return f"There is no exercise called {name!r}.{guess}"
