"""What the installed packages look like under `edugrad run`: PyTorch is there, and its add-ons are not."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from importlib.metadata import Distribution, DistributionFinder
from pathlib import Path

import edugrad
from edugrad.compat import left_out, version

# Each needs the real PyTorch, and would fail deep inside itself.
ADD_ONS = ("functorch", "torchao", "torchaudio", "torchcodec", "torchdata", "torchrl", "torchtext")


class StandIn(Distribution):
    """The answer to `importlib.metadata.version("torch")`."""

    def read_text(self, filename: str) -> str | None:
        return f"Name: torch\nVersion: {version.__version__}\n" if filename == "METADATA" else None

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(edugrad.__file__).parents[1] / path


class Finder:
    """The first import hook, so that it answers before any package that is really installed."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in ADD_ONS and not left_out.only_probing():
            raise ModuleNotFoundError(
                f"cannot import {name!r}. It is an add-on to PyTorch, and edugrad leaves it out", name=name
            )

    def find_distributions(self, context: DistributionFinder.Context | None = None) -> Iterator[Distribution]:
        if context is None or context.name in (None, "torch"):
            yield StandIn()


def stand_in_for_pytorch() -> None:
    """`torch` is the very module `edugrad`, so from here on both give PyTorch's version."""
    if not version.is_standing_in():
        edugrad.__version__ = version.__version__
        sys.meta_path.insert(0, Finder())
