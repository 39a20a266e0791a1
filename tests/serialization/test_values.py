"""What is saved comes back as it was, from our files and from PyTorch's."""

import argparse
import datetime
import enum
import io
import math
import random
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.torch
import torch

import edugrad
from edugrad import nn

Point = namedtuple("Point", "x y")


def saved(value, save=edugrad.save, **options):
    save(value, stream := io.BytesIO(), **options)
    return stream.getvalue()


def back(value, save=edugrad.save, **options):
    return edugrad.load(io.BytesIO(saved(value, save, **options)))


def python_values():
    noted = OrderedDict(b=1, a=2)
    noted._metadata, noted.note = OrderedDict({"": {"version": 1}}), "kept"
    return [
        *(
            (),
            (1, [2]),
            Point(1, (2,)),
            {3},
            frozenset([4]),
            noted,
            Counter("aab"),
            deque([1, 2], 3),
            deque(),
        ),
        *(defaultdict(list, a=[1]), defaultdict(int), defaultdict(dict), defaultdict(None, a=1)),
        *(b"", b"\xff\0", bytearray(b"a"), 1 - 2j, range(1, 9, 2), slice(None, 3), "\udc80 文字"),
        *({1: 0, 1.5: 0, None: 0, (1, "a"): 0, b"k": 0, False: 0}, math.nan, -math.inf, -0.0, -(2**70)),
        *(argparse.Namespace(lr=0.1, out=Path("runs/a")), argparse.Namespace(), SimpleNamespace(a=(1,))),
        *(datetime.datetime(2020, 1, 2, 3, tzinfo=datetime.UTC), datetime.date.min, datetime.timedelta(1, 2)),
        random.Random(0).getstate(),
    ]


def numpy_values():
    grid = np.arange(6).reshape(2, 3)
    codes = [
        "?",
        "i1",
        "u2",
        "u4",
        "u8",
        "f2",
        "f4",
        "c8",
        "c16",
        ">f4",
        ">u4",
        "U3",
        ">U2",
        "S2",
        "M8[D]",
    ]
    record = np.dtype([("a", "u1"), ("b", ">f8", (2,)), ("c", [("d", "U2")])], align=True)
    return [
        *(grid.astype(code) for code in [*codes, "m8[5ms]", "T", object]),
        *(grid.astype(code)[0, 1] for code in codes),
        *(np.dtype(code) for code in [*codes, record, object]),
        *(np.str_(""), np.bytes_(b""), np.float64("nan"), np.datetime64("NaT"), np.float32, np.bool_),
        *(np.array(1.5), np.array("a"), np.zeros((0, 2), "U1"), np.ones(2, record), np.ones(2, record)[0]),
        *(grid.T, grid.astype("c8").T, grid.astype(object).T, grid[::-1, ::2], np.broadcast_to(1, (2, 2))),
        *(np.frombuffer(b"ab", "u1"), np.array([{"a": (1,)}, None, np.ones(2)], object)),
        np.random.RandomState(0).get_state(),
    ]


def facts(value):
    is_fortran = isinstance(value, np.ndarray) and np.isfortran(value)
    return (
        type(value),
        repr(value),
        is_fortran,
        None if isinstance(value, type) else getattr(value, "__dict__", None),
    )


WRITERS = {
    "ours": {},
    "zip": {"save": torch.save},
    "legacy": {"save": torch.save, "_use_new_zipfile_serialization": False},
    "protocol 5": {"save": torch.save, "pickle_protocol": 5},
}
every_writer = pytest.mark.parametrize("writer", WRITERS.values(), ids=WRITERS)


@every_writer
@pytest.mark.parametrize("values", [python_values, numpy_values])
def test_values_keep_their_type(values, writer):
    content = saved(values(), **writer)
    # A pickle can change a big-endian array's byte order, so for PyTorch's files PyTorch is the judge.
    expected = torch.load(io.BytesIO(content), weights_only=False) if writer else values()
    for before, after in zip(expected, edugrad.load(io.BytesIO(content)), strict=True):
        assert facts(after) == facts(before)
        assert not isinstance(after, np.ndarray) or after.flags.writeable


def test_the_values_in_the_sample_of_format_2_still_open():
    loaded = edugrad.load(Path(__file__).parent / "samples/values_v2.safetensors")
    assert repr(loaded) == repr([python_values(), numpy_values()])


@every_writer
def test_numbers_wider_than_64_bits(writer):
    assert back(np.longdouble(1) / 3, **writer) == np.longdouble(1) / 3
    assert back({-(10**5000): 10**5000}, **writer) == {-(10**5000): 10**5000}


@every_writer
@pytest.mark.parametrize("name", ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"])
def test_numpys_generators_go_on_where_they_were(name, writer):
    new, old = np.random.Generator(getattr(np.random, name)(1)), np.random.RandomState(1)
    new.normal(), old.normal()
    new_again, old_again, state = back([new, old, new.bit_generator.state], **writer)
    assert repr(state) == repr(new.bit_generator.state)
    assert (new_again.normal(), old_again.normal()) == (new.normal(), old.normal())
    assert new_again.spawn(1)[0].normal() == new.spawn(1)[0].normal()


@every_writer
def test_what_was_one_object_still_is(writer):
    array, loop = np.ones(2), []
    loop.append((loop, array))
    loop_again, array_again = back([loop, array], **writer)
    assert loop_again[0][0] is loop_again and loop_again[0][1] is array_again


def test_numpys_subclasses():
    values = [np.ma.array([1, 2], mask=[0, 1], fill_value=7), np.rec.array([(1, 2.0)], names="a,b")]
    assert repr(back(values)) == repr(values)


@pytest.mark.parametrize("device", ["cpu", "sim:1"])
@pytest.mark.parametrize("with_whole", [True, False])
def test_views_keep_their_strides_and_their_storage(device, with_whole):
    def views(lib, device):
        grid = lib.arange(12.0, device=device).view(3, 4)
        return [grid[1:, 1], grid[1], grid[2, :2].expand(2, 2), grid[1:].t(), grid[1, 1]] + [
            grid
        ] * with_whole

    ours, theirs = (
        back(views(edugrad, device)),
        torch.load(io.BytesIO(saved(views(torch, "cpu"), torch.save))),
    )
    ours[0].neg_(), theirs[0].neg_()
    for our, their in zip(ours, theirs, strict=True):
        assert (our.tolist(), our.stride(), our.storage_offset()) == (
            their.tolist(),
            their.stride(),
            their.storage_offset(),
        )
        assert our._version == 1 and our._base is None and our.device == edugrad.device(device)


def test_tied_weights_stay_tied_and_other_readers_see_each():
    weight = nn.Parameter(edugrad.ones(2, 3))
    weight.no_decay = True
    state = {"a": weight, "b": weight, "c": weight.detach().t(), "d": weight * 2}
    a, b, c, d = back(state).values()
    assert a is b and a.data_ptr() == c.data_ptr() and a.no_decay and type(a) is nn.Parameter
    assert (c.requires_grad, d.requires_grad, d.is_leaf) == (False, True, True)
    theirs = safetensors.torch.load(saved(state))
    assert {name: each.tolist() for name, each in theirs.items()} == {
        name: each.tolist() for name, each in state.items()
    }


def test_edugrads_own_values():
    ones = edugrad.ones(2, 2)
    values = [
        *edugrad.dtypes.ALL,
        *(ones.to(each) for each in edugrad.dtypes.ALL),
        ones.to_sparse(),
        ones.max(0),
    ]
    values += [ones.shape, edugrad.device("cuda:1"), edugrad.strided, ones[:0]]
    assert [(type(each), repr(each)) for each in back(values)] == [
        (type(each), repr(each)) for each in values
    ]
    generator = edugrad.Generator().manual_seed(5)
    assert edugrad.rand(2, generator=back(generator)).equal(edugrad.rand(2, generator=generator))
    assert back(edugrad.ones(1).expand(10**12)).shape == (10**12,)


def test_subclasses_come_back_with_none_of_their_code_run():
    class Settings(dict):
        def __init__(self, required):
            super().__init__(lr=required)
            self.__dict__ = self

        def __setitem__(self, key, value):
            raise AssertionError

    class Name(str):
        pass

    class Weights(edugrad.Tensor):
        pass

    values = [
        Settings(1),
        Name("a"),
        Weights([1.0]),
        enum.IntEnum("Level", "LOW").LOW,
        namedtuple("Local", "a")(1),
    ]
    loaded = back(values)
    assert [(type(each), repr(each)) for each in loaded] == [(type(each), repr(each)) for each in values]
    assert vars(loaded[0]) is loaded[0]


def test_a_program_that_lacks_the_classes_still_gets_the_data():
    source = "class Log(list): pass\nPair = namedtuple('Pair', 'a b')\nvalues = [Log([1]), Pair(1, 2)]"
    exec(source, scope := {"__name__": "elsewhere", "namedtuple": namedtuple})
    content = saved(scope["values"])
    scope["Log"].__qualname__ = scope["Pair"].__qualname__ = "Gone"
    with pytest.warns(UserWarning, match="plain list for the class elsewhere.Log"):
        assert repr(edugrad.load(io.BytesIO(content))) == "[[1], Pair(a=1, b=2)]"


def test_what_format_1_stored_in_part_is_still_stored_but_with_a_warning():
    class Packed(dict):
        def __getstate__(self):
            return None

    shared, tensor = [edugrad.ones(1)], edugrad.ones(1)
    tensor.hook = [shared, print]
    with pytest.warns(UserWarning) as caught:
        loaded = back({"a": defaultdict(lambda: 0, x=1), "b": tensor, "c": Packed(x=shared)})
    assert repr(loaded) == "{'a': defaultdict(None, {'x': 1}), 'b': tensor([1.]), 'c': {'x': [tensor([1.])]}}"
    assert [str(each.message).split(",")[0] for each in caught] == [
        "save() stores the defaultdict at 'a' without its default_factory",
        "save() stores the Tensor at 'b' without its attribute 'hook'",
        "save() stores the Packed at 'c' as a plain dict",
    ]


@pytest.mark.parametrize(
    "value",
    [
        object(),
        print,
        lambda: 0,
        int,
        io.BytesIO(),
        iter([]),
        np.zeros(1, [("a", object)]),
        np.dtype("f4", metadata={1: 2}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_anything_else_is_refused_with_its_path(value):
    with pytest.raises(TypeError, match=f"{type(value).__name__} at 'run.1.extra'"):
        saved({"run": [0, argparse.Namespace(extra=value)]})
