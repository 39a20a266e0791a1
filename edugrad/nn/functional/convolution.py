"""Convolution and pooling: the arguments and their checks. The kernels are in `ops`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.autograd.keeping import keep
from edugrad.dispatch import call
from edugrad.errors import advice
from edugrad.nn.functional.layers import pad
from edugrad.ops import pooling
from edugrad.ops.arguments import require_tensor
from edugrad.ops.convolution import Convolution, ConvolutionTranspose
from edugrad.ops.windows import Pair, Window, output_shape
from edugrad.shapes import Shape, integers

Sizes = int | Sequence[int]


def pair(value: Sizes, name: str, at_least: int = 1) -> Pair:
    """One number stands for both the height and the width."""
    values = integers(value)
    if len(values) not in (1, 2):
        raise RuntimeError(
            f"expected {name} to be a single integer value or a list of 2 values, but got {list(values)}"
        )
    if min(values) < at_least:
        raise RuntimeError(
            f"{'non-positive' if at_least else 'negative'} {name} is not supported, but got {list(values)}"
        )
    return values[0], values[-1]


def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """Images (N, C, H, W) and filters (out, C / groups, kH, kW) give feature maps (N, out, outH, outW)."""
    if _unbatched("conv2d", input):
        return conv2d(input.unsqueeze(0), weight, bias, stride, padding, dilation, groups).squeeze(0)
    _check_filters(input, weight, bias, groups, transposed=False)
    window = Window(weight.shape[2:], pair(stride, "stride"), (0, 0), pair(dilation, "dilation"))
    if isinstance(padding, str):
        input, padding = _named_padding(input, padding, window)
    window = window._replace(padding=pair(padding, "padding", at_least=0))
    if min(output_shape(input.shape[2:], window)) < 1:
        height, width = (length + 2 * border for length, border in zip(input.shape[2:], window.padding))
        raise RuntimeError(
            f"Calculated padded input size per channel: ({height} x {width}). Kernel size: "
            f"{tuple(window.size)}. "
            "Kernel size can't be greater than actual input size."
            + advice("Each convolution and pooling shrinks the image: pad it, or use fewer of them.", 10)
        )
    return call(Convolution, input, weight, 0 if bias is None else bias, window=window, groups=groups)


def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """Sequences (N, C, length) and filters (out, C / groups, k) give feature maps (N, out, new length)."""
    if input.ndim not in (2, 3) or weight.ndim != 3:
        raise RuntimeError(
            "Expected 2D (unbatched) or 3D (batched) input to conv1d, and a 3D weight, "
            "but got input of size: "
            f"{list(input.shape)} and weight of size {list(weight.shape)}"
        )
    padding = padding if isinstance(padding, str) else (0, *integers(padding))
    images, filters = input.unsqueeze(-2), weight.unsqueeze(-2)
    return conv2d(
        images, filters, bias, (1, *integers(stride)), padding, (1, *integers(dilation)), groups
    ).squeeze(-2)


def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Tensor:
    """The backward pass of `conv2d`, used as a forward pass: it makes images larger."""
    if _unbatched("conv_transpose2d", input):
        batch = input.unsqueeze(0)
        return conv_transpose2d(
            batch, weight, bias, stride, padding, output_padding, groups, dilation
        ).squeeze(0)
    _check_filters(input, weight, bias, groups, transposed=True)
    window = Window(
        weight.shape[2:], pair(stride, "stride"), pair(padding, "padding", 0), pair(dilation, "dilation")
    )
    extra = pair(output_padding, "output_padding", at_least=0)
    if any(e >= max(s, d) for e, s, d in zip(extra, window.stride, window.dilation)):
        raise RuntimeError(f"output padding must be smaller than either stride or dilation, but got {extra}")
    plane = tuple(
        (n - 1) * s - 2 * p + d * (k - 1) + 1 + e for n, e, k, s, p, d in zip(input.shape[2:], extra, *window)
    )
    _check_not_empty(input, plane)
    return call(
        ConvolutionTranspose,
        input,
        weight,
        0 if bias is None else bias,
        plane=plane,
        window=window,
        groups=groups,
    )


def _unbatched(name: str, input: Tensor) -> bool:
    require_tensor(name, "input", input)
    if input.ndim not in (3, 4):
        raise RuntimeError(
            f"Expected 3D (unbatched) or 4D (batched) input to {name}, but got input of size: "
            f"{list(input.shape)}" + advice("Images are (batch, channels, height, width).", 10)
        )
    return input.ndim == 3


def _check_filters(input: Tensor, weight: Tensor, bias: Tensor | None, groups: int, transposed: bool) -> None:
    given = f"Given groups={groups}, weight of size {list(weight.shape)}"
    if weight.ndim != 4 or groups < 1 or len(weight) % groups or 0 in weight.shape:
        raise RuntimeError(
            f"{given}, expected weight to have 4 non-empty dimensions, the first divisible by groups"
        )
    wanted, made = (len(weight), weight.shape[1] * groups)[:: 1 if transposed else -1]
    if input.shape[1] != wanted:
        raise RuntimeError(
            f"{given}, expected input{list(input.shape)} to have {wanted} channels, "
            f"but got {input.shape[1]} channels instead"
            + advice("Channels come second: permute(0, 3, 1, 2) images that have them last.", 10)
        )
    if bias is not None and bias.shape != (made,):
        raise RuntimeError(
            f"{given}, expected bias to be 1-dimensional with {made} elements, but got {list(bias.shape)}"
        )
    for role, parameter in (("bias", bias), ("weight", weight)):
        if parameter is not None and parameter.dtype is not input.dtype:
            raise RuntimeError(
                f"Input type ({input.type()}) and {role} type ({parameter.type()}) should be the same: "
                f"expected scalar type {input.dtype.title} but found {parameter.dtype.title}."
                + advice("Convert the images with float().", 10)
            )


def _named_padding(input: Tensor, name: str, window: Window) -> tuple[Tensor, Sizes]:
    if name == "valid":
        return input, 0
    if name != "same":
        raise RuntimeError(f"Invalid padding string: {name!r}. Use 'valid' or 'same'")
    if window.stride != (1, 1):
        raise RuntimeError("padding='same' is not supported for strided convolutions")
    rows, columns = (d * (k - 1) for k, d in zip(window.size, window.dilation))
    if rows % 2 or columns % 2:  # the odd one goes at the end
        input = pad(input, (0, columns % 2, 0, rows % 2))
    return input, (rows // 2, columns // 2)


def _check_not_empty(input: Tensor, plane: Shape) -> None:
    if min(plane) < 1:
        raise RuntimeError(
            f"Given input size: {list(input.shape)}. Calculated output size: {list(plane)}. "
            "Output size is too small."
            + advice("Each convolution and pooling shrinks the image: pad it, or use fewer of them.", 10)
        )


def _pool_window(
    input: Tensor, size: Sizes, stride: Sizes | None, padding: Sizes, dilation: Sizes, ceil_mode: bool
) -> tuple[Window, Pair]:
    window = Window(
        pair(size, "kernel size"),
        pair(stride or size, "stride"),
        pair(padding, "padding", 0),
        pair(dilation, "dilation"),
    )
    if any(2 * p > k for p, k in zip(window.padding, window.size)):
        raise RuntimeError(
            f"pad should be at most half of effective kernel size, but got {padding} and {size}"
        )
    plane = input.shape[-2:]
    if ceil_mode:  # count a last window that overhangs, as long as it starts inside the image
        most = output_shape(tuple(n + s - 1 for n, s in zip(plane, window.stride)), window)
        height, width = (
            m - ((m - 1) * s >= n + p) for m, n, s, p in zip(most, plane, window.stride, window.padding)
        )
    else:
        height, width = output_shape(plane, window)
    _check_not_empty(input, (height, width))
    return window, (height, width)


def max_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The largest value of each window of images (N, C, H, W). The stride defaults to the window's size.

    With `return_indices`, it also gives each winner's position in its own flattened channel.
    """
    if _unbatched("max_pool2d", input):
        pooled = max_pool2d(
            input.unsqueeze(0), kernel_size, stride, padding, dilation, ceil_mode, return_indices
        )
        return tuple(each.squeeze(0) for each in pooled) if return_indices else pooled.squeeze(0)
    window, places = _pool_window(input, kernel_size, stride, padding, dilation, ceil_mode)
    pooled = call(pooling.MaxPool2D, input, window=window, places=places)
    if not return_indices:
        return pooled
    indices = call(pooling.Winners, input, window=window, places=places) % math.prod(input.shape[2:])
    return keep(pooled, result1=indices), indices


def avg_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """The average of each window of images (N, C, H, W). The stride defaults to the window's size.

    Padding counts as zeros in the average, unless `count_include_pad` is False.
    """
    _unbatched("avg_pool2d", input)
    if not input.is_floating_point():
        exact = avg_pool2d(
            input.double(), kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
        )
        return exact.round(decimals=9).to(input.dtype)  # or 2.9999... would be cut off to 2
    if divisor_override == 0:
        raise RuntimeError("divisor must be not zero")
    window, places = _pool_window(input, kernel_size, stride, padding, 1, ceil_mode)

    def spans(dim: int) -> pooling.Spans:
        length, border, found = input.shape[dim], window.padding[dim], []
        for start in range(-border, places[dim] * window.stride[dim] - border, window.stride[dim]):
            stop = min(start + window.size[dim], length + border)
            inside = max(start, 0), min(stop, length)
            divisor = stop - start if count_include_pad else inside[1] - inside[0]
            found.append(
                (*inside, divisor if divisor_override is None else divisor_override if dim == -1 else 1)
            )
        return tuple(found)

    return call(pooling.AvgPool2D, input, rows=spans(-2), columns=spans(-1))


def adaptive_avg_pool2d(input: Tensor, output_size: int | Sequence[int | None]) -> Tensor:
    """Average over windows that are chosen so that the output has this size, whatever the input's."""
    _unbatched("adaptive_avg_pool2d", input)
    dtypes.require_floating("adaptive_avg_pool2d", input.dtype)
    asked = output_size if isinstance(output_size, Sequence) else (output_size, output_size)
    if len(asked) != 2:
        raise RuntimeError(f"adaptive_avg_pool2d: output_size must be 2 sizes, but got {list(asked)}")
    places = pair([n if size is None else size for n, size in zip(input.shape[-2:], asked)], "output_size", 0)
    if places == (1, 1):
        return input.mean((-2, -1), keepdim=True)

    def spans(length: int, count: int) -> pooling.Spans:
        edges = [(place * length // count, -(-(place + 1) * length // count)) for place in range(count)]
        return tuple((start, stop, stop - start) for start, stop in edges)

    rows, columns = map(spans, input.shape[-2:], places)
    return call(pooling.AdaptiveAvgPool2D, input, rows=rows, columns=columns)
