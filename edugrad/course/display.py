"""What the course shows in a notebook: a panel, as HTML and as plain text.

Text takes the theme's own colour and tints are translucent, so panels suit light and dark themes.
"""

from __future__ import annotations

import html
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass

GREEN, ORANGE, GREY = "#2e9e5b", "#d9822b", "#8a8f98"
CELL = "text-align:left; vertical-align:top; padding:3px 14px 3px 0; max-width:none"


@dataclass(repr=False)
class Panel:
    text: str
    markup: str
    colour: str = GREY

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        style = f"border-left:4px solid {self.colour}; background-color:{self.colour}14; padding:6px 12px"
        return f'<div style="{style}; line-height:1.5">{self.markup}</div>'


def note(text: str, colour: str = GREY) -> Panel:
    return Panel(text, prose(text), colour)


def show(panel: Panel) -> None:
    if "IPython" in sys.modules:
        from IPython.display import display

        display(panel)
    else:
        print(panel)


def prose(text: str) -> str:
    """Escaped text, with `backticks` set as code."""
    escaped = html.escape(text).replace("\n", "<br>")
    return re.sub(r"`([^`]+)`", r'<code style="background-color:#8882">\1</code>', escaped)


def aside(text: str) -> str:
    return f'<div style="opacity:0.75">{prose(text)}</div>' if text else ""


def code(text: str) -> str:
    style = "margin:0; padding:0; background-color:transparent; white-space:pre-wrap; word-break:normal"
    font = "font-family:var(--jp-code-font-family, monospace); font-size:13px; overflow-wrap:anywhere"
    return f'<pre style="{style}; {font}">{html.escape(text)}</pre>'


def table(rows: Iterable[Iterable[str]], style: str = "table-layout:auto") -> str:
    """Rows of markup, without the stripes and right alignment that Jupyter gives tables."""
    cells = ("".join(f'<td style="{CELL}">{cell}</td>' for cell in row) for row in rows)
    body = "".join(f'<tr style="background-color:transparent">{row}</tr>' for row in cells)
    return f'<table style="margin:4px 0; font-size:inherit; color:inherit; {style}">{body}</table>'
