"""Telling a name that edugrad leaves out from a slip of the keyboard."""

from __future__ import annotations

import functools
from types import ModuleType
from typing import Any, NoReturn

from edugrad.compat.pytorch_names import NAMES


@functools.cache
def _names(place: str) -> frozenset[str]:
    return frozenset(NAMES.get(place, "").split())


def note(place: str, name: str) -> str:
    """The end of an error message, if PyTorch has `name` in `place`, such as "nn" or "Tensor"."""
    if name not in _names(place):
        return ""
    return f". PyTorch has {f'{place}.{name}'.lstrip('.')}, but edugrad leaves it out"


class LeftOut:
    """Stands for one missing attribute. A `__getattr__` on the class would slow down all the others."""

    def __init__(self, place: str, name: str) -> None:
        self.place, self.name = place, name

    def __get__(self, instance: object, owner: type) -> NoReturn:
        raise AttributeError(
            f"'{owner.__name__}' object has no attribute '{self.name}'" + note(self.place, self.name)
        )


def _visible_names(instance: object) -> list[str]:
    hidden = {n for kind in type(instance).__mro__ for n, v in vars(kind).items() if isinstance(v, LeftOut)}
    return [name for name in object.__dir__(instance) if name not in hidden or name in vars(instance)]


def _missing_from(module: ModuleType, place: str, name: str) -> NoReturn:
    raise AttributeError(f"module '{module.__name__}' has no attribute '{name}'" + note(place, name))


def mark(package: ModuleType) -> None:
    """Make each of the package's modules and classes say so when asked for a name that only PyTorch has."""
    for place in NAMES:
        owner: Any = functools.reduce(getattr, filter(None, place.split(".")), package)
        if isinstance(owner, ModuleType):
            vars(owner)["__getattr__"] = functools.partial(_missing_from, owner, place)
        elif not hasattr(owner, "__getattr__"):  # a Module has one already, which calls `note`
            for name in _names(place).difference(dir(owner)):
                setattr(owner, name, LeftOut(place, name))
            owner.__dir__ = _visible_names
