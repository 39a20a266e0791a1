"""`edugrad.multiprocessing`, and process groups among processes that no mpiexec started."""

import multiprocessing
import os
import pickle
import socket
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest

import edugrad
from edugrad import distributed as dist
from edugrad import multiprocessing as mp

SCRIPT = Path(__file__).with_name("spawn_script.py")
PRINTED = """\
None
[(0, 29.889, 'as imported'), (1, 29.889, 'as imported')]
[0, 0] [(0, 29.889, 'as changed'), (1, 29.889, 'as changed')]
ProcessRaisedException -- Process 1 terminated with the following error: KeyError: 'lost' True
1 - -
[False, False]
ProcessExitedException process 1 terminated with exit code 3 process 1 terminated with exit code 3 True
1 3 None
[False, False]
ProcessExitedException process 1 terminated with signal SIGKILL process 1 terminated with signal SIGKILL True
1 -9 SIGKILL
[False, False]
"""


def output_of(*command):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    env = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    run = subprocess.run(
        [sys.executable, *command, port], capture_output=True, text=True, env=env, timeout=200
    )
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_the_tutorials_patterns_run_unchanged():
    assert output_of("-m", "edugrad", "run", SCRIPT) == PRINTED


@pytest.mark.slow
def test_pytorch_prints_the_same():
    assert output_of(SCRIPT) == PRINTED


NOTEBOOK = """
import sys, warnings
sys.modules["mpi4py"] = None
import edugrad
from edugrad import multiprocessing as mp

def work(number, total, pipe, tensor):
    total.value += SCALE * tensor.item()
    pipe.send("mpi4py" in sys.modules)

SCALE, total, (ours, theirs) = 10, mp.get_context("spawn").Value("d"), mp.Pipe()
with warnings.catch_warnings(record=True) as caught:
    mp.spawn(work, (total, theirs, edugrad.tensor(2.0)))
print(total.value, ours.recv(), *[str(each.message)[:32] for each in caught])
"""


def test_a_function_that_is_in_no_file_runs_without_mpi_and_a_copied_tensor_says_so():
    assert output_of("-c", NOTEBOOK) == "20.0 False edugrad sends a copy of a tensor\n"


FAILING_RANKS = """
import os, sys, tempfile
from datetime import timedelta
from edugrad import distributed as dist, multiprocessing as mp

def work(rank, how):
    size = 3 if how == "sizes" and rank else 2
    address, timeout = f"tcp://127.0.0.1:{sys.argv[1]}", timedelta(seconds=0.1 if how == "alone" else 100)
    dist.init_process_group("mpi", address, timeout, world_size=size, rank=rank)
    if rank:
        {"raise": lambda: 1 / 0, "die": lambda: os._exit(0), "return": lambda: None}[how]()
    else:
        dist.barrier()

for how in ("raise", "die", "return", "alone", "sizes"):
    try:
        mp.start_processes(work, (how,), nprocs=1 if how == "alone" else 2, start_method="fork")
    except mp.ProcessRaisedException as error:
        print(how, " ".join(str(error).rpartition("Error: ")[2].split()))
"""


@pytest.mark.slow
def test_a_group_that_cannot_go_on_says_why():
    raised, died, returned, alone, sizes = output_of("-c", FAILING_RANKS).splitlines()
    assert raised == "raise division by zero"
    assert "rank 1 has failed or was killed" in died
    assert "rank 1 reached the end of its program" in returned
    assert "Timed out after 0.1 seconds" in alone
    assert "but rank 1 has 3" in sizes or "rank 0 failed to set up" in sizes


@pytest.mark.parametrize(
    ("variables", "options", "words"),
    [
        ({}, {"rank": 0}, "MASTER_ADDR expected, but not set"),
        ({"MASTER_ADDR": "localhost", "MASTER_PORT": "1"}, {}, "RANK expected, but not set"),
        ({"MASTER_ADDR": "localhost", "MASTER_PORT": "1"}, {"rank": 2}, "Invalid rank 2"),
        ({"MASTER_ADDR": "elsewhere.invalid", "MASTER_PORT": "1"}, {"rank": 0}, "only on this machine"),
        ({}, {"rank": 0, "init_method": "localhost"}, "init_method must be"),
    ],
)
def test_a_meeting_that_cannot_happen_is_refused_at_once(monkeypatch, variables, options, words):
    monkeypatch.setattr(os, "environ", {"PATH": os.environ["PATH"]} | variables)
    monkeypatch.setattr("edugrad.distributed.world._joined", None)
    with pytest.raises(ValueError, match=words):
        dist.init_process_group("gloo", world_size=2, timeout=timedelta(seconds=1), **options)


def test_the_standard_librarys_names_are_there_and_shared_memory_is_not():
    assert all(getattr(mp, name) == getattr(multiprocessing, name) for name in multiprocessing.__all__)
    for owner, name in ((edugrad.ones(1), "share_memory_"), (edugrad.nn.ReLU(), "share_memory")):
        with pytest.raises(AttributeError, match="edugrad leaves it out"):
            getattr(owner, name)
    error = pickle.loads(pickle.dumps(mp.ProcessExitedException("text", 1, 2, -9, "SIGKILL")))
    assert (str(error), error.error_index, error.exit_code, error.signal_name) == ("text", 1, -9, "SIGKILL")


KILLED_PARENT = """
import os, signal, sys, tempfile, time
from edugrad import multiprocessing as mp

tempfile.tempdir = sys.argv[1]
mp.start_processes(lambda _: (os.kill(os.getppid(), signal.SIGKILL), time.sleep(600)), start_method="fork")
"""


def test_a_parent_that_is_killed_leaves_no_process_and_no_file(tmp_path):
    # The output ends only when the child, which holds the same pipe, has ended too.
    run = subprocess.run([sys.executable, "-c", KILLED_PARENT, tmp_path], capture_output=True, timeout=200)
    assert (run.returncode, list(tmp_path.iterdir())) == (-9, [])
