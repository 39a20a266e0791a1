"""Under `edugrad run`: PyTorch's version, its import paths, and word of what cannot be imported."""

import json
import subprocess
import sys

import pytest
import torch
from packaging.version import Version

import edugrad

LEFT_OUT = """
import torchaudio
from torchtext.datasets import IMDB
import torch.fx
import torch._dynamo.config
import torch.cuda.nvtx
import torch.nn.modules.adaptive
import torch.autograd.forward_ad as fw
from torch import onnx
from torch.nn import Conv3d
from torch.nn.modules.conv import Conv3d
from torch.nn.init import dirac_
from torch.cuda import Stream
from torch.backends.cuda import preferred_linalg_library
from torch.utils.tensorboard import SummaryWriter
from torch.distributed.fsdp import FullyShardedDataParallel
from edugrad.optim import SparseAdam
""".strip().splitlines()
SLIPS = ["from torch.nn import Slip", "from torch.nn.init import slip", "import torch.slip"]
FINE = """
assert version("torch") == "2.13.0+edugrad"
import torch; assert torch.__version__ == version("torch") and torch.version.hip is None
assert Version(torch.__version__) >= Version("2.1") and torch.__version__ >= (2, 9)
assert Version("1.13") < torch.__version__ < Version("10")
assert tuple(map(int, torch.__version__.split("+")[0].split("."))) == (2, 13, 0)
assert (torch.version.cuda is not None) == torch.cuda.is_available()
assert find_spec("torch.jit") is None and find_spec("torchtext") is None
from torch.nn.modules.loss import _Loss, _WeightedLoss
from torch.nn.modules.batchnorm import _BatchNorm
from torch.nn.modules.activation import MultiheadAttention
from torch.nn.parameter import Parameter
from torch.optim.optimizer import Optimizer
from torch.optim.lr_scheduler import _LRScheduler
from torch.utils.data.dataset import Dataset, random_split
from torch.utils.data.dataloader import DataLoader, default_collate
from torch.torch_version import TorchVersion
import torch.backends.cuda, torch.backends.cudnn as cudnn, torch.version
""".strip().splitlines()
SCRIPT = """
import json, sys
from importlib.metadata import version
from importlib.util import find_spec
from packaging.version import Version
errors = {}
for line in sys.argv[1:]:
    try: exec(line)
    except Exception as error: errors[line] = [isinstance(error, ImportError), str(error)]
print(json.dumps(errors))
"""


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (folder / "script.py").write_text(SCRIPT)
    (folder / "torchaudio.py").write_text("")  # as if it were installed
    lines = [LEFT_OUT[0], *FINE, *LEFT_OUT[1:], *SLIPS]  # two come before torch is imported
    command = [sys.executable, "-m", "edugrad", "run", folder / "script.py", *lines]
    return json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)


def test_version_checks_and_import_paths_work(errors):
    assert {line: errors[line] for line in FINE if line in errors} == {}


def test_a_failed_import_says_whether_the_name_is_left_out(errors):
    for line in LEFT_OUT + SLIPS:
        is_import_error, message = errors[line]
        assert is_import_error and ("edugrad leaves it out" in message) == (line in LEFT_OUT), (line, message)


def test_elsewhere_the_version_is_our_own():
    assert Version(edugrad.__version__) < Version("1")


@pytest.mark.parametrize("other", ["2.9", "2.13.0", "10", (2, 0), (2, 13, 1), "nightly"])
def test_versions_compare_as_pytorchs_do(other):
    ours, theirs = (lib.torch_version.TorchVersion("2.13.0") for lib in (edugrad, torch))
    for sign in ("<", "<=", "==", "!=", ">=", ">"):
        assert eval(f"ours {sign} other") == eval(f"theirs {sign} other"), (ours, sign, theirs)
