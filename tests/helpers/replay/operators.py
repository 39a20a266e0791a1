"""The samples of `op_db`, each run through every spelling of its operator that edugrad offers."""

import functools
import inspect

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db

import edugrad
from tests.helpers.oracle import assert_same, assert_same_gradients, copied, seed, tensors_in, to_edugrad

DTYPES = torch.float32, torch.int64
UNSET = {"empty", "empty_like", "new_empty", "new_empty_strided"}
# Which of several equal values comes first is unspecified.
UNSTABLE = {"topk", "sort"}
# Each singular vector or eigenvector may point either way.
UNSIGNED = {"svd", "linalg.svd", "linalg.eigh"}
# The table has these samples under another name, or under one of several that fit them.
PATHS = {
    "normal": ["normal"],
    "normal.in_place": ["Tensor.normal_"],
    "nn.functional.relu": ["nn.functional.relu", "relu", "relu_", "Tensor.relu", "Tensor.relu_"],
}
# Its samples for these have the first two arguments the other way round.
SWAPPED = {"where", "einsum", "nn.functional.embedding"}
# These try their rarer arguments only where no gradient is asked for.
MORE_WITHOUT_GRAD = {"nn.functional.embedding"}


def find(library, path):
    return functools.reduce(lambda owner, name: getattr(owner, name, None), path.split("."), library)


def paths_of(op):
    """Functions, methods and in-place methods, under the operator's name and its aliases."""
    names = [op.name, *(alias.name for alias in op.aliases)]
    forms = [form for name in names for form in (name, f"Tensor.{name}", f"Tensor.{name}_")]
    return [
        path
        for path in PATHS.get(op.full_name, forms)
        if all(
            callable(found := find(lib, path)) or inspect.isdatadescriptor(found) for lib in (edugrad, torch)
        )
    ]


def by_path(path, library, first, *args, **kwargs):
    function = find(library, path)
    if inspect.isdatadescriptor(function):
        return function.__get__(first)
    if path in SWAPPED:
        return function(args[0], first, *args[1:], **kwargs)
    if (path.endswith("_") and not path.endswith("__")) or kwargs.get("inplace"):
        return overwriting(function, library, first, *args, **kwargs)
    return function(first, *args, **kwargs)


def overwriting(function, library, first, *args, **kwargs):
    target = first.clone()
    assert function(target, *args, **kwargs) is target
    return target


def by_symbol(symbol, library, *operands):
    return symbol(*operands)


def spellings(op, given):
    """Each takes a library and then the sample."""
    first, args, kwargs = given
    is_tensor = isinstance(first, torch.Tensor)
    for path in paths_of(op):
        if is_tensor or not path.startswith("Tensor."):
            yield path, functools.partial(by_path, path)
        theirs = find(torch, path)
        if inspect.isfunction(theirs) and "inplace" in inspect.signature(theirs).parameters:
            yield f"{path}, inplace", functools.partial(by_path, path, inplace=True)
    if is_tensor and not kwargs and len(args) <= 1:
        if symbol := op.operator_variant:
            yield symbol.__name__, functools.partial(by_symbol, symbol)
        if symbol := op.inplace_operator_variant:
            yield symbol.__name__, functools.partial(overwriting, symbol)


def check(op, given, device):
    accepted = []
    for label, spelling in spellings(op, given):
        try:
            accepted.append(check_spelling(op, spelling, given, device))
        except BaseException as error:
            error.add_note(f"The spelling: {label}")
            raise
    assert any(accepted) or op.name not in paths_of(op), "PyTorch refused its own sample"


def check_spelling(op, spelling, given, device):
    """Whether PyTorch accepts the sample in this spelling. If it does not, edugrad must not either."""
    ours, theirs = to_edugrad(given, device), copied(given)

    def run(library, first, args, kwargs):
        seed(library, 0)
        return spelling(library, first, *args, **kwargs)

    try:
        expected = run(torch, *theirs)
    except (RuntimeError, TypeError):  # such as an in-place result of another shape or dtype
        with pytest.raises((RuntimeError, TypeError)):
            run(edugrad, *ours)
        return False
    got = run(edugrad, *ours)
    if op.name == "to_sparse":
        assert_same(got.indices(), expected.indices())
        got, expected = got.to_dense(), expected.to_dense()
    if op.name in UNSIGNED:
        assert_same(tuple(got), tuple(expected), values=False)
        got, expected = without_signs(op.name, got), without_signs(op.name, expected)
    if op.name in UNSTABLE and got[1].tolist() != expected[1].tolist():
        assert_same(got[0], expected[0])
        assert_same(got[1], expected[1], values=False)
        return True
    assert_same(got, expected, rtol=2e-4, atol=1e-4, values=op.name not in UNSET)
    assert_same(tensors_in(ours), tensors_in(theirs))  # batch_norm, for one, writes to its arguments
    if any(each.requires_grad for each in tensors_in(theirs)):
        assert_same_gradients(got, ours, expected, theirs, rtol=1e-3, atol=1e-3)
    return True


def without_signs(name, factors):
    """What the factors determine: the values, and for each the outer product of its two vectors."""
    if name == "linalg.eigh":
        left, values, right = factors[1], factors[0], factors[1]
    else:
        left, values, right = factors[0], factors[1], factors[2] if name == "svd" else factors[2].mT
    count = values.shape[-1]
    return values, left[..., :, None, :count] * right[..., None, :, :count]


def groups_of(variants):
    """A list of samples for each variant and dtype."""
    for op in variants:
        for dtype in DTYPES:
            if op.supports_dtype(dtype, "cpu"):
                tracked = dtype.is_floating_point and op.supports_autograd
                samples = samples_of(op, dtype, tracked)
                if op.name in MORE_WITHOUT_GRAD:
                    samples += samples_of(op, dtype, False)
                yield [
                    ((each.input, each.args, each.kwargs), functools.partial(check, op)) for each in samples
                ]


def samples_of(op, dtype, tracked):
    seed(torch, 0)
    return list(op.sample_inputs_func(op, "cpu", dtype, tracked))


VARIANTS = {}
for _op in op_db:
    if _paths := paths_of(_op):
        VARIANTS.setdefault(_paths[0].removeprefix("Tensor."), []).append(_op)
SUBJECTS = {name: functools.partial(groups_of, variants) for name, variants in VARIANTS.items()}
