"""The autocast block itself. Where PyTorch can run the same lines, it says what is right."""

import pickle
import threading
import warnings

import pytest
import torch

import edugrad
from edugrad import nn
from edugrad.nn import functional as F
from tests.helpers.devices import DEVICE

GPU = edugrad.device(DEVICE).type


def alike(test):
    """`test(lib)` returns what it saw, which must be the same for both libraries."""

    def compare():
        ours, theirs = (repr(test(lib)).replace("edugrad", "torch") for lib in (edugrad, torch))
        assert ours == theirs

    return compare


def state(lib):
    return lib.is_autocast_enabled("cpu"), lib.get_autocast_dtype("cpu"), lib.is_autocast_cache_enabled()


@alike
def test_blocks_nest_and_put_back_what_they_found(lib):
    x, seen = lib.ones(2, 2), [state(lib)]
    with pytest.raises(KeyError), lib.autocast("cpu", lib.float16, cache_enabled=False):
        for inner in ({"enabled": False}, {}, {"dtype": lib.bfloat16, "cache_enabled": True}):
            with lib.amp.autocast("cpu", **inner):
                seen.append((state(lib), (x @ x).dtype, lib.is_autocast_enabled()))
            seen.append((state(lib), (x @ x).dtype))
        raise KeyError
    return seen, state(lib), (x @ x).dtype


@alike
def test_a_decorator_and_a_new_thread(lib):
    x, seen = lib.ones(2, 2), []

    @lib.autocast("cpu")
    def product():
        thread = threading.Thread(target=lambda: seen.append((x @ x).dtype))
        thread.start()
        thread.join()
        return x @ x

    return product().dtype, seen, state(lib), product.__name__


@alike
def test_the_setters(lib):
    x = lib.ones(2, 2)
    with lib.autocast("cpu", enabled=False):
        lib.set_autocast_dtype("cpu", lib.float16)
        before = (x @ x).dtype
        lib.set_autocast_enabled("cpu", True)
        during = (x @ x).dtype
    return before, during, state(lib)


@alike
def test_what_is_left_alone(lib):
    x, half = lib.ones(2, 2), lib.ones(2, 2, dtype=lib.bfloat16)
    with lib.autocast("cpu"):
        with pytest.raises(RuntimeError, match="same dtype"):
            x.double() @ x
        with pytest.raises(RuntimeError, match="dtype"):
            lib.mm(half, x, out=lib.empty(2, 2))
        results = [
            x.double() @ x.double(),
            x.long() @ x.long(),
            lib.mm(x, x, out=lib.empty(2, 2)),
            lib.matmul(x[None], x, out=lib.empty(1, 2, 2)),
            half.prod(dtype=lib.float64),
            half.prod(),
            x.clone().mul_(half),
            lib.nn.functional.linear(input=x, weight=x, bias=x[0]),
            lib.cat([half, x.double()]),
            lib.nn.functional.pad(half[None], (1, 1), mode="circular"),
        ]
    return [each.dtype for each in results]


def test_each_block_is_for_one_type_of_device():
    here, there = edugrad.ones(2, 2), edugrad.ones(2, 2, device=DEVICE)
    with edugrad.autocast(GPU):
        assert [(x @ x).dtype for x in (here, there)] == [edugrad.float32, edugrad.float16]
        with edugrad.autocast("cpu"):
            assert [(x @ x).dtype for x in (here, there)] == [edugrad.bfloat16, edugrad.float16]


@pytest.mark.parametrize("cache", [True, False])
def test_a_weight_is_cast_once_and_goes_stale_as_in_pytorch(cache):
    def run(lib):
        w, x = lib.ones(2, 2, requires_grad=True), lib.ones(2, 2)
        with lib.autocast("cpu", cache_enabled=cache):
            with lib.no_grad():
                x @ w
            first = x @ w
            with lib.autocast("cpu"):
                second = x @ w
            with lib.no_grad():
                w += 1
            third = x @ w
            lib.clear_autocast_cache()
            fourth = x @ w
        with lib.no_grad():
            w += 1
        with lib.autocast("cpu"):
            fifth = x @ w
        (first + second).sum().backward()
        shared = first.grad_fn.next_functions[1][0] is second.grad_fn.next_functions[1][0]
        return shared, [y[0, 0].item() for y in (third, fourth, fifth)], w.grad.tolist()

    assert run(edugrad) == run(torch)
    assert run(edugrad)[:2] == (cache, [2 if cache else 4, 4, 6])


@alike
def test_the_graph_of_a_layer_and_backward_inside_or_outside(lib):
    lib.manual_seed(0)
    layer, x, seen = lib.nn.Linear(2, 2), lib.full((1, 2), 1.001), []
    with lib.autocast("cpu"):
        y = layer(x)
    seen.append([node and node.name() for node, _ in y.grad_fn.next_functions])
    for inside in (False, True):
        y = layer(x)
        with lib.autocast("cpu", enabled=inside):
            seen.append(lib.autograd.grad(y.sum(), layer.weight)[0].tolist())
    return seen


@pytest.mark.parametrize("device", ["cpu", DEVICE])
def test_a_transformer_trains_with_backward_inside_the_block_too(device):
    edugrad.manual_seed(0)
    model = nn.Transformer(8, 2, 1, 1, 16, dropout=0.0, batch_first=True).to(device)
    x, mask = edugrad.randn(2, 3, 8).to(device), nn.Transformer.generate_square_subsequent_mask(3).to(device)
    grads = []
    for forward, backward in [(False, False), (True, False), (True, True)]:
        with edugrad.autocast(x.device.type, edugrad.float16, forward):
            loss = F.mse_loss(model(x, x, tgt_mask=mask), x)
        with edugrad.autocast(x.device.type, edugrad.float16, backward):
            grads.append(edugrad.cat([g.flatten() for g in edugrad.autograd.grad(loss, model.parameters())]))
    assert all(0 < (each - grads[0]).norm() < 0.02 * grads[0].norm() for each in grads[1:])


@pytest.mark.parametrize("name", ["RNN", "GRU", "LSTM", "RNNCell", "GRUCell", "LSTMCell"])
def test_recurrent_layers_on_a_gpu_are_lowered_whole(name):
    layer, x = getattr(nn, name)(2, 3).to(DEVICE), edugrad.ones(4, 2, device=DEVICE)
    with edugrad.autocast(GPU):
        results = edugrad.ops.arguments.tensors_in([layer(x), layer(x.half())])
    assert {each.dtype for each in results} == {edugrad.float16}
    results[0].sum().backward()
    assert {each.grad.dtype for each in layer.parameters()} == {edugrad.float32}


def test_a_gpu_refuses_binary_cross_entropy():
    p = edugrad.full((2,), 0.5, device=DEVICE)
    with edugrad.autocast(GPU), pytest.raises(RuntimeError, match="unsafe to autocast"):
        nn.BCELoss()(p, p)


def test_replicas_inherit_the_block():
    model = nn.DataParallel(nn.Linear(2, 2).to("sim:0"), ["sim:0", "sim:1"])
    with edugrad.autocast("sim"):
        y = model(edugrad.ones(4, 2))
    y.sum().backward()
    assert y.dtype is edugrad.float16 and model.module.weight.grad.tolist() == [[4, 4], [4, 4]]
    assert model(edugrad.ones(4, 2)).dtype is edugrad.float32


@alike
def test_custom_functions(lib):
    seen = []
    for cast_inputs in (None, lib.float32):

        class Square(lib.autograd.Function):
            @staticmethod
            @lib.amp.custom_fwd(device_type="cpu", cast_inputs=cast_inputs)
            def forward(ctx, x):
                seen.append((x.dtype, state(lib)[:2]))
                ctx.save_for_backward(x)
                return x @ x

            @staticmethod
            @lib.amp.custom_bwd(device_type="cpu")
            def backward(ctx, grad):
                seen.append((grad.dtype, state(lib)[:2]))
                return grad @ ctx.saved_tensors[0]

        for enabled in (True, False):
            x = lib.ones(2, 2, dtype=lib.float16, requires_grad=True)
            with lib.autocast("cpu", lib.float16, enabled):
                y = Square.apply(x)
            y.sum().backward()
            seen.append(x.grad.dtype)
    return seen


@pytest.mark.skipif(edugrad.cuda.is_available(), reason="these are the warnings for a machine with no GPU")
@pytest.mark.parametrize(
    "line",
    [
        "lib.autocast('cuda')",
        "lib.autocast('cuda', enabled=False)",
        "lib.autocast('cpu', lib.float32)",
        "lib.autocast('cpu', lib.float32, enabled=False)",
        "lib.autocast('mps')",
        "lib.cuda.amp.autocast()",
        "lib.cuda.amp.autocast_mode.autocast(False)",
        "lib.cpu.amp.autocast(dtype=lib.float16)",
    ],
)
def test_warnings(line):
    def run(lib):
        with warnings.catch_warnings(record=True, action="always") as caught, eval(line):
            settings = repr(state(lib)).replace("edugrad", "torch"), lib.is_autocast_enabled()
        return settings, [(each.category, str(each.message)[:21]) for each in caught]

    assert run(edugrad) == run(torch)
    assert edugrad.cuda.is_bf16_supported() is False


@pytest.mark.parametrize("lib", [edugrad, torch])
def test_bad_arguments(lib):
    for error, make in [
        (ValueError, lambda: lib.autocast(lib.device("cpu"))),
        (RuntimeError, lambda: lib.autocast("gpu")),
        (TypeError, lambda: lib.autocast("cpu")(3)),
        (TypeError, lambda: lib.autocast()),
    ]:
        with pytest.raises(error):
            make()


def test_a_function_with_a_rule_still_pickles_and_warns_at_the_users_line():
    for function in (F.softplus, F.mse_loss, edugrad.exp, edugrad.Tensor.sum, edugrad.linalg.inv):
        assert pickle.loads(pickle.dumps(function)) is function
    with pytest.warns(UserWarning, match="target size") as caught:
        F.mse_loss(edugrad.ones(2, 1), edugrad.ones(2))
    assert caught[0].filename == __file__
