"""A device's memory: what is counted, when it comes back, and what happens when there is none left."""

import gc
import pickle
import random
import threading

import pytest
import torch

import edugrad
from edugrad import cuda, nn
from edugrad.backend.caching_allocator import CachingAllocator, MiB
from tests.helpers.devices import DEVICE

SIM = "sim:6"  # which no other test leaves a tensor on


@pytest.fixture(autouse=True)
def empty_device():
    gc.collect()
    gc.disable()
    cuda.empty_cache()
    cuda.reset_peak_memory_stats(SIM)
    assert cuda.memory_reserved(SIM) == 0
    yield
    gc.enable()
    cuda.set_capacity(None, SIM)
    cuda.set_capacity(None, DEVICE)


def figures():
    return cuda.memory_allocated(SIM), cuda.memory_reserved(SIM)


def of_size(nbytes, device=SIM):
    return edugrad.zeros(nbytes, dtype=edugrad.uint8, device=device)


@pytest.mark.parametrize(
    ("nbytes", "allocated", "reserved"),
    [
        (0, 0, 0),
        (1, 512, 2 * MiB),
        (513, 1024, 2 * MiB),
        (MiB, MiB, 2 * MiB),
        (MiB + 1, MiB + 512, 20 * MiB),
        (10 * MiB, 10 * MiB, 10 * MiB),
        (11 * MiB, 12 * MiB, 12 * MiB),
    ],
)
def test_sizes_are_rounded(nbytes, allocated, reserved):
    x = of_size(nbytes)
    assert figures() == (allocated, reserved)
    del x
    assert figures() == (0, reserved)
    cuda.empty_cache()
    assert figures() == (0, 0)
    assert (cuda.max_memory_allocated(SIM), cuda.max_memory_reserved(SIM)) == (allocated, reserved)
    cuda.reset_peak_memory_stats(SIM)
    assert (cuda.max_memory_allocated(SIM), cuda.max_memory_reserved(SIM)) == (0, 0)


def test_views_count_once_and_the_last_one_keeps_the_whole():
    x = edugrad.ones(64, 64, device=SIM)
    views = [x.t(), x.view(-1), x.detach(), x.expand(9, 64, 64), *x.split(8), x[3, 4]]
    x.add_(1)
    assert figures()[0] == x.nbytes
    copy = x.t().reshape(-1)
    assert figures()[0] == 2 * x.nbytes
    del x, copy, views[:-1]
    assert figures()[0] == 64 * 64 * 4
    views.clear()
    assert figures()[0] == 0


def test_a_training_step_leaves_nothing_behind():
    model = nn.Sequential(
        nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU(True), nn.MaxPool2d(2), nn.Flatten(), nn.Dropout(),
        nn.Linear(36, 8), nn.LayerNorm(8), nn.GELU(),
    ).to(SIM)  # fmt: skip
    optimizer, after = edugrad.optim.Adam(model.parameters()), []
    for _ in range(3):
        x, y = edugrad.randn(16, 1, 8, 8, device=SIM), edugrad.zeros(16, dtype=edugrad.long, device=SIM)
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
        model(x)  # a graph that is dropped unused
        after.append(figures()[0])
    assert after[0] == after[1] == after[2] < cuda.max_memory_allocated(SIM)
    del model, optimizer, x, y
    assert figures()[0] == 0


def test_the_error_gives_the_facts_and_the_device_lives_on():
    cuda.set_capacity(32 * MiB, SIM)
    held = of_size(4 * MiB)
    assert cuda.mem_get_info(SIM) == (12 * MiB, 32 * MiB)
    with pytest.raises(edugrad.OutOfMemoryError) as caught:
        of_size(17 * MiB)
    assert str(caught.value).startswith(
        "CUDA out of memory. Tried to allocate 18.00 MiB. sim:6 has a total capacity of 32.00 MiB of which "
        "12.00 MiB is free. 4.00 MiB is allocated by edugrad, "
        "and 16.00 MiB is reserved by edugrad but unallocated."
    )
    assert type(pickle.loads(pickle.dumps(caught.value))) is cuda.OutOfMemoryError
    assert figures() == (4 * MiB, 20 * MiB)
    del held
    assert of_size(30 * MiB).numel() == 30 * MiB  # the cache was emptied to make room


def test_any_device_counts_and_runs_out():
    cuda.reset_peak_memory_stats(DEVICE)
    before = cuda.memory_allocated(DEVICE)
    x = of_size(16 * MiB, DEVICE)
    del x
    assert cuda.memory_allocated(DEVICE) == before
    assert cuda.max_memory_allocated(DEVICE) == before + 16 * MiB <= cuda.max_memory_reserved(DEVICE)
    cuda.set_capacity(cuda.memory_reserved(DEVICE) + 64 * MiB, DEVICE)
    with pytest.raises(edugrad.OutOfMemoryError, match=r"Tried to allocate 512\.00 MiB"):
        of_size(512 * MiB, DEVICE)
    assert of_size(8, DEVICE).sum().item() == 0


@pytest.mark.parametrize(
    "make",
    [
        lambda x: edugrad.ones(10**6, 10**6, device=SIM),
        lambda x: x.new_full((10**6, 10**6), 2.0),
        lambda x: x @ x.t(),
        lambda x: x - x.t(),
    ],
)
def test_a_huge_tensor_is_refused_before_the_host_has_to_hold_it(make):
    with pytest.raises(edugrad.OutOfMemoryError, match=r"Tried to allocate 3725\.29 GiB"):
        make(edugrad.ones(10**6, 1, device=SIM))


def test_blocks_never_overlap_and_all_join_up_again():
    allocator, blocks, stream = CachingAllocator(2**40), [], random.Random(0)
    for _ in range(1500):
        if blocks and stream.random() < 0.45:
            allocator.free(blocks.pop(stream.randrange(len(blocks))))
        else:
            blocks.append(allocator.allocate(int(2 ** stream.uniform(0, 25))))
    assert allocator.allocated == sum(block.size for block in blocks)
    for segment in allocator.segments:
        parts = sorted([*segment.gaps.items(), *(block[1:] for block in blocks if block.segment is segment)])
        assert [0] + [start + size for start, size in parts] == [start for start, _ in parts] + [segment.size]
    for block in blocks:
        allocator.free(block)
    allocator.empty_cache()
    assert (allocator.allocated, allocator.reserved) == (0, 0)


def test_threads_share_a_device():
    def work():
        for size in range(1, 60):
            (of_size(size * 500) + 1).sum()

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    cuda.empty_cache()
    assert figures() == (0, 0)


@pytest.mark.skipif(cuda.is_available(), reason="there is a GPU")
def test_with_no_gpu_every_figure_is_zero():
    for name in ("memory_allocated", "max_memory_allocated", "memory_reserved", "max_memory_reserved"):
        for device in (None, 0, "cuda", "cpu"):
            assert getattr(cuda, name)(device) == getattr(torch.cuda, name)(device) == 0
    cuda.reset_peak_memory_stats()
    with pytest.raises((AssertionError, RuntimeError), match="simulated GPU"):
        cuda.mem_get_info()
    assert edugrad.OutOfMemoryError.__bases__ == torch.OutOfMemoryError.__bases__


def test_a_bad_capacity_is_refused():
    for nbytes, device, error in [(0, SIM, ValueError), ("1GB", SIM, TypeError), (MiB, "cpu", ValueError)]:
        with pytest.raises(error):
            cuda.set_capacity(nbytes, device)
