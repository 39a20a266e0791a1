"""The `autocast` block, and two decorators that fit a custom Function to it."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

from edugrad import dtypes
from edugrad._runtime.callers import user_stacklevel
from edugrad.amp import casting, settings
from edugrad.backend.cuda import device_count
from edugrad.modes import modes, override


def is_autocast_available(device_type: str) -> bool:
    """Whether `autocast` accepts this type of device. It does not say that there is such a device."""
    return settings.checked_type(device_type) != "meta"


class autocast:
    """A block or decorator in which products run in 16 bits, and what needs the range runs in float32.

    It affects tensors on one type of device, in this thread. Put the forward pass and the loss in it, and
    leave `backward()` and the optimizer's step outside.
    """

    def __init__(
        self,
        device_type: str,
        dtype: dtypes.dtype | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        if not is_autocast_available(device_type):
            raise RuntimeError(f"User specified an unsupported autocast device_type '{device_type}'")
        self.device = settings.checked_type(device_type)
        self.fast_dtype = settings.get_autocast_dtype(device_type) if dtype is None else dtypes.checked(dtype)
        if enabled and (obstacle := self._obstacle()):
            warnings.warn(f"{obstacle}. Disabling autocast.", stacklevel=user_stacklevel())
            enabled = False
        self._enabled = bool(enabled)
        self._cache_enabled = modes.autocast_cache_enabled if cache_enabled is None else cache_enabled
        self._exits: list[ExitStack] = []

    def _obstacle(self) -> str | None:
        if self.device == "cuda" and not device_count():
            return "CUDA is not available"
        if self.device == "cpu" and self.fast_dtype not in (dtypes.bfloat16, dtypes.float16):
            return "In CPU autocast, but the target dtype is not supported: it must be bfloat16 or float16"
        return None

    def _block(self) -> Any:
        others = {device: dtype for device, dtype in modes.autocast.items() if device != self.device}
        own = {self.device: self.fast_dtype}
        return override(
            autocast=others | own if self._enabled else others,
            autocast_dtypes={**modes.autocast_dtypes, **own},
            autocast_cache_enabled=self._cache_enabled,
            autocast_cache={} if modes.autocast_cache is None else modes.autocast_cache,
        )

    def __enter__(self) -> Self:
        self._exits.append(ExitStack())
        self._exits[-1].enter_context(self._block())
        return self

    def __exit__(self, *exception: object) -> None:
        self._exits.pop().close()

    def __call__(self, func: Callable[..., Any]) -> Callable[..., Any]:
        if not callable(func):
            raise TypeError(f"autocast()(func) requires a callable, but got {type(func).__name__}")

        @functools.wraps(func)
        def decorated(*args: Any, **kwargs: Any) -> Any:
            with self._block():  # not `with self`, since threads may share `func`
                return func(*args, **kwargs)

        return decorated


def custom_fwd(
    fwd: Callable[..., Any] | None = None, *, device_type: str, cast_inputs: dtypes.dtype | None = None
) -> Callable[..., Any]:
    """Decorates a Function's `forward`, to note autocast's state for `custom_bwd`.

    With `cast_inputs`, a call under autocast has its floats cast to that dtype, and runs with autocast off.
    """
    device = settings.checked_type(device_type)
    if fwd is None:
        return functools.partial(custom_fwd, device_type=device, cast_inputs=cast_inputs)

    @functools.wraps(fwd)
    def decorated(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        enabled = settings.is_autocast_enabled(device)
        ctx._dtype = settings.get_autocast_dtype(device)
        ctx._fwd_used_autocast = enabled and cast_inputs is None
        if not enabled or cast_inputs is None:
            return fwd(ctx, *args, **kwargs)
        with autocast(device, enabled=False, cache_enabled=False):
            args, kwargs = casting.cast((args, kwargs), cast_inputs, device)
            return fwd(ctx, *args, **kwargs)

    return decorated


def custom_bwd(bwd: Callable[..., Any] | None = None, *, device_type: str) -> Callable[..., Any]:
    """Decorates a Function's `backward`, which then runs with autocast as its `forward` had it."""
    device = settings.checked_type(device_type)
    if bwd is None:
        return functools.partial(custom_bwd, device_type=device)

    @functools.wraps(bwd)
    def decorated(ctx: Any, *grads: Any) -> Any:
        if not hasattr(ctx, "_fwd_used_autocast"):
            raise AttributeError("custom_bwd needs the Function's forward to be decorated with custom_fwd")
        with autocast(device, ctx._dtype, ctx._fwd_used_autocast):
            return bwd(ctx, *grads)

    return decorated
