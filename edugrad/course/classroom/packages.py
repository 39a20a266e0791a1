"""A `mytorch/` among what was handed in."""

from __future__ import annotations

import ast
import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from edugrad.course import definitions
from edugrad.course.classroom.downloads import Item
from edugrad.course.project import reference
from edugrad.course.project.importing import NAME
from edugrad.course.project.stages import STAGES

MAX_MEGABYTES = 5


class Package(NamedTuple):
    files: tuple[tuple[str, bytes], ...]  # the path and the content of each module

    def write(self, parent: Path) -> Path:
        for name, content in self.files:
            path = parent / NAME / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return parent / NAME

    def same_as_the_reference(self) -> list[str]:
        """The files that are the reference's at some stage, apart from comments and spacing."""
        return [name for name, content in self.files if _code_of(content) in _code_of_the_reference()]


def is_a_package(item: Item) -> bool:
    """Canvas puts a student's name in front of `mytorch.zip`."""
    is_named = NAME in item.name.lower() and f"{NAME}-kept-" not in item.name
    return is_named and any(each.name == "__init__.py" for each in item.inside or [])


def read(item: Item) -> Package:
    """Raise ValueError with the cause."""
    modules = dict(_modules(item, ""))
    if sum(path.stat().st_size for path in modules.values()) > MAX_MEGABYTES * 1_000_000:
        raise ValueError(f"its Python files are larger than {MAX_MEGABYTES} MB together")
    return Package(tuple((name, path.read_bytes()) for name, path in modules.items()))


def other_files(item: Item) -> list[Item]:
    """What lies in a package and is no Python file, such as a notebook that was saved there."""
    return [each for each in item.walk() if each.inside is None and not each.name.endswith(".py")]


def _modules(folder: Item, prefix: str) -> Iterator[tuple[str, Path]]:
    """Only what Python could import, which also keeps odd names off the disk."""
    for item in folder.inside or []:
        if item.inside and item.name.isidentifier():
            yield from _modules(item, f"{prefix}{item.name}/")
        elif item.name.endswith(".py") and item.name.removesuffix(".py").isidentifier():
            if item.path is None:
                raise ValueError(f"{prefix}{item.name} cannot be read, as {item.problem or 'it is a folder'}")
            yield prefix + item.name, item.path


def _code_of(source: str | bytes) -> str | None:
    with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        return definitions.without_docstrings(source)
    return None


@functools.cache
def _code_of_the_reference() -> set[str | None]:
    """Without the files that only gather names, which anyone would write alike."""
    texts = {text for stage in STAGES for text in reference.files(stage).values()}
    return {
        _code_of(text)
        for text in texts
        if any(isinstance(node, ast.FunctionDef | ast.ClassDef) for node in definitions.parse(text).body)
    }
