"""Linear algebra: LAPACK through NumPy, and cuSOLVER through CuPy."""

from __future__ import annotations

import importlib
from contextlib import nullcontext
from typing import Any

import numpy as np

from edugrad.backend import Array, array_module, device_of


class LinAlgError(RuntimeError):
    """A matrix lacks what a function of `linalg` needs: it is singular, say, or not positive-definite."""


def run(name: str, *arrays: Array, failure: str, **options: Any) -> Any:
    """Call the array module's `linalg.<name>`. If it gives up, raise a LinAlgError that says `failure`."""
    # Unless it is asked to wait for the GPU's verdict, CuPy returns nonsense in silence.
    on_gpu = device_of(arrays[0]).type == "cuda"
    try:
        with importlib.import_module("cupyx").errstate(linalg="raise") if on_gpu else nullcontext():
            return getattr(array_module(arrays[0]).linalg, name)(*arrays, **options)
    except np.linalg.LinAlgError:
        raise LinAlgError(f"linalg.{name}: {failure}") from None


def det(a: Array) -> Array:
    """SciPy multiplies the pivots, as PyTorch does. NumPy adds logarithms, and so misses whole numbers."""
    if type(a) is not np.ndarray or a.size == 0:
        return array_module(a).linalg.det(a)
    import scipy.linalg  # slow to import, and seldom needed

    determinants = scipy.linalg.det(a.astype(np.float64), check_finite=False)
    return np.asarray(determinants, a.dtype).reshape(a.shape[:-2])
