"""`%%download`: a cell that needs the network runs only on request, and otherwise shows its saved result."""

from __future__ import annotations

import json
import os
from typing import Any

from IPython import get_ipython
from IPython.display import display as show

from edugrad._runtime.downloads import ALWAYS
from edugrad.course import cells, display, folder
from edugrad.course.snippets import evaluate

HOW = "To run it yourself, change `no` to `yes` in its first line."


def download(line: str, cell: str) -> None:
    """`%%download yes` runs the cell. `%%download no` shows what it gave when the chapter was saved."""
    answer = line.partition("#")[0].strip().lower()
    if answer not in ("yes", "no"):
        display.show(display.note("Write `%%download yes` or `%%download no`.", display.ORANGE))
    elif answer == "yes" or os.environ.get(ALWAYS):
        if (value := evaluate(cell, get_ipython().user_ns, "<cell with a download>")) is not None:
            show(value)
    elif (saved := _saved_result(cell)) is None:
        display.show(display.note(f"This cell did not run, and it has been edited or is new. {HOW}"))
    else:
        markup = saved.get("text/html") or display.code(saved["text/plain"])
        label = display.aside(f"This is the saved result of a run with the download. {HOW}")
        show({"text/plain": saved["text/plain"], "text/html": markup + label}, raw=True)


def _saved_result(body: str) -> dict[str, Any] | None:
    """What the cell with this code displayed, in the course's own copy of its chapter."""
    for chapter in sorted((folder.material() / "notebooks").glob("*.ipynb")):
        for cell in json.loads(chapter.read_bytes())["cells"]:
            parsed = cells.parse("".join(cell["source"]))
            if parsed.magic == "download" and cells.stamp(parsed.body) == cells.stamp(body):
                return {kind: "".join(content) for kind, content in cell["outputs"][-1]["data"].items()}
    return None
