"""The options by which `init` and `grade` choose chapters, stages and homework."""

from __future__ import annotations

import argparse
import re
from collections.abc import Collection
from pathlib import Path

from edugrad.course.learner.course_map import CHAPTERS
from edugrad.course.project.stages import STAGES


def add_exercises(parser: argparse.ArgumentParser, purpose: str) -> None:
    text = f"{purpose}: a Python file with a list EXERCISES; may be repeated"
    parser.add_argument("--exercises", type=_file, action="append", default=[], metavar="FILE", help=text)


def chapters(text: str) -> list[str]:
    by_number = {int(chapter[:2]): chapter for chapter in CHAPTERS}
    return [by_number[number] for number in _numbers(text, by_number, "chapter")]


def stages(text: str) -> list[int]:
    return _numbers(text, STAGES, "stage")


def _numbers(text: str, known: Collection[int], kind: str) -> list[int]:
    if text in ("all", "none"):
        return list(known) if text == "all" else []
    chosen: set[int] = set()
    for part in text.split(","):
        if not (found := re.fullmatch(r"\s*(\d+)\s*(?:[-–]\s*(\d+)\s*)?", part)):
            raise argparse.ArgumentTypeError(
                f"{part!r} is no number or range. Write them as in 1-3,5, or all, or none"
            )
        first, last = int(found[1]), int(found[2] or found[1])
        for number in (first, last):
            if number not in known:
                raise argparse.ArgumentTypeError(
                    f"there is no {kind} {number}: they run from {min(known)} to {max(known)}"
                )
        if first > last:
            raise argparse.ArgumentTypeError(f"the range {part} runs backwards")
        chosen.update(range(first, last + 1))
    return sorted(chosen)


def _file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text}")
    return Path(text)
