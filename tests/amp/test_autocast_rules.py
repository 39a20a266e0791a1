"""Every function and layer that PyTorch has samples for, under autocast in both libraries."""

import pytest
import torch

import edugrad
from edugrad.amp import rules
from tests.helpers.devices import DEVICE
from tests.helpers.replay import autocast

# Fake CUDA tensors cannot run these: they need values, or a real GPU. test_autocast.py has those with a rule.
NEED_A_GPU = """
    item uniform_ allclose equal masked_select __getitem__ unique histogram to_sparse nonzero argwhere
    nn.functional.instance_norm nn.functional.unfold nn.functional.binary_cross_entropy nn.BCELoss
    nn.LazyConv1d nn.LazyConv2d nn.LazyConvTranspose2d nn.Transformer nn.GRUCell nn.GRU nn.LSTM
"""


def check(device, dtype, limit):
    found, unchecked = {}, set()
    for name in autocast.SUBJECTS:
        differences, compared = autocast.differences(name, device, dtype, limit)
        found |= differences
        unchecked |= set() if compared else {name}
    assert found == {}
    assert unchecked <= set([] if device == "cpu" else NEED_A_GPU.split())


def test_the_cpu_has_pytorchs_dtypes_nodes_values_and_gradients():
    check("cpu", torch.bfloat16, limit=1)


@pytest.mark.slow
def test_the_cpu_in_float16():
    check("cpu", torch.float16, limit=2)


@pytest.mark.slow
def test_a_gpu_has_cudas_rules():
    check(DEVICE, torch.float16, limit=2)


@pytest.mark.parametrize(
    ("device", "name", "subject", "wrong"),
    [
        ("cpu", "mse_loss", "nn.functional.mse_loss", rules.Rule.LOWER),
        ("cpu", "linear", "nn.Linear", rules.Rule.FLOAT32),
        (DEVICE, "exp", "exp", rules.Rule.AS_GIVEN),
        (DEVICE, "mm", "mm", rules.Rule.WIDEST),
    ],
)
def test_a_wrong_rule_is_found(device, name, subject, wrong, monkeypatch):
    assert autocast.differences(subject, device, torch.bfloat16, 1)[0] == {}
    monkeypatch.setitem(rules.RULES[edugrad.device(device).type], name, wrong)
    assert autocast.differences(subject, device, torch.bfloat16, 1)[0] != {}


def test_every_rule_is_for_a_function_that_we_offer():
    places = [edugrad, edugrad.nn.functional, edugrad.Tensor]
    for name in {*rules.CPU, *rules.CUDA}:
        owners = [edugrad.linalg] if name.startswith("linalg.") else places
        assert any(hasattr(owner, name.removeprefix("linalg.")) for owner in owners), name


@pytest.mark.parametrize(("key", "table"), [("AutocastCPU", rules.CPU), ("AutocastCUDA", rules.CUDA)])
def test_every_function_that_pytorch_casts_has_a_rule(key, table):
    """This reaches the functions that have no samples."""
    registered = torch._C._dispatch_get_registrations_for_dispatch_key(key)
    names = {
        each.removeprefix("aten::").partition(".")[0].replace("linalg_", "linalg.") for each in registered
    }
    places = [edugrad, edugrad.nn.functional, edugrad.Tensor]
    offered = {name for name in names if any(callable(getattr(owner, name, 0)) for owner in places)}
    offered |= {name for name in names if name[:7] == "linalg." and hasattr(edugrad.linalg, name[7:])}
    assert len(offered) > 20 and offered - table.keys() == set()
