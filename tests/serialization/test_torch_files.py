"""`edugrad.load` on files from `torch.save`."""

import argparse
import io
import os
import pickle
import random
import struct
import subprocess
import sys
import zipfile
from collections import Counter, OrderedDict, defaultdict
from pathlib import Path

import numpy as np
import pytest
import torch

import edugrad
from edugrad.dtypes import HALVES
from tests.helpers.oracle import assert_same, tensors_in

SAMPLES = Path(__file__).parent / "samples"
SAMPLED_DTYPES = [each for each in edugrad.dtypes.ALL if each not in edugrad.dtypes.WIDE_UNSIGNED + HALVES]
LEGACY = {"_use_new_zipfile_serialization": False}
both_formats = pytest.mark.parametrize("options", [{}, LEGACY], ids=["zip", "legacy"])


def saved(value, **options):
    stream = io.BytesIO()
    torch.save(value, stream, **options)
    return stream.getvalue()


def load(content, *args):
    return edugrad.load(io.BytesIO(content), *args)


def rezipped(content, changes, compression=zipfile.ZIP_STORED):
    """The archive with some records replaced, or left out where the change is None."""
    old, stream = zipfile.ZipFile(io.BytesIO(content)), io.BytesIO()
    records = {name.partition("/")[2]: old.read(name) for name in old.namelist()} | changes
    with zipfile.ZipFile(stream, "w", compression) as new:
        for name, data in records.items():
            if data is not None:
                new.writestr(f"archive/{name}", data)
    return stream.getvalue()


@pytest.fixture
def refused(tmp_path):
    def refused(content, cause):
        (tmp_path / "bad.pt").write_bytes(content)
        with pytest.raises(RuntimeError, match=f"bad.pt: .*{cause}"):
            edugrad.load(tmp_path / "bad.pt", weights_only=False)

    return refused


def everything(lib):
    grid = lib.arange(12.0).view(3, 4)
    return {
        "views": OrderedDict(grid=grid, turned=grid.t(), corner=grid[1:, 1::2], wide=grid[2].expand(2, 4)),
        "edges": [grid[1, 2], grid[3:], lib.zeros(0, 2), lib.tensor(True)],
        "dtypes": [lib.tensor([1, 100]).to(getattr(lib, each.name)) for each in SAMPLED_DTYPES],
        "leaves": [
            lib.ones(1, requires_grad=True),
            lib.nn.Parameter(lib.ones(2)),
            lib.nn.Parameter(lib.ones(2), requires_grad=False),
        ],
        (1, "key"): (None, True, -(2**70), 0.1, "文字", {3}, frozenset([4]), Counter([5, 5])),
        7: [b"\xff\0", b"", bytearray(b"a"), grid.shape, lib.int16, lib.device("cuda:1"), lib.device("cpu")],
    }


@both_formats
@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_everything_comes_back(options, protocol):
    theirs = everything(torch)
    ours = load(saved(theirs, pickle_protocol=protocol, **options))
    assert repr(ours) == repr(everything(edugrad))
    for our, their in zip(tensors_in(ours), tensors_in(theirs), strict=True):
        assert (our.stride(), our.storage_offset()) == (their.stride(), their.storage_offset())
        assert our.is_leaf and our._base is None


@pytest.mark.parametrize("sample", ["torch_zip.pt", "torch_legacy.pt"])
def test_a_stored_file_opens_without_torch(sample):
    script = (
        "import sys; sys.modules['torch'] = None; import edugrad; print(ascii(edugrad.load(sys.argv[1])))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, SAMPLES / sample], text=True)
    assert printed == ascii(everything(edugrad)) + "\n"


@both_formats
@pytest.mark.parametrize("device", ["cpu", "sim:1"])
def test_shared_storages_stay_shared(options, device):
    grid = torch.zeros(2, 3)
    whole, again, column, copy = load(saved([grid, grid, grid[:, 1], grid.clone()], **options), device)
    assert whole is again and column.device == edugrad.device(device)
    loss = (whole * edugrad.ones(3, device=device, requires_grad=True)).sum()
    column.add_(1)
    assert (whole.tolist(), copy.sum().item()) == ([[0, 1, 0]] * 2, 0)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_training_goes_on_from_a_pytorch_checkpoint(tmp_path):
    def setup(lib):
        model = lib.nn.Sequential(lib.nn.Embedding(5, 3), lib.nn.BatchNorm1d(3), lib.nn.Linear(3, 5))
        model[2].weight = model[0].weight
        optimizer = lib.optim.AdamW(model.parameters(), lr=0.1)
        return model, optimizer, lib.optim.lr_scheduler.StepLR(optimizer, 2, 0.5)

    def train(lib, model, optimizer, scheduler):
        for _ in range(3):
            optimizer.zero_grad()
            lib.nn.functional.cross_entropy(model(lib.arange(4)), lib.arange(1, 5)).backward()
            optimizer.step()
            scheduler.step()

    torch.manual_seed(0)
    ours, theirs = setup(edugrad), setup(torch)
    train(torch, *theirs)
    torch.save([part.state_dict() for part in theirs], tmp_path / "réglé 1.pt")
    states = edugrad.load(tmp_path / "réglé 1.pt", map_location=edugrad.device("cpu"), weights_only=True)
    assert states[0]._metadata == theirs[0].state_dict()._metadata
    assert states[0]["0.weight"].data_ptr() == states[0]["2.weight"].data_ptr()
    for part, state in zip(ours, states):
        part.load_state_dict(state)
    train(edugrad, *ours)
    train(torch, *theirs)
    assert_same(ours[0].state_dict(), theirs[0].state_dict())
    assert ours[2].get_last_lr() == theirs[2].get_last_lr() == [0.0125]


def test_attributes_on_tensors_are_kept(refused):
    tensor, parameter = torch.ones(1), torch.nn.Parameter(torch.ones(1))
    tensor.note, parameter.no_decay = "scale", True
    ours = load(saved([tensor, parameter]))
    assert (ours[0].note, ours[1].no_decay, type(ours[1])) == ("scale", True, edugrad.nn.Parameter)
    tensor._array = parameter._requires_grad = 0
    refused(saved(tensor), "own attribute '_array'")
    refused(saved(parameter), "own attribute '_requires_grad'")


@both_formats
@pytest.mark.parametrize("device", ["cuda:0", "mps:0"])
def test_a_file_from_a_gpu(options, device, monkeypatch, refused):
    monkeypatch.setattr(torch.serialization, "location_tag", lambda storage: device)
    monkeypatch.setattr(edugrad.backend.cuda, "device_count", lambda: 0)
    content = saved(torch.ones(2), **options)
    refused(content, f"{device[:-2].upper()} device.*map_location='cpu'")
    for where in ("cpu", {device: "cpu"}, lambda storage, location: storage):
        assert repr(load(content, where)) == "tensor([1., 1.])"


def test_big_endian_files_and_files_without_checksums():
    swapped = {"byteorder": b"big", "data/0": struct.pack(">2f", 1.5, -2)}
    content = rezipped(saved(torch.zeros(2)), swapped)
    assert load(content).tolist() == torch.load(io.BytesIO(content)).tolist() == [1.5, -2]
    with torch.utils.serialization.config.patch({"save.compute_crc32": False}):
        assert load(saved(torch.ones(2))).tolist() == [1, 1]


class Subclass(torch.Tensor):
    pass


class Call:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


@both_formats
@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (torch.nn.Linear(1, 1), r"torch.nn.modules.linear.Linear.*state_dict\(\)"),
        (argparse.Namespace(command=os.getcwd), "getcwd"),
        (np.zeros(1, [("field", object)]), "Python objects in its fields"),
        (Call(np.ndarray, (10**12,)), "would call"),
        (Call(np.bytes_, 10**12), "would call"),
        (Call(defaultdict, bytearray), "would call"),
        (torch.ones(1).cfloat(), "leaves out, complex64"),
        (torch.complex64, "torch.complex64"),
        (torch.device("xla"), "xla"),
        (torch.ones(1).to_sparse(), "sparse"),
        (torch.ones(1, device="meta"), "meta"),
        (torch.ones(1).as_subclass(Subclass), "Subclass"),
        (torch._neg_view(torch.ones(1)), "flags {'neg': True}"),
        ([torch.ones(1).untyped_storage()], "bare Storage"),
        ({"kind": OrderedDict}, "bare OrderedDict"),
        (Call(bytearray, 10**12), "bytearray from"),
        (Call(set, torch.ones(1).expand(10**12)), "set from a Tensor"),
        (Call(torch.Size, ("3",)), "Size from"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_else_is_refused_by_name(options, value, cause, refused):
    refused(saved(value, **options), cause)


@both_formats
def test_no_code_runs(options, refused, tmp_path):
    trap = Call(os.mkdir, str(tmp_path / "ran"))
    for value in (trap, np.array([trap]), argparse.Namespace(trap=trap)):
        refused(saved(value, **options), "mkdir")
    assert not (tmp_path / "ran").exists()


@both_formats
@pytest.mark.parametrize("dtype", ["uint16", "uint32", "uint64"])
def test_wide_unsigned_tensors(options, dtype):
    theirs = torch.tensor([[1, 2], [3, 65535]], dtype=getattr(torch, dtype))
    whole, column = load(saved([theirs, theirs[:, 1]], **options), "sim")
    assert (whole.dtype, whole.tolist(), column.tolist()) == (
        getattr(edugrad, dtype),
        theirs.tolist(),
        [2, 65535],
    )
    assert whole.storage().data_ptr() == column.storage().data_ptr()


def test_the_names_of_numpy_1_and_pytorchs_version():
    content = saved([np.arange(2), np.float32(3), torch.__version__], **LEGACY)
    assert b"numpy._core." in content
    loaded = load(content.replace(b"numpy._core.", b"numpy.core."))
    assert repr(loaded) == repr([np.arange(2), np.float32(3), str(torch.__version__)])


def test_an_array_from_python_2():
    content = (
        b"\x80\x02cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85U\x01b\x87R(K\x01K\x02\x85"
        b"cnumpy\ndtype\nU\x02u1K\0K\x01\x87R(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\0tb"
        b"\x89U\x02\x01\xfftb."
    )
    assert repr(load(rezipped(SIX, {"data.pkl": content}))) == repr(pickle.loads(content, encoding="latin1"))


class Built(Call):
    def __init__(self, like, state):
        self.call = (*like.__reduce__()[:2], state)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (Built(np.ones(1), (1, (10**12,), np.dtype("f8"), False, b"12345678")), "and 8 bytes for it"),
        (Built(np.ones(1), (1, (-1,), np.dtype("f8"), False, b"")), "the shape"),
        (Built(np.ones(1), (1, (1,), "f8", False, b"12345678")), "a str for its dtype"),
        (Built(np.ones(1), (1, (1,), np.dtype(object), False, b"12345678")), "objects from raw bytes"),
        (Built(np.ones(1), (1, (10**12,), np.dtype(object), False, [1])), "no list of so many"),
        (Call(np.float32(1).__reduce__()[0], np.dtype(object), b"12345678"), "objects from raw bytes"),
        (Call(np.dtype, "f8"), "dtype that has no state"),
        (Built(np.random.RandomState(), {"bit_generator": "seed", "state": {}}), "generator 'seed'"),
        (Built(np.random.RandomState(), {"bit_generator": "MT19937", "state": {"pos": 10**6}}), "position"),
        ([Call(bytearray, text) for text in [bytes(10_000)] * 100], "again and again"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_values_are_refused(value, cause, refused):
    refused(saved(value), cause)


def test_one_flipped_bit_in_any_record_of_a_zip_is_noticed():
    content = saved({"weight": torch.arange(1.0, 5), "array": np.arange(3)})
    for info in zipfile.ZipFile(io.BytesIO(content)).infolist():
        lengths = struct.unpack_from("<2H", content, info.header_offset + 26)
        damaged = bytearray(content)
        damaged[info.header_offset + 30 + sum(lengths) + info.file_size // 2] ^= 1
        with pytest.raises(RuntimeError, match="damaged.*CRC"):
            load(bytes(damaged))


@both_formats
@pytest.mark.parametrize(
    ("offset", "sizes", "strides", "cause"),
    [
        (0, (7,), (1,), "outside its storage of 6"),
        (1, (2, 3), (3, 1), "outside its storage of 6"),
        (6, (), (), "outside its storage of 6"),
        (0, (5,), (2**62,), "outside its storage of 6"),
        (0, (2**62, 2**62), (0, 0), "too big"),
        (0, (2**64,), (0,), "sizes"),
        (-1, (2,), (1,), "offset"),
        (0.0, (2,), (1,), "offset"),
        (0, (-2,), (1,), "sizes"),
        (0, (True,), (1,), "sizes"),
        (5, (2,), (-1,), "strides"),
        (0, (2,), ("1",), "strides"),
        (0, (2, 3), (1,), "2 sizes and 1 strides"),
    ],
)
def test_geometry_is_checked_against_the_storage(options, offset, sizes, strides, cause, refused):
    rebuild, (storage, *_) = torch.ones(6).__reduce_ex__(2)
    refused(saved(Call(rebuild, storage, offset, sizes, strides, False, OrderedDict()), **options), cause)


SIX = saved(torch.ones(6))
TENSOR = zipfile.ZipFile(io.BytesIO(SIX)).read("archive/data.pkl").removesuffix(b".")
REBUILD = b"ctorch._utils\n_rebuild_tensor_v2\n"


def literal(value):
    return pickle.dumps(value, 2)[2:-1]


def program(instructions):
    return rezipped(SIX, {"data.pkl": instructions + pickle.STOP})


def claiming(size):
    """SIX, with another size in the directory's entry for the storage."""
    entry = SIX.rindex(b"archive/data/0") - 46
    return SIX[: entry + 20] + struct.pack("<2I", size, size) + SIX[entry + 28 :]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (rezipped(SIX, {"data/0": None}), "'data/0' is missing"),
        (rezipped(SIX, {"data/0": bytes(23)}), "has 23 bytes, and its 6 float32 elements take 24"),
        (rezipped(SIX, {"data.pkl": None}), "no data.pkl"),
        (rezipped(SIX, {"data.pkl": TENSOR[:40]}), "cut short or damaged"),
        (rezipped(SIX, {"constants.pkl": b""}), "TorchScript"),
        (rezipped(SIX, {"byteorder": b"middle"}), "byte order is 'middle'"),
        (rezipped(SIX, {}, zipfile.ZIP_DEFLATED), "compressed"),
        (SIX.replace(struct.pack("<f", 1), struct.pack("<f", 2), 1), "damaged.*CRC"),
        (claiming(2**32 - 2), "records claim 42"),
        (program(TENSOR.replace(b"K\x06t", literal(2**50) + b"t")), "has 24 bytes"),
        (program(TENSOR.replace(b"K\x06t", literal(-6) + b"t")), "storage length"),
        (saved(torch.ones(6), **LEGACY).replace(b"K\x06N", literal(2**50) + b"N"), "claim more than"),
        (program(TENSOR + TENSOR.replace(b"Float", b"Int") + pickle.TUPLE2), "two dtypes"),
        (program(literal("elsewhere") + pickle.BINPERSID), "not a storage"),
        (program(pickle.BYTEARRAY8 + struct.pack("<Q", 2**50)), "cut short or damaged"),
        (program(TENSOR + literal({"_array": 0}) + pickle.BUILD), "alter a Tensor .BUILD"),
        (program(TENSOR + literal(0) + literal(5) + pickle.SETITEM), "alter a Tensor .SETITEM"),
        (program(REBUILD + literal((None, {"__defaults__": ()})) + pickle.BUILD), "alter a function"),
        (program(b"ctorch\nfloat32\n" + literal({"_metadata": 1}) + pickle.BUILD), "alter a dtype"),
        (program(literal(OrderedDict()) + literal({"items": 1}) + pickle.BUILD), "alter a OrderedDict"),
        (program(REBUILD + literal(()) + pickle.NEWOBJ), "instruction NEWOBJ"),
        (program(b"})" + b"q\0h\0\x86" * 60 + b"Ns"), "key that is made of more than"),
        (program(b"(ios\ngetcwd\n"), "instruction INST"),
        (program(b"c_codecs\nencode\n" + literal(("a", "rot13")) + pickle.REDUCE), "codec 'rot13'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_the_cause(content, cause, refused):
    refused(content, cause)


@both_formats
def test_every_cut_is_noticed(options):
    content = saved({"weight": torch.ones(2)}, **options)
    for length in range(1, len(content)):
        with pytest.raises(RuntimeError, match="Cannot load the stream: it is cut short"):
            load(content[:length])


@both_formats
@pytest.mark.filterwarnings("ignore:invalid escape")
def test_random_damage_never_ends_in_another_error(options):
    content, draw, refusals = saved(everything(torch), **options), random.Random(0), 0
    for _ in range(300):
        damaged = bytearray(content)
        damaged[draw.randrange(len(content))] = draw.randrange(256)
        try:
            load(bytes(damaged))
        except RuntimeError as error:
            assert str(error).startswith("Cannot load the stream: ")
            refusals += 1
    assert refusals > 100
