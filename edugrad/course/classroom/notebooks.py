"""Read the answers out of a notebook as people hand it in. No cell runs here."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from edugrad.course import cells, definitions

MAX_MEGABYTES = 50
SAVE_IT = "Hand in the notebook itself, which is the .ipynb file"


class Cell(NamedTuple):
    kind: str
    source: str
    is_a_solution: bool = False  # only the notebooks of solutions/ have such cells


class Answer(NamedTuple):
    text: str | None  # None where there is nothing to run, and `remark` says why
    remark: str = ""


def why_not_a_notebook(name: str) -> str:
    """Nothing, for a name that a notebook may have after a browser, a mail program or Jupyter's export."""
    suffix = Path(name).suffix.lower()
    if suffix in (".html", ".htm", ".pdf"):
        return f"a web page or a PDF cannot be graded. {SAVE_IT}"
    if suffix in (".tar", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".rar"):
        return "of archives, only .zip files are opened"
    is_likely = suffix in ("", ".json", ".txt", ".py") or ".ipynb" in name.lower()
    return "" if is_likely else "it is not a notebook"


def read_cells(path: Path, name: str) -> list[Cell]:
    """Raise ValueError with the cause. Editors rewrite all but the cells, so only those are read."""
    if path.stat().st_size > MAX_MEGABYTES * 1_000_000:
        raise ValueError(f"it is larger than {MAX_MEGABYTES} MB. Clear its outputs and save it again")
    content = path.read_bytes()
    if not content.strip():
        raise ValueError("the file is empty")
    if re.search(rb"^(<{7}|>{7}) ", content, re.MULTILINE):
        raise ValueError("it holds the markers of an unresolved merge conflict (<<<<<<<)")
    return _of_a_script(content) if name.lower().endswith(".py") else _of_a_notebook(content)


def _of_a_notebook(content: bytes) -> list[Cell]:
    try:
        notebook = json.loads(content)  # given bytes, json allows for a BOM and for UTF-16
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text. Save it again from Jupyter") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"it is cut short, or is not a notebook (bad JSON at line {error.lineno})") from None
    except RecursionError:
        raise ValueError("it is nested too deeply, and is not a notebook") from None
    try:
        return [
            Cell(cell["cell_type"], "".join(cell.get("source") or ""), "solution" in _tags(cell))
            for cell in notebook["cells"]
        ]
    except (KeyError, TypeError, AttributeError):
        raise ValueError("it is JSON, but not a notebook in format 4") from None


def _tags(cell: object) -> list[object]:
    match cell:
        case {"metadata": {"tags": list(tags)}}:
            return tags
    return []


def _of_a_script(content: bytes) -> list[Cell]:
    """Jupyter's export to a script keeps each cell magic as a call, with the cell's text as a string."""
    try:
        found = list(_answer_magics(definitions.parse(content)))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        found = []
    if not found:
        raise ValueError(f"it is a script with no answer cells that can be read. {SAVE_IT}")
    return found


def _answer_magics(tree: ast.Module) -> Iterator[Cell]:
    for statement in tree.body:
        match statement:
            case ast.Expr(ast.Call(ast.Attribute(attr="run_cell_magic"), arguments)):
                match [getattr(argument, "value", None) for argument in arguments]:
                    case ["answer", str(line), str(body)]:
                        yield Cell("code", f"%%answer {line}\n{body}")


def answers_in(notebook: list[Cell]) -> dict[str, Answer]:
    """By the exercise's name."""
    bodies: dict[str, list[str]] = {}
    answers = {}
    for kind, source, _ in notebook:
        if kind == "code" and (cell := cells.parse(source)).magic == "answer":
            bodies.setdefault(" ".join(cell.arguments), []).append(cell.body)
        elif kind == "code" and (buried := re.search(r"^%%answer +(\w+)", source, re.MULTILINE)):
            answers[buried[1]] = Answer(
                None, "Not answered: only comments may stand above the line %%answer."
            )
    found = {}
    for name, texts in bodies.items():
        twice = f"{len(texts)} cells answer this exercise. The last one counts." if texts[1:] else ""
        found[name] = Answer(texts[-1], twice)
    return found | {name: answer for name, answer in answers.items() if name not in found}


def first_lines(notebook: list[Cell]) -> list[str]:
    """Of each cell. A notebook's title is one of them."""
    return [cell.source.strip().partition("\n")[0].strip() for cell in notebook]
