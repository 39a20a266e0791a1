"""L-BFGS asks for the loss at the very points at which PyTorch's does."""

import numpy as np
import pytest
import torch

import edugrad
from tests.helpers.devices import DEVICE
from tests.helpers.libraries import on_both
from tests.helpers.oracle import to_edugrad

LOSSES = {
    "rosenbrock": lambda x: (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum(),
    "far_bowl": lambda x: ((x - 20) ** 2 + 1).sqrt().sum() + x[0] * x[0] / 10,
    "ripples": lambda x: (x * x / 10 + (5 * x).sin()).sum(),
    "kinks": lambda x: (x - 0.3).abs().sum() + x[0] ** 2,
}
WOLFE = {"line_search_fn": "strong_wolfe"}
SETTINGS = [
    {"max_iter": 5, "lr": 0.3},
    {"max_iter": 6, "lr": 0.1, "max_eval": 3, "history_size": 2},
    {"max_iter": 4, **WOLFE},
    {"max_iter": 3, "max_eval": 30, "lr": 20.0, "history_size": 3, **WOLFE},
    {"max_iter": 3, "max_eval": 30, "lr": 0.01, **WOLFE},
    {"max_iter": 1, **WOLFE},
    {"tolerance_change": 0.1, "tolerance_grad": 0.5, "max_iter": 6, **WOLFE},
]


def problem(lib, loss, settings, seed=0, device="cpu"):
    """Its parameters have several shapes, and one is never used."""
    start = lib.tensor(np.random.default_rng(seed).normal(size=5), device=device)
    parameters = [part.clone().requires_grad_() for part in (start[:4].view(2, 2), start[4], start[:1])]
    optimizer, visited = lib.optim.LBFGS(parameters, **settings), []

    def closure():
        optimizer.zero_grad()
        x = lib.cat([each.flatten() for each in parameters[:2]])
        visited.append(x.tolist())
        value = LOSSES[loss](x)
        value.backward()
        return value

    return optimizer, closure, visited


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_it_visits_pytorchs_points(loss, settings):
    runs = []
    for lib in (edugrad, torch):
        optimizer, closure, visited = problem(lib, loss, settings)
        runs.append(([optimizer.step(closure).item() for _ in range(3)], visited))
    for ours, theirs in zip(*runs):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("saver", [edugrad, torch], ids=["edugrad", "torch"])
def test_it_resumes_on_a_device_from_either_librarys_state(saver, tmp_path):
    first, closure, expected = problem(saver, "rosenbrock", SETTINGS[2])
    first.step(closure)
    saver.save(first.state_dict(), tmp_path / "run.pt")
    second, second_closure, visited = problem(edugrad, "rosenbrock", {}, device=DEVICE)
    second.load_state_dict(edugrad.load(tmp_path / "run.pt"))
    for ours, saved in zip(second.param_groups[0]["params"], first.param_groups[0]["params"]):
        ours.detach().copy_(to_edugrad(saved).detach())
    expected.clear()
    first.step(closure)
    second.step(second_closure)
    np.testing.assert_allclose(visited, expected, rtol=1e-6)


@on_both
def test_mistakes_are_refused(lib):
    with pytest.raises(ValueError, match="parameter groups"):
        lib.optim.LBFGS([{"params": [lib.ones(1, requires_grad=True)]} for _ in range(2)])
    optimizer, closure, _ = problem(lib, "ripples", {"line_search_fn": "armijo"})
    with pytest.raises(RuntimeError, match="only 'strong_wolfe'"):
        optimizer.step(closure)
    with pytest.raises(TypeError, match="closure"):
        optimizer.step()
