"""What a hook finds inside a model: one layer's feature maps, and the size of each layer's gradient."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import edugrad
from edugrad import Tensor
from edugrad.nn import Module
from edugrad.ops.arguments import tensors_in
from edugrad.viz import charts
from edugrad.viz.drawing import Drawing, printable
from edugrad.viz.gallery import MOST_IMAGES, images, is_empty, nothing_in
from edugrad.viz.picture import Picture
from edugrad.viz.rehearsal import on_copies
from edugrad.viz.values import require_tensor, shorten, type_text

MOST_TICKS = 24


@contextmanager
def borrowed(caller: str, model: Module, input: Tensor) -> Iterator[Tensor]:
    """Yields a copy of the input. Whatever the block does to the model, hooks included, is undone."""
    if not isinstance(model, Module):
        raise TypeError(f"viz.{caller}() takes an edugrad module, but got {type_text(model)}")
    require_tensor(caller, input)
    training = {module: module.training for module in model.modules()}
    with on_copies(model):
        for module, mode in training.items():
            module.training = mode  # BatchNorm's mode changes both features and gradients
        yield input.detach().requires_grad_(input.is_floating_point()).clone()


def total(output: Any) -> Tensor:
    return sum((tensor.sum() for tensor in tensors_in(output)), edugrad.zeros(()))


def run_backward(loss: Tensor, model: Module, input: Tensor) -> None:
    """A pass that fires every hook and fills in no `.grad`."""
    targets = [tensor for tensor in (input, *model.parameters()) if tensor.requires_grad]
    edugrad.autograd.grad(loss, targets, allow_unused=True)


def feature_maps(model: Module, input: Tensor, layer: Module | str) -> Picture:
    """Each channel of a layer's output, for the first image of the batch. `layer` may be a dotted name."""
    outputs: list[Tensor] = []
    with edugrad.no_grad(), borrowed("feature_maps", model, input) as x:
        module = model.get_submodule(layer) if isinstance(layer, str) else layer
        name = next((name for name, each in model.named_modules() if each is module), None)
        if name is None:
            raise ValueError("viz.feature_maps(): the layer is not part of this model")
        module.register_forward_hook(lambda m, args, y: outputs.extend(t.clone() for t in tensors_in(y)))
        model(x)
    if not outputs or outputs[0].ndim != 4:
        found = f"gave {tuple(outputs[0].shape)}" if outputs else "was never called"
        raise ValueError(f"feature maps have the shape (N, C, H, W), but the layer {name!r} {found}")
    if is_empty(outputs[0]):
        return nothing_in(outputs[0])
    maps = outputs[0][0]
    shown = maps[:MOST_IMAGES]
    part = f", the first {len(shown)} of {len(maps)}" * (len(shown) < len(maps))
    title = f"Channels of {name or 'the model'} ({type(module).__name__}){part}, each on its own scale"
    # One scale for all would let a few strong maps darken the rest.
    finite, shown = shown.isfinite(), shown.double()
    shown = shown - shown.where(finite, math.inf).amin((1, 2), keepdim=True)
    shown = shown / shown.where(finite, 0).amax((1, 2), keepdim=True).clamp(min=1e-30)
    return images(shown.unsqueeze(1), range(len(shown)), columns=4 if len(shown) <= 12 else 8, title=title)


def gradient_sizes(
    models: Module | Mapping[str, Module], input: Tensor, loss: Callable[[Any], Tensor] = total
) -> Picture:
    """The norm of the gradient of `loss(output)` at the output of each layer that has parameters."""
    named = models if isinstance(models, Mapping) else {"model": models}
    labels = charts.series_labels("gradient_sizes", named)
    sizes = [_gradient_norms(model, input, loss) for model in named.values()]
    drawing, lines = Drawing(), []
    with charts.new_axes(drawing, 320, "Gradient at each layer's output") as axes:
        for label, found, colour, marker in zip(labels, sizes, cycle(charts.COLOURS), cycle("os^Dv")):
            drawable = [norm if 0 < norm < float("inf") else float("nan") for _, norm in found]
            missing = sum(norm != norm for norm in drawable)
            label += f" (zero or not finite at {missing} of {len(found)} layers)" * bool(missing)
            lines += axes.plot(range(1, len(found) + 1), drawable, color=colour, marker=marker, label=label)
        axes.update_datalim([(1, 1)])  # a log scale needs one positive value
        axes.set(yscale="log", ylabel="norm (log scale)", xlabel="layer, from input to output")
        names = [[shorten(printable(name), 18) for name, _ in found] for found in sizes]
        axes.locator_params(axis="x", integer=True)
        if all(each == names[0] for each in names) and len(names[0]) <= MOST_TICKS:
            turned = 90 * (sum(map(len, names[0])) > 50)
            axes.set_xticks(range(1, len(names[0]) + 1), names[0], rotation=turned)
        charts.label_ticks(axes.yaxis, "")
        axes.legend(lines, captions := [line.get_label() for line in lines])
    return Picture(drawing, f"Gradient norm by layer, on a log scale: {'; '.join(captions)}")


def _gradient_norms(model: Module, input: Tensor, loss: Callable[[Any], Tensor]) -> list[tuple[str, float]]:
    """A name and a norm for each call of a layer, in forward order."""
    found: list[tuple[str, float]] = []

    def watch(module: Module, args: object, output: Any) -> Any:
        position, name = len(found), names[module]

        def measure(grad: Tensor) -> None:
            found[position] = name, float(grad.double().norm())

        for tensor in [each for each in tensors_in(output) if each.requires_grad][:1]:
            found.append((name, 0.0))
            tensor.register_hook(measure)  # unlike a module's backward hook, this allows inplace=True
        return output.clone() if isinstance(output, Tensor) else None  # a write to a view would skip the hook

    with edugrad.enable_grad(), borrowed("gradient_sizes", model, input) as x:
        names = {module: name or "(model)" for name, module in model.named_modules()}
        for module in names:
            if list(module.parameters(recurse=False)):
                module.register_forward_hook(watch)
        output = model(x)
        if not found:
            raise ValueError("viz.gradient_sizes() found no layer that has parameters and gets a gradient")
        run_backward(loss(output), model, x)
    return found
