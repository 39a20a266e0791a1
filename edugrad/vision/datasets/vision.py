"""What every data set of images has: a folder, two transforms, and a way to print."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Callable
from typing import Any

from edugrad.utils.data import Dataset

Root = str | os.PathLike[str]
Change = Callable[[Any], Any] | None


class StandardTransform:
    """A transform for the image and another for its target, as one function of both."""

    def __init__(self, transform: Change = None, target_transform: Change = None) -> None:
        self.transform, self.target_transform = transform, target_transform

    def __call__(self, input: Any, target: Any) -> tuple[Any, Any]:
        return _both(self, input, target)

    def __repr__(self) -> str:
        labelled = {"Transform: ": self.transform, "Target transform: ": self.target_transform}
        lines = [
            label + repr(change).replace("\n", "\n" + " " * len(label))
            for label, change in labelled.items()
            if change is not None
        ]
        return "\n".join([type(self).__name__, *lines])


class VisionDataset(Dataset[Any]):
    """The base class. Its `transform` runs whenever a sample is read, so a random one differs each time."""

    def __init__(
        self,
        root: Root | None = None,
        transforms: Callable[[Any, Any], Any] | None = None,
        transform: Change = None,
        target_transform: Change = None,
    ) -> None:
        if transform is not None or target_transform is not None:
            if transforms is not None:
                raise ValueError("Only transforms or transform/target_transform can be passed as argument")
            transforms = StandardTransform(transform, target_transform)
        self.root: Any = os.path.expanduser(root) if isinstance(root, str) else root
        self.transform, self.target_transform, self.transforms = transform, target_transform, transforms

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} needs a __len__")

    def _transformed(self, image: Any, target: Any) -> tuple[Any, Any]:
        return _both(self, image, target)  # not `self.transforms`: people assign to `transform` later

    def extra_repr(self) -> str:
        """Further lines for the printed form."""
        return ""

    def __repr__(self) -> str:
        facts = [f"Number of datapoints: {len(self)}"]
        if self.root is not None:
            facts.append(f"Root location: {self.root}")
        text = textwrap.indent("\n".join(facts + self.extra_repr().splitlines()), "    ")
        changes = "" if getattr(self, "transforms", None) is None else f"\n    {self.transforms!r}"
        return f"Dataset {type(self).__name__}\n{text}{changes}"


def _both(owner: StandardTransform | VisionDataset, image: Any, target: Any) -> tuple[Any, Any]:
    return (
        image if owner.transform is None else owner.transform(image),
        target if owner.target_transform is None else owner.target_transform(target),
    )


def not_found(missing: Root, url: str, archive: Root) -> RuntimeError:
    """The error for a data set that is not on the disk."""
    return RuntimeError(
        f"Dataset not found: there is no {missing}. You can use download=True to download it.\n"
        f"If this machine is offline, fetch {url} on another and save it as {archive}."
    )
