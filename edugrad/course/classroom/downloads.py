"""A folder or a zip archive as one tree of items. What cannot be opened stays in it, with the reason."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import shutil
import unicodedata
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from edugrad.course.folder import MANIFEST

MAX_NESTING = 3  # the download, a student's archive, and one inside that
MAX_FOLDER_DEPTH = 30
UTF8_NAME = 0x800  # a flag of the zip format
LITTER = re.compile(
    r"__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|\._.*|(?!.*\.(ipynb|zip)$)\..*", re.IGNORECASE
)


@dataclass
class Item:
    name: str
    where: str  # its path in reports, which may lead through archives
    path: Path | None = None  # of a file that can be read
    inside: list[Item] | None = None  # of a folder or an archive
    problem: str = ""

    def walk(self) -> Iterator[Item]:
        yield self
        for item in self.inside or []:
            yield from item.walk()


@dataclass
class Allowance:
    """What may still be unpacked from an archive, the archives inside it included."""

    subject: str
    megabytes: int
    files: int
    spent: list[int] = field(default_factory=list)  # the size of each file

    def refusal(self, sizes: list[int]) -> str:
        if len(self.spent) + len(sizes) > self.files:
            return f"{self.subject} may hold at most {self.files:,} files"
        if sum(self.spent) + sum(sizes) > self.megabytes * 1_000_000:
            return f"{self.subject} may unpack to at most {self.megabytes:,} MB"
        return ""


DOWNLOAD_LIMITS = ("a download", 5000, 100_000)
STUDENT_LIMITS = ("a student's archive", 200, 5000)


class Opener:
    """Unpacks into `scratch` under numbers, so that no name from an archive ever reaches the disk."""

    def __init__(self, scratch: Path, leave_out: Collection[Path] = ()) -> None:
        self.scratch, self.numbers = scratch, itertools.count()
        self.leave_out = {path.resolve() for path in leave_out}

    def open(self, path: Path) -> Item:
        return self._on_disk(path, path.resolve().name, [Allowance(*DOWNLOAD_LIMITS)], depth=0)

    def _on_disk(self, path: Path, name: str, allowances: list[Allowance], depth: int) -> Item:
        item = Item(unicodedata.normalize("NFC", name), str(path))
        try:
            if not path.is_dir():
                path.stat()  # raises for what is missing
                if not path.is_file():  # reading a pipe would wait for ever
                    item.problem = "it is not an ordinary file"
                    return item
                return self._file(item, path, allowances, nesting=min(depth, 1))
            if depth and path.is_symlink():
                item.problem = "it is a link to a folder, and those are not followed"
            elif depth > MAX_FOLDER_DEPTH:
                item.problem = f"it lies more than {MAX_FOLDER_DEPTH} folders deep"
            else:
                paths = [each for each in sorted(path.iterdir()) if _is_wanted(each.name)]
                paths = [each for each in paths if Path(os.path.realpath(each)) not in self.leave_out]
                item.inside = [self._on_disk(each, each.name, allowances, depth + 1) for each in paths]
        except OSError as error:
            item.problem = error.strerror or str(error)
        return item

    def _file(self, item: Item, path: Path, allowances: list[Allowance], nesting: int) -> Item:
        if not item.name.lower().endswith(".zip"):
            item.path = path
        elif nesting >= MAX_NESTING:
            item.problem = f"archives may be nested at most {MAX_NESTING} deep, counting the download"
        else:
            own = [Allowance(*STUDENT_LIMITS)] if nesting == 1 else []
            try:
                with zipfile.ZipFile(path) as archive:
                    self._unpack(item, archive, [*own, *allowances], nesting + 1)
            except (zipfile.BadZipFile, ValueError, NotImplementedError):
                item.problem = "it is cut short or damaged, or is not a zip archive"
        return item

    def _unpack(self, top: Item, archive: zipfile.ZipFile, allowances: list[Allowance], nesting: int) -> None:
        members = list(dict.fromkeys(_members(archive)))
        sizes = [member.file_size if member else 0 for _, member in members]  # zipfile reads no more
        top.problem = next(filter(None, (allowance.refusal(sizes) for allowance in allowances)), "")
        if top.problem:
            return
        for allowance in allowances:
            allowance.spent += sizes
        top.inside = []
        folders: dict[tuple[str, ...], list[Item]] = {(): top.inside}
        for parts, member in sorted(members, key=lambda pair: pair[0]):
            item = Item(parts[-1], "/".join([top.where, *parts]))
            if ".." in parts or len(parts) > MAX_FOLDER_DEPTH:
                item.problem = "its path leads out of the archive, or is too deep"
                top.inside.append(item)
                continue
            for end in range(1, len(parts) + (member is None)):
                if parts[:end] not in folders:
                    inside = folders[parts[:end]] = []
                    where = "/".join([top.where, *parts[:end]])
                    folders[parts[: end - 1]].append(Item(parts[end - 1], where, inside=inside))
            if member:
                folders[parts[:-1]].append(self._member(item, archive, member, allowances, nesting))

    def _member(
        self,
        item: Item,
        archive: zipfile.ZipFile,
        member: zipfile.ZipInfo,
        allowances: list[Allowance],
        nesting: int,
    ) -> Item:
        copy = self.scratch / str(next(self.numbers))
        with copy.open("wb") as target:
            try:
                with archive.open(member) as source:
                    shutil.copyfileobj(source, target)
            except Exception as error:  # each method of compression has errors of its own
                if isinstance(error, OSError) and error.errno:
                    raise  # a full disk is not the student's fault
                is_locked = member.flag_bits & 1
                item.problem = "it needs a password" if is_locked else f"it cannot be unpacked ({error})"
                return item
        return self._file(item, copy, allowances, nesting)


def _is_wanted(name: str) -> bool:
    """Not what Jupyter, git and the system leave in a folder."""
    return name in (MANIFEST, "..") or not LITTER.fullmatch(name)


def _members(archive: zipfile.ZipFile) -> Iterator[tuple[tuple[str, ...], zipfile.ZipInfo | None]]:
    """Each path, with None for a folder. Litter leaves its folder, which may be all there is of a student."""
    for member in archive.infolist():
        parts = _parts(member)
        if wanted := tuple(itertools.takewhile(_is_wanted, parts)):
            is_a_file = wanted == parts and not member.filename.endswith(("/", "\\"))
            yield wanted, member if is_a_file else None


def _parts(member: zipfile.ZipInfo) -> tuple[str, ...]:
    name = member.filename
    if not member.flag_bits & UTF8_NAME:  # macOS writes UTF-8 and does not say so
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return tuple(
        part for part in re.split(r"[/\\]", unicodedata.normalize("NFC", name)) if part not in ("", ".")
    )
