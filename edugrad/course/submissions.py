"""Grade the answer cells of notebooks as people hand them in. No other cell runs, and no file changes."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from edugrad.course import cells, exercises
from edugrad.course.folder import MANIFEST, material
from edugrad.course.grader import grade

MAX_MEGABYTES = 50


class Row(NamedTuple):
    notebook: str
    exercise: str | None  # None where the file as a whole could not be graded
    passed: bool
    message: str


def grade_path(path: Path) -> Iterator[Row]:
    """Grade a notebook, or every notebook under a folder. There is always at least one row."""
    found = False
    for notebook in _notebooks_under(path) if path.is_dir() else [path]:
        for row in _grade_notebook(notebook):
            found = True
            yield row
    if not found:
        yield Row(str(path), None, False, "No %%answer cell was found.")


def _notebooks_under(folder: Path) -> Iterator[Path]:
    is_course_copy = (folder / MANIFEST).exists()
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "__MACOSX")):  # .ipynb_checkpoints, and what archivers leave
            continue
        if path.is_dir():
            if not (path.is_symlink() or (is_course_copy and path.name == "solutions")):
                yield from _notebooks_under(path)
        elif path.suffix.lower() == ".ipynb":
            yield path


def _grade_notebook(path: Path) -> Iterator[Row]:
    try:
        notebook = _read_cells(path)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        yield Row(str(path), None, False, f"Cannot read {path.name}: {cause}.")
        return

    answers: dict[str, list[str]] = {}
    for kind, source in notebook:
        if kind == "code" and (cell := cells.parse(source)).magic == "answer":
            answers.setdefault(" ".join(cell.arguments), []).append(cell.body)

    for name, bodies in answers.items():
        try:
            exercise = exercises.find(name)
        except LookupError as error:
            yield Row(str(path), name, False, str(error))
            continue
        verdict = grade(exercise, bodies[-1])
        twice = f"\n{len(bodies)} cells answer this exercise. The last one counts." if bodies[1:] else ""
        yield Row(str(path), name, verdict.passed, f"{verdict}{twice}")
    for name in _deleted(notebook, set(answers)):
        yield Row(str(path), name, False, "Not answered: the notebook has no cell for this exercise.")


def _deleted(notebook: list[tuple[str, str]], answered: set[str]) -> Iterator[str]:
    """What a copy of an exercise notebook lacks. A copy has its title, or most of its answer cells."""
    titles = {_title(source) for _, source in notebook}
    for chapter in exercises.chapters():
        names = [exercise.name for exercise in exercises.of_chapter(chapter)]
        original = material() / "exercises" / f"{chapter}.ipynb"
        has_title = original.exists() and _title(_read_cells(original)[0][1]) in titles
        if has_title or len(answered.intersection(names)) > len(names) / 2:
            yield from (name for name in names if name not in answered)


def _title(source: str) -> str:
    return source.strip().partition("\n")[0].strip()


def _read_cells(path: Path) -> list[tuple[str, str]]:
    """The type and text of each cell. Editors rewrite everything else, so nothing else is looked at."""
    if path.stat().st_size > MAX_MEGABYTES * 1_000_000:
        raise ValueError(f"it is larger than {MAX_MEGABYTES} MB. Clear its outputs and save it again")
    content = path.read_bytes()
    if not content.strip():
        raise ValueError("the file is empty")
    if re.search(rb"^(<{7}|>{7}) ", content, re.MULTILINE):
        raise ValueError("it holds the markers of an unresolved merge conflict (<<<<<<<)")
    try:
        notebook = json.loads(content)  # given bytes, json allows for a BOM and for UTF-16
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text. Save it again from Jupyter") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"it is cut short, or is not a notebook (bad JSON at line {error.lineno})") from None
    except RecursionError:
        raise ValueError("it is nested too deeply, and is not a notebook") from None
    try:
        return [(cell["cell_type"], "".join(cell.get("source") or "")) for cell in notebook["cells"]]
    except (KeyError, TypeError):
        raise ValueError("it is JSON, but not a notebook in format 4") from None
