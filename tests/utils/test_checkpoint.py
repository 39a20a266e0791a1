"""Checkpointing beside PyTorch's, and the memory that it saves."""

import gc
import importlib
from contextlib import nullcontext

import pytest

import edugrad
from edugrad import cuda, diagnose, modes, nn, viz
from edugrad.utils.checkpoint import checkpoint
from tests.helpers.devices import DEVICE
from tests.helpers.libraries import LIBRARIES, on_both
from tests.helpers.oracle import assert_same, seed

both_ways = pytest.mark.parametrize("reentrant", [False, True], ids=["hooks", "reentrant"])


def tools(lib):
    return importlib.import_module(f"{lib.__name__}.utils.checkpoint")


def agree(run):
    assert_same(*map(run, LIBRARIES[::-1]))


@both_ways
@pytest.mark.parametrize("preserve", [True, False])
@pytest.mark.parametrize(
    "last", ["Dropout()", "BatchNorm1d(4)", "Linear(4, 4)", "Identity()", "LayerNorm(4)"]
)
def test_gradients_statistics_hooks_and_the_stream(reentrant, preserve, last):
    def run(lib):
        seed(lib, 0)
        nn, calls = lib.nn, []
        block = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Tanh(), eval(f"nn.{last}"))
        for number, layer in enumerate(block):
            layer.register_forward_hook(lambda *_, n=number: calls.append((n, lib.is_grad_enabled())))
        block[0].register_full_backward_hook(lambda *_: calls.append("backward"))
        x = lib.randn(6, 3, requires_grad=True)
        y = tools(lib).checkpoint(block, x, use_reentrant=reentrant, preserve_rng_state=preserve)
        loss = (y * lib.randn(6, 4)).sum()
        loss.backward(retain_graph=True)
        loss.backward()
        return calls, x.grad, [p.grad for p in block.parameters()], list(block.buffers()), lib.rand(1)

    agree(run)


@both_ways
def test_a_device_draws_the_same_masks_again(reentrant):
    block, grads = nn.Sequential(nn.Dropout(), nn.Tanh(), nn.Dropout()), []
    for run in (block, lambda x: checkpoint(block, x, use_reentrant=reentrant)):
        edugrad.manual_seed(0)
        x = edugrad.ones(99, device=DEVICE, requires_grad=True)
        run(x).sum().backward()
        grads.append((x.grad.tolist(), edugrad.rand(1).item()))
    assert grads[0] == grads[1]


@both_ways
@pytest.mark.parametrize("inner", [False, True])
@pytest.mark.filterwarnings("ignore:None of the inputs")
def test_nesting_and_arguments_and_results_that_are_not_tensors(reentrant, inner):
    def run(lib):
        calls, checkpoint = [], tools(lib).checkpoint

        def small(x, power, nothing, mask):
            calls.append("small")
            return x.sin() ** power * mask, "text", x.argmax(), x.exp()

        def large(x, mask):
            calls.append("large")
            y, text, index, _ = checkpoint(small, x.cos(), 3, None, mask, use_reentrant=inner)
            return y.tanh(), text, index

        x = lib.arange(3.0, requires_grad=True)
        result = checkpoint(large, x, lib.tensor([1.0, 0, 2]), use_reentrant=reentrant)
        result[0].sum().backward()
        return result, result[0].grad_fn.name(), x.grad, calls

    agree(run)


def test_keywords_containers_and_second_derivatives():
    def run(lib):
        w, x, calls = lib.tensor([2.0, 3], requires_grad=True), lib.ones(2), []

        def function(inputs, *, scale):
            calls.append(1)
            y = (inputs["x"] * w).sin() * scale
            return {"y": [y], "slope": lib.autograd.grad(y.sum(), w, create_graph=True)[0]}

        result = tools(lib).checkpoint(function, {"x": x}, scale=w, use_reentrant=False)
        (first,) = lib.autograd.grad((result["y"][0] * result["slope"]).sum(), w, create_graph=True)
        first.sum().backward(inputs=[w])
        return result, first, w.grad, calls

    agree(run)


@pytest.mark.parametrize("how", ["default", "argument", "block"])
def test_early_stop_and_context_fn(how):
    def run(lib):
        log, utils = [], tools(lib)

        def function(x):
            y = x.sin()
            log.append(lib.is_inference_mode_enabled())
            return y + 1

        class Noted(nullcontext):
            def __enter__(self):
                log.append(self.enter_result)

        x = lib.ones(1, requires_grad=True)
        options = {"early_stop": how != "argument", "context_fn": lambda: (Noted("first"), Noted("second"))}
        with utils.set_checkpoint_early_stop(False) if how == "block" else nullcontext():
            y = utils.checkpoint(function, x, use_reentrant=False, **options)
        y.backward()
        return log, x.grad

    agree(run)


@both_ways
@pytest.mark.parametrize("segments", [1, 2, 3, 7])
def test_sequential(reentrant, segments):
    def run(lib):
        seed(lib, 0)
        model, calls = lib.nn.Sequential(*[lib.nn.Linear(2, 2) for _ in range(7)]), []
        for number, layer in enumerate(model):
            layer.register_forward_pre_hook(lambda *_, n=number: calls.append(n))
        x = lib.ones(1, 2, requires_grad=True)
        tools(lib).checkpoint_sequential(model, segments, x, use_reentrant=reentrant).sum().backward()
        return calls, x.grad, model[0].weight.grad

    agree(run)


def changing(*functions):
    remaining = list(functions)
    return lambda x: remaining.pop(0)(x)


@on_both
@pytest.mark.parametrize(
    ("source", "error", "words"),
    [
        ("new(changing(lib.sin, lambda x: x[:1].sin()), x).sum().backward()", "CheckpointError", "metadata"),
        (
            "new(changing(lambda x: x.sin().sin(), lib.sin), x).sum().backward()",
            "CheckpointError",
            "number of",
        ),
        (
            "new(changing(lib.sin, lambda x: x.sin().sin()), x, early_stop=False).sum().backward()",
            "CheckpointError",
            "save more tensors",
        ),
        ("y = x * 1; z = new(lib.sin, y); y += 1; z.sum().backward()", "RuntimeError", "inplace operation"),
        ("y = x * 1; z = old(lib.sin, y); y += 1; z.sum().backward()", "RuntimeError", "inplace operation"),
        ("y = new(lib.sin, x).sum(); y.backward(); y.backward()", "RuntimeError", "second time"),
        ("new(lib.sin, x, determinism_check='all')", "ValueError", "should be one of"),
        ("old(lib.sin, x, out=None)", "ValueError", "Unexpected keyword arguments: out"),
        ("old(lib.sin, x, debug=True)", "ValueError", "only supported when use_reentrant=False"),
        ("lib.autograd.grad(old(lib.sin, x).sum(), x)", "RuntimeError", r"incompatible with \.grad"),
        (
            "old(lambda x: x.detach() * 2, x).sum().backward()",
            "RuntimeError",
            "none of output has requires_grad",
        ),
    ],
)
def test_errors(lib, source, error, words):
    names = {"lib": lib, "x": lib.ones(2, requires_grad=True), "changing": changing}
    for name, reentrant in (("old", True), ("new", False)):
        names[name] = lambda *args, r=reentrant, **kwargs: tools(lib).checkpoint(
            *args, use_reentrant=r, **kwargs
        )
    with pytest.raises(Exception, match=words) as caught:
        exec(source, names)
    assert type(caught.value).__name__ == error
    assert lib.is_grad_enabled()


@on_both
def test_warnings(lib):
    layer, x = lib.nn.Linear(1, 1), lib.ones(1)
    with pytest.warns(UserWarning, match="None of the inputs have requires_grad=True"):
        assert not tools(lib).checkpoint(layer, x, use_reentrant=True).requires_grad
    assert tools(lib).checkpoint(layer, x, use_reentrant=False).requires_grad
    with pytest.warns(UserWarning, match="use_reentrant parameter should be passed explicitly"):
        assert tools(lib).checkpoint(layer, x.requires_grad_()).grad_fn.name() == "CheckpointFunctionBackward"


@both_ways
def test_the_second_run_has_the_modes_and_the_default_device_of_the_first(reentrant, monkeypatch):
    monkeypatch.setattr(modes.Modes, "some_mode", "off", raising=False)
    x, seen = edugrad.ones(1, device=DEVICE, requires_grad=True), []

    def function(x):
        seen.append(modes.modes.some_mode)
        return (x * edugrad.ones(1)).sin()

    with modes.override(some_mode="on"), edugrad.device(DEVICE):
        y = checkpoint(function, x, use_reentrant=reentrant)
    y.backward()
    assert (seen, vars(modes.modes).pop("some_mode")) == (["on", "on"], "off")


@pytest.fixture
def no_collector():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@both_ways
def test_sixteen_blocks_need_less_than_half_the_memory(reentrant, no_collector):
    start = cuda.memory_allocated(DEVICE)
    blocks = nn.ModuleList(
        nn.Sequential(nn.LayerNorm(32), nn.Linear(32, 128), nn.GELU(), nn.Dropout(0.1), nn.Linear(128, 32))
        for _ in range(16)
    ).to(DEVICE)

    def peak(run):
        blocks.zero_grad()
        cuda.reset_peak_memory_stats(DEVICE)
        x = edugrad.ones(256, 32, device=DEVICE, requires_grad=True)
        for block in blocks:
            x = x + run(block, x)
        x.sum().backward()
        return cuda.max_memory_allocated(DEVICE) - start

    assert peak(lambda block, x: checkpoint(block, x, use_reentrant=reentrant)) < peak(nn.Module.__call__) / 2
    blocks = None
    assert cuda.memory_allocated(DEVICE) == start


@pytest.mark.parametrize(
    "layer",
    [
        "Conv2d(8, 8, 3)", "BatchNorm2d(8)", "MaxPool2d(2)", "LayerNorm(16)", "GELU()", "GroupNorm(2, 8)",
        "Dropout()", "ReLU(True)", "Softmax(1)", "SiLU()", "GELU('tanh')", "Upsample(scale_factor=2)",
    ],
)  # fmt: skip
def test_no_layer_keeps_a_tensor_out_of_the_hooks_reach(layer, no_collector):
    module = eval(f"nn.{layer}").to(DEVICE)
    x = edugrad.ones(16, 8, 16, 16, device=DEVICE, requires_grad=True)
    before = cuda.memory_allocated(DEVICE)
    loss = checkpoint(lambda x: module(x * 2).sum(), x, use_reentrant=False)
    assert cuda.memory_allocated(DEVICE) - before <= 4 * 512
    loss.backward()


@both_ways
def test_the_second_run_is_under_the_first_ones_autocast(reentrant):
    def run(lib):
        seed(lib, 0)
        block, seen = lib.nn.Sequential(lib.nn.Linear(2, 2), lib.nn.Tanh()), []
        block[0].register_forward_hook(lambda module, args, y: seen.append(y.dtype is lib.bfloat16))
        with lib.autocast("cpu"):
            y = tools(lib).checkpoint(block, lib.ones(1, 2, requires_grad=True), use_reentrant=reentrant)
        y.sum().backward()
        return seen, block[0].weight.grad

    agree(run)


@on_both
def test_pictures_and_diagnose_see_through_a_checkpoint(lib):
    class Model(lib.nn.Sequential):
        def forward(self, x):
            return tools(lib).checkpoint(super().forward, x, use_reentrant=False)

    layers, x = [lib.nn.Linear(2, 2), lib.nn.Tanh(), lib.nn.Linear(2, 2)], lib.ones(1, 2)
    model = Model(*layers)
    assert repr(viz.gradient_sizes(model, x)) == repr(viz.gradient_sizes(lib.nn.Sequential(*layers), x))
    assert "every weight gets a gradient" in repr(diagnose.gradients(model, lambda: model(x).sum()))
    if lib is edugrad:
        assert "saved out = packed" in repr(viz.graph(model(x)))
        assert "out = packed" in repr(viz.stepper(model(x).sum()))
