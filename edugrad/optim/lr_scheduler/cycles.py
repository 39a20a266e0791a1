"""Schedules in which the rate rises as well as falls."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from edugrad.optim.lr_scheduler.base import LRScheduler, for_each_group, require_optimizer
from edugrad.optim.lr_scheduler.formulas import half_cosine
from edugrad.optim.optimizer import Group, Optimizer


class CosineAnnealingWarmRestarts(LRScheduler):
    """Follow half a cosine down in `T_0` steps, and jump back up (Loshchilov and Hutter, 2017).

    Each descent is `T_mult` times as long as the one before.
    """

    def __init__(
        self, optimizer: Optimizer, T_0: int, T_mult: int = 1, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        require_counts(T_0=T_0, T_mult=T_mult)
        self.T_0, self.T_i, self.T_mult, self.eta_min = T_0, T_0, T_mult, eta_min
        self.T_cur: float = last_epoch  # how far this descent, whose length is `T_i`, has come
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        height = half_cosine(self.T_cur / self.T_i)
        return [self.eta_min + (base - self.eta_min) * height for base in self.base_lrs]

    def step(self, epoch: float | None = None) -> None:
        """Move on by one, or to `epoch`, which may be a fraction, such as `epoch + batch / batches`."""
        if epoch is None and self.last_epoch >= 0:
            self.last_epoch, self.T_cur = self.last_epoch + 1, self.T_cur + 1
            if self.T_cur >= self.T_i:
                self.T_cur, self.T_i = self.T_cur % self.T_i, self.T_i * self.T_mult
        else:
            self._jump_to(epoch or 0)
        self._set_rates(self.get_lr)

    def _jump_to(self, epoch: float) -> None:
        if epoch < 0:
            raise ValueError(f"Expected non-negative epoch, but got {epoch}")
        self.last_epoch, self.T_i = int(epoch), self.T_0
        self.T_cur = epoch % self.T_0 if self.T_mult == 1 else epoch
        while self.T_cur >= self.T_i:
            self.T_cur, self.T_i = self.T_cur - self.T_i, self.T_i * self.T_mult


class OneCycleLR(LRScheduler):
    """Rise to `max_lr` and then fall far below the start, while momentum does the reverse (Smith, 2018).

    Step it after every batch. It ignores the optimizer's own `lr`, and starts at `max_lr / div_factor`.
    """

    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: float | Sequence[float],
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: float | Sequence[float] = 0.85,
        max_momentum: float | Sequence[float] = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        require_optimizer(optimizer)
        if total_steps is None:
            if epochs is None or steps_per_epoch is None:
                raise ValueError("You must define either total_steps OR (epochs AND steps_per_epoch)")
            require_counts(epochs=epochs, steps_per_epoch=steps_per_epoch)
            total_steps = epochs * steps_per_epoch
        require_counts(total_steps=total_steps)
        if not 0 <= pct_start <= 1:
            raise ValueError(f"Expected float between 0 and 1 pct_start, but got {pct_start}")
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(f"anneal_strategy must be one of 'cos' or 'linear', but got {anneal_strategy!r}")
        self.total_steps, self._anneal_func_type = total_steps, anneal_strategy
        self._schedule_phases = phases(total_steps, pct_start * total_steps - 1, three_phase)
        self.cycle_momentum, self.use_beta1 = cycle_momentum, "betas" in optimizer.defaults
        if cycle_momentum and not (self.use_beta1 or "momentum" in optimizer.defaults):
            raise ValueError("optimizer must support momentum or beta1 with `cycle_momentum` option enabled")

        # The groups keep these, so a resumed run has them already from the optimizer's state.
        peaks = for_each_group(optimizer, "max_lr", max_lr)
        starts = [peak / div_factor for peak in peaks]
        levels = {"initial_lr": starts, "max_lr": peaks, "min_lr": [lr / final_div_factor for lr in starts]}
        if cycle_momentum:
            levels["max_momentum"] = for_each_group(optimizer, "max_momentum", max_momentum)
            levels["base_momentum"] = for_each_group(optimizer, "base_momentum", base_momentum)
        if last_epoch == -1:
            for number, group in enumerate(optimizer.param_groups):
                group.update({name: values[number] for name, values in levels.items()})
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        """The rates for this step. It also sets each group's momentum."""
        if self.last_epoch > self.total_steps:
            raise ValueError(
                f"Tried to step {self.last_epoch} times. "
                f"The specified number of total steps is {self.total_steps}"
            )
        for group in self.optimizer.param_groups if self.cycle_momentum else ():
            if self.use_beta1:
                group["betas"] = (self._level(group, "momentum"), *group["betas"][1:])
            else:
                group["momentum"] = self._level(group, "momentum")
        return [self._level(group, "lr") for group in self.optimizer.param_groups]

    def _level(self, group: Group, setting: str) -> float:
        over = [phase for phase in self._schedule_phases[:-1] if phase["end_step"] < self.last_epoch]
        phase, began = self._schedule_phases[len(over)], over[-1]["end_step"] if over else 0
        done = (self.last_epoch - began) / (phase["end_step"] - began)
        start, end = group[phase[f"start_{setting}"]], group[phase[f"end_{setting}"]]
        return end + (start - end) * (half_cosine(done) if self._anneal_func_type == "cos" else 1 - done)


def phases(total_steps: int, peak_step: float, three_phase: bool) -> list[dict[str, Any]]:
    """Each phase's last step, and which of a group's levels it goes between, as PyTorch's state has them."""
    corners = [(0.0, "initial_lr", "max_momentum"), (peak_step, "max_lr", "base_momentum")]
    corners += [(2 * peak_step, "initial_lr", "max_momentum")] if three_phase else []
    corners += [(total_steps - 1, "min_lr", "max_momentum")]
    return [
        {
            "end_step": step,
            "start_lr": lr,
            "end_lr": next_lr,
            "start_momentum": momentum,
            "end_momentum": next_momentum,
        }
        for (_, lr, momentum), (step, next_lr, next_momentum) in itertools.pairwise(corners)
    ]


def require_counts(**settings: object) -> None:
    for name, value in settings.items():
        if not isinstance(value, int) or value < 1:
            raise ValueError(f"Expected positive integer {name}, but got {value}")
