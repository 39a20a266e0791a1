"""Loss scaling: a larger loss has larger gradients, which then survive the trip through float16."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from edugrad import dtypes
from edugrad._runtime.callers import user_stacklevel
from edugrad.autograd.grad_mode import no_grad
from edugrad.backend import DeviceLike
from edugrad.backend.cuda import device_count
from edugrad.dispatch import is_tensor
from edugrad.errors import quiet
from edugrad.ops.creation import full

if TYPE_CHECKING:
    from edugrad._tensor import Tensor
    from edugrad.optim import Optimizer


class GradScaler:
    """Each step is `scale(loss).backward()`, `step(optimizer)` and `update()`.

    A step whose gradients overflowed is skipped, and the scale shrinks. After `growth_interval` good steps in
    a row, it grows.
    """

    def __init__(
        self,
        device: DeviceLike = "cuda",
        init_scale: float = 2.0**16,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        if enabled and device == "cuda" and not device_count():
            warnings.warn(
                "GradScaler is enabled, but CUDA is not available.  Disabling. "
                'On the CPU, write GradScaler("cpu")',
                stacklevel=user_stacklevel(),
            )
            enabled = False
        if enabled and not growth_factor > 1:
            raise AssertionError(f"The growth factor must be > 1.0, but it is {growth_factor}")
        if enabled and not backoff_factor < 1:
            raise AssertionError(f"The backoff factor must be < 1.0, but it is {backoff_factor}")
        self._enabled, self._scale, self._has_scaled = enabled, _in_float32(init_scale), False
        self._growth_factor, self._backoff_factor = growth_factor, backoff_factor
        self._growth_interval, self._good_steps = growth_interval, 0
        # Since the last `update`, by each optimizer's id.
        self._overflowed: dict[int, bool] = {}  # has an entry once the gradients are unscaled
        self._stepped: set[int] = set()

    def scale(self, outputs: Any) -> Any:
        """A loss times the scale, or each of several."""
        if not self._enabled:
            return outputs
        if is_tensor(outputs):
            self._has_scaled = True
            return outputs * full((), self._scale, dtype=dtypes.float32, device=outputs.device)
        if isinstance(outputs, str) or not isinstance(outputs, Iterable):
            raise ValueError(f"outputs must be a Tensor or an iterable of Tensors, not {outputs!r}")
        scaled = map(self.scale, outputs)
        return type(outputs)(scaled) if isinstance(outputs, list | tuple) else scaled

    def unscale_(self, optimizer: Optimizer) -> None:
        """Divide the gradients by the scale now, so that they can be clipped or read before `step`."""
        if not self._enabled:
            return
        self._require_scaled("unscale_")
        if id(optimizer) in self._stepped:
            raise RuntimeError("unscale_() is being called after step(). Call update() first")
        if id(optimizer) in self._overflowed:
            raise RuntimeError(
                "unscale_() has already been called on this optimizer since the last update()."
            )
        grads = _gradients(optimizer)
        if any(grad.dtype is dtypes.float16 for grad in grads):
            raise ValueError(
                "Attempting to unscale FP16 gradients. They would underflow again: "
                "keep the parameters in float32, and let autocast make the float16 copies"
            )
        self._overflowed[id(optimizer)] = not all(grad.isfinite().all() for grad in grads)
        with no_grad():
            for grad in grads:
                grad.mul_(_in_float32(1 / self._scale) if self._scale else np.inf)

    def step(self, optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any:
        """Unscale the gradients if that is still to do, and call `optimizer.step` if all are finite."""
        if not self._enabled:
            return optimizer.step(*args, **kwargs)
        if "closure" in kwargs:
            raise RuntimeError("Closure use is not currently supported if GradScaler is enabled.")
        self._require_scaled("step")
        if id(optimizer) in self._stepped:
            raise RuntimeError("step() has already been called since the last update().")
        if not _gradients(optimizer):
            raise AssertionError(
                "No inf checks were recorded for this optimizer. None of its parameters has a gradient"
            )
        if id(optimizer) not in self._overflowed:
            self.unscale_(optimizer)
        result = None if self._overflowed[id(optimizer)] else optimizer.step(*args, **kwargs)
        self._stepped.add(id(optimizer))
        return result

    def update(self, new_scale: float | Tensor | None = None) -> None:
        """Choose the next scale. Call it once for each iteration, after every optimizer has stepped."""
        if not self._enabled:
            return
        self._require_scaled("update")
        if new_scale is not None:
            self._scale = _in_float32(new_scale)
        elif not self._overflowed:
            raise AssertionError("No inf checks were recorded prior to update. Call step(optimizer) first")
        elif any(self._overflowed.values()):
            self._scale, self._good_steps = _in_float32(self._scale * self._backoff_factor), 0
        else:
            self._good_steps += 1
            if self._good_steps == self._growth_interval:
                grown = _in_float32(self._scale * self._growth_factor)
                self._scale, self._good_steps = grown if np.isfinite(grown) else self._scale, 0
        self._overflowed, self._stepped = {}, set()

    def _require_scaled(self, action: str) -> None:
        if not self._has_scaled:
            raise AssertionError(
                f"Attempted {action} but _scale is None. Call scaler.scale(loss).backward() first"
            )

    def is_enabled(self) -> bool:
        """A disabled scaler changes nothing, so one training loop serves every precision."""
        return self._enabled

    def get_scale(self) -> float:
        """The present scale, or 1.0 if the scaler is disabled. It falls when a step has been skipped."""
        return self._scale if self._enabled else 1.0

    def get_growth_factor(self) -> float:
        """What the scale is multiplied by after a run of good steps."""
        return self._growth_factor

    def set_growth_factor(self, new_factor: float) -> None:
        """Change what the scale is multiplied by after a run of good steps."""
        self._growth_factor = new_factor

    def get_backoff_factor(self) -> float:
        """What the scale is multiplied by after an overflow."""
        return self._backoff_factor

    def set_backoff_factor(self, new_factor: float) -> None:
        """Change what the scale is multiplied by after an overflow."""
        self._backoff_factor = new_factor

    def get_growth_interval(self) -> int:
        """How many good steps in a row make the scale grow."""
        return self._growth_interval

    def set_growth_interval(self, new_interval: int) -> None:
        """Change how many good steps in a row make the scale grow."""
        self._growth_interval = new_interval

    def state_dict(self) -> dict[str, Any]:
        """The scale, its settings and the count of good steps, under PyTorch's keys. Empty if disabled."""
        if not self._enabled:
            return {}
        return {key: getattr(self, attribute) for key, attribute in _STATE.items()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Go on from a `state_dict()`, ours or PyTorch's. A disabled scaler ignores it."""
        if not self._enabled:
            return
        if not state_dict:
            raise RuntimeError("The source state dict is empty: was it saved from a disabled GradScaler?")
        loaded = {attribute: state_dict[key] for key, attribute in _STATE.items()}
        vars(self).update(loaded, _scale=_in_float32(loaded["_scale"]))


_STATE = {
    "scale": "_scale",
    "growth_factor": "_growth_factor",
    "backoff_factor": "_backoff_factor",
    "growth_interval": "_growth_interval",
    "_growth_tracker": "_good_steps",
}


def _gradients(optimizer: Optimizer) -> list[Tensor]:
    return [p.grad for group in optimizer.param_groups for p in group["params"] if p.grad is not None]


def _in_float32(number: float | Tensor) -> float:
    """The scale multiplies float32 losses, so it has float32's digits and range."""
    return float(quiet().run(np.float32, float(number)))
