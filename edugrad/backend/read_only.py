"""Writes to a tensor that was made from a read-only NumPy array. PyTorch ignores the array's flag."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np


def unlocked(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """A writable array over the same memory. Memory that the system may protect is refused."""
    owner: Any = array
    while (lender := getattr(owner, "base", getattr(owner, "obj", None))) is not None:
        owner = lender
    if not isinstance(owner, bytes | bytearray | np.ndarray):
        raise RuntimeError(
            "This tensor lies in read-only memory, such as a file mapped with mode='r', "
            "so it cannot be changed in place. Write to a clone() of it."
        )
    interface = {**array.__array_interface__, "data": (array.ctypes.data, False)}
    return np.asarray(SimpleNamespace(__array_interface__=interface, base=array))
