"""Who handed in what, by the names that Canvas and Moodle give to files, or else by folder and file."""

from __future__ import annotations

import collections
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from edugrad.course.classroom.downloads import Item
from edugrad.course.folder import MANIFEST

# Zoë Ng_4711_assignsubmission_file_, as a folder or in front of a file's name
MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_")
# ngzoe_LATE_4711_90210_homework.ipynb, or ngzoe_4711_text.html for what was typed into the page
CANVAS = re.compile(
    r"(?P<name>.+?)_(?P<late>LATE_|late_)?(?P<id>[1-9]\d+)_([1-9]\d{2,}_.|(text|link)\.html$)"
)


@dataclass
class Student:
    name: str
    items: list[Item] = field(default_factory=list)
    is_late: bool = False


class Owner(NamedTuple):
    name: str
    id: str  # tells apart two of one name
    id_holds_in: str = ""  # a download, if the same person has another id in the next
    is_late: bool = False


def sort_out(downloads: Sequence[Item], notebooks: Collection[str], as_one: bool = False) -> list[Student]:
    """Everything goes to exactly one student. `notebooks` are the names of those that were handed out.

    With `as_one`, a download that no platform has named is one student's, whatever it holds.
    """
    owned = [pair for download in downloads for pair in _owners(download, notebooks, as_one)]
    ids = collections.defaultdict(set)
    for owner, _ in owned:
        ids[owner.name, owner.id_holds_in].add(owner.id)
    shared = {name for (name, _), found in ids.items() if len(found) > 1}
    students: dict[str, Student] = {}
    for owner, item in owned:
        name = f"{owner.name} ({owner.id})" if owner.name in shared else owner.name
        student = students.setdefault(name, Student(name))
        student.items.append(item)
        student.is_late |= owner.is_late
    return list(students.values())


def is_a_course(folder: Item) -> bool:
    """Whether this is a copy of the course. Its hidden file may not have survived the upload."""
    names = {item.name.lower() for item in folder.inside or [] if item.inside or item.name == MANIFEST}
    return not names.isdisjoint([MANIFEST, "exercises", "notebooks"])


def _owners(download: Item, notebooks: Collection[str], as_one: bool) -> Iterator[tuple[Owner, Item]]:
    def within(folder: Item) -> Iterator[tuple[Owner, Item]]:
        for item in folder.inside or []:
            if owner := _by_platform(item, download):
                yield owner, item
            elif _holds_a_class(item, download):
                yield from within(item)
            else:
                yield Owner(_stem(item), folder.where), item

    top = download
    while len(top.inside or []) == 1 and _only_wraps(inner := (top.inside or [])[0], download, notebooks):
        top = inner
    if _holds_a_class(top, download) and not _by_platform(download, download):
        yield from within(top)
    elif as_one or not top.inside or _by_platform(download, download) or _is_one_students(top, notebooks):
        yield _by_platform(download, download) or Owner(_stem(download), download.where), download
    else:
        yield from within(top)


def _by_platform(item: Item, download: Item) -> Owner | None:
    if found := MOODLE.match(item.name):
        return Owner(found["name"], found["id"], download.where)
    if found := CANVAS.match(item.name):
        return Owner(found["name"], found["id"], is_late=bool(found["late"]))
    return None


def _holds_a_class(folder: Item, download: Item) -> bool:
    return any(_by_platform(item, download) for item in folder.inside or [])


def _only_wraps(item: Item, download: Item, notebooks: Collection[str]) -> bool:
    """Whether a download's only item is a folder around the class, as zipping or unzipping leaves one."""
    is_a_student = _by_platform(item, download) or _is_one_students(item, notebooks)
    inside = item.inside or []
    has_several = len({_stem(each) for each in inside}) > 1 or any(each.inside for each in inside)
    return not is_a_student and (has_several or _holds_a_class(item, download))


def _is_one_students(folder: Item, notebooks: Collection[str]) -> bool:
    """A copy of the course, a package, or notebooks that all have the names that they came with."""
    inside = folder.inside or []
    if is_a_course(folder) or any(item.name in ("mytorch", "__init__.py") for item in inside):
        return True
    work = [item for item in inside if item.inside is not None or ".ipynb" in item.name.lower()]
    return bool(work) and all(item.inside is None and _stem(item) in notebooks for item in work)


def _stem(item: Item) -> str:
    """`ada.ipynb`, `ada.ipynb.txt`, `ada.html` and `ada.zip` are all from ada. A folder keeps its dots."""
    suffix = r"\.zip" if item.inside is not None else r"(\.ipynb)?\.\w+"
    return re.sub(rf"(?<=.){suffix}$", "", item.name, count=1, flags=re.IGNORECASE)
