"""Replay PyTorch's samples in float16 and bfloat16."""

import compatibility
import numpy as np
import pytest
import torch

import edugrad
from tests.helpers.cupy_calls import held_to_cupy
from tests.helpers.devices import DEVICE, use_the_cpus_masks
from tests.helpers.replay import halves

# One of each way that a half reaches a kernel or a backward rule.
SLICE = """add mul pow clamp where masked_fill nan_to_num cat sort gather scatter_add sum var softmax addmm
nn.functional.conv2d nn.functional.layer_norm nn.functional.cross_entropy nn.BatchNorm1d""".split()  # noqa: SIM905


@pytest.mark.parametrize("device", ["cpu", DEVICE])
@pytest.mark.parametrize("dtype", halves.DTYPES, ids=str)
def test_a_slice_of_the_samples_matches(dtype, device):
    with held_to_cupy():
        for name in SLICE:
            assert halves.replay(name, dtype, device, limit=3).matched, name


@pytest.mark.slow
def test_every_sample_matches_or_is_refused_and_the_page_says_so():
    page = compatibility.PAGE.read_text(encoding="utf-8")
    assert compatibility.half_results() in page, "run tools/compatibility.py"


@pytest.mark.slow
def test_every_name_runs_in_bfloat16_on_a_device(monkeypatch):
    use_the_cpus_masks(DEVICE, monkeypatch)
    with held_to_cupy():
        tallies = [halves.replay(name, torch.bfloat16, DEVICE, limit=1) for name in halves.SUBJECTS]
    assert sum(each.matched for each in tallies) > 0.9 * sum(each.samples for each in tallies)


@pytest.mark.parametrize(
    ("part", "wrong"),
    [
        ("forward", lambda a: np.sin(a) * 1.01),
        ("backward", lambda node, grad: grad * node.saved_inputs[0].cos() * 1.01),
    ],
)
def test_an_error_of_one_percent_is_no_rounding(monkeypatch, part, wrong):
    monkeypatch.setattr(edugrad.ops.pointwise.Sin, part, staticmethod(wrong))
    with pytest.raises(AssertionError, match="roundings from"):
        halves.replay("sin", torch.float16)
