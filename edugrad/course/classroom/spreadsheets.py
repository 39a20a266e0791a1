"""A table as a file for a spreadsheet, in which text stays text."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

LONGEST_CELL = 10_000  # a spreadsheet refuses more than 32,767 characters
FORMULA = r"\s*[-=+@＝＋－＠].*"
CHANGED_ON_OPENING = r"0\d+|\d{12,}|\d+[eE]\d+|\d+([-/:.]\d+)+"  # a student number's zeros, or a date

Table = Sequence[Sequence[str | float | bool]]


def file_content(table: Table, path: Path) -> bytes:
    """A workbook if the name ends in .xlsx, and otherwise CSV."""
    cleaned = [[printable(c)[:LONGEST_CELL] if isinstance(c, str) else c for c in row] for row in table]
    return _workbook(cleaned) if path.suffix.lower() == ".xlsx" else _csv(cleaned)


def printable(text: str) -> str:
    """Spell out what would steer a terminal, or could not be saved."""
    unsafe = r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]"
    return re.sub(unsafe, lambda found: repr(found[0])[1:-1], text)


def _csv(table: Table) -> bytes:
    """UTF-8, with the mark by which Excel knows it."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([map(_inert, row) for row in table])
    return text.getvalue().encode("utf-8-sig")


def _inert(cell: str | float | bool) -> str | float | bool:
    """CSV has no types. After an apostrophe, a cell is text whatever it looks like."""
    is_at_risk = isinstance(cell, str) and re.fullmatch(f"{FORMULA}|{CHANGED_ON_OPENING}", cell, re.DOTALL)
    return f"'{cell}" if is_at_risk else cell


def _workbook(table: Table) -> bytes:
    import openpyxl  # slow to import, and every command loads this module

    book, content = openpyxl.Workbook(), io.BytesIO()
    sheet = book.worksheets[0]
    for row in table:
        sheet.append(list(row))
    for column in sheet.iter_cols():
        for cell in column:
            if isinstance(cell.value, str):
                cell.data_type = "s"  # openpyxl takes a leading = for a formula
        longest = max(len(str(cell.value)) for cell in column)
        sheet.column_dimensions[column[0].column_letter].width = min(longest + 2, 60)
    sheet.freeze_panes = "B2"
    book.save(content)
    return content.getvalue()
