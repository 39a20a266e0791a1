"""The base class of the second version: it finds the images in a sample, and changes them all alike."""

from __future__ import annotations

import copy
import enum
from collections.abc import Callable
from typing import Any

from PIL import Image

import edugrad
from edugrad import Tensor, nn
from edugrad.nn.printing import format_module


def as_image(tensor: Tensor) -> Tensor:
    """Mark a tensor as an image, which torchvision does with a subclass. Transforms read the mark."""
    vars(tensor)["_is_image"] = True
    return tensor


def is_image(value: Any) -> bool:
    """Whether this is a PIL image, or a tensor that came from `ToImage`."""
    return isinstance(value, Image.Image) or getattr(value, "_is_image", False)


def _map(change: Callable[[Any], Any], sample: Any) -> Any:
    if isinstance(sample, dict):
        mapped = copy.copy(sample)  # of the same kind
        mapped.update({key: _map(change, value) for key, value in sample.items()})
        return mapped
    if isinstance(sample, tuple | list):
        values = [_map(change, value) for value in sample]
        return type(sample)(*values) if hasattr(sample, "_fields") else type(sample)(values)
    return change(sample)


class Transform(nn.Module):
    """Takes any nest of tuples, lists and dicts. It changes every image, or with none the first tensor.

    A subclass writes `transform`, and a random one `make_params` too.
    """

    _transformed_types: tuple[type, ...] = (Tensor, Image.Image)

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        """Whatever is drawn once for all the images of a sample."""
        return {}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        """Change one image."""
        raise NotImplementedError(
            f"{type(self).__name__} needs a method `transform`, or a `forward` of its own"
        )

    def forward(self, *inputs: Any) -> Any:
        sample = inputs if len(inputs) > 1 else inputs[0]
        leaves: list[Any] = []
        _map(leaves.append, sample)
        # Beside an image, a plain tensor is a label. So is any tensor but the first.
        first = next((at for at, leaf in enumerate(leaves) if isinstance(leaf, Tensor)), None)
        stand_in = None if any(map(is_image, leaves)) else first
        chosen = [
            at
            for at, leaf in enumerate(leaves)
            if isinstance(leaf, self._transformed_types)
            if not isinstance(leaf, Tensor) or is_image(leaf) or at == stand_in
        ]
        params = self.make_params([leaves[at] for at in chosen])
        for at in chosen:
            leaves[at] = self._keeping_the_mark(leaves[at], self.transform(leaves[at], params))
        changed = iter(leaves)
        return _map(lambda _: next(changed), sample)

    def _keeping_the_mark(self, old: Any, new: Any) -> Any:
        return as_image(new) if isinstance(old, Tensor) and is_image(old) and isinstance(new, Tensor) else new

    def extra_repr(self) -> str:
        return ", ".join(
            f"{name}={value.value if isinstance(value, enum.Enum) else value}"
            for name, value in vars(self).items()
            if name[0] != "_" and name != "training"
            if isinstance(value, int | float | str | tuple | list | enum.Enum)
        )


class FromFirstVersion(Transform):
    """Runs the first version's `forward`, from the next base class, with the same draws for each image."""

    def make_params(self, flat_inputs: list[Any]) -> dict[str, Any]:
        return {"stream": edugrad.get_rng_state()} if len(flat_inputs) > 1 else {}

    def transform(self, inpt: Any, params: dict[str, Any]) -> Any:
        if params:
            edugrad.set_rng_state(params["stream"])
        return super(Transform, self).forward(inpt)

    def __repr__(self) -> str:
        return format_module(self)
