"""The ResNets beside torchvision's, and their weights, from a server on the loopback."""

import hashlib
import io
import pickle

import pytest
import safetensors.torch
import torch

import edugrad
from edugrad import course
from edugrad.vision import models
from edugrad.vision.transforms.functional import to_pil_image
from tests.helpers.oracle import assert_same, assert_same_gradients, seed, to_edugrad


def assert_same_model(make_ours, make_theirs):
    seed(edugrad, 0)
    seed(torch, 0)
    ours, theirs = make_ours(), make_theirs()
    assert repr(ours) == repr(theirs)
    assert_same(ours.state_dict(), theirs.state_dict())
    assert edugrad.rand(()).item() == torch.rand(()).item()
    return ours, theirs


def test_resnet18_starts_as_torchvisions_and_gives_its_logits(torchvision):
    ours, theirs = assert_same_model(models.resnet18, torchvision.models.resnet18)
    images = torch.randn(1, 3, 40, 33)
    assert_same(ours.eval()(to_edugrad(images)), theirs.eval()(images), atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["resnet34", "resnet50"])
def test_a_deeper_resnet_starts_as_torchvisions(torchvision, name):
    assert_same_model(getattr(models, name), getattr(torchvision.models, name))


@pytest.mark.parametrize("block", ["Bottleneck", pytest.param("BasicBlock", marks=pytest.mark.slow)])
def test_the_options_and_the_gradients_are_torchvisions(torchvision, block):
    options = {"layers": [1, 2, 1, 1], "num_classes": 3, "zero_init_residual": True}
    if block == "Bottleneck":
        options |= {"groups": 2, "width_per_group": 2, "replace_stride_with_dilation": [True, False, True]}
    ours, theirs = assert_same_model(
        lambda: models.ResNet(getattr(models.resnet, block), **options),
        lambda: torchvision.models.ResNet(getattr(torchvision.models.resnet, block), **options),
    )
    for name, parameter in theirs.named_parameters():
        if ".bn" in name:
            torch.nn.init.uniform_(parameter)  # the zeros would hide each block's inside
    ours.double().load_state_dict(to_edugrad(theirs.double().state_dict()))
    images = torch.randn(2, 3, 40, 33, dtype=torch.float64)
    got, expected = ours(to_edugrad(images)), theirs(images)
    assert_same(got, expected)
    assert_same_gradients(got, list(ours.parameters()), expected, list(theirs.parameters()))


@pytest.mark.parametrize("depth", [18, 34, 50, 101, 152])
def test_the_published_weights_are_described_as_torchvision_does(torchvision, depth):
    ours, theirs = (getattr(package, f"ResNet{depth}_Weights") for package in (models, torchvision.models))
    for name, their in theirs.__members__.items():
        our = ours.verify(name)
        assert (repr(our), our.url, repr(our.transforms())) == (
            repr(their),
            their.url,
            repr(their.transforms()),
        )
        assert our.meta.items() <= their.meta.items()
        assert pickle.loads(pickle.dumps(our)) is our


def test_the_weights_transform_prepares_a_photo_as_torchvisions(torchvision):
    ours, theirs = (package.ResNet18_Weights.DEFAULT.transforms() for package in (models, torchvision.models))
    photo = course.photo("cat")
    assert_same(ours(to_pil_image(photo)), theirs(to_pil_image(photo)))
    assert_same(ours(photo), theirs(torch.tensor(photo.numpy())), atol=1e-4)


@pytest.fixture
def published(file_server, monkeypatch, tmp_path):
    """`resnet18` is one small layer here, whose file lacks BatchNorm's counter as the real one does."""
    monkeypatch.setattr(models.resnet, "ResNet", lambda *args, **kwargs: edugrad.nn.BatchNorm2d(2))
    state = {name: torch.full((2,), 7.0) for name in ("weight", "bias", "running_mean", "running_var")}
    torch.save(state, file := io.BytesIO(), _use_new_zipfile_serialization=False)
    name = f"resnet18-{hashlib.sha256(file.getvalue()).hexdigest()[:8]}.pth"
    file_server.files[name] = file.getvalue()
    monkeypatch.setattr(models.ResNet18_Weights.DEFAULT.value, "url", file_server.url + name)
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    return tmp_path / "hub/checkpoints" / name


def test_weights_are_fetched_once_into_pytorchs_cache(published, file_server):
    for weights in (models.ResNet18_Weights.DEFAULT, "IMAGENET1K_V1", "DEFAULT", True):
        assert models.resnet18(weights=weights).weight.tolist() == [7, 7]
    with pytest.warns(UserWarning, match="'pretrained' is deprecated"):
        assert models.resnet18(pretrained=True).weight.tolist() == [7, 7]
    assert list(published.parent.iterdir()) == [published] and len(file_server.requests) == 1


def test_other_weights_are_refused_and_missing_ones_are_named(published, file_server):
    file_server.files[published.name] += b"\0"
    with pytest.raises(ConnectionError, match="wrong checksum"):
        models.resnet18(weights="DEFAULT")
    file_server.files.clear()
    with pytest.raises(ConnectionError, match=f"(?s)404.*offline.*save it as .*checkpoints.{published.name}"):
        models.resnet18(weights="DEFAULT")
    assert list(published.parent.iterdir()) == []


def test_wrong_arguments_are_refused_before_any_download(published, file_server):
    with pytest.raises(KeyError, match="choose from IMAGENET1K_V1"):
        models.resnet18(weights="imagenet")
    with pytest.raises(TypeError, match="expected ResNet18_Weights"):
        models.resnet18(weights=models.ResNet50_Weights.DEFAULT)
    with pytest.raises(ValueError, match="replace the model's `fc`"):
        models.resnet18(weights="DEFAULT", num_classes=10)
    assert file_server.requests == []


@pytest.mark.slow
def test_real_weights_name_the_cat_as_they_do_in_torchvision(torchvision):
    weights = models.ResNet18_Weights.TIMM_A1_IN1K
    try:
        ours = models.resnet18(weights=weights).eval()
    except ConnectionError as error:
        pytest.skip(str(error))
    theirs = torchvision.models.resnet18().eval()
    theirs.load_state_dict(safetensors.torch.load_file(weights._file(progress=False)))
    batch = weights.transforms()(course.photo("cat"))[None]
    assert_same(logits := ours(batch), theirs(torch.tensor(batch.numpy())), atol=1e-4)
    assert weights.meta["categories"][logits.argmax()] == "Egyptian cat"
