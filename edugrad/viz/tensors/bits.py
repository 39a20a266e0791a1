"""The bits of a float, and the number that they stand for."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from edugrad import dtypes
from edugrad.viz.draw.drawing import Drawing, Look, Span, aside, code, legend
from edugrad.viz.draw.picture import Picture
from edugrad.viz.draw.style import BLUE, BLUE_TINT, GREEN, GREEN_TINT, ORANGE, ORANGE_TINT
from edugrad.viz.readers.library import is_tensor

FORMATS = ("float32", "float16", "bfloat16")
MOST_ROWS = 12
PARTS = {
    "sign": Look(ORANGE, ORANGE_TINT),
    "exponent": Look(GREEN, GREEN_TINT),
    "fraction": Look(BLUE, BLUE_TINT),
}
CELL, GAP, LEFT = 17, 6, 76


class Row(NamedTuple):
    format: str
    fields: tuple[str, str, str]
    meaning: str


def bits(*values: Any) -> Picture:
    """The sign, exponent and fraction of each element of a tensor, or of a number in three formats."""
    if not values:
        raise TypeError("viz.bits() takes at least one number or tensor")
    count = sum(math.prod(each.shape) if is_tensor(each) else len(FORMATS) for each in values)
    if not 0 < count <= MOST_ROWS:
        raise ValueError(f"viz.bits() draws from 1 to {MOST_ROWS} floats, not {count}")
    rows = [row for value in values for row in _rows(value)]
    drawing = legend([(look, part) for part, look in PARTS.items()])
    for row in rows:
        drawing.append(_drawn(row), gap=12)
    lines = [f"{row.format:8} {' '.join(row.fields)}: {row.meaning}" for row in rows]
    return Picture(drawing, "\n".join(["The bits of floats: sign, exponent, fraction", *lines]))


def _rows(value: Any) -> list[Row]:
    if isinstance(value, int | float | np.integer | np.floating):
        return [_row(float(value), name) for name in FORMATS]
    name = str(getattr(value, "dtype", type(value).__name__)).rpartition(".")[2]
    if not is_tensor(value) or name not in (*FORMATS, "float64"):
        raise TypeError(f"viz.bits() takes numbers, and tensors of floats, not {name}")
    return [_row(each, name) for each in np.ravel(value.tolist()).tolist()]


def _row(number: float, name: str) -> Row:
    dtype = getattr(dtypes, name)
    with np.errstate(all="ignore"):
        stored = np.array(number).astype(dtype.numpy)
    pattern = format(stored.view(f"u{stored.itemsize}").item(), f"0{8 * stored.itemsize}b")
    digits = round(-math.log2(dtypes.finfo(dtype).eps))
    sign, exponent, fraction = fields = pattern[0], pattern[1:-digits], pattern[-digits:]
    value, bias = float(stored), 2 ** (len(exponent) - 1) - 1
    if not math.isfinite(value) or value == 0:
        lost = f", since {number:g} is too {'large' if value else 'small'}"
        return Row(name, fields, f"{value:g}{lost if math.isfinite(number) and number else ''}")
    is_normal = "1" in exponent
    significand = f"({int(is_normal)} + {int(fraction, 2)}/{2**digits})"
    power = max(int(exponent, 2), 1) - bias
    formula = f"{'-' * int(sign)}{significand} × 2^{power} = {value:.{17 if name == 'float64' else 10}g}"
    return Row(name, fields, formula if is_normal else f"{formula}, subnormal")


def _drawn(row: Row) -> Drawing:
    drawing, x = Drawing(), float(LEFT)
    cell = CELL if row.format != "float64" else 11
    drawing.text(0, 11, Span(row.format, bold=True))
    for field, look in zip(row.fields, PARTS.values()):
        for bit in field:
            drawing.box(x, 0, cell, 22, look, radius=0)
            drawing.text(x + cell / 2, 11, code(bit, bold=bit == "1"), anchor="middle")
            x += cell
        x += GAP
    drawing.text(LEFT, 36, aside(row.meaning))
    return drawing
