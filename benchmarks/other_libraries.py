"""Three workloads in MyGrad's and DeZero's own idioms. Their weights differ, so only times compare."""

import itertools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

Step = Callable[[], None]
RANDOM = np.random.default_rng(0)


def normal(*shape: int, scale: float = 1.0) -> Any:
    return RANDOM.standard_normal(shape, dtype=np.float32) * scale


def chain(x: Any, tanh: Callable[[Any], Any]) -> Any:
    sys.setrecursionlimit(10_000)  # MyGrad's backward pass recurses
    y = x
    for _ in range(250):
        y = tanh(y * x + x) * 0.5
    return y.sum()


def mygrad(workload: str) -> Step:
    import mygrad as mg
    from mygrad import nnet

    if workload == "tiny_ops":
        x = mg.tensor(np.linspace(-1, 1, 8, dtype=np.float32))
        return lambda: chain(x, mg.tanh).backward()

    def layer(*shape: int, bias: tuple[int, ...]) -> tuple[Any, Any]:
        return mg.tensor(normal(*shape, scale=0.03)), mg.tensor(normal(*bias, scale=0.03))

    is_cnn = workload == "cnn"
    convolutions = [layer(o, i, 3, 3, bias=(o, 1, 1)) for i, o in [(1, 32), (32, 64)] * is_cnn]
    widths = (3136, 128, 10) if is_cnn else (784, 256, 128, 10)
    linears = [layer(i, o, bias=(o,)) for i, o in itertools.pairwise(widths)]
    inputs = normal(64, 1, 28, 28) if is_cnn else normal(128, 784)
    targets = RANDOM.integers(0, 10, len(inputs))

    def step() -> None:
        x = inputs
        for filters, bias in convolutions:
            x = nnet.max_pool(nnet.relu(nnet.conv_nd(x, filters, stride=1, padding=1) + bias), (2, 2), 2)
        x = x.reshape(len(inputs), -1)
        for number, (weight, bias) in enumerate(linears):
            x = (nnet.relu(x) if number else x) @ weight + bias
        nnet.softmax_crossentropy(x, targets).backward()
        for parameter in itertools.chain(*convolutions, *linears):
            parameter.data -= 1e-3 * parameter.grad

    return step


def dezero(workload: str) -> Step:
    vars(np)["int"] = int  # DeZero 0.0.13 uses this old name
    import dezero as dz
    from dezero import functions as F
    from dezero import layers, models, optimizers

    if workload == "tiny_ops":
        x = dz.Variable(np.linspace(-1, 1, 8, dtype=np.float32))
        return lambda: (x.cleargrad(), chain(x, F.tanh).backward())[0]

    if workload == "cnn":
        pool = [F.relu, lambda x: F.pooling(x, 2, 2)]
        stem = [layers.Conv2d(32, 3, pad=1), *pool, layers.Conv2d(64, 3, pad=1), *pool, F.flatten]
        inputs = normal(64, 1, 28, 28)
    else:
        stem, inputs = [layers.Linear(256), F.relu], normal(128, 784)
    model = models.Sequential(*stem, layers.Linear(128), F.relu, layers.Linear(10))
    optimizer, targets = optimizers.SGD(1e-3).setup(model), RANDOM.integers(0, 10, len(inputs))

    def step() -> None:
        model.cleargrads()
        F.softmax_cross_entropy(model(inputs), targets).backward()
        optimizer.update()

    return step


OTHERS = {"mygrad": mygrad, "dezero": dezero}
THEIR_WORKLOADS = ("tiny_ops", "mlp", "cnn")
