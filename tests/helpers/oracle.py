"""Carrying values between PyTorch and edugrad, and comparing them."""

import numpy as np
import torch

import edugrad


def seed(lib, number):
    """`torch.manual_seed` formats a traceback for every kind of GPU, which costs more than most samples."""
    (torch.default_generator if lib is torch else lib).manual_seed(number)


def array_of(tensor):
    """Neither library hands bfloat16 to NumPy, and float32 holds each of its values."""
    return (tensor.float() if str(tensor.dtype).endswith("bfloat16") else tensor).numpy(force=True)


def to_edugrad(value, device="cpu", shared=None):
    """The same value, and a tensor's strides too. With `shared={}`, repeats stay one tensor."""
    if isinstance(value, torch.Tensor) and shared is not None:
        return shared.setdefault(id(value), to_edugrad(value, device))
    if isinstance(value, torch.Tensor):
        storage = torch.empty(0, dtype=value.dtype).set_(value.untyped_storage())
        flat = edugrad.tensor(array_of(storage), dtype=to_edugrad(value.dtype), device=device)
        copy = flat.as_strided(value.shape, value.stride(), value.storage_offset()).detach()
        return copy.requires_grad_(value.requires_grad)
    if isinstance(value, torch.dtype | torch.memory_format | torch.layout):
        return getattr(edugrad, str(value).removeprefix("torch."))
    if isinstance(value, torch.device):
        return str(value)
    if isinstance(value, dict):
        return {key: to_edugrad(each, device, shared) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return (list if isinstance(value, list) else tuple)(
            to_edugrad(each, device, shared) for each in value
        )
    return value


def copied(value):
    """PyTorch's own copy of what `to_edugrad` converts: new leaves, with the same strides."""
    if isinstance(value, torch.Tensor):
        storage = torch.empty(0, dtype=value.dtype).set_(value.untyped_storage()).clone()
        copy = storage.as_strided(value.shape, value.stride(), value.storage_offset()).detach()
        return copy.requires_grad_(value.requires_grad)
    if isinstance(value, dict):
        return {key: copied(each) for key, each in value.items()}
    if isinstance(value, tuple | list):
        return (list if isinstance(value, list) else tuple)(map(copied, value))
    return value


def tensors_in(value):
    if isinstance(value, torch.Tensor | edugrad.Tensor):
        return [value]
    if isinstance(value, dict):
        value = list(value.values())
    return (
        [tensor for each in value for tensor in tensors_in(each)] if isinstance(value, tuple | list) else []
    )


def assert_same(ours, theirs, rtol=1e-4, atol=1e-5, values=True):
    """Equal structure, shapes and dtypes, and close values."""
    if isinstance(theirs, torch.Tensor):
        assert isinstance(ours, edugrad.Tensor), f"expected a tensor, got {ours!r}"
        got, expected = array_of(ours), array_of(theirs)
        assert (got.shape, ours.dtype) == (expected.shape, to_edugrad(theirs.dtype))
        if not values or got.tobytes() == expected.tobytes():  # most are, and NumPy's asserts are slow
            return
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(got, expected, rtol=rtol, atol=atol)
        else:
            np.testing.assert_array_equal(got, expected)
    elif isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        assert_same(list(ours.values()), list(theirs.values()), rtol, atol, values)
    elif isinstance(theirs, tuple | list):
        assert len(ours) == len(theirs)
        for our, their in zip(ours, theirs):
            assert_same(our, their, rtol, atol, values)
    else:
        assert ours == theirs


def assert_same_gradients(our_outputs, our_inputs, their_outputs, their_inputs, **tolerances):
    """Send one random gradient back through both graphs. A gradient that is None counts as zeros."""
    pairs = list(zip(tensors_in(our_outputs), tensors_in(their_outputs), strict=True))
    assert [our.requires_grad for our, _ in pairs] == [their.requires_grad for _, their in pairs]
    pairs = [(our, their) for our, their in pairs if their.requires_grad]
    if not pairs:
        return
    stream = torch.Generator().manual_seed(0)
    seeds = [torch.randn(their.shape, dtype=their.dtype, generator=stream) for _, their in pairs]
    our_seeds = [to_edugrad(each, our.device) for each, (our, _) in zip(seeds, pairs)]
    ours, theirs = (
        [x for x in tensors_in(inputs) if x.requires_grad] for inputs in (our_inputs, their_inputs)
    )
    expected = torch.autograd.grad([their for _, their in pairs], theirs, seeds, materialize_grads=True)
    got = edugrad.autograd.grad([our for our, _ in pairs], ours, our_seeds, materialize_grads=True)
    assert_same(got, expected, **tolerances)
