"""`save(model, path)`, and `load(path, weights_only=False)`."""

import io
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import safetensors.numpy

import edugrad
from edugrad import nn
from edugrad.compat import version


@pytest.fixture(autouse=True)
def _as_under_edugrad_run(monkeypatch):
    monkeypatch.setattr(edugrad, "__version__", version.__version__)


@dataclass(frozen=True)
class Config:
    width: int = 3


class Net(nn.Module):
    def __init__(self, config):
        super().__init__()
        self.config, self.activation, self.norm_class = config, nn.functional.relu, nn.BatchNorm1d
        self.embedding = nn.Embedding(5, config.width)
        self.body = nn.Sequential(nn.BatchNorm1d(config.width), nn.Dropout(), nn.Linear(config.width, 5))
        self.body[2].weight = self.embedding.weight

    def forward(self, ids):
        return edugrad.tanh(self.body(self.activation(self.embedding(ids))))


def stream_of(value):
    edugrad.save(value, stream := io.BytesIO())
    return io.BytesIO(stream.getvalue())


def test_a_model_and_its_optimizer_train_on(monkeypatch):
    def step(model, optimizer, scheduler):
        edugrad.manual_seed(0)
        optimizer.zero_grad()
        model(edugrad.arange(4)).sum().backward()
        optimizer.step()
        scheduler.step()
        return [each.tolist() for each in model.state_dict().values()]

    model = Net(Config())
    optimizer = edugrad.optim.Adam(model.parameters(), lr=0.1)
    run = model, optimizer, edugrad.optim.lr_scheduler.StepLR(optimizer, 1)
    step(*run)
    monkeypatch.delattr(Net, "__init__")
    again = edugrad.load(stream_of(run), weights_only=False)
    assert (repr(again[0]), again[0].config) == (repr(model), Config())
    assert again[0].body[2].weight is again[0].embedding.weight
    assert [step(*again), step(*again)] == [step(*run), step(*run)]


def test_elsewhere_a_module_is_refused_until_its_class_is_listed(monkeypatch):
    monkeypatch.undo()
    with pytest.raises(TypeError, match="Save its state_dict"):
        stream_of({"model": Net(Config())})
    with edugrad.serialization.safe_globals([Net]):
        assert type(edugrad.load(stream_of(Net(Config())), weights_only=False)) is Net


def test_its_tensors_have_the_names_of_its_state_dict():
    model = Net(Config())
    assert safetensors.numpy.load(stream_of(model).read()).keys() == model.state_dict().keys()


def test_the_sample_of_format_2_still_runs():
    edugrad.manual_seed(0)
    fresh, ids = Net(Config()).eval(), edugrad.arange(4)
    model = edugrad.load(Path(__file__).parent / "samples/module_v2.safetensors", weights_only=False)
    assert model(ids).allclose(fresh(ids)) and model.train().state_dict().keys() == fresh.state_dict().keys()


@pytest.mark.parametrize("weights_only", [None, True])
def test_it_must_be_asked_for_as_in_pytorch(weights_only):
    with pytest.raises(RuntimeError, match="whole Linear. Pass weights_only=False"):
        edugrad.load(stream_of(nn.Linear(1, 1)), weights_only=weights_only)


def test_a_class_can_be_listed_as_safe():
    class Vocabulary:
        def __init__(self):
            self.words = ["a"]

    with edugrad.serialization.safe_globals([Vocabulary]):
        assert edugrad.load(stream_of(Vocabulary())).words == ["a"]
    with pytest.raises(TypeError, match=r"Vocabulary at(?s:.*)add_safe_globals"):
        stream_of(Vocabulary())


def test_code_in_a_model_is_refused_with_its_place():
    class Stateful(nn.Module):
        def __setstate__(self, state):
            pass

    hooked = nn.Linear(1, 1)
    hooked.register_forward_hook(lambda *arguments: None)
    for layer, cause in ((hooked, "function at '0._forward_hooks"), (Stateful(), "at '0'.*__setstate__")):
        with pytest.raises(TypeError, match=rf"{cause}(?s:.*)state_dict\(\)"):
            stream_of(nn.Sequential(layer))


@pytest.mark.parametrize(
    ("structure", "cause"),
    [
        (
            {"object": None, "class": "this:Net"},
            "this.Net, which this program does not have. Define or import",
        ),
        ({"object": None, "class": "io:StringIO"}, "StringIO, which is not a module"),
        ({"object": None, "class": "os:getcwd"}, "does not have"),
        ({"module_class": "builtins:type"}, "does not have"),
        ({"operator": "load"}, "damaged"),
        ({"object": None, "class": f"{__name__}:Net", "attributes": {"__class__": 1}}, "own attribute"),
    ],
)
def test_a_file_can_name_nothing_else(structure, cause):
    content = safetensors.numpy.save({}, {"edugrad.version": "1", "edugrad.structure": json.dumps(structure)})
    with pytest.raises(RuntimeError, match=cause):
        edugrad.load(io.BytesIO(content), weights_only=False)
    assert "this" not in sys.modules
