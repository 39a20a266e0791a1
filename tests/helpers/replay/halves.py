"""The same samples in float16 and bfloat16.

PyTorch's half kernels round at places of their own. So a result matches if it is within two roundings of
PyTorch's. Failing that, both are compared with what PyTorch gives in float32 for the same inputs, and ours
may be two roundings further from that than PyTorch's own half result is.
"""

import functools
import warnings

import numpy as np
import pytest
import torch

import edugrad
from tests.helpers.oracle import array_of, copied, seed, tensors_in, to_edugrad
from tests.helpers.replay import Tally, evenly_spaced, left_out, modules, operators, refusal

DTYPES = torch.float16, torch.bfloat16
SAMPLES = 30
ROUNDINGS = 2
NOISE = 2**-13  # times float16's eps, it is float32's: what is left where the true result is 0
# These layers are long chains of operators, each of which rounds.
CHAINS, ROUNDINGS_OF_A_CHAIN = ("nn.Transformer", "nn.GRU", "nn.LSTM"), 8


def replay(name, dtype, device="cpu", limit=SAMPLES):
    """A mismatch or a crash is raised. Only a match and a refusal are counted."""
    tally = Tally()
    with warnings.catch_warnings(action="ignore"):
        for group in SUBJECTS[name](dtype):
            for given, runs in evenly_spaced(group, limit):
                if cause := left_out(given) or refusal(functools.partial(check, runs, dtype), given, device):
                    tally.refused[cause] += 1
                else:
                    tally.matched += 1
    return tally


def check(runs, dtype, given, device):
    for label, run in runs:
        allowed = ROUNDINGS_OF_A_CHAIN if label.startswith(CHAINS) else ROUNDINGS
        try:
            check_run(functools.partial(outcome, run, dtype), dtype, given, device, allowed)
        except BaseException as error:
            error.add_note(f"The spelling: {label}")
            raise


def check_run(run, dtype, given, device, allowed):
    try:
        expected = run(torch, copied(given), "cpu")
    except (RuntimeError, TypeError):  # such as an in-place result of another shape
        with pytest.raises((RuntimeError, TypeError)):
            run(edugrad, to_edugrad(given, device), device)
        return
    got = run(edugrad, to_edugrad(given, device), device)
    assert got.keys() == expected.keys()
    in_float32 = functools.cache(lambda: run(torch, widened(copied(given)), "cpu", wide=True))
    for part, theirs in expected.items():
        ours = got[part]
        if not isinstance(theirs, torch.Tensor):
            assert ours == theirs, part
            continue
        assert (ours.shape, ours.dtype) == (theirs.shape, to_edugrad(theirs.dtype)), part
        errors = roundings_apart(ours, theirs, dtype)
        if (errors > allowed).any():
            own_errors = roundings_apart(theirs, in_float32()[part], dtype)
            excuse = own_errors[own_errors < np.inf].max(initial=0)
            errors = np.minimum(errors, roundings_apart(ours, in_float32()[part], dtype) - excuse)
        assert (errors <= allowed).all(), f"{part} is {errors.max():.1f} roundings from PyTorch's"


def roundings_apart(ours, theirs, dtype):
    """For each element. A rounding is `eps` times its size plus the typical size, since sums may cancel."""
    got, expected = array_of(ours).ravel(), array_of(theirs).ravel()
    if not theirs.is_floating_point():
        return np.where(got == expected, 0, np.inf)
    got, expected = got.astype(float), expected.astype(float)
    sizes = np.where(np.isfinite(expected), abs(expected), 0)
    typical = sizes.sum() / max(np.count_nonzero(sizes), 1)
    apart = abs(got - expected) / (torch.finfo(dtype).eps * (sizes + typical + NOISE))
    is_same = (got == expected) | (np.isnan(got) & np.isnan(expected))
    return np.where(is_same, 0, np.where(np.isnan(apart), np.inf, apart))


def widened(value):
    if isinstance(value, torch.Tensor) and value.dtype in DTYPES:
        return value.detach().float().requires_grad_(value.requires_grad)
    if isinstance(value, dict):
        return {key: widened(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return type(value)(map(widened, value))
    return torch.float32 if isinstance(value, torch.dtype) and value in DTYPES else value


def outcome(run, dtype, library, given, device, wide=False):
    """By name: the results, the inputs and state afterwards, and the gradients."""
    seed(library, 0)
    result, inputs = run(library, given, device, dtype, wide)
    outputs = tensors_in(result)
    found = {f"output {n}": each for n, each in enumerate(outputs or [result])}
    found |= {f"input {n}": each for n, each in enumerate(inputs)}
    roots, leaves = ([each for each in some if each.requires_grad] for some in (outputs, inputs))
    if roots and leaves:
        stream = torch.Generator().manual_seed(0)
        seeds = [torch.randn(tuple(each.shape), generator=stream).to(dtype).float() for each in roots]
        seeds = seeds if library is torch else to_edugrad(seeds)
        seeds = [each.to(root.device, root.dtype) for each, root in zip(seeds, roots)]
        gradients = library.autograd.grad(roots, leaves, seeds, materialize_grads=True)
        found |= {f"gradient {n}": each for n, each in enumerate(gradients)}
    return found


def run_operator(name, spelling, library, given, device, dtype, wide):
    first, args, kwargs = given
    if name == "argsort":  # or the order of ties would be free
        args, kwargs = (), dict(zip(("dim", "descending"), args)) | kwargs | {"stable": True}
    result = spelling(library, first, *args, **kwargs)
    if name in operators.UNSET:
        result = result.detach().zero_()
    elif name in operators.UNSTABLE | {"median", "mode", "kthvalue"} and isinstance(result, tuple):
        result = result[0].detach()  # halves tie often, and which of the equal values is picked is free
    elif name == "to_sparse":
        result = result.to_dense()
    return result, tensors_in(given)


def operator_groups(variants, dtype):
    for op in variants:
        if op.supports_dtype(dtype, "cpu"):
            tracked = op.supports_autograd and dtype in op.supported_backward_dtypes("cpu")
            samples = [(x.input, x.args, x.kwargs) for x in operators.samples_of(op, dtype, tracked)]
            yield [(given, operator_runs(op, given)) for given in samples]


def operator_runs(op, given):
    for label, spelling in operators.spellings(op, given):
        yield label, functools.partial(run_operator, op.name, spelling)


def run_layer(name, training, library, given, device, dtype, wide):
    settings, named_settings, args, kwargs = given
    settings = list(map(modules.in_edugrad, settings)) if library is edugrad else settings
    layer = getattr(library.nn, name)(*settings, **named_settings).train(training)
    for part in layer.modules():
        if hasattr(part, "linear1"):  # one rounding can switch a unit of ReLU, and its whole gradient, off
            part.activation = library.nn.functional.gelu
    layer.to(device, dtype if library is torch else to_edugrad(dtype))
    result = (layer.float() if wide else layer)(*args, **kwargs)
    return result, [*tensors_in([args, kwargs]), *layer.parameters(), *layer.buffers()]


def layer_groups(info, dtype):
    for training in (True, False):
        runs = [(info.name, functools.partial(run_layer, info.module_cls.__name__, training))]
        yield [(given, runs) for given in modules.samples_of(info, dtype, training)]


SUBJECTS = {name: functools.partial(operator_groups, each) for name, each in operators.VARIANTS.items()} | {
    name: functools.partial(layer_groups, info) for name, info in modules.LAYERS.items()
}
