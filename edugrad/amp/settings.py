"""Reading and changing this thread's autocast settings. `autocast` does it for the length of a block."""

from __future__ import annotations

from edugrad import backend, dtypes
from edugrad.modes import modes


def checked_type(device_type: str) -> str:
    """The type in a name such as "cuda:0"."""
    if not isinstance(device_type, str):
        raise ValueError(
            f"Expected `device_type` of type `str`, got: `{type(device_type)}`. Pass device.type"
        )
    return backend.device(device_type).type


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    """Whether autocast is on for a type of device. With no argument it answers for CUDA, not for any."""
    return checked_type(device_type) in modes.autocast


def set_autocast_enabled(device_type: str | bool, enabled: bool | None = None) -> None:
    """Switch autocast on or off, with no block. A lone flag is for CUDA."""
    if isinstance(device_type, bool):
        return set_autocast_enabled("cuda", device_type)
    if not isinstance(enabled, bool):
        raise TypeError(f"set_autocast_enabled(): argument 'enabled' must be bool, not {enabled!r}")
    device = checked_type(device_type)
    others = {each: dtype for each, dtype in modes.autocast.items() if each != device}
    modes.autocast = {**others, device: get_autocast_dtype(device)} if enabled else others


def get_autocast_dtype(device_type: str) -> dtypes.dtype:
    """The dtype to which autocast lowers: at first bfloat16 on the CPU, and float16 elsewhere."""
    device = checked_type(device_type)
    default = dtypes.bfloat16 if device == "cpu" else dtypes.float16
    return modes.autocast.get(device) or modes.autocast_dtypes.get(device, default)


def set_autocast_dtype(device_type: str, dtype: dtypes.dtype) -> None:
    """Choose the dtype to which autocast lowers. This does not switch it on."""
    chosen = {checked_type(device_type): dtypes.checked(dtype)}
    modes.autocast_dtypes = {**modes.autocast_dtypes, **chosen}
    if is_autocast_enabled(device_type):
        modes.autocast = {**modes.autocast, **chosen}


def is_autocast_cache_enabled() -> bool:
    """Whether a weight that is used twice in one `autocast` block is cast only once."""
    return modes.autocast_cache_enabled


def set_autocast_cache_enabled(enabled: bool) -> None:
    """Choose whether casts of weights are kept until the outermost `autocast` block ends."""
    modes.autocast_cache_enabled = enabled


def clear_autocast_cache() -> None:
    """Forget the casts of weights, so that a change to a weight is seen inside the same block."""
    if modes.autocast_cache is not None:
        modes.autocast_cache.clear()
