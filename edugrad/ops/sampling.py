"""Random tensors. The numbers are drawn on the CPU, in the order in which they will lie in memory.

Dropout needs a mask at every step, so a GPU draws that one by itself, with a seed from the CPU's stream.
"""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from edugrad import backend, dtypes, halves
from edugrad.backend import Array
from edugrad.dispatch import call, is_tensor, wrap
from edugrad.inplace import call_in_place
from edugrad.ops import creation
from edugrad.ops.checks import check_values
from edugrad.ops.creation import Options
from edugrad.ops.op import Op, Operand, zero_gradient
from edugrad.random import Generator, default_generator
from edugrad.shapes import broadcast_shapes, integers

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class Draw(Op):
    """Takes only the shape, dtype and layout of its first input."""

    only_moves = True
    memory_order = "K"
    backward = staticmethod(zero_gradient)


class Uniform(Draw):
    @staticmethod
    def forward(a: Array, low: float, high: float, generator: Generator) -> Array:
        fractions = generator.uniform(a.size, dtypes.dtype_of(a))
        low, high = fractions.dtype.type(low), fractions.dtype.type(high)
        drawn = dtypes.converted(fractions.astype(np.float64) * (high - low) + low, a.dtype)
        if halves.is_half(a):  # rounding may reach `high`, which is left out
            drawn[drawn == a.dtype.type(high)] = low
        return _arranged_like(a, drawn)


def uniform_(
    input: Tensor,
    a: float = 0.0,
    b: float = 1.0,
    *,
    to: float | None = None,
    generator: Generator | None = None,
) -> Tensor:
    """Overwrite a float tensor with random numbers that are spread evenly from `a` up to `b`."""
    low, high = float(a), float(b if to is None else to)
    dtypes.require_floating("check_uniform_bounds", input.dtype)
    if low > high:
        raise RuntimeError(f"uniform_ expects to return a [from, to) range, but found from={low} > to={high}")
    return call_in_place(Uniform, input, low=low, high=high, generator=generator or default_generator)


def rand(
    *sizes: Any,
    size: Sequence[int] | None = None,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """A new tensor of random floats that are spread evenly over [0, 1). For the bell curve, see `randn`."""
    return _rand(creation.zeros(*sizes, size=size, **options), generator)


def rand_like(input: Tensor, *, generator: Generator | None = None, **options: Any) -> Tensor:
    """Random numbers in [0, 1), with the shape, dtype and device of a float tensor."""
    return _rand(creation.zeros_like(input, **options), generator)


class Normal(Draw):
    @staticmethod
    def forward(a: Array, mean: float, std: float, generator: Generator) -> Array:
        if a.size >= 16 and a.flags.c_contiguous:
            return _arranged_like(a, generator.normal_in_blocks(a.size, dtypes.dtype_of(a)) * std + mean)
        return _arranged_like(a, generator.normal_in_pairs(a.size) * std + mean)


def normal_(
    input: Tensor, mean: float = 0.0, std: float = 1.0, *, generator: Generator | None = None
) -> Tensor:
    """Overwrite a float tensor with normal random numbers. `std` is the deviation, not the variance."""
    return call_in_place(Normal, input, **_normal_options(input, mean, std, generator))


def randn(
    *sizes: Any,
    size: Sequence[int] | None = None,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """A new tensor of normal random numbers, with mean 0 and standard deviation 1."""
    return _randn(creation.zeros(*sizes, size=size, **options), 0.0, 1.0, generator)


def randn_like(input: Tensor, *, generator: Generator | None = None, **options: Any) -> Tensor:
    """Normal random numbers (mean 0, deviation 1), with the shape, dtype and device of a float tensor."""
    return _randn(creation.zeros_like(input, **options), 0.0, 1.0, generator)


class Bernoulli(Draw):
    @staticmethod
    def forward(a: Array, p: float, generator: Generator) -> Array:
        if (where := backend.device_of(a)) == backend.CPU:
            return _arranged_like(a, generator.uniform(a.size) < p)
        return (backend.uniform(a.shape, int(generator.long_words(1)[0]), where) < p).astype(a.dtype)


class BernoulliOfTensor(Draw):
    node_name = "BernoulliBackward1"
    broadcasts = True

    @staticmethod
    def forward(a: Array, p: Array, generator: Generator) -> Array:
        fractions = generator.uniform(a.size, dtypes.dtype_of(p))
        return (_arranged_like(a, fractions, fractions.dtype) < p).astype(a.dtype)


def bernoulli_(input: Tensor, p: Operand = 0.5, *, generator: Generator | None = None) -> Tensor:
    """Overwrite each element with 1, with probability `p`, or else with 0. The old values play no part."""
    return _bernoulli(call_in_place, input, p, generator)


def bernoulli(input: Tensor, p: float | None = None, *, generator: Generator | None = None) -> Tensor:
    """Ones with the probabilities in `input`, and zeros elsewhere."""
    return _bernoulli(call, input.contiguous(), input if p is None else p, generator)


class Multinomial(Op):
    @staticmethod
    def forward(a: Array, count: int, replacement: bool, generator: Generator) -> Array:
        weights = backend.to_numpy(a).reshape(-1, a.shape[-1])
        if replacement and count > 1:
            running = weights.cumsum(1)
            picks = np.array([np.searchsorted(row / row[-1], generator.uniform(count)) for row in running])
        else:  # a race: each index finishes after an exponential time, at a speed given by its weight
            times = -np.log1p(-generator.uniform(a.size)).astype(a.dtype).reshape(weights.shape)
            picks = np.argsort(-(weights / times), axis=1, kind="stable")[:, :count]
        return backend.start_upload(
            picks.astype(np.int64).reshape(*a.shape[:-1], count), backend.device_of(a)
        )


def multinomial(
    input: Tensor, num_samples: int, replacement: bool = False, *, generator: Generator | None = None
) -> Tensor:
    """Indices drawn from each row in proportion to its weights."""
    if not input.is_floating_point():
        raise RuntimeError(
            f"multinomial only supports floating-point dtypes for input, got: {input.dtype.title}"
        )
    if input.ndim not in (1, 2):
        raise RuntimeError(f"prob_dist must be 1 or 2 dim, but its shape is {list(input.shape)}")
    if num_samples <= 0:
        raise RuntimeError("cannot sample n_sample <= 0 samples")
    if num_samples > input.shape[-1] and not replacement:
        raise RuntimeError(
            f"cannot sample {num_samples} samples without replacement from {input.shape[-1]} weights"
        )
    weights = input.detach()
    check_values(_check_weights, weights)
    return call(
        Multinomial,
        weights,
        count=num_samples,
        replacement=replacement,
        generator=generator or default_generator,
    )


def _check_weights(weights: Tensor) -> None:
    if not (weights.isfinite() & (weights >= 0)).all():
        raise RuntimeError("probability tensor contains either `inf`, `nan` or element < 0")
    if (weights.sum(-1) == 0).any():
        raise RuntimeError("invalid multinomial distribution (sum of probabilities <= 0)")


def _check_probabilities(p: Tensor) -> None:
    if not ((p >= 0) & (p <= 1)).all():
        raise RuntimeError("Expected p_in >= 0 && p_in <= 1 to be true: bernoulli takes probabilities")


def _check_deviations(std: Tensor) -> None:
    if (std < 0).any():
        raise RuntimeError("normal expects all elements of std >= 0.0")


def _arranged_like(a: Array, values: Array, numpy_dtype: Any = None) -> Array:
    order = sorted(range(a.ndim), key=lambda dim: -a.strides[dim])
    values = dtypes.converted(values, numpy_dtype or a.dtype).reshape([a.shape[dim] for dim in order])
    return backend.start_upload(values.transpose(np.argsort(order)), backend.device_of(a))


def _normal_options(input: Tensor, mean: float, std: float, generator: Generator | None) -> dict[str, Any]:
    dtypes.require_floating("normal", input.dtype)
    if not std >= 0:
        raise RuntimeError(f"normal expects std >= 0.0, but found std {std}")
    return {"mean": float(mean), "std": float(std), "generator": generator or default_generator}


def _bernoulli(run: Any, input: Tensor, p: Operand, generator: Generator | None) -> Any:
    if is_tensor(p):
        dtypes.require_floating("bernoulli", p.dtype)
        check_values(_check_probabilities, p)
        return run(BernoulliOfTensor, input, p, generator=generator or default_generator)
    if not 0 <= p <= 1:
        raise RuntimeError(f"bernoulli_ expects p to be in [0, 1], but got p={p}")
    return run(Bernoulli, input, p=p, generator=generator or default_generator)


def _rand(model: Tensor, generator: Generator | None) -> Tensor:
    dtypes.require_floating("check_uniform_bounds", model.dtype)
    drawn = call(Uniform, model.detach(), low=0.0, high=1.0, generator=generator or default_generator)
    return drawn.requires_grad_(model.requires_grad)


def _randn(model: Tensor, mean: float, std: float, generator: Generator | None) -> Tensor:
    drawn = call(Normal, model.detach(), **_normal_options(model, mean, std, generator))
    return drawn.requires_grad_(model.requires_grad)


class Sample(Draw):
    node_name = "NormalBackward1"

    @staticmethod
    def forward(a: Array) -> Array:
        return a.copy()


def normal(
    mean: Any,
    std: Any = 1.0,
    size: Sequence[int] | None = None,
    *,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Normal random numbers. `mean` and `std` may be tensors; if neither is, give a `size`.

    No gradient flows through a draw.
    """
    tensors = [each for each in (mean, std) if is_tensor(each)]
    if bool(tensors) == (size is not None):
        raise TypeError("normal() takes a size when mean and std are both numbers, and only then")
    if not tensors:
        options["device"] = options.get("device") or "cpu"  # this form ignores the default device in PyTorch
        return _randn(creation.zeros(size, **options), mean, std, generator)
    check_values(_check_deviations, std if is_tensor(std) else creation.tensor(std, device="cpu"))
    noise = _randn(
        tensors[0].new_zeros(broadcast_shapes(*(each.shape for each in tensors))), 0.0, 1.0, generator
    )
    return call(Sample, noise * std + mean)


def randint(
    *arguments: Any,
    low: int = 0,
    high: int | None = None,
    size: Sequence[int] | None = None,
    generator: Generator | None = None,
    **options: Unpack[Options],
) -> Tensor:
    """Random integers: `randint(high, size)` or `randint(low, high, size)`. `high` itself is never drawn."""
    given = [*arguments, *(each for each in (high, size) if each is not None)]
    if len(given) not in (2, 3) or not isinstance(given[-1], tuple | list):
        raise TypeError("randint() takes (high, size) or (low, high, size), where size must be tuple of ints")
    low, high = integers([low, *given[:-1]][-2:])
    if low >= high:
        raise RuntimeError(f"random_ expects 'from' to be less than 'to', but got from={low} >= to={high}")
    options["dtype"] = dtype = creation.chosen_dtype(options, dtypes.int64)
    if dtype is dtypes.bool_ and (low < 0 or high > 2):
        raise RuntimeError(f"from={low} or to={high} is out of bounds for bool, which holds only 0 and 1")
    for bound in (low, high - 1):
        dtypes.storable(bound, dtype)
        if dtype in dtypes.HALVES and abs(bound) > 2 / dtypes.finfo(dtype).eps:
            warnings.warn(
                f"{bound} is out of bounds for whole numbers in {dtype}: draws are rounded", stacklevel=2
            )
    model = creation.zeros(given[-1], dtype=dtypes.bool_, device="cpu")
    drawn = (generator or default_generator).integers(model.numel(), high - low) + low
    return creation.finish(drawn.reshape(model.shape), **options)


def randint_like(
    input: Tensor,
    *bounds: Any,
    low: int = 0,
    high: int | None = None,
    generator: Generator | None = None,
    **options: Any,
) -> Tensor:
    """`randint_like(x, high)` or `randint_like(x, low, high)`: whole numbers, with x's shape and dtype."""
    given = [*bounds, *([] if high is None else [high])]
    if len(given) not in (1, 2):
        raise TypeError("randint_like() takes (input, high) or (input, low, high)")
    model = creation.zeros_like(input, **options)
    low, high = [low, *(int(each) if is_tensor(each) else each for each in given)][-2:]
    drawn = randint(low, high, (model.numel(),), generator=generator, dtype=model.dtype, device="cpu")
    return wrap(_arranged_like(model._array, drawn._array)).requires_grad_(model.requires_grad)


def randperm(n: int, *, generator: Generator | None = None, **options: Unpack[Options]) -> Tensor:
    """The integers from 0 to `n - 1`, each once, in a random order."""
    (count,) = integers(n)
    if count < 0:
        raise RuntimeError(f"n must be non-negative, got {count}")
    if options.get("dtype") is dtypes.float16 and count > 2049:
        raise RuntimeError(
            f"n cannot be greater than 2049 for Half type, whose gaps then exceed 1: got {count}"
        )
    return creation.finish((generator or default_generator).permutation(count), **options)
