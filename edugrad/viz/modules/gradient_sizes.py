"""The size of the gradient at each layer's output, as hooks find it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from itertools import cycle
from typing import Any

from edugrad.viz.draw.axes import COLOURS, label_ticks, new_axes, series_labels
from edugrad.viz.draw.drawing import Drawing, aside, printable
from edugrad.viz.draw.labels import shorten_path
from edugrad.viz.draw.picture import Picture
from edugrad.viz.readers.forward_pass import borrowed, total
from edugrad.viz.readers.library import is_tensor, tensors_in
from edugrad.viz.readers.protocol import Module, Tensor
from edugrad.viz.readers.values import norm

MOST_TICKS = 30
CONSTANT_SUM = (
    "Almost nothing gets past the last layer. The default loss is the output's sum, "
    "which a final normalisation keeps constant: pass your own as loss=..."
)


def gradient_sizes(
    models: Module | Mapping[str, Module],
    input: Any = (),
    loss: Callable[[Any], Tensor] = total,
    **keywords: Any,
) -> Picture:
    """The norm of the gradient of `loss(output)` at the output of each layer that has parameters."""
    named = models if isinstance(models, Mapping) else {"model": models}
    labels = series_labels("gradient_sizes", named)
    sizes = [_gradient_norms(model, input, loss, keywords) for model in named.values()]
    drawing, lines = Drawing(), []
    names = [[shorten_path(printable(name), 22) for name, _ in found] for found in sizes]
    is_turned = sum(map(len, names[0])) > 50
    height = 320 + (6 * max(map(len, names[0])) if is_turned else 0)
    with new_axes(drawing, height, "Gradient at each layer's output") as axes:
        for label, found, colour, marker in zip(labels, sizes, cycle(COLOURS), cycle("os^Dv")):
            drawable = [size if 0 < size < float("inf") else float("nan") for _, size in found]
            missing = sum(size != size for size in drawable)
            label += f" (zero or not finite at {missing} of {len(found)} layers)" if missing else ""
            lines += axes.plot(range(1, len(found) + 1), drawable, color=colour, marker=marker, label=label)
        axes.update_datalim([(1, 1)])  # a log scale needs one positive value
        axes.set(yscale="log", ylabel="norm (log scale)", xlabel="layer, from input to output")
        axes.locator_params(axis="x", integer=True)
        if all(each == names[0] for each in names):
            step = math.ceil(len(names[0]) / MOST_TICKS)
            axes.set_xticks(
                range(1, len(names[0]) + 1, step), names[0][::step], rotation=90 if is_turned else 0
            )
        label_ticks(axes.yaxis, "")
        axes.legend(lines, captions := [line.get_label() for line in lines])
    text = f"Gradient norm by layer, on a log scale: {'; '.join(captions)}"
    if loss is total and any(len(found) > 1 and found[-2][1] < 1e-5 * found[-1][1] for found in sizes):
        drawing.paragraph(aside(CONSTANT_SUM), drawing.width, gap=6)
        text += f"\n{CONSTANT_SUM}"
    return Picture(drawing, text)


def _gradient_norms(
    model: Module, input: Any, loss: Callable[[Any], Tensor], keywords: Mapping[str, Any]
) -> list[tuple[str, float]]:
    """A name and a norm for each call of a layer, in forward order."""
    found: list[tuple[str, float]] = []

    def watch(module: Module, args: object, output: Any) -> Any:
        position, name = len(found), names[module]
        tensors = [each for each in tensors_in(output) if each.requires_grad]

        def measure(grad: Tensor | None) -> None:
            if grad is not None:  # a layer with several outputs gets the norm of them all
                found[position] = name, math.hypot(found[position][1], norm(grad))

        found.extend([(name, 0.0)] if tensors else [])
        for tensor in tensors:
            tensor.register_hook(measure)  # unlike a module's backward hook, this allows inplace=True
        return loan.reader.clone(output) if is_tensor(output) else None  # a write to a view skips the hook

    with borrowed("gradient_sizes", model, input, keywords) as loan:
        names = {module: name or "(model)" for name, module in model.named_modules()}
        for module in names:
            if loan.reader.own_parameters(module):
                loan.keep(module.register_forward_hook(watch))
        output = loan.run()
        if not found:
            raise ValueError("viz.gradient_sizes() found no layer that has parameters and gets a gradient")
        total, calls = loss(output), len(found)
        loan.run_backward(total)
    return found[:calls]  # a checkpoint calls its layers again during backward
