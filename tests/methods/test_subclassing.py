"""Subclasses of Tensor, which differ from PyTorch's and say so."""

import warnings

import pytest
import torch

import edugrad
from edugrad.methods import subclassing


@pytest.fixture(autouse=True)
def not_yet_warned(monkeypatch):
    monkeypatch.setattr(subclassing, "_warned", False)


def test_the_first_subclass_warns_at_its_own_line():
    with pytest.warns(UserWarning, match="Image is a subclass of Tensor.*plain") as caught:

        class Image(edugrad.Tensor):
            pass

        class Mask(edugrad.Tensor):
            pass

    assert [each.filename for each in caught] == [__file__]
    assert type(Image([1.0]) + 1) is type(Mask([1.0]) + 1) is edugrad.Tensor


@pytest.mark.parametrize("lib", [torch, edugrad])
def test_a_subclass_of_parameter_does_not_differ_and_does_not_warn(lib):
    with warnings.catch_warnings(action="error"):

        class Frozen(lib.nn.Parameter):
            pass

    assert type(Frozen(lib.ones(1)) + 1) is lib.Tensor
