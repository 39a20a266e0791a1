"""The learner's copy of the course: make it, and bring it up to date without losing their work."""

from __future__ import annotations

import hashlib
import json
import sys
import uuid
from pathlib import Path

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


def init(folder: Path, solutions: bool | None = None) -> list[str]:
    """Copy the course into `folder`, and say what happened. A hand-out stays one unless `solutions` says."""
    source = material()
    shipped, had_solutions, news = _read_manifest(folder / MANIFEST)
    solutions = had_solutions if solutions is None else solutions
    if not solutions and (folder / "solutions").exists():
        news.append(f"{folder / 'solutions'} was there already, and is left as it is. Do not hand it out.")
    parts = [part for part in PARTS if solutions or part != "solutions"]
    originals = [path for part in parts for path in visible_files(source / part)]
    if not originals:
        raise FileNotFoundError(f"this installation of edugrad has no notebooks in {source}")
    added = refreshed = 0
    for original in originals:
        name = original.relative_to(source).as_posix()
        content, copy = original.read_bytes(), folder / name
        if name.startswith("notebooks/") and name.endswith(".ipynb"):
            content = unanswered(content)
        latest = _hash(content)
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
    hand_out = {} if solutions else {"solutions": False}
    manifest = json.dumps({"format": MANIFEST_FORMAT, **hand_out, "files": shipped}, indent=1)
    write_atomically(folder / MANIFEST, manifest.encode())
    return [*news, f"The course is in {folder}: {added} files added, {refreshed} refreshed."]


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


def _read_manifest(path: Path) -> tuple[dict[str, str], bool, list[str]]:
    """With no manifest, every file that differs from the course's counts as the learner's work."""
    if not path.exists():
        return {}, True, []
    try:
        manifest = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        manifest = None
    match manifest:
        case {"format": version, "files": dict(files)} if version == MANIFEST_FORMAT:
            return files, manifest.get("solutions") is not False, []
    return {}, True, [set_aside(path)]


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
