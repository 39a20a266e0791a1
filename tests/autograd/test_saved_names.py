"""A node's `_saved_` attributes."""

import pytest
import torch

import edugrad
from edugrad.ops.op import Op
from tests.helpers.programs import assert_same_error, printed, run, table

WHOLLY = """
w.exp(); w.log(); w.relu(); w**3; 2**w; w**x; w + 1; w - x; 1 - w; -w; w * w; w * x; w * 2; x / w
w / 2.5; w.t(); w.amax(1); w.sort(1); w.cumsum(1); w.tril(); w.lerp(x, 0.5); w.clone(); w.expand(2, 2, 3)
w.sum(); w.sum(1); w.mean(); w.mean(0, True); w.prod(); w.prod(1); w.max(); w.max(1)
w.softmax(1); w.log_softmax(0); w.logsumexp(1); w.clamp(2, 4); w.clamp(min=2); w.maximum(x); w.where(b, x)
w.view(-1); w[1]; w[:, 1:2]; w[i[0, :2]]; w.unsqueeze(1); w.transpose(0, 1); w.permute(1, 0)
w.masked_fill(b, 0); w.index_select(1, i[0]); torch.cat([w, x], 1); w @ v; u @ v
F.mse_loss(w, x); F.leaky_relu(w, 0.2); F.leaky_relu(w * 1, inplace=True)
F.binary_cross_entropy_with_logits(w, x)
"""
# These also have settings that edugrad does not hold.
TENSORS_ONLY = """
w @ x.t(); F.linear(x, w, v[:2]); F.embedding(i[0, :2], w); w.gather(1, i[:1]); w.std(); w.norm()
F.gelu(w); F.conv2d(x[None, None], w[None, None]); F.avg_pool2d(w[None, None], 2)
"""


def saved_by(lib, expression, tensors_only):
    result = run(lib, expression)
    node = (result[0] if isinstance(result, tuple) else result).grad_fn
    values = {name: getattr(node, name) for name in listed(node)}
    tensors = {name: value.detach() for name, value in values.items() if lib.is_tensor(value)}
    return printed(tensors if tensors_only else values | tensors)


@pytest.mark.parametrize("tensors_only", [False, True])
def test_the_values_are_pytorchs(tensors_only):
    expressions = "; ".join(table(TENSORS_ONLY if tensors_only else WHOLLY)).split("; ")
    ours, theirs = (
        {each: saved_by(lib, each, tensors_only) for each in expressions} for lib in (edugrad, torch)
    )
    assert ours == theirs


def operators(base=Op):
    for each in base.__subclasses__():
        yield from [each] if each.__module__.startswith("edugrad.") else []
        yield from operators(each)


def listed(node_type):
    return [name for name in dir(node_type) if name.startswith("_saved_")]


def test_every_node_lists_the_names_that_pytorchs_lists():
    ours = {op.node_type.__name__: listed(op.node_type) for op in operators() if hasattr(op, "backward")}
    theirs = {name: listed(kind) for name, kind in vars(torch._C._functions).items() if name in ours}
    assert len(theirs) > 100
    assert {name: ours[name] for name in theirs} == theirs


def test_a_freed_or_changed_value_cannot_be_read():
    assert_same_error("[(y := w.exp()).sum().backward(), y.grad_fn._saved_result]", "a second time")
    assert_same_error("[(y := w.sin()).sum().backward(), y.grad_fn._saved_self]", "a second time")
    assert_same_error("[y := w * x, x.zero_(), y.grad_fn._saved_other]", "modified by an inplace operation")
    assert_same_error("w.exp().grad_fn._saved_self", "has no attribute '_saved_self'")
