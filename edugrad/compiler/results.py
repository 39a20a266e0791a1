"""Taking the tensors out of what a function returned, and putting others in their places."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable
from enum import Enum
from typing import Any

import numpy as np

from edugrad._tensor import Tensor
from edugrad.compiler.guards import EXACT
from edugrad.compiler.static_graph import Value


def mapped(result: Any, change: Callable[[Any], Any]) -> Any:
    """The same containers, with `change(x)` in place of each Tensor or Value."""
    if isinstance(result, Tensor | Value):
        return change(result)
    if type(result) in EXACT or isinstance(result, float | complex | np.generic | Enum):
        return result
    if isinstance(result, tuple | list):
        return getattr(type(result), "_make", type(result))([mapped(x, change) for x in result])
    if isinstance(result, dict):
        twin: Any = copy.copy(result)
        twin.update({key: mapped(x, change) for key, x in result.items()})
        return twin
    if dataclasses.is_dataclass(result) and not isinstance(result, type):
        twin = copy.copy(result)
        for field in dataclasses.fields(result):
            object.__setattr__(twin, field.name, mapped(getattr(result, field.name), change))
        return twin
    raise TypeError(
        "A function under jit may return tensors and plain values, alone or in tuples, lists, dicts and "
        f"dataclasses, but not {type(result).__name__}"
    )
