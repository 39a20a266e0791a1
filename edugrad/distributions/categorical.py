"""A die with unequal sides: what a classifier or a policy outputs."""

from __future__ import annotations

import math
from collections.abc import Sequence

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.distributions import constraints
from edugrad.distributions.distribution import Distribution
from edugrad.distributions.utils import broadcast_all, clamp_probs, probs_or_logits, recorded, whole_numbers
from edugrad.ops.arguments import require_tensor
from edugrad.shapes import Size


class Categorical(Distribution):
    """Draws an index into the last dimension of `probs`, which is scaled to sum to 1.

    The first argument is `probs`. A network's raw scores must be given by name, as `logits=scores`.
    """

    arg_constraints = {"probs": constraints.simplex, "logits": constraints.real_vector}  # noqa: RUF012
    has_enumerate_support = True

    def __init__(
        self, probs: Tensor | None = None, logits: Tensor | None = None, validate_args: bool | None = None
    ) -> None:
        name, given = "logits" if probs is None else "probs", probs_or_logits(probs, logits)
        require_tensor(type(self).__name__, name, given)
        if given.ndim == 0:
            raise ValueError(f"`{name}` parameter must be at least one-dimensional.")
        if probs is None:
            self.logits = given - given.logsumexp(-1, keepdim=True)
        else:
            self.probs = given / given.sum(-1, keepdim=True)
        self._num_events = given.shape[-1]
        super().__init__(given.shape[:-1], validate_args=validate_args)

    @recorded
    def probs(self) -> Tensor:
        """The probability of each index."""
        return self.logits.softmax(-1)

    @recorded
    def logits(self) -> Tensor:
        """The logs of the probabilities. Those that you gave have been shifted to make them so."""
        return clamp_probs(self.probs).log()

    @property
    def param_shape(self) -> Size:
        """The shape of `probs`."""
        return Size([*self.batch_shape, self._num_events])

    @property
    def support(self) -> constraints.Constraint:
        """The indices that can be drawn."""
        return constraints.integer_interval(0, self._num_events - 1)

    @property
    def mean(self) -> Tensor:
        """It is nan, since an index is only a label."""
        return self.probs.new_full(self.batch_shape, math.nan)

    @property
    def mode(self) -> Tensor:
        return self.probs.argmax(-1)

    variance = mean

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        draws = self.probs.reshape(-1, self._num_events).multinomial(math.prod(sample_shape), True)
        return draws.t().reshape(shape)

    def log_prob(self, value: Tensor) -> Tensor:
        self._validate_sample(value)
        indices, logits = broadcast_all(value.long().unsqueeze(-1), self.logits)
        return logits.gather(-1, indices[..., :1]).squeeze(-1)

    def entropy(self) -> Tensor:
        finite = self.logits.clamp(min=dtypes.finfo(self.logits.dtype).min)  # 0 times -inf would be nan
        return -(self.probs * finite).sum(-1)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return whole_numbers(self._num_events, self.batch_shape, expand).to(self.probs.device)
