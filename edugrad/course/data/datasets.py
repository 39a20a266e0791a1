"""The course's real data: Fashion-MNIST, two photographs and a text. docs/data.md gives their sources."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

import edugrad
from edugrad import Tensor
from edugrad._runtime import downloads
from edugrad.vision.datasets import idx, mnist
from edugrad.vision.datasets.idx import Bytes

SHIPPED = Path(__file__).parent
PHOTOS = ("cat", "coffee")
CLASSES = tuple(mnist.FashionMNIST.classes)
IMAGE_SHAPE = (28, 28)
URL = "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/"
CHECKSUMS = {
    "train-images-idx3-ubyte.gz": "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
    "train-labels-idx1-ubyte.gz": "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
    "t10k-images-idx3-ubyte.gz": "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
    "t10k-labels-idx1-ubyte.gz": "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
}  # SHA-256


class FashionMNIST(NamedTuple):
    train_images: Tensor  # float32, (N, 1, 28, 28), in [0, 1]
    train_labels: Tensor  # int64, (N,)
    test_images: Tensor
    test_labels: Tensor
    classes: tuple[str, ...]  # the name of each label


def fashion_mnist(source: str | os.PathLike[str] | None = None) -> FashionMNIST:
    """The shipped subset; with "download", the whole set; with a folder, the four idx files in it."""
    if source is None:
        folder = SHIPPED / "fashion-mnist"
    else:
        folder = _download() if source == "download" else Path(source).expanduser()
    return FashionMNIST(*_tensors(folder, "train"), *_tensors(folder, "t10k"), CLASSES)


def photo(name: str) -> Tensor:
    """The photograph "cat" or "coffee": float32, (3, height, width), in [0, 1]."""
    from matplotlib.image import imread  # slow to import

    if name not in PHOTOS:
        raise ValueError(f"there is no photo called {name!r}: choose {' or '.join(map(repr, PHOTOS))}")
    return edugrad.from_numpy(imread(SHIPPED / f"{name}.png").transpose(2, 0, 1).copy())


def constitution() -> str:
    """The Constitution of the United States, with its amendments: 45,000 characters of ASCII."""
    return (SHIPPED / "us-constitution.txt").read_text(encoding="ascii")


def read_split(folder: Path, split: str) -> tuple[Bytes, Bytes]:
    """The images and labels of "train" or "t10k", as they are stored."""
    image_file = _find(folder, f"{split}-images-idx3-ubyte")
    label_file = _find(folder, f"{split}-labels-idx1-ubyte")
    images, labels = idx.read_pair(image_file, label_file)
    if (shape := images.shape[1:]) != IMAGE_SHAPE:
        raise ValueError(f"{image_file} is not Fashion-MNIST's: its images are {shape}, not {IMAGE_SHAPE}")
    if (largest := labels.max(initial=0)) >= len(CLASSES):
        raise ValueError(f"{label_file} is not Fashion-MNIST's: it holds the label {largest}, not 0 to 9")
    return images, labels


def _tensors(folder: Path, split: str) -> tuple[Tensor, Tensor]:
    images, labels = read_split(folder, split)
    pixels = images.reshape(-1, 1, *IMAGE_SHAPE) / np.float32(255)
    return edugrad.from_numpy(pixels), edugrad.from_numpy(labels.astype(np.int64))


def _find(folder: Path, name: str) -> Path:
    if not folder.is_dir():
        raise FileNotFoundError(f'{folder} is not a folder. Give the folder of the idx files, or "download"')
    if (path := idx.find(folder, name)) is None:
        raise FileNotFoundError(f"{folder / name} is missing, and so is {name}.gz")
    return path


def _download() -> Path:
    """The cache's folder, after fetching each file that is absent from it or fails its checksum."""
    advice = "give a folder that holds the four files, or give no source for the shipped subset"
    for name, sha256 in CHECKSUMS.items():
        downloads.fetch([URL + name], f"sha256:{sha256}", downloads.cache() / name, advice)
    return downloads.cache()
