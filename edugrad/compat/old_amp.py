"""The older spellings of mixed precision, which name their device: `cuda.amp`, `cpu.amp` and some getters."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from types import ModuleType
from typing import Any

from edugrad import amp, dtypes
from edugrad._runtime.callers import user_stacklevel
from edugrad.amp import settings
from edugrad.compat import paths


def _deprecated(old: str, new: str, category: type[Warning] = FutureWarning) -> None:
    warnings.warn(f"`{old}` is deprecated. Please use `{new}` instead.", category, user_stacklevel())


class CudaAutocast(amp.autocast):
    """Deprecated: write `autocast("cuda")`."""

    def __init__(
        self, enabled: bool = True, dtype: dtypes.dtype = dtypes.float16, cache_enabled: bool = True
    ) -> None:
        _deprecated("torch.cuda.amp.autocast(args...)", "torch.amp.autocast('cuda', args...)")
        super().__init__("cuda", dtype, enabled, cache_enabled)


class CpuAutocast(amp.autocast):
    """Deprecated: write `autocast("cpu")`."""

    def __init__(
        self, enabled: bool = True, dtype: dtypes.dtype = dtypes.bfloat16, cache_enabled: bool = True
    ) -> None:
        _deprecated("torch.cpu.amp.autocast(args...)", "torch.amp.autocast('cpu', args...)")
        super().__init__("cpu", dtype, enabled, cache_enabled)


class CudaGradScaler(amp.GradScaler):
    """Deprecated: write `GradScaler("cuda")`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        _deprecated("torch.cuda.amp.GradScaler(args...)", "torch.amp.GradScaler('cuda', args...)")
        super().__init__("cuda", *args, **kwargs)


class CpuGradScaler(amp.GradScaler):
    """Deprecated: write `GradScaler("cpu")`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        _deprecated("torch.cpu.amp.GradScaler(args...)", "torch.amp.GradScaler('cpu', args...)")
        super().__init__("cpu", *args, **kwargs)


def custom_fwd(
    fwd: Callable[..., Any] | None = None, *, cast_inputs: dtypes.dtype | None = None
) -> Callable[..., Any]:
    """Deprecated: write `amp.custom_fwd(device_type="cuda")`."""
    _deprecated("torch.cuda.amp.custom_fwd(args...)", "torch.amp.custom_fwd(args..., device_type='cuda')")
    return amp.custom_fwd(fwd, device_type="cuda", cast_inputs=cast_inputs)


def custom_bwd(bwd: Callable[..., Any]) -> Callable[..., Any]:
    """Deprecated: write `amp.custom_bwd(device_type="cuda")`."""
    _deprecated("torch.cuda.amp.custom_bwd(args...)", "torch.amp.custom_bwd(args..., device_type='cuda')")
    return amp.custom_bwd(bwd, device_type="cuda")


def is_autocast_cpu_enabled() -> bool:
    """Deprecated: write `is_autocast_enabled("cpu")`."""
    _deprecated("torch.is_autocast_cpu_enabled()", "torch.is_autocast_enabled('cpu')", DeprecationWarning)
    return settings.is_autocast_enabled("cpu")


def get_autocast_cpu_dtype() -> dtypes.dtype:
    """Deprecated: write `get_autocast_dtype("cpu")`."""
    _deprecated("torch.get_autocast_cpu_dtype()", "torch.get_autocast_dtype('cpu')", DeprecationWarning)
    return settings.get_autocast_dtype("cpu")


def get_autocast_gpu_dtype() -> dtypes.dtype:
    """Deprecated: write `get_autocast_dtype("cuda")`."""
    _deprecated("torch.get_autocast_gpu_dtype()", "torch.get_autocast_dtype('cuda')", DeprecationWarning)
    return settings.get_autocast_dtype("cuda")


def register() -> None:
    decorators = {"custom_fwd": custom_fwd, "custom_bwd": custom_bwd}
    _offer("cuda", {"autocast": CudaAutocast, **decorators}, {"GradScaler": CudaGradScaler})
    _offer("cpu", {"autocast": CpuAutocast}, {"GradScaler": CpuGradScaler})


def _offer(device: str, autocast_mode: dict[str, Any], grad_scaler: dict[str, Any]) -> None:
    package: ModuleType = paths.module_at(f"edugrad.{device}.amp")
    for file, names in {"autocast_mode": autocast_mode, "grad_scaler": grad_scaler}.items():
        vars(paths.module_at(f"{package.__name__}.{file}")).update(names)
        vars(package).update(names)
