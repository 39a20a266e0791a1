"""Autocast's step of dispatch: cast a function's arguments by its rule, and call it.

The step stands in front of the public functions, and not in `dispatch.call`. `mm` refuses mixed dtypes before
it gets there, and `linear` never gets there at all: only its parts do.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING, Any

from edugrad import dtypes
from edugrad.amp.rules import RULES, Rule, rule_for
from edugrad.dispatch import is_tensor
from edugrad.modes import modes, override
from edugrad.ops.arguments import tensors_in

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


def call_with_casts(name: str, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """While autocast is on, every function that has a rule is called through here."""
    device = device_type_of(args, kwargs)
    rule = rule_for(name, device, args, kwargs) if device in modes.autocast else None
    if rule is None:
        return function(*args, **kwargs)
    dtype = dtype_for(rule, device, args, kwargs)
    if dtype is not None:
        args, kwargs = cast(args, dtype, device), cast(kwargs, dtype, device)
    with override(autocast={}):  # the parts of a composite are not cast again
        return function(*args, **kwargs)


def device_type_of(*arguments: Any) -> str:
    """A 0-d CPU tensor may join a call on any device, so it does not decide."""
    return next((x.device.type for x in tensors_in(arguments) if x.device.type != "cpu"), "cpu")


def dtype_for(rule: Rule, device: str, args: Any, kwargs: dict[str, Any]) -> dtypes.dtype | None:
    """None leaves the arguments alone, as when the caller has chosen a dtype with `dtype=` or `out=`."""
    if rule is Rule.REFUSE:
        raise RuntimeError(
            "binary_cross_entropy and BCELoss are unsafe to autocast: their gradients can be too large for "
            "float16. Leave out the sigmoid, and use binary_cross_entropy_with_logits or BCEWithLogitsLoss"
        )
    chosen = any(isinstance(each, dtypes.dtype) for each in (*args, *kwargs.values()))
    if rule is Rule.AS_GIVEN or chosen or kwargs.get("out") is not None:
        return None
    if rule is Rule.WIDEST:
        found = {x.dtype for x in tensors_in((args, kwargs)) if is_castable(x, device)}
        return dtypes.float32 if len(found) > 1 else None
    return modes.autocast[device] if rule is Rule.LOWER else dtypes.float32


def is_castable(tensor: Tensor, device: str) -> bool:
    """Whoever asked for float64 meant it."""
    return tensor.is_floating_point() and tensor.dtype is not dtypes.float64 and tensor.device.type == device


def cast(value: Any, dtype: dtypes.dtype, device: str) -> Any:
    """Cast the floats on one type of device, in any nest of tuples, lists and dicts."""
    if isinstance(value, dict):
        return {key: cast(each, dtype, device) for key, each in value.items()}
    if type(value) in (tuple, list):
        # PyTorch casts the last first, which decides the order of their nodes in the backward pass.
        return type(value)([cast(each, dtype, device) for each in value[::-1]][::-1])
    if not is_tensor(value) or value.dtype is dtype or not is_castable(value, device):
        return value
    return _cast_once(value, dtype) if _is_weight(value) else value.to(dtype)


def lowered(value: Any) -> Any:
    """`value` in autocast's 16-bit dtype, if autocast is on for its device."""
    device = device_type_of(value)
    return cast(value, modes.autocast[device], device) if device in modes.autocast else value


def _is_weight(tensor: Tensor) -> bool:
    return tensor.requires_grad and tensor.is_leaf and tensor._base is None and tensor.dtype is dtypes.float32


def _cast_once(weight: Tensor, dtype: dtypes.dtype) -> Tensor:
    """The copy serves until the outermost block ends. As in PyTorch, even if the weight changes."""
    cache = modes.autocast_cache
    if cache is None or not modes.autocast_cache_enabled or modes.inference:
        return weight.to(dtype)
    key = id(weight), dtype
    if key not in cache:
        with override(grad_enabled=True):  # a later use may want a gradient, even if this one does not
            cache[key] = weight, weight.to(dtype)  # holding the weight keeps its id its own
    return cache[key][1]


def install(package: ModuleType) -> None:
    """Put the step in front of each public function and method that has a rule, under all its names."""
    everywhere = [package, package.nn.functional, package.Tensor]
    with_step: dict[int, Callable[..., Any]] = {}
    for name in {name: None for table in RULES.values() for name in table}:
        place, _, attribute = name.rpartition(".")
        for owner in [getattr(package, place)] if place else everywhere:
            if attribute in vars(owner):
                with_step.setdefault(id(vars(owner)[attribute]), _with_step(name, owner, attribute))
    for owner in (*everywhere, package.linalg):
        for attribute, function in list(vars(owner).items()):
            if id(function) in with_step:
                setattr(owner, attribute, with_step[id(function)])


def _with_step(name: str, owner: Any, attribute: str) -> Callable[..., Any]:
    function = getattr(owner, attribute)

    @functools.wraps(function)
    def autocasting(*args: Any, **kwargs: Any) -> Any:
        if modes.autocast:
            return call_with_casts(name, function, args, kwargs)
        return function(*args, **kwargs)

    # Pickle finds a function by these two names.
    is_method = isinstance(owner, type)
    autocasting.__module__ = owner.__module__ if is_method else owner.__name__
    autocasting.__qualname__ = f"{owner.__name__}.{attribute}" if is_method else attribute
    return autocasting
