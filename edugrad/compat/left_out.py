"""Telling a name that edugrad leaves out from a slip of the keyboard."""

from __future__ import annotations

import functools
import sys
from types import ModuleType
from typing import Any, NoReturn

from edugrad.compat import torchvision_names
from edugrad.compat.pytorch_names import HOMES, NAMES


@functools.cache
def _names(place: str) -> frozenset[str]:
    return frozenset((NAMES | torchvision_names.NAMES).get(place, "").split())


def note(place: str, name: str) -> str:
    """The end of an error message, if PyTorch has `name` in `place`, such as "nn" or "Tensor"."""
    if name not in _names(place):
        return ""
    if place in torchvision_names.NAMES:
        return f". torchvision has {f'{place}.{name}'.partition('.')[2]}, but edugrad leaves it out"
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


def only_probing() -> bool:
    """Whether an import hook was called by `importlib.util.find_spec`, which wants None and no error."""
    return sys._getframe(3).f_code.co_name == "find_spec"


class Finder:
    """The last import hook. `from torch.nn import Conv3d` ends here too, and would not say why it failed."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        parent, _, last = name.rpartition(".")
        if parent.partition(".")[0] in ("edugrad", "torch", "torchvision") and not only_probing():
            for place in _places.get(sys.modules.get(parent), ()):
                if why := note(place, last):
                    raise ModuleNotFoundError(f"cannot import {last!r}{why}")


_places: dict[object, list[str]] = {}  # for each of our modules, the lists of names that it answers for


def _explain_imports(module: ModuleType, place: str) -> None:
    vars(module).setdefault("__path__", [])  # Python asks the import hooks only about a package's names
    _places.setdefault(module, []).append(place)


def mark(package: ModuleType) -> None:
    """Make each of the package's modules and classes say so when asked for a name that only PyTorch has."""
    for place in NAMES:
        owner: Any = functools.reduce(getattr, filter(None, place.split(".")), package)
        if isinstance(owner, ModuleType):
            vars(owner)["__getattr__"] = functools.partial(_missing_from, owner, place)
            _explain_imports(owner, place)
        elif not hasattr(owner, "__getattr__"):  # a Module has one already, which calls `note`
            for name in _names(place).difference(dir(owner)):
                setattr(owner, name, LeftOut(place, name))
            owner.__dir__ = _visible_names
    for place, home in HOMES:
        if module := sys.modules.get(f"edugrad.{home}"):
            _explain_imports(module, place)
    sys.meta_path.append(Finder())


def mark_vision() -> None:
    """The same for `edugrad.vision` and torchvision's names, once that is imported."""
    for place in torchvision_names.NAMES:
        module = sys.modules[place.replace("torchvision", "edugrad.vision")]
        vars(module)["__getattr__"] = functools.partial(_missing_from, module, place)
        _explain_imports(module, place)
