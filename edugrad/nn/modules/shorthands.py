"""Methods of Module that are short ways to use its other ones."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar

from edugrad import dtypes

if TYPE_CHECKING:
    from edugrad._tensor import Tensor
    from edugrad.backend import DeviceLike
    from edugrad.nn.modules.module import Module
    from edugrad.nn.parameter import Parameter

AnyModule = TypeVar("AnyModule", bound="Module")


def cpu(module: AnyModule) -> AnyModule:
    """Move the parameters and buffers to main memory. It changes the module itself, and returns it."""
    return module._apply(lambda tensor: tensor.cpu())


def cuda(module: AnyModule, device: DeviceLike | None = None) -> AnyModule:
    """Move the parameters and buffers to a GPU. It changes the module itself, and returns it."""
    return module._apply(lambda tensor: tensor.cuda(device))


def to_float64(module: AnyModule) -> AnyModule:
    """Convert the float parameters and buffers to float64, in the module itself. Inputs must then match."""
    return _cast_floats(module, dtypes.float64)


def to_float16(module: AnyModule) -> AnyModule:
    """Round the float parameters and buffers to float16, in the module itself. Integers stay."""
    return _cast_floats(module, dtypes.float16)


def to_bfloat16(module: AnyModule) -> AnyModule:
    """Round the float parameters and buffers to bfloat16, in the module itself. Integers stay."""
    return _cast_floats(module, dtypes.bfloat16)


def to_float32(module: AnyModule) -> AnyModule:
    """Convert the float parameters and buffers to float32, in the module itself. Integers stay."""
    return _cast_floats(module, dtypes.float32)


def _cast_floats(module: AnyModule, dtype: dtypes.dtype) -> AnyModule:
    """Not through `to`, since a subclass's `to` often takes nothing but a device."""
    return module._apply(lambda tensor: tensor.to(dtype) if tensor.is_floating_point() else tensor)


def to_type(module: AnyModule, dst_type: Any) -> AnyModule:
    """Cast every parameter and buffer of the module itself. Unlike `to`, this casts integer buffers too."""
    return module._apply(lambda tensor: tensor.type(dst_type))


def get_attributes(module: Module) -> dict[str, Any]:
    """What `pickle` and `deepcopy` take. It is a new dict, so an override may drop entries from it."""
    return dict(vars(module))


def set_attributes(module: Module, state: dict[str, Any]) -> None:
    vars(module).update(state)


def get_parameter(module: Module, target: str) -> Parameter:
    """The parameter at a dotted path, such as "body.0.weight". Anything else there is an AttributeError."""
    return _get_entry(module, "_parameters", target)


def get_buffer(module: Module, target: str) -> Tensor:
    """The buffer at a dotted path, such as "norm.running_mean". Anything else there is an AttributeError."""
    return _get_entry(module, "_buffers", target)


def _get_entry(root: Module, registry: str, target: str) -> Any:
    path, _, name = target.rpartition(".")
    module = root.get_submodule(path)
    if name not in getattr(module, registry):
        raise AttributeError(f"{type(module).__name__} has no attribute `{name}` among its {registry[1:]}")
    return getattr(module, registry)[name]
