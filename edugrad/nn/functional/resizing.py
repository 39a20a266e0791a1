"""Changing the size of sequences, images and volumes. The kernel is in `ops.resampling`."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.backend import formats
from edugrad.dispatch import call
from edugrad.nn.functional.convolution import Sizes, adaptive_avg_pool2d
from edugrad.nn.functional.pooling import adaptive_avg_pool1d
from edugrad.ops import resampling
from edugrad.ops.arguments import require_tensor
from edugrad.shapes import Shape

Factors = float | Sequence[float]

# For each mode that blends neighbours: its filter, and the dimensions of its input.
_BLENDING = {
    "linear": ("linear", 3),
    "bilinear": ("linear", 4),
    "trilinear": ("linear", 5),
    "bicubic": ("cubic", 4),
    "lanczos": ("lanczos", 4),
}
_MODES = ("nearest", "nearest-exact", "area", *_BLENDING)


def interpolate(
    input: Tensor,
    size: Sizes | None = None,
    scale_factor: Factors | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resize every dimension after the batch and the channels, to `size` or by `scale_factor`.

    `align_corners` lines up the centres of the corner elements, where otherwise their outer edges line up.
    When shrinking, only `antialias` and the mode "area" take every element into account.
    """
    require_tensor("interpolate", "input", input)
    sizes, factors = _sizes_and_factors(input, size, scale_factor, recompute_scale_factor)
    _check_mode(input, mode, align_corners, antialias)
    if mode == "area":
        return _by_area(input, sizes)
    if min(*sizes, *input.shape[2:]) < 1:
        raise RuntimeError(
            "Input and output sizes should be greater than 0, "
            f"but got input {list(input.shape[2:])} and output {list(sizes)}"
        )
    if input.shape[1] == 0:
        raise RuntimeError(f"Non-empty {input.ndim}D data tensor expected but got sizes {list(input.shape)}")
    name = f"Upsample{mode.title().replace('-', '')}{len(sizes)}D{'Aa' if antialias else ''}"
    op = resampling.named(name)
    if input.dtype is not dtypes.uint8 or mode in ("linear", "trilinear"):
        dtypes.require_floating(op.name, input.dtype)
    filter, axes = _BLENDING[mode][0] if mode in _BLENDING else mode, []
    for old, new, factor in zip(input.shape[2:], sizes, factors):
        step = (
            (old - 1) / max(new - 1, 1) * (new > 1) if align_corners else 1 / factor if factor else old / new
        )
        axes.append(resampling.Axis(old, new, step, filter, bool(align_corners), antialias))
    return call(op, input, axes=tuple(axes))


def _sizes_and_factors(
    input: Tensor, size: Sizes | None, scale_factor: Factors | None, recompute: bool | None
) -> tuple[Shape, Sequence[float | None]]:
    """A factor is kept, since the size that it gives is rounded down and so implies a different one."""
    if size is None and scale_factor is None:
        raise ValueError("either size or scale_factor should be defined")
    if size is not None and scale_factor is not None:
        raise ValueError("only one of size or scale_factor should be defined")
    if size is None:
        factors = [float(each) for each in _for_each_dim(input, "scale_factor", scale_factor)]
        sizes = tuple(math.floor(old * factor) for old, factor in zip(input.shape[2:], factors))
        return sizes, [None] * len(sizes) if recompute else factors
    if recompute:
        raise ValueError("recompute_scale_factor is not meaningful with an explicit size")
    given = _for_each_dim(input, "output", size)
    if not all(hasattr(each, "__index__") for each in given):
        raise TypeError(f"expected size to be one int or a tuple of ints, but got {size}")
    return tuple(map(operator.index, given)), [None] * len(given)


def _for_each_dim(input: Tensor, name: str, value: Any) -> Sequence[Any]:
    if not isinstance(value, list | tuple):
        return [value] * (input.ndim - 2)
    if len(value) != input.ndim - 2:
        raise ValueError(
            f"Input and {name} must have the same number of spatial dimensions, but got {list(value)} for "
            f"an input of shape {list(input.shape)}, which starts with the batch and the channels"
        )
    return value


def _check_mode(input: Tensor, mode: str, align_corners: bool | None, antialias: bool) -> None:
    if align_corners is not None and mode in _MODES and mode not in _BLENDING:
        raise ValueError(f"align_corners option can only be set with the interpolating modes, not {mode!r}")
    if antialias and not (mode in ("bilinear", "bicubic", "lanczos") and input.ndim == 4):
        raise ValueError(
            "Anti-alias option is restricted to bilinear, bicubic, and lanczos modes and a 4-D input, "
            f"but got {mode!r} and {input.ndim}-D"
        )
    if mode not in _MODES or input.ndim not in (3, 4, 5):
        raise NotImplementedError(
            f"Only 3D, 4D and 5D input Tensors supported (got {input.ndim}D) "
            f"for the modes: {' | '.join(_MODES)} (got {mode})"
        )
    if mode in _BLENDING and input.ndim != _BLENDING[mode][1]:
        raise NotImplementedError(
            f"Got {input.ndim}D input, but {mode} mode needs {_BLENDING[mode][1]}D input"
        )
    if mode == "lanczos" and (align_corners or not antialias):
        raise ValueError("Lanczos mode requires antialias=True, and does not support align_corners=True")


def _by_area(input: Tensor, sizes: Shape) -> Tensor:
    if len(sizes) == 1:
        return adaptive_avg_pool1d(input, sizes)
    if len(sizes) == 2:
        return adaptive_avg_pool2d(input, sizes)
    slices = adaptive_avg_pool2d(input.flatten(1, 2), sizes[1:]).unflatten(1, input.shape[1:3])
    return adaptive_avg_pool2d(slices.flatten(3), (sizes[0], None)).unflatten(3, sizes[1:])


def pixel_shuffle(input: Tensor, upscale_factor: int) -> Tensor:
    """Trade channels for pixels: (..., C * r * r, H, W) becomes (..., C, H * r, W * r)."""
    r = _checked_factor("pixel_shuffle", input, upscale_factor)
    *batch, channels, height, width = input.shape
    if channels % (r * r):
        raise RuntimeError(
            "pixel_shuffle expects its input's 'channel' dimension to be divisible by the square of "
            f"upscale_factor, but got {channels} and {r}"
        )
    channels //= r * r
    blocks = input.reshape(math.prod(batch) * channels, r, r, height, width).permute(0, 3, 1, 4, 2)
    return _copied(blocks).view(*batch, channels, height * r, width * r)


def pixel_unshuffle(input: Tensor, downscale_factor: int) -> Tensor:
    """Trade pixels for channels: (..., C, H * r, W * r) becomes (..., C * r * r, H, W)."""
    r = _checked_factor("pixel_unshuffle", input, downscale_factor)
    *batch, channels, height, width = input.shape
    if height % r or width % r:
        raise RuntimeError(
            "pixel_unshuffle expects height and width to be divisible by downscale_factor, "
            f"but got {height}, {width} and {r}"
        )
    blocks = input.reshape(math.prod(batch) * channels, height // r, r, width // r, r).permute(0, 2, 4, 1, 3)
    return _copied(blocks).view(*batch, channels * r * r, height // r, width // r)


def _checked_factor(function: str, input: Tensor, factor: int) -> int:
    require_tensor(function, "input", input)
    if input.ndim < 3:
        raise RuntimeError(f"{function} expects input to have at least 3 dimensions, but got {input.ndim}")
    if factor < 1:
        raise RuntimeError(f"{function} expects a positive factor, but got {factor}")
    return factor


def _copied(view: Tensor) -> Tensor:
    return view.clone(memory_format=formats.contiguous_format)
