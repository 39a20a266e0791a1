"""What every distribution shares: its three shapes, its checks and its printing.

A draw has the shape `sample_shape + batch_shape + event_shape`: how many draws were asked for, how many
distributions the parameters describe, and the shape of one outcome. `log_prob` scores whole outcomes.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any, Self

from edugrad._tensor import Tensor
from edugrad.autograd.grad_mode import no_grad
from edugrad.shapes import Size, broadcast_shapes


class Distribution:
    """A batch of distributions. Unless `validate_args=False`, it refuses impossible parameters and values."""

    has_rsample = False
    has_enumerate_support = False
    arg_constraints: Any = {}  # noqa: RUF012  (by parameter, the constraint that it must satisfy)
    support: Any = None
    _validate_args = True

    def __init__(
        self,
        batch_shape: Sequence[int] = (),
        event_shape: Sequence[int] = (),
        validate_args: bool | None = None,
    ) -> None:
        self._batch_shape, self._event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args
        for name, value in self._parameters().items() if self._validate_args else ():
            if not self.arg_constraints[name].check(value).all():
                raise ValueError(
                    f"Expected parameter {name} (Tensor of shape {tuple(value.shape)}) of distribution "
                    f"{self} to satisfy the constraint {self.arg_constraints[name]}, "
                    f"but found invalid values:\n{value}"
                )

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Turn the checks on or off for all distributions. They read values, and so wait for a GPU."""
        if value not in (True, False):
            raise ValueError(f"validate_args is True or False, but got {value!r}")
        Distribution._validate_args = value

    @property
    def batch_shape(self) -> Size:
        """How many distributions this is: one for each element or row of the parameters."""
        return self._batch_shape

    @property
    def event_shape(self) -> Size:
        """The shape of one outcome. It is empty if an outcome is a number."""
        return self._event_shape

    @property
    def mean(self) -> Tensor:
        """The expected value of a draw."""
        raise self._lacks("mean")

    @property
    def mode(self) -> Tensor:
        """The likeliest outcome."""
        raise self._lacks("mode")

    @property
    def variance(self) -> Tensor:
        """The expected squared distance of a draw from the mean."""
        raise self._lacks("variance")

    @property
    def stddev(self) -> Tensor:
        """The root of the variance."""
        return self.variance.sqrt()

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draw from each distribution of the batch, `sample_shape` times. No gradient flows through it."""
        with no_grad():
            return self.rsample(sample_shape)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """A draw that is computed from the parameters and plain noise, so that gradients reach them."""
        raise self._lacks("rsample: use sample(), and take gradients through log_prob()")

    def log_prob(self, value: Tensor) -> Tensor:
        """The log of each outcome's probability, or of its density if outcomes are continuous."""
        raise self._lacks("log_prob")

    def cdf(self, value: Tensor) -> Tensor:
        """The probability that a draw is at most `value`."""
        raise self._lacks("cdf")

    def icdf(self, value: Tensor) -> Tensor:
        """The inverse of `cdf`: the number below which that share of the draws lies."""
        raise self._lacks("icdf")

    def entropy(self) -> Tensor:
        """The expected value of `-log_prob`, for each distribution of the batch."""
        raise self._lacks("entropy")

    def perplexity(self) -> Tensor:
        """`exp(entropy)`: how many equally likely outcomes would be as uncertain."""
        return self.entropy().exp()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """Every possible outcome, along a new first dimension."""
        raise self._lacks("enumerate_support")

    def expand(self, batch_shape: Sequence[int]) -> Self:
        """The same distributions for a larger batch. The parameters are views, and not copies."""
        larger = copy.copy(self)
        for name, value in self._parameters().items():
            setattr(larger, name, value.expand(*batch_shape, *value.shape[len(self.batch_shape) :]))
        larger._batch_shape = Size(batch_shape)
        return larger

    def __repr__(self) -> str:
        shown = [f"{name}: {x if x.numel() == 1 else x.shape}" for name, x in self._parameters().items()]
        return f"{type(self).__name__}({', '.join(shown)})"

    def _parameters(self) -> dict[str, Tensor]:
        """Of two forms, such as `probs` and `logits`, only one is there until the other is asked for."""
        return {name: vars(self)[name] for name in self.arg_constraints if name in vars(self)}

    def _lacks(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} has no {name}")

    def _extended_shape(self, sample_shape: Sequence[int] = ()) -> Size:
        if isinstance(sample_shape, int):
            raise TypeError(f"sample_shape is a tuple, such as ({sample_shape},), and not a number")
        return Size([*sample_shape, *self.batch_shape, *self.event_shape])

    def _validate_sample(self, value: Tensor) -> None:
        if not self._validate_args:
            return
        if not isinstance(value, Tensor):
            raise ValueError(f"The value argument to log_prob must be a Tensor, not {type(value).__name__}")
        if value.shape[value.ndim - len(self.event_shape) :] != self.event_shape:
            raise ValueError(
                f"The right-most size of value must match event_shape: {value.shape} vs {self.event_shape}."
            )
        try:
            broadcast_shapes(value.shape, self._extended_shape())
        except RuntimeError:
            raise ValueError(
                "Value is not broadcastable with batch_shape+event_shape: "
                f"{value.shape} vs {self._extended_shape()}."
            ) from None
        if self.support is not None and not self.support.check(value).all():
            raise ValueError(
                f"Expected value argument (Tensor of shape {tuple(value.shape)}) to be within the support "
                f"({self.support}) of the distribution {self}, but found invalid values:\n{value}"
            )
