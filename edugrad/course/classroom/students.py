"""Who handed in what, by the names that Canvas and Moodle give to files, or else by folder and file."""

from __future__ import annotations

import collections
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from edugrad.course.classroom.downloads import Item
from edugrad.course.folder import MANIFEST, PARTS

# Zoë Ng_4711_assignsubmission_file_, as a folder or in front of a file's name
MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_")
# ngzoe_LATE_4711_90210_homework.ipynb, or ngzoe_4711_text.html for what was typed into the page
CANVAS = re.compile(
    r"(?P<name>.+?)_(?P<late>LATE_|late_)?(?P<id>[1-9]\d+)_([1-9]\d{2,}_(?=.)|(text|link)\.html$)"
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
    named = _named_by_a_platform(download)

    def holds_a_class(folder: Item) -> bool:
        return any(item.name in named for item in folder.inside or [])

    def only_wraps(item: Item) -> bool:
        """Whether a download's only item is a folder around the class, as zipping or unzipping leaves one."""
        is_a_student = item.name in named or _is_one_students(item, notebooks)
        inside = item.inside or []
        has_several = len({_stem(each) for each in inside}) > 1 or any(each.inside for each in inside)
        return not is_a_student and (has_several or holds_a_class(item))

    def within(folder: Item) -> Iterator[tuple[Owner, Item]]:
        for item in folder.inside or []:
            if item.name in named:
                yield named[item.name], item
            elif holds_a_class(item):
                yield from within(item)
            else:
                yield Owner(_stem(item), folder.where), item

    top = download
    while len(top.inside or []) == 1 and only_wraps(inner := (top.inside or [])[0]):
        top = inner
    if download.name in named:
        yield named[download.name], download
    elif not holds_a_class(top) and (as_one or not top.inside or _is_one_students(top, notebooks)):
        yield Owner(_stem(download), download.where), download
    else:
        yield from within(top)


def _named_by_a_platform(download: Item) -> dict[str, Owner]:
    """By the item's name.

    Canvas numbers each upload, so `cs_231_2024_ada` and `cs_231_2024_bo` only look like its names.
    """
    uploads = collections.defaultdict(set)
    for item in download.walk():
        if found := CANVAS.match(item.name):
            uploads[found[0]].add(_stem(item))
    named = {}
    for item in download.walk():
        if found := MOODLE.match(item.name):
            named[item.name] = Owner(found["name"], found["id"], download.where)
        elif (found := CANVAS.match(item.name)) and _are_copies(uploads[found[0]]):
            named[item.name] = Owner(found["name"], found["id"], is_late=bool(found["late"]))
    return named


def _are_copies(stems: Collection[str]) -> bool:
    """Unzipping or saving a file again leaves its name, or adds to it, as in `work 2`."""
    return all(stem.startswith(min(stems)) for stem in stems)


def _is_one_students(folder: Item, notebooks: Collection[str]) -> bool:
    """A copy of the course, a package, or notebooks and folders under the names that they came with."""
    inside = folder.inside or []
    if is_a_course(folder) or any(item.name in ("mytorch", "__init__.py") for item in inside):
        return not _has_folders_alike(folder)
    work = [item for item in inside if item.inside is not None or ".ipynb" in item.name.lower()]
    return bool(work) and all(_stem(item) in (notebooks if item.inside is None else PARTS) for item in work)


def _has_folders_alike(folder: Item) -> bool:
    """Whether two hold a notebook of one name, as when a class's folders lie in the lecturer's own copy."""
    others = [item for item in folder.inside or [] if item.inside and _stem(item).lower() not in PARTS]
    names = [name for item in others for name in {each.name for each in item.walk()} if ".ipynb" in name]
    return len(set(names)) < len(names)


def _stem(item: Item) -> str:
    """`ada.ipynb`, `ada.ipynb.txt`, `ada.html` and `ada.zip` are all from ada. A folder keeps its dots."""
    suffix = r"\.zip" if item.inside is not None else r"(\.ipynb)?\.\w+"
    return re.sub(rf"(?<=.){suffix}$", "", item.name, count=1, flags=re.IGNORECASE)
