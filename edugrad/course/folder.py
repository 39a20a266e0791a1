"""The learner's copy of the course: make it, and bring it up to date without losing their work."""

from __future__ import annotations

import hashlib
import json
import sys
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from edugrad._runtime.atomic_files import is_read_only, write_atomically
from edugrad.course.fresh_copy import unanswered

PARTS = ("notebooks", "exercises", "solutions")
MANIFEST = ".edugrad.json"  # the hash of each file as the course last shipped it
MANIFEST_FORMAT = 1


def material() -> Path:
    """The folder that holds the course's own notebooks: inside a wheel's package, or the checkout."""
    packaged = Path(__file__).parent / "material"
    return packaged if packaged.is_dir() else Path(__file__).parents[2]


def home() -> Path:
    """The learner's copy of the course, or the folder of a notebook that lies outside any."""
    start, here = notebook_folder(), Path.cwd()
    copies = (up for up in (start, *start.parents, here, *here.parents) if (up / MANIFEST).exists())
    return next(copies, start.parent if start.name in PARTS else start)


def notebook_folder() -> Path:
    """Where the kernel started, whatever `%cd` has done since. Outside a kernel, the current folder."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return Path(shell.starting_dir) if shell else Path.cwd()


def init(
    folder: Path,
    solutions: bool | None = None,
    notebooks: Sequence[str] | None = None,
    homework: Mapping[str, bytes] | None = None,
) -> list[str]:
    """Copy the course into `folder`, and say what happened.

    `notebooks` names the chapters and guides that are wanted, and `homework` has further files by their
    paths. The folder remembers `solutions` and `notebooks`, so a hand-out stays one.
    """
    shipped, choices, news = _read_manifest(folder / MANIFEST)
    solutions = choices.get("solutions") is not False if solutions is None else solutions
    notebooks = choices.get("notebooks") if notebooks is None else notebooks
    if not solutions and (folder / "solutions").exists():
        news.append(f"{folder / 'solutions'} was there already, and is left as it is. Do not hand it out.")
    files = _course_files([part for part in PARTS if solutions or part != "solutions"])
    wanted = files if notebooks is None else _only(notebooks, files)
    added = refreshed = 0
    for name, content in {**wanted, **(homework or {})}.items():
        copy, latest = folder / name, _hash(content)
        if not copy.exists():
            write_atomically(copy, content)
            added += 1
        elif (theirs := _hash(copy.read_bytes())) != latest and shipped.get(name) != latest:
            if theirs == shipped.get(name) and not is_read_only(copy):
                write_atomically(copy, content)
                refreshed += 1
            else:
                beside = copy.with_stem(f"{copy.stem}.new-{latest[:6]}")
                if not beside.exists():
                    write_atomically(beside, content)
                news.append(f"Kept your {name}. The course's version is beside it: {beside.name}")
        shipped[name] = latest
    hand_out: dict[str, object] = {} if solutions else {"solutions": False}
    if wanted != files:  # a folder that has everything also gets the chapters of later releases
        hand_out["notebooks"] = notebooks
    manifest = json.dumps({"format": MANIFEST_FORMAT, **hand_out, "files": shipped}, indent=1)
    write_atomically(folder / MANIFEST, manifest.encode())
    return [*news, f"The course is in {folder}: {added} files added, {refreshed} refreshed."]


def _course_files(parts: Sequence[str]) -> dict[str, bytes]:
    source, files = material(), {}
    for path in (path for part in parts for path in visible_files(source / part)):
        is_a_chapter = path.parent.name == "notebooks" and path.suffix == ".ipynb"
        content = unanswered(path.read_bytes()) if is_a_chapter else path.read_bytes()
        files[path.relative_to(source).as_posix()] = content
    if not files:
        raise FileNotFoundError(f"this installation of edugrad has no notebooks in {source}")
    return files


def _only(notebooks: Sequence[str], files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Those notebooks, and each program or package that one of them names."""
    chosen = {name: files[name] for name in files if name.endswith(".ipynb") and Path(name).stem in notebooks}

    def is_used(name: str) -> bool:
        part, beside = name.split("/")[:2]
        return any(beside.encode() in chosen[each] for each in chosen if each.startswith(part))

    return chosen | {name: files[name] for name in files if not name.endswith(".ipynb") and is_used(name)}


def visible_files(folder: Path) -> list[Path]:
    """The files at any depth, without what Python and Jupyter leave beside them."""
    found = []
    for path in sorted(folder.glob("[!.]*")):
        if path.is_file():
            found.append(path)
        elif path.name != "__pycache__":
            found += visible_files(path)
    return found


def set_aside(path: Path) -> str:
    """Move a file that cannot be read out of the way, and say so."""
    aside = path.with_name(f"{path.name}.unreadable-{uuid.uuid4().hex[:6]}")
    try:
        path.replace(aside)
    except OSError as error:  # another kernel got there first, or the folder is read-only
        return (
            f"{path.name} is damaged, or from a later edugrad. It could not be set aside: {error.strerror}."
        )
    return f"{path.name} is damaged, or from a later edugrad. It was set aside as {aside.name}."


def _read_manifest(path: Path) -> tuple[dict[str, str], dict[str, Any], list[str]]:
    """With no manifest, every file that differs from the course's counts as the learner's work."""
    if not path.exists():
        return {}, {}, []
    try:
        manifest = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        manifest = None
    match manifest:
        case {"format": version, "files": dict(files)} if version == MANIFEST_FORMAT:
            if isinstance(manifest.get("notebooks", []), list):
                return files, manifest, []
    return {}, {}, [set_aside(path)]


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
