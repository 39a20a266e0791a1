"""Many throws of one die, counted."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Self

from edugrad._tensor import Tensor
from edugrad.distributions import constraints
from edugrad.distributions.categorical import Categorical
from edugrad.distributions.distribution import Distribution
from edugrad.distributions.utils import broadcast_all, clamp_probs, each_element, whole_numbers
from edugrad.shapes import Size


class Multinomial(Distribution):
    """Draws `total_count` times from a `Categorical`, and gives how often each index came up, as floats."""

    arg_constraints = Categorical.arg_constraints

    def __init__(
        self,
        total_count: int = 1,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(total_count, int):
            raise NotImplementedError(
                f"inhomogeneous total_count is not supported: give an int, not {total_count!r}"
            )
        self.total_count, self._categorical = total_count, Categorical(probs, logits, validate_args)
        super().__init__(self._categorical.batch_shape, self.param_shape[-1:], validate_args)

    @property
    def probs(self) -> Tensor:
        """The probability of each index in one throw."""
        return self._categorical.probs

    @property
    def logits(self) -> Tensor:
        """The logs of those probabilities."""
        return self._categorical.logits

    @property
    def param_shape(self) -> Size:
        """The shape of `probs`."""
        return self._categorical.param_shape

    @property
    def support(self) -> constraints.Constraint:
        """The counts that `log_prob` accepts."""
        return constraints.multinomial(self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.probs * self.total_count

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def expand(self, batch_shape: Sequence[int]) -> Self:
        larger = super().expand(batch_shape)
        larger._categorical = self._categorical.expand(batch_shape)
        return larger

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        throws = self._categorical.sample((self.total_count, *sample_shape)).movedim(0, -1)
        return throws.new_zeros(shape).scatter_add(-1, throws, throws.new_ones(throws.shape)).to(self.probs)

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        logits, counts = broadcast_all(self.logits, value.to(self.logits))
        orderings = log_factorial(counts.sum(-1)) - log_factorial(counts).sum(-1)
        unseen_and_impossible = (counts == 0) & (logits == -math.inf)
        return orderings + (counts * logits.masked_fill(unseen_and_impossible, 0)).sum(-1)

    def entropy(self) -> Tensor:
        """The entropy of the throws, less what is lost by forgetting their order."""
        total, probs = self.total_count, clamp_probs(self.probs)
        count = whole_numbers(total + 1, probs.shape, expand=False).to(probs)
        ways = math.lgamma(total + 1) - log_factorial(count) - log_factorial(total - count)
        chance_of_count = (ways + count * probs.log() + (total - count) * (-probs).log1p()).exp()
        orderings = math.lgamma(total + 1) - (chance_of_count * log_factorial(count)).sum((0, -1))
        return total * self._categorical.entropy() - orderings


def log_factorial(counts: Tensor) -> Tensor:
    return each_element(math.lgamma, counts + 1)
