"""A tensor whose type tells a Module to register it."""

from __future__ import annotations

from typing import Any

from edugrad._tensor import Tensor
from edugrad.ops.arguments import require_tensor


class Parameter(Tensor):
    """A new leaf over the same storage as `data`. It requires grad unless you say otherwise."""

    def __init__(self, data: Tensor | None = None, requires_grad: bool = True) -> None:
        data = Tensor() if data is None else data
        require_tensor("Parameter", "data", data)
        vars(self).update(vars(data.detach()))
        self.requires_grad = requires_grad

    def __repr__(self) -> str:
        return f"Parameter containing:\n{super().__repr__()}"

    def __deepcopy__(self, memo: dict[int, Any]) -> Parameter:
        return type(self)(self.detach().clone(), self.requires_grad)
