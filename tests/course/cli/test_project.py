"""`edugrad project` and `edugrad run --on`, from the command line."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from edugrad.course import folder
from edugrad.course.cli import main
from edugrad.course.project import package

ROOT = Path(__file__).parents[3]


@pytest.fixture
def course(tmp_path, monkeypatch):
    """A copy of the course in ./my-course, seen from the folder above it."""
    (tmp_path / "my-course/exercises").mkdir(parents=True)
    (tmp_path / "my-course" / folder.MANIFEST).touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EDUGRAD_MYTORCH", raising=False)
    return tmp_path / "my-course"


def test_catch_up_check_and_status_agree_on_where_the_package_is(course, capsys, monkeypatch):
    assert main(["project", "check"]) == 2
    assert "Make it, with an empty __init__.py" in capsys.readouterr().err
    assert main(["project", "catch-up", "1"]) == 0 and str(course / "mytorch") in capsys.readouterr().out

    monkeypatch.chdir(course / "exercises")
    assert main(["project", "check", "--stage", "1"]) == 0
    assert "1.7 Sums and matrix products" in capsys.readouterr().out
    monkeypatch.chdir(course / "mytorch")
    assert main(["project", "check", "--stage", "2", "--json"]) == 1
    rows = json.loads(capsys.readouterr().out)
    assert {tuple(row) for row in rows} == {("stage", "program", "passed", "message")}
    assert {(row["stage"], row["passed"]) for row in rows} == {(2, False)}
    assert "Step 2.1" in rows[0]["message"] and "exercises/project_2_autograd.ipynb" in rows[0]["message"]

    ops = course / "mytorch/ops.py"
    ops.write_text(ops.read_text().replace("return a @ b", "return b @ a"))
    assert main(["status", str(course)]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert "Stages of mytorch: 0 of 9" in text and "Stage 1: Tensors 6 of 7 to do: 1.7 Stage 2" in text


def test_a_bad_folder_gets_its_reason(course, capsys):
    assert main(["project", "check", "nowhere"]) == 2 and "There is no nowhere" in capsys.readouterr().err
    assert main(["project", "check", str(course / folder.MANIFEST)]) == 2
    assert "is a file" in capsys.readouterr().err
    (course / "mytorch").mkdir()
    assert (
        main(["project", "check", "my-course"]) == 1 and "Name the package itself" in capsys.readouterr().out
    )
    assert main(["project", "check", "--json"]) == 1
    assert all("no __init__.py" in row["message"] for row in json.loads(capsys.readouterr().out))


@pytest.mark.parametrize("words", ["check --stage 0", "check --stage 2.9", "catch-up 10", "catch-up 2.1"])
def test_a_bad_stage_is_refused(course, capsys, words):
    with pytest.raises(SystemExit, match="2"):
        main(["project", *words.split()])
    assert ", and no st" in capsys.readouterr().err and not (course / "mytorch").exists()


def run_on(where, source, *options):
    Path("script.py").write_text(textwrap.dedent(source))
    command = [sys.executable, "-m", "edugrad", "run", "--on", where, *options, "script.py"]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_torch_means_the_package_however_it_is_imported(course):
    done = run_on(
        ROOT / "solutions/mytorch",
        """
        import subprocess, sys
        import mytorch
        import torch.nn as nn
        import torch.nn.functional as F
        import torch.optim.lr_scheduler, torch.utils.data
        from torch import optim
        from torch.utils.data import DataLoader
        from torch.gpt import GPT
        assert torch is mytorch and GPT is mytorch.gpt.GPT
        print(*(each.__module__ for each in (nn.Linear, F.mse_loss, optim.SGD, DataLoader)), flush=True)
        subprocess.run([sys.executable, "-c", "import torch; print(torch.ones(1))"])
        """,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.split() == [
        *("mytorch.nn.layers", "mytorch.nn.functional", "mytorch.optim.optimizers", "mytorch.utils.data"),
        "tensor([1.0])",
    ]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import torch.nn.functional as F", 'no `nn.functional` yet. Step 5.1, "Two losses"'),
        ("from torch import optim", "no `optim` yet. Step 5.2"),
        ("from torch import nn; nn.Linear(1, 1).to('cpu')", "no `Module.to` yet. Step 8.4"),
        ("import torch; torch.ones(1).argmax()", "no `Tensor.argmax`. No step"),
    ],
)
def test_a_missing_name_is_told_with_its_step(course, source, words):
    package.catch_up(course / "mytorch", 4)
    done = run_on("my-course/mytorch", source)
    assert done.returncode == 1 and words in done.stderr.splitlines()[-1] and "Traceback" in done.stderr


def test_an_error_of_the_scripts_own_gets_no_remark(course):
    assert "edugrad run" not in run_on(ROOT / "solutions/mytorch", "import torch\n[].shape").stderr


def test_bad_runs_are_refused(course, capsys):
    Path("script.py").touch()
    assert (
        main(["run", "--on", "my-course", "script.py"]) == 2 and "no __init__.py" in capsys.readouterr().err
    )
    assert main(["run", "--on", str(ROOT / "solutions/mytorch"), "--mine", "script.py"]) == 2
    assert "neither --mine nor ranks" in capsys.readouterr().err
