"""Before PyTorch 0.4, only a Variable had a history. Now every Tensor is one."""

from __future__ import annotations

import warnings
from typing import Any

from edugrad._tensor import Tensor


class VariableType(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor)


class Variable(metaclass=VariableType):
    """The old way to write `data.detach().requires_grad_(requires_grad)`. Any Tensor is an instance of it."""

    def __new__(
        cls,
        data: Tensor | None = None,
        requires_grad: bool = False,
        volatile: bool = False,
        name: str | None = None,
    ) -> Any:
        if data is not None and not isinstance(data, Tensor):
            raise TypeError(f"Variable data has to be a tensor, but got {type(data).__name__}")
        if volatile:
            warnings.warn("volatile was removed and now has no effect: use `with no_grad():`", stacklevel=2)
            if requires_grad:
                raise ValueError("Variable can't be volatile and require_grad at the same time!")
        return (Tensor() if data is None else data).detach().requires_grad_(bool(requires_grad))
