"""PyTorch's conventions for arguments, kept out of the operators' way."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

from edugrad.dispatch import is_tensor
from edugrad.errors import refuse_unsupported
from edugrad.ops.out_argument import Rule, call_with_out

if TYPE_CHECKING:
    from edugrad._tensor import Tensor

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

_LEFT_OUT = ("out_dtype", "names")
_NUMPY_KEYWORDS = {"axis": "dim", "keepdims": "keepdim"}


def numpy_keywords(function: F) -> F:
    """Accept `axis=` for `dim=` and `keepdims=` for `keepdim=`."""

    @functools.wraps(function)
    def renamed(*args: Any, **kwargs: Any) -> Any:
        for alias in kwargs.keys() & _NUMPY_KEYWORDS:
            if _NUMPY_KEYWORDS[alias] in kwargs:
                raise TypeError(f"{function.__name__}() got both '{alias}' and '{_NUMPY_KEYWORDS[alias]}'")
            kwargs[_NUMPY_KEYWORDS[alias]] = kwargs.pop(alias)
        return function(*args, **kwargs)

    return cast(F, renamed)


def exported(function: Callable[P, R], takes_tensor: bool = True, out: Rule | None = None) -> Callable[P, R]:
    """The form `edugrad.f(x)`. Unlike the method `x.f()`, it can be given something that is no tensor.

    With a rule for `out`, it takes that argument too.
    """

    @functools.wraps(function)
    def checked(*args: Any, **kwargs: Any) -> R:
        if takes_tensor and args:
            require_tensor(function.__name__, "input", args[0])
        if kwargs:
            refuse_unsupported(function.__name__, **{name: kwargs.pop(name, None) for name in _LEFT_OUT})
            if (target := kwargs.pop("out", None)) is not None:
                return cast(R, call_with_out(function, out, target, args, kwargs))
        return function(*args, **kwargs)

    return checked


def require_tensor(function: str, argument: str, value: object) -> None:
    if not is_tensor(value):
        raise TypeError(f"{function}(): argument '{argument}' must be Tensor, not {type(value).__name__}")


def require_tensors(function: str, tensors: Sequence[Tensor]) -> None:
    if not isinstance(tensors, tuple | list):
        raise TypeError(
            f"{function}(): argument 'tensors' must be tuple of Tensors, not {type(tensors).__name__}"
        )
    for position, each in enumerate(tensors):
        if not is_tensor(each):
            raise TypeError(
                f"expected Tensor as element {position} in argument 0, but got {type(each).__name__}"
            )


def tensors_in(value: Any) -> list[Tensor]:
    """The tensors in any nest of sequences, mappings and dataclasses."""
    if dataclasses.is_dataclass(value):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [each for item in value for each in tensors_in(item)]
    return [value] if is_tensor(value) else []
