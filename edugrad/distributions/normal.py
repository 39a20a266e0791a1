"""The bell curve."""

from __future__ import annotations

import math
from collections.abc import Sequence

from edugrad._tensor import Tensor
from edugrad.autograd.grad_mode import no_grad
from edugrad.distributions import constraints
from edugrad.distributions.distribution import Distribution
from edugrad.distributions.utils import broadcast_all, each_element

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class Normal(Distribution):
    """Draws around `loc`, each element by itself. `scale` is the standard deviation, not the variance."""

    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}  # noqa: RUF012
    support = constraints.real
    has_rsample = True

    def __init__(self, loc: Tensor | float, scale: Tensor | float, validate_args: bool | None = None) -> None:
        self.loc, self.scale = broadcast_all(loc, scale)
        super().__init__(self.loc.shape, validate_args=validate_args)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def stddev(self) -> Tensor:
        return self.scale

    @property
    def variance(self) -> Tensor:
        return self.stddev**2

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        with no_grad():
            return self._draw(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._draw(sample_shape)

    def _draw(self, sample_shape: Sequence[int]) -> Tensor:
        """Apart from `rsample`, since in PyTorch a subclass's `rsample` does not change its `sample`."""
        return self.loc + self.loc.new_zeros(self._extended_shape(sample_shape)).normal_() * self.scale

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        return -(((value - self.loc) / self.scale) ** 2) / 2 - self.scale.log() - LOG_ROOT_TWO_PI

    def cdf(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        return (1 + ((value - self.loc) / self.scale / math.sqrt(2)).erf()) / 2

    def icdf(self, value: Tensor) -> Tensor:
        deviations = each_element(standard_quantile, value)
        if value.requires_grad:  # adds zero, whose slope is that of the inverse: one over the density
            deviations = deviations + (value - value.detach()) * (deviations**2 / 2 + LOG_ROOT_TWO_PI).exp()
        return self.loc + self.scale * deviations

    def entropy(self) -> Tensor:
        return self.scale.log() + (LOG_ROOT_TWO_PI + 0.5)


def standard_quantile(share: float) -> float:
    from statistics import NormalDist  # slow to import, and seldom needed

    return (
        NormalDist().inv_cdf(share) if 0 < share < 1 else {0.0: -math.inf, 1.0: math.inf}.get(share, math.nan)
    )
