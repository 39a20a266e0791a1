"""`utils` and `io`."""

import numpy as np
import pytest
import torch
from PIL import Image

import edugrad
from edugrad.vision import io, utils
from tests.helpers.oracle import assert_same, to_edugrad


@pytest.mark.parametrize("shape", [(5, 3, 4, 6), (9, 1, 4, 4), (1, 3, 4, 4), (1, 4, 5), (4, 5)])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"nrow": 2, "padding": 0},
        {"normalize": True, "pad_value": 0.5},
        {"normalize": True, "scale_each": True},
        {"normalize": True, "value_range": (-1, 1)},
    ],
)
def test_a_grid_and_its_file_are_torchvisions(torchvision, tmp_path, shape, options):
    images = torch.randn(shape, generator=torch.Generator().manual_seed(0), requires_grad=True)
    assert_same(
        utils.make_grid(to_edugrad(images), **options), torchvision.utils.make_grid(images, **options)
    )
    utils.save_image(to_edugrad(images), tmp_path / "ours.png", **options)
    torchvision.utils.save_image(images, tmp_path / "theirs.png", **options)
    assert (tmp_path / "ours.png").read_bytes() == (tmp_path / "theirs.png").read_bytes()


def test_a_grid_takes_a_list_of_tensors_and_no_array():
    images = edugrad.rand(3, 1, 2, 2)
    assert utils.make_grid(list(images)).equal(utils.make_grid(images))
    with pytest.raises(TypeError, match="tensor or list of tensors expected"):
        utils.make_grid(images.numpy())


def test_a_file_is_read_as_bytes_with_its_channels_first(tmp_path):
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)
    Image.fromarray(pixels).save(path := tmp_path / "image.png")
    expected = edugrad.tensor(pixels).permute(2, 0, 1)
    assert io.read_image(path).dtype is edugrad.uint8 and io.read_image(str(path)).equal(expected)
    assert io.decode_image(io.read_file(path), "RGB").equal(expected[:3])
    assert io.decode_image(path, io.image.ImageReadMode.GRAY).shape == (1, 2, 3)
    path.write_bytes(path.read_bytes()[:45])
    with pytest.raises(RuntimeError, match="image.png is not an image file, or is damaged"):
        io.decode_image(path)
