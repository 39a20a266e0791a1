"""A trace is used again whenever it can be, and never when it would be stale."""

import copy
import dataclasses
import functools
import math
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import edugrad
from edugrad import compiler, nn
from edugrad._runtime.install import install
from edugrad.nn import functional as F

jit = functools.partial(compiler.jit, backend="numpy")
table = edugrad.arange(6.0).view(2, 3)
SCALE = 2.0


def same(a, b):
    np.testing.assert_array_equal(a.detach().cpu().numpy(), b.detach().cpu().numpy(), strict=True)


def test_each_new_signature_is_traced_once_and_says_why():
    runs = []

    @jit
    def f(x, k=1):
        runs.append(1)
        return x * k

    calls = [(table,), (table + 1,), (table[:1],), (table[1:],), (table,), (table.double(),), (table,)]
    calls += [(table.t().contiguous().t(),), (table,), (table.to("sim"),), (table,)]
    calls += [(table.clone().requires_grad_(),), (table.long(), 1), (table.long(), 1.0), (table.long(), True)]
    for arguments in calls * 2:
        same(f(*arguments), arguments[0] * (*arguments, 1)[1])
    assert f.reasons == [
        "the first call",
        "x has shape [1, 3], not [2, 3]",
        "x has dtype float64, not float32",
        "x has strides [1, 2], not contiguous",
        "x has device sim:0, not cpu",
        "x has requires_grad True, not False",
        "x has dtype int64, not float32",
        "k is 1.0, not 1",
        "k is True, not 1.0",
    ]
    assert len(runs) == 9


def test_zero_has_a_sign_and_nan_is_itself():
    f = jit(lambda x, k: 1 / (x * k))
    for k in (0.0, -0.0, float("nan"), float("nan")):
        same(f(table + 1, k), 1 / ((table + 1) * k))
    assert len(f.reasons) == 3


def test_containers_in_and_out():
    @dataclasses.dataclass
    class Pair:
        first: object
        second: object

    f = jit(lambda batch, *, by: {"y": Pair(batch["x"][0] * by.first, [batch["x"][1].max(0), None, "text"])})
    for n in (1, 2, 2):
        result = f({"x": [table * n, table + n]}, by=Pair(n, None))["y"]
        same(result.first, table * n * n)
        same(result.second[0].values, table[1] + n)
        assert result.second[1:] == [None, "text"]
    assert f.reasons[1:] == ["by.first is 2, not 1"]
    with pytest.raises(TypeError, match="but not object"):
        jit(lambda x: object())(table)


def test_one_tensor_twice_is_not_two_tensors():
    f = jit(lambda a, b: a * 2 + b)
    same(f(table, table), table * 3)
    same(f(table, table + 1), table * 3 + 1)
    same(f(table, table.detach()), table * 3)
    same(f(table + 1, table), table * 3 + 2)
    assert len(f.reasons) == 2


def test_views_of_one_tensor_are_told_apart():
    f, x = jit(lambda a, b: a.detach() * 2 + b.detach()), table.clone()
    same(f(x, x[...]), x * 3)
    same(f(x, x + 1), x * 3 + 1)


def test_globals_closures_and_what_they_lead_to(monkeypatch):
    shift, settings, weights = table.clone(), types.SimpleNamespace(power=2), np.ones(3, np.float32)

    def helper(x):
        return x * SCALE * edugrad.from_numpy(weights)

    def plain(x):
        return (helper(x) + shift) ** settings.power

    f = jit(plain)
    same(f(table), plain(table))
    shift += 1
    same(f(table), plain(table))
    shift = table * 5
    same(f(table), plain(table))
    assert len(f.reasons) == 1
    for change in (
        lambda: monkeypatch.setitem(globals(), "SCALE", 3.0),
        lambda: setattr(settings, "power", 1),
        lambda: weights.fill(2),
    ):
        change()
        same(f(table), plain(table))
    assert f.reasons[1:] == ["SCALE is 3.0, not 2.0", "settings.power is 1, not 2", "weights has changed"]


def network():
    edugrad.manual_seed(0)
    return nn.Sequential(
        nn.Linear(3, 4), nn.BatchNorm1d(4), nn.ReLU(inplace=True), nn.Dropout(), nn.Linear(4, 2)
    )


@pytest.mark.parametrize(
    ("change", "traces"),
    [
        (lambda m: None, 1),
        (lambda m: m[0].weight.data.mul_(2), 1),
        (lambda m: setattr(m[0].weight, "data", edugrad.ones(4, 3)), 1),
        (lambda m: setattr(m[0], "weight", nn.Parameter(edugrad.ones(4, 3))), 1),
        (lambda m: m.load_state_dict({k: v + 1 for k, v in m.state_dict().items()}), 1),
        (lambda m: m.eval(), 2),
        (lambda m: m[1].eval(), 2),
        (lambda m: setattr(m[3], "p", 0.25), 2),
        (lambda m: m[0].requires_grad_(False), 2),
        (lambda m: setattr(m[4], "bias", None), 2),
        (lambda m: m.append(nn.Tanh()), 2),
        (lambda m: m[0].register_forward_hook(lambda module, args, y: y.sin()), 2),
        (lambda m: m[0].weight.register_hook(lambda grad: grad * 3), 1),
    ],
)
@pytest.mark.parametrize("wrap", [jit, lambda m: jit(lambda x: m(x))], ids=["module", "closure"])
def test_training_is_the_same_whatever_changes(change, traces, wrap):
    states = []
    for compiles in (False, True):
        model = network()
        forward = wrap(model) if compiles else model
        for step in range(4):
            if step == 2:
                change(model)
            (forward(edugrad.randn(5, 3)) + forward(edugrad.randn(5, 3))).square().sum().backward()
            optimizer = edugrad.optim.SGD(model.parameters(), 0.01)
            optimizer.step()
            optimizer.zero_grad()
        states.append(model.state_dict())
    for name, expected in states[0].items():
        same(states[1][name], expected)
        assert states[1][name]._version == expected._version
    assert len(forward.reasons) == traces


def test_a_compiled_module_is_a_module():
    model = network()
    fast = jit(model)
    fast(table)
    assert fast.eval() is fast and not model[1].training and fast.backend == "numpy"
    assert list(fast.parameters()) == list(model.parameters())
    twin = copy.deepcopy(fast)
    same(twin(table), model(table))
    twin._orig_mod[4].bias.data += 1
    assert not edugrad.equal(twin(table), fast(table))
    assert fast.reasons[1] == "self[0].training is False, not True"


def test_a_method():
    class Layer(nn.Linear):
        @jit
        def forward(self, x):
            return super().forward(x).tanh()

    for layer in (Layer(3, 2), Layer(3, 2)):
        same(layer(table), F.linear(table, layer.weight, layer.bias).tanh())
    assert len(Layer.forward.reasons) == 1


def test_modes_and_defaults():
    f, x = jit(lambda x: x * edugrad.ones(3)), table.clone().requires_grad_()
    assert f(x).requires_grad
    with edugrad.no_grad():
        assert not f(x).requires_grad
    with edugrad.inference_mode():
        assert f(x).is_inference()
    edugrad.set_default_dtype(edugrad.float64)
    try:
        assert f(x).dtype is edugrad.float64
    finally:
        edugrad.set_default_dtype(edugrad.float32)


def test_a_live_edit_reaches_compiled_code():
    f, x = jit(edugrad.exp), edugrad.zeros(2, requires_grad=True)
    assert f(x).tolist() == [1, 1]
    edit = "class Exp:\n  @staticmethod\n  def forward(a): return a + 5\n"
    undo = install(
        "edugrad.ops.pointwise", edit + "  @staticmethod\n  def backward(node, grad): return grad * 7"
    )
    f(x).sum().backward()
    assert (f(x).tolist(), x.grad.tolist()) == ([5, 5], [7, 7])
    undo()
    assert f(x).tolist() == [1, 1]
    assert f.reasons[1:] == ["edugrad's live code has changed"]


def test_work_that_is_done_once_is_not_compiled():
    class Cached(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer, self.mask, self.is_ready = nn.LazyLinear(2), None, False

        def forward(self, x):
            if self.mask is None:
                self.mask = edugrad.rand(3)
            if not self.is_ready:
                self.mask += 1
                self.is_ready = True
            return self.layer(x * self.mask)

    results = []
    for wrap in (lambda model: model, jit):
        edugrad.manual_seed(0)
        model = wrap(Cached())
        results.append(edugrad.stack([model(table) for _ in range(3)]))
    same(*results)
    assert model.trace.calls == 2


def test_a_tensor_that_is_kept_or_replaced():
    state = types.SimpleNamespace(total=edugrad.zeros(2, 3))

    def replaces(x):
        state.total = state.total + x

    def keeps(x):
        state.latest = x + 1

    with pytest.raises(RuntimeError, match="an assignment to state.total"):
        jit(replaces)(table)
    with pytest.warns(edugrad.TracerWarning, match="will not update state.latest"):
        jit(keeps)(table)


def test_as_strided_counts_from_the_start_of_the_storage():
    f, x = jit(lambda x: x.as_strided((2,), (1,), 1) + 0), edugrad.arange(6.0)
    assert f(x[:4]).tolist() == f(x[1:5]).tolist() == [1, 2]
    with pytest.raises(RuntimeError, match="reaches outside"):
        f(x[2:])


def test_too_many_traces_are_reported():
    f = jit(lambda x, step: x * step)
    with pytest.warns(edugrad.TracerWarning, match="16 times, now because step is 15, not 14"):
        for step in range(20):
            f(table, step)


def test_threads_share_one_trace():
    f = jit(lambda x: (x * x).sum())

    def gradient(n):
        x = edugrad.full((50,), float(n), requires_grad=True)
        f(x).backward()
        return x.grad[0].item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(gradient, range(40))) == list(range(0, 80, 2))
    assert len(f.reasons) == 1


def test_nesting():
    k = 2
    inner = jit(lambda x: x * k)
    outer = jit(lambda x: inner(x) + 1)
    same(outer(table), table * 2 + 1)
    k = math.pi
    same(outer(table), table * k + 1)
    same(edugrad.trace_graph(outer, table)(table + 1), (table + 1) * k + 1)
    assert inner.reasons == []
