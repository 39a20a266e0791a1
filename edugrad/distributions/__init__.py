"""Probability distributions, composed from tensor operators. Start reading at `distribution.py`."""

from edugrad.distributions import constraints
from edugrad.distributions.bernoulli import Bernoulli
from edugrad.distributions.categorical import Categorical
from edugrad.distributions.distribution import Distribution
from edugrad.distributions.kl import kl_divergence, register_kl
from edugrad.distributions.multinomial import Multinomial
from edugrad.distributions.normal import Normal
from edugrad.distributions.uniform import Uniform

__all__ = [
    "Bernoulli",
    "Categorical",
    "Distribution",
    "Multinomial",
    "Normal",
    "Uniform",
    "constraints",
    "kl_divergence",
    "register_kl",
]
