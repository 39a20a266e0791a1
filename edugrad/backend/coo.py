"""The data of a sparse tensor, in coordinate (COO) form."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Any

from edugrad.shapes import Shape


@dataclass(frozen=True, eq=False)
class CooArray:
    """Element `indices[:, k]` is `values[k]`, and every other is zero. Repeated coordinates add up."""

    indices: Any
    values: Any
    shape: Shape
    coalesced: bool = False  # sorted, with no coordinate repeated

    @property
    def dtype(self) -> Any:
        return self.values.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise NotImplementedError(
            f"a sparse tensor has no dense array to give its '{name}'. Call to_dense() first"
        )
