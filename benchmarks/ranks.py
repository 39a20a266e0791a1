"""Train one CNN on one single-threaded rank and on two, with the same whole batch, and compare the time.

    python benchmarks/ranks.py [--batch N] [--steps N] [--rounds N]

Exits 1 if the speed-up stays under the target.
"""

import argparse
import sys
import time

from fashion_cnn import build

import edugrad
from edugrad import distributed as dist
from edugrad import nn

TARGET = 1.6


def seconds_a_step(batch: int, steps: int) -> float:
    edugrad.set_num_threads(1)
    share = batch // dist.get_world_size()
    images, labels = edugrad.randn(share, 1, 28, 28), edugrad.randint(10, (share,))
    model = build(nn)
    if dist.get_world_size() > 1:  # the single rank pays for no wrapper
        model = nn.parallel.DistributedDataParallel(model)
    optimizer = edugrad.optim.SGD(model.parameters(), lr=0.01)

    def train(count: int) -> float:
        dist.barrier()
        start = time.perf_counter()
        for _ in range(count):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
        return (time.perf_counter() - start) / count

    train(2)  # warm up
    return train(steps)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--batch", type=int, default=128, help="images a step, over all ranks")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=3, help="the best round counts")
    args = parser.parse_args()
    if args.batch < 2 or args.batch % 2 or min(args.steps, args.rounds) < 1:
        parser.error("--batch must be even, and all three must be positive")
    rounds = [
        [max(dist.launch(seconds_a_step, nproc, args.batch, args.steps)) for nproc in (1, 2)]
        for _ in range(args.rounds)
    ]
    one, two = map(min, zip(*rounds))
    print(
        f"one rank {one * 1000:.0f} ms a step, two ranks {two * 1000:.0f} ms: {one / two:.2f} times as fast"
    )
    return int(one / two < TARGET)


if __name__ == "__main__":
    sys.exit(main())
