"""GradScaler, step for step beside PyTorch's."""

import random
import warnings

import pytest
import torch

import edugrad
from tests.helpers.devices import DEVICE


def history(lib, seed, device="cpu"):
    """Two optimizers, with overflows, clipping, a scale set by hand and a restart, all drawn at random."""
    draw, seen = random.Random(seed), []
    weights = [lib.ones(2, device=device, requires_grad=True) for _ in range(3)]
    optimizers = [lib.optim.SGD(weights[:1], lr=0.25), lib.optim.SGD(weights[1:], lr=0.5)]
    kind = lib.device(device).type
    scaler = lib.amp.GradScaler(kind, draw.choice([3.3, 2.0**16, 2.0**126]), 1.7, 0.3, draw.randint(1, 3))
    for _ in range(20):
        slopes = draw.choices([0.5, -1.0, 0.0, float("inf"), float("nan")], [8, 8, 2, 1, 1], k=2)
        for optimizer in optimizers:
            optimizer.zero_grad()
        for loss in scaler.scale([(w * slope).sum() for w, slope in zip(weights, slopes)]):
            loss.backward()
        if draw.random() < 0.3:
            scaler.unscale_(optimizers[0])
            lib.nn.utils.clip_grad_value_(weights[:1], 0.25)
        for optimizer in optimizers:
            scaler.step(optimizer)
        scaler.update(100.0 if draw.random() < 0.05 else None)
        if draw.random() < 0.2:
            saved, scaler = scaler.state_dict(), lib.amp.GradScaler(kind)
            scaler.load_state_dict(saved)
        seen.append((scaler.state_dict(), [round(w[0].item(), 4) for w in weights]))
    return seen


@pytest.mark.parametrize("device", ["cpu", DEVICE])
@pytest.mark.parametrize("seed", range(6))
def test_random_histories(seed, device):
    assert history(edugrad, seed, device) == history(torch, seed)


BACKWARD = "s.scale(w.sum()).backward(); "


@pytest.mark.parametrize(
    "lines",
    [
        "s.step(o)",
        "s.unscale_(o)",
        "s.update()",
        "s.scale(3.0)",
        "s.load_state_dict({})",
        "s.scale(w); s.step(o)",
        "lib.amp.GradScaler('cpu', growth_factor=1)",
        "lib.amp.GradScaler('cpu', backoff_factor=1)",
        BACKWARD + "s.update()",
        BACKWARD + "s.step(o); s.step(o)",
        BACKWARD + "s.step(o); s.unscale_(o)",
        BACKWARD + "s.unscale_(o); s.unscale_(o)",
        BACKWARD + "s.step(o, closure=print)",
        "w.data = w.data.half(); " + BACKWARD + "s.step(o)",
    ],
)
def test_errors(lines):
    def error_of(lib):
        w = lib.ones(2, requires_grad=True)
        with pytest.raises((AssertionError, RuntimeError, ValueError)) as caught:
            exec(lines, {"lib": lib, "w": w, "o": lib.optim.SGD([w], 0.5), "s": lib.amp.GradScaler("cpu")})
        return caught.type, str(caught.value)[:26]

    assert error_of(edugrad) == error_of(torch)


@pytest.mark.skipif(edugrad.cuda.is_available(), reason="with a GPU, most of these are enabled")
@pytest.mark.parametrize(
    "make",
    ["amp.GradScaler()", "GradScaler(enabled=False)", "cuda.amp.GradScaler()", "cpu.amp.GradScaler(4.0)"],
)
def test_each_spelling_and_the_disabled_scaler(make):
    def run(lib):
        with warnings.catch_warnings(record=True, action="always") as caught:
            scaler = eval(f"lib.{make}")
        w = lib.ones(1, requires_grad=True)
        optimizer = lib.optim.SGD([w], 0.5)
        scaler.scale(w.sum()).backward()
        scaled = w.grad.item()
        scaler.unscale_(optimizer)
        scaler.step(optimizer)
        scaler.update()
        scaler.load_state_dict(scaler.state_dict())
        categories = [each.category for each in caught]
        return categories, scaler.is_enabled(), scaler.get_scale(), scaler.state_dict(), scaled, w.item()

    assert run(edugrad) == run(torch)


@pytest.mark.parametrize("device", ["cpu", DEVICE])
def test_it_rescues_a_gradient_that_underflows(device):
    def gradient(enabled):
        w = edugrad.ones(1, 1, device=device, requires_grad=True)
        scaler = edugrad.amp.GradScaler(w.device.type, enabled=enabled)
        with edugrad.autocast(w.device.type, edugrad.float16):
            loss = (w.detach() @ w).float().sum() * 2.0**-30
        scaler.scale(loss).backward()
        scaler.unscale_(edugrad.optim.SGD([w], 1))
        return w.grad.item()

    assert (gradient(False), gradient(True)) == (0, 2.0**-30)
