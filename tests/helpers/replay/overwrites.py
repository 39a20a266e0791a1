"""Change each tensor of a sample between forward and backward, and see whether backward objects.

One forward pass serves all the changes, since each is undone before the next.
"""

import contextlib
import functools
import itertools
import re
import warnings

import numpy as np
import torch

import edugrad
from tests.helpers import programs
from tests.helpers.oracle import copied, seed, tensors_in, to_edugrad
from tests.helpers.replay import evenly_spaced, left_out, modules, operators

MODIFIED = re.compile("modified by an inplace operation|has been modified inplace")


def differences(cases):
    """Where the libraries disagree, and how many changes were compared."""
    found, compared = {}, 0
    with warnings.catch_warnings(action="ignore"):
        for label, run, given in cases:
            for tracked in patterns(given):
                theirs = verdicts(torch, run, copied(given), tracked)
                ours = theirs and verdicts(edugrad, run, to_edugrad(given), tracked)
                if not ours:
                    continue
                compared += len(theirs)
                for role, expected in theirs.items():
                    if ours.get(role) != expected:
                        problem = f"{label}: {role} {ours.get(role)}, where in PyTorch it {expected}"
                        found.setdefault(problem, f"with gradients for {tracked} of {kind_of(given)}")
    return found, compared


def patterns(given):
    """Which inputs require grad: each alone, all but each, and all. "weights" stands for a layer's own."""
    inputs = tensors_in(given[-3:])
    floats = [position for position, each in enumerate(inputs) if each.is_floating_point()]
    choices = floats[:6] + ["weights"] * (len(given) > 3)
    sizes = sorted({1, len(choices) - 1, len(choices)} - {0, -1})
    return [chosen for size in sizes for chosen in itertools.combinations(choices, size)]


def verdicts(library, run, given, tracked):
    """For each tensor, what backward does once it has changed. None if there is nothing to differentiate."""
    inputs = tensors_in(given[-3:])
    for position, each in enumerate(inputs):
        each.requires_grad_(position in tracked)
    seed(library, 0)
    try:
        result, state = run(library, given, "weights" in tracked)
    except Exception as error:
        if library is torch or "leaves out" in str(error):  # such as a gradient for class weights
            return None
        raise
    roles = {f"input {n}": each for n, each in enumerate(inputs)} | state
    leaves = [each for each in roles.values() if each.requires_grad]
    outputs = [each for each in tensors_in(result) if each.requires_grad and not each.is_sparse]
    if not outputs or not leaves:
        return None
    roles |= {f"output {n}": each for n, each in enumerate(tensors_in(result)) if not each.is_sparse}
    loss = sum((y * library.arange(1.0, y.numel() + 1).view(y.shape)).sum() for y in outputs)

    def gradients():
        found = library.autograd.grad(loss, leaves, retain_graph=True, materialize_grads=True)
        return [each.to_dense().numpy(force=True).copy() for each in found]

    try:
        undisturbed = gradients()
    except (RuntimeError, NotImplementedError):
        return {"unchanged, backward": "raises"} if library is edugrad else None
    return {role: verdict(each, gradients, undisturbed) for role, each in roles.items()}


def verdict(tensor, gradients, undisturbed):
    with overwritten(tensor):
        try:
            found = gradients()
        except RuntimeError as error:
            if not MODIFIED.search(str(error)):
                raise
            return "is refused"
    same = all(np.array_equal(a, b, equal_nan=True) for a, b in zip(found, undisturbed))
    return "is accepted" if same else "gives a wrong gradient"


@contextlib.contextmanager
def overwritten(tensor):
    """As an in-place operator would, but it suits expanded tensors too, and is undone at the end."""
    if isinstance(tensor, torch.Tensor):
        with torch.autograd._unsafe_preserve_version_counter(tensor):
            torch.autograd.graph.increment_version(tensor)
            yield
        return
    slots, before = tensor._flat, tensor._flat.copy()
    slots[...] = 0.25 - before[::-1] if tensor.is_floating_point() else before == 0
    tensor._counter.version += 1
    yield
    slots[...] = before
    tensor._counter.version -= 1


def kind_of(value):
    """Samples that differ only in their sizes and numbers take the same path."""
    if isinstance(value, torch.Tensor):
        return f"{value.ndim}-d {str(value.dtype).removeprefix('torch.')}"
    if isinstance(value, dict):
        return {key: kind_of(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return [kind_of(each) for each in value]
    if type(value) in (int, float):
        return value if value in (0, 1) else type(value).__name__
    return value if value is None or isinstance(value, bool | str) else type(value).__name__


def one_of_each_kind(samples, limit):
    """Those with most tensors come first, so that a small `limit` still reaches weights and masks."""
    kinds = {}
    for given in samples:
        tensors = tensors_in(given)
        if not left_out(given) and all(each.numel() and not each.is_sparse for each in tensors):
            kinds.setdefault(repr(kind_of(given)), given)
    richest = sorted(kinds.values(), key=lambda given: -len(tensors_in(given)))
    return evenly_spaced(richest, limit)


def call_operator(spelling, library, given, with_weights):
    first, args, kwargs = given
    return spelling(library, first, *args, **kwargs), {}


def operator_cases(variants, limit):
    for op in variants:
        samples = operators.samples_of(op, torch.float32, True)
        for given in one_of_each_kind([(each.input, each.args, each.kwargs) for each in samples], limit):
            for label, spelling in operators.spellings(op, given):
                yield label, functools.partial(call_operator, spelling), given


def call_layer(name, training, library, given, with_weights):
    settings, named_settings, _, args, kwargs = given
    settings = list(map(modules.in_edugrad, settings)) if library is edugrad else settings
    layer = getattr(library.nn, name)(*settings, **named_settings).train(training)
    if name.startswith("Lazy"):  # it has no weights to change until it has been called
        layer(*args, **kwargs)
    if getattr(layer, "inplace", False):
        args = [args[0].clone(), *args[1:]]
    result = layer.requires_grad_(with_weights)(*args, **kwargs)
    state = [*layer.named_parameters(), *layer.named_buffers()]
    return result, dict(state[:4] + evenly_spaced(state[4:], 3))  # each costs a backward pass


def layer_cases(info, limit):
    name = info.module_cls.__name__
    for training, group in zip((True, False), modules.groups_of(info)):
        samples = [(*given[:2], (), *given[2:]) for given, _ in group]
        for given in one_of_each_kind(samples, max(1, limit // 6)):  # a layer's functions have their own
            yield f"{name}.train({training})", functools.partial(call_layer, name, training), given


def written_cases(expression):
    """Every tensor of `programs.operands` that the expression names is an input."""
    operands = programs.operands(torch) | {
        "j": torch.tensor([2, 0, 1]).int(),
        "m": torch.tensor([1, 0, 1]).byte(),
    }
    names = [name for name in dict.fromkeys(re.findall(r"(?<![.\w])[a-z]\b", expression)) if name in operands]

    def run(library, given, with_weights):
        scope = {"torch": library, "nn": library.nn, "F": library.nn.functional, "put": put}
        return eval(expression, scope | dict(zip(names, given[0]))), {}

    yield expression, run, ([operands[name] for name in names], (), {})


def put(target, key, value):
    target[key] = value
    return target


def differentiable(variants):
    return [op for op in variants if op.supports_autograd and op.supports_dtype(torch.float32, "cpu")]


SUBJECTS = {
    name: functools.partial(operator_cases, differentiable(variants))
    for name, variants in operators.VARIANTS.items()
    if differentiable(variants)
} | {name: functools.partial(layer_cases, info) for name, info in modules.LAYERS.items()}
