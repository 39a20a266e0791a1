"""Recognise the course's magics in the text of a notebook cell."""

from __future__ import annotations

import hashlib
from typing import NamedTuple


class MagicCell(NamedTuple):
    magic: str  # "answer", "live", ...; empty for an ordinary cell
    arguments: list[str]
    body: str


def stamp(body: str) -> str:
    """What a live cell's first line ends with: a hash of its code as the course shipped it."""
    return hashlib.sha256("".join(body.split()).encode(errors="replace")).hexdigest()[:6]


def live_cell(module: str, body: str) -> str:
    return f"%%live {module}  # {stamp(body)}\n{body}"


def parse(source: str) -> MagicCell:
    """Blank lines and comments may stand above the magic, and a comment beside it."""
    lines = source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for number, line in enumerate(lines):
        words = line.partition("#")[0].split()
        if words and words[0].startswith("%%"):
            return MagicCell(words[0][2:], words[1:], "\n".join(lines[number + 1 :]))
        if words:
            break
    return MagicCell("", [], source)
