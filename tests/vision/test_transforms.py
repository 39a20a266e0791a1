"""Each transform beside torchvision's: the same picture, the same printed form, and the same draws."""

import copy
import pickle
import random
import re

import numpy as np
import pytest
import torch
from PIL import Image

import edugrad
from edugrad import vision
from tests.helpers.oracle import assert_same, seed

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")
PIXELS = np.random.default_rng(0).integers(0, 256, (21, 30, 3), np.uint8)
INPUTS = {
    "rgb": lambda lib: Image.fromarray(PIXELS),
    "grey": lambda lib: Image.fromarray(PIXELS[..., 0].T),
    "bytes": lambda lib: lib.tensor(PIXELS).permute(2, 0, 1),
    "floats": lambda lib: lib.tensor(PIXELS).permute(2, 0, 1) / 255,
    "batch": lambda lib: lib.tensor(PIXELS).permute(2, 1, 0)[:, None] / 255,
}
ON_ANY_IMAGE = """
Resize(8); Resize((9, 40)); Resize([33], max_size=40); Resize(9, Image.BICUBIC); Resize(11, antialias=False)
Resize((10, 13), T.InterpolationMode.NEAREST); Resize(21); Resize((8, 8), T.InterpolationMode.NEAREST_EXACT)
CenterCrop(8); CenterCrop((18, 25)); CenterCrop((24, 33)); CenterCrop([35, 4])
Pad(2); Pad((1, 2), 1); Pad((1, 2, 3, 4), padding_mode="edge"); Pad(3, padding_mode="reflect")
Pad([2, 0, 1, 3], padding_mode="symmetric"); Pad(-2); Grayscale(); Grayscale(3)
RandomCrop(8); RandomCrop(21, (1, 2, 3, 4)); RandomCrop((21, 9)); RandomCrop(21, 4, padding_mode="reflect")
RandomCrop((33, 25), pad_if_needed=True, fill=1)
RandomResizedCrop(8); RandomResizedCrop((6, 9), (0.9, 1.0), (2, 3))
RandomResizedCrop(7, (1.0, 1.0), (0.2, 0.3))
RandomHorizontalFlip(); RandomVerticalFlip(0.7); RandomGrayscale(0.6)
RandomRotation(40); RandomRotation((10, 170), expand=True, fill=1); RandomRotation((180, 180), expand=True)
RandomRotation(50, T.InterpolationMode.BILINEAR, True, [4, 6], 1)
RandomAffine(20, (0.1, 0.2)); RandomAffine(0, None, (0.7, 1.2), 20, center=[3, 4])
RandomAffine(30, (0.1, 0.1), (0.8, 1.1), (5, 9, 10, 20), T.InterpolationMode.BILINEAR, 1)
ColorJitter(0.4); ColorJitter(contrast=1.5); ColorJitter(saturation=(0.2, 2)); ColorJitter(hue=0.5)
ColorJitter(); ColorJitter(0.2, 0.2, 0.2, 0.1); GaussianBlur(3); GaussianBlur((5, 3), (0.5, 3.0))
RandomApply([T.Grayscale(), T.RandomCrop(9)]); RandomChoice([T.Pad(1), T.RandomCrop(5)], [1, 2])
Compose([T.RandomCrop(20, 4), T.RandomHorizontalFlip()])
"""
ON_ONE_KIND = [
    ("ToTensor()", "rgb grey"),
    ("PILToTensor()", "rgb grey"),
    ("ToPILImage()", "bytes floats"),
    ("ToPILImage('HSV')", "bytes"),
    ("ConvertImageDtype(lib.float64)", "bytes floats"),
    ("ConvertImageDtype(lib.uint8)", "bytes floats"),
    ("ConvertImageDtype(lib.int16)", "bytes floats"),
    ("Normalize((0.5,), (0.25,))", "floats batch"),
    ("Normalize([0.1, 0.2, 0.3], [1, 2, 3], inplace=True)", "floats"),
    ("Pad(1, (1, 2, 3))", "rgb"),
    ("Lambda(abs)", "floats"),
    ("RandomErasing(0.8)", "floats bytes batch"),
    ("RandomErasing(1, value='random')", "floats"),
]
CASES = [(call, " ".join(INPUTS)) for line in ON_ANY_IMAGE.strip().splitlines() for call in line.split("; ")]
ONLY_V2 = [
    ("ToImage()", "rgb grey bytes"),
    ("ToDtype(lib.float32)", "bytes rgb"),
    ("ToDtype(lib.float32, scale=True)", "bytes floats"),
    ("Normalize([0.1, 0.2, 0.3], [1, 2, 3])", "batch"),
    ("RandomRotation((90, 90), expand=True)", "rgb floats"),
    ("RandomRotation((-90, -90), expand=True)", "floats"),
    ("Resize(None, max_size=10)", "rgb floats"),
]
# These round a sum of floats to bytes, so the order of the sum can change a pixel by one.
ROUNDED = (
    "Resize",
    "RandomResizedCrop",
    "ColorJitter",
    "GaussianBlur",
    "RandomRotation",
    "RandomAffine",
    "Gray",
)


def make(call, lib, package, version="v1"):
    T = package.transforms if version == "v1" else package.transforms.v2
    return eval(f"T.{call}", {"T": T, "lib": lib, "Image": Image})


def results(lib, transform, sample, count=3):
    """Several seeded results, and then the stream's next number."""
    seed(lib, 1)
    random.seed(1)
    return [transform(sample(lib)) for _ in range(count)], lib.rand(()).item()


def assert_same_image(ours, theirs, levels=0):
    if isinstance(theirs, Image.Image):
        assert (ours.mode, ours.size) == (theirs.mode, theirs.size)
        assert np.abs(np.asarray(ours, float) - np.asarray(theirs)).max() <= levels
    elif theirs.dtype is torch.uint8:
        assert_same(ours, theirs, values=False)
        assert np.abs(ours.numpy().astype(int) - theirs.numpy()).max() <= levels
    else:
        assert_same(ours, theirs)


@pytest.mark.parametrize(
    ("version", "call", "kinds"),
    [(version, *case) for version in ("v1", "v2") for case in CASES + ON_ONE_KIND]
    + [("v2", *case) for case in ONLY_V2],
)
def test_a_seeded_transform_is_torchvisions(torchvision, version, call, kinds):
    ours, theirs = make(call, edugrad, vision, version), make(call, torch, torchvision, version)
    for kind in kinds.split():
        (got, our_next), (expected, their_next) = (
            results(lib, transform, INPUTS[kind]) for lib, transform in ((edugrad, ours), (torch, theirs))
        )
        assert our_next == their_next
        rounds = any(name in call for name in ROUNDED) and (kind == "bytes" or "Blur" in call)
        for our, their in zip(got, expected):
            assert_same_image(our, their, levels=rounds)
    if version == "v1" or not re.search("Interpolation|BICUBIC|Erasing", call):  # see docs/vision.md
        assert repr(ours) == repr(theirs)
    assert repr(pickle.loads(pickle.dumps(copy.deepcopy(ours)))) == repr(ours)  # as for a worker


@pytest.mark.parametrize(
    "sample",
    [
        lambda lib: (INPUTS["rgb"](lib), Image.fromarray(PIXELS[..., 1]), 3),
        lambda lib: (INPUTS["rgb"](lib), lib.tensor([4]), "name"),
        lambda lib: (INPUTS["bytes"](lib), lib.tensor([4])),
        lambda lib: ({"label": lib.tensor([4]), "views": [INPUTS["rgb"](lib), PIXELS // 2]},),
    ],
)
def test_v2_changes_the_images_of_a_sample_alike_and_leaves_its_labels(torchvision, sample):
    call = "Compose([T.ToImage(), T.RandomCrop(9), T.RandomHorizontalFlip(), T.ToDtype(lib.float32, True)])"
    ours, theirs = make(call, edugrad, vision, "v2"), make(call, torch, torchvision, "v2")
    assert_same(
        results(edugrad, lambda inputs: ours(*inputs), sample),
        results(torch, lambda inputs: theirs(*inputs), sample),
    )


@pytest.mark.parametrize(
    "call",
    [
        "to_tensor(PIXELS)",
        "to_tensor(PIXELS[::-1, :, 0] / 2)",
        "to_tensor(rgb.convert('1'))",
        "to_tensor(rgb.convert('F'))",
        "to_tensor(rgb.convert('RGBA'))",
        "to_pil_image(PIXELS / 255)",
        "to_pil_image(floats[0], 'F')",
        "to_pil_image(floats[:2])",
        "to_pil_image(lib.tensor(PIXELS[..., 0]).int())",
        "crop(floats, -2, 25, 9, 9)",
        "crop(rgb, -2, 25, 9, 9)",
        "pad(floats, [2, 0, -1, 1], padding_mode='symmetric')",
        "pad(rgb.convert('P'), 2, padding_mode='edge').convert('RGB')",
        "pad(rgb.convert('P'), 2).convert('RGB')",
        "rotate(floats, 33, F.InterpolationMode.BILINEAR)",
        "gaussian_blur(floats, 5)",
        "convert_image_dtype(lib.tensor([0, 200, 32767], dtype=lib.int16), lib.uint8)",
    ],
)
def test_a_function_is_torchvisions(torchvision, call):
    def run(lib, package):
        names = {kind: image(lib) for kind, image in INPUTS.items()}
        return eval(f"F.{call}", {"F": package.transforms.functional, "lib": lib, "PIXELS": PIXELS, **names})

    assert_same_image(run(edugrad, vision), run(torch, torchvision))


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        ("ToTensor()", "floats", "pic should be PIL Image or ndarray"),
        ("Normalize([0.5], [0.5])", "rgb", "img should be Tensor Image"),
        ("Normalize([0.5], [0.5])", "bytes", "should be a float tensor"),
        ("Normalize([0.5], [0])", "floats", "std evaluated to zero"),
        ("Normalize([0.5] * 3, [0.5] * 3)", "batch", "doesn't match the broadcast shape"),
        ("RandomCrop(25)", "rgb", "is larger than input image size"),
        ("ToPILImage()", "batch", "pic should be 2/3 dimensional"),
        ("Resize(2.5)", "rgb", "Size should be int or sequence"),
        ("Resize((2, 3), max_size=9)", "rgb", "max_size should only be passed"),
        ("Pad((1, 2, 3))", "rgb", "Padding must be an int or a 1, 2, or 4"),
        ("ColorJitter(hue=0.6)", "rgb", "hue values should be between"),
        ("RandomRotation(-1)", "rgb", "is a single number"),
    ],
)
def test_a_mistake_raises_what_torchvision_raises(torchvision, call, kind, words):
    with pytest.raises(Exception, match=words) as theirs:
        make(call, torch, torchvision)(INPUTS[kind](torch))
    with pytest.raises(theirs.type, match=words):
        make(call, edugrad, vision)(INPUTS[kind](edugrad))


def test_tensors_keep_their_device_and_their_graph():
    call = """Compose([T.RandomResizedCrop(12), T.RandomRotation(20), T.ColorJitter(0.1, 0.1, 0.1, 0.1),
        T.GaussianBlur(3), T.RandomErasing(1), T.Normalize([0.5], [0.5])])"""
    transform = make(call, edugrad, vision)
    (on_cpu,), _ = results(edugrad, transform, INPUTS["floats"], 1)
    image = INPUTS["floats"](edugrad).to("sim").requires_grad_()
    (on_gpu,), _ = results(edugrad, transform, lambda lib: image, 1)
    on_gpu.sum().backward()
    assert on_gpu.device == image.device and edugrad.allclose(on_gpu.cpu(), on_cpu, atol=1e-5)
    assert image.grad.abs().sum() > 0
