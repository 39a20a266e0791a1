"""Large loops on several cores: each is cut into equal pieces, which write to different elements."""

from __future__ import annotations

import functools
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from math import prod
from typing import Any

from edugrad import layout
from edugrad.compiler.fusion import changed, table_of, walked
from edugrad.compiler.program import REDUCTIONS, Loop, Primitive, Region, region
from edugrad.errors import quiet
from edugrad.threads import usable_cores

LEAST_WORK = 2**18  # elements times primitives, for each piece. Less is done before a thread has woken
SMALL_PRODUCT = 2**18  # multiplications. BLAS gives a matrix product up to this size to one core


def pieces_of_loop(loop: Loop, threads: int) -> list[Loop]:
    """Cut along the first dimension that allows it. All the pieces have the same source."""
    most = min(threads, prod(loop.shape) * (len(loop.body) + 1) // LEAST_WORK)
    tables = {table.buffer for each in loop.body if (table := table_of(each))}
    regions = [x for each in loop.body for x in walked(each)]
    if any(x.buffer in tables for x in regions) or any(each.name == "add_at" for each in loop.body):
        return [loop]
    for dim, size in enumerate(loop.shape):
        count = _largest_divisor(size, most)
        steps = {(x.buffer, x.strides[dim]) for x in regions}  # each array has one starting point
        if count > 1 and len(steps) == len(dict(steps)) and all(_can_be_cut(each, dim) for each in loop.body):
            step = size // count
            shape = (*loop.shape[:dim], step, *loop.shape[dim + 1 :])
            cuts = (
                functools.partial(layout.slice_dim, dim=dim, start=start, stop=start + step, step=1)
                for start in range(0, size, step)
            )
            return [replace(loop, shape=shape, body=[changed(p, cut) for p in loop.body]) for cut in cuts]
    return [loop]


def _can_be_cut(primitive: Primitive, dim: int) -> bool:
    """Each piece of a reduction must have a stretch of the output to itself."""
    strides = primitive.output.strides
    return strides[dim] > 0 and (primitive.name not in REDUCTIONS or strides[dim] == max(strides))


def pieces_of_product(product: Primitive, threads: int) -> list[list[Region]]:
    """A batch of small matrix products, as the two inputs and the output of each piece."""
    regions = [*product.inputs, product.output]
    if any(len(x.shape) != 3 or x.shape[0] != product.output.shape[0] for x in regions):
        return [regions]
    batch, work = regions[0].shape[0], prod(regions[0].shape[1:]) * regions[1].shape[2]
    most = min(threads, batch * work // (8 * LEAST_WORK)) if work <= SMALL_PRODUCT else 1
    step = batch // _largest_divisor(batch, most)
    return [
        [region(x.buffer, layout.slice_dim(x.geometry, 0, start, start + step, 1)) for x in regions]
        for start in range(0, batch, step)
    ]


def _largest_divisor(size: int, most: int) -> int:
    return next((count for count in range(most, 1, -1) if size % count == 0), 1)


def together(function: Any, first: tuple[Any, ...], *others: tuple[Any, ...]) -> None:
    """Call a function on each set of arguments at once. This thread takes back what no other has begun."""
    futures = [_pool().submit(quiet().run, function, *arguments) for arguments in others]
    function(*first)
    for future, arguments in zip(futures, others):
        if future.cancel():
            function(*arguments)
        else:
            future.result()


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(usable_cores() - 1, 1), thread_name_prefix="jit")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of its parent's threads
