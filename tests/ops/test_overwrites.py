"""Backward refuses a tensor that has changed since forward just where PyTorch's does."""

import gc
import weakref

import pytest

import edugrad
from tests.helpers.programs import same_error, same_printout, table
from tests.helpers.replay import overwrites

# PyTorch copies the batch to fold it, and so does not mind a later write: see docs/differences.md.
KNOWN = {"matmul": "input 1 is refused"}
# It has no dense output to start from. `WRITTEN` takes it there and back.
SUBJECTS = [name for name in overwrites.SUBJECTS if name != "to_sparse"]
COSTLY = ("nn.Transformer", "nn.MultiheadAttention", "nn.GRU", "nn.RNN")

# What PyTorch's samples do not reach: assignment, symbols, targets that are views, and converted indices.
WRITTEN = """
put(x * 1, 0, v); put(x * 1, (0, 1), s); put(v * 1, b, s); put(v * 1, b, 0.0); put(v * 1, b, u[:2])
put(x * 1, (slice(None), i[0]), w); (x * 1).copy_(v); (x * 1).fill_(s); (x * 1).zero_(); (x * 1).t_()
(x * 1).unsqueeze_(0); (x * 1).uniform_(); (x * 1).normal_(); (x * 1)[0].mul_(v); (x * 1)[0].exp_()
(x * 1)[1].reciprocal_(); (x * 1)[0].index_add_(0, i[0], v); F.leaky_relu((x * 1)[0], inplace=True)
2 / x; 2 - x; 2**x; x**2; x % 2; x.div(2, rounding_mode="floor"); x.T; x.double(); x * i; x * b; x.type_as(w)
v[b]; x[:, b]; x[b[:2], i[0, :1]]; v[j]; v[m]; v.index_select(0, j); v.index_add(0, j, u); v.gather(0, j)
F.embedding(j, x.t()); F.nll_loss(x.t(), m); F.cross_entropy(x.t(), m); F.dropout(x * 1, inplace=True)
F.pad(x, (1, 1), "replicate"); F.pad(x, (1, 1), "circular"); x.to_sparse().to_dense(); x.to_sparse() @ w.t()
F.embedding(i[0], x.t(), scale_grad_by_freq=True); F.linear(x[None], w, v[:2]); F.max_pool2d(x[None], 2)
(x * 1).fill_diagonal_(0); x[:, :2].slogdet(); nn.Dropout2d()(x[None, None]); F.fold(x, (2, 3), (2, 1))
nn.LSTM(3, 2)(x)[1][0]; nn.LSTM(3, 2, batch_first=True)(x[None].expand(2, 2, 3) * 1)[0]
"""


def check(name, limit):
    found, compared = overwrites.differences(overwrites.SUBJECTS[name](limit))
    unknown = {
        problem: found[problem] for problem in found if name not in KNOWN or KNOWN[name] not in problem
    }
    assert unknown == {}
    assert compared > 0


@pytest.mark.parametrize("name", [name for name in SUBJECTS if not name.startswith(COSTLY)])
def test_the_richest_sample(name):
    check(name, limit=1)


@pytest.mark.slow
@pytest.mark.parametrize("name", SUBJECTS)
def test_more_kinds_of_sample(name):
    check(name, limit=1 if name.startswith("nn.Transformer") else 12)


@pytest.mark.parametrize("expression", "; ".join(table(WRITTEN)).split("; "))
def test_what_the_samples_leave_out(expression):
    found, compared = overwrites.differences(overwrites.written_cases(expression))
    assert found == {} and compared > 0


@pytest.mark.parametrize(
    ("rule", "problem"),
    [
        (lambda node, grad: grad * node.saved_output, "output 0 is refused"),
        (lambda node, grad: grad * node._inputs[0].value.cos(), "input 0 gives a wrong gradient"),
    ],
)
def test_saving_too_much_or_checking_too_little_is_found(monkeypatch, rule, problem):
    monkeypatch.setattr(edugrad.ops.pointwise.Sin, "needs_output", True)
    monkeypatch.setattr(edugrad.ops.pointwise.Sin, "backward", rule)
    found, _ = overwrites.differences(overwrites.SUBJECTS["sin"](1))
    assert any(problem in each for each in found)


@same_printout
def test_a_batch_norm_runs_twice_before_one_backward_pass(nn, w):
    norm = nn.BatchNorm1d(3)
    (norm(w).exp().sum() + norm(w * w).exp().sum()).backward()
    return norm.weight.grad, norm.running_mean


@same_error("modified by an inplace operation")
def test_its_statistics_cannot_be_reset_in_between(nn, w):
    norm = nn.BatchNorm1d(3)
    first = norm(w)
    norm.running_var.fill_(1)
    (first + norm(w)).sum().backward()


@same_error(" [3]] is at version 1; expected version 0")
def test_the_error_names_the_mask_and_not_its_positions(u, b):
    picked = u[b]
    b[0] = False
    picked.sum().backward()


@same_error("triggered with a negative slope")
def test_an_in_place_leaky_relu_cannot_undo_a_negative_slope(F, w):
    F.leaky_relu(w * 1, -0.5, inplace=True).sum().backward()


@same_printout
def test_second_derivatives_through_an_output_that_was_saved_in_place(torch, F, u):
    y = (
        F.leaky_relu((u * 2).rsqrt_() - 0.6, 0.1, inplace=True).square().sum()
        + (u * 3)[1:].reciprocal_().sum()
    )
    return torch.autograd.grad(torch.autograd.grad(y, u, create_graph=True)[0].sum(), u)


def test_a_kept_output_makes_no_cycle_and_a_kept_input_is_freed_by_backward():
    gc.disable()
    try:
        hidden = edugrad.ones(1, 3, requires_grad=True) * 2
        padded, product = edugrad.nn.functional.pad(hidden, (1, 1), "reflect"), (hidden * 2).prod()
        references = weakref.ref(hidden), weakref.ref(product)
        del hidden, product
        assert [each() is None for each in references] == [False, True]
        padded.sum().backward()
        assert references[0]() is None
    finally:
        gc.enable()
