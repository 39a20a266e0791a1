"""Time training steps of one CNN on a GPU, on edugrad and on PyTorch.

    python benchmarks/gpu.py [--device cuda|cpu] [--batch N] [--steps N] [--check]

Exits 1 if either library cannot use the device, or if their first losses differ.
"""

import argparse
import math
import sys
import time
from types import ModuleType

import torch
from fashion_cnn import build

import edugrad

WARM_UP = 3  # the first steps compile kernels and fill memory pools


def measure(lib: ModuleType, device: str, batch: int, steps: int) -> tuple[float, float]:
    """The loss before training, and the seconds that a step takes. The same lines serve both libraries."""
    lib.manual_seed(0)
    model = build(lib.nn).to(device)
    images, labels = lib.randn(batch, 1, 28, 28).to(device), lib.randint(10, (batch,)).to(device)
    first_loss = lib.nn.functional.cross_entropy(model.eval()(images), labels).item()
    optimizer = lib.optim.Adam(model.train().parameters())

    def train(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            optimizer.zero_grad()
            lib.nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
        if device == "cuda":
            lib.cuda.synchronize()
        return time.perf_counter() - start

    train(WARM_UP)
    return first_loss, train(steps) / steps


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--batch", type=int, default=256)
    parser.add_argument("--steps", type=int, default=50)
    parser.add_argument("--check", action="store_true", help="only check that both can use the device")
    args = parser.parse_args()
    if min(args.batch, args.steps) < 1:
        parser.error("--batch and --steps must be at least 1")
    for lib in (edugrad, torch):
        try:
            lib.zeros(1, device=args.device)
        except (AssertionError, RuntimeError) as error:
            sys.exit(f"This needs a GPU, and {lib.__name__} cannot use one: {error}")
    if args.check:
        return 0
    print(torch.cuda.get_device_name() if args.device == "cuda" else "CPU", f"with batches of {args.batch}")
    ours, theirs = (measure(lib, args.device, args.batch, args.steps) for lib in (edugrad, torch))
    for name, (loss, seconds) in (("edugrad", ours), ("torch", theirs)):
        print(f"{name:8} first loss {loss:.4f}, {seconds * 1000:.1f} ms a step")
    print(f"edugrad took {ours[1] / theirs[1]:.2f} times as long")
    return int(not math.isclose(ours[0], theirs[0], rel_tol=1e-2))


if __name__ == "__main__":
    sys.exit(main())
