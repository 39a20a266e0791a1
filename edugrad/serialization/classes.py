"""Which classes a file may name. None is imported, and none of its methods is called to make an instance."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import Any

from edugrad import functional, nn, optim
from edugrad._tensor import Tensor
from edugrad.serialization.errors import Refused

_MADE_OF_ATTRIBUTES = (nn.Module, optim.Optimizer, optim.lr_scheduler.LRScheduler)
_OWN_WAYS = ("__reduce__", "__reduce_ex__", "__getstate__", "__setstate__", "__del__", "__slots__")

_safe_globals: list[Any] = []


def add_safe_globals(safe_globals: Iterable[Any]) -> None:
    """Let `save` store objects of these classes as their attributes, and `load` always rebuild them."""
    _safe_globals.extend(safe_globals)


def get_safe_globals() -> list[Any]:
    """What `add_safe_globals` has been given."""
    return list(_safe_globals)


def clear_safe_globals() -> None:
    """Forget what `add_safe_globals` has been given."""
    _safe_globals.clear()


@contextlib.contextmanager
def safe_globals(safe_globals: Iterable[Any]) -> Iterator[None]:
    """`add_safe_globals`, for the length of a `with` block."""
    before = get_safe_globals()
    add_safe_globals(safe_globals)
    try:
        yield
    finally:
        _safe_globals[:] = before


def is_listed_as_safe(kind: type) -> bool:
    return any(each is kind for each in _safe_globals)


def is_made_of_attributes(kind: type) -> bool:
    """Whether it is a module, or so like one that its attributes are all there is to it."""
    is_dataclass = "__dataclass_fields__" in vars(kind)
    return issubclass(kind, _MADE_OF_ATTRIBUTES) or is_dataclass or is_listed_as_safe(kind)


def obstacle(kind: type, base: type) -> str | None:
    """Why a `base` with attributes cannot stand for a `kind`, if it cannot."""
    for ancestor in kind.__mro__:
        if ancestor not in base.__mro__ and not ancestor.__module__.startswith("edugrad."):
            for name in _OWN_WAYS:
                if vars(ancestor).get(name):
                    return f"{ancestor.__name__} has its own {name}"
    return None


def name_of(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def find(name: str, base: type) -> Any:
    """The subclass of `base` that the program has under this name, or None."""
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for part in path.split("."):
        # getattr could run a module's __getattr__, which often imports something.
        searchable = issubclass(type(found), ModuleType | type)
        found = object.__getattribute__(found, "__dict__").get(part) if searchable else None
    if issubclass(type(found), type) and issubclass(found, base):
        return found
    waiting = [base]
    while waiting:  # a class that was defined in a function is known only to its parents; the newest wins
        kind = waiting.pop()
        if kind.__qualname__ == path and kind.__module__ == module:
            return kind
        waiting += type.__subclasses__(kind)
    return None


def operators() -> dict[str, Any]:
    """The only functions that a file may name, as a layer does after `self.activation = F.relu`."""
    return {
        f"{prefix}{name}": value
        for prefix, module in (("nn.functional.", nn.functional), ("", functional))
        for name, value in vars(module).items()
        if not name.startswith("_")
        and type(value) is type(operators)
        and value.__module__.startswith(("edugrad.ops.", "edugrad.nn.functional."))
    }


def is_reserved(name: Any, base: type) -> bool:
    """Whether an attribute of this name would change how a `base` works."""
    if type(name) is not str or (name.startswith("__") and hasattr(object, name)) or name == "__dict__":
        return True
    return hasattr(base, name) or (issubclass(base, Tensor) and name in Tensor._INTERNAL)


def set_attributes(target: Any, attributes: dict[str, Any], base: type) -> None:
    """Put what a program hung on an object, as in `weight.no_decay = True`, straight into its `__dict__`."""
    for name, value in dict.items(attributes):
        if is_reserved(name, base):
            raise Refused(f"it would alter a {base.__name__}'s own attribute {name!r:.80}")
        vars(target)[name] = value
