"""The kernels of flash attention. They make the scores one block at a time, and never hold them all.

Arrays are (batch, heads, length, width). A block of scores has a row for each key and a column for each
query, because NumPy takes a maximum or a sum down columns several times faster than along short rows.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from edugrad import backend
from edugrad.backend import Array, array_module

BLOCK = 128  # positions
BLOCK_ON_A_REAL_GPU = 1024  # where each step of a block costs a launch


def attend(blocks: Blocks, value: Array) -> tuple[Array, Array]:
    """The output, and each query's logsumexp. The softmax is *online*: it meets the keys block by block.

    Each query has the highest score so far, and two sums that are relative to it: of the weights, and of the
    weighted values. When a higher score turns up, both sums shrink to match.
    """
    xp = blocks.xp
    output, logsumexp = blocks.like_the_query(), xp.empty(blocks.query.shape[:-1], blocks.dtype)
    lowest = np.finfo(blocks.dtype).min  # not -inf, since -inf - -inf is NaN
    for queries in blocks.of_queries():
        peak, total, mixed = lowest, 0, 0
        for keys in blocks.of_keys_seen_by(queries):
            scores = blocks.scores(queries, keys)
            new_peak = xp.maximum(peak, scores.max(axis=-2, keepdims=True))
            shrink, peak = xp.exp(peak - new_peak), new_peak
            scores -= peak
            weights = xp.exp(scores, out=scores)
            total = total * shrink + weights.sum(axis=-2, keepdims=True)
            mixed = mixed * _T(shrink) + _T(blocks.dropped(weights, queries, keys)) @ blocks.take(value, keys)
        blind = total == 0  # a query that may look nowhere gives zeros
        total = xp.where(blind, 1, total)
        output[:, :, queries] = mixed / _T(total)
        logsumexp[:, :, queries] = xp.where(blind, 0, peak + xp.log(total))[:, :, 0]
    return output, logsumexp


def attend_backward(
    blocks: Blocks, value: Array, output: Array, logsumexp: Array, grad: Array
) -> tuple[Array, Array, Array]:
    """The gradients of the query, the key and the value. Each block's weights are made again."""
    xp = blocks.xp
    to_query, to_key, to_value = (xp.zeros_like(x, blocks.dtype) for x in (blocks.query, blocks.key, value))
    for queries in blocks.of_queries():
        to_output, query = blocks.take(grad, queries), blocks.take(blocks.query, queries)
        # Softmax's rule needs each query's sum of weight times gradient, over all keys. This is equal to it.
        average = xp.einsum("bhqw,bhqw->bhq", to_output, blocks.take(output, queries))[:, :, None]
        for keys in blocks.of_keys_seen_by(queries):
            scores = blocks.scores(queries, keys)
            scores -= logsumexp[:, :, None, queries]
            weights = xp.exp(scores, out=scores)
            _add(to_value[:, :, keys], blocks.dropped(weights, queries, keys) @ to_output)
            to_scores = blocks.dropped(blocks.take(value, keys) @ _T(to_output), queries, keys)
            to_scores -= average
            to_scores *= weights
            _add(to_key[:, :, keys], to_scores @ query)
            _add(to_query[:, :, queries], _T(to_scores) @ blocks.take(blocks.key, keys))
    to_query *= blocks.scale
    to_key *= blocks.scale
    return to_query, to_key, to_value


class Blocks:
    """One call's scores, cut into blocks. `penalty` is added to them, or is 0 if there is no mask."""

    def __init__(
        self,
        query: Array,
        key: Array,
        penalty: Array,
        seed: Array,
        dropout_p: float,
        is_causal: bool,
        scale: float | None,
    ) -> None:
        self.query, self.key, self.dropout_p, self.is_causal = query, key, dropout_p, is_causal
        self.xp, self.where = array_module(query), backend.device_of(query)
        self.size = block_size(self.where)
        self.scale = query.shape[-1] ** -0.5 if scale is None else float(scale)
        self.dtype = query.dtype if query.itemsize > 2 else np.dtype(np.float32)  # halves only store
        self.seed = int(float(seed) * 2**52) if dropout_p else 0
        self.penalty = None
        if not isinstance(penalty, int):
            self.penalty = self.xp.broadcast_to(penalty, (*query.shape[:-1], key.shape[-2]))

    def of_queries(self) -> Iterator[slice]:
        return self._up_to(self.query.shape[-2])

    def of_keys_seen_by(self, queries: slice) -> Iterator[slice]:
        """With `is_causal`, the blocks that lie wholly in the future are skipped."""
        return self._up_to(min(self.key.shape[-2], queries.stop) if self.is_causal else self.key.shape[-2])

    def _up_to(self, length: int) -> Iterator[slice]:
        return (slice(start, min(start + self.size, length)) for start in range(0, length, self.size))

    def take(self, array: Array, positions: slice) -> Array:
        """Some positions, with a head for each of the query's. Groups of those may share a key's head."""
        part = array[:, :, positions].astype(self.dtype, copy=False)
        repeats = self.query.shape[1] // part.shape[1]
        return part if repeats == 1 else part.repeat(repeats, axis=1)

    def scores(self, queries: slice, keys: slice) -> Array:
        """A new array of (batch, heads, keys, queries), with -inf where a query may not look."""
        scaled = self.xp.ascontiguousarray(_T(self.take(self.query, queries))) * self.scale
        scores = self.take(self.key, keys) @ scaled
        if self.penalty is not None:
            scores += _T(self.penalty[:, :, queries, keys]).astype(self.dtype, copy=False)
        if self.is_causal and keys.start == queries.start:
            scores += self.xp.tril(self.xp.full(scores.shape[-2:], -np.inf, self.dtype), -1)
        return scores

    def dropped(self, block: Array, queries: slice, keys: slice) -> Array:
        """Dropout. Each block has a seed of its own, so its mask can be drawn again and need not be saved."""
        if not self.dropout_p:
            return block
        seed = self.seed + queries.start * self.key.shape[-2] + keys.start
        kept = backend.uniform(block.shape, seed, self.where) >= self.dropout_p
        return block * kept / (1 - self.dropout_p)

    def whole_dropout_mask(self) -> Array:
        """All the blocks' masks together, with a row for each query."""
        mask = self.xp.ones((*self.query.shape[:-1], self.key.shape[-2]), self.dtype)
        for queries in self.of_queries():
            for keys in self.of_keys_seen_by(queries):
                mask[:, :, queries, keys] = _T(self.dropped(_T(mask[:, :, queries, keys]), queries, keys))
        return mask

    def like_the_query(self) -> Array:
        """Heads that were split off with `view` and `transpose` can then be joined again the same way."""
        return self.xp.empty_like(self.query, order="C" if 0 in self.query.strides else "K")


def block_size(where: backend.device) -> int:
    return BLOCK_ON_A_REAL_GPU if where.type == "cuda" else BLOCK


def _add(target: Array, part: Array) -> None:
    """`target += part`, where a head that was shared gets the sum over its group."""
    batch, heads, *rest = target.shape
    target += part if part.shape[1] == heads else part.reshape(batch, heads, -1, *rest).sum(axis=2)


def _T(matrices: Array) -> Array:
    return matrices.swapaxes(-1, -2)
