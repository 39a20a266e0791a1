"""The Kullback-Leibler divergence, for the pairs of distributions that have a formula here."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any

from edugrad._tensor import Tensor
from edugrad.distributions.bernoulli import Bernoulli
from edugrad.distributions.categorical import Categorical
from edugrad.distributions.distribution import Distribution
from edugrad.distributions.normal import Normal
from edugrad.distributions.uniform import Uniform
from edugrad.distributions.utils import broadcast_all
from edugrad.nn import functional as F

Formula = Callable[[Any, Any], Tensor]
_FORMULAS: dict[tuple[type, type], Formula] = {}


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """The expected value of `p.log_prob(x) - q.log_prob(x)` for `x` drawn from `p`. The order matters."""
    for pair in itertools.product(type(p).__mro__, type(q).__mro__):
        if pair in _FORMULAS:
            return _FORMULAS[pair](p, q)
    raise NotImplementedError(
        f"No KL(p || q) is implemented for p type {type(p).__name__} and q type {type(q).__name__}"
    )


def register_kl(type_p: type, type_q: type) -> Callable[[Formula], Formula]:
    """A decorator that gives `kl_divergence` its formula for two classes, and for their subclasses."""

    def register(formula: Formula) -> Formula:
        _FORMULAS[type_p, type_q] = formula
        return formula

    return register


@register_kl(Categorical, Categorical)
def _categoricals(p: Categorical, q: Categorical) -> Tensor:
    """An outcome that `p` never gives costs nothing. Any other that `q` rules out costs infinitely much."""
    terms = p.probs * (p.logits - q.logits)
    return terms.masked_fill(q.probs == 0, math.inf).masked_fill(p.probs == 0, 0).sum(-1)


@register_kl(Bernoulli, Bernoulli)
def _bernoullis(p: Bernoulli, q: Bernoulli) -> Tensor:
    logits, targets = broadcast_all(q.logits, p.probs)
    cross_entropy = F.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    ruled_out = ((q.probs == 0) | (q.probs == 1)) & (p.probs != q.probs)
    return (cross_entropy - p.entropy()).masked_fill(ruled_out, math.inf)


@register_kl(Normal, Normal)
@register_kl(Uniform, Normal)
def _against_a_normal(p: Distribution, q: Normal) -> Tensor:
    """A normal's log-density is quadratic, so its expected value needs only the other's mean and variance."""
    spread = (p.variance + (p.mean - q.loc) ** 2) / q.variance
    return q.entropy() - p.entropy() + (spread - 1) / 2


@register_kl(Uniform, Uniform)
def _uniforms(p: Uniform, q: Uniform) -> Tensor:
    return (q.entropy() - p.entropy()).masked_fill((q.low > p.low) | (q.high < p.high), math.inf)
