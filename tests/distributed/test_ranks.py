"""Collectives and `launch`, on real ranks."""

import os
import signal
import subprocess
import sys
import time
from datetime import timedelta

import psutil
import pytest

import edugrad
from edugrad import distributed as dist
from edugrad._runtime import install


def launch(function, nproc=2):
    before = set(psutil.Process().children(recursive=True))
    try:
        return dist.launch(function, nproc)
    finally:
        assert set(psutil.Process().children(recursive=True)) <= before


def test_ranks_exchange_halves_and_add_them_in_float32():
    def work():
        rank, got = dist.get_rank(), []
        for half in (edugrad.float16, edugrad.bfloat16):
            mean = edugrad.tensor([2.0**15, rank], dtype=half)  # whose sum float16 cannot hold
            dist.all_reduce(mean, dist.ReduceOp.AVG)
            rows = [edugrad.zeros(1, dtype=half) for _ in range(2)]
            dist.all_gather(rows, edugrad.tensor([rank + 0.5], dtype=half))
            net = edugrad.nn.parallel.DistributedDataParallel(edugrad.nn.Linear(1, 1).to(half))
            net(rows[rank]).backward()
            got.append((mean.dtype is half, mean.tolist(), net.module.weight.grad.item()))
        return got

    assert launch(work) == [[(True, [2.0**15, 0.5], 1.0)] * 2] * 2


def test_collectives_on_three_ranks(capsys):
    def work():
        rank, got = dist.get_rank(), {}
        print("rank", rank, "é")
        for op in dist.ReduceOp:
            x = edugrad.tensor([rank + 1.0, -rank])
            dist.all_reduce(x, op)
            got[op.name] = x.tolist()
        grid = edugrad.arange(6).view(2, 3) * (rank + 1)
        dist.all_reduce(grid.t()[1:])
        flags = edugrad.tensor([rank == 1, False])
        dist.all_reduce(flags)
        weight = edugrad.tensor(float(rank), device="sim:0", requires_grad=True)
        dist.broadcast(weight, src=2)
        rows = [edugrad.zeros(1, 2) for _ in range(3)]
        dist.all_gather(rows, edugrad.full((1, 2), float(rank)))
        dist.all_reduce(edugrad.zeros(0))
        big = edugrad.full((300_000,), float(rank))
        sender = dist.send(big, 0) if rank else sorted([dist.recv(big), dist.recv(big)])
        if rank < 2:
            dist.send(big, 0, tag=3) if rank else dist.recv(big, 1, tag=3)
        dist.barrier()
        got |= {"grid": grid.tolist(), "flags": flags.tolist(), "weight": weight.item()}
        return got, edugrad.cat(rows).tolist(), sender, big.mean().item()

    results = launch(work, 3)
    for rank, (got, rows, _, _) in enumerate(results):
        assert got == {
            "SUM": [6, -3],
            "AVG": [2, -1],
            "PRODUCT": [6, 0],
            "MIN": [1, -2],
            "MAX": [3, 0],
            "grid": [[0, 6, 12], [3 * (rank + 1), 24, 30]],
            "flags": [True, False],
            "weight": 2,
        }
        assert rows == [[0, 0], [1, 1], [2, 2]]
    assert [each[2:] for each in results] == [([1, 2], 1), (None, 1), (None, 2)]
    assert capsys.readouterr().out == "rank 0 é\nrank 1 é\nrank 2 é\n"


def test_a_rank_is_the_same_program_with_its_share_of_threads_and_no_port():
    def work():
        dist.init_process_group("nccl", rank=dist.get_rank(), world_size=2)
        dist.all_reduce(edugrad.ones(100_000))
        me = psutil.Process()
        if sys.platform == "linux":  # a file that still had a name would outlast a job that is stopped
            assert not [m.path for m in me.memory_maps() if "mpich_shm" in m.path and os.path.exists(m.path)]
        ports = me.net_connections("inet") + me.parent().net_connections("inet")
        return edugrad.layout.EDITED, edugrad.get_num_threads(), ports, dist.get_backend()

    install.install("edugrad.layout", "EDITED = 7")
    assert launch(work) == [(7, max(1, edugrad.get_num_threads() // 2), [], "mpi")] * 2


def test_bad_arguments_are_refused_before_anything_is_sent():
    def work():
        x = edugrad.ones(2)
        for kind, words, call in [
            (ValueError, "ranks 0 to 0", lambda: dist.broadcast(x, 5)),
            (ValueError, "to itself", lambda: dist.send(x, 0)),
            (TypeError, "got float", lambda: dist.all_reduce(1.0)),
            (RuntimeError, "floating point", lambda: dist.all_reduce(x.long(), dist.ReduceOp.AVG)),
            (RuntimeError, "invalid tensor list", lambda: dist.all_gather([x, x], x)),
            (NotImplementedError, "async_op", lambda: dist.all_reduce(x, async_op=True)),
            (ValueError, "Invalid backend", lambda: dist.init_process_group("glue")),
            (ValueError, "--nproc", lambda: dist.init_process_group(world_size=4, rank=0)),
            (ValueError, "twice", lambda: [dist.init_process_group() for _ in range(2)]),
            (ValueError, "not been initialized", lambda: [dist.destroy_process_group(), dist.get_rank()]),
        ]:
            with pytest.raises(kind, match=words):
                call()
        return dist.is_initialized()

    assert launch(work, 1) == [False]
    with pytest.raises(ValueError, match="at least 1"):
        dist.launch(work, 0)


def on_rank_1(action):
    def work():
        print("started")
        if dist.get_rank() == 1:
            return action()
        dist.all_reduce(edugrad.ones(2))

    return work


def test_an_exception_arrives_with_its_traceback(capsys):
    with pytest.raises(KeyError) as caught:
        launch(on_rank_1(lambda: {}["lost"]))
    (note,) = caught.value.__notes__
    assert "rank 1" in note and '{}["lost"]' in note and "launcher.py" not in note
    assert "started" in capsys.readouterr().out


@pytest.mark.parametrize(
    "action, words",
    [
        (lambda: None, "rank 1 reached the end of its program"),
        (lambda: sys.exit(0), "SystemExit"),
        (lambda: os.kill(os.getpid(), signal.SIGKILL), "Rank 1 ended without a result"),
        (lambda: dist.all_reduce(edugrad.ones(3)), r"rank 1 reached all_reduce\(3 x float32"),
    ],
    ids=["returns", "exits", "killed", "other size"],
)
def test_a_rank_that_does_not_come_ends_the_job(action, words):
    with pytest.raises(RuntimeError, match=words):
        launch(on_rank_1(action))


def test_a_wait_times_out():
    def work():
        dist.init_process_group(timeout=timedelta(seconds=0.1))
        time.sleep(600) if dist.get_rank() else dist.barrier()

    with pytest.raises(RuntimeError, match="Timed out .* rank 1 at barrier"):
        launch(work)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_rank_outlives_its_launcher(how):
    code = (
        "import time, signal, edugrad.distributed as dist\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "dist.launch(lambda: [dist.barrier(), print('ready'), time.sleep(600)], 2)"
    )
    with subprocess.Popen([sys.executable, "-uc", code], stdout=subprocess.PIPE) as launcher:
        assert launcher.stdout.readline() == b"ready\n"
        family = psutil.Process(launcher.pid).children(recursive=True)
        launcher.send_signal(how)
    assert len(family) == 3

    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 20
    while any(map(alive, family)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_without_mpi_the_functions_say_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    assert not dist.is_mpi_available()
    for call in (dist.init_process_group, lambda: dist.launch(print, 2)):
        with pytest.raises(RuntimeError, match="pip install mpi4py mpich"):
            call()


def test_importing_edugrad_loads_no_mpi():
    code = "import sys, edugrad; edugrad.distributed.launch; print({'mpi4py', 'psutil'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
