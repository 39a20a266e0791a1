"""Random numbers for the transforms. Each takes from the seeded stream just what torchvision's would."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import edugrad

Range = Sequence[float]


def between(low: float, high: float) -> float:
    """A float32 from `low` up to `high`."""
    return float(edugrad.empty((), dtype=edugrad.float32, device="cpu").uniform_(float(low), float(high)))


def up_to(last: int) -> int:
    """An integer from 0 to `last`, inclusive."""
    return int(edugrad.randint(last + 1, (), device="cpu"))


def happens(probability: float) -> bool:
    """True with this probability."""
    return bool(edugrad.rand((), device="cpu") < probability)


def boxes(area: int, scale: Range, ratio: Range) -> Iterator[tuple[int, int]]:
    """Ten tries at the sides of a box, which covers a share of `area` and has sides in some `ratio`."""
    logs = np.log(np.array(ratio, np.float32)).tolist()  # so that 2 to 1 is as likely as 1 to 2
    for _ in range(10):
        covered, proportion = area * between(*scale), float(np.exp(np.float32(between(*logs))))
        yield round(math.sqrt(covered * proportion)), round(math.sqrt(covered / proportion))


def as_range(value: Any, name: str, middle: float = 0.0, lengths: tuple[int, ...] = (2,)) -> list[float]:
    """[low, high], from those or from how far both lie from the `middle`."""
    if isinstance(value, numbers.Real):
        if value < 0:
            raise ValueError(f"If {name} is a single number, it must be non negative.")
        return [middle - float(value), middle + float(value)]
    if len(value) not in lengths:
        raise ValueError(
            f"{name} should be a number or a sequence of length {' or '.join(map(str, lengths))}."
        )
    return [float(each) for each in value]
