"""Which way workers start, and what a forked one must and must not take from its parent."""

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import time
import types

import pytest
import torch

import edugrad
from edugrad import distributed as dist
from edugrad.utils.data import DataLoader, start_methods

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or sys.version_info >= (3, 14), reason="fork is not the default here"
)


def in_worker(function, **options):
    (result,) = DataLoader([0], None, collate_fn=lambda _: function(), num_workers=1, **options)
    return result


def printed_by(script):
    return subprocess.check_output([sys.executable, "-c", script], text=True, timeout=200)


def test_a_context_comes_before_set_start_method_and_that_before_the_default():
    script = """
import json, multiprocessing
from edugrad.utils.data import DataLoader

json.inherited = True
def forked(context=None):
    ask = lambda _: hasattr(json, "inherited")
    print(*DataLoader([0], None, collate_fn=ask, num_workers=1, multiprocessing_context=context))

print("once")
forked()
multiprocessing.set_start_method("spawn")
forked(), forked("fork"), forked(multiprocessing.get_context("fork"))
"""
    assert printed_by(script).split() == ["once", "True", "False", "True", "True"]


@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_workers_are_spawned_once_cuda_is_in_use_unless_fork_is_asked_for(monkeypatch, library):
    monkeypatch.setattr(edugrad.cuda, "is_available", lambda: False)
    monkeypatch.setitem(sys.modules, "cupy", types.ModuleType("cupy"))
    assert start_methods.forks(None)
    asked = (edugrad.cuda, "is_available") if library == "cupy" else (torch.cuda, "is_initialized")
    monkeypatch.setattr(*asked, lambda: True)
    assert not start_methods.forks(None)
    assert start_methods.forks(multiprocessing.get_context("fork"))


@pytest.mark.parametrize(("context", "workers"), [("thread", 1), (3, 1), ("fork", 0)])
def test_a_wrong_context_is_refused_as_in_pytorch(context, workers):
    def refusal(lib):
        with pytest.raises((ValueError, TypeError)) as caught:
            lib.utils.data.DataLoader([0], num_workers=workers, multiprocessing_context=context)
        return caught.type, str(caught.value)[:55]

    assert refusal(edugrad) == refusal(torch)


def test_a_forked_worker_has_one_thread_and_the_parent_keeps_its_own():
    def product(lib):
        return lib.get_num_threads(), (lib.ones(300, 300) @ lib.ones(300, 300)).exp().isinf().all().item()

    before = {lib: lib.get_num_threads() for lib in (edugrad, torch)}
    try:
        for lib in before:
            lib.set_num_threads(2)
            assert [product(lib), in_worker(lambda lib=lib: product(lib), timeout=100), product(lib)] == [
                (2, True),
                (1, True),
                (2, True),
            ]
    finally:
        for lib, count in before.items():
            lib.set_num_threads(count)


def test_forked_workers_draw_different_numbers_from_pytorch_itself():
    first, second = DataLoader([0, 1], None, collate_fn=lambda _: torch.rand(()).item(), num_workers=2)
    assert first != second


def test_a_forked_worker_can_run_replicas_after_its_parent_has():
    model = edugrad.nn.DataParallel(edugrad.nn.Linear(1, 1).to("sim:0"), ["sim:0", "sim:1"])

    def run():
        return model(edugrad.ones(2, 1, device="sim:0")).tolist()

    assert run() == in_worker(run, timeout=100)


def test_a_forked_worker_does_not_write_its_parents_buffers(tmp_path):
    gc.disable()
    try:
        with open(tmp_path / "open", "w") as log:
            garbage = [open(tmp_path / "garbage", "w")]  # noqa: SIM115
            garbage.append(garbage)
            log.write("once"), garbage[0].write("once")
            del garbage
            in_worker(gc.collect)
    finally:
        gc.enable()
    assert (tmp_path / "open").read_text() == "once"
    assert (tmp_path / "garbage").read_text() == ""


def test_a_forked_worker_does_not_run_its_parents_handler_for_sigterm():
    usual = signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        with pytest.raises(RuntimeError, match="killed by signal: Terminated"):
            in_worker(lambda: os.kill(os.getpid(), signal.SIGTERM))
    finally:
        signal.signal(signal.SIGTERM, usual)


def test_a_break_does_not_kill_a_worker_that_holds_a_shared_lock():
    reads = multiprocessing.get_context("fork").Value("i")

    def count(_):
        with reads.get_lock():
            time.sleep(0.05)
            reads.value += 1

    next(iter(DataLoader(range(9), collate_fn=count, num_workers=1)))
    assert reads.get_lock().acquire(timeout=10)
    assert 1 <= reads.value <= 3


def test_a_worker_leaves_another_loaders_workers_alone_and_may_have_its_own():
    inner = DataLoader(range(2), None, num_workers=1, persistent_workers=True)
    assert list(inner) == in_worker(lambda: list(inner)) == list(inner) == [0, 1]


def test_a_ranks_forked_worker_knows_the_rank_and_cannot_speak_for_it():
    def work():
        total = edugrad.tensor(in_worker(dist.get_rank) + 1)
        try:
            in_worker(dist.barrier)
        except RuntimeError as error:
            dist.all_reduce(total)
            return total.item(), "is no rank itself" in str(error)

    namespace = {"__name__": "__main__", "DataLoader": DataLoader, "dist": dist, "edugrad": edugrad}
    namespace["in_worker"] = types.FunctionType(in_worker.__code__, namespace)  # so ranks need no PyTorch
    assert dist.launch(types.FunctionType(work.__code__, namespace), 2) == [(3, True)] * 2


def test_spawning_holds_the_data_set_once_in_each_process():
    script = """
import edugrad
from edugrad.utils.data import DataLoader

def peak(*_):
    return next(int(line.split()[1]) >> 10 for line in open("/proc/self/status") if line.startswith("VmHWM"))

base, data = peak(), edugrad.ones(100 * 1024, 256)
loader = DataLoader(data, collate_fn=peak, num_workers=1, multiprocessing_context="spawn")
print(next(iter(loader)) - base, peak() - base)
"""
    assert all(90 < int(megabytes) < 130 for megabytes in printed_by(script).split())
