"""Containers and NumPy values keep the types that PyTorch gives them."""

import collections
import dataclasses
import types
from collections.abc import Mapping, Sequence

import numpy as np
import pytest
import torch
from torch.utils.data._utils.pin_memory import pin_memory

import edugrad
from edugrad.utils.data.collate import pin

Pair = collections.namedtuple("Pair", "left right")


@dataclasses.dataclass
class Record:
    value: object


class Settings(dict):
    def __init__(self, label, **items):
        super().__init__(items)
        self.label = label


class Row(list):
    def __init__(self, label, *items):
        super().__init__(items)
        self.label = label


class Triple(tuple):
    pass


class Frozen(Mapping):
    def __init__(self, items):
        self.held = dict(items)

    def __getitem__(self, key):
        return self.held[key]

    def __iter__(self):
        return iter(self.held)

    def __len__(self):
        return len(self.held)


class FrozenByKeywords(Frozen):
    def __init__(self, **items):
        self.held = items


class Chain(Sequence):
    def __init__(self, items):
        self.held = list(items)

    def __getitem__(self, index):
        return self.held[index]

    def __len__(self):
        return len(self.held)


class Pinnable:
    def pin_memory(self):
        return "pinned"


class PinnableDict(dict, Pinnable):
    pass


class PinnableList(list, Pinnable):
    pass


def read_only():
    array = np.arange(2.0)
    array.flags.writeable = False
    return array


def containers(leaf):
    return {
        "dict": {"a": leaf, "name": "x"},
        "OrderedDict": collections.OrderedDict(b=leaf, a=leaf),
        "defaultdict": collections.defaultdict(list, a=leaf),
        "Counter": collections.Counter(a=2),
        "UserDict": collections.UserDict(a=leaf),
        "ChainMap": collections.ChainMap({"a": leaf}, {"b": leaf}),
        "dict subclass": Settings("kept", a=leaf),
        "Mapping": Frozen({"a": leaf}),
        "Mapping of keywords": FrozenByKeywords(a=leaf),
        "list": [leaf, "x"],
        "list subclass": Row("kept", leaf, leaf),
        "UserList": collections.UserList([leaf]),
        "deque": collections.deque([leaf, leaf], maxlen=5),
        "Sequence": Chain([leaf, leaf]),
        "tuple": (leaf, "x", b"y"),
        "tuple subclass": Triple([leaf] * 3),
        "namedtuple": Pair(leaf, Pair("x", [leaf])),
        "range": range(2),
        "empty": [(), [], {}],
        "dataclass": Record(leaf),
        "namespace": types.SimpleNamespace(value=leaf),
        "set": {1},
        "str": "text",
        "bytes": b"text",
        "bytearray": bytearray(b"ab"),
        "None": None,
    }


DTYPES = ["bool", "int8", "uint8", "int16", "int32", "int64", "uint16", "uint32", "float32", "float64"]
SAMPLES = {
    **containers(np.arange(2)),
    **{f"{name} scalar": np.dtype(name).type(1) for name in DTYPES},
    **{f"{name} array": np.ones(2, name) for name in DTYPES},
    "numbers": [True, 1, 1.5],
    "0-d array": np.array(1.5),
    "str_": np.str_("text"),
    "bytes_": np.bytes_(b"text"),
    "array of str": np.array(["a", "b"]),
    "array of bytes": np.array([b"a"]),
    "array of objects": np.array([1, None]),
    "array of dates": np.array(["2020-01-01"], "datetime64[D]"),
    "date": np.datetime64("2020-01-01"),
    "read-only array": read_only(),
    "masked array": np.ma.array([1.0, 2.0]),
    "Size": "the library's own",
}


def described(value):
    """The type of everything in `value`, and what it holds, in a form that both libraries share."""
    name = type(value).__name__
    if isinstance(value, torch.Tensor | edugrad.Tensor):
        return name, str(value.dtype).rpartition(".")[2], value.tolist()
    if isinstance(value, np.ndarray):
        return name, str(value.dtype), value.tolist(), value.flags.writeable
    extras = [getattr(value, each, None) for each in ("label", "default_factory", "maxlen")]
    if isinstance(value, Mapping):
        return name, extras, [(key, described(each)) for key, each in value.items()]
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return name, extras, [described(each) for each in value]
    return name, described(value.value) if hasattr(value, "value") else repr(value)


def outcome(function, *args):
    try:
        return described(function(*args))
    except TypeError:
        return TypeError


def sample(lib, name):
    return lib.Size([2, 3]) if name == "Size" else SAMPLES[name]


@pytest.mark.filterwarnings("ignore:.*not writable")
@pytest.mark.parametrize("name", [*SAMPLES, "mappingproxy"])
def test_collate_and_convert(name):
    def results(lib):
        value = types.MappingProxyType({"a": np.ones(1)}) if name == "mappingproxy" else sample(lib, name)
        before, data = described(value), lib.utils.data
        found = [outcome(data.default_collate, [value] * count) for count in (1, 2)]
        found.append(outcome(data.default_convert, value))
        assert described(value) == before
        return found

    assert results(edugrad) == results(torch)


PINNED = containers(Pinnable()) | {"own dict": PinnableDict(a=1), "own list": PinnableList([1])}


@pytest.mark.parametrize("name", PINNED)
def test_pinning(name):
    assert outcome(pin, PINNED[name]) == outcome(pin_memory, PINNED[name])


def untouched(value):
    return value


def converted(lib):
    return lambda value: outcome(lib.utils.data.default_convert, value) is not TypeError


@pytest.mark.filterwarnings("ignore:.*not writable")
@pytest.mark.parametrize("collate_fn", [untouched, None])
def test_through_a_worker(collate_fn):
    def results(lib):
        values = [sample(lib, name) for name in SAMPLES]
        values = values if collate_fn else list(filter(converted(lib), values))
        loader = lib.utils.data.DataLoader(values, None, num_workers=1, collate_fn=collate_fn)
        return [described(each) for each in loader]

    assert results(edugrad) == results(torch)
