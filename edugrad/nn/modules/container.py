"""Lists and dicts that register what they hold. A plain list or dict hides its contents from the tree."""

from __future__ import annotations

import itertools
import operator
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from edugrad._tensor import Tensor
from edugrad.nn.modules.module import Module
from edugrad.nn.parameter import Parameter
from edugrad.nn.printing import format_block


def _position(index: int, length: int) -> int:
    if not -length <= operator.index(index) < length:
        raise IndexError(f"index {index} is out of range: there are {length} entries")
    return operator.index(index) % length


def _listed(container: Module, modules: Iterable[Module]) -> list[Module]:
    if not isinstance(modules, Iterable):
        raise TypeError(
            f"{type(container).__name__}.extend should be called with an iterable, "
            f"but got {type(modules).__name__}"
        )
    return list(modules)


class _Listed(Module):
    """Children that behave like a list. Each is registered under its position."""

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._modules.values())

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._slice(list(self._modules.items())[index])
        return list(self._modules.values())[_position(index, len(self))]

    def __setitem__(self, index: int, module: Module) -> None:
        setattr(self, list(self._modules)[_position(index, len(self))], module)

    def __delitem__(self, index: int | slice) -> None:
        kept = list(self._modules.values())
        del kept[index if isinstance(index, slice) else _position(index, len(self))]
        self._renumber(kept)

    def _slice(self, items: list[tuple[str, Module]]) -> Module:
        raise NotImplementedError

    def _renumber(self, modules: list[Module]) -> None:
        self._modules = ModuleList(modules)._modules

    def _add(self, module: Module) -> None:
        # A slice keeps its names, so the next number may be taken.
        self.add_module(
            next(str(n) for n in itertools.count(len(self)) if str(n) not in self._modules), module
        )

    def append(self, module: Module) -> Self:
        """Register one more module at the end, and return the container."""
        self._add(module)
        return self

    def insert(self, index: int, module: Module) -> Self:
        """Put a module before position `index`. All are numbered anew, which changes `state_dict`'s keys."""
        modules = list(self._modules.values())
        modules.insert(index, module)
        self._renumber(modules)
        return self

    def pop(self, key: int | slice) -> Any:
        """Remove and return the module at a position, which you must give. The rest are numbered anew."""
        removed = self[key]
        del self[key]
        return removed


class Sequential(_Listed):
    """Calls its children in order. Give it an OrderedDict to choose their names."""

    def __init__(self, *modules: Any) -> None:
        super().__init__()
        named = len(modules) == 1 and isinstance(modules[0], OrderedDict)
        for name, module in modules[0].items() if named else enumerate(modules):
            self.add_module(str(name), module)

    def forward(self, input: Any) -> Any:
        for module in self:
            input = module(input)
        return input

    def extend(self, modules: Iterable[Module]) -> Self:
        """Append each of these modules, and return the container."""
        for module in _listed(self, modules):
            self.append(module)
        return self

    def __iadd__(self, modules: Iterable[Module]) -> Self:
        for module in _listed(self, modules):
            self._add(module)
        return self

    def __add__(self, modules: Iterable[Module]) -> Sequential:
        return Sequential(*self, *modules)

    def __mul__(self, times: int) -> Sequential:
        """The same layers again, and so the same weights."""
        if operator.index(times) <= 0:
            raise ValueError(f"Non-positive multiplication factor {times} for Sequential")
        return Sequential(*(module for _ in range(times) for module in self))

    __rmul__ = __mul__

    def _slice(self, items: list[tuple[str, Module]]) -> Module:
        return type(self)(OrderedDict(items))


class ModuleList(_Listed):
    """Holds modules, and leaves the calling to you."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.extend(modules)

    def extend(self, modules: Iterable[Module]) -> Self:
        """Register each of these modules at the end, and return the container."""
        for module in _listed(self, modules):
            self._add(module)
        return self

    def __iadd__(self, modules: Iterable[Module]) -> Self:
        return self.extend(modules)

    def __add__(self, modules: Iterable[Module]) -> ModuleList:
        return ModuleList([*self, *modules])

    def _slice(self, items: list[tuple[str, Module]]) -> Module:
        return type(self)([module for _, module in items])

    def __repr__(self) -> str:
        entries, first = [], 0
        for text, run in itertools.groupby(map(repr, self)):
            count = len(list(run))
            entries.append(
                (str(first), text) if count == 1 else (f"{first}-{first + count - 1}", f"{count} x {text}")
            )
            first += count
        return format_block(self, [], entries)


class ModuleDict(Module):
    """Holds modules under string keys and registers them, as a plain dict would not. You call them."""

    def __init__(self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.update(modules)

    def update(self, modules: Any) -> None:
        """Register the modules of a mapping, or of (name, module) pairs, in place of any with those names."""
        for name, module in dict(modules).items():
            self[name] = module

    def __getitem__(self, key: str) -> Any:
        return self._modules[key]

    def __setitem__(self, key: str, module: Module) -> None:
        self.add_module(key, module)

    def __delitem__(self, key: str) -> None:
        del self._modules[key]

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[str]:
        return iter(self._modules)

    def __contains__(self, key: object) -> bool:
        return key in self._modules

    def pop(self, key: str) -> Any:
        """Remove the module under `key`, and return it."""
        removed = self[key]
        del self[key]
        return removed

    def clear(self) -> None:
        """Remove every module."""
        self._modules.clear()

    def keys(self) -> Iterable[str]:
        """The names, in the order in which they were added."""
        return self._modules.keys()

    def values(self) -> Iterable[Any]:
        """The modules, in the order in which they were added."""
        return self._modules.values()

    def items(self) -> Iterable[tuple[str, Any]]:
        """The (name, module) pairs, in the order in which they were added."""
        return self._modules.items()


class ParameterList(Module):
    """A list that registers its parameters. A plain tensor that is put in becomes a Parameter."""

    def __init__(self, values: Iterable[Tensor] | None = None) -> None:
        super().__init__()
        if values is not None:
            self.extend(values)

    def __len__(self) -> int:
        return len(self._parameters)

    def __iter__(self) -> Iterator[Any]:
        return (self[position] for position in range(len(self)))

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return self._parameters[str(_position(index, len(self)))]
        part = type(self)()
        for position in range(len(self))[index]:
            part.append(self[position])
        return part

    def __setitem__(self, index: int, value: Tensor) -> None:
        parameter = value if isinstance(value, Parameter) else Parameter(value)
        self.register_parameter(str(_position(index, len(self))), parameter)

    def append(self, value: Tensor) -> Self:
        """Register one more parameter at the end, and return the list."""
        position = len(self)
        self._parameters[str(position)] = None
        try:
            self[position] = value
        except Exception:
            del self._parameters[str(position)]
            raise
        return self

    def extend(self, values: Iterable[Tensor]) -> Self:
        """Register each of these parameters at the end, and return the list."""
        for value in list(values):
            self.append(value)
        return self

    def __iadd__(self, values: Iterable[Tensor]) -> Self:
        return self.extend(values)

    def extra_repr(self) -> str:
        return "\n".join(
            f"  ({position}): Parameter containing: [{each.dtype} of size {'x'.join(map(str, each.shape))}]"
            for position, each in enumerate(self)
        )
