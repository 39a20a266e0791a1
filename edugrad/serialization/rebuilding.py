"""From JSON and a table of arrays back to the object: the reverse of `describing`, for every version."""

from __future__ import annotations

from collections import defaultdict, deque, namedtuple
from collections.abc import Callable
from enum import Enum
from typing import Any

import numpy as np

from edugrad import backend, dtypes, layout, nn
from edugrad._tensor import Tensor
from edugrad.ops.creation import from_numpy
from edugrad.ops.sparse import sparse_coo_tensor
from edugrad.random import Generator
from edugrad.serialization import classes, numpy_values, python_values
from edugrad.serialization.describing import ARRAY_CLASSES, BASES, Node
from edugrad.serialization.errors import Refused
from edugrad.serialization.safetensors_files import Array

Place = Callable[[Array, str], Tensor]  # given a storage and the device that it was saved from

_FROM_ARGUMENTS = {each.__name__: each for each in python_values.ARGUMENT_TYPES}
_FACTORIES = {each.__name__: each for each in python_values.FACTORIES}


class Rebuilder:
    """Makes only the types that are named here, and subclasses of them that the program already has."""

    def __init__(self, arrays: dict[str, Array], place: Place, weights_only: bool) -> None:
        self.changes: list[str] = []  # what has come back as something plainer
        self._arrays, self._place, self._weights_only = arrays, place, weights_only
        self._shared: dict[int, Any] = {}
        self._views: dict[int, list[Node]] = defaultdict(list)
        self._storages: dict[int, Tensor] = {}
        self._classes: dict[Any, Any] = {}

    def rebuild(self, structure: Any) -> Any:
        self._gather_views(structure)
        return self._value(structure)

    def _value(self, node: Any) -> Any:
        if not isinstance(node, dict):
            return node
        kind = next(key for key in [*node, ""] if key != "id")
        # One call for each level, so that all that version 1 could nest still fits on the stack.
        if node.keys() in ({"list"}, {"tuple"}):
            return BASES[kind](map(self._value, node[kind]))
        if kind in BASES or kind == "object":
            return self._container_or_object(BASES.get(kind, object), node[kind], node)
        return self._remember(self._simple(kind, node[kind], node), node)

    def _remember(self, value: Any, node: Node) -> Any:
        if "id" in node:
            self._shared[node["id"]] = value
        return value

    def _simple(self, kind: str, body: Any, node: Node) -> Any:
        match kind:
            case "same":
                return self._shared[body]
            case "dtype":
                return {each.name: each for each in dtypes.ALL}[body]
            case "device":
                return backend.device(body)
            case _ if kind in _FROM_ARGUMENTS:
                return python_values.make(_FROM_ARGUMENTS[kind], *map(self._value, body))
            case "edugrad.Generator":
                device, state = body
                return Generator(device).set_state(from_numpy(self._arrays[state].copy()))
            case "member":
                return self._member(*body)
            case "module_class":
                return self._object_class(body, nn.Module)
            case "operator":
                return classes.operators()[body]
            case "ndarray" | "objects":
                return self._array(kind, body, node)
            case "MaskedArray":
                data, mask, fill_value = map(self._value, body)
                return np.ma.MaskedArray(np.ndarray.view(data), mask, fill_value=fill_value)
            case "numpy.dtype":
                return numpy_values.make_dtype(body)
            case "numpy.type":
                return numpy_values.SCALAR_TYPES[body]
            case "numpy.scalar":
                dtype, digits = body
                return numpy_values.array_from_bytes(
                    bytes.fromhex(digits), numpy_values.make_dtype(dtype), ()
                )[()]
            case "RandomState":
                return numpy_values.random_state(self._value(body))
            case "Generator":
                return np.random.Generator(self._value(body))
            case "SeedSequence":
                return numpy_values.seed_sequence(**{"spawn_key": (), **self._value(body)})
            case "BitGenerator":
                return numpy_values.bit_generator(*map(self._value, body))
        raise ValueError(f"unknown kind {kind}")

    def _array(self, kind: str, body: Any, node: Node) -> Any:
        if "dtype" not in node:
            array = np.require(self._arrays[body], requirements="W")
        elif kind == "objects":
            items = [self._value(each) for each in body]
            array = numpy_values.array_from_items(
                items, numpy_values.make_dtype(node["dtype"]), node["shape"]
            )
        else:
            dtype = numpy_values.make_dtype(node["dtype"])
            array = numpy_values.array_from_bytes(self._arrays[body].data, dtype, node["shape"])
        if node.get("order") == "F":
            array = np.asfortranarray(array)
        return array.view(ARRAY_CLASSES[node["class"]]) if "class" in node else array

    # Containers and objects

    def _container_or_object(self, base: Any, body: Any, node: Node) -> Any:
        """Only `base`'s own methods make and fill it, so no code of a subclass runs."""
        kind = self._object_class(node["class"], object) if base is object else self._subclass(base, node)
        if issubclass(base, Tensor):
            made = self._tensor(body)
            made.__class__ = kind
        elif base is int:
            made = int.__new__(kind, body, 16)
        elif base in (str, float):
            python_values.require_types(base, (body,), (base,))
            made = base.__new__(kind, body)
        elif base is bytes:
            made = bytes.__new__(kind, self._arrays[body].tobytes())
        elif issubclass(base, tuple | frozenset):
            made = base.__new__(kind, [self._value(each) for each in body])
        else:
            made = base.__new__(kind)
        self._remember(made, node)  # before its contents, which may refer to it
        self._fill(made, base, body, node)
        if type(made).__dictoffset__ and node.get("attributes") == "items":
            object.__setattr__(made, "__dict__", made)
        elif isinstance(node.get("attributes"), dict):
            attributes = {name: self._value(each) for name, each in node["attributes"].items()}
            if type(made).__dictoffset__:  # the plain type that stands in for a missing class may have none
                classes.set_attributes(made, attributes, base)
        return made

    def _fill(self, made: Any, base: Any, body: Any, node: Node) -> None:
        if base is defaultdict and "factory" in node:
            defaultdict.__init__(made, _FACTORIES[node["factory"]])
        if issubclass(base, dict):
            for key, item in body:
                base.__setitem__(made, self._value(key), self._value(item))
        elif base is deque:
            deque.__init__(made, [self._value(each) for each in body], node.get("maxlen"))
        elif base in (list, set):
            base.__init__(made, [self._value(each) for each in body])
        elif base is bytearray:
            bytearray.__init__(made, self._arrays[body].tobytes())

    def _find(self, name: str, base: type) -> Any:
        if (name, base) not in self._classes:
            self._classes[name, base] = classes.find(name, base)
        return self._classes[name, base]

    def _subclass(self, base: type, node: Node) -> Any:
        if "class" not in node:
            return base
        name = node["class"]
        found = self._find(name, base)
        fields = tuple(node["fields"]) if "fields" in node else None
        if (
            found
            and not classes.obstacle(found, base)
            and (fields is None or getattr(found, "_fields", None) == fields)
        ):
            return found
        if fields is None:
            self.changes.append(f"a plain {base.__name__} for {_missing(name)}")
            return base
        if (name, fields) not in self._classes:  # a namedtuple is no more than its name and its fields
            title = name.replace(":", ".").rpartition(".")[2]
            self._classes[name, fields] = namedtuple(
                title, fields, rename=True, module=name.partition(":")[0]
            )
        return self._classes[name, fields]

    def _object_class(self, name: str, base: type) -> Any:
        found = self._find(name, base)
        if found is None:
            raise Refused(f"it holds {_missing(name)}. Define or import that class before loading")
        if not classes.is_made_of_attributes(found) or (base is object and classes.obstacle(found, base)):
            raise Refused(
                f"it holds a {found.__name__}, which is not a module, an optimizer, a scheduler or a "
                "dataclass, and has not been given to add_safe_globals"
            )
        if self._weights_only and not classes.is_listed_as_safe(found):
            raise Refused(
                f"Weights only load failed: it holds a whole {found.__name__}. "
                "Pass weights_only=False to rebuild it"
            )
        return found

    def _member(self, name: str, member: str, plain: Any) -> Any:
        found = self._find(name, Enum)
        if found is not None and member in found.__members__:
            return found.__members__[member]
        if plain is None:
            raise Refused(
                f"it holds {member} of {_missing(name)}. Define or import that class before loading"
            )
        self.changes.append(f"the plain value for {member} of {_missing(name)}")
        return self._value(plain)

    # Tensors

    def _gather_views(self, structure: Any) -> None:
        """A storage goes to its device once and whole, so all that view it must be known beforehand."""
        waiting = [structure]
        while waiting:
            node = waiting.pop()
            if isinstance(node, list):
                waiting += [each for each in node if isinstance(each, list | dict)]
            elif isinstance(node, dict):
                body = node.get("Tensor") or node.get("Parameter")
                if isinstance(body, dict) and "storage" in body:
                    self._views[body["storage"][0]].append(body)
                waiting += node.values()

    def _tensor(self, body: Node) -> Tensor:
        if "storage" in body:
            number, length = body["storage"]
            if number not in self._storages:
                self._storages[number] = self._place(
                    self._storage(self._views[number], length), body["device"]
                )
            storage = self._storages[number]
            tensor = storage._view(_geometry(body, storage.numel()), tracks_base=False)
        elif "indices" in body:
            indices, values = (
                self._place(self._arrays[body[part]], body["device"]) for part in ("indices", "values")
            )
            tensor = sparse_coo_tensor(indices, values, body["shape"])
            return tensor.coalesce() if body["coalesced"] else tensor
        else:
            tensor = self._place(self._arrays[body["name"]], body["device"]).detach()
        return tensor.requires_grad_(body["requires_grad"])

    def _storage(self, views: list[Node], length: int) -> Array:
        """The file has each tensor's elements in reading order. Here they go back to their slots."""
        arrays = [self._arrays[body["name"]] for body in views]
        geometries = [_geometry(body, length) for body in views]
        for array, geometry in zip(arrays, geometries, strict=True):
            if array.size == length and layout.is_contiguous(geometry):
                return array.reshape(-1)
        storage = np.zeros(length, arrays[0].dtype)
        for array, (_, strides, offset) in zip(arrays, geometries, strict=True):
            backend.strided_view(storage, _within(layout.Geometry(array.shape, strides, offset), length))[
                ...
            ] = array
        return storage


def _geometry(body: Node, length: int) -> layout.Geometry:
    shape, strides, offset = body["view"]
    return _within(layout.Geometry(tuple(shape), tuple(strides), offset), length)


def _within(geometry: layout.Geometry, length: int) -> layout.Geometry:
    numbers = (*geometry.shape, *geometry.strides, geometry.offset)
    if not all(type(each) is int and each >= 0 for each in numbers) or layout.extent(geometry) > length:
        raise Refused(f"it has a tensor that reaches outside its storage of {length} elements")
    return geometry


def _missing(name: str) -> str:
    return f"the class {name.replace(':', '.'):.200}, which this program does not have"
