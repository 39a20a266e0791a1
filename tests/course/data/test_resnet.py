"""ResNet-18, against the same source run on PyTorch."""

import inspect

import numpy as np
import pytest
import requests
import safetensors.torch
import torch

import edugrad
from edugrad import course
from edugrad.course.data import imagenet, resnet
from edugrad.vision.models import residual
from tests.helpers.oracle import assert_same, assert_same_gradients, to_edugrad


def on_pytorch():
    names = {"__name__": "resnet"}
    exec(inspect.getsource(residual).replace("from edugrad import", "from torch import"), names)
    for each in (resnet.ResidualBlock, resnet.ResNet18):
        exec(inspect.getsource(each), names)
    return names["ResNet18"]()


@pytest.fixture(scope="module")
def untrained():
    return course.resnet18()


def test_it_has_the_published_keys_and_size(untrained):
    state = untrained.state_dict()
    assert len(state) == 122 and sum(each.numel() for each in untrained.parameters()) == 11_689_512
    assert state["layer2.0.downsample.0.weight"].shape == (128, 64, 1, 1)
    assert not any(getattr(module, "inplace", False) for module in untrained.modules())


def test_seeded_logits_gradients_and_statistics_are_pytorchs():
    edugrad.manual_seed(0)
    torch.manual_seed(0)
    ours, theirs = course.resnet18(), on_pytorch()
    assert_same(ours.state_dict(), theirs.state_dict())
    # In float32, rounding can put an input of some ReLU on the other side of zero.
    ours.double().load_state_dict(to_edugrad(theirs.double().state_dict()))
    their_input = torch.randn(2, 3, 40, 33, dtype=torch.float64, requires_grad=True)
    our_input = to_edugrad(their_input)
    our_logits, their_logits = ours(our_input), theirs(their_input)
    close = {"rtol": 1e-6, "atol": 1e-8}
    assert_same(our_logits, their_logits, **close)
    assert_same(dict(ours.named_buffers()), dict(theirs.named_buffers()), **close)
    our_leaves, their_leaves = [our_input, *ours.parameters()], [their_input, *theirs.parameters()]
    assert_same_gradients(our_logits, our_leaves, their_logits, their_leaves, **close)


def test_weights_come_from_a_path(untrained, tmp_path):
    edugrad.save(untrained.state_dict(), tmp_path / "weights")
    assert edugrad.equal(course.resnet18(tmp_path / "weights").fc.weight, untrained.fc.weight)
    with pytest.raises(FileNotFoundError, match="absent"):
        course.resnet18(tmp_path / "absent")


def test_offline_the_error_says_what_to_do(monkeypatch, tmp_path):
    def offline(*args, **kwargs):
        raise requests.ConnectionError("no route")

    monkeypatch.setenv("EDUGRAD_DATA", str(tmp_path))
    monkeypatch.setattr(requests, "get", offline)
    with pytest.raises(ConnectionError, match="(?s)no route.*pass its path"):
        course.resnet18("download")


def test_a_download_with_another_checksum_is_not_kept(file_server, monkeypatch, tmp_path):
    monkeypatch.setenv("EDUGRAD_DATA", str(tmp_path))
    monkeypatch.setattr(resnet, "WEIGHTS_URL", f"{file_server.url}weights")
    file_server.files["weights"] = b"others"
    with pytest.raises(ConnectionError, match="SHA256"):
        course.resnet18("download")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("shape", [(3, 512, 768), (3, 768, 512)])
def test_the_input_is_the_normalised_centre(shape):
    photo = torch.rand(shape, generator=torch.Generator().manual_seed(0))
    half = torch.nn.functional.interpolate(photo[None], scale_factor=0.5, mode="bilinear", antialias=True)
    top, left = ((side - 224) // 2 for side in half.shape[2:])
    mean, std = (torch.tensor(values).view(3, 1, 1) for values in (imagenet.MEAN, imagenet.STD))
    expected = (half[..., top : top + 224, left : left + 224] - mean) / std
    assert_same(course.imagenet_input(to_edugrad(photo)), expected)


@pytest.mark.parametrize(
    "photo", [np.zeros((3, 9, 9)), edugrad.zeros(9, 9, 3), edugrad.zeros(3, 9, 9, dtype=edugrad.uint8)]
)
def test_what_is_not_a_photo_is_refused(photo):
    with pytest.raises((TypeError, ValueError), match="imagenet_input takes"):
        course.imagenet_input(photo)


def test_top_classes_are_named_in_order():
    logits = edugrad.full((1, 1000), -100.0)
    logits[0, 967], logits[0, 5] = np.log(3), 0
    expected = [(967, "espresso", pytest.approx(0.75)), (5, "electric ray", pytest.approx(0.25))]
    assert course.top_classes(logits, 2) == expected
    with pytest.raises(ValueError, match="one image's"):
        course.top_classes(logits.expand(2, 1000))


@pytest.mark.slow
@pytest.mark.parametrize(("name", "label"), [("cat", 285), ("coffee", 967)])
def test_the_published_weights_give_pytorchs_logits(name, label):
    try:
        path = resnet._download()
    except ConnectionError as error:
        pytest.skip(str(error))
    ours, theirs = course.resnet18("download").eval(), on_pytorch().eval()
    theirs.load_state_dict(safetensors.torch.load_file(path))
    batch = course.imagenet_input(course.photo(name))
    logits = ours(batch)
    difference = np.abs(
        logits.numpy(force=True) - theirs(torch.tensor(batch.numpy())).numpy(force=True)
    ).max()
    print(f"largest difference on {name}: {difference:.1e}")
    assert difference < 1e-3
    assert course.top_classes(logits)[0][0] == label
