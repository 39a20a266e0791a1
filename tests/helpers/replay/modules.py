"""The samples of `module_db`: each builds a layer from one seed and calls it."""

import functools
import inspect

import torch
from torch.testing._internal.common_modules import module_db

import edugrad
from tests.helpers.oracle import assert_same, assert_same_gradients, copied, seed, to_edugrad


def in_edugrad(setting):
    """The Transformer's samples hand PyTorch's own activation, or a whole layer, to a constructor."""
    if isinstance(setting, torch.nn.TransformerEncoderLayer):
        attention = setting.self_attn
        twin = edugrad.nn.TransformerEncoderLayer(
            attention.embed_dim,
            attention.num_heads,
            setting.linear1.out_features,
            setting.dropout.p,
            in_edugrad(setting.activation),
            setting.norm1.eps,
            attention.batch_first,
            setting.norm_first,
            setting.linear1.bias is not None,
        )
        twin.load_state_dict(to_edugrad(setting.state_dict()))
        return twin
    return getattr(edugrad.nn.functional, setting.__name__) if inspect.isroutine(setting) else setting


def check(name, training, given, device):
    layers, outputs, leaves = [], [], []
    for library, sample in ((edugrad, to_edugrad(given, device)), (torch, copied(given))):
        settings, named_settings, args, kwargs = sample
        settings = list(map(in_edugrad, settings)) if library is edugrad else settings
        seed(library, 0)
        layer = getattr(library.nn, name)(*settings, **named_settings).train(training)
        layers.append(layer.to(device) if library is edugrad else layer)
        outputs.append(layer(*args, **kwargs))
        leaves.append([args, kwargs, list(layer.parameters())])
    assert repr(layers[0]) == repr(layers[1])
    assert_same(*outputs, rtol=2e-4, atol=1e-4)
    assert_same(layers[0].state_dict(), layers[1].state_dict())
    assert_same_gradients(outputs[0], leaves[0], outputs[1], leaves[1], rtol=1e-3, atol=1e-3)


def arguments_of(sample):
    made, called = sample.constructor_input, sample.forward_input
    return made.args, made.kwargs, called.args, called.kwargs


def samples_of(info, dtype, training):
    seed(torch, 0)
    samples = info.module_inputs_func(info, device="cpu", dtype=dtype, requires_grad=True, training=training)
    if "Transformer" in info.name:  # these are slow, and differ only in how their settings are combined
        samples = samples[::13]
    return list(map(arguments_of, samples))


def groups_of(info):
    """A list of samples for training, and one for evaluation."""
    for training in (True, False):
        run = functools.partial(check, info.module_cls.__name__, training)
        yield [(given, run) for given in samples_of(info, torch.float32, training)]


LAYERS = {
    info.name: info
    for info in module_db
    if info.name == f"nn.{info.module_cls.__name__}" and hasattr(edugrad.nn, info.module_cls.__name__)
}
SUBJECTS = {name: functools.partial(groups_of, info) for name, info in LAYERS.items()}
