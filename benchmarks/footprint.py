"""Measure memory, growth with size, the time to import, and what observing costs when nobody observes.

    python benchmarks/footprint.py

Needs Linux. Exits 1 if a figure is over its limit.
"""

import importlib
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import workloads
from measuring import in_new_process, median_seconds, peak_megabytes

RESNET = Path(__file__).parents[1] / "edugrad/vision/models/residual.py"


def resnet_step(library: str) -> tuple[float, float]:
    """Megabytes above the imports, and seconds, for training ResNet-18 on 16 images of 224 pixels."""
    lib, names = importlib.import_module(library), {"__name__": "resnet"}
    exec(RESNET.read_text().replace("from edugrad import", f"from {library} import"), names)
    lib.optim.SGD([lib.zeros(1, requires_grad=True)]).step()  # PyTorch imports much at its first step
    before, model = peak_megabytes(), names["ResNet"](names["BasicBlock"], [2, 2, 2, 2])
    optimizer = lib.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    step, _ = workloads.training_step(
        lib, model, optimizer, lib.randn(16, 3, 224, 224), lib.randint(1000, (16,))
    )
    seconds = median_seconds(step, at_least=2)
    return peak_megabytes() - before, seconds


def batch(lib: Any, scale: int) -> Callable[[], object]:
    nn = lib.nn
    model = nn.Sequential(
        nn.Conv2d(3, 32, 3), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(32, 8, 3)
    )
    images = lib.randn(32 * scale, 3, 32, 32)
    return lambda: model(images).sum().backward()


def depth(lib: Any, scale: int) -> Callable[[], object]:
    nn = lib.nn
    model = nn.Sequential(
        *[nn.Sequential(nn.Linear(64, 64), nn.LayerNorm(64), nn.Tanh()) for _ in range(100 * scale)]
    )
    rows = lib.randn(256, 64)
    return lambda: model(rows).sum().backward()


def data_set(lib: Any, scale: int) -> Callable[[], object]:
    data = lib.utils.data
    loader = data.DataLoader(data.TensorDataset(lib.ones(50_000 * scale, 64)), batch_size=128, shuffle=True)
    return lambda: sum(1 for _ in loader)


def at_scale(workload: Callable[[Any, int], Callable[[], object]], scale: int) -> tuple[float, float]:
    lib = importlib.import_module("edugrad")
    before = peak_megabytes()
    seconds = median_seconds(workload(lib, scale))
    return peak_megabytes() - before, seconds


def import_ratio() -> float:
    """Both in one process, from compiled files: NumPy, and then the rest."""
    code = (
        "import sys, time; sys.dont_write_bytecode = False; clock = time.perf_counter; start = clock(); "
        "import numpy; first = clock() - start; import edugrad; print((clock() - start) / first)"
    )
    return statistics.median(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(15))


def observing_share() -> float:
    """The look-up by which an operator learns that nobody watches, as a share of a tiny operator."""
    lib = importlib.import_module("edugrad")
    names = {"modes": lib.modes.modes, "x": lib.ones(8, requires_grad=True)}
    check, operator = (
        min(timeit.repeat(text, globals=names, number=20_000, repeat=15, timer=time.process_time))
        for text in ("modes.observers", "x * x")
    )
    return check / operator


def main() -> int:
    (our_memory, our_time), (their_memory, their_time) = (
        in_new_process(resnet_step, lib) for lib in ("edugrad", "torch")
    )
    print(f"A ResNet-18 step takes {our_time / their_time:.2f} times PyTorch's time.")
    figures = [
        (
            f"ResNet-18: {our_memory:.0f} MB over PyTorch's {their_memory:.0f} MB",
            our_memory / their_memory,
            1.5,
        )
    ]
    for workload in (batch, depth, data_set):
        small, large = (in_new_process(at_scale, workload, scale) for scale in (1, 10))
        for what, before, after in zip(("memory", "time"), small, large):
            figures.append(
                (f"ten times the {workload.__name__.replace('_', ' ')}: {what}", after / before, 15)
            )
    figures.append(("import edugrad over import numpy", import_ratio(), 2))
    figures.append(("looking for observers, over one operator", in_new_process(observing_share), 0.02))
    for name, figure, limit in figures:
        print(f"{name:50} {figure:7.3f}   limit {limit}")
    return int(any(figure > limit for _, figure, limit in figures))


if __name__ == "__main__":
    sys.exit(main())
