"""Whole training runs: the same curve as PyTorch's, and no memory kept from step to step."""

import gc
import inspect
import tracemalloc

import pytest
import torch

import edugrad
from tests.helpers.devices import DEVICE, use_the_cpus_masks
from tests.helpers.oracle import assert_same
from tests.helpers.programs import table

OPTIMIZERS = """
SGD(p, lr=0.05)
SGD(p, lr=0.05, momentum=0.9, dampening=0.1, weight_decay=0.01)
SGD(p, lr=0.01, momentum=0.9, nesterov=True, maximize=True)
Adam(p, lr=0.01, weight_decay=0.1)
Adam(p, lr=0.01, betas=(0.5, 0.6), amsgrad=True)
AdamW(p, lr=0.01, weight_decay=0.1)
RMSprop(p, momentum=0.5, centered=True, weight_decay=0.1)
Adadelta(p, weight_decay=0.1)
Adagrad(p, lr_decay=0.1, weight_decay=0.1, initial_accumulator_value=0.5)
Adamax(p, betas=(0.8, 0.7), weight_decay=0.1, maximize=True)
"""


def training(lib, optimizer_source, device="cpu"):
    """A small CNN with every kind of state, and a function that takes one step."""
    nn = lib.nn
    lib.manual_seed(0)
    model = nn.Sequential(
        nn.Conv2d(1, 4, 3, padding=1, bias=False), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.MaxPool2d(2),
        nn.Flatten(), nn.Dropout(0.2), nn.Linear(36, 3),
    ).to(device)  # fmt: skip
    images, labels = lib.randn(32, 1, 6, 6).to(device), lib.randint(3, (32,)).to(device)
    optimizer = eval(optimizer_source, dict(vars(lib.optim)), {"p": model.parameters()})

    def step():
        batch = lib.randperm(32)[:8]
        loss = nn.functional.cross_entropy(model(images[batch]), labels[batch])
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 2.0)
        optimizer.step()
        return loss.item()

    return model, optimizer, step


@pytest.mark.parametrize("device", ["cpu", DEVICE])
@pytest.mark.parametrize("source", table(OPTIMIZERS))
def test_one_seed_gives_pytorchs_curve(source, device, monkeypatch):
    use_the_cpus_masks(device, monkeypatch)
    runs = []
    for lib, where in ((edugrad, device), (torch, "cpu")):
        model, optimizer, step = training(lib, source, where)
        losses = [step() for _ in range(20)]
        state = {
            number: dict(sorted(each.items())) for number, each in optimizer.state_dict()["state"].items()
        }
        runs.append((losses, model.state_dict(), state))
    ours, theirs = runs
    assert ours[0] == pytest.approx(theirs[0], rel=1e-4)
    assert_same(ours[1:], theirs[1:], rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", ["SGD", "Adam", "AdamW", "RMSprop", "Adadelta", "Adagrad", "Adamax"])
def test_switches_for_speed_change_nothing(name):
    switches = {"foreach", "fused", "capturable"} & set(
        inspect.signature(getattr(torch.optim, name)).parameters
    )
    assert switches <= set(inspect.signature(getattr(edugrad.optim, name)).parameters)
    curves = []
    for arguments in ("", ", ".join(f"{switch}=True" for switch in switches)):
        _, optimizer, step = training(edugrad, f"{name}(p, {arguments})")
        curves.append([step() for _ in range(3)])
    assert curves[0] == curves[1]
    assert all(optimizer.param_groups[0][switch] for switch in switches)


@pytest.mark.parametrize("name", ["Adam", "Adagrad", "Adamax"])
def test_a_checkpoint_resumes_a_run_exactly(name, tmp_path):
    model, optimizer, step = training(edugrad, f"{name}(p, lr=0.01)")
    for _ in range(3):
        step()
    state = {"model": model.state_dict(), "optimizer": optimizer.state_dict(), "rng": edugrad.get_rng_state()}
    edugrad.save(state, tmp_path / "run.pt")
    uninterrupted = [step() for _ in range(3)]
    model, optimizer, step = training(edugrad, f"{name}(p, lr=9.0)")
    state = edugrad.load(tmp_path / "run.pt")
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])
    edugrad.set_rng_state(state["rng"])
    assert [step() for _ in range(3)] == uninterrupted


@pytest.mark.slow
def test_a_thousand_steps_hold_memory_flat_with_the_collector_off():
    model, _, step = training(edugrad, "Adam(p)")
    model[-1].register_full_backward_hook(lambda module, grad_input, grad_output: None)
    model[0].weight.register_hook(lambda grad: grad * 1)
    gc.collect()
    gc.disable()
    tracemalloc.start()
    try:
        held = []
        for steps in (500, 500):  # the first half fills Python's and NumPy's caches of small blocks
            for _ in range(steps):
                step()
            held.append(tracemalloc.get_traced_memory()[0])
        garbage = gc.collect()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert garbage == 0
    assert held[1] - held[0] < 500 * 200  # bytes; the smallest tensor with its array takes more than 200
