"""Schedules that are made of others."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from edugrad.optim.lr_scheduler.base import LRScheduler, current_rates
from edugrad.optim.lr_scheduler.plateau import ReduceLROnPlateau
from edugrad.optim.optimizer import Optimizer


class _Combined(LRScheduler):
    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None) -> None:
        name = type(self).__name__
        if not schedulers:
            raise ValueError(f"{name} expects at least one scheduler, but got none")
        for number, scheduler in enumerate(schedulers):
            if not hasattr(scheduler, "optimizer"):
                raise TypeError(
                    f"{name} expects schedulers, but entry {number} is {type(scheduler).__name__}"
                )
            if isinstance(scheduler, ReduceLROnPlateau):
                raise ValueError(f"{name} does not support `ReduceLROnPlateau`, whose step needs a metric")
            if scheduler.optimizer is not (optimizer or schedulers[0].optimizer):
                raise ValueError(
                    f"{name} expects all schedulers to belong to the same optimizer, "
                    f"but entry {number} has another"
                )
        self._schedulers, self.optimizer = schedulers, schedulers[0].optimizer
        self._last_lr = current_rates(self.optimizer)

    def state_dict(self) -> dict[str, Any]:
        """Its own progress, and the state of each of its schedulers."""
        return {**super().state_dict(), "_schedulers": [each.state_dict() for each in self._schedulers]}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict({**state_dict, "_schedulers": self._schedulers})
        for scheduler, saved in zip(self._schedulers, state_dict["_schedulers"], strict=True):
            scheduler.load_state_dict(saved)


class ChainedScheduler(_Combined):
    """Steps all of its schedulers each time, so that their factors multiply."""

    def __init__(self, schedulers: Sequence[LRScheduler], optimizer: Optimizer | None = None) -> None:
        super().__init__(schedulers, optimizer)

    def step(self) -> None:  # type: ignore[override]
        """Step each scheduler, in order."""
        for scheduler in self._schedulers:
            scheduler.step()
        self._last_lr = current_rates(self.optimizer)


class SequentialLR(_Combined):
    """One scheduler after another, such as a warm-up and then a decay. The next begins at each milestone."""

    def __init__(
        self,
        optimizer: Optimizer,
        schedulers: Sequence[LRScheduler],
        milestones: Sequence[int],
        last_epoch: int = -1,
    ) -> None:
        super().__init__(schedulers, optimizer)
        if len(milestones) != len(schedulers) - 1:
            raise ValueError(
                "Sequential Schedulers expects number of schedulers provided to be one more than the number "
                f"of milestone points, but got {len(schedulers)} and {len(milestones)}"
            )
        self._milestones, self.last_epoch = milestones, last_epoch + 1
        # Each scheduler took its first step when it was made. Only the first of them should have.
        for group in optimizer.param_groups:
            group["lr"] = group["initial_lr"]
        take_back_a_step(self)
        first = self._scheduler_at(0)
        first._initial_step()
        self._last_lr = first.get_last_lr()

    def _scheduler_at(self, epoch: int) -> LRScheduler:
        return self._schedulers[sum(milestone <= epoch for milestone in self._milestones)]

    def step(self) -> None:  # type: ignore[override]
        """Step the scheduler whose turn it is. At a milestone, the next starts from the first rates."""
        self.last_epoch += 1
        scheduler = self._scheduler_at(self.last_epoch)
        if self.last_epoch in self._milestones:
            scheduler._update_lr(0)
        else:
            scheduler.step()
        self._last_lr = scheduler.get_last_lr()


def take_back_a_step(scheduler: LRScheduler) -> None:
    if isinstance(scheduler, _Combined):
        for each in scheduler._schedulers:
            take_back_a_step(each)
    else:
        scheduler.last_epoch -= 1
