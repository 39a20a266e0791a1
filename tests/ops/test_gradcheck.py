"""Every operator's backward rule is held to finite differences, and so is the backward of that."""

import sys

import pytest

import edugrad
from edugrad.autograd import gradcheck, gradgradcheck
from edugrad.observers import Observer
from edugrad.ops.op import Op

# The variables are those of SHAPES, with distinct values between 0.5 and 1.5.
EXPRESSIONS = """
a + v; a - v; 2 - a; a * v; a / v; 2 / a; -a; a.add(v, alpha=2); a * a
a.exp(); a.log(); a.sqrt(); a.sin(); a.cos(); a.tanh(); a.sigmoid(); (a - 1).relu(); (a - 1).abs()
a ** 3; a ** 0; a ** v; 2 ** a; a.rsqrt(); a.log1p(); a.erf(); a.addcmul(v, b, value=2); a.addcdiv(v, b, value=2)
a.lerp(v, b); a.lerp(v, 0.3); a.floor(); a.ceil(); a.round(); a.sign(); a % v
a.div(v, rounding_mode="floor"); a.div(v, rounding_mode="trunc")
a.log2(); a.log10(); a.expm1(); a.nan_to_num(); (a / 2).tan(); (a - 1).asin(); (a - 1).acos(); a.atan(); a.atan2(v - 1)
a.sinh(); a.cosh(); a.asinh(); (a + 1).acosh(); (a - 1).atanh(); t.median(); t.median(1).values; t.cumprod(1)
(a * mask).flatten().cumprod(0); a.clone().cumprod_(1); t.diff(2, 1); t.unfold(1, 2, 1); v.masked_select(mask); a.trace()
a.take_along_dim(index[:1], 1); t.movedim(0, 2); a.tile(2); a.clone().fill_diagonal_(2); edugrad.vstack([a, v])
a.where(mask, v); a.masked_fill(mask, 2); a.masked_fill(mask, s); a.maximum(v); a.minimum(v)
F.scaled_dot_product_attention(a[None, None], b.expand(1, 1, 2, 3), a[None, None] * 2, mask[:, :2], is_causal=True)
a.clamp(0.7, 1.2); a.clamp(v, b)
t.sum(); t.sum((0, 2)); t.mean(); t.mean(1, keepdim=True); t.var(1); t.std(); t.norm(); t.norm(3, 1)
t.norm(float("inf"), 1); t.prod(); t.prod(1); t.cumsum(1)
t.softmax(1); t.log_softmax(1); t.logsumexp((0, 1))
t.amax(1); t.amin(1); t.max(); t.min(); t.max(1).values; t.min(1, True).values; t.sort(1).values; t.topk(2, 1)[0]
a.gather(1, index); a.scatter(1, index[:, :1], b); a.scatter(1, index, 2); a.scatter_add(1, index, b)
a.index_select(1, index[0]); a.index_add(1, index[1], b[:, :2]); a[:, [2, 0, 2]]; a[mask]; a[...]
a.view(3, 2); a.t().reshape(6); a[None]; a[None].squeeze(); a[None].squeeze(0); a[None].squeeze((0, 1))
t.permute(1, 2, 0); t.transpose(0, 1); a[:, None].expand(2, 4, 3); a[1]; a[:, 1:]; a.as_strided((2, 2), (1, 1), 1)
v.expand(2, 3).as_strided((2,), (2,)); a.split(2, 1); a.split([1, 2], 1); a.unbind(1)
edugrad.cat([a, v[None]]); edugrad.stack([a, b], 1); a.flip(1); a.roll(1, 1); a.repeat(2, 1, 2); a.tril(); a.triu()
a.diagonal(1); v.diag(); v.repeat_interleave(2)
a @ m; t @ t.mT; a @ v; v @ v; v @ t; t @ a; s.addmm(a, m, beta=2, alpha=3); edugrad.einsum("ij,ijk->k", a, t)
L.solve(square(a), v); L.solve(square(a), t); L.solve(square(a), b, left=False); square(a).inverse(); square(a).det()
L.slogdet(square(a))[1]; L.cholesky(square(a)); L.cholesky(square(a), upper=True); L.qr(a); L.qr(t); L.svdvals(t)
[x.abs() for x in L.svd(a, False)]; [x.abs() for x in t.svd()]; [x.abs() for x in L.eigh(square(a))]; L.cross(a, v[None])
L.norm(a, "nuc"); L.matrix_norm(t, -1); edugrad.cdist(t, m); edugrad.cdist(a, b, 3); edugrad.cdist(a, b, float("inf"))
edugrad.cdist(t, m, compute_mode="use_mm_for_euclid_dist")
a.pin_memory("sim"); a.to("sim", non_blocking=True).cpu()
a.clone(); a.to("sim").cpu(); a.clone().copy_(v); a.clone().fill_(s); a.clone().fill_(2); a.clone().zero_()
assigned(a, (slice(None), [2, 0]), m[:2]); assigned(a, (0, slice(1, None)), s); a.clone().t()[1].mul_(m[0])._base
a.clone().uniform_(generator=seeded()); a.clone().normal_(generator=seeded())
a.clone().bernoulli_(generator=seeded()); (a / 4).bernoulli(generator=seeded())
F.conv2d(images, filters, v[:2], stride=(2, 1), padding=1, dilation=(1, 2), groups=2)
F.conv_transpose2d(images, filters, v[:2], padding=1, output_padding=1, dilation=2, groups=2)
edugrad.autograd.grad(F.conv2d(images, filters, groups=2).square().sum(), filters, create_graph=True)
F.max_pool2d(images, 2, 1, 1); F.avg_pool2d(images, 2, 1, 1); F.adaptive_avg_pool2d(images, (2, 3))
edugrad.autograd.grad(F.avg_pool2d(images, 2).square().sum(), images, create_graph=True)
F.batch_norm(t, None, None, v, b[0], training=True); F.batch_norm(t, mask[0].double(), mask[1].double() + 1, v, b[0])
F.layer_norm(t, (3, 2), m, m * 2); F.layer_norm(a, (3,)); F.embedding(index, m); a.to_sparse().to_dense()
edugrad.autograd.grad(F.cross_entropy(a, index[1]).square(), a, create_graph=True)
F.embedding(index[1], m, scale_grad_by_freq=True)
F.leaky_relu(a - 1); F.leaky_relu(a - 1, inplace=True)
F.gelu(a - 1); F.gelu(a - 1, "tanh"); F.silu(a - 1); F.pad(a, (1, -1)); F.normalize(a)
F.mse_loss(a, b); F.smooth_l1_loss(a, b, beta=0.3); F.binary_cross_entropy(a / 2, b / 2, mask * 2.0)
F.binary_cross_entropy_with_logits(a - 1, b / 2, pos_weight=mask[0] + 1.0); F.nll_loss(t, index, reduction="none")
F.cross_entropy(a, index[1], label_smoothing=0.1); F.cross_entropy(a, b)
F.interpolate(images, (2, 7), mode="bicubic"); edugrad.autograd.grad(F.interpolate(t, 5).square().sum(), t, create_graph=True)
F.celu(a - 1, 2); F.selu(a - 1, True); F.relu6(a - 1); F.hardsigmoid(8 * a - 8); F.hardswish(8 * a - 8); F.mish(a - 1)
F.softplus(a - 1, 2); F.logsigmoid(a - 1); F.prelu(a - 1, v); F.group_norm(images, 2, m[0], m[1])
"""  # noqa: E501
CASES = [case for line in EXPRESSIONS.strip().splitlines() for case in line.split("; ")]
UNCHECKABLE = {
    "FloorDivide",  # has no derivative, in PyTorch either
    "Unique",  # nor has this
    "Bincount",  # nor this
    "WriteOut",  # nor anything that is written through out=
    "Sample",  # normal(tensor): its values move with the input, yet PyTorch defines the gradient as zero
}
SHAPES = {"a": (2, 3), "b": (2, 3), "v": (3,), "m": (3, 2), "s": (), "t": (2, 3, 2)}
SHAPES |= {"images": (2, 2, 3, 4), "filters": (2, 1, 2, 2)}


def assigned(x, key, value):
    x = x.clone()
    x[key] = value
    return x


def seeded():
    return edugrad.Generator().manual_seed(1)


def function_and_inputs(expression):
    code, stream = compile(expression, "<case>", "eval"), seeded()
    values = {
        name: edugrad.rand(shape, dtype=edugrad.float64, generator=stream) + 0.5
        for name, shape in SHAPES.items()
    }
    names = [name for name in SHAPES if name in code.co_names]
    scope = {
        "edugrad": edugrad,
        "F": edugrad.nn.functional,
        "L": edugrad.linalg,
        "square": lambda a: a.T @ a + edugrad.arange(1, 4).diag(),  # symmetric and positive-definite
        "assigned": assigned,
        "seeded": seeded,
        "mask": edugrad.tensor([[True, False, True], [False, False, True]]),
        "index": edugrad.tensor([[2, 2], [0, 1]]),
    }
    return lambda *xs: eval(code, scope, dict(zip(names, xs))), [
        values[name].requires_grad_() for name in names
    ]


@pytest.mark.parametrize("expression", CASES)
def test_first_and_second_derivatives(expression):
    function, inputs = function_and_inputs(expression)
    assert gradcheck(function, inputs)
    assert gradgradcheck(function, inputs)


def test_prod_has_both_derivatives_at_zeros():
    x = edugrad.tensor([[0.0, 2, 3], [0, 0, 4]], dtype=edugrad.float64, requires_grad=True)
    assert gradcheck(lambda x: x.prod(1), x)
    assert gradgradcheck(lambda x: x.prod(1), x)


def operators_with_a_backward(family=Op):
    for op in family.__subclasses__():
        is_base = not hasattr(op, "forward") or not hasattr(op, "backward")
        # A class from another test's live cell has left its module, but lingers until it is collected.
        is_current = getattr(sys.modules.get(op.__module__), op.__name__, None) is op
        if not is_base and is_current and op.__module__.startswith("edugrad.ops"):
            yield op.__name__
        yield from operators_with_a_backward(op)


def test_every_operator_is_checked():
    class Seen(Observer):
        def operator_called(self, call):
            seen.add(call.op.__name__)

    seen = set()
    with Seen():
        for function, inputs in map(function_and_inputs, CASES):
            function(*inputs)
    assert set(operators_with_a_backward()) - seen == UNCHECKABLE


def test_gradcheck_fails_when_a_rule_is_wrong(monkeypatch):
    monkeypatch.setattr(edugrad.ops.pointwise.Sin, "backward", staticmethod(lambda node, grad: grad))
    with pytest.raises(edugrad.autograd.GradcheckError, match="Jacobian mismatch"):
        gradcheck(*function_and_inputs("a.sin()"))
