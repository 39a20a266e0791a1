"""DistributedDataParallel against one process, and against PyTorch's over gloo."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import edugrad
from edugrad import distributed as dist
from edugrad import nn
from edugrad.nn.parallel import DistributedDataParallel
from edugrad.nn.parallel.distributed import Reducer, make_buckets


def test_two_ranks_end_with_the_weights_of_one_process_on_the_whole_batch():
    def train(seed, part, wrap):
        edugrad.manual_seed(0)
        images, labels = edugrad.randn(4, 8, 1, 6, 6), edugrad.randint(3, (4, 8))
        edugrad.manual_seed(seed)
        model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.ReLU(), nn.Flatten(), nn.Linear(32, 3))
        wrapped, optimizer = wrap(model), edugrad.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
        for x, y in zip(images, labels):
            optimizer.zero_grad()
            nn.functional.cross_entropy(wrapped(x[part]), y[part]).backward()
            optimizer.step()
        return edugrad.cat([each.detach().flatten() for each in model.parameters()])

    def on_a_rank():
        rank = dist.get_rank()
        return train(rank, slice(rank, None, 2), lambda m: DistributedDataParallel(m, bucket_cap_mb=1e-4))

    first, second = dist.launch(on_a_rank, 2)
    assert edugrad.equal(first, second)
    assert edugrad.allclose(first, train(0, slice(None), lambda model: model), atol=1e-6)


def test_a_parameter_that_one_rank_leaves_unused_is_named():
    def work():
        class Heads(nn.ModuleDict):
            def forward(self, x):
                return self["a"](x) if dist.get_rank() else self["a"](x) + self["b"](x)

        model = DistributedDataParallel(Heads({"a": nn.Linear(2, 1), "b": nn.Linear(2, 1)}))
        for _ in range(2):
            model(edugrad.ones(2)).backward()

    with pytest.raises(RuntimeError, match="did not receive grad on rank 1: b.weight, b.bias"):
        dist.launch(work, 2)


def test_a_parameter_that_an_override_of_parameters_hides_is_averaged_too():
    def work():
        class BiasOnly(nn.Linear):
            def parameters(self):
                return iter([self.bias])

        layer = BiasOnly(1, 1)
        DistributedDataParallel(layer)(edugrad.tensor([4.0 * dist.get_rank()])).backward()
        return layer.weight.grad.item()

    assert dist.launch(work, 2) == [2, 2]


def test_buckets_go_last_first_and_never_out_of_turn():
    a, b, c, d = (edugrad.zeros(size, requires_grad=True) for size in (1, 2, 3, 4))
    buckets = make_buckets([a, b, edugrad.zeros(9), c, d], cap=16)
    assert [[len(each) for each in bucket] for bucket in buckets] == [[4], [3, 2], [1]]
    events = []
    reducer = Reducer(buckets, lambda bucket: events.append(len(bucket[0])))
    for parameter, reduced in [(a, []), (c, []), (d, [4]), (b, [4, 3, 1])]:
        parameter.sum().backward()
        assert events == reduced
    assert not reducer.waiting


@pytest.mark.slow
def test_the_same_script_gives_the_same_numbers_on_pytorch(tmp_path):
    pytest.importorskip("torch")
    script, store = str(Path(__file__).with_name("ddp_script.py")), (tmp_path / "store").as_uri()
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    env = os.environ | {"WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": loopback}
    jobs = [
        subprocess.Popen([sys.executable, script, store, tmp_path / "theirs"], env=env | {"RANK": rank})
        for rank in "01"
    ]
    try:
        ours = [sys.executable, "-m", "edugrad", "run", "--nproc", "2", script, store, tmp_path / "ours"]
        subprocess.run(ours, check=True, timeout=200)
        assert [job.wait(200) for job in jobs] == [0, 0]
    finally:
        for job in jobs:
            job.kill()
    for rank in "01":
        theirs, ours = (json.loads((tmp_path / (name + rank)).read_text()) for name in ("theirs", "ours"))
        assert theirs.keys() == ours.keys()
        for key, value in theirs.items():
            if value is None or isinstance(value, str):
                assert ours[key] == value, key
            else:
                np.testing.assert_allclose(ours[key], value, atol=1e-5, err_msg=key)
