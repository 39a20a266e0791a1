"""Replay the samples that PyTorch tests its own operators and layers with, on the CPU and on a device."""

import compatibility
import pytest
import torch

import edugrad
from tests.helpers import replay
from tests.helpers.cupy_calls import held_to_cupy
from tests.helpers.devices import DEVICE, use_the_cpus_masks

PUBLISHED = compatibility.published()
# The simulator is slow, so the everyday tests give it one name in four, and none of the costly linalg.
EVERYDAY = [name for name in replay.SUBJECTS if not name.startswith("linalg.")][::4]
RUNS = [
    pytest.param(name, device, marks=[pytest.mark.slow] if "sim" in device and name not in EVERYDAY else [])
    for name in replay.SUBJECTS
    for device in ("cpu", DEVICE)
]


@pytest.mark.parametrize(("name", "device"), RUNS)
def test_every_sample_matches_or_is_refused(name, device, monkeypatch):
    use_the_cpus_masks(device, monkeypatch)
    with held_to_cupy():
        tally = replay.replay(name, device)
    assert tally.matched >= tally.samples / 2 > 0
    assert tally == PUBLISHED.get(name), "run tools/compatibility.py"


def test_nine_in_ten_match_and_the_page_says_so():
    """The test above holds each row of the table to a replay."""
    assert PUBLISHED.keys() == replay.SUBJECTS.keys()
    assert compatibility.PAGE.read_text(encoding="utf-8").endswith(compatibility.results(PUBLISHED))
    tallies = PUBLISHED.values()
    assert sum(each.matched for each in tallies) >= 0.9 * sum(each.samples for each in tallies)


@pytest.mark.parametrize(
    ("part", "wrong"),
    [
        ("forward", lambda a: a),
        ("forward", lambda a: a.missing),
        ("backward", lambda node, grad: grad),
    ],
)
def test_a_wrong_value_a_crash_or_a_wrong_gradient_is_no_refusal(monkeypatch, part, wrong):
    monkeypatch.setattr(edugrad.ops.pointwise.Sin, part, staticmethod(wrong))
    with pytest.raises((AssertionError, AttributeError)):
        replay.replay("sin")


def test_samples_are_spread_over_the_whole_list():
    assert replay.evenly_spaced(list(range(10)), 4) == [0, 2, 5, 7]
    assert replay.left_out([torch.ones(1, dtype=torch.complex64)]) == "complex64"
