"""What every scheduler shares: a count of steps, and the writing of rates into the optimizer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from edugrad.optim.optimizer import Optimizer


class LRScheduler:
    """A subclass writes `get_lr`. `last_epoch` counts the calls of `step`, whatever you take them to mean."""

    # Schedulers that were written for PyTorch read these two.
    _is_initial = False
    _get_lr_called_within_step = False

    def __init__(self, optimizer: Optimizer, last_epoch: int = -1) -> None:
        require_optimizer(optimizer)
        for number, group in enumerate(optimizer.param_groups):
            if last_epoch != -1 and "initial_lr" not in group:
                raise KeyError(f"param 'initial_lr' is not specified in param_groups[{number}] when resuming")
            group.setdefault("initial_lr", group["lr"])
        self.optimizer = optimizer
        self.base_lrs: list[float] = [group["initial_lr"] for group in optimizer.param_groups]
        self.last_epoch = last_epoch
        self._initial_step()

    def _initial_step(self) -> None:
        self._step_count, self._is_initial = 0, True
        self.step()
        self._is_initial = False

    def get_lr(self) -> list[float]:
        """The next rate for each group, for `step` to set. To read the present ones, use `get_last_lr`.

        Working from the current rates, not the first ones, lets several schedulers share an optimizer.
        """
        raise NotImplementedError

    def step(self, epoch: int | None = None) -> None:
        """Move the schedule on by one, or to `epoch`, and set the rates. It does not step the optimizer."""
        self._step_count += 1
        self._update_lr(epoch)

    def _update_lr(self, epoch: int | None = None) -> None:
        """After a jump the current rates say nothing, so it prefers a formula that needs none."""
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        self._set_rates(self.get_lr if epoch is None else getattr(self, "_get_closed_form_lr", self.get_lr))

    def _set_rates(self, rule: Callable[[], Iterable[float]]) -> None:
        self._get_lr_called_within_step = True
        for group, lr in zip(self.optimizer.param_groups, rule()):
            group["lr"] = lr
        self._get_lr_called_within_step = False
        self._last_lr = current_rates(self.optimizer)

    def get_last_lr(self) -> list[float]:
        """The rates that this scheduler set last, in a list with one for each group."""
        return self._last_lr

    def state_dict(self) -> dict[str, Any]:
        """The schedule's settings and progress. The optimizer is left out."""
        return {name: value for name, value in vars(self).items() if name != "optimizer"}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Take over saved progress. The rates themselves come back with the optimizer's own state."""
        vars(self).update(state_dict)


def require_optimizer(optimizer: object) -> None:
    if not isinstance(optimizer, Optimizer):
        raise TypeError(f"{type(optimizer).__name__} is not an Optimizer")


def current_rates(optimizer: Optimizer) -> list[float]:
    return [group["lr"] for group in optimizer.param_groups]


def for_each_group(optimizer: Optimizer, name: str, value: Any) -> list[Any]:
    """A setting that was given either once or for each group."""
    groups = len(optimizer.param_groups)
    values = list(value) if isinstance(value, Sequence) else [value] * groups
    if len(values) != groups:
        raise ValueError(
            f"Expected {groups} {name}, but got {len(values)}: the optimizer has {groups} groups"
        )
    return values
