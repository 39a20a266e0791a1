"""Schedules that follow one formula from the first step to the last."""

from __future__ import annotations

import inspect
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from edugrad.optim.lr_scheduler.base import LRScheduler, current_rates, for_each_group
from edugrad.optim.optimizer import Optimizer


def scaled(rates: list[float], factor: float) -> list[float]:
    return [lr * factor for lr in rates]


def half_cosine(fraction: float) -> float:
    """Falls from 1 to 0 as `fraction` goes from 0 to 1."""
    return (1 + math.cos(math.pi * fraction)) / 2


class StepLR(LRScheduler):
    """Multiply by `gamma` every `step_size` steps."""

    def __init__(
        self, optimizer: Optimizer, step_size: int, gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.step_size, self.gamma = step_size, gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        due = self.last_epoch > 0 and self.last_epoch % self.step_size == 0
        return scaled(current_rates(self.optimizer), self.gamma if due else 1)

    def _get_closed_form_lr(self) -> list[float]:
        return scaled(self.base_lrs, self.gamma ** (self.last_epoch // self.step_size))


class MultiStepLR(LRScheduler):
    """Multiply by `gamma` at each of the steps in `milestones`."""

    def __init__(
        self, optimizer: Optimizer, milestones: Iterable[int], gamma: float = 0.1, last_epoch: int = -1
    ) -> None:
        self.milestones, self.gamma = Counter(milestones), gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return scaled(current_rates(self.optimizer), self.gamma ** self.milestones.get(self.last_epoch, 0))

    def _get_closed_form_lr(self) -> list[float]:
        passed = sum(times for epoch, times in self.milestones.items() if epoch <= self.last_epoch)
        return scaled(self.base_lrs, self.gamma**passed)


class ExponentialLR(LRScheduler):
    """Multiply the rate by `gamma` at every step."""

    def __init__(self, optimizer: Optimizer, gamma: float, last_epoch: int = -1) -> None:
        self.gamma = gamma
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return scaled(current_rates(self.optimizer), 1 if self._is_initial else self.gamma)

    def _get_closed_form_lr(self) -> list[float]:
        return scaled(self.base_lrs, self.gamma**self.last_epoch)


class ConstantLR(LRScheduler):
    """The rate times `factor` for the first `total_iters` steps, and the rate itself after them."""

    def __init__(
        self, optimizer: Optimizer, factor: float = 1 / 3, total_iters: int = 5, last_epoch: int = -1
    ) -> None:
        if not 0 <= factor <= 1:
            raise ValueError(f"Constant multiplicative factor expected to be between 0 and 1, not {factor}")
        self.factor, self.total_iters = factor, total_iters
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        rates = current_rates(self.optimizer)
        if self.last_epoch == 0:
            return scaled(rates, self.factor)
        return scaled(rates, 1 / self.factor) if self.last_epoch == self.total_iters else rates

    def _get_closed_form_lr(self) -> list[float]:
        return scaled(self.base_lrs, self.factor if self.last_epoch < self.total_iters else 1)


class LinearLR(LRScheduler):
    """The rate times a factor that moves evenly to `end_factor` in `total_iters` steps: the usual warm-up."""

    def __init__(
        self,
        optimizer: Optimizer,
        start_factor: float = 1 / 3,
        end_factor: float = 1.0,
        total_iters: int = 5,
        last_epoch: int = -1,
    ) -> None:
        if not 0 < start_factor <= 1:
            raise ValueError(
                "Starting multiplicative factor expected to be greater than 0 and less or equal to 1, "
                f"not {start_factor}"
            )
        if not 0 <= end_factor <= 1:
            raise ValueError(f"Ending multiplicative factor expected to be between 0 and 1, not {end_factor}")
        self.start_factor, self.end_factor, self.total_iters = start_factor, end_factor, total_iters
        super().__init__(optimizer, last_epoch)

    def _factor_at(self, epoch: int) -> float:
        return self.start_factor + (self.end_factor - self.start_factor) * min(epoch / self.total_iters, 1)

    def get_lr(self) -> list[float]:
        rates, epoch = current_rates(self.optimizer), self.last_epoch
        if epoch == 0:
            return scaled(rates, self.start_factor)
        if self._is_initial or epoch > self.total_iters:
            return rates
        return scaled(rates, self._factor_at(epoch) / self._factor_at(epoch - 1))

    def _get_closed_form_lr(self) -> list[float]:
        return scaled(self.base_lrs, self._factor_at(self.last_epoch))


class CosineAnnealingLR(LRScheduler):
    """Follow half a cosine down to `eta_min` in `T_max` steps, and then back up."""

    def __init__(self, optimizer: Optimizer, T_max: int, eta_min: float = 0.0, last_epoch: int = -1) -> None:
        self.T_max, self.eta_min = T_max, eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        rates = current_rates(self.optimizer)
        if self._is_initial:
            return rates
        before, now = (half_cosine(t / self.T_max) for t in (self.last_epoch - 1, self.last_epoch))
        if before == 0:  # at the bottom there is nothing left to scale
            return [lr + (base - self.eta_min) * now for lr, base in zip(rates, self.base_lrs)]
        return [self.eta_min + (lr - self.eta_min) * now / before for lr in rates]

    def _get_closed_form_lr(self) -> list[float]:
        height = half_cosine(self.last_epoch / self.T_max)
        return [self.eta_min + (base - self.eta_min) * height for base in self.base_lrs]


class LambdaLR(LRScheduler):
    """The first rate times `lr_lambda(steps so far)`."""

    def __init__(
        self,
        optimizer: Optimizer,
        lr_lambda: Callable[[int], float] | Sequence[Callable[[int], float]],
        last_epoch: int = -1,
    ) -> None:
        self.lr_lambdas = for_each_group(optimizer, "lr_lambdas", lr_lambda)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        return [base * factor(self.last_epoch) for base, factor in zip(self.base_lrs, self.lr_lambdas)]

    def state_dict(self) -> dict[str, Any]:
        """A function is not saved. Of an object that is called like one, the attributes are."""
        saved = [None if inspect.isroutine(each) else dict(vars(each)) for each in self.lr_lambdas]
        return {**super().state_dict(), "lr_lambdas": saved}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict({**state_dict, "lr_lambdas": self.lr_lambdas})
        for each, saved in zip(self.lr_lambdas, state_dict.get("lr_lambdas", ())):
            if saved:
                vars(each).update(saved)
