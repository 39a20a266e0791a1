"""The speed-up from DataLoader workers on a data set that is bound by Python, as a ratio within one run.

    python benchmarks/workers.py [--workers N] [--samples N] [--repeat N]

It gives two ratios: with the workers started anew in each epoch, and with persistent ones already running.
"""

import argparse
import time

import edugrad
from edugrad.threads import usable_cores
from edugrad.utils.data import DataLoader


class Decoded:
    """A few milliseconds of pure Python for each sample, and a small image to send back."""

    def __init__(self, count: int) -> None:
        self.count = count

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[edugrad.Tensor, int]:
        return edugrad.full((3, 32, 32), float(sum(i * index % 7 for i in range(100_000)))), index


def seconds(loader: DataLoader) -> float:
    start = time.perf_counter()
    indices = [index for _, batch in loader for index in batch.tolist()]
    elapsed = time.perf_counter() - start
    if indices != list(range(len(loader.dataset))):
        raise SystemExit("The loader lost or reordered samples.")
    return elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--samples", type=int, default=1024)
    parser.add_argument("--repeat", type=int, default=3)
    options = parser.parse_args()
    if min(vars(options).values()) < 1:
        parser.error("every number must be at least 1")

    data, workers = Decoded(options.samples), options.workers
    persistent = DataLoader(data, 16, num_workers=workers, persistent_workers=True)
    seconds(persistent)
    loaders = {
        "no workers": DataLoader(data, 16),
        f"{workers} workers, start-up counted": DataLoader(data, 16, num_workers=workers),
        f"{workers} persistent workers, start-up not counted": persistent,
    }
    # The loaders take turns, so that a change in the machine's load falls on all of them.
    rounds = [[seconds(loader) for loader in loaders.values()] for _ in range(options.repeat)]
    best = [min(times) for times in zip(*rounds)]
    print(f"{len(data)} samples, {usable_cores()} usable cores, best of {options.repeat} epochs")
    for label, elapsed in zip(loaders, best):
        print(f"{label:45} {elapsed:6.2f} s   speed-up {best[0] / elapsed:.2f}")


if __name__ == "__main__":
    main()
