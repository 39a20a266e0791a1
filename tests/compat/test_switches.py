"""What a script does before it trains: choosing a device, setting GPU switches, and compiling."""

import copy
import pickle
import threading

import numpy as np
import pytest
import torch

import edugrad
from edugrad import nn
from edugrad.backend.devices import chosen
from edugrad.compat import compiling
from tests.helpers.programs import assert_same_error, identical_printout, same_printout

FACTORIES = """
zeros(2); ones(2); empty(2); full((2,), 1); eye(2); arange(2); linspace(0, 1, 2); rand(2); randn(2)
randint(3, (2,)); randperm(2); tensor([1]); tensor(np.ones(1)); as_tensor([1]); as_tensor(cpu)
zeros(2, device=None); sparse_coo_tensor([[0]], [1.0], (2,))
"""
OTHERS = """
Tensor(2); Tensor([1.0]); FloatTensor(cpu.shape); LongTensor([1]); from_numpy(np.ones(1)); normal(0, 1, (2,))
zeros(2, device="cpu"); zeros_like(cpu.t()); rand_like(cpu); cpu.new_ones(2); cpu.new(2); cpu[[0, 1]]
cpu.repeat_interleave(2); cpu.clamp(min=cpu); normal(cpu, cpu); get_rng_state()
randint(3, (2,), device="cpu")
"""


@pytest.mark.filterwarnings("ignore:Sparse invariant")
@pytest.mark.parametrize(
    "line", [each.strip() for each in (FACTORIES + OTHERS).replace(";", "\n").split("\n") if each]
)
def test_the_default_device_reaches_what_it_reaches_in_pytorch(line):
    def follows(lib, device):
        cpu = lib.ones(2, 2)
        with lib.device(device):
            return eval(line, {**vars(lib), "np": np, "cpu": cpu}).device.type == device

    assert follows(edugrad, "sim") == follows(torch, "meta") == (line in FACTORIES)


def test_training_on_the_default_device_gives_the_cpus_numbers():
    def train():
        edugrad.manual_seed(0)
        model = nn.Sequential(
            nn.Embedding(5, 4), nn.Conv1d(3, 2, 2), nn.BatchNorm1d(2), nn.Flatten(), nn.Linear(6, 5)
        )
        optimizer = edugrad.optim.Adam(model.parameters())
        samples = edugrad.utils.data.TensorDataset(edugrad.randint(5, (8, 3)), edugrad.arange(8) % 5)
        for x, y in edugrad.utils.data.DataLoader(samples, 4, shuffle=True):
            loss = nn.functional.cross_entropy(model(x), y)
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
        return loss.item(), {str(each.device) for each in model.state_dict().values()}

    edugrad.set_default_device("sim:1")
    try:
        loss, devices = train()
    finally:
        edugrad.set_default_device(None)
    assert devices == {"sim:1"}
    assert train() == (pytest.approx(loss), {"cpu"})


def test_a_default_device_nests_survives_an_error_and_stays_in_its_thread():
    seen = []
    with pytest.raises(KeyError), edugrad.device("sim"):
        with edugrad.device("cpu"):
            seen.append(edugrad.get_default_device())
        thread = threading.Thread(target=lambda: seen.append(edugrad.get_default_device()))
        thread.start()
        thread.join()
        seen.append(edugrad.get_default_device())
        raise KeyError
    assert [str(each) for each in (*seen, edugrad.get_default_device())] == ["cpu", "cpu", "sim:0", "cpu"]


def test_set_device_chooses_what_plain_cuda_means(monkeypatch):
    monkeypatch.setattr(chosen, "gpu", 0)
    for module in (edugrad.cuda, edugrad.backend.cuda):
        monkeypatch.setattr(module, "device_count", lambda: 2)
    edugrad.cuda.set_device("cuda:1")
    edugrad.cuda.set_device(-1)
    with edugrad.device("cuda"):
        assert (str(edugrad.get_default_device()), edugrad.cuda.current_device()) == ("cuda:1", 1)
    assert str(edugrad.backend.locate("cuda:0")) == "cuda:0"
    with pytest.raises(RuntimeError, match="invalid device ordinal 2"):
        edugrad.cuda.set_device(2)


@pytest.mark.parametrize("name", ["mps", "xpu", "meta"])
def test_a_device_that_is_left_out_can_be_named_but_not_used(name):
    with pytest.raises(NotImplementedError, match=f"'{name}', but edugrad leaves it out"):
        edugrad.ones(1).to(edugrad.device(name))


@identical_printout
def test_switches_read_back_as_set(torch, x):
    def state():
        return (
            torch.get_float32_matmul_precision(),
            torch.backends.cuda.matmul.allow_tf32,
            torch.backends.cuda.flash_sdp_enabled(),
            torch.backends.cuda.math_sdp_enabled(),
            torch.are_deterministic_algorithms_enabled(),
            torch.is_deterministic_algorithms_warn_only_enabled(),
        )

    seen = [state()]
    for on in (True, False):
        torch.backends.cuda.matmul.allow_tf32 = on
        torch.backends.cuda.enable_flash_sdp(not on)
        torch.use_deterministic_algorithms(on, warn_only=on)
        seen.append(state())
    for precision in ("medium", "a slip", "highest"):
        torch.set_float32_matmul_precision(precision)
        seen.append(state())
    return seen, torch.cuda.empty_cache(), x.is_xpu, x.is_mps, x.is_meta, torch.device("mps")


@pytest.mark.slow  # PyTorch takes seconds to import its compiler
@same_printout
def test_a_compiled_module_is_a_wrapper(torch, nn, x):
    model = nn.Sequential(nn.Linear(3, 2), nn.Dropout()).eval()
    model.size, calls = 1, []
    model.register_forward_hook(lambda *_: calls.append("hook"))
    fast = torch.compile(model, backend="eager")
    seen = [fast, fast._orig_mod is model, fast.training, fast(x).tolist(), calls, len(fast), fast.size]
    fast.size, fast.scale = 2, nn.Parameter(torch.ones(1))
    seen += [model.size, list(fast.state_dict()), "size" in dir(fast), fast.train().training, model.training]
    twin = copy.deepcopy(fast)
    del fast.size
    return seen, twin.size, hasattr(model, "size"), twin.load_state_dict(fast.state_dict())


@pytest.mark.slow
@pytest.mark.parametrize(
    "program, phrase",
    [
        ("torch.compile(3)", "A callable function is expected"),
        ("torch.compile(len, mode='fast')", "Unrecognized mode=fast"),
        ("nn.ReLU().compile(mode='default', options={})", "Either mode or options"),
        ("torch.compile(len, moed='default')", "unexpected keyword argument 'moed'"),
        ("torch.cuda.set_device('cpu')", "Expected a cuda device"),
    ],
)
def test_mistakes(program, phrase):
    assert_same_error(program, phrase)


def test_every_form_of_compile_runs_and_one_of_them_says_so(capsys):
    compiling.say_once.cache_clear()
    layer, x = nn.Linear(1, 1), edugrad.ones(1)
    assert edugrad.compile(layer, disable=True) is layer and not capsys.readouterr().err
    layer.compile(dynamic=True)
    forms = [
        layer,
        edugrad.compile(layer.forward),
        edugrad.compile(mode="max-autotune", fullgraph=True)(lambda x: layer(x)),
        pickle.loads(pickle.dumps(edugrad.compile(edugrad.compile(layer)))),
    ]
    assert [each(x).item() for each in forms] == [(layer.weight + layer.bias).item()] * 4
    assert (list(layer.state_dict()), next(iter(forms[-1].state_dict()))) == (
        ["weight", "bias"],
        "_orig_mod.weight",
    )
    out, err = capsys.readouterr()
    assert (out, err.count("eagerly")) == ("", 1)
