"""Everything that a trace took for granted. If any of it has changed, the function is traced again.

The tracer sees only operators. So whatever else the function could have looked at is written down before
each call: its arguments, its globals and closure, and all that they lead to.
"""

from __future__ import annotations

import dis
import functools
import os
import sys
import sysconfig
from collections import deque
from collections.abc import Collection, Iterable
from enum import Enum
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, TypeAlias

import numpy as np

from edugrad import backend, dtypes
from edugrad._runtime import install
from edugrad._tensor import Tensor
from edugrad.backend.devices import chosen
from edugrad.modes import Modes, modes
from edugrad.nn.modules.module import REGISTRIES, Module
from edugrad.nn.uninitialized import is_lazy
from edugrad.random import Generator

Path: TypeAlias = tuple[Any, Any]  # the path of a container, and a key in it
Fact: TypeAlias = tuple[Path, Any, Any]  # where, what kind of thing, and what matters about it

EXACT = frozenset({type(None), bool, int, str, bytes, range, type(...), dtypes.dtype, backend.device})
LIBRARIES = (
    *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")),
    os.path.dirname(dtypes.__file__) + os.sep,
)


class Signature:
    """A list of facts to compare, and the tensors that were found on the way. Their values are no facts."""

    def __init__(self, ignored: Collection[Path] = ()) -> None:
        self.facts: list[Fact] = []
        self.tensors: dict[Tensor, Path] = {}
        self.generators: list[Generator] = []
        self.ignored, self.has_lazy = ignored, False
        self.visited: dict[int, Path] = {}

    def add_settings(self) -> None:
        self.add_all(None, [(name, getattr(modes, name)) for name in _MODES])
        self.facts.append(((None, "the default dtype"), None, dtypes.get_default_dtype()))
        self.facts.append(((None, "the default device"), None, chosen.default))
        self.facts.append(((None, "the current GPU"), None, chosen.gpu))
        self.facts.append(((None, "edugrad's live code"), Same, install.installed()))

    def add_all(self, parent: Path | None, items: Iterable[tuple[Any, Any]]) -> None:
        facts, ignored = self.facts, self.ignored
        for key, value in items:
            path, kind = (parent, key), type(value)
            if ignored and path in ignored:
                continue
            if kind in EXACT:
                facts.append((path, kind, value))
            elif kind is float:
                facts.append((path, kind, value if value and value == value else repr(value)))  # -0.0, nan
            elif isinstance(value, Tensor):
                self.add_tensor(path, value)
            elif isinstance(value, Module):
                self.add_module(path, value)
            else:
                self.add_object(path, value)

    def add_tensor(self, path: Path, x: Tensor) -> None:
        if is_lazy(x):
            self.facts.append((path, "a tensor with no shape yet", None))
            self.has_lazy = True
        elif (first := self.tensors.setdefault(x, path)) is not path:
            self.facts.append((path, "the same as", first))
        elif x.is_sparse:
            self.facts.append((path, "a sparse tensor", None))
        else:
            array = x._array
            steps = None if array.flags.c_contiguous else x.stride()
            details = array.shape, array.dtype, backend.device_of(array), steps, x.requires_grad
            self.facts.append((path, Tensor, details))

    def add_module(self, path: Path, module: Module) -> None:
        """Its parameters, buffers and children count as attributes. Most of its tables of hooks are empty."""
        if (first := self.visited.setdefault(id(module), path)) is not path:
            return self.facts.append((path, "the same as", first))
        self.facts.append((path, type(module), None))
        found: list[Any] = []
        for name, value in vars(module).items():
            if name not in _TABLES:
                found.append((name, value))
            elif value:
                found += value.items() if name in REGISTRIES else [(name, value)]
        self.add_all(path, found)
        self.add_class(path, type(module))

    def add_object(self, path: Path, value: Any) -> None:
        kind = type(value)
        if isinstance(value, tuple):
            self.facts.append((path, kind, len(value)))
            self.add_all(path, enumerate(value))
        elif isinstance(value, np.generic | complex | slice | Enum | int | float | str):
            self.facts.append((path, kind, repr(value)))
        elif isinstance(value, ModuleType):  # `add_function` looks into it, since it knows the names to try
            self.facts.append((path, Same, Same(value)))
        elif (first := self.visited.setdefault(id(value), path)) is not path:
            self.facts.append((path, "the same as", first))
        elif isinstance(value, dict):
            self.facts.append((path, kind, None))
            items = [(id(k) if isinstance(k, Tensor) else k, v) for k, v in value.items()]  # for `==`
            self.add_all(path, items if kind is dict else items + _attributes(value))
        elif isinstance(value, list | deque | set | frozenset):
            self.facts.append((path, kind, len(value)))
            self.add_all(path, enumerate(list(value)))
        else:
            self.add_other(path, value)

    def add_other(self, path: Path, value: Any) -> None:
        kind: Any = type(value)
        if kind is FunctionType:
            self.add_function(path, value)
        elif kind in _WRAPPERS:
            self.facts.append((path, kind, None))
            self.add_all(path, [(name, getattr(value, name)) for name in _WRAPPERS[kind]])
        elif isinstance(value, type):
            self.facts.append((path, Same, Same(value)))
            self.add_class(path, value)
        elif isinstance(value, np.ndarray):
            import hashlib  # slow to import

            digest = hashlib.blake2b(value.tobytes(), digest_size=8).hexdigest()
            self.facts.append((path, kind, (value.shape, value.dtype, value.strides, digest)))
        elif isinstance(value, Generator):
            self.facts.append((path, Same, Same(value)))
            self.generators.append(value)
        elif _is_opaque(kind):
            self.facts.append((path, Same, Same(value)))
        else:
            self.facts.append((path, kind, None))
            self.add_all(path, _attributes(value))
            self.add_class(path, kind)

    def add_class(self, path: Path, kind: type) -> None:
        """The methods of a user's class have globals and closures too."""
        for base in _own_bases(kind):
            if self.visited.setdefault(-id(base), path) is path:
                members = [(k, v) for k, v in vars(base).items() if k[:2] != "__" or type(v) is FunctionType]
                self.add_all((None, base.__name__), [(k, v) for k, v in members if k != "__init__"])

    def add_function(self, path: Path, function: FunctionType) -> None:
        code, scope = function.__code__, function.__globals__
        self.facts.append((path, FunctionType, code))
        is_own, global_names, attribute_names = _names_in(code)
        found = [(name, scope[name]) for name in global_names if name in scope]
        for name, cell in zip(code.co_freevars, function.__closure__ or ()):
            try:
                found.append((name, cell.cell_contents))
            except ValueError:  # the variable has no value yet
                continue
        self.add_all((path, SCOPE), found)
        if is_own:
            self.add_all(
                path, [("__defaults__", function.__defaults__), ("__kwdefaults__", function.__kwdefaults__)]
            )
            self.add_all(path, list(vars(function).items()))
            self.add_module_members((path, SCOPE), found, attribute_names, set())

    def add_module_members(
        self, parent: Path, found: list[Any], names: tuple[str, ...], seen: set[Any]
    ) -> None:
        """`config.scale`, where `config` is a Python file of the user's."""
        for key, module in found:
            if isinstance(module, ModuleType) and module not in seen and not _is_library(module.__name__):
                members = [(name, vars(module)[name]) for name in names if name in vars(module)]
                self.add_all((parent, key), members)
                self.add_module_members((parent, key), members, names, seen | {module})


class Same:
    """Equal only for the very same object, which it keeps alive so that its id is not used again."""

    __slots__ = ("value",)

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Same) and other.value is self.value


class Hidden:
    """An object of the compiler's own, in which there is nothing to find."""


FUNCTION, SCOPE = "<function>", "<variables>"  # keys in paths, which no name can equal
_MODES = [
    name for name in vars(Modes) if not name.startswith("_") and name not in ("observers", "autocast_cache")
]
_TABLES = frozenset(vars(Module())) - {"training"}
_WRAPPERS: dict[type, tuple[str, ...]] = {
    MethodType: ("__func__", "__self__"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget",),
    functools.partial: ("func", "args", "keywords"),
    type(functools.cache(len)): ("__wrapped__",),
}


def _attributes(value: Any) -> list[tuple[str, Any]]:
    slots = [(name, getattr(value, name, None)) for name in _slots(value.__class__)]
    return [*getattr(value, "__dict__", {}).items(), *slots]


@functools.lru_cache(maxsize=1024)
def _slots(kind: type) -> list[str]:
    members = (item for base in kind.__mro__ for item in vars(base).items())
    return [name for name, member in members if type(member) is type(Same.value)]  # type: ignore[misc]


@functools.lru_cache(maxsize=1024)
def _is_opaque(kind: type) -> bool:
    """Objects of other libraries, such as files and loggers, count by identity. Plain records are opened."""
    package = kind.__module__.partition(".")[0]
    if issubclass(kind, Hidden):
        return True
    is_record = kind.__name__.endswith(("Namespace", "Config")) or hasattr(kind, "__dataclass_fields__")
    return package != "edugrad" and _is_library(kind.__module__) and not is_record


@functools.lru_cache(maxsize=1024)
def _own_bases(kind: type) -> list[type]:
    return [base for base in kind.__mro__ if not _is_library(base.__module__)]


@functools.cache
def _is_library(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return module != "__main__" and (module in sys.builtin_module_names or file.startswith(LIBRARIES))


@functools.lru_cache(maxsize=4096)
def _names_in(code: CodeType) -> tuple[bool, tuple[str, ...], tuple[str, ...]]:
    """Whether this is the user's code, and if so the globals and the attributes that it names."""
    if code.co_filename.startswith((*LIBRARIES, "<frozen", install.FILE_PREFIX)):
        return False, (), ()
    read = [each.argval for each in dis.get_instructions(code) if each.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    attributes = list(code.co_names)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            read += _names_in(inner)[1]
            attributes += _names_in(inner)[2]
    return True, tuple(dict.fromkeys(read)), tuple(dict.fromkeys(attributes))
