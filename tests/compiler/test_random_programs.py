"""Seeded random programs give the same results, gradients and side effects with `jit` as without."""

import math
import random

import numpy as np
import pytest

import edugrad
from edugrad.compiler import jit
from edugrad.nn import functional as F

SPECIAL = (math.nan, math.inf, -math.inf, 0.0, -0.0, 1e-30)
SHAPES = [(4, 6), (6,), (4, 1), (), (2, 4, 6), (1, 6)]


def written(a, write):
    """`write` changes a copy of `a`, perhaps through a view."""
    copy = a * 1
    write(copy)
    return copy


def last(a):
    return a if a.ndim else a.unsqueeze(0)


UNARY = [
    *(getattr(edugrad, name) for name in ("exp", "tanh", "sigmoid", "relu", "abs", "neg", "sqrt", "log")),
    *(getattr(edugrad, name) for name in ("sin", "cos", "erf", "log1p", "reciprocal", "rsqrt", "square")),
    *(F.gelu, F.silu, F.leaky_relu, F.softplus, F.elu, F.dropout, edugrad.clone, edugrad.Tensor.detach),
    lambda a: F.gelu(a, "tanh"),
    lambda a: a**3,
    lambda a: a**0.5,
    lambda a: 2**a,
    lambda a: 1 - a,
    lambda a: a * 0.5 + 2,
    lambda a: a.clamp(-0.5, 0.7),
    lambda a: a.masked_fill(a > 0.25, -math.inf),
    lambda a: a.double(),
    lambda a: a.float(),
    lambda a: a * (a > 0).long().sum(),
    lambda a: a.sum(),
    lambda a: a.mean(0, keepdim=True),
    lambda a: a.sum(-1, keepdim=True),
    lambda a: last(a).amax(-1, keepdim=True),
    lambda a: last(a).max(0, keepdim=True).values,
    lambda a: a.softmax(-1),
    lambda a: a.log_softmax(0),
    lambda a: a.logsumexp(-1, keepdim=True),
    lambda a: a.cumsum(0),
    lambda a: F.layer_norm(last(a), last(a).shape[-1:]),
    lambda a: a.transpose(0, -1).exp().transpose(0, -1),
    lambda a: a.flatten().tanh().view(a.shape),
    lambda a: a.transpose(0, -1).flatten().view(a.shape),
    lambda a: last(a)[..., :1],
    lambda a: last(a)[-1],
    lambda a: a.expand(2, 4, 6),
    lambda a: last(a).flip(0),
    lambda a: last(a).roll(1, -1),
    lambda a: edugrad.cat(last(a).chunk(2, -1)[::-1], -1),
    lambda a: edugrad.stack(last(a).unbind(0)[::-1]),
    lambda a: last(a)[edugrad.arange(len(last(a))) // 2],
    lambda a: a + edugrad.rand_like(a),
    lambda a: a.expand(2, 4, 6) @ edugrad.linspace(-1, 1, 36, dtype=a.dtype).view(6, 6),
    lambda a: F.max_pool2d(a.expand(1, 2, 4, 6), 3, 1, 1)[0],
    lambda a: F.avg_pool2d(a.expand(1, 2, 4, 6), 3, 1, 1)[0],
    lambda a: F.conv2d(a.expand(1, 2, 4, 6), a.expand(2, 2, 4, 6)[..., :3, :3], padding=1)[0],
    lambda a: written(a, lambda c: c.relu_()),
    lambda a: written(last(a), lambda c: c[..., ::2].mul_(3)),
    lambda a: written(last(a), lambda c: c[0].zero_()),
    lambda a: written(last(a), lambda c: c.transpose(0, -1)[-1].add_(c.sum())),
    lambda a: edugrad.ones(2, 4, 6).add_(a),
]
BINARY = [
    *(edugrad.add, edugrad.sub, edugrad.mul, edugrad.div, edugrad.maximum, edugrad.minimum) * 3,
    lambda a, b: edugrad.where(a > b, a, b * 2),
    lambda a, b: a.abs() ** b,
    lambda a, b: a * ((a >= 0) & (b != 0) | a.isnan()),
    lambda a, b: written(a + b, lambda c: c.copy_(b)),
    lambda a, b: written(a + b, lambda c: c.addcmul_(a, b, value=0.5)),
    lambda a, b: F.mse_loss(a + 0 * b, b + 0 * a),
]


def random_program(rng):
    steps = []
    for count in range(3, 3 + rng.randint(2, 10)):
        function, arity = (rng.choice(UNARY), 1) if rng.random() < 0.6 else (rng.choice(BINARY), 2)
        steps.append((function, [rng.randrange(max(0, count - 4), count) for _ in range(arity)]))
    returned = [-1, *rng.choices(range(3 + len(steps)), k=rng.randint(0, 2))]

    def program(*inputs):
        values = list(inputs)
        for function, operands in steps:
            values.append(function(*(values[each] for each in operands)))
        return [values[each] for each in returned]

    return program


def random_inputs(layout_seed, value_seed, dtype):
    layout, values, inputs = random.Random(layout_seed), np.random.default_rng(value_seed), []
    for _ in range(3):
        shape = layout.choice(SHAPES)
        array = values.normal(size=[2 * size for size in shape[::-1]]).astype(dtype)
        if value_seed % 2:
            array = np.where(values.random(array.shape) < 0.1, values.choice(SPECIAL, array.shape), array)
        x = edugrad.from_numpy(np.array(array, dtype)[(*[slice(1, None, 2)] * len(shape), ...)].T)
        x = layout.choice([x, x.clone(), x.contiguous(), x.contiguous()])
        inputs.append(x.requires_grad_(layout.random() < 0.8))
    return inputs


def observe(function, inputs, seed):
    """All that a caller could see. Gradients start from some of the outputs only."""
    edugrad.manual_seed(seed)
    outputs = function(*inputs)
    chosen = [y for n, y in enumerate(outputs) if y.requires_grad and (n + seed) % 3]
    edugrad.autograd.backward(chosen, [edugrad.rand(y.shape) + 0.5 for y in chosen])
    layouts = [[s for s, n in zip(y.stride(), y.shape) if n > 1] for y in outputs]
    sharing = [[a._counter is b._counter for b in (*inputs, *outputs)] for a in outputs]
    facts = layouts, sharing, [y.requires_grad for y in outputs], edugrad.rand(1).item()
    return facts, [*outputs, *(x.grad for x in inputs)]


def compare(seed, backend):
    program = random_program(random.Random(seed))
    compiled = jit(program, backend=backend)
    dtype = np.float64 if seed % 4 == 0 else np.float32
    for values in range(2):  # the second has NaN and infinity, and runs the trace of the first
        expected_facts, expected = observe(program, random_inputs(seed, values, dtype), values)
        facts, got = observe(compiled, random_inputs(seed, values, dtype), values)
        assert facts == expected_facts
        for ours, theirs in zip(got, expected, strict=True):
            assert (ours is None) == (theirs is None)
            if ours is not None:
                a, b = ours.detach().numpy(), theirs.detach().numpy()
                scale = np.abs(b[np.isfinite(b)]).max(initial=1)
                tolerance = 1e-5 if backend == "numpy" else 1e-3
                np.testing.assert_allclose(a, b, tolerance, tolerance * scale / 10, strict=True)
    assert compiled.reasons == ["the first call"]


@pytest.mark.parametrize("seed", range(80))
def test_generated_numpy_agrees(seed):
    compare(seed, "numpy")


@pytest.mark.parametrize("seed", range(200, 240))
def test_loops_agree(seed):
    compare(seed, "python")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(300, 316))
def test_compiled_loops_agree(seed):
    pytest.importorskip("numba")
    compare(seed, "numba")
