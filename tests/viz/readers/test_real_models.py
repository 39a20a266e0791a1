"""Models of the size and shape that people work with, on PyTorch."""

import inspect
from xml.etree import ElementTree

import pytest
import torch
from torch import nn

from edugrad import diagnose, viz
from edugrad.vision.models import residual
from edugrad.viz.readers.library import tensors_in


class Classifier(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.head = nn.Embedding(50, 16), nn.Linear(16, 3)

    def forward(self, ids, *, mask):
        hidden = self.embed(ids) * mask[..., None]
        return {"logits": self.head(hidden.mean(1)), "hidden": hidden}


def resnet18():
    names = {"__name__": "resnet"}
    exec(inspect.getsource(residual).replace("from edugrad import", "from torch import"), names)
    return (
        names["ResNet"](names["BasicBlock"], [2, 2, 2, 2]),
        (torch.randn(2, 3, 64, 64),),
        {},
        "layer1.0.conv1",
    )


def transformer():
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2, 32, batch_first=True), 6).eval()
    padding = torch.arange(5) >= torch.tensor([[5], [3]])
    return model, (torch.randn(2, 5, 16),), {"src_key_padding_mask": padding}, "layers.0.linear1"


def lstm():
    return nn.LSTM(8, 16, 2, bidirectional=True), (torch.randn(20, 3, 8),), {}, ""


def classifier():
    return Classifier(), (), {"ids": torch.randint(50, (2, 7)), "mask": torch.ones(2, 7)}, "embed"


@pytest.mark.parametrize("make", [resnet18, transformer, lstm, classifier])
def test_each_picture_fits_a_page_and_a_healthy_model_has_no_fault(make):
    torch.manual_seed(0)
    model, args, keywords, layer = make()

    def loss():
        return sum(each.pow(3).mean() for each in tensors_in(model(*args, **keywords)))

    pictures = [
        *(draw(model, *args, **keywords) for draw in (viz.tree, viz.module_graph, viz.hook_order)),
        viz.feature_maps(model, args, layer, **keywords),
        viz.gradient_sizes(model, args, **keywords),
        viz.walk(model),
        viz.graph(loss()),
        viz.stepper(loss()),
    ]
    for picture in pictures:
        svg = ElementTree.fromstring(picture.svg)
        assert int(svg.get("width")) <= 1300 and int(svg.get("height")) <= 2600, picture.text[:80]
    assert diagnose.gradients(model, loss).text.startswith("Nothing found")
    assert diagnose.nan(loss).text.startswith("Nothing found")


def test_shapes_are_whole_and_keep_their_keys():
    model, args, _, _ = lstm()
    assert "output (20, 3, 32), [(4, 3, 16), (4, 3, 16)];" in viz.tree(model, *args).text
    model, _, keywords, _ = classifier()
    assert "output logits: (2, 3), hidden: (2, 7, 16)" in viz.tree(model, **keywords).text
    assert "output['logits']" in viz.module_graph(model, **keywords).text
    assert "(model) returns a dict" in viz.hook_order(model, **keywords).text


def test_a_folded_pass_is_the_real_one():
    model, args, keywords, _ = transformer()
    expected = torch.autograd.grad(model(*args, **keywords).pow(3).sum(), list(model.parameters()))
    text = viz.stepper(model(*args, **keywords).pow(3).sum(), depth=2).text
    for parameter, grad in zip(model.parameters(), expected):
        torch.testing.assert_close(parameter.grad, grad)
    steps = [line.partition(". ")[2] for line in text.splitlines() if line[0].isdigit()]
    assert [each for each in steps if each.startswith("layers")] == [f"layers.{n}" for n in range(5, -1, -1)]
    assert f"model.layers.0.norm1.bias.grad = vector of 16, norm {expected[9].norm():.3g}" in text


def test_a_sum_that_normalisation_keeps_constant_is_not_called_a_vanishing_gradient():
    model, args, _, _ = transformer()
    assert "pass your own as loss" in viz.gradient_sizes(model, args).text
    assert "pass your own" not in viz.gradient_sizes(model, args, lambda y: y.pow(3).sum()).text
