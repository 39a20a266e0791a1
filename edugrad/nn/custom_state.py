"""The methods through which a subclass changes how it is saved and loaded, and the walk that calls them."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from edugrad.autograd.grad_mode import no_grad
from edugrad.errors import refuse_unsupported
from edugrad.nn import state
from edugrad.nn.state import IncompatibleKeys

if TYPE_CHECKING:
    from edugrad.nn.modules.module import Module

EXTRA = "_extra_state"  # the end of the key under which `get_extra_state`'s value is saved


def get_extra_state(module: Module) -> Any:
    """Override this to put one more value, which need not be a tensor, in the module's state dict."""
    raise RuntimeError(f"{type(module).__name__} has no extra state: a subclass defines get_extra_state()")


def set_extra_state(module: Module, state: Any) -> None:
    """Override this to take back, during `load_state_dict`, what `get_extra_state` returned."""
    raise RuntimeError(f"{type(module).__name__} has no extra state: a subclass defines set_extra_state()")


def save_own(module: Module, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
    """Write this module's entries, and not its children's."""
    for key, tensor in state.own_state(module, prefix):
        destination[key] = tensor if keep_vars else tensor.detach()
    if type(module).get_extra_state is not get_extra_state:
        destination[prefix + EXTRA] = module.get_extra_state()


def load_own(
    module: Module,
    state_dict: dict[str, Any],
    prefix: str,
    local_metadata: dict[str, Any],
    strict: bool,
    missing_keys: list[str],
    unexpected_keys: list[str],
    error_msgs: list[str],
) -> None:
    """Read this module's entries, and not its children's. Whatever is wrong goes into the three lists."""
    module._upgrade_state(state_dict, prefix, local_metadata.get("version"))
    own = dict(state.own_state(module, prefix))
    for key, tensor in own.items():
        if problem := state.misfit(key, tensor, state_dict.get(key, tensor)):
            error_msgs.append(problem)
        elif key in state_dict:
            with no_grad():
                tensor.copy_(state_dict[key])
    expected = list(own)
    if type(module).set_extra_state is not set_extra_state:
        expected.append(prefix + EXTRA)
        if prefix + EXTRA in state_dict:
            module.set_extra_state(state_dict[prefix + EXTRA])
    if strict:
        children = tuple(f"{prefix}{name}." for name, child in module._modules.items() if child is not None)
        unclaimed = [key for key in state_dict if key not in expected and not key.startswith(children)]
        missing_keys += [key for key in expected if key not in state_dict]
        unexpected_keys += [key for key in unclaimed if key.startswith(prefix)]


def upgrade_nothing(module: Module, state_dict: dict[str, Any], prefix: str, version: int | None) -> None:
    """A layer that has gained an entry since `version`, its `_version` when it was saved, adds it here."""


def load(
    module: Module, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
) -> IncompatibleKeys:
    """Copy values into the tensors that the module already has, and return the keys that did not match.

    If anything is wrong, nothing is changed. The exception is a tree in which some module loads itself, with
    `_load_from_state_dict` or `set_extra_state`: what that will accept cannot be known beforehand.
    """
    if not isinstance(state_dict, Mapping):
        raise TypeError(f"Expected state_dict to be dict-like, got {type(state_dict)}.")
    given, metadata = dict(state_dict), copy.deepcopy(getattr(state_dict, "_metadata", None) or {})
    if any(_loads_itself(each) for _, each in _prefixes(module)):
        refuse_unsupported("load_state_dict", assign=assign)
        keys, problems = IncompatibleKeys([], []), list[str]()
        _load_each(module, given, "", metadata, keys, problems)
        state.refuse_problems(module, keys if strict else IncompatibleKeys([], []), problems)
        return keys
    for prefix, each in _prefixes(module):
        each._upgrade_state(given, prefix, metadata.get(prefix[:-1], {}).get("version"))
    return state.load_state_dict(module, given, strict, assign)


def _prefixes(module: Module, prefix: str = "") -> Iterator[tuple[str, Module]]:
    """Not `named_modules`, whose override may hide a child that is saved all the same."""
    yield prefix, module
    for name, child in module._modules.items():
        if child is not None:
            yield from _prefixes(child, f"{prefix}{name}.")


def _loads_itself(module: Module) -> bool:
    loader = getattr(module._load_from_state_dict, "__func__", None)
    return loader is not load_own or type(module).set_extra_state is not set_extra_state


def _load_each(
    module: Module,
    given: dict[str, Any],
    prefix: str,
    metadata: dict[str, Any],
    keys: IncompatibleKeys,
    problems: list[str],
) -> None:
    """Parents come first, so that one can rename its children's entries before they look for them."""
    module._load_from_state_dict(given, prefix, metadata.get(prefix[:-1], {}), True, *keys, problems)
    for name, child in module._modules.items():
        if child is not None:
            below = f"{prefix}{name}."
            share = {key: value for key, value in given.items() if key.startswith(below)}
            _load_each(child, share, below, metadata, keys, problems)
