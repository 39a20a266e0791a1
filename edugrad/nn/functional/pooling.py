"""Pooling of sequences, which is that of images one row high, and max pooling to a chosen size."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.nn.functional.convolution import Sizes, adaptive_avg_pool2d, avg_pool2d, max_pool2d
from edugrad.ops.arguments import require_tensor
from edugrad.ops.creation import arange
from edugrad.shapes import integers


def max_pool1d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The largest value of each window of sequences (N, C, L). The stride defaults to the window's size."""
    window = _window(kernel_size, stride, padding)
    images = _as_images("max_pool1d", input)
    return _as_sequences(
        max_pool2d(images, *window, (1, _one("dilation", dilation)), ceil_mode, return_indices)
    )


def avg_pool1d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """The average of each window of sequences (N, C, L). The stride defaults to the window's size."""
    window = _window(kernel_size, stride, padding)
    return _as_sequences(avg_pool2d(_as_images("avg_pool1d", input), *window, ceil_mode, count_include_pad))


def adaptive_avg_pool1d(input: Tensor, output_size: Sizes) -> Tensor:
    """Average sequences (N, C, L) of any length down to the length `output_size`."""
    images = _as_images("adaptive_avg_pool1d", input)
    return _as_sequences(adaptive_avg_pool2d(images, (1, _one("output_size", output_size))))


def adaptive_max_pool1d(input: Tensor, output_size: Sizes, return_indices: bool = False) -> Any:
    """The largest values of sequences (N, C, L), in windows chosen so that there are `output_size`."""
    images = _as_images("adaptive_max_pool1d", input)
    return _as_sequences(adaptive_max_pool2d(images, (1, _one("output_size", output_size)), return_indices))


def _as_images(function: str, input: Tensor) -> Tensor:
    require_tensor(function, "input", input)
    if input.ndim not in (2, 3):
        raise RuntimeError(f"{function}() Expected 2D or 3D input tensor, but got {list(input.shape)}")
    return input.unsqueeze(-2)


def _as_sequences(pooled: Any) -> Any:
    return tuple(each.squeeze(-2) for each in pooled) if isinstance(pooled, tuple) else pooled.squeeze(-2)


def _window(size: Sizes, stride: Sizes | None, padding: Sizes) -> tuple[Sizes, Sizes, Sizes]:
    step = size if stride in (None, (), []) else stride
    return (1, _one("kernel_size", size)), (1, _one("stride", step)), (0, _one("padding", padding))


def _one(name: str, value: Any) -> int:
    if len(values := integers(value)) != 1:
        raise RuntimeError(f"{name} must be an int or a list of one int, but got {list(values)}")
    return values[0]


def adaptive_max_pool2d(
    input: Tensor, output_size: int | Sequence[int | None], return_indices: bool = False
) -> Any:
    """The largest values of images (N, C, H, W), in windows chosen so that the output has this size.

    With `return_indices`, it also gives each winner's position in its own flattened channel.
    """
    require_tensor("adaptive_max_pool2d", "input", input)
    if input.ndim not in (3, 4) or 0 in input.shape[1:]:
        raise RuntimeError(
            "adaptive_max_pool2d(): Expected 3D or 4D tensor, with only the batch possibly empty, "
            f"but got: {list(input.shape)}"
        )
    dtypes.require_floating("adaptive_max_pool2d", input.dtype)
    asked = output_size if isinstance(output_size, Sequence) else (output_size, output_size)
    if len(asked) != 2:
        raise RuntimeError(f"adaptive_max_pool2d: output_size must be 2 sizes, but got {list(asked)}")
    height, width = input.shape[-2:]
    rows, columns = map(_adaptive_windows, (height, width), asked)
    windows = (rows[:, None, :, None] * width + columns[:, None, :]).flatten(2).to(input.device)
    pixels = input.flatten(-2)
    best = pixels.detach()[..., windows].argmax(-1, keepdim=True)
    winners = windows.expand(*input.shape[:-2], *windows.shape).gather(-1, best).squeeze(-1)
    pooled = pixels.gather(-1, winners.flatten(-2)).view(winners.shape)
    return (pooled, winners) if return_indices else pooled


def _adaptive_windows(length: int, count: int | None) -> Tensor:
    """A row of positions for each window. A shorter window repeats its last position."""
    count = length if count is None else count
    places = arange(count, device="cpu")[:, None]
    starts, lasts = places * length // max(count, 1), ((places + 1) * length - 1) // max(count, 1)
    return (starts + arange(length // max(count, 1) + 2, device="cpu")).minimum(lasts)
