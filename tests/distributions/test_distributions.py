"""With one seed, each distribution draws what PyTorch's does, and gives its values, gradients and errors."""

import copy
import pickle

import pytest
import torch

import edugrad
from tests.helpers.devices import DEVICE
from tests.helpers.libraries import LIBRARIES, on_both
from tests.helpers.oracle import assert_same, assert_same_gradients, seed
from tests.helpers.programs import table

DISTRIBUTIONS = """
Categorical(a[0])
Categorical(a * (a > 0.5) + t([0.0, 0.0, 0.0, 1.0]))
Categorical(logits=b.view(2, 1, 4).double())
Categorical(logits=b + t([0.0, -inf, 0.0, 0.0]))
Normal(1, 2.5)
Normal(b, a[0])
Normal(b.t().double(), 3)
Normal(t([0.5]), a[0, 0])
Bernoulli(0.5)
Bernoulli(a.t())
Bernoulli(t([0.0, 1.0]))
Bernoulli(logits=b.double())
Multinomial(1, a[0])
Multinomial(20, a.double())
Multinomial(3, logits=b.double())
Uniform(-1, 3)
Uniform(b, b + a)
"""
QUESTIONS = """
d.sample(), d.sample((1,)), d.sample([3, 7]), d.sample((40,))
d.rsample(), d.rsample((3, 7))
d.log_prob(d.sample()), d.log_prob(d.sample((2, 3)))
d.entropy(), d.perplexity()
d.mean, d.variance
d.stddev.detach()
d.mode.detach()
d.probs, d.logits
d.cdf(d.sample((2,)))
d.icdf(a[0, 0]), d.icdf(t(0.0)).detach()
d.enumerate_support(), d.enumerate_support(False)
d.expand((3, *d.batch_shape)).sample((2,)), d.expand((3, *d.batch_shape)).log_prob(d.sample())
tuple(d.batch_shape), tuple(d.event_shape), d.has_rsample, d.has_enumerate_support
"""


def scope_of(lib, device="cpu"):
    seed(lib, 0)
    a, b = (each.to(device).requires_grad_() for each in (lib.rand(2, 4), lib.randn(2, 4)))
    return {
        **vars(lib.distributions),
        "a": a,
        "b": b,
        "inf": lib.inf,
        "t": lambda x: lib.tensor(x, device=device),
    }


def answer(lib, source, question, device="cpu"):
    scope = scope_of(lib, device)
    scope["d"] = eval(source, scope)
    try:
        return eval(question, scope), [scope["a"], scope["b"]]
    except (NotImplementedError, AttributeError) as error:
        return type(error), []


@pytest.mark.parametrize("source", table(DISTRIBUTIONS))
def test_values_and_gradients_are_pytorchs(source):
    for question in table(QUESTIONS):
        print(question)
        theirs, ours = (answer(lib, source, question) for lib in LIBRARIES)
        assert_same(ours[0], theirs[0])
        assert_same_gradients(*ours, *theirs)


@pytest.mark.parametrize("source", [each for each in table(DISTRIBUTIONS) if "(a" in each or "b" in each])
def test_on_a_device(source):
    question = "(x := d.sample((3,))), d.log_prob(x), d.entropy()"
    ours, _ = answer(edugrad, source, question, DEVICE)
    assert_same(ours, answer(torch, source, question)[0])
    assert not any(each.is_cpu for each in ours)


@pytest.mark.parametrize("source", table(DISTRIBUTIONS))
def test_printing(source):
    theirs, ours = (answer(lib, source, "repr(d), repr(d.support).split('(')[0]")[0] for lib in LIBRARIES)
    assert [text.replace("edugrad", "torch") for text in ours] == list(theirs)


PAIRS = """
Normal(b, a), Normal(0, 1)
Normal(1.0, a[0]), Normal(b, a)
Categorical(a), Categorical(logits=b[0])
Categorical(t([[0.0, 1.0], [0.5, 0.5]])), Categorical(t([0.0, 1.0]))
Bernoulli(a), Bernoulli(logits=b)
Bernoulli(t([0.0, 1.0, 0.5, 0.5])), Bernoulli(t([0.0, 0.5, 1.0, 0.0]))
Uniform(b, b + a), Uniform(-1, 1)
Uniform(b, b + a), Normal(1.0, a)
Normal(0, 1), Bernoulli(0.5)
"""


@pytest.mark.parametrize("pair", table(PAIRS))
def test_kl_divergence(pair):
    theirs, ours = (answer(lib, pair, "kl_divergence(*d)") for lib in LIBRARIES)
    assert_same(ours[0], theirs[0])
    assert_same_gradients(*ours, *theirs)


MISTAKES = {
    "Normal(0, -1)": r"parameter scale \(Tensor of shape \(\)\) .* GreaterThan\(lower_bound=0.0\)",
    "Normal(b / 0 * 0, 1)": r"parameter loc .* Real\(\)",
    "Normal([0], 1)": "must all be instances of Number",
    "Normal(0, 1).log_prob(1.0)": "must be a Tensor",
    "Normal(b, 1).log_prob(t([1.0, 2.0, 3.0]))": "not broadcastable",
    "Categorical(b)": r"Simplex\(\)",
    "Categorical(logits=b * inf * 0)": r"IndependentConstraint\(Real\(\), 1\)",
    "Categorical(a, b)": "but not both",
    "Categorical(t(1.0))": "at least one-dimensional",
    "Categorical(a).log_prob(t(4))": r"IntegerInterval\(lower_bound=0, upper_bound=3\)",
    "Categorical(a).log_prob(t(0.5))": "within the support",
    "Bernoulli(2.0)": r"Interval\(lower_bound=0.0, upper_bound=1.0\)",
    "Bernoulli(0.5).log_prob(t(0.5))": r"Boolean\(\)",
    "Multinomial(2, a).log_prob(t([1.0]))": "must match event_shape",
    "Multinomial(2, a).log_prob(t([1.0] * 4))": "within the support",
    "Uniform(1, 0)": r"LessThan\(upper_bound=0.0\)",
    "Uniform(0, 1).log_prob(t(2.0))": "within the support",
}


@on_both
@pytest.mark.parametrize("source", MISTAKES)
def test_mistakes_are_refused(lib, source):
    with pytest.raises(ValueError, match=MISTAKES[source]):
        eval(source, scope_of(lib))


@on_both
def test_the_checks_can_be_turned_off(lib, monkeypatch):
    distributions = lib.distributions
    assert distributions.Uniform(0, 1, validate_args=False).log_prob(lib.tensor(2.0)) == -lib.inf
    monkeypatch.setattr(distributions.Distribution, "_validate_args", True)  # undone afterwards
    distributions.Distribution.set_default_validate_args(False)
    assert distributions.Normal(0, -1).scale == -1


@on_both
def test_a_draw_under_no_grad_does_not_cut_the_later_score_off(lib):
    policy = lib.distributions.Categorical(logits=lib.zeros(3, requires_grad=True))
    with lib.no_grad():
        policy.sample()
    assert policy.probs.requires_grad


@pytest.mark.parametrize(
    "source", ["Categorical(t([1.0, 2.0]))", "Multinomial(2, t([1.0, 2.0]))", "Uniform(0, 2)"]
)
def test_it_can_be_copied_and_pickled(source):
    original = eval(source, scope_of(edugrad))
    for copied in (copy.deepcopy(original), pickle.loads(pickle.dumps(original))):
        assert copied.entropy() == original.entropy()
