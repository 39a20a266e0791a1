"""A coin."""

from __future__ import annotations

import math
from collections.abc import Sequence

from edugrad._tensor import Tensor
from edugrad.distributions import constraints
from edugrad.distributions.distribution import Distribution
from edugrad.distributions.utils import broadcast_all, clamp_probs, probs_or_logits, recorded, whole_numbers
from edugrad.nn import functional as F


class Bernoulli(Distribution):
    """Draws 1.0 with probability `probs`, and otherwise 0.0. Or give `logits`, whose sigmoid that is."""

    arg_constraints = {"probs": constraints.unit_interval, "logits": constraints.real}  # noqa: RUF012
    support = constraints.boolean
    has_enumerate_support = True

    def __init__(
        self,
        probs: Tensor | float | None = None,
        logits: Tensor | float | None = None,
        validate_args: bool | None = None,
    ) -> None:
        (given,) = broadcast_all(probs_or_logits(probs, logits))
        setattr(self, "logits" if probs is None else "probs", given)
        super().__init__(given.shape, validate_args=validate_args)

    @recorded
    def probs(self) -> Tensor:
        """The probability of a 1."""
        return self.logits.sigmoid()

    @recorded
    def logits(self) -> Tensor:
        """The log of the odds of a 1."""
        probs = clamp_probs(self.probs)
        return probs.log() - (-probs).log1p()

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def mode(self) -> Tensor:
        return (self.probs > 0.5).to(self.probs.dtype).masked_fill(self.probs == 0.5, math.nan)

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.probs.detach().expand(self._extended_shape(sample_shape)).bernoulli()

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        logits, value = broadcast_all(self.logits, value)
        return -F.binary_cross_entropy_with_logits(logits, value, reduction="none")

    def entropy(self) -> Tensor:
        return F.binary_cross_entropy_with_logits(self.logits, self.probs, reduction="none")

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return whole_numbers(2, self.batch_shape, expand).to(self.probs)
