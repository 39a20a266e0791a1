"""The transforms that hold others."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import edugrad
from edugrad.vision.transforms import draws
from edugrad.vision.transforms.v2.transform import Transform

Steps = Sequence[Callable[..., Any]]


def _checked(transforms: Steps) -> Steps:
    if not isinstance(transforms, Sequence | edugrad.nn.ModuleList):
        raise TypeError("Argument transforms should be a sequence of callables")
    if not transforms:
        raise ValueError("Pass at least one transform")
    return transforms


def _in_a_row(transforms: Steps, inputs: tuple[Any, ...]) -> Any:
    sample = inputs if len(inputs) > 1 else inputs[0]
    for transform in transforms:
        sample = transform(*sample) if len(inputs) > 1 else transform(sample)
    return sample


class Compose(Transform):
    """Several transforms in a row, each given the results of the one before."""

    def __init__(self, transforms: Steps) -> None:
        super().__init__()
        self.transforms = _checked(transforms)

    def forward(self, *inputs: Any) -> Any:
        return _in_a_row(self.transforms, inputs)

    def extra_repr(self) -> str:
        return "\n".join(f"    {transform}" for transform in self.transforms)


class RandomApply(Compose):
    """With probability `p`, apply all of these transforms, and otherwise none."""

    def __init__(self, transforms: Steps, p: float = 0.5) -> None:
        super().__init__(transforms)
        self.p = p

    def forward(self, *inputs: Any) -> Any:
        return _in_a_row(self.transforms if draws.happens(self.p) else [], inputs)


class RandomChoice(Transform):
    """Apply one of these transforms, chosen with the weights `p`."""

    def __init__(self, transforms: Steps, p: Sequence[float] | None = None) -> None:
        super().__init__()
        self.transforms = _checked(transforms)
        weights = [1.0] * len(transforms) if p is None else p
        if len(weights) != len(transforms):
            raise ValueError(
                f"Length of p doesn't match the number of transforms: {len(weights)} != {len(transforms)}"
            )
        self.p = [weight / sum(weights) for weight in weights]

    def forward(self, *inputs: Any) -> Any:
        return self.transforms[int(edugrad.multinomial(edugrad.tensor(self.p, device="cpu"), 1))](*inputs)
