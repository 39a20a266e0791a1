"""CIFAR-10 and CIFAR-100. Their files are pickles, which are read as data and never run."""

from __future__ import annotations

import io
import tarfile
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from PIL import Image

from edugrad._runtime import downloads
from edugrad._runtime.atomic_files import write_atomically
from edugrad.serialization import numpy_pickles, pickle_reader
from edugrad.vision.datasets.vision import Change, Root, VisionDataset, not_found


def _look_up(module: str, name: str) -> Any:
    return numpy_pickles.STAND_INS.get(f"{module}.{name}") or _refuse(f"{module}.{name}")


def _refuse(wanted: object) -> NoReturn:
    raise ValueError(f"it holds more than data, and asks for {wanted}")


class CIFAR10(VisionDataset):
    """Colour photos in ten classes, from `root/cifar-10-batches-py/`. A sample is a PIL image and an int.

    `data` is a NumPy array of bytes, (N, 32, 32, 3), and `targets` is a list.
    """

    base_folder = "cifar-10-batches-py"
    url = "https://www.cs.toronto.edu/~kriz/cifar-10-python.tar.gz"
    filename = "cifar-10-python.tar.gz"
    tgz_md5 = "c58f30108f718f92721af3b95e74349a"
    _train_files = tuple(f"data_batch_{number}" for number in range(1, 6))
    _test_file, _names_file = "test_batch", "batches.meta"
    _labels_key, _names_key = "labels", "label_names"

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
        batches = [self._read_batch(name) for name in (self._train_files if train else [self._test_file])]
        planes = np.concatenate([rows for rows, _ in batches]).reshape(-1, 3, 32, 32)
        self.data = planes.transpose(0, 2, 3, 1)
        self.targets = [label for _, labels in batches for label in labels]
        (self.classes,) = self._read(self._names_file, self._names_key)
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        return self._transformed(Image.fromarray(self.data[index]), self.targets[index])

    def __len__(self) -> int:
        return len(self.data)

    def download(self) -> None:
        """Fetch and unpack the archive, if a file is missing. Nothing else in the archive is written."""
        files = (*self._train_files, self._test_file, self._names_file)
        missing = {f"{self.base_folder}/{name}" for name in files if not self._path(name).is_file()}
        if not missing:
            return
        archive = Path(self.root, self.filename)
        downloads.fetch([self.url], f"md5:{self.tgz_md5}", archive, f"save it as {archive}", progress=True)
        with tarfile.open(archive) as members:
            for member in members:
                if member.name in missing and member.isfile() and (file := members.extractfile(member)):
                    write_atomically(Path(self.root, member.name), file.read())

    def _path(self, name: str) -> Path:
        return Path(self.root, self.base_folder, name)

    def _read(self, name: str, *keys: str) -> list[Any]:
        if not (path := self._path(name)).is_file():
            raise not_found(path, self.url, f"{Path(self.root, self.filename)}, which download=True unpacks")
        try:
            content = pickle_reader.read(io.BytesIO(path.read_bytes()), _look_up, _refuse)
            return [content[key] for key in keys]
        except (ValueError, LookupError, TypeError) as error:
            raise RuntimeError(
                f"{path} is corrupted, or is not CIFAR's: {error}. Delete it, and use download=True"
            ) from None

    def _read_batch(self, name: str) -> tuple[Any, list[int]]:
        rows, labels = self._read(name, "data", self._labels_key)
        if not isinstance(rows, np.ndarray) or (rows.dtype, rows.shape) != (np.uint8, (len(labels), 3072)):
            raise RuntimeError(f"{self._path(name)} is not CIFAR's: it lacks 3,072 bytes for each label")
        return rows, labels

    def extra_repr(self) -> str:
        return f"Split: {'Train' if self.train else 'Test'}"


class CIFAR100(CIFAR10):
    """Photos like CIFAR-10's in a hundred classes, from `root/cifar-100-python/`."""

    base_folder = "cifar-100-python"
    url = "https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz"
    filename = "cifar-100-python.tar.gz"
    tgz_md5 = "eb9058c3a382ffc7106e4002c42a8d85"
    _train_files = ("train",)
    _test_file, _names_file = "test", "meta"
    _labels_key, _names_key = "fine_labels", "fine_label_names"
