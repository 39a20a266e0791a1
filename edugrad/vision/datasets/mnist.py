"""MNIST, and the data sets that were made to take its place."""

from __future__ import annotations

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import edugrad
from edugrad._runtime import downloads
from edugrad._runtime.atomic_files import write_atomically
from edugrad.vision.datasets import idx
from edugrad.vision.datasets.vision import Change, Root, VisionDataset, not_found

_FILES = [
    f"{split}-{kind}-ubyte.gz" for split in ("train", "t10k") for kind in ("images-idx3", "labels-idx1")
]


def _resources(checksums: str) -> list[tuple[str, str]]:
    return list(zip(_FILES, checksums.split(), strict=True))


def _renamed(old: str, new: str) -> property:
    def get(dataset: MNIST) -> Any:
        warnings.warn(f"{old} has been renamed {new}", stacklevel=2)
        return getattr(dataset, new)

    return property(get, doc=f"An old name for `{new}`.")


class MNIST(VisionDataset):
    """Handwritten digits, from `root/MNIST/raw/`. A sample is a grey PIL image of 28 × 28, and an int.

    `data` holds all the images as bytes, untouched by `transform`, and `targets` all the labels.
    """

    mirrors = ["https://ossci-datasets.s3.amazonaws.com/mnist/", "http://yann.lecun.com/exdb/mnist/"]
    resources = _resources("""
        f68b3c2dcbeaaa9fbdd348bbdeb94873 d53e105ee54ea40749a09fcbcd1e9432
        9fb629c4189551a2d022fa330f9573f3 ec29112dd5afa0611ce80d1b7f02629c
    """)  # MD5
    classes = [
        "0 - zero", "1 - one", "2 - two", "3 - three", "4 - four",
        "5 - five", "6 - six", "7 - seven", "8 - eight", "9 - nine",
    ]  # fmt: skip
    train_data, train_labels = _renamed("train_data", "data"), _renamed("train_labels", "targets")
    test_data, test_labels = _renamed("test_data", "data"), _renamed("test_labels", "targets")

    def __init__(
        self,
        root: Root,
        train: bool = True,
        transform: Change = None,
        target_transform: Change = None,
        download: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.train = train
        if download:
            self.download()
        images, labels = idx.read_pair(*map(self._find, _FILES[:2] if train else _FILES[2:]))
        self.data, self.targets = (
            edugrad.from_numpy(images.copy()),
            edugrad.from_numpy(labels.astype(np.int64)),
        )

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        return self._transformed(Image.fromarray(self.data[index].numpy()), int(self.targets[index]))

    def __len__(self) -> int:
        return len(self.data)

    @property
    def raw_folder(self) -> str:
        """Where the four idx files are, gzipped or not."""
        return os.path.join(self.root, type(self).__name__, "raw")

    @property
    def class_to_idx(self) -> dict[str, int]:
        """The label of each name in `classes`."""
        return {name: label for label, name in enumerate(self.classes)}

    def download(self) -> None:
        """Fetch whichever files of both splits are missing, and unpack them as torchvision expects."""
        for name, md5 in self.resources:
            archive = Path(self.raw_folder, name)
            if (plain := archive.with_suffix("")).is_file():
                continue
            try:
                content = idx.unpacked(archive)  # a copy from elsewhere may have been gzipped otherwise
            except (FileNotFoundError, ValueError):
                content = b""
            if not content.startswith(b"\0\0\x08"):
                urls = [mirror + name for mirror in self.mirrors]
                try:
                    downloads.fetch(urls, f"md5:{md5}", archive, f"save it as {archive}", progress=True)
                except ConnectionError as error:
                    raise RuntimeError(f"Error downloading {name}:\n{error}") from None
                content = idx.unpacked(archive)
            write_atomically(plain, content)

    def _find(self, name: str) -> Path:
        folder, plain = Path(self.raw_folder), name.removesuffix(".gz")
        if (path := idx.find(folder, plain)) is None:
            raise not_found(folder / plain, self.mirrors[0] + name, folder / name)
        return path

    def extra_repr(self) -> str:
        return f"Split: {'Train' if self.train else 'Test'}"


class FashionMNIST(MNIST):
    """Clothes in ten classes, in MNIST's form, from `root/FashionMNIST/raw/`."""

    mirrors = ["http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"]
    resources = _resources("""
        8d4fb7e6c68d591d4c3dfef9ec88bf0d 25c81989df183df01b3e8a0aad5dffbe
        bef4ecab320f06d8554ea6380940ec79 bb300cfdad3c16e7a12a480ee83cd310
    """)
    classes = [
        "T-shirt/top", "Trouser", "Pullover", "Dress", "Coat",
        "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot",
    ]  # fmt: skip


class KMNIST(MNIST):
    """Ten cursive Japanese characters, in MNIST's form, from `root/KMNIST/raw/`."""

    mirrors = ["http://codh.rois.ac.jp/kmnist/dataset/kmnist/"]
    resources = _resources("""
        bdb82020997e1d708af4cf47b453dcf7 e144d726b3acfaa3e44228e80efcd344
        5c965bf0a639b31b8f53240b1b52f4d7 7320c461ea6c1c855c0b718fb2a4b134
    """)
    classes = ["o", "ki", "su", "tsu", "na", "ha", "ma", "ya", "re", "wo"]
