"""The two places at which PyTorch can be watched: above autograd, and just above the kernels."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes, _get_current_dispatch_mode

from edugrad.viz.readers.full_api import READS, Operation
from edugrad.viz.readers.library import tensors_in

BOOKKEEPING = ("detach", "lift_fresh")  # autograd and `torch.tensor` call these for themselves


class _Reading(threading.local):
    depth = 0


_reading = _Reading()


@contextmanager
def unwatched() -> Iterator[None]:
    """The operators that a reader runs are no part of the program that it is watching."""
    _reading.depth += 1
    try:
        with _disable_current_modes() if _get_current_dispatch_mode() else nullcontext():
            yield
    finally:
        _reading.depth -= 1


class OperatorMode(TorchDispatchMode):
    def __init__(self, seen: Callable[[Operation], None]) -> None:
        super().__init__()
        self.seen = seen

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # or the first operator would spend seconds on importing the compiler

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        name = func.overloadpacket.__name__
        # An operator that writes to a list of tensors, such as an optimizer's `_foreach_add_`, returns None.
        outputs = tensors_in(args[:1] if result is None and name.endswith("_") else result)
        if not _reading.depth and name not in BOOKKEEPING and outputs:
            inputs, options = _sorted_arguments(func, args, kwargs or {})
            in_place = bool(inputs) and outputs[0] is inputs[0]
            facts = name, inputs, options, outputs, func.is_view or name == "_unsafe_view", in_place
            recording = torch.is_grad_enabled()
            with unwatched():
                self.seen(Operation(*facts, recording, promoted=lambda: _promoted(func, inputs, outputs[0])))
        return result


class CallMode(TorchFunctionMode):
    def __init__(self, seen: Callable[[Operation], None]) -> None:
        super().__init__()
        self.seen = seen

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        name = getattr(func, "__name__", "")
        if name == "__get__":  # a property, such as `data`
            name = getattr(func.__self__, "__name__", "")
        outputs = [args[0]] if name == "__setitem__" else tensors_in(result)
        if not _reading.depth and (outputs or name in READS):
            inputs = tensors_in([args, list((kwargs or {}).values())])
            with unwatched():
                self.seen(Operation(name, inputs, {}, outputs, grad_enabled=torch.is_grad_enabled()))
        return result


def _sorted_arguments(func: Any, args: Any, kwargs: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """The operands, which are tensors or numbers in a tensor's place, and the settings by name."""
    inputs, options = [], {}
    for parameter, value in zip(func._schema.arguments, args):
        if parameter.name in ("self", "other") and isinstance(value, int | float):
            inputs.append(value)
        elif tensors := tensors_in(value):
            inputs += tensors
        elif value is not None:
            options[parameter.name] = value
    for name, value in kwargs.items():
        if tensors := tensors_in(value):
            inputs += tensors
        elif name not in ("layout", "pin_memory"):
            options[name] = value
    return inputs, options


def _promoted(func: Any, inputs: list[Any], output: Any) -> str | None:
    """PyTorch promotes inside its pointwise kernels."""
    if torch.Tag.pointwise not in func.tags:
        return None
    is_selection = func.overloadpacket.__name__.startswith(("where", "masked_fill"))
    given = [x.dtype for x in tensors_in(inputs) if not (is_selection and x.dtype == torch.bool)]
    dtype = output.dtype
    if dtype == torch.bool:  # a comparison
        dtype = torch.result_type(*inputs) if len(inputs) == 2 else given[0] if given else dtype
    return None if all(each == dtype for each in given) else str(dtype).removeprefix("torch.")
