"""The shipped data, folders of idx files, and the download, from a server on the loopback."""

import gzip
import hashlib

import numpy as np
import pytest
from make_data import first_of_each_class, idx

import edugrad
from edugrad import course
from edugrad.course.data import datasets

IMAGES = (np.arange(3 * 28 * 28) % 256).astype(np.uint8).reshape(3, 28, 28)
LABELS = np.array([9, 0, 4], np.uint8)
TRAIN_IMAGES, TRAIN_LABELS = "train-images-idx3-ubyte", "train-labels-idx1-ubyte"
FILES = {
    TRAIN_IMAGES: idx(IMAGES),
    TRAIN_LABELS: idx(LABELS),
    "t10k-images-idx3-ubyte": idx(IMAGES[1:]),
    "t10k-labels-idx1-ubyte": idx(LABELS[1:]),
}


def assert_is_the_sample(data):
    np.testing.assert_allclose(data.train_images.numpy()[:, 0], IMAGES / 255, rtol=1e-6)
    assert data.test_images.equal(data.train_images[1:])
    assert (data.train_labels.tolist(), data.test_labels.tolist()) == ([9, 0, 4], [0, 4])


@pytest.fixture
def folder(tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).write_bytes(content)
    return tmp_path


@pytest.fixture
def server(file_server, tmp_path, monkeypatch):
    file_server.files = {f"{name}.gz": gzip.compress(content) for name, content in FILES.items()}
    checksums = {name: hashlib.sha256(file_server.files[name]).hexdigest() for name in datasets.CHECKSUMS}
    monkeypatch.setattr(datasets, "CHECKSUMS", checksums)
    monkeypatch.setattr(datasets, "URL", file_server.url)
    monkeypatch.setenv("EDUGRAD_DATA", str(tmp_path))
    return file_server


def test_the_shipped_subset_is_balanced():
    data = course.fashion_mnist()
    for images, labels, each in ((*data[:2], 600), (*data[2:4], 100)):
        assert images.shape == (10 * each, 1, 28, 28) and images.is_contiguous()
        assert (images.dtype, labels.dtype) == (edugrad.float32, edugrad.int64)
        assert (images.min().item(), images.max().item()) == (0, 1)
        assert np.bincount(labels.numpy()).tolist() == [each] * 10
    assert [data.classes[label] for label in data.train_labels[:2]] == ["Ankle boot", "T-shirt/top"]


def test_the_labels_belong_to_the_images():
    data = course.fashion_mnist()
    means = edugrad.stack([data.train_images[data.train_labels == label].mean(0) for label in range(10)])
    nearest = ((data.test_images.unsqueeze(1) - means) ** 2).flatten(2).sum(2).argmin(1)
    assert (nearest == data.test_labels).float().mean() > 0.6


def test_the_subset_takes_the_first_of_each_class():
    assert first_of_each_class(np.array([1, 1, 1, 0, 9, 0, 0]), 2).tolist() == [0, 1, 3, 4, 5]


def test_the_data_is_small():
    assert sum(path.stat().st_size for path in datasets.SHIPPED.rglob("*")) < 4.5e6


def test_a_folder_may_mix_plain_and_gzipped_files(folder):
    (folder / TRAIN_IMAGES).unlink()
    (folder / f"{TRAIN_IMAGES}.gz").write_bytes(gzip.compress(FILES[TRAIN_IMAGES]))
    (folder / TRAIN_LABELS).rename(folder / f"{TRAIN_LABELS}.gz")  # unpacked, under its old name
    assert_is_the_sample(course.fashion_mnist(folder))
    assert_is_the_sample(course.fashion_mnist(str(folder)))


BAD_FILES = {
    "empty": (TRAIN_IMAGES, b"", "cut short"),
    "cut header": (TRAIN_IMAGES, idx(IMAGES)[:10], "cut short"),
    "cut values": (TRAIN_IMAGES, idx(IMAGES)[:-1], "cut short: its header promises 2,352"),
    "cut gzip": (TRAIN_IMAGES, gzip.compress(idx(IMAGES))[:-20], "cut short or damaged"),
    "too long": (TRAIN_LABELS, idx(LABELS) + b"\0", "too long"),
    "web page": (TRAIN_IMAGES, b"<!DOCTYPE html>", "not an idx file of images"),
    "swapped": (TRAIN_LABELS, idx(IMAGES), "not an idx file of labels"),
    "other size": (TRAIN_IMAGES, idx(IMAGES[:, :14]), r"images are \(14, 28\)"),
    "other classes": (TRAIN_LABELS, idx(LABELS + 1), "the label 10"),
    "other count": (TRAIN_LABELS, idx(LABELS[:2]), "has 2 labels"),
}


@pytest.mark.parametrize(("name", "content", "cause"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_is_named_with_the_cause(folder, name, content, cause):
    (folder / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name} .*{cause}"):
        course.fashion_mnist(folder)


def test_what_is_missing_is_named(folder):
    with pytest.raises(FileNotFoundError, match="nowhere is not a folder"):
        course.fashion_mnist(folder / "nowhere")
    (folder / TRAIN_LABELS).unlink()
    with pytest.raises(FileNotFoundError, match=f"{TRAIN_LABELS} is missing"):
        course.fashion_mnist(folder)


def test_a_download_is_cached_and_a_damaged_cache_is_mended(server, tmp_path):
    assert_is_the_sample(course.fashion_mnist("download"))
    assert sorted(server.requests) == sorted(server.files)
    (tmp_path / f"{TRAIN_LABELS}.gz").write_bytes(b"damaged")
    assert_is_the_sample(course.fashion_mnist("download"))
    assert server.requests[4:] == [f"{TRAIN_LABELS}.gz"]


def test_a_wrong_checksum_is_refused_and_not_kept(server, tmp_path):
    server.files[f"{TRAIN_IMAGES}.gz"] = gzip.compress(idx(IMAGES[::-1]))
    with pytest.raises(ValueError, match=f"{TRAIN_IMAGES}.gz came with the wrong checksum"):
        course.fashion_mnist("download")
    assert list(tmp_path.iterdir()) == []


def test_a_failed_download_says_what_else_to_do(server):
    del server.files[f"{TRAIN_LABELS}.gz"]
    with pytest.raises(OSError, match=f"could not download .*{TRAIN_LABELS}.gz: 404.*\n.*give a folder"):
        course.fashion_mnist("download")


@pytest.mark.parametrize(("name", "shape"), [("cat", (3, 300, 451)), ("coffee", (3, 400, 600))])
def test_photos(name, shape):
    photo = course.photo(name)
    assert photo.shape == shape and photo.dtype is edugrad.float32 and photo.is_contiguous()
    assert photo.min() >= 0 and 0.8 < photo.max() <= 1
    red, green, blue = photo.mean((1, 2)).tolist()
    assert red > green > blue  # both are brown


def test_an_unknown_photo_lists_the_known_ones():
    with pytest.raises(ValueError, match="'dog': choose 'cat' or 'coffee'"):
        course.photo("dog")
