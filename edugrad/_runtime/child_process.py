"""Carrying a call into another Python process, such as a DataLoader worker or a rank, and values back.

A new Python never imports `__main__`, so what was defined there, or in a notebook, travels to it by value.
It must not come back that way: the copy would hold the global variables as they were when it left.
"""

from __future__ import annotations

import contextlib
import functools
import gc
import io
import linecache
import marshal
import pickle
import sys
import weakref
from collections.abc import Callable, Mapping
from types import CellType, CodeType, FunctionType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from edugrad import dtypes
from edugrad._runtime import install
from edugrad._tensor import Tensor


class Link:
    """One end of the traffic between a parent and a child.

    A class or function that both ends have travels as a key, which is its `id` in the parent.
    """

    def __init__(self, is_parent: bool, reducers: Mapping[type, Any] | None = None) -> None:
        self.is_parent, self.reducers = is_parent, reducers or {}
        self.shared: dict[int, weakref.ref[Any]] = {}
        self.keys: dict[int, int] = {}  # by `id`, where the child's copy has another than the parent's
        self.kept: list[Any] = []

    @classmethod
    def for_forks(cls, count: int) -> list[Link]:
        """The parent's ends for children that are about to be forked, and so will have all that it has."""
        classes, unvisited = {}, [object]
        while unvisited:
            if id(kind := unvisited.pop()) not in classes:
                classes[id(kind)] = kind
                unvisited += type.__subclasses__(kind)
        # gc.freeze() hides objects from the collector's list, so a script's own are looked up as well.
        objects = gc.get_objects() + list(vars(sys.modules["__main__"]).values())
        functions = [each for each in objects if type(each) is FunctionType]
        shared = {id(each): weakref.ref(each) for each in [*classes.values(), *functions]}
        links = [cls(is_parent=True) for _ in range(count)]
        for link in links:  # functions are not kept alive, since a closure may hold a whole graph
            link.shared, link.kept = shared.copy(), list(classes.values())
        return links

    def dump(self, value: Any, file: Any, compact: bool = False) -> None:
        """With `compact`, a view is sent without the rest of its storage, and arrays arrive writable."""
        pickler = _Pickler(file, self, compact)
        pickler.dump(value)
        sent = pickler.sent_by_value if self.is_parent else {}
        pickler.dump(sent.copy())  # the pickler remembers them, so this names the very copies
        self._share(sent)

    def load(self, file: Any) -> Any:
        unpickler = _Unpickler(file, self)
        value = unpickler.load()
        self._share(unpickler.load())
        return value

    def dumps(self, value: Any, compact: bool = False) -> bytes:
        self.dump(value, stream := io.BytesIO(), compact)
        return stream.getvalue()

    def loads(self, content: bytes) -> Any:
        return self.load(io.BytesIO(content))

    def pack(self, call: Callable[[], Any], file: Any) -> None:
        """A call, after what a new Python needs in order to be the same program."""
        pickle.dump(Program.current(), file)
        self.dump(call, file)

    def unpack(self, file: Any) -> Callable[[], Any]:
        pickle.load(file).adopt()
        return self.load(file)

    def key_of(self, definition: Any) -> int | None:
        key = self.keys.get(id(definition), id(definition))
        return key if key in self.shared and self.shared[key]() is definition else None

    def find(self, key: int) -> Any:
        if (definition := self.shared[key]()) is None:
            raise RuntimeError(
                "A worker sent back a function that has since been redefined: make a new loader"
            )
        return definition

    def sibling_of(self, function: FunctionType) -> FunctionType | None:
        """A function that both ends have, with the same global variables as this one."""
        shared = (reference() for reference in self.shared.values())
        functions = (each for each in shared if type(each) is FunctionType)
        return next((each for each in functions if each.__globals__ is function.__globals__), None)

    def _share(self, definitions: dict[int, Any]) -> None:
        for key, definition in definitions.items():
            self.shared[key], self.keys[id(definition)] = weakref.ref(definition), key
            self.kept.append(definition)


class Program(NamedTuple):
    """What a process has set up, and a new Python would not get by importing edugrad."""

    path: list[str]
    installed: list[install.Installed]
    default_dtype: dtypes.dtype
    lines: dict[str, Any]

    @classmethod
    def current(cls) -> Program:
        # Cells and installed code are in no file, so their lines must be sent for tracebacks to show them.
        lines = {name: entry for name, entry in list(linecache.cache.items()) if entry[1:2] == (None,)}
        return cls(sys.path, install.installed(), dtypes.get_default_dtype(), lines)

    def adopt(self) -> None:
        sys.path[:] = self.path
        linecache.cache.update(self.lines)
        for arguments in self.installed:
            install.install(*arguments)
        dtypes.set_default_dtype(self.default_dtype)


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: Any, link: Link, compact: bool) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.link, self.compact = link, compact
        self.sent_by_value: dict[int, Any] = {}

    def reducer_override(self, obj: Any) -> Any:
        if issubclass(type(obj), type | FunctionType):
            return self._definition(obj)
        if reducer := self.link.reducers.get(type(obj)):
            return reducer(obj)
        if isinstance(obj, CodeType):  # cloudpickle would drop the file name, which tracebacks need
            return marshal.loads, (marshal.dumps(obj),)
        if self.compact and type(obj) is Tensor and not obj.is_sparse and obj._flat.size > obj.numel():
            return obj.detach().clone().requires_grad_(obj.requires_grad).__reduce_ex__(self.proto)
        if self.compact and type(obj) is np.ndarray and not obj.flags.writeable:
            return obj.copy(order="K").__reduce_ex__(self.proto)
        return NotImplemented

    def _definition(self, definition: Any) -> Any:
        if definition is _shared:
            return NotImplemented
        if (key := self.link.key_of(definition)) is not None:
            return _shared, (key,)
        by_value = super().reducer_override(definition)
        if by_value is NotImplemented:  # the other end can import it
            return by_value
        self.sent_by_value[id(definition)] = definition
        is_childs_own = type(definition) is FunctionType and not self.link.is_parent
        if is_childs_own and (sibling := self.link.sibling_of(definition)):
            state = {name: getattr(definition, name) for name in _FUNCTION_PARTS}, definition.__closure__
            return _function_beside, (sibling, definition.__code__), state, None, None, _fill_function
        return by_value


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: Any, link: Link) -> None:
        super().__init__(file)
        self.link = link

    def find_class(self, module: str, name: str) -> Any:
        is_key = (module, name) == (__name__, _shared.__name__)
        return self.link.find if is_key else super().find_class(module, name)


def _shared(key: int) -> Any:
    """Stands in a pickle for `find` of the link that loads it."""
    raise pickle.UnpicklingError("Only the Link at the other end can load this")


_FUNCTION_PARTS = (*functools.WRAPPER_ASSIGNMENTS, "__defaults__", "__kwdefaults__", "__dict__")


def _function_beside(sibling: FunctionType, code: CodeType) -> FunctionType:
    """A function that the child made has no original here, but it can see this process's own globals."""
    return FunctionType(code, sibling.__globals__, closure=tuple(CellType() for _ in code.co_freevars))


def _fill_function(function: FunctionType, state: tuple[dict[str, Any], Any]) -> None:
    parts, closure = state
    for name, value in parts.items():
        setattr(function, name, value)
    for cell, sent in zip(function.__closure__ or (), closure or ()):
        with contextlib.suppress(ValueError):  # a variable may have no value yet
            cell.cell_contents = sent.cell_contents
