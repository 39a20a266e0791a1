"""Compiled code behaves as eager does, towards autograd and towards the caller, or says why it cannot."""

import functools
import subprocess
import sys

import numpy as np
import pytest

import edugrad
from edugrad import compiler, nn, viz
from edugrad.compiler.program import Call, Loop
from edugrad.nn import functional as F

jit = functools.partial(compiler.jit, backend="numpy")
table = edugrad.arange(6.0).view(2, 3)


def leaf(*shape):
    return edugrad.linspace(0.5, 2, edugrad.Size(shape).numel()).view(shape).clone().requires_grad_()


def close(a, b):
    a, b = (x.detach().cpu().numpy() for x in (a, b))
    np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5, strict=True)


# What is generated


def test_the_source_is_python_to_read():
    def f(x):
        x.exp()
        return ((x * x).tanh() + x * x).sum() * (edugrad.ones(()) + 1)

    sources = {}
    for backend in ("numpy", "python"):
        compiled = compiler.jit(f, backend=backend)
        close(compiled(table), f(table))
        sources[backend] = compiled.source
    assert "exp" not in sources["numpy"] and sources["numpy"].count("x * x") == 1
    assert "* 2.0" in sources["numpy"]
    assert sources["python"].count("for ") == 1 and "tanh(v2)" in sources["python"]


def test_the_backward_graph_holds_the_rules_own_operators():
    f = jit(lambda x: x.tanh())
    f(leaf(3))
    assert [step.name for step in f.trace.backward_graph.steps] == ["mul", "rsub", "mul"]
    (loop,) = f.trace.backward.fused.steps
    assert isinstance(loop, Loop) and len(loop.primitives) == 3 and len(loop.writes) == 1


def image_model():
    layers = [nn.Conv2d(2, 4, 3, padding=1, groups=2), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(*layers, nn.Dropout2d(), nn.Flatten(), nn.Linear(16, 3)), edugrad.randn(3, 2, 4, 4)


def text_model():
    layer = nn.TransformerEncoderLayer(4, 2, 6, activation="gelu", batch_first=True)
    return nn.Sequential(nn.Embedding(3, 4), layer, nn.Flatten(), nn.Linear(8, 3)), edugrad.randint(3, (3, 2))


@pytest.mark.parametrize("make", [image_model, text_model])
@pytest.mark.parametrize(
    ("backend", "device"),
    [
        ("numpy", "cpu"),
        ("python", "cpu"),
        ("python", "sim"),
        pytest.param("numba", "cpu", marks=pytest.mark.slow),
    ],
)
def test_models_with_their_loss(make, backend, device):
    if backend == "numba":
        pytest.importorskip("numba")
    results = []
    for wrap in (lambda f: f, functools.partial(compiler.jit, backend=backend)):
        edugrad.manual_seed(0)
        model, x = (each.to(device) for each in make())
        loss_of = wrap(lambda x, y, model=model: F.cross_entropy(model(x), y, label_smoothing=0.1))
        for targets in ([0, 1, 2], [2, -100, 1]):
            loss = loss_of(x, edugrad.tensor(targets, device=device))
            loss.backward()
        results.append([loss, *(p.grad for p in model.parameters()), *model.buffers()])
    for pair in zip(*results, strict=True):
        close(*pair)
    if device == "cpu":
        passes = (loss_of.trace.forward, loss_of.trace.backward)
        unlowered = {step.name for each in passes for step in each.lowered.steps if isinstance(step, Call)}
        assert unlowered <= {"check", "bernoulli_", "nll_loss", "nll_spread", "copy"}


@pytest.mark.parametrize("backward", [False, True])
def test_the_picture(backward):
    f = jit(lambda x: (x * 2).tanh().sum())
    f(leaf(3))
    text = repr(viz.fusion(f, backward))
    assert "After fusion: 1 step" in text and "multiply" in text
    with pytest.raises(TypeError, match="what edugrad.compiler.jit returns"):
        viz.fusion(table)


def test_bad_arguments(monkeypatch):
    with pytest.raises(TypeError, match="a function or a module"):
        jit(table)
    with pytest.raises(ValueError, match="numba, numpy, python"):
        compiler.jit(abs, backend="inductor")
    with pytest.raises(RuntimeError, match="call the function first"):
        _ = jit(abs).source
    monkeypatch.setitem(sys.modules, "numba", None)
    assert compiler.jit(abs).backend == "numpy"
    with pytest.raises(ModuleNotFoundError, match="pip install numba"):
        compiler.jit(abs, backend="numba")


def test_numba_is_imported_only_to_compile():
    program = "import sys, edugrad; edugrad.compiler.jit(abs, backend='numpy')(edugrad.ones(2))"
    subprocess.run([sys.executable, "-c", f"{program}; assert 'numba' not in sys.modules"], check=True)


# Memory


def test_each_call_has_results_of_its_own():
    f = jit(lambda x: (x + 1, x + 1, edugrad.zeros(3), edugrad.zeros(3).add_(x)))
    first = f(table[0])
    for y in f(table[1]):
        y.fill_(9)
    first[0].fill_(7)
    assert [y.tolist() for y in first[1:]] == [[1, 2, 3], [0, 0, 0], [0, 1, 2]]
    assert f(table[0])[2].tolist() == [0, 0, 0]


def test_outputs_that_are_inputs_or_views():
    f, x = jit(lambda x: (x, x.t(), x.detach(), (y := x * 2), y[0], y)), leaf(2, 3) * 1
    itself, transposed, detached, y, row, again = f(x)
    assert itself is x and transposed._base is x and row._base is y and again is y
    assert detached.data_ptr() == x.data_ptr() and not detached.requires_grad
    row.mul_(0)
    assert edugrad.autograd.grad(y.sum(), x)[0].tolist() == [[0, 0, 0], [2, 2, 2]]


def test_writes_to_inputs_happen_once_a_call():
    f, x = jit(lambda x, y: x[1:].add_(y).sum()), edugrad.zeros(2, 3)
    assert [f(x[row], table[1, 1:]).item() for row in (0, 0, 1)] == [9, 18, 9]
    assert x.tolist() == [[0, 8, 10], [0, 4, 5]] and x._version == 3
    with pytest.raises(RuntimeError, match="shares memory with another input"):
        f(x[0], x[0, :2])
    assert f(x[0], x[1, 1:]).item() == 27


def test_tensors_that_change_their_shape_or_data_in_place():
    def f(x):
        ramp, y = edugrad.arange(2.0), (x * 2).t_()
        total = x.t() * ramp + (ramp.unsqueeze_(1) * x).t() * y
        y.data = y.data.exp()
        x.data.mul_(1.5)
        return total, y

    compiled, a, b = jit(f), table.clone(), table.clone()
    for _ in range(2):
        for pair in zip((*compiled(a), a), (*f(b), b)):
            close(*pair)
    with pytest.raises(RuntimeError, match="whose shape or .data it then changes"):
        jit(lambda x: ((y := x * 2)[0], y.t_()))(table)


def test_a_recorded_write_gives_an_input_a_new_history():
    f = jit(lambda x, w: x.mul_(w).sum())
    for _ in range(2):
        a, w = leaf(3), leaf(3)
        x = a * 2
        (f(x, w) + x.sum()).backward()
        close(a.grad, 4 * w)
        close(w.grad, 4 * a)
    with pytest.raises(RuntimeError, match="a leaf Variable that requires grad"):
        f(a, w)
    with pytest.raises(RuntimeError, match="a view with a history"):
        f((leaf(2, 3) * 2)[0], w)


def test_a_failed_trace_changes_nothing():
    x, base, state = table.clone(), leaf(2, 3) * 1, edugrad.get_rng_state()
    with pytest.raises(RuntimeError, match="a branch"):
        jit(lambda x: bool(x.normal_().sum()))(x)
    with pytest.raises(RuntimeError, match="a view with a history"):
        jit(lambda x: x.mul_(2))(base[0])
    assert edugrad.equal(x, table) and x._version == 0 and edugrad.equal(state, edugrad.get_rng_state())
    assert base.grad_fn.name() == "MulBackward0" and edugrad.equal(base, leaf(2, 3))


# Autograd


def test_retain_graph_and_versions():
    f, x = jit(lambda x: (x * x).exp()), leaf(3)
    y = f(x)
    y.sum().backward(retain_graph=True)
    y.sum().backward()
    close(x.grad, 4 * x * y)
    with pytest.raises(RuntimeError, match="a second time"):
        y.sum().backward()
    for change in (lambda y: y.add_(1), lambda y: x.detach().add_(1)):
        y = f(x)
        change(y)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            y.sum().backward()
    jit(lambda x: x * 2)(x).add_(1).sum().backward()  # nothing saved that result


@pytest.mark.parametrize(
    "function", [lambda a, b: (a + b) * 2, lambda a, b: a + b, lambda a, b: a * b, lambda a, b: a.sum() * b]
)
def test_each_grad_has_memory_of_its_own(function):
    a, b, seed, hooked = leaf(3), leaf(3), edugrad.ones(3), []
    b.register_hook(hooked.append)
    for given in ((a, b), (a, leaf(3))):
        a.grad = None
        jit(function)(*given).backward(seed)
        held = [a.grad, given[1].grad, seed, *hooked[:1]]
        assert len({x.data_ptr() for x in held}) == 4 - (hooked[0].data_ptr() == seed.data_ptr())
        assert a.grad.is_contiguous() and a.grad.clone_like(a) is not a.grad


def test_what_no_gradient_reaches_gets_none():
    f = jit(lambda a, b, unused: (a * 2, (a * 0).sqrt() + b))  # the second has an infinite slope
    a, b, unused = leaf(3), leaf(3), leaf(3)
    f(a, b, unused)[0].sum().backward()
    assert a.grad.tolist() == [2, 2, 2] and b.grad is None and unused.grad is None


def test_hooks_outside_run_and_those_inside_are_refused():
    x, seen = leaf(3), []
    x.register_hook(seen.append)
    y = jit(lambda x: x * 2)(x)
    y.register_hook(lambda grad: grad * 5)
    y.sum().backward()
    assert [grad.tolist() for grad in seen] == [[10, 10, 10]]
    layer = nn.Linear(3, 1)
    layer.register_full_backward_hook(lambda *given: None)
    for function in (layer, lambda x: ((y := x * 2).retain_grad(), y + 1)[1]):
        with pytest.raises(RuntimeError, match="a backward hook or retain_grad"):
            jit(function)(x)
    with pytest.raises(RuntimeError, match="a backward hook"):
        jit(lambda x: (x.register_hook(print), x + 1)[1])(leaf(3))


class Reverse(edugrad.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x * 1)  # which no output depends on
        return x

    @staticmethod
    def backward(ctx, grad):
        return -grad * ctx.saved_tensors[0]


@pytest.mark.parametrize("function", [Reverse.apply, lambda x: Reverse.apply(x * 1) * 1])
def test_a_custom_function_keeps_its_own_rule(function):
    f, x = jit(function), leaf(3)
    for each in (x, x * 2):
        close(edugrad.autograd.grad(f(each).sum(), each)[0], -each)
    with pytest.raises(RuntimeError, match="a second derivative through a custom Function"):
        edugrad.autograd.grad(f(x).sum(), x, create_graph=True)


def test_second_derivatives():
    f, x = (
        jit(lambda a, b: (a * b).tanh() * a.new_ones(3).add_(a)),
        leaf(3).double().detach().requires_grad_(),
    )
    assert edugrad.autograd.gradgradcheck(lambda x: f(x, x * 0.5), (x,))


def test_a_rule_that_branches_on_values_runs_uncompiled():
    f, x = jit(edugrad.linalg.det), (edugrad.eye(2) * 3).requires_grad_()
    f(x).backward()
    close(x.grad, edugrad.eye(2) * 3)
    assert f.trace.backward is None


def test_leaves_that_the_function_makes():
    f = jit(lambda x: x.requires_grad_() * 2)
    for x in (table.clone(), table.clone()):
        f(x).sum().backward()
        close(x.grad, edugrad.full((2, 3), 2.0))
    with pytest.raises(RuntimeError, match="a new leaf"):
        jit(lambda x: x.detach().requires_grad_())(table)


def test_a_transformer_with_masks():
    model, x = nn.Transformer(4, 2, 1, 1, 4, batch_first=True).eval(), edugrad.randn(1, 3, 4)
    f, causal = jit(model), nn.Transformer.generate_square_subsequent_mask(3)
    for mask, padding in (
        (causal, [[False, False, True]]),
        (causal.t().contiguous(), [[True, False, False]]),
    ):
        masks = {"tgt_mask": mask, "src_key_padding_mask": edugrad.tensor(padding)}
        with edugrad.no_grad():
            close(f(x, x, **masks), model(x, x, **masks))
    assert len(f.reasons) == 1


# Values


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x if x.sum() > 0 else -x,
        lambda x: x * x.max().item(),
        lambda x: x * x.tolist()[0][0],
        lambda x: edugrad.from_numpy(x.numpy() + 1),
        lambda x: x[x[0].argmin()],
        lambda x: x[x > 1],
        lambda x: x.unique(),
        lambda x: F.one_hot(x.long()),
        lambda x: x[edugrad.randperm(2)],
        lambda x: edugrad.randint(5, (2,)) + edugrad.rand(2),
        lambda x: edugrad.manual_seed(0) and edugrad.rand(2),
        lambda x: edugrad.randint_like(x, 5),
        lambda x: x.to_sparse(),
        lambda x: x * x.storage()[0],
        lambda x: x.view(edugrad.int32),
        lambda x: (x.detach().requires_grad_() * 2).sum().backward(),
    ],
)
def test_what_depends_on_values_is_refused_with_its_line(function):
    with pytest.raises(RuntimeError, match=f"(?s)jit cannot.*line {function.__code__.co_firstlineno} of "):
        jit(function)(table)


def test_a_shape_that_turns_out_to_depend_on_values():
    f = jit(edugrad.bincount)
    assert f(edugrad.tensor([0, 2])).tolist() == [1, 0, 1]
    with pytest.raises(RuntimeError, match="depends on values"):
        f(edugrad.tensor([0, 3]))


@pytest.mark.parametrize("backend", ["numpy", "python"])
@pytest.mark.parametrize("wrong", [3, -4])
@pytest.mark.parametrize(
    "function",
    [
        lambda i: F.embedding(i, table.t()),
        lambda i: F.cross_entropy(table, i),
        lambda i: table[0][i],
        lambda i: table.gather(1, i.view(2, 1)),
        lambda i: table.index_select(1, i),
        lambda i: table[0].index_add(0, i, table[0, :2]),
        lambda i: F.one_hot(i, 3),
        lambda i: F.binary_cross_entropy(i / 2, table[0, :2]),
    ],
)
def test_values_are_checked_at_every_call(function, wrong, backend):
    f = compiler.jit(function, backend=backend)
    close(f(edugrad.tensor([1, 2])), function(edugrad.tensor([1, 2])))
    with pytest.raises((IndexError, RuntimeError)) as expected:
        function(edugrad.tensor([1, wrong]))
    with pytest.raises(expected.type) as found:
        f(edugrad.tensor([1, wrong]))
    assert str(found.value) == str(expected.value)


def test_a_generator_of_ones_own():
    ours, theirs = edugrad.Generator().manual_seed(1), edugrad.Generator().manual_seed(1)
    f = jit(lambda: edugrad.randn(3, generator=ours))
    for _ in range(2):
        close(f(), edugrad.randn(3, generator=theirs))
