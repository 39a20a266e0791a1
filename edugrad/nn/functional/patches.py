"""The windows of a convolution laid out as columns, and back."""

from __future__ import annotations

from edugrad._tensor import Tensor
from edugrad.dispatch import call
from edugrad.nn.functional.convolution import Sizes, pair
from edugrad.nn.functional.layers import pad
from edugrad.ops.arguments import require_tensor
from edugrad.ops.creation import arange
from edugrad.ops.gather import IndexAdd
from edugrad.ops.windows import Window, output_shape, window_geometry
from edugrad.shapes import Shape


def unfold(
    input: Tensor, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1
) -> Tensor:
    """Copy each window of images (N, C, H, W) into a column: (N, C * kH * kW, windows).

    `Tensor.unfold` is another thing: a view of the windows along one dimension.
    """
    require_tensor("unfold", "input", input)
    if input.ndim not in (3, 4) or 0 in input.shape[-3:]:
        raise RuntimeError(f"Expected 3D or 4D (batch mode) tensor for input, but got: {list(input.shape)}")
    window = _window(kernel_size, dilation, padding, stride)
    positions = _positions(input.shape[-2:], window).to(input.device)
    top, left = window.padding
    picked = pad(input, (left, left, top, top)).flatten(-2).index_select(-1, positions.flatten())
    return picked.view(*input.shape[:-3], input.shape[-3] * len(positions), positions.shape[1])


def fold(
    input: Tensor,
    output_size: Sizes,
    kernel_size: Sizes,
    dilation: Sizes = 1,
    padding: Sizes = 0,
    stride: Sizes = 1,
) -> Tensor:
    """Put the columns of `unfold` back into images. Overlapping windows add up, so it is no inverse."""
    require_tensor("fold", "input", input)
    if input.ndim not in (2, 3):
        raise RuntimeError(f"Expected 2D or 3D (batch mode) tensor for input, but got: {list(input.shape)}")
    window, (height, width) = (
        _window(kernel_size, dilation, padding, stride),
        pair(output_size, "output_size"),
    )
    positions = _positions((height, width), window).to(input.device)
    *batch, rows, columns = input.shape
    if rows % len(positions):
        raise RuntimeError(
            "Expected size of input's dimension 1 to be divisible by the product of kernel_size, "
            f"but got {rows} and {window.size}"
        )
    if columns != positions.shape[1]:
        raise RuntimeError(
            "expected size of input's dimension 2 to match the calculated number of sliding blocks "
            f"{positions.shape[1]}, but got {columns}"
        )
    (top, left), leading = window.padding, (*batch, rows // len(positions))
    padded = input.new_zeros(*leading, height + 2 * top, width + 2 * left)
    patches = input.reshape(*leading, positions.numel())
    # The bare operator, since `index_add` would save the patches, and PyTorch's `fold` saves nothing.
    summed = call(IndexAdd, padded.flatten(-2), patches, positions.flatten(), dim=len(leading))
    return pad(summed.view(padded.shape), (-left, -left, -top, -top))


def _window(size: Sizes, dilation: Sizes, padding: Sizes, stride: Sizes) -> Window:
    return Window(
        pair(size, "kernel size"),
        pair(stride, "stride"),
        pair(padding, "padding", 0),
        pair(dilation, "dilation"),
    )


def _positions(plane: Shape, window: Window) -> Tensor:
    """Where each element of each window is in one flattened, padded channel: (kH * kW, windows)."""
    places = output_shape(plane, window)
    if min(places) < 1:
        raise RuntimeError(
            f"Given spatial size {tuple(plane)} and {window}, the calculated shape of the array of sliding "
            f"blocks is {places}, but its components must be at least one"
        )
    height, width = (length + 2 * border for length, border in zip(plane, window.padding))
    numbered = arange(height * width, device="cpu").view(1, 1, height, width)
    return numbered.as_strided(*window_geometry(numbered._geometry, window, places)).flatten(4).flatten(0, 3)
