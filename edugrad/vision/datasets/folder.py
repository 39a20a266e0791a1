"""Data sets that are a folder, with a subfolder for each class."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

from PIL import Image

from edugrad.vision.datasets.vision import Change, Root, VisionDataset

IMG_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")
Extensions = str | Sequence[str]
FileTest = Callable[[str], bool]


def has_file_allowed_extension(filename: str, extensions: Extensions) -> bool:
    """Whether the name, in lower case, ends in one of these."""
    return filename.lower().endswith(extensions if isinstance(extensions, str) else tuple(extensions))


def is_image_file(filename: str) -> bool:
    """Whether `ImageFolder` would take a file of this name."""
    return has_file_allowed_extension(filename, IMG_EXTENSIONS)


def default_loader(path: Root) -> Image.Image:
    """A file as a PIL image in RGB, even if it is grey or has transparency."""
    with Image.open(path) as image:
        try:
            return image.convert("RGB")
        except OSError as error:  # Pillow would not say which file
            raise OSError(f"{path}: {error}") from None


pil_loader = default_loader


def find_classes(directory: Root) -> tuple[list[str], dict[str, int]]:
    """The subfolders' names, sorted as text, and the label of each. So "10" comes before "2"."""
    names = sorted(name for name in os.listdir(directory) if os.path.isdir(os.path.join(directory, name)))
    if not names:
        raise FileNotFoundError(
            f"Couldn't find any class folder in {directory}.\n"
            "The images belong in a subfolder for each class. See chapter 12."
        )
    return names, {name: label for label, name in enumerate(names)}


def make_dataset(
    directory: Root,
    class_to_idx: dict[str, int] | None = None,
    extensions: Extensions | None = None,
    is_valid_file: FileTest | None = None,
    allow_empty: bool = False,
) -> list[tuple[str, int]]:
    """The path and label of every file below the classes' folders, in an order that every system shares."""
    directory = os.path.expanduser(directory)
    labels = find_classes(directory)[1] if class_to_idx is None else class_to_idx
    if not labels:
        raise ValueError("'class_to_index' must have at least one entry to collect any samples.")
    if (extensions is None) == (is_valid_file is None):
        raise ValueError("Both extensions and is_valid_file cannot be None or not None at the same time")
    wanted = is_valid_file or functools.partial(has_file_allowed_extension, extensions=extensions or ())
    paths = {
        name: list(filter(wanted, _files_below(os.path.join(directory, name)))) for name in sorted(labels)
    }
    if not allow_empty and (empty := [name for name in paths if not paths[name]]):
        endings = extensions if isinstance(extensions, str) else ", ".join(extensions or ())
        raise FileNotFoundError(
            f"Found no valid file for the classes {', '.join(empty)}. "
            + (f"Supported extensions are: {endings}" if endings else "")
            + "\nEvery subfolder counts as a class, even a hidden one. See chapter 12."
        )
    return [(path, labels[name]) for name in paths for path in paths[name]]


def _files_below(top: str) -> list[str]:
    found = [(folder, name) for folder, _, names in os.walk(top, followlinks=True) for name in names]
    return [os.path.join(folder, name) for folder, name in sorted(found)]


class DatasetFolder(VisionDataset):
    """Files in `root/CLASS/`, each read by `loader`. `samples` lists their paths and labels."""

    def __init__(
        self,
        root: Root,
        loader: Callable[[str], Any],
        extensions: Extensions | None = None,
        transform: Change = None,
        target_transform: Change = None,
        is_valid_file: FileTest | None = None,
        allow_empty: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.loader, self.extensions = loader, extensions
        self.classes, self.class_to_idx = self.find_classes(self.root)
        choice = {"extensions": extensions, "is_valid_file": is_valid_file, "allow_empty": allow_empty}
        self.samples = self.make_dataset(self.root, class_to_idx=self.class_to_idx, **choice)
        self.targets = [label for _, label in self.samples]

    def find_classes(self, directory: Root) -> tuple[list[str], dict[str, int]]:
        """The classes, and the label of each. Override this to use only some, or other labels."""
        return find_classes(directory)

    @staticmethod
    def make_dataset(
        directory: Root, class_to_idx: dict[str, int], *args: Any, **kwargs: Any
    ) -> list[tuple[str, int]]:
        """The path and label of each sample. Override this to find them in another way."""
        return make_dataset(directory, class_to_idx, *args, **kwargs)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        path, label = self.samples[index]
        return self._transformed(self.loader(path), label)

    def __len__(self) -> int:
        return len(self.samples)


class ImageFolder(DatasetFolder):
    """Images in `root/CLASS/`. A sample is a PIL image in RGB, and its folder's place in `classes`."""

    def __init__(
        self,
        root: Root,
        transform: Change = None,
        target_transform: Change = None,
        loader: Callable[[str], Any] = default_loader,
        is_valid_file: FileTest | None = None,
        allow_empty: bool = False,
    ) -> None:
        extensions = None if is_valid_file else IMG_EXTENSIONS
        super().__init__(root, loader, extensions, transform, target_transform, is_valid_file, allow_empty)
        self.imgs = self.samples
