import io
import json
import math
import os
import pickle
import tracemalloc
from collections import OrderedDict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.numpy
import safetensors.torch
import torch

import edugrad
from edugrad import nn
from tests.helpers.oracle import assert_same

SAMPLE = Path(__file__).parent / "samples/checkpoint_v1.safetensors"


def everything():
    grid = edugrad.arange(6).view(2, 3)
    return {
        "tensors": OrderedDict(
            grid=grid, turned=grid.t(), scalar=edugrad.tensor(True), empty=edugrad.zeros(0, 2)
        ),
        "tensors.grid": nn.Parameter(edugrad.ones(2, dtype=edugrad.float64)),
        7: [edugrad.ones(1, requires_grad=True), edugrad.ones(1, device="sim:1"), np.arange(2.0)],
        (1, "key"): (None, True, 2**70, math.inf, '"文字" <b>', {3}, grid.shape, grid.dtype, grid.device),
    }


def test_everything_comes_back(tmp_path):
    edugrad.save(everything(), tmp_path / "all.pt")
    assert repr(edugrad.load(str(tmp_path / "all.pt"))) == repr(everything())


@pytest.mark.parametrize("version", [1, 2])
def test_a_file_of_each_format_still_opens(version):
    assert repr(edugrad.load(SAMPLE.with_stem(f"checkpoint_v{version}"))) == repr(everything())


def test_describe_and_rebuild_are_each_others_reverse():
    arrays = {}
    described = json.dumps(edugrad.serialization.describe(everything(), "", arrays))
    assert arrays["tensors.turned"].tolist() == [[0, 3], [1, 4], [2, 5]]
    assert repr(edugrad.serialization.rebuild(json.loads(described), arrays, None)) == repr(everything())


def test_any_damage_is_noticed():
    stream = io.BytesIO()
    edugrad.save({"w": edugrad.ones(8), "epoch": 3}, stream)
    content = stream.getvalue()
    for at in range(len(content)):
        flipped = [content[:at] + bytes([content[at] ^ 1 << bit]) + content[at + 1 :] for bit in range(8)]
        for damaged in (*flipped, content[:at], content[:at].ljust(len(content), b"\0"), content + b"\0"):
            with pytest.raises(RuntimeError, match="Cannot load the stream: it is (damaged|cut short|empty)"):
                edugrad.load(io.BytesIO(damaged))


def test_a_path_and_a_stream_that_takes_little_at_a_time_get_the_same_bytes(tmp_path):
    class Trickle(io.RawIOBase):
        content = b""

        def write(self, content):
            self.content += content[:100]
            return len(content[:100])

    edugrad.save(everything(), tmp_path / "all.pt")
    edugrad.save(everything(), stream := Trickle(), pickle_protocol=4, _use_new_zipfile_serialization=False)
    assert stream.content == (tmp_path / "all.pt").read_bytes()


def test_a_tensor_that_changes_under_a_stream_is_reported():
    weight = edugrad.zeros(2)
    meddler = SimpleNamespace(write=lambda content: weight.add_(1))
    with pytest.raises(RuntimeError, match="changed while save"):
        edugrad.save(weight, meddler)


@pytest.mark.parametrize("to_stream", [False, True])
@pytest.mark.parametrize("device", ["cpu", "sim"])
def test_saving_copies_only_a_piece_at_a_time(tmp_path, device, to_stream):
    grid = edugrad.arange(2**22, dtype=edugrad.float32, device=device).view(2, -1)  # 16 MiB
    state = {"wide": grid, "turned": grid.clone().t()}
    with (tmp_path / "big.pt").open("wb") as stream:
        tracemalloc.start()
        edugrad.save(state, stream if to_stream else tmp_path / "big.pt")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 5 * 2**20
    assert all(each.equal(state[name]) for name, each in edugrad.load(tmp_path / "big.pt").items())


def test_a_stream_in_memory_grows_once_from_where_it_stands():
    weight, stream = edugrad.ones(2**23), io.BytesIO()  # 32 MiB
    stream.write(b"first")
    tracemalloc.start()
    edugrad.save(weight, stream)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    stream.seek(0)
    assert stream.read(5) == b"first" and edugrad.load(stream).equal(weight) and peak < 34.5 * 2**20


def test_what_is_no_file_is_refused(tmp_path):
    with pytest.raises(AttributeError, match="path or a binary file.*dict"):
        edugrad.save("swapped.pt", {})
    for folder in (tmp_path, f"{tmp_path}/new/"):
        with pytest.raises(IsADirectoryError):
            edugrad.save({}, folder)
    assert not list(tmp_path.iterdir())


def test_a_header_that_no_reader_would_take_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(edugrad.serialization.safetensors_files, "_MAX_HEADER_BYTES", 1000)
    with pytest.raises(ValueError, match="Turn long lists into tensors"):
        edugrad.save([0.5] * 1000, tmp_path / "losses.pt")
    assert not list(tmp_path.iterdir())


def test_streams_and_map_location():
    stream = io.BytesIO()
    edugrad.save(edugrad.ones(2, device="sim"), stream)
    stream.seek(0)
    assert repr(edugrad.load(stream, map_location="cpu").add_(1)) == "tensor([2., 2.])"


def test_state_dicts_pass_to_and_from_pytorch(tmp_path):
    ours, theirs = (lib.nn.Sequential(lib.nn.Linear(2, 3), lib.nn.BatchNorm1d(3)) for lib in (edugrad, torch))
    edugrad.save(ours.state_dict(), tmp_path / "ours.safetensors")
    theirs.load_state_dict(safetensors.torch.load_file(tmp_path / "ours.safetensors"))
    assert_same(ours.state_dict(), theirs.state_dict(), rtol=0, atol=0)
    theirs(torch.randn(4, 2))
    safetensors.torch.save_file(theirs.state_dict(), tmp_path / "theirs.safetensors")
    ours.load_state_dict(edugrad.load(tmp_path / "theirs.safetensors"))
    assert_same(ours.state_dict(), theirs.state_dict(), rtol=0, atol=0)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    path = tmp_path / "best.pt"
    edugrad.save({"epoch": 1}, path)
    with pytest.raises(TypeError, match="function at 'schedule'"):
        edugrad.save({"schedule": lambda epoch: 1}, path)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        edugrad.save({"epoch": 2}, path)
    assert (edugrad.load(path), list(tmp_path.iterdir())) == ({"epoch": 1}, [path])


def described_as(structure, version="1"):
    return safetensors.numpy.save(
        {}, {"edugrad.version": version, "edugrad.structure": json.dumps(structure)}
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (SAMPLE.read_bytes()[:5], "cut short"),
        (SAMPLE.read_bytes()[:100], "cut short"),
        (SAMPLE.read_bytes()[:-1], "cut short"),
        (b"<!DOCTYPE html><title>Not found</title>", "not a safetensors file"),
        (safetensors.torch.save({"w": torch.ones(1).to(torch.float8_e5m2)}), "leaves out, F8_E5M2"),
        (described_as(None, version="3"), "format version is 3"),
        (described_as(None, version="2"), "checksum is missing"),
        (described_as({"os.system": "true"}), "damaged"),
        (described_as({"ndarray": "absent"}), "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, content, cause):
    (tmp_path / "bad.pt").write_bytes(content)
    with pytest.raises(RuntimeError, match=f"bad.pt: .*{cause}"):
        edugrad.load(tmp_path / "bad.pt")


def test_a_pickle_is_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "trap.pt").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(RuntimeError, match="trap.pt: .*pickle"):
        edugrad.load(tmp_path / "trap.pt", weights_only=False)
    assert not (tmp_path / "ran").exists()


def test_a_version_1_file_opens_however_deeply_it_could_nest():
    structure = '{"list": [' * 400 + "7" + "]}" * 400
    content = safetensors.numpy.save({}, {"edugrad.version": "1", "edugrad.structure": structure})
    assert str(edugrad.load(io.BytesIO(content))) == "[" * 400 + "7" + "]" * 400
