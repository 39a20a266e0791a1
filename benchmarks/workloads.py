"""The speed workloads, written once against the PyTorch API.

Each takes the library (`torch` or `edugrad`) and `wrap`, which may compile the model. It returns two
functions: one does a step, and the other lists numbers that show the libraries did the same work.
"""

import importlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

Workload = tuple[Callable[[], None], Callable[[], list[float]]]


def eager(model: Any) -> Any:
    return model


def tiny_ops(lib: Any, wrap: Any = eager) -> Workload:
    """1,000 operations on 8 numbers, forward and backward: the engine's own overhead."""
    x = lib.linspace(-1, 1, 8).requires_grad_()

    @wrap
    def chain(x: Any) -> Any:
        y = x
        for _ in range(250):
            y = (y * x + x).tanh() * 0.5
        return y

    def step() -> None:
        x.grad = None
        chain(x).sum().backward()

    return step, lambda: x.grad.tolist()


def training_step(lib: Any, model: Any, optimizer: Any, inputs: Any, targets: Any) -> Workload:
    def step() -> None:
        optimizer.zero_grad()
        loss = lib.nn.functional.cross_entropy(model(inputs), targets)
        loss.backward()
        optimizer.step()

    def norms() -> list[float]:
        return [math.sqrt((t * t).sum().item()) for p in model.parameters() for t in (p, p.grad)]

    return step, norms


def mlp(lib: Any, wrap: Any = eager) -> Workload:
    """A 784-256-128-10 perceptron, batch 128, one SGD step."""
    nn = lib.nn
    model = nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10))
    optimizer = lib.optim.SGD(model.parameters(), lr=1e-3)
    return training_step(lib, wrap(model), optimizer, lib.randn(128, 784), lib.randint(0, 10, (128,)))


def cnn(lib: Any, wrap: Any = eager) -> Workload:
    """Two convolutions with pooling and two linear layers on 28x28 images, batch 64, one SGD step."""
    nn = lib.nn
    model = nn.Sequential(
        nn.Conv2d(1, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2),
        nn.Flatten(), nn.Linear(3136, 128), nn.ReLU(), nn.Linear(128, 10),
    )  # fmt: skip
    optimizer = lib.optim.SGD(model.parameters(), lr=1e-3)
    return training_step(lib, wrap(model), optimizer, lib.randn(64, 1, 28, 28), lib.randint(0, 10, (64,)))


def transformer(lib: Any, wrap: Any = eager) -> Workload:
    """Two causal attention blocks, width 128, 16 sequences of 64 tokens, one AdamW step."""
    nn, width, heads, length, vocabulary = lib.nn, 128, 4, 64, 96
    future = lib.ones(length, length).tril() == 0

    class Block(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
            self.qkv, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
            self.feed = nn.Sequential(
                nn.Linear(width, 4 * width), nn.GELU("tanh"), nn.Linear(4 * width, width)
            )

        def forward(self, x: Any) -> Any:
            parts = self.qkv(self.norm1(x)).split(width, dim=2)
            q, k, v = (part.view(-1, length, heads, width // heads).transpose(1, 2) for part in parts)
            scores = (q @ k.transpose(-2, -1) / math.sqrt(width // heads)).masked_fill(future, -math.inf)
            x = x + self.mix((scores.softmax(-1) @ v).transpose(1, 2).reshape(x.shape))
            return x + self.feed(self.norm2(x))

    model = nn.Sequential(
        nn.Embedding(vocabulary, width), Block(), Block(), nn.Linear(width, vocabulary), nn.Flatten(0, 1)
    )
    optimizer = lib.optim.AdamW(model.parameters(), lr=1e-4)
    tokens, targets = lib.randint(0, vocabulary, (16, length)), lib.randint(0, vocabulary, (16 * length,))
    return training_step(lib, wrap(model), optimizer, tokens, targets)


def loader(lib: Any, wrap: Any = eager) -> Workload:
    """One shuffled epoch over 20,000 rows of 784 numbers, batch 128."""
    data = importlib.import_module(f"{lib.__name__}.utils.data")
    rows = lib.from_numpy(np.random.default_rng(0).random((20_000, 784), dtype=np.float32))
    batches = data.DataLoader(data.TensorDataset(rows, lib.arange(20_000)), batch_size=128, shuffle=True)

    def step() -> None:
        for _ in batches:
            pass

    return step, lambda: [(x[-1].sum() * labels[0]).item() for x, labels in batches]


WORKLOADS = {each.__name__: each for each in (tiny_ops, mlp, cnn, transformer, loader)}
