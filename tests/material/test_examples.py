"""The programs of examples/ give the same losses under `python` and under `edugrad run`."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
SHORT = {
    "cnn_classifier": "--epochs 1 --pictures 400",
    "vae": "--steps 10",
    "gan": "--steps 10",
    "lstm_language_model": "--steps 10",
    "gpt": "--steps 10",
    "pinn": "--steps 10",
    "ddp": "--epochs 1",
}
EDUGRAD = [sys.executable, "-m", "edugrad", "run"]


def output_of(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


def losses_in(output):
    steps = [line for line in output.splitlines() if line.startswith("step")][:10]
    assert len(steps) == 10
    return [float(loss) for line in steps for loss in re.findall(r"loss (\S+)", line)]


def on_two_pytorch_ranks(script, arguments, folder):
    """As torchrun would, but the ranks meet through a file, since its store listens on every interface."""
    start = (
        "import functools, os, runpy, sys, torch.distributed as dist\n"
        "dist.init_process_group = functools.partial(dist.init_process_group,\n"
        f"    init_method={(folder / 'store').as_uri()!r}, rank=int(os.environ['RANK']), world_size=2)\n"
        "del sys.argv[0]\n"
        "runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    ranks = [
        subprocess.Popen(
            [sys.executable, "-c", start, script, *arguments],
            env={**os.environ, "RANK": str(rank), "GLOO_SOCKET_IFNAME": loopback},
            stdout=subprocess.PIPE,
            text=True,
        )
        for rank in range(2)
    ]
    try:
        outputs = [rank.communicate(timeout=120)[0] for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    assert [rank.returncode for rank in ranks] == [0, 0]
    return outputs[0]


def test_every_example_is_compared_listed_and_plain_pytorch():
    scripts = sorted(EXAMPLES.glob("*.py"))
    assert [script.stem for script in scripts] == sorted(SHORT)
    for script in scripts:
        assert f"({script.name})" in (EXAMPLES / "README.md").read_text()
        assert "edugrad" not in script.read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", SHORT)
def test_the_first_ten_losses_agree(name, tmp_path):
    script, arguments = EXAMPLES / f"{name}.py", [*SHORT[name].split(), "--log-every", "1"]
    if name == "ddp":
        theirs = on_two_pytorch_ranks(script, arguments, tmp_path)
        ours = output_of(*EDUGRAD, "--nproc", 2, script, *arguments)
    else:
        theirs, ours = (output_of(*python, script, *arguments) for python in ([sys.executable], EDUGRAD))
    assert losses_in(ours) == pytest.approx(losses_in(theirs), rel=1e-3)


@pytest.mark.slow
def test_a_run_that_pytorch_began_is_resumed_on_edugrad(tmp_path):
    program = [EXAMPLES / "cnn_classifier.py", "--pictures", 400, "--log-every", 1]
    checkpoint = ["--checkpoint", tmp_path / "run.pt"]
    output_of(sys.executable, *program, *checkpoint, "--epochs", 1)
    resumed = output_of(*EDUGRAD, *program, *checkpoint, "--epochs", 2)
    unbroken = output_of(*EDUGRAD, *program, "--epochs", 2).partition("epoch 1:")[2]
    assert losses_in(resumed) == pytest.approx(losses_in(unbroken), rel=1e-2)
