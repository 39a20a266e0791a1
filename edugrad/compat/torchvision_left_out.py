"""Saying so when a program asks `edugrad.vision` for a name that only torchvision has."""

from __future__ import annotations

import functools
import sys
from types import ModuleType
from typing import NoReturn

from edugrad.compat.torchvision_names import NAMES


def _note(module: str, name: str) -> str:
    path = module.replace("edugrad.vision", "torchvision", 1)
    if name not in NAMES.get(path, "").split():
        return ""
    return f". torchvision has {f'{path}.{name}'.partition('.')[2]}, but edugrad leaves it out"


def _missing_from(module: str, name: str) -> NoReturn:
    raise AttributeError(f"module '{module}' has no attribute '{name}'" + _note(module, name))


class _LeftOutImports:
    """The last import hook. `from package import name` ends here, having dropped the AttributeError."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        module, _, last = name.rpartition(".")
        ours = getattr(sys.modules.get(module), "__name__", "").startswith("edugrad.vision")
        asked_to_import = sys._getframe(2).f_code.co_name != "find_spec"  # not a mere probe by importlib.util
        if ours and asked_to_import and (why := _note(module, last)):
            raise ModuleNotFoundError(f"cannot import {last!r}{why}")


def mark(package: ModuleType) -> None:
    """Make each of the package's modules answer for the names that it lacks."""
    for path in NAMES:
        module = sys.modules[path.replace("torchvision", package.__name__, 1)]
        vars(module)["__getattr__"] = functools.partial(_missing_from, module.__name__)
        vars(module).setdefault("__path__", [])  # only from a package does a failed import reach the hook
    sys.meta_path.append(_LeftOutImports())
