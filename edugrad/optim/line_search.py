"""How far to go along a direction: Algorithms 3.5 and 3.6 of Nocedal and Wright's Numerical Optimization.

A step is good if the loss has fallen in proportion to its length, and the slope has flattened. These are the
strong Wolfe conditions. The search lengthens the step until two trials enclose a good one, then closes in.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from edugrad._tensor import Tensor

DECREASE, FLATTENING = 1e-4, 0.9  # the book's c1 and c2


class Trial(NamedTuple):
    """What was found at one length of step. The slope is the gradient's part along the direction."""

    length: float
    loss: float
    slope: float
    grad: Tensor


def strong_wolfe(
    try_at: Callable[[float], Trial], start: Trial, length: float, budget: int, resolution: float
) -> Trial:
    """A good step, or else the best that `budget` trials after the first could find.

    Steps whose lengths differ by less than `resolution` are not told apart.
    """

    def too_high(trial: Trial) -> bool:
        return trial.loss > start.loss + DECREASE * trial.length * start.slope

    def is_flat(trial: Trial) -> bool:
        return abs(trial.slope) <= -FLATTENING * start.slope

    last, trial = start, try_at(length)
    for used in range(budget):
        if too_high(trial) or (used > 1 and trial.loss >= last.loss):
            break
        if is_flat(trial):
            return trial
        if trial.slope >= 0:
            break
        nearest = trial.length + 0.01 * (trial.length - last.length)
        last, trial = trial, try_at(lowest_between(last, trial, nearest, 10 * trial.length))
    else:
        return start if start.loss <= trial.loss else trial

    best, other = (last, trial) if last.loss <= trial.loss else (trial, last)
    crept = False
    for _ in range(budget - used):
        left, right = sorted((best.length, other.length))
        if right - left < resolution:
            break
        # A trial close to one end hardly narrows the interval. That is allowed, but not twice in a row.
        length, margin = lowest_between(best, other, left, right), 0.1 * (right - left)
        kept_away = min(max(length, left + margin), right - margin)
        crept = kept_away != length and left < length < right and not crept
        trial = try_at(length if crept else kept_away)
        if too_high(trial) or trial.loss >= best.loss:
            best, other = (trial, best) if trial.loss < best.loss else (best, trial)
        elif is_flat(trial):
            return trial
        else:
            best, other = trial, best if trial.slope * (other.length - best.length) >= 0 else other
    return best


def lowest_between(one: Trial, another: Trial, left: float, right: float) -> float:
    """The minimum of the cubic that has both trials' losses and slopes (equation 3.59), within bounds."""
    a, b = (one, another) if one.length <= another.length else (another, one)
    try:
        d1 = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.length - b.length)
        d2 = math.sqrt(d1 * d1 - a.slope * b.slope)
        lowest = b.length - (b.length - a.length) * (b.slope + d2 - d1) / (b.slope - a.slope + 2 * d2)
    except (ValueError, ZeroDivisionError):  # this cubic has no minimum
        lowest = math.nan
    return (left + right) / 2 if math.isnan(lowest) else min(max(lowest, left), right)
