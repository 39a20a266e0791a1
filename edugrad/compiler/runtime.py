"""The few functions that generated source calls, besides NumPy's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from edugrad import backend, dispatch, inplace, layout
from edugrad.backend import Array
from edugrad.errors import advice
from edugrad.layout import Geometry
from edugrad.ops.linalg.factors import Factorization, factorize
from edugrad.ops.op import Op
from edugrad.shapes import Shape


def flat(array: Array) -> Array:
    """The memory from an array's first element to its last."""
    if array.flags.c_contiguous:
        return array.ravel()
    strides = tuple([stride // array.itemsize for stride in array.strides])
    return backend.flat_buffer(array, layout.extent(Geometry(array.shape, strides)))


def view(array: Array, shape: Shape, strides: Shape, offset: int = 0) -> Array:
    """An array's memory, read through other strides."""
    return backend.strided_view(flat(array), (shape, strides, offset))  # type: ignore[arg-type]


def empty(shape: Shape, strides: Shape, dtype: Any) -> Array:
    return view(np.empty(layout.extent(Geometry(shape, strides)), dtype), shape, strides)


def zeros(geometry: Geometry, dtype: Any, device: backend.device, *unused: Any) -> list[Array]:
    with backend.selected(device):
        return [view(backend.module_for(device).zeros(layout.extent(geometry), dtype), *geometry)]


def copy(array: Array) -> list[Array]:
    with backend.selected(backend.device_of(array)):
        return [view(flat(array).copy(), *dispatch.wrap(array)._geometry)]


def call(op: type[Op], options: dict[str, Any], traced: list[Geometry], *arrays: Any) -> list[Array]:
    """Run an operator's kernel. The steps after it count on the shapes and strides that were traced."""
    inputs = _as_tensors(arrays)
    if issubclass(op, Factorization):
        results = [factor._array for factor in factorize(op, *inputs, **options)]
    else:
        results = [dispatch.run_kernel(op, dispatch.prepare(op, inputs), options)]
    return [_traced(op, result, geometry) for result, geometry in zip(results, traced)]


def write(op: type[Op], options: dict[str, Any], *arrays: Any) -> None:
    inplace.write(op, _as_tensors(arrays), options)


def check(array: Array, test: Callable[..., None], **options: Any) -> None:
    test(dispatch.wrap(array), **options)


class Plain:
    """Marks a NumPy array that was given to an operator as it is, and not in a tensor."""

    def __init__(self, array: Array) -> None:
        self.array = array

    def __repr__(self) -> str:
        return f"array{list(self.array.shape)}"


def _as_tensors(arrays: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(
        x.array if isinstance(x, Plain) else x if np.isscalar(x) else dispatch.wrap(x) for x in arrays
    )


def _traced(op: type[Op], result: Array, traced: Geometry) -> Array:
    if result.shape != traced.shape:
        raise RuntimeError(
            f"jit traced {op.name} with a result of shape {list(traced.shape)}, and now it is "
            f"{list(result.shape)}: the shape depends on values."
            + advice("Move that operator out of the function.", 21)
        )
    return laid_out(result, traced)


def laid_out(result: Array, traced: Geometry) -> Array:
    """The array itself if it has these strides, and else a copy that has."""
    if result.strides == tuple([stride * result.itemsize for stride in traced.strides]):
        return result
    (moved,) = zeros(traced, result.dtype, where := backend.device_of(result))
    with backend.selected(where):
        moved[...] = result
    return moved
