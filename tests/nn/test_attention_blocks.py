"""Attention in blocks gives PyTorch's numbers and node, in memory that is linear in the length."""

import pytest
import torch

import edugrad
from edugrad import cuda, nn
from edugrad.autograd import gradcheck, gradgradcheck
from edugrad.nn.functional import scaled_dot_product_attention as attention
from edugrad.ops import attention_blocks
from edugrad.utils.checkpoint import checkpoint
from tests.helpers.devices import DEVICE
from tests.helpers.libraries import LIBRARIES
from tests.helpers.oracle import assert_same, assert_same_gradients, seed, to_edugrad

FLASH = "ScaledDotProductFlashAttentionForCpuBackward0"
# R is random. M is a mask under which query 1 sees nothing, and query 2 nothing in the first block.
CALLS = """
R(2, 3, 10, 5), R(2, 3, 7, 5), R(2, 3, 7, 5)
R(2, 3, 10, 5), R(2, 3, 7, 5), R(2, 3, 7, 5), is_causal=True
R(1, 2, 6, 5), R(1, 2, 11, 5), R(1, 2, 11, 5), is_causal=True, scale=0.7
R(1, 2, 1, 5), R(1, 2, 9, 5), R(1, 2, 9, 5), scale=-1
*[R(2, 9, 3, 4).transpose(1, 2) for _ in "qkv"], M(9, 9), is_causal=True
*[R(2, 2, 9, 4)] * 3, M(2, 1, 9, 9)
R(2, 2, 9, 4), R(2, 2, 6, 4).detach(), R(2, 2, 6, 4), R(2, 1, 1, 6).detach()
R(1, 2, 9, 4).detach(), R(1, 2, 6, 4), R(1, 2, 6, 4).detach(), M(1, 2, 9, 6)[..., :1]
R(2, 6, 9, 4), R(2, 2, 6, 4), R(2, 2, 6, 4), M(2, 6, 9, 6), enable_gqa=True
*[R(1, 1, 9, 4).expand(2, 3, 9, 4) for _ in "qkv"]
*[R(1, 2, 9, 4).double() for _ in "qkv"], scale=40
R(2, 6, 9, 4), R(2, 2, 6, 4), R(2, 3, 6, 4), enable_gqa=True
R(2, 2, 9, 4), R(1, 2, 6, 4), R(1, 2, 6, 4)
R(2, 2, 9, 4), R(2, 2, 6, 4), R(2, 2, 6, 3)
R(2, 2, 9, 4), R(2, 2, 6, 4), R(2, 2, 6, 4), M(2, 9, 6)
R(2, 2, 9, 4), R(2, 2, 6, 4), R(2, 2, 6, 4), R(9, 6)
*[R(2, 2, 4, 9).mT for _ in "qkv"]
*[R(2, 1, 2, 9, 4) for _ in "qkv"], is_causal=True
"""


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(attention_blocks, "BLOCK", 4)
    monkeypatch.setattr(attention_blocks, "BLOCK_ON_A_REAL_GPU", 4)


def mask(*shape):
    visible = torch.rand(shape) < 0.7
    visible[..., 1, :] = visible[..., 2, :4] = False
    return visible


def is_flash(output):
    return output.grad_fn.name() == FLASH


@pytest.mark.parametrize("device", ["cpu", DEVICE])
@pytest.mark.parametrize("line", CALLS.strip().splitlines())
def test_the_numbers_and_the_choice_of_kernel_are_pytorchs(line, device, small_blocks):
    seed(torch, 0)
    names = {"R": lambda *s: torch.randn(s, requires_grad=True), "M": mask, "given": lambda *a, **k: (a, k)}
    args, kwargs = eval(f"given({line})", names)
    our_args = to_edugrad(args, device, shared={})
    ours = attention(*our_args, **kwargs)
    theirs = torch.nn.functional.scaled_dot_product_attention(*args, **kwargs)
    assert_same(ours, theirs)
    assert is_flash(ours) == is_flash(theirs)
    assert ours.stride() == theirs.stride()
    if is_flash(ours):
        assert_same(ours.grad_fn._saved_logsumexp, theirs.grad_fn._saved_logsumexp)
    assert_same_gradients(ours, our_args, theirs, args, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_halves_are_summed_in_float32(name):
    edugrad.manual_seed(0)
    half = [edugrad.randn(1, 2, 300, 8).to(getattr(edugrad, name)).requires_grad_() for _ in "qkv"]
    full = [x.detach().float().requires_grad_() for x in half]
    ours, exact = attention(*half, is_causal=True), attention(*full, is_causal=True)
    assert is_flash(ours)
    assert ours.equal(exact.to(ours.dtype))
    for got, expected in zip(
        edugrad.autograd.grad(ours.sum(), half), edugrad.autograd.grad(exact.sum(), full)
    ):
        assert got.dtype is ours.dtype
        assert (got.float() - expected).norm() < edugrad.finfo(got.dtype).eps * expected.norm()


@pytest.mark.parametrize(("device", "p"), [("cpu", 0), pytest.param(DEVICE, 0.4, marks=pytest.mark.slow)])
def test_both_derivatives(device, p, small_blocks):
    def function(q, k):
        edugrad.manual_seed(1)
        return attention(q, k, k, None, p, True, enable_gqa=True)

    edugrad.manual_seed(0)
    inputs = [edugrad.randn(1, n, 5, 1, device=device).double().requires_grad_() for n in (2, 1)]
    output = function(*inputs)
    assert is_flash(output)
    grads = [edugrad.autograd.grad(output.sum(), inputs, None, True, again) for again in (False, True)]
    assert all(map(edugrad.allclose, *grads))
    assert gradcheck(function, inputs)
    assert gradgradcheck(function, inputs)


def test_dropout_in_blocks_drops_its_share_afresh_and_again_in_a_checkpoint():
    zeros = edugrad.zeros(1, 1, 256, 256, device=DEVICE)
    identity = edugrad.eye(256, device=DEVICE).expand(1, 1, 256, 256).requires_grad_()
    weights = checkpoint(attention, zeros, zeros, identity, dropout_p=0.25, use_reentrant=False)
    assert weights.unique().tolist() == pytest.approx([0, 1 / 256 / 0.75])
    assert (weights == 0).float().mean().item() == pytest.approx(0.25, abs=0.01)
    assert not weights[..., :128, :128].equal(weights[..., 128:, 128:])
    assert not weights.equal(attention(zeros, zeros, identity, dropout_p=0.25))
    weights.sum().backward()
    assert identity.grad[0, 0, :, 0].allclose(weights[0, 0].sum(0))


@pytest.mark.parametrize("p", [0, 0.1])
def test_memory_is_linear_in_the_length(p, monkeypatch):
    monkeypatch.setattr(attention_blocks, "BLOCK_ON_A_REAL_GPU", 128)

    def saved_and_peak(length):
        before = cuda.memory_allocated(DEVICE)
        cuda.reset_peak_memory_stats(DEVICE)
        inputs = [edugrad.ones(1, 1, length, 16, device=DEVICE, requires_grad=True) for _ in "qkv"]
        output = attention(*inputs, dropout_p=p, is_causal=True)
        saved = cuda.memory_allocated(DEVICE) - before
        output.sum().backward()
        return saved, cuda.max_memory_allocated(DEVICE) - before

    short, long = saved_and_peak(256), saved_and_peak(2560)
    assert long[0] <= 10 * short[0]
    assert long[1] <= min(10 * short[1], 3 * long[0])


@pytest.mark.parametrize("need_weights", [False, True])
def test_multihead_attention_gains_where_pytorchs_does(need_weights):
    def keeps_every_pair(lib):
        sizes, x = [], lib.ones(50, 2, 4)
        with lib.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(t.numel()), lambda t: t):
            lib.nn.MultiheadAttention(4, 2)(x, x, x, lib.zeros(2, 50, dtype=lib.bool), need_weights)
        return max(sizes) >= 50 * 50

    assert list(map(keeps_every_pair, LIBRARIES)) == [need_weights] * 2


def test_a_trace_repeats_it_with_gradients():
    layer, x = nn.MultiheadAttention(4, 2), edugrad.randn(5, 2, 4, requires_grad=True)
    graph = edugrad.trace_graph(lambda x: layer(x, x, x, need_weights=False)[0], x * 2)
    traced, eager = graph(x), layer(x, x, x)[0]
    assert traced.allclose(eager, atol=1e-6)
    assert edugrad.allclose(*(edugrad.autograd.grad(y.sum(), x)[0] for y in (traced, eager)), atol=1e-6)
