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


def sixteen_blocks(library: str, checkpointed: bool) -> tuple[float, float]:
    """Megabytes above the imports, and seconds, for a pass through 16 blocks and back, on 4,096 rows."""
    lib = importlib.import_module(library)
    nn, checkpoint = lib.nn, importlib.import_module(f"{library}.utils.checkpoint").checkpoint
    checkpoint(lib.sin, lib.ones(1, requires_grad=True), use_reentrant=False)  # PyTorch imports much for it
    before = peak_megabytes()
    blocks = [
        nn.Sequential(nn.LayerNorm(128), nn.Linear(128, 512), nn.GELU(), nn.Linear(512, 128))
        for _ in range(16)
    ]

    def step() -> None:
        x = lib.ones(4096, 128).cumsum(1)
        for block in blocks:
            x = x + (checkpoint(block, x, use_reentrant=False) if checkpointed else block(x))
        x.mean().backward()

    seconds = median_seconds(step, seconds=0, at_least=1)
    return peak_megabytes() - before, seconds


def attention(library: str, tokens: int) -> tuple[float, float]:
    """Megabytes saved for backward, and at the peak of both passes, for 4 sequences with 4 heads of 64."""
    lib = importlib.import_module(library)

    def step(length: int) -> float:
        storages: dict[int, int] = {}

        def count(tensor: Any) -> Any:
            storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
            return tensor.detach()

        inputs = [lib.ones(4, 4, length, 64, requires_grad=True) for _ in "qkv"]
        with lib.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
            output = lib.nn.functional.scaled_dot_product_attention(*inputs, is_causal=True)
        lib.autograd.grad(output.sum(), inputs)
        return sum(storages.values()) / 2**20

    step(2)  # so that loading the kernels does not count
    before = peak_megabytes()
    return step(tokens), peak_megabytes() - before


def saving_memory() -> list[tuple[str, float, float]]:
    """Checkpointing, and attention in blocks. PyTorch's figures are printed too, and have no limit."""
    figures = []
    for library in ("edugrad", "torch"):
        plain, saving = (in_new_process(sixteen_blocks, library, each) for each in (False, True))
        print(
            f"{library}: 16 blocks peak at {plain[0]:.0f} MB, and checkpointed at {saving[0]:.0f} MB "
            f"in {saving[1] / plain[1]:.2f} times the time."
        )
        short, long = (in_new_process(attention, library, tokens) for tokens in (256, 2560))
        for tokens, (saved, peak) in (("256", short), ("2,560", long)):
            print(
                f"{library}: attention over {tokens} tokens saves {saved:.1f} MB, and peaks at {peak:.0f} MB."
            )
        if library == "edugrad":
            figures = [
                ("16 blocks: checkpointed peak over plain", saving[0] / plain[0], 0.5),
                ("ten times the tokens: saved by attention", long[0] / short[0], 11),
                ("ten times the tokens: attention's peak", long[1] / short[1], 15),
            ]
    return figures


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
    figures += saving_memory()
    figures.append(("import edugrad over import numpy", import_ratio(), 2))
    figures.append(("looking for observers, over one operator", in_new_process(observing_share), 0.02))
    for name, figure, limit in figures:
        print(f"{name:50} {figure:7.3f}   limit {limit}")
    return int(any(figure > limit for _, figure, limit in figures))


if __name__ == "__main__":
    sys.exit(main())
