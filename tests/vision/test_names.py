"""`torchvision` under `edugrad run`, and the names that edugrad leaves out."""

import subprocess
import sys

import pytest
import real_torchvision

from edugrad import vision


def test_the_generated_files_are_current(torchvision):
    assert vision.__version__ == real_torchvision.VERSION == torchvision.__version__.partition("+")[0]
    for path, text in real_torchvision.texts().items():
        assert path.read_text(encoding="utf-8") == text


@pytest.mark.parametrize(
    ("statement", "kind"),
    [
        ("vision.models.vgg16", AttributeError),
        ("from edugrad.vision.datasets import CelebA", ImportError),
        ("from edugrad.vision.utils import draw_bounding_boxes", ImportError),
        ("import edugrad.vision.ops", ImportError),
    ],
)
def test_a_name_that_is_left_out_says_so(statement, kind):
    with pytest.raises(kind, match="torchvision has .*, but edugrad leaves it out"):
        exec(statement)


def test_a_slip_of_the_keyboard_is_not_called_left_out():
    with pytest.raises(AttributeError, match="has no attribute 'Resise'$"):
        vision.transforms.Resise  # noqa: B018


SCRIPT = """
import subprocess, sys
import torchvision.transforms.v2.functional
import torch, torchvision.transforms as T, torchvision.transforms.functional as TF
from torchvision import datasets
from torchvision.datasets.folder import default_loader
from torchvision.io.image import ImageReadMode
from torchvision.models.resnet import BasicBlock, ResNet18_Weights, resnet18
from torchvision.transforms import ToTensor, v2

data = datasets.FakeData(2, (3, 4, 4), transform=T.Compose([ToTensor(), T.Lambda(lambda x: TF.hflip(x))]))
images, _ = next(iter(torch.utils.data.DataLoader(data, 2, num_workers=1)))
print(torchvision.__name__, torchvision.__version__, tuple(images.shape), flush=True)
subprocess.run([sys.executable, "-c", "from torchvision import utils; print(utils.__name__)"])
from torchvision.ops import nms
"""


def test_under_edugrad_run_torchvision_means_ours_in_every_process(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "-m", "edugrad", "run", str(tmp_path / "script.py")]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.stdout == "edugrad.vision 0.29.1 (2, 3, 4, 4)\nedugrad.vision.utils\n", result.stderr
    assert result.stderr.endswith("torchvision has ops, but edugrad leaves it out\n")
