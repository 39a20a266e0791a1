"""A module's state as a flat dict of tensors, and back."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from edugrad._tensor import Tensor
from edugrad.autograd.grad_mode import no_grad
from edugrad.errors import advice, refuse_unsupported

if TYPE_CHECKING:
    from edugrad.nn.modules.module import Module


class IncompatibleKeys(NamedTuple):
    """What `load_state_dict` returns: the module's keys that were not given, and given keys that it lacks."""

    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not self.missing_keys and not self.unexpected_keys:
            return "<All keys matched successfully>"
        return f"_IncompatibleKeys(missing_keys={self.missing_keys}, unexpected_keys={self.unexpected_keys})"


def own_state(module: Module, prefix: str = "") -> Iterator[tuple[str, Tensor]]:
    """One module's parameters, and then its persistent buffers."""
    for name, tensor in (*module._parameters.items(), *module._buffers.items()):
        if tensor is not None and name not in module._non_persistent_buffers_set:
            yield prefix + name, tensor


def named_state(module: Module, prefix: str = "") -> Iterator[tuple[str, Tensor]]:
    """Parameters, then persistent buffers, then the children's. A tied tensor comes under each name."""
    yield from own_state(module, prefix)
    for name, child in module._modules.items():
        if child is not None:
            yield from named_state(child, f"{prefix}{name}.")


def state_dict(module: Module, destination: Any = None, prefix: str = "", keep_vars: bool = False) -> Any:
    """Parameters and buffers by dotted path. They are not copies, and change as the module trains."""
    if destination is None:
        destination = OrderedDict()
        vars(destination)["_metadata"] = OrderedDict()
    if hasattr(destination, "_metadata"):  # by this, a later version of a layer knows an older checkpoint
        destination._metadata[prefix[:-1]] = {"version": module._version}
    module._save_to_state_dict(destination, prefix, keep_vars)
    for name, child in module._modules.items():
        if child is not None:
            child.state_dict(destination=destination, prefix=f"{prefix}{name}.", keep_vars=keep_vars)
    return destination


def load_state_dict(
    module: Module, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
) -> IncompatibleKeys:
    """Copy values into the tensors that the module already has. If anything is wrong, nothing is changed."""
    refuse_unsupported("load_state_dict", assign=assign)
    if not isinstance(state_dict, Mapping):
        raise TypeError(f"Expected state_dict to be dict-like, got {type(state_dict)}.")
    own = dict(named_state(module))
    keys = IncompatibleKeys(
        [key for key in own if key not in state_dict], [key for key in state_dict if key not in own]
    )
    check_fit(module, own, state_dict, keys if strict else IncompatibleKeys([], []))
    with no_grad():
        for key, tensor in own.items():
            if key in state_dict:
                tensor.copy_(state_dict[key])
    return keys


def check_fit(
    module: Module, own: dict[str, Tensor], given: Mapping[str, Any], keys: IncompatibleKeys
) -> None:
    """Raise one RuntimeError that lists `keys`, and each given value that is no tensor of the right shape."""
    misfits = [misfit(key, tensor, given.get(key, tensor)) for key, tensor in own.items()]
    refuse_problems(module, keys, [problem for problem in misfits if problem])


def misfit(key: str, tensor: Tensor, value: Any) -> str | None:
    """Why `value` cannot be loaded into `tensor`, or None if it can."""
    if not isinstance(value, Tensor):
        return f'While copying the parameter named "{key}", expected Tensor but received {type(value)}'
    if value.shape != tensor.shape:
        return (
            f"size mismatch for {key}: copying a param with shape {value.shape} from checkpoint, "
            f"the shape in current model is {tensor.shape}."
        )
    return None


def refuse_problems(module: Module, keys: IncompatibleKeys, others: list[str]) -> None:
    problems = [
        f"{kind} key(s) in state_dict: " + ", ".join(f'"{key}"' for key in found) + "."
        for kind, found in zip(("Missing", "Unexpected"), keys)
        if found
    ]
    if problems or others:
        raise RuntimeError(
            "\n\t".join([f"Error(s) in loading state_dict for {type(module).__name__}:", *problems, *others])
            + advice("Keys are attribute paths, so the model must be built as the saved one was.", 8)
        )
