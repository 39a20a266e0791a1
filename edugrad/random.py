"""PyTorch's CPU random stream: one Mersenne Twister, and the rules that turn its 32-bit words into numbers.

With the same seed, edugrad therefore starts from the same weights and shuffles into the same order.
"""

from __future__ import annotations

import math
import operator
import os
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from edugrad import backend, dtypes
from edugrad.backend import Array, DeviceLike
from edugrad.dispatch import is_tensor, wrap

if TYPE_CHECKING:
    from edugrad._tensor import Tensor

_STATE_VERSION = 1
_STATE = np.dtype(
    [("version", "<u4"), ("position", "<u4"), ("seed", "<u8"), ("spare", "<f8"), ("key", "<u4", 624)]
)


class Generator:
    """A stream of random numbers. Every device draws from the CPU's."""

    def __init__(self, device: DeviceLike = "cpu") -> None:
        self.device = backend.locate(device)
        self.manual_seed(67280421310721)  # what an unseeded PyTorch generator starts from

    def manual_seed(self, seed: int) -> Self:
        """Restart this stream from `seed`, and return the generator. The global stream is left alone."""
        if not -(2**63) <= operator.index(seed) < 2**64:
            raise ValueError(f"Overflow when unpacking long long: the seed {seed} does not fit in 64 bits")
        self._seed = operator.index(seed) % 2**64
        self._twister: np.random.RandomState | None = None
        self._spare_normal = math.nan
        return self

    def seed(self) -> int:
        """Reseed from the operating system."""
        return self.manual_seed(int.from_bytes(os.urandom(8))).initial_seed()

    def initial_seed(self) -> int:
        """The seed that this stream last started from, however much has been drawn since."""
        return self._seed

    def get_state(self) -> Tensor:
        """A uint8 tensor that records where the stream is now, for `set_state`."""
        state: Any = self._source().get_state()
        packed = np.array([(_STATE_VERSION, state[2], self._seed, self._spare_normal, state[1])], _STATE)
        return wrap(packed.view(np.uint8))

    def set_state(self, new_state: Tensor) -> Self:
        """Go back to a state from `get_state`, so that the same numbers are drawn again."""
        if not is_tensor(new_state) or new_state.dtype is not dtypes.uint8:
            raise TypeError("RNG state must be a ByteTensor that get_state() returned")
        if new_state.shape != (_STATE.itemsize,):
            raise RuntimeError(
                f"Expected an RNG state of size {_STATE.itemsize}, but got {list(new_state.shape)}"
            )
        (state,) = np.ascontiguousarray(backend.to_numpy(new_state._array)).view(_STATE)
        if state["version"] != _STATE_VERSION or state["position"] > 624:
            raise RuntimeError("Invalid mt19937 state: it is damaged, or from a newer edugrad")
        self.manual_seed(int(state["seed"]))
        self._source().set_state(("MT19937", state["key"], int(state["position"]), 0, 0.0))
        self._spare_normal = float(state["spare"])
        return self

    def _source(self) -> np.random.RandomState:
        if self._twister is None:  # made on first use, since numpy.random is slow to import
            self._twister = np.random.RandomState(self._seed % 2**32)
        return self._twister

    def words(self, count: int) -> Array:
        """The next `count` random 32-bit integers, as a NumPy array."""
        return self._source().randint(0, 2**32, count, dtype=np.uint32)

    def long_words(self, count: int) -> Array:
        """`count` random 64-bit integers, as a NumPy array. Each uses up two words."""
        high, low = self.words(2 * count).astype(np.uint64).reshape(count, 2).T
        return high << 32 | low

    def uniform(self, count: int, dtype: dtypes.dtype = dtypes.float64) -> Array:
        """In [0, 1), with as many random bits as the dtype's fraction holds. Halves get float32's."""
        if dtype is not dtypes.float64:
            return (self.words(count) & (2**24 - 1)).astype(np.float32) * 2.0**-24
        return (self.long_words(count) & (2**53 - 1)) * 2.0**-53

    def integers(self, count: int, span: int) -> Array:
        """`count` random integers from 0 to `span - 1`, as a NumPy array."""
        return ((self.words(count) if span < 2**28 else self.long_words(count)) % span).astype(np.int64)

    def permutation(self, count: int) -> Array:
        """Fisher-Yates: swap each position with itself or a later one."""
        order = list(range(count))
        steps = self.words(max(count - 1, 0)) % np.arange(count, 1, -1)
        for i, step in enumerate(steps.tolist()):
            order[i], order[i + step] = order[i + step], order[i]
        return np.array(order, np.int64)

    def normal_in_pairs(self, count: int) -> Array:
        """Box-Muller makes two normals from two uniforms. An unused one is kept for the next call."""
        spare = [] if math.isnan(self._spare_normal) else [self._spare_normal]
        turn, distance = self.uniform((count - len(spare) + 1) // 2 * 2).reshape(-1, 2).T
        radius, angle = np.sqrt(-2 * np.log1p(-distance)), 2 * np.pi * turn
        normals = np.concatenate(
            [spare, np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1).ravel()]
        )
        self._spare_normal = float(normals[count]) if len(normals) > count else math.nan
        return normals[:count]

    def normal_in_blocks(self, count: int, dtype: dtypes.dtype) -> Array:
        """For 16 or more: each block of 16 uniforms is eight radii and eight angles."""
        whole = count // 16 * 16
        uniforms = self.uniform(whole if dtype in dtypes.HALVES else count, dtype)
        normals = np.empty(count, uniforms.dtype)
        normals[:whole] = _box_muller(uniforms[:whole])
        if whole < count:
            normals[-16:] = _box_muller(self.uniform(16, dtype))
        return normals


def _box_muller(uniforms: Array) -> Array:
    blocks = uniforms.reshape(-1, 2, 8)
    radius, angle = np.sqrt(-2 * np.log(1 - blocks[:, 0])), 2 * np.pi * blocks[:, 1]
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], 1).ravel()


default_generator = Generator()
default_generator.seed()


def manual_seed(seed: int) -> Generator:
    """Restart the stream that every device draws from. NumPy's and Python's own streams are not seeded."""
    return default_generator.manual_seed(int(seed))


def seed() -> int:
    """Restart the global stream from a random seed, and return that. To choose one, use `manual_seed`."""
    return default_generator.seed()


def initial_seed() -> int:
    """The seed that the global stream last started from."""
    return default_generator.initial_seed()


def get_rng_state() -> Tensor:
    """A uint8 tensor that records where the global stream is now, for `set_rng_state`."""
    return default_generator.get_state()


def set_rng_state(new_state: Tensor) -> None:
    """Take the global stream back to a state from `get_rng_state`. PyTorch's states do not fit."""
    default_generator.set_state(new_state)
