"""`jit` under autocast, saved-tensor hooks and checkpoints, and in half precision."""

import functools

import pytest

import edugrad
from edugrad import compiler, nn
from edugrad.autograd.graph import saved_tensors_hooks
from edugrad.nn import functional as F
from edugrad.utils import checkpoint as checkpointing

jit = functools.partial(compiler.jit, backend="numpy")
checkpoint = functools.partial(checkpointing.checkpoint, use_reentrant=False)


def agree(make, p=0.5, dtype=edugrad.float32):
    """`make(model, wrap)` gives the function to train. Returns how often it was traced."""
    results, compiled = [], []
    for wrap in (lambda f: f, lambda f: compiled.append(jit(f)) or compiled[0]):
        edugrad.manual_seed(0)
        model = nn.Sequential(nn.Linear(3, 4), nn.LayerNorm(4), nn.GELU(), nn.Dropout(p), nn.Linear(4, 2))
        function, seen = make(model.to(dtype), wrap), []
        for _ in range(3):
            y = function(edugrad.randn(5, 3).to(dtype))
            y.float().square().sum().backward()
            edugrad.optim.SGD(model.parameters(), 0.01).step()
            seen += [y, *(each.grad.clone() for each in model.parameters()), edugrad.rand(1)]
        results.append(seen)
    edugrad.testing.assert_close(*results)
    return len(compiled[0].reasons)


@pytest.mark.parametrize("dtype", [edugrad.float16, edugrad.bfloat16])
def test_halves(dtype):
    assert agree(lambda model, wrap: wrap(model), dtype=dtype) == 1


def test_autocast_outside_and_inside():
    def outside(model, wrap):
        f = wrap(model)

        def step(x):
            with edugrad.autocast("cpu"):
                model[0](x)  # which leaves a cast of the weight in autocast's cache
                lowered = f(x)
            assert (lowered.dtype, f(x).dtype) == (edugrad.bfloat16, edugrad.float32)
            return lowered

        return step

    assert agree(outside) == 2
    assert agree(lambda model, wrap: wrap(edugrad.autocast("cpu")(lambda x: model(x)))) == 1


def test_a_checkpoint_outside_and_inside():
    assert agree(lambda model, wrap: functools.partial(checkpoint, wrap(model))) == 1
    assert agree(lambda model, wrap: wrap(lambda x: F.dropout(checkpoint(model, x))), p=0) == 1
    with pytest.raises(RuntimeError, match="a checkpoint.. around dropout"):
        agree(lambda model, wrap: wrap(lambda x: checkpoint(model, x)))


def test_a_checkpoint_inside_saves_only_its_input():
    f = jit(lambda x: checkpoint(lambda x: x.sin().sin().sin(), x))
    assert list(f(edugrad.ones(3, requires_grad=True)).grad_fn.saved_values()) == ["x"]


def test_hooks_get_what_the_compiled_code_saves():
    packed = []

    def make(model, wrap):
        f = wrap(model)

        def step(x):
            packed.clear()
            with saved_tensors_hooks(lambda t: packed.append(1) or t.t().clone(), lambda t: t.t()):
                y = f(x)
            assert not any(edugrad.is_tensor(each) for each in y.grad_fn.saved_values().values())
            return y

        return step

    assert agree(make) == 1 and packed
    hooks = saved_tensors_hooks(lambda t: t.half(), lambda t: t.float())

    def lossy(model, x):
        with hooks:
            return model(x)

    assert agree(lambda model, wrap: wrap(functools.partial(lossy, model))) == 1
