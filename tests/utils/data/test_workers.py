import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import psutil
import pytest
import torch

import edugrad
from edugrad._runtime import install
from edugrad.utils.data import DataLoader, get_worker_info


@pytest.fixture(params=["fork", "spawn"])
def method(request):
    if request.param not in multiprocessing.get_all_start_methods():
        pytest.skip("this system cannot fork")
    return request.param


def dataset_of(function, length=8):
    """Local classes and lambdas cannot be imported by a worker, just like those of a notebook."""

    class Local:
        def __len__(self):
            return length

        def __getitem__(self, index):
            return function(index)

    return Local()


def alive(pids):
    return [
        pid for pid in pids if psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    ]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_seeds_and_order_are_pytorchs(method):
    def epochs(lib):
        def draw(index):
            return index, lib.rand(1).item(), random.random(), np.random.rand()  # noqa: NPY002

        lib.manual_seed(3)
        options = {"multiprocessing_context": "fork" if lib is torch else method}
        loader = lib.utils.data.DataLoader(
            dataset_of(draw), 3, True, num_workers=2, collate_fn=list, **options
        )
        return [list(loader), list(loader), lib.rand(1).item()]

    assert epochs(edugrad) == epochs(torch)


def test_each_worker_reads_its_own_stream():
    class Shards(edugrad.utils.data.IterableDataset):
        def __iter__(self):
            return iter(range(5) if get_worker_info().id == 0 else [10])

    loader = DataLoader(Shards(), 2, num_workers=2, persistent_workers=True)
    assert [[batch.tolist() for batch in loader] for _ in range(2)] == [[[0, 1], [10], [2, 3], [4]]] * 2


def test_workers_fetch_ahead_by_the_prefetch_factor(tmp_path):
    dataset = dataset_of(lambda index: (tmp_path / str(index)).write_bytes(bytes(1)) and np.zeros(10**6))
    epoch = iter(DataLoader(dataset, num_workers=1, prefetch_factor=3))
    wait_until((tmp_path / "2").exists)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0", "1", "2"]
    assert len(list(epoch)) == 8


def test_workers_run_installed_code_and_send_views_without_their_storage(method):
    install.install("edugrad.utils.data.collate", "def default_convert(data):\n    return data[1:]")
    (row,) = DataLoader(
        edugrad.arange(12).view(3, 4), None, sampler=[1], num_workers=1, multiprocessing_context=method
    )
    assert (row.tolist(), len(row.storage())) == ([5, 6, 7], 3)


def test_an_exception_arrives_with_its_traceback_and_index_and_the_epoch_goes_on():
    epoch = iter(DataLoader(dataset_of(lambda index: {0: 0, 1: 1, 3: 3}[index], 4), num_workers=2))
    assert [next(epoch).item(), next(epoch).item()] == [0, 1]
    with pytest.raises(
        KeyError, match=r"(?s)worker process 0\.\nOriginal Traceback.*3: 3}\[index\].*at index 2"
    ):
        next(epoch)
    assert next(epoch).item() == 3


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"worker_init_fn": lambda worker: 1 / 0}, ZeroDivisionError, "worker process 0"),
        ({"collate_fn": lambda batch: threading.Lock()}, TypeError, "cannot pickle"),
        ({"collate_fn": lambda batch: b"\xff".decode()}, RuntimeError, "Caught UnicodeDecodeError"),
        ({"collate_fn": lambda batch: os._exit(3)}, RuntimeError, "exited unexpectedly.*exit code 3"),
        ({"collate_fn": lambda batch: time.sleep(600), "timeout": 0.2}, RuntimeError, "timed out after 0.2"),
    ],
)
def test_other_failures_are_reported(options, error, words):
    with pytest.raises(error, match=words):
        list(DataLoader(range(2), num_workers=1, **options))


def test_a_killed_worker_is_reported_while_another_is_being_waited_for(method):
    epoch = iter(
        DataLoader(
            dataset_of(lambda index: os.getpid() if index < 2 else time.sleep(600)),
            num_workers=2,
            multiprocessing_context=method,
        )
    )
    pids = [next(epoch).item(), next(epoch).item()]
    psutil.Process(pids[1]).kill()
    with pytest.raises(RuntimeError, match=f"{pids[1]}.*exited unexpectedly"):
        next(epoch)
    assert alive(pids) == []


def test_a_new_iterator_starts_persistent_workers_again_as_in_pytorch():
    def seen(lib):
        loader, batches = lib.utils.data.DataLoader(range(8), num_workers=1, persistent_workers=True), []
        for step, batch in enumerate(loader):
            batches.append(batch.item())
            if step == 1:
                next(iter(loader))
        return batches

    assert seen(edugrad) == seen(torch) == [0, 1, 1, 2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize("persistent", [False, True])
def test_a_sampler_that_draws_when_asked_gives_pytorchs_order(persistent):
    def epochs(lib):
        class Eager:
            def __iter__(self):
                return iter(lib.randperm(6).tolist())

        lib.manual_seed(0)
        options = {"sampler": Eager(), "num_workers": 1, "persistent_workers": persistent}
        loader = lib.utils.data.DataLoader(range(6), None, **options)
        return [list(loader), list(loader)]

    assert epochs(edugrad) == epochs(torch)


def test_a_break_leaves_no_process():
    pids = []
    for batch in DataLoader(dataset_of(lambda index: os.getpid()), num_workers=2):
        pids.append(batch.item())
        if len(pids) == 2:
            break
    assert len(set(pids)) == 2
    assert alive(pids) == []


UNGUARDED_SCRIPT = """
import os, sys, time
from edugrad.utils.data import DataLoader

class Slow:
    def __len__(self): return 4
    def __getitem__(self, index): return os.getpid() if index < 2 else time.sleep(600)

print("started")
for batch in DataLoader(Slow(), num_workers=2, multiprocessing_context=sys.argv[1]):
    print(batch.item(), flush=True)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_a_script_needs_no_main_guard_and_its_end_ends_the_workers(tmp_path, name, method):
    (tmp_path / "train.py").write_text(
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + UNGUARDED_SCRIPT
    )
    command = [sys.executable, tmp_path / "train.py", method]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as script:
        try:
            assert script.stdout.readline() == "started\n"
            pids = [int(script.stdout.readline()) for _ in range(2)]
            assert alive(pids) == pids
        finally:
            script.send_signal(getattr(signal, name))
        assert script.stdout.read() == ""
    wait_until(lambda: not alive(pids))
