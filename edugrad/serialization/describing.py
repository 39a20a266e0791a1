"""From an object to JSON and a table of arrays, as docs/checkpoints.md lists. `rebuilding` is the reverse."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable
from enum import Enum
from types import FunctionType, SimpleNamespace
from typing import Any, NoReturn

import numpy as np

from edugrad import backend, dtypes, layout, nn
from edugrad._tensor import Tensor
from edugrad.compat.version import is_standing_in
from edugrad.dispatch import wrap
from edugrad.errors import advice
from edugrad.nn.modules.module import REGISTRIES
from edugrad.random import Generator
from edugrad.serialization import classes, numpy_values, python_values
from edugrad.serialization.safetensors_files import Array, Entry, has_name_for
from edugrad.shapes import Size

Node = dict[str, Any]  # its first key says what kind of value it is

# A value is stored as the first of these that it is an instance of.
_ALL_BASES = (
    *(nn.Parameter, Tensor, OrderedDict, Counter, defaultdict, dict, list, deque, set, bytearray),
    *(Namespace, SimpleNamespace, Size, tuple, frozenset, bytes, str, int, float),
)
BASES: dict[str, Any] = {each.__name__: each for each in _ALL_BASES}
ARRAY_CLASSES: dict[str, Any] = {"matrix": np.matrix, "memmap": np.memmap, "recarray": np.recarray}
_LARGEST_EXPANSION = 2**26  # elements


class Describer:
    """Walks one object. Each tensor and array in it goes into `entries`, under its dotted path."""

    def __init__(self, entries: dict[str, Any]) -> None:
        self.entries = entries
        self.changes: list[str] = []  # what will come back as something plainer
        self._seen: dict[int, tuple[Any, Node]] = {}  # keeping the value keeps its id from being used again
        self._storages: dict[Any, int] = {}
        self._shared = 0
        # Programs written for edugrad are told to save a state_dict, unless they list their class.
        self._takes_objects = is_standing_in()

    def describe(self, value: Any, path: str) -> Any:
        kind = type(value)
        if value is None or kind in (bool, float, str) or (kind is int and value.bit_length() <= 64):
            return value
        if id(value) in self._seen:
            return self._reference(value, path)
        node: Node = {}
        if not isinstance(value, tuple | frozenset | np.generic):  # the rest may be shared, and then changed
            self._seen[id(value)] = value, node
        if isinstance(value, np.ndarray):
            self._array(value, path, node)
        elif described := self._from_numpy(value, path) or self._named(value, path):
            node.update(described)
        else:
            self._container_or_object(value, path, node)
        return node

    def _reference(self, value: Any, path: str) -> Node:
        _, node = self._seen[id(value)]
        if "id" not in node:
            node["id"] = self._shared = self._shared + 1
        if isinstance(value, Tensor) and not value.is_sparse:
            self._add(
                _without_huge_repeats(value), path
            )  # other readers expect a tied weight under each name
        return {"same": node["id"]}

    def _add(self, entry: Entry, path: str) -> str:
        name = (path or "tensor").encode(errors="backslashreplace").decode()
        while name in self.entries or name == "__metadata__":
            name += "_"
        self.entries[name] = entry
        return name

    def _each(self, values: Iterable[Any], path: str) -> list[Any]:
        return [self.describe(value, _join(path, index)) for index, value in enumerate(values)]

    def _named(self, value: Any, path: str) -> Node | None:
        """Values that a name, or a few arguments, describe in full."""
        kind = type(value)
        if kind in (dtypes.dtype, backend.device):
            return {kind.__name__: str(value).removeprefix("edugrad.")}
        if kind is Generator:
            return {"edugrad.Generator": [str(value.device), self._add(value.get_state(), path)]}
        if kind in python_values.ARGUMENT_TYPES:
            arguments = python_values.arguments_of(value)
            if any(type(each) not in python_values.ARGUMENT_TYPES[kind] for each in arguments):
                _refuse(value, path, "it is not made of plain values")
            return {kind.__name__: self._each(arguments, path)}
        if isinstance(value, Enum) and value._name_ in kind.__members__:
            plain = self.describe(value._value_, path) if isinstance(value, int | float | str) else None
            return {"member": [classes.name_of(kind), value._name_, plain]}
        if isinstance(value, type) and value in numpy_values.SCALAR_TYPES.values():
            return {"numpy.type": value.__name__}
        if isinstance(value, type) and issubclass(value, nn.Module):
            return {"module_class": classes.name_of(value)}
        if kind is FunctionType:
            return next(
                ({"operator": name} for name, each in classes.operators().items() if each is value), None
            )
        return None

    # Containers and objects

    def _container_or_object(self, value: Any, path: str, node: Node) -> None:
        kind = type(value)
        base = next((each for each in _ALL_BASES if isinstance(value, each)), object)
        obstacle = classes.obstacle(kind, base)
        if base is object:
            self._takes_objects |= classes.is_listed_as_safe(kind)
            if not (
                self._takes_objects and classes.is_made_of_attributes(kind) and hasattr(value, "__dict__")
            ):
                _refuse(value, path, "a checkpoint holds data, never code")
            if obstacle:
                _refuse(value, path, f"{obstacle}, which load() would not run")
        node[base.__name__] = self._contents(value, base, path)
        if obstacle:
            self.changes.append(f"the {_at(value, path)} as a plain {base.__name__}, since {obstacle}")
            return
        if kind is not base:
            node["class"] = classes.name_of(kind)
        if base is tuple and hasattr(kind, "_fields"):
            node["fields"] = list(kind._fields)
        elif base is deque:
            node["maxlen"] = value.maxlen
        elif base is defaultdict and value.default_factory in python_values.FACTORIES:
            node["factory"] = value.default_factory.__name__
        elif base is defaultdict and value.default_factory is not None:
            self.changes.append(f"the {_at(value, path)} without its default_factory, which is code")
        if kind.__dictoffset__:
            self._attributes(value, base, path, node)

    def _contents(self, value: Any, base: type, path: str) -> Any:
        if issubclass(base, Tensor):
            return self._tensor(value, path)
        if issubclass(base, dict):
            pairs = []
            for index, (key, item) in enumerate(base.items(value)):
                place = _join(path, index if isinstance(key, Tensor) else key)
                pairs.append([self.describe(key, _join(place, "key")), self.describe(item, place)])
            return pairs
        if base in (bytes, bytearray):
            return self._add(np.frombuffer(value, np.uint8), path)
        if base is int:
            return hex(value)  # Python refuses to read a long decimal
        if base is float:
            return float.__float__(value)
        if base is str:
            return str.__str__(value)
        if base in (object, Namespace, SimpleNamespace):
            return None
        return self._each(base.__iter__(value), path)  # type: ignore[attr-defined]

    def _attributes(self, value: Any, base: type, path: str, node: Node) -> None:
        if vars(value) is value:  # the dict whose keys are its attributes: `self.__dict__ = self`
            node["attributes"] = "items"
            return
        is_extra = base not in (object, Namespace, SimpleNamespace)
        for name, attribute in vars(value).items():
            if isinstance(value, Tensor) and name in Tensor._INTERNAL:
                continue
            # Leaving out "_modules" and its like gives each tensor the name that it has in a state dict.
            place = path if isinstance(value, nn.Module) and name in REGISTRIES else _join(path, name)
            entries, seen = len(self.entries), len(self._seen)
            try:
                if classes.is_reserved(name, base):
                    _refuse(attribute, place, f"every {base.__name__} needs that name")
                described = self.describe(attribute, place)
            except TypeError:
                if not is_extra:
                    raise
                _shorten(self.entries, entries)
                _shorten(self._seen, seen)
                self.changes.append(
                    f"the {_at(value, path)} without its attribute {name!r}, which is not data"
                )
            else:
                node.setdefault("attributes", {})[name] = described

    def _tensor(self, tensor: Tensor, path: str) -> Node:
        body: Node = {"device": str(tensor.device), "requires_grad": tensor.requires_grad}
        if tensor.is_sparse:
            stored = tensor._array
            parts = {
                part: self._add(wrap(getattr(stored, part)), _join(path, part))
                for part in ("indices", "values")
            }
            return {**body, **parts, "shape": list(stored.shape), "coalesced": stored.coalesced}
        body["name"] = self._add(_without_huge_repeats(tensor), path)
        shape, strides, offset = tensor._geometry
        if tensor.numel() == 0:
            return body
        storage = (tensor.device, tensor.dtype, tensor.untyped_storage().data_ptr(), len(tensor._flat))
        number = self._storages.setdefault(storage, len(self._storages))
        return {**body, "storage": [number, len(tensor._flat)], "view": [list(shape), list(strides), offset]}

    # NumPy

    def _array(self, array: Array, path: str, node: Node) -> None:
        kind, plain = type(array), np.asarray(array)
        if kind.__name__ == "MaskedArray" and kind is np.ma.MaskedArray:
            masked: Any = array
            node["MaskedArray"] = [
                self.describe(plain, path),
                self.describe(np.ma.getmask(masked), _join(path, "mask")),
                self.describe(masked.fill_value, _join(path, "fill_value")),
            ]
            return
        dtype = _dtype(plain, path)
        if not plain.dtype.hasobject:
            node["ndarray"] = self._add(plain, path)
        elif plain.dtype.kind in "OT":
            node["objects"] = self._each(plain.flat, path)
            if "id" in node:
                _refuse(array, path, "it contains itself")
        else:
            _refuse(array, path, "its fields hold Python objects")
        if not has_name_for(plain.dtype):
            node.update(dtype=dtype, shape=list(plain.shape))
        if plain.flags.f_contiguous and not plain.flags.c_contiguous:
            node["order"] = "F"
        if kind in ARRAY_CLASSES.values():
            node["class"] = kind.__name__
        elif kind is not np.ndarray:
            self.changes.append(f"the {_at(array, path)} as a plain ndarray")

    def _from_numpy(self, value: Any, path: str) -> Node | None:
        kind = type(value)
        if not kind.__module__.startswith("numpy") and not isinstance(value, np.generic):
            return None
        if isinstance(value, np.dtype):
            return {"numpy.dtype": _dtype(value, path)}
        if isinstance(value, np.generic) and not value.dtype.hasobject:
            return {"numpy.scalar": [_dtype(value, path), value.tobytes()[: value.dtype.itemsize].hex()]}
        if kind is np.random.RandomState:
            return {"RandomState": self.describe(value.get_state(legacy=False), path)}
        if kind is np.random.Generator:
            return {"Generator": self.describe(value.bit_generator, path)}
        if kind is np.random.SeedSequence:
            return {"SeedSequence": self.describe(value.state, path)}
        if kind.__name__ in numpy_values.BIT_GENERATORS:
            return {"BitGenerator": self._each([value.state, value.seed_seq], path)}
        return None


def _dtype(value: Any, path: str) -> Any:
    dtype = value if isinstance(value, np.dtype) else value.dtype
    try:
        described = numpy_values.describe_dtype(dtype)
        if numpy_values.make_dtype(described) == dtype and not dtype.metadata:
            return described
    except (ValueError, TypeError):
        pass
    _refuse(value, path, f"the dtype {dtype} would not come back as it is")


def _without_huge_repeats(tensor: Tensor) -> Tensor:
    """Other readers get a tensor's every element, unless `expand` has made very many out of a few."""
    tensor = tensor.detach()
    if tensor.numel() > _LARGEST_EXPANSION and layout.is_expanded(tensor._geometry):
        return tensor[tuple(slice(None if stride else 1) for stride in tensor.stride())]
    return tensor


def _shorten(table: dict[Any, Any], length: int) -> None:
    while len(table) > length:
        table.popitem()


def _join(path: str, key: Any) -> str:
    name = hex(key) if type(key) is int and key.bit_length() > 64 else key
    return f"{path}.{name}" if path else f"{name}"


def _at(value: Any, path: str) -> str:
    return f"{type(value).__name__} at {path or 'the top level'!r}"


def _refuse(value: Any, path: str, reason: str) -> NoReturn:
    if hasattr(type(value), "state_dict"):
        fix = "Save its state_dict() instead."
    elif callable(value):
        fix = "Leave it out. If it is part of a model, save the model's state_dict() instead."
    elif hasattr(value, "__dict__") and not classes.obstacle(type(value), object):
        fix = "Save vars() of it, or give its class to serialization.add_safe_globals."
    else:
        fix = "Convert it to a dict, list or string. If it is part of a model, save the model's state_dict()."
    raise TypeError(f"save() cannot store the {_at(value, path)}: {reason}." + advice(fix, 9))
