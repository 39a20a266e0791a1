"""Run PyTorch's samples under autocast in both libraries, with the inputs in several mixtures of dtypes.

PyTorch's side runs on the CPU, on a GPU if its build has one, and otherwise on fake CUDA tensors. Those have
dtypes and no data, and go through the same autocast kernels.
"""

import contextlib
import functools
import warnings

import numpy as np
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._pytree import tree_map_only

import edugrad
from tests.helpers.oracle import seed, tensors_in, to_edugrad
from tests.helpers.replay import modules, operators, overwrites

# Which of a sample's floats are given in 16 bits, by position.
MIXTURES = {
    "all float32": lambda position: False,
    "all in 16 bits": lambda position: True,
    "the first in 16 bits": lambda position: position == 0,
    "the first in float32": lambda position: position > 0,
}
ALIKE = ("all float32", "all in 16 bits")
TOLERANCES = {torch.float16: 0.02, torch.bfloat16: 0.06}
# Their values are unspecified, or depend on storage around the sample. Rounding makes ties for argsort.
NO_VALUES = {*operators.UNSET, *operators.UNSTABLE, *operators.UNSIGNED, "argsort", "as_strided"}


def place_for(device):
    return "cpu" if device == "cpu" else "cuda" if torch.cuda.is_available() else "fake"


@contextlib.contextmanager
def their_autocast(place, dtype):
    if place != "fake":
        with torch.autocast(place, dtype):
            yield
        return
    with torch.autocast("cuda", dtype, enabled=False):  # it would refuse to switch itself on
        torch.set_autocast_enabled("cuda", True)
        yield


def their_tensor(tensor, place):
    if place == "fake":
        return torch.empty(tensor.shape, dtype=tensor.dtype, device="cuda")
    return tensor.detach().to(place, copy=True).requires_grad_(tensor.requires_grad)


def our_tensor(tensor, device):
    wide = tensor.detach().float() if tensor.element_size() == 2 and tensor.is_floating_point() else tensor
    converted = to_edugrad(wide.detach(), device).to(to_edugrad(tensor.dtype))
    return converted.requires_grad_(tensor.requires_grad)


def mixed(given, dtype, is_lowered):
    floats = [id(each) for each in tensors_in(given) if each.dtype is torch.float32]

    def convert(tensor):
        if id(tensor) in floats and is_lowered(floats.index(id(tensor))):
            return tensor.detach().to(dtype).requires_grad_(tensor.requires_grad)
        return tensor

    return tree_map_only(torch.Tensor, convert, given)


def names_of(tensors):
    return [str(each.dtype).partition(".")[2] for each in tensors]


def nodes_of(tensors):
    return [each.grad_fn and each.grad_fn.name() for each in tensors]


def gradients(library, outputs, leaves):
    tracked = [each for each in outputs if each.requires_grad and not each.is_sparse]
    leaves = [each for each in leaves if each.requires_grad]
    if not tracked or not leaves:
        return []
    weights = [library.arange(y.numel(), device=y.device).view(y.shape) % 3 + 1 for y in tracked]
    seeds = [weight.to(y.dtype) for weight, y in zip(weights, tracked)]
    return list(library.autograd.grad(tracked, leaves, seeds, materialize_grads=True))


def distance(ours, theirs):
    """The largest error, as a share of the largest value. Rounding to 16 bits errs on that scale."""
    worst = 0.0
    for pair in zip(ours, theirs, strict=True):
        got, expected = (each.detach().to_dense().cpu().double().numpy() for each in pair)
        if got.shape != expected.shape or (np.isfinite(expected) & ~np.isfinite(got)).any():
            return np.inf
        finite = np.isfinite(expected)
        scale = max(np.abs(expected[finite]).max(initial=0), 1)
        worst = max(worst, np.abs(got - expected)[finite].max(initial=0) / scale)
    return worst


def outcome(library, prepare, given, place, block):
    """The results and the leaves. `prepare` does what belongs outside the block, such as building a layer."""
    with FakeTensorMode(allow_non_fake_inputs=True) if place == "fake" else contextlib.nullcontext():
        if library is torch:
            sample = tree_map_only(torch.Tensor, lambda each: their_tensor(each, place), given)
        else:
            sample = to_edugrad(tree_map_only(torch.Tensor, lambda each: our_tensor(each, place), given))
        seed(library, 0)
        run, parameters = prepare(library, place, sample)
        with block:
            return tensors_in(run()), tensors_in(sample) + parameters


def difference(prepare, sample, device, dtype, tolerance):
    """What differs, "" if nothing does, or None if PyTorch refuses the sample. No `dtype` is no autocast."""
    place, off = place_for(device), contextlib.nullcontext()
    try:
        block = their_autocast(place, dtype) if dtype else off
        theirs, their_leaves = outcome(torch, prepare, sample, place, block)
        their_grads = gradients(torch, theirs, their_leaves)
    except Exception:
        return None
    try:
        block = edugrad.autocast(edugrad.device(device).type, to_edugrad(dtype)) if dtype else off
        ours, our_leaves = outcome(edugrad, prepare, sample, device, block)
        our_grads = gradients(edugrad, ours, our_leaves)
    except Exception as error:
        return None if "leaves out" in str(error) else f"raises {error!r}"
    if names_of(ours) != names_of(theirs):
        return f"gives {names_of(ours)}, and PyTorch {names_of(theirs)}"
    if place == "fake":
        return ""
    if names_of(our_grads) != names_of(their_grads):
        return f"has gradients in {names_of(our_grads)}, and PyTorch in {names_of(their_grads)}"
    for what, pair in {"values": (ours, theirs), "gradients": (our_grads, their_grads)}.items():
        if tolerance and (error := distance(*pair)) > tolerance:
            return f"has {what} that are off by {error:.2g}"
    return "" if nodes_of(ours) == nodes_of(theirs) else f"records {nodes_of(ours)}, not {nodes_of(theirs)}"


def differences(name, device, dtype, limit):
    """Where autocast makes the libraries disagree, and how many runs were compared."""
    found, compared = {}, 0
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        for label, prepare, given in SUBJECTS[name](limit):
            floats = sum(each.dtype is torch.float32 for each in tensors_in(given))
            values = name not in NO_VALUES and (device == "cpu" or "dropout" not in name.lower())
            tolerance = TOLERANCES[dtype] if values else None
            # For an input in 16 bits, PyTorch's LSTM chooses its kernel by the model of CPU.
            for mixture in MIXTURES if floats > 1 and name != "nn.LSTM" else ALIKE:
                sample = mixed(given, dtype, MIXTURES[mixture])
                problem = difference(prepare, sample, device, dtype, tolerance)
                compared += problem is not None
                if problem and not is_known_without_autocast(problem, prepare, given, sample, device, dtype):
                    found.setdefault(f"{label}, {mixture}: {problem}", overwrites.kind_of(given))
    return found, compared


def is_known_without_autocast(problem, prepare, given, sample, device, dtype):
    """Other tests own what differs without autocast too, such as the node of a composed function."""
    if problem.startswith("records"):
        in_16_bits = mixed(given, dtype, MIXTURES["all in 16 bits"])
        plain = (difference(prepare, each, device, None, None) or "" for each in (given, in_16_bits))
        return any(each.startswith("records") for each in plain)
    return problem == difference(prepare, sample, device, None, TOLERANCES[dtype])


def prepare_operator(spelling, library, place, sample):
    first, args, kwargs = sample
    return lambda: spelling(library, first, *args, **kwargs), []


def operator_cases(variants, limit):
    for op in variants:
        samples = operators.samples_of(op, torch.float32, op.supports_autograd)
        given = [(each.input, each.args, each.kwargs) for each in samples]
        for sample in overwrites.one_of_each_kind(given, limit):
            for label, spelling in operators.spellings(op, sample):
                yield label, functools.partial(prepare_operator, spelling), sample


def prepare_layer(name, training, settings, named_settings, library, place, sample):
    if library is edugrad:
        settings, named_settings = map(modules.in_edugrad, to_edugrad(settings)), to_edugrad(named_settings)
    layer = getattr(library.nn, name)(*settings, **named_settings).train(training)
    if place == "fake":  # moving a module would ask for the GPU
        for part in layer.modules():
            for held in (part._parameters, part._buffers):
                held.update({key: their_tensor(x, place) for key, x in held.items() if x is not None})
    else:
        layer.to(place)
    args, kwargs = sample
    return lambda: layer(*args, **kwargs), list(layer.parameters())


def layer_cases(info, limit):
    name = info.module_cls.__name__
    for training, group in zip((True, False), modules.groups_of(info)):
        for given in overwrites.one_of_each_kind([given for given, _ in group], limit if training else 1):
            prepare = functools.partial(prepare_layer, name, training, *given[:2])
            yield f"{name}{overwrites.kind_of(given[1])}.train({training})", prepare, given[2:]


def with_floats(variants):
    return [op for op in variants if op.supports_dtype(torch.float32, "cpu")]


SUBJECTS = {
    name: functools.partial(operator_cases, with_floats(variants))
    for name, variants in operators.VARIANTS.items()
    if with_floats(variants)
} | {name: functools.partial(layer_cases, info) for name, info in modules.LAYERS.items()}
