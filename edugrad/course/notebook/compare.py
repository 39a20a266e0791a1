"""Run one cell on real PyTorch and on edugrad, and show what each made of it."""

from __future__ import annotations

import importlib.util
import re
from collections.abc import Sequence
from typing import Any

from edugrad.compat.version import TESTED_TORCH
from edugrad.course import display
from edugrad.course.notebook import recordings, transcripts
from edugrad.course.notebook.recordings import Recording
from edugrad.course.notebook.transcripts import Transcript
from edugrad.course.snippets import namespace

OLDEST_TORCH = "2.5"  # what the `torch` extra accepts
NO_TORCH = "PyTorch is not installed. To get it, run `%pip install torch` and restart the kernel."
NOT_RECORDED = (
    "PyTorch's side is recorded only for the chapters' cells as they came, and this cell is edited or new. "
    f"Undo the edit to see the recording again. {NO_TORCH}"
)
RECORDED = "PyTorch (recorded)"
OWN_NAME = "edugrad writes its own name for `torch`."

_namespaces: dict[str, dict[str, Any]] = {}  # by library; each lasts from cell to cell
_replay = recordings.Replay()


def compare(source: str) -> display.Panel:
    if _has_torch():
        return _side_by_side("PyTorch", _run_on_torch(source), _run("edugrad", source), "", _other_version())
    recording, changed = _replay.next(source)
    ours = _run("edugrad", source)
    if recording is None:
        return _single("edugrad", ours, NOT_RECORDED)
    excuse = _since_recorded(changed) or (
        "The recording comes from running each cell once, in order, with no edits. "
        "Anything else that you have done has reached only edugrad's side."
    )
    return _side_by_side(RECORDED, recording.transcript, ours, _label(recording), excuse, bool(changed))


def pytorch(source: str) -> display.Panel:
    if _has_torch():
        transcript = _run_on_torch(source)
        return _single("PyTorch gives this" if transcript.text else "PyTorch ran this", transcript)
    recording, changed = _replay.next(source)
    if recording is None:
        return display.note(
            f"This cell runs on real PyTorch, and the chapter goes on without it. {NOT_RECORDED}"
        )
    title = (
        f"{RECORDED} gave this" if recording.transcript.text or recording.shown else f"{RECORDED} ran this"
    )
    footer = _joined(_since_recorded(changed), _label(recording))
    return _single(title, recording.transcript, footer, shown=recording.shown)


def _side_by_side(
    name: str, theirs: Transcript, ours: Transcript, label: str, excuse: str, unfair: bool = False
) -> display.Panel:
    """`label` is always shown, and `excuse` under a difference. It is `unfair` if their inputs differed."""
    if theirs.text == ours.text:
        title = f"{name} and edugrad both give this" if ours.text else f"{name} and edugrad both ran this"
        return _single(title, ours, label, display.GREEN)
    if theirs.text == _as_torch(ours.text):
        footer = _joined(OWN_NAME, label)
        return _single(f"{name} and edugrad both give this", theirs, footer, display.GREEN)

    footer = _joined(excuse, label)
    if theirs.gist == _as_torch(ours.gist):
        both = f"raise {ours.raised}" if ours.raised else "warn"
        title, colour = f"{name} and edugrad agree: both {both}, each in its own words", display.GREEN
        footer = label
    elif unfair:
        title, colour = f"{name} and edugrad started from different values", display.GREY
    elif theirs.picture and ours.picture:  # each library tells some things that the other does not
        title, colour, footer = f"{name} and edugrad each draw their own", display.GREY, label
    else:
        title, colour = f"{name} and edugrad differ", display.ORANGE
    rows: list[tuple[str, ...]] = [(name, "edugrad"), (theirs.markup, ours.markup)]
    if theirs.picture or ours.picture:  # half a page is too narrow for one
        rows = [(name,), (theirs.markup,), ("edugrad",), (ours.markup,)]
    return display.Panel(
        _joined(f"{title}\n--- {name}\n{theirs.text}\n--- edugrad\n{ours.text}", footer),
        f"<b>{title}</b>{display.table(rows, 'table-layout:fixed; width:100%')}{display.aside(footer)}",
        colour,
    )


def _label(recording: Recording) -> str:
    return f"Recorded from PyTorch {recording.torch}. To run it yourself: `%pip install torch`."


def _since_recorded(changed: list[str]) -> str:
    if not changed:
        return ""
    return (
        f"You have changed `{'`, `'.join(changed)}`, and PyTorch's side was recorded with the chapter's own."
    )


def is_tested(version: str) -> bool:
    """The build, as in 2.13.0+cpu, does not count."""
    return version.partition("+")[0] == TESTED_TORCH


def _other_version() -> str:
    version = str(importlib.import_module("torch").__version__)
    if is_tested(version):
        return ""
    return (
        f"You have PyTorch {version}, and the course was checked against {TESTED_TORCH}. "
        "The difference may come from that."
    )


def _has_torch() -> bool:
    return importlib.util.find_spec("torch") is not None


def _as_torch(text: str) -> str:
    return re.sub(r"\bedugrad\.", "torch.", text)


def _single(
    title: str,
    transcript: Transcript,
    footer: str = "",
    colour: str = display.GREY,
    shown: Sequence[dict[str, str]] = (),
) -> display.Panel:
    text = _joined(title, *(each["text/plain"] for each in shown), transcript.text, footer)
    displayed = "".join(each.get("text/html") or display.code(each["text/plain"]) for each in shown)
    markup = f"<b>{title}</b>{displayed}{transcript.markup}{display.aside(footer)}"
    return display.Panel(text, markup, colour)


def _joined(*parts: str) -> str:
    return "\n".join(filter(None, parts))


def _run_on_torch(source: str) -> Transcript:
    version = importlib.import_module("torch").__version__
    return recordings.record(source, version, lambda: _run("torch", source))


def _run(library: str, source: str) -> Transcript:
    if library not in _namespaces:
        _namespaces[library] = namespace(library)
    return transcripts.run(source, _namespaces[library])
