"""Which of the user's lines is running now. Anomaly detection and the tracer point at it."""

from __future__ import annotations

import linecache
import sys
from collections.abc import Iterator
from types import FrameType

MOST_LINES = 4
# For the body of a magic's cell, by its file name. The editor counts those lines too.
lines_above: dict[str, int] = {}


def user_frames(start: FrameType | None = None) -> Iterator[tuple[int, FrameType]]:
    """The calls in progress outside this package, innermost first, as far as the script or the cell.

    Each comes with its depth, counted as `warnings.warn` counts `stacklevel` for the caller.
    """
    frame: FrameType | None = start or sys._getframe(1)
    depth = 1
    while frame is not None:
        if frame.f_globals.get("__name__", "").partition(".")[0] not in ("edugrad", "contextlib"):
            yield depth, frame
            if frame.f_code.co_name == "<module>":
                return
        frame, depth = frame.f_back, depth + 1


def user_stacklevel() -> int:
    """The `stacklevel` with which the caller's warning names the user's line."""
    return next(user_frames(sys._getframe(1)), (1, None))[0]


def user_lines() -> str:
    """The innermost of those calls as text, in the order of a traceback."""
    frames = [frame for _, (_, frame) in zip(range(MOST_LINES), user_frames())]
    lines = [line_text(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name) for frame in frames]
    return "\n".join(f"  {line}" for line in reversed(lines))


def line_text(file: str, number: int, function: str) -> str:
    source = linecache.getline(file, number).strip()
    is_cell = "ipykernel_" in file or file.startswith(("<ipython-input", "<cell "))
    inside = "" if function == "<module>" else f", in {function}"
    number += lines_above.get(file, 0)
    return f"line {number} of {'a cell' if is_cell else file}{inside}: {source}".removesuffix(": ")
