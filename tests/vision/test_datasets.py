"""The data sets beside torchvision's, on small files of the real formats and a server on the loopback."""

import gzip
import hashlib
import io
import os
import pickle
import struct
import tarfile

import numpy as np
import pytest
import torch
from make_data import idx
from PIL import Image

from edugrad import vision
from edugrad.vision import datasets
from tests.helpers.oracle import assert_same

PIXELS = np.random.default_rng(0).integers(0, 256, (3, 3072), np.uint8)


def assert_same_dataset(torchvision, name, attributes, *args, **kwargs):
    ours, theirs = (
        getattr(package.datasets, name)(
            *args,
            transform=package.transforms.Compose([package.transforms.ToTensor()]),
            target_transform=abs,
            **kwargs,
        )
        for package in (vision, torchvision)
    )
    assert repr(ours) == repr(theirs)
    assert_same(list(ours), list(theirs))
    assert [type(label) for _, label in ours] == [type(label) for _, label in theirs]
    for attribute in attributes.split():
        our, their = getattr(ours, attribute), getattr(theirs, attribute)
        if isinstance(their, torch.Tensor):
            assert_same(our, their)
        else:
            assert type(our) is type(their) and np.array_equal(our, their), attribute


@pytest.fixture
def mnist(file_server, monkeypatch):
    for split, count in (("train", 3), ("t10k", 2)):
        images, labels = PIXELS[:count, :784].reshape(-1, 28, 28), PIXELS[:count, 0] % 10
        file_server.files[f"{split}-images-idx3-ubyte.gz"] = gzip.compress(idx(images))
        file_server.files[f"{split}-labels-idx1-ubyte.gz"] = gzip.compress(idx(labels))
    resources = [(name, hashlib.md5(content).hexdigest()) for name, content in file_server.files.items()]
    for kind in (datasets.MNIST, datasets.FashionMNIST, datasets.KMNIST):
        monkeypatch.setattr(kind, "mirrors", [f"{file_server.url}gone/", file_server.url])
        monkeypatch.setattr(kind, "resources", resources)
    return file_server


def test_the_addresses_and_checksums_are_torchvisions(torchvision):
    for names, facts in (
        ("MNIST FashionMNIST KMNIST", "mirrors resources"),
        ("CIFAR10 CIFAR100", "url tgz_md5"),
    ):
        for name in names.split():
            for fact in facts.split():
                assert getattr(getattr(datasets, name), fact) == getattr(
                    getattr(torchvision.datasets, name), fact
                )


@pytest.mark.parametrize("name", ["MNIST", "FashionMNIST", "KMNIST"])
def test_torchvision_reads_the_mnist_that_we_download(torchvision, mnist, tmp_path, name):
    getattr(datasets, name)(tmp_path, download=True)
    mnist.files.clear()
    getattr(datasets, name)(tmp_path, download=True)  # nothing is fetched twice
    for train in (True, False):
        attributes = "data targets classes class_to_idx raw_folder root train"
        assert_same_dataset(torchvision, name, attributes, str(tmp_path), train=train)


def test_a_copied_archive_is_used_and_a_cut_one_is_fetched_again(mnist, tmp_path):
    (raw := tmp_path / "MNIST/raw").mkdir(parents=True)
    for name, content in mnist.files.items():
        (raw / name).write_bytes(gzip.compress(gzip.decompress(content), 1, mtime=1))
    assert len(datasets.MNIST(tmp_path)) == 3
    (raw / name).write_bytes(content[:20])
    assert len(datasets.MNIST(tmp_path, train=False, download=True)) == 2
    assert mnist.requests == [f"gone/{name}", name]


def test_what_mnist_lacks_is_named(mnist, tmp_path):
    with pytest.raises(
        RuntimeError, match="(?s)Dataset not found: .*raw.train-images-idx3-ubyte.*download=True"
    ):
        datasets.MNIST(tmp_path)
    mnist.files["train-images-idx3-ubyte.gz"] = b"<!DOCTYPE html>"
    with pytest.raises(RuntimeError, match="(?s)404.*wrong checksum.*offline.*save it as .*raw.train-images"):
        datasets.MNIST(tmp_path, download=True)
    assert list((tmp_path / "MNIST/raw").iterdir()) == []


def python2_pickle(value):
    """As CIFAR's files were written: every string is bytes, and NumPy has its old names."""

    def written(value):
        if isinstance(value, str | bytes):
            content = value.encode() if isinstance(value, str) else value
            return b"T" + struct.pack("<i", len(content)) + content
        if isinstance(value, int):
            return b"J" + struct.pack("<i", value)
        if isinstance(value, list):
            return b"](" + b"".join(map(written, value)) + b"e"
        if isinstance(value, dict):
            return b"}(" + b"".join(written(key) + written(each) for key, each in value.items()) + b"u"
        empty = b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R"
        dtype = b"cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNN" + written(-1) * 2 + b"K\x00tb"
        shape = b"".join(map(written, value.shape)) + b"\x86"
        return empty + b"(K\x01" + shape + dtype + b"\x89" + written(value.tobytes()) + b"tb"

    return b"\x80\x02" + written(value) + b"."


CIFAR = {
    "CIFAR10": {
        **{f"data_batch_{n}": {"data": PIXELS + n, "labels": [n % 2, 1, 0]} for n in range(1, 6)},
        "test_batch": {"data": PIXELS[:1], "labels": [1]},
        "batches.meta": {"label_names": ["cat", "dog"]},
    },
    "CIFAR100": {
        "train": {"data": PIXELS, "fine_labels": [0, 1, 0], "coarse_labels": [1, 1, 1]},
        "test": {"data": PIXELS[:1], "fine_labels": [1]},
        "meta": {"fine_label_names": ["apple", "bee"]},
    },
}


@pytest.fixture
def cifar(file_server, monkeypatch):
    for name, files in CIFAR.items():
        kind = getattr(datasets, name)
        members = {f"{kind.base_folder}/{file}": python2_pickle(value) for file, value in files.items()}
        with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w:gz") as tar:
            for path, content in (members | {"../outside": b"unasked"}).items():
                (member := tarfile.TarInfo(path)).size = len(content)
                tar.addfile(member, io.BytesIO(content))
        file_server.files[kind.filename] = archive.getvalue()
        monkeypatch.setattr(kind, "url", file_server.url + kind.filename)
        monkeypatch.setattr(kind, "tgz_md5", hashlib.md5(archive.getvalue()).hexdigest())
    return file_server


@pytest.mark.parametrize("name", CIFAR)
def test_torchvision_reads_the_cifar_that_we_download(torchvision, cifar, tmp_path, monkeypatch, name):
    monkeypatch.setattr(torchvision.datasets.cifar, "check_integrity", lambda *args: True)
    for train in (True, False):
        getattr(datasets, name)(tmp_path / "data", train, download=True)
        assert_same_dataset(torchvision, name, "data targets classes class_to_idx", tmp_path / "data", train)
    assert len(cifar.requests) == 1 and os.listdir(tmp_path) == ["data"]


def test_cifar_runs_no_code_and_names_a_bad_file(cifar, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(RuntimeError, match="(?s)Dataset not found: .*data_batch_1.*offline"):
        datasets.CIFAR10(tmp_path)
    datasets.CIFAR10(tmp_path, download=True)
    file = tmp_path / "cifar-10-batches-py/test_batch"
    uneven = python2_pickle({"data": PIXELS, "labels": [1]})
    for content in (pickle.dumps(MakesAFolder()), file.read_bytes()[:999], b"", pickle.dumps([1]), uneven):
        file.write_bytes(content)
        with pytest.raises(RuntimeError, match="test_batch .*is not CIFAR's"):
            datasets.CIFAR10(tmp_path, train=False)
    assert not (tmp_path / "ran").exists()


@pytest.fixture
def photos(tmp_path):
    names = ["10/b.PNG", "10/a b/c.jpg", "10/a/z/d.png", "10/a/e.png", "2/f.bmp", "Zèbre/g.png", "loose.png"]
    for name, mode in zip(names, ["RGB", "L", "RGBA", "P", "RGB", "1", "L"]):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(PIXELS[0, :60].reshape(4, 5, 3)).convert(mode).save(tmp_path / name)
    (tmp_path / "2/notes.txt").touch()
    return tmp_path


@pytest.mark.parametrize(
    "options", [{}, {"is_valid_file": lambda path: "png" in path[-3:], "allow_empty": True}]
)
def test_an_image_folder_is_torchvisions(torchvision, photos, options):
    attributes = "samples imgs targets classes class_to_idx extensions"
    assert_same_dataset(torchvision, "ImageFolder", attributes, photos, **options)


def test_a_subclass_chooses_the_classes_and_a_transform_can_be_set_later(photos):
    class Some(datasets.ImageFolder):
        def find_classes(self, directory):
            return ["2"], {"2": 7}

    some = Some(photos)
    some.transform = lambda image: image.size
    assert list(some) == [((5, 4), 7)]


def test_a_wrong_folder_or_file_is_named(photos):
    with pytest.raises(FileNotFoundError, match="Couldn't find any class folder in .*2"):
        datasets.ImageFolder(photos / "2")
    (photos / "2/f.bmp").write_bytes((photos / "2/f.bmp").read_bytes()[:-9])
    with pytest.raises(OSError, match="f.bmp: .*truncated"):
        list(datasets.ImageFolder(photos))
    (photos / ".ipynb_checkpoints").mkdir()
    with pytest.raises(FileNotFoundError, match="no valid file for the classes .ipynb_checkpoints"):
        datasets.ImageFolder(photos)


def test_fake_data_is_torchvisions(torchvision):
    assert_same_dataset(torchvision, "FakeData", "size", 3, (3, 4, 5), random_offset=2)
