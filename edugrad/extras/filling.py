"""Older and rarer ways to fill a tensor that exists, or to make one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.errors import refuse_unsupported
from edugrad.layout import Geometry, contiguous_strides
from edugrad.ops import creation, sampling
from edugrad.random import Generator
from edugrad.shapes import Size, integers


def random_(input: Tensor, *bounds: int, to: int | None = None, generator: Generator | None = None) -> Tensor:
    """Overwrite with random integers: `random_(high)` or `random_(low, high)`. `high` is never drawn."""
    given = [*bounds] if to is None else [*bounds, to]
    refuse_unsupported("random_", to=not given or None in given)
    by_memory = input.permute(sorted(range(input.ndim), key=lambda dim: -input.stride(dim)))
    by_memory.copy_(
        sampling.randint(*given, by_memory.shape, dtype=input.dtype, device="cpu", generator=generator)
    )
    return input


def apply_(input: Tensor, callable: Callable[[Any], Any]) -> Tensor:
    """Replace each element by what a Python function makes of it. It is slow, and has no gradient."""
    if input.requires_grad:
        raise RuntimeError(
            "Can't call apply_() on Variable that requires grad. Use var.detach().apply_() instead."
        )
    results = [callable(each) for each in input.reshape(-1).tolist()]
    return input.copy_(input.new_tensor(results).reshape(input.shape))


def resize_(input: Tensor, *sizes: Any) -> Tensor:
    """Give this very tensor a new shape over its storage, whatever its strides were. To grow, it moves."""
    shape = Size(integers(sizes))
    if shape == input.shape:
        return input
    if input.requires_grad:
        raise RuntimeError("cannot resize variables that require grad")
    if min(shape, default=0) < 0:
        raise RuntimeError(f"resize_() needs sizes that are not negative, but got {list(shape)}")
    left = input._flat.size - input.storage_offset()
    flat = input._view(Geometry((left,), (1,), input.storage_offset()))
    if shape.numel() > left:
        old, flat = flat, input.new_zeros(shape.numel())
        flat[:left] = old
    input.data = flat.as_strided(shape, contiguous_strides(shape))
    return input


def resize_as_(input: Tensor, the_template: Tensor) -> Tensor:
    """`resize_` to the shape of another tensor."""
    return resize_(input, the_template.shape)


def frombuffer(
    buffer: Any, *, dtype: dtypes.dtype, count: int = -1, offset: int = 0, requires_grad: bool = False
) -> Tensor:
    """A vector over the memory of a `bytearray` or the like, which starts `offset` bytes in."""
    array = np.frombuffer(buffer, dtypes.checked(dtype).numpy, count, offset)
    return creation.from_numpy(array).requires_grad_(requires_grad)
