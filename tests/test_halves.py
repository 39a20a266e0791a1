"""float16 and bfloat16, where PyTorch's samples do not reach: large values, long sums, seeds and files."""

import copy
import io
import pickle
import subprocess
import sys

import pytest
import safetensors.torch
import torch

import edugrad
from edugrad import diagnose, viz
from edugrad.course.grading.outcome import plain, same
from tests.helpers.devices import DEVICE
from tests.helpers.oracle import assert_same, seed, to_edugrad

pytestmark = pytest.mark.parametrize("name", ["float16", "bfloat16"])


def evaluate(expression, library, name, wide=False):
    seed(library, 0)
    half = getattr(library, name)
    x = (library.rand(200) * 2 + 0.1).to(half).to(library.float32 if wide else half)
    scope = {"torch": library, "nn": library.nn, "F": library.nn.functional, "half": half, "x": x}
    return eval(expression, scope | {"gradient": gradient, "put": put})


def gradient(function, x):
    leaf = x.clone().requires_grad_()
    result = function(leaf)
    result.backward(result.new_ones(result.shape))
    return result.detach(), leaf.grad


def put(target, key, value):
    target[key] = value
    return target


EXACT = """
x + 0.3137, 0.3137 - x, x * 0.3137, x / 0.3137, x % 0.3137, x ** 0.3137, 0.3137 ** x, x // 0.3137
x + torch.tensor(0.3137), x * torch.tensor(0.3137), x.lerp(x * 2, 0.3137), x * 1e-3 * 1e5, x / 1e5
x == x[0].item(), torch.tensor([0.1], dtype=half) == 0.1, x < 1e9, x.clamp(0.3137, 1.7)
x.half() + x.bfloat16(), x + x.float(), x + x.long(), x[0] + x[0].double(), x.long() * x[0], x[0] + 1
torch.cat([x.half(), x.bfloat16()]), torch.where(x > 1, x, 0.1), x.masked_fill(x > 1, -torch.inf)
x.clone().add_(x.float() / 3), x.float().mul_(x), x.clone().copy_(x.double() / 3), put(x.clone(), 0, 1e9)
torch.add(x, x, out=torch.empty(0)), torch.mul(x.float(), 0.1, out=torch.empty(0, dtype=half))
torch.tensor([1 + 2**-11 + 2**-40, 1 + 2**-8 + 2**-40, 1e9, 2049], dtype=half), torch.tensor([x[0], x[1]])
torch.tensor([1 + 2**-11 + 2**-40, 1 + 2**-8 + 2**-40], dtype=torch.float64).to(half)
x.long(), x.bool(), x.tolist(), x[0].item(), f"{x[0]:.3f}", float(x[1]), x.is_floating_point(), x.nbytes
torch.arange(5000, dtype=half)[[0, 1, 99]], torch.full((2,), 0.1, dtype=half), torch.eye(2, dtype=half)
torch.HalfTensor([0.1, 2]), torch.BFloat16Tensor([0.1]), x.type("torch.HalfTensor"), x.type().split(".")[1]
torch.rand(20000, dtype=half), torch.empty(999, dtype=half).uniform_(-0.3137, 0.77), torch.rand(1)
torch.randn(5, dtype=half), torch.randn(32, dtype=half), torch.randn(41, dtype=half), torch.rand(1)
torch.empty(50, dtype=half).normal_(0.3, 0.02), (x / 3).bernoulli(), x.multinomial(5), F.dropout(x, 0.3)
torch.randint(100, (9,), dtype=half), torch.randperm(9, dtype=half), nn.Linear(3, 2, dtype=half).weight
x.view(torch.int16), x.view(torch.uint8), x.view(torch.float32), x.view(torch.int16).view(half)
x.view(10, 20)[1::2, 4:8].view(torch.int32)[1:].t(), x[3].view(torch.int16), x[::3].view(dtype=torch.int16)
put(x.view(torch.int16), slice(5), 1), x, x._version
torch.tensor([torch.nan, 1, -torch.inf, 0], dtype=half).sort(), x.max(0), x.unique(), x.median(), x.argmin()
torch.tensor([torch.nan, torch.inf, -torch.inf], dtype=half).nan_to_num(), (x * 1e38 * 10).isinf()
x.view(10, 20).to_sparse().to_dense(), (x.view(10, 20) > 2).to(half).to_sparse() @ x.view(20, 10)
gradient(lambda w: w.float() * 1e-8, x), gradient(lambda w: w.to(half) * 3, x.float())
gradient(lambda w: w.clamp(min=0.1), torch.tensor([0.1, 0.05], dtype=half))
repr(x[:9] * 100).replace("edugrad", "torch"), repr(x[0] * 1e-6).replace("edugrad", "torch")
x[:2].expand(3, 2).exp().stride(), x.view(10, 20).t().exp().stride(), torch.full((1,), 1e9, dtype=half)
repr(torch.finfo(half)), half.is_signed, half.itemsize, torch.half is torch.float16
""".strip().splitlines()


@pytest.mark.parametrize("expression", EXACT)
def test_pytorch_gives_the_same_bits(expression, name):
    assert_same(evaluate(expression, edugrad, name), evaluate(expression, torch, name), rtol=0, atol=0)


# Each has an intermediate that a half cannot hold, or a sum that would stall.
FRAGILE = """
(x * 200).repeat(50).mean(), (x * 100).var(), (x * 1e4).std(), (x * 100).norm(), x.repeat(50).cumsum(0)
(x * 1e4).softmax(0), (x * 100).log_softmax(0), (x * 100).logsumexp(0), x.repeat(50) @ x.repeat(50)
gradient(lambda w: F.layer_norm(w, (200,)) * x.flip(0), x * 1e3)
gradient(lambda w: F.rms_norm(w, (200,)) * x.flip(0), x * 1e3)
gradient(lambda w: F.batch_norm(w, None, None, training=True) * x.view(-1, 2).flip(0), x.view(-1, 2) * 1e3)
gradient(lambda w: F.group_norm(w, 2) * x.view(2, 4, -1).flip(0), x.view(2, 4, -1) * 1e3)
gradient(lambda w: F.instance_norm(w) * x.view(2, 4, -1).flip(0), x.view(2, 4, -1) * 1e3)
gradient(lambda w: F.mse_loss(w, x.repeat(500)), put(x.repeat(500) + 9, 0, 500))
gradient(lambda w: F.huber_loss(w, x, "sum", delta=0.01), x * 1e3), F.smooth_l1_loss(x * 1e4, x)
gradient(lambda w: F.cross_entropy(w, torch.zeros(70000).long()) * 1024, x.repeat(700).view(-1, 2))
F.cross_entropy(x.repeat(700).view(-1, 2) * 9, torch.zeros(70000).long(), label_smoothing=0.1)
gradient(lambda w: F.binary_cross_entropy(w, torch.ones(2, dtype=w.dtype)), x[:2] * 1e-3)
F.binary_cross_entropy_with_logits(x * 1e4, x * 0), F.softplus(x * 9), gradient(F.gelu, x * 300)
F.avg_pool2d(x.view(1, 10, 20) * 1e4, 10), F.adaptive_avg_pool2d(x.view(1, 10, 20) * 1e4, 3)
gradient(lambda w: F.interpolate(w, scale_factor=7, mode="bicubic"), x.view(1, 1, 10, 20) * 1e4)
gradient(lambda w: F.embedding(torch.zeros(5000).long(), w), x.view(10, 20)[:2, :2])
gradient(lambda w: F.embedding(torch.zeros(5000).long(), w, scale_grad_by_freq=True), x.view(10, 20)[:2, :2])
gradient(lambda w: w + torch.ones(5000, 1, dtype=w.dtype), x[:3]), gradient(lambda w: w[[0] * 5000], x[:3])
gradient(lambda w: w.std(), x * 1e3), gradient(lambda w: w.norm(3), x * 1e3), gradient(torch.atan, x * 200)
F.scaled_dot_product_attention(*[x.view(1, 1, 4, 50) * 200] * 3)
""".strip().splitlines()


@pytest.mark.parametrize("expression", FRAGILE)
def test_no_intermediate_overflows_or_stalls(expression, name):
    ours, exact = (
        evaluate(expression, edugrad, name),
        to_edugrad(evaluate(expression, torch, name, wide=True)),
    )
    eps = torch.finfo(getattr(torch, name)).eps
    for got, expected in zip(flat(ours), flat(exact), strict=True):
        assert got.dtype.name == name
        assert (got.float() - expected).abs().max() <= 3 * eps * expected.abs().max() + 2**-24


def flat(value):
    return [each for part in value for each in flat(part)] if isinstance(value, tuple) else [value]


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("x.half().masked_fill(x > 1, -1e9)", "without overflow"),
        ("x.half().clamp(max=1e9)", "without overflow"),
        ("torch.randperm(3000, dtype=torch.half)", "cannot be greater than 2049"),
        ("x.bfloat16().numpy()", "unsupported ScalarType BFloat16"),
        ("x @ x.float()", "same dtype"),
        ("torch.linalg.inv(x[:4].view(2, 2))", "Low precision dtypes not supported"),
        ("torch.linalg.svd(x[:4].view(2, 2))", "not implemented for"),
        ("F.layer_norm(x.float(), (200,), x)", "mixed dtype"),
        ("x[0].view(torch.int32)", "cannot be 0"),
        ("x[::2].view(torch.int32)", r"stride\(-1\) must be 1"),
        ("x[:3].view(torch.int32)", r"size\(-1\) must be divisible by 2"),
        ("x[1:5].view(torch.int32)", r"storage_offset\(\) must be divisible by 2"),
    ],
)
def test_both_libraries_refuse(expression, words, name):
    for library in (torch, edugrad):
        with pytest.raises((RuntimeError, TypeError), match=words):
            evaluate(expression, library, name)


@pytest.mark.parametrize("optimizer", ["SGD", "Adam", "AdamW", "RMSprop", "Adagrad", "Adadelta"])
def test_an_optimizer_takes_pytorchs_steps(optimizer, name):
    found = []
    for library in (edugrad, torch):
        weight = evaluate("x", library, name).requires_grad_()
        stepper = getattr(library.optim, optimizer)([weight], lr=0.05)
        for _ in range(3):
            stepper.zero_grad()
            (weight * weight).sum().backward()
            library.nn.utils.clip_grad_norm_([weight], 30)
            stepper.step()
            stepper.load_state_dict(stepper.state_dict())
        found.append([weight, weight.grad, dict(sorted(stepper.state[weight].items()))])
    eps = torch.finfo(getattr(torch, name)).eps
    assert_same(*found, rtol=4 * eps, atol=eps / 2)


def test_a_module_converts_its_floats_and_norms_may_stay_in_float32(name):
    found = []
    for library in (edugrad, torch):
        x = evaluate("x", library, name)
        net = library.nn.Sequential(library.nn.Linear(20, 4), library.nn.BatchNorm1d(4))
        assert (net.half() if name == "float16" else net.bfloat16()) is net
        net[1].float()
        (output := net(x.view(10, 20)))[0].sum().backward()
        found.append([output, net.state_dict(), net[1].weight.grad])
    assert_same(*found, rtol=0.02, atol=0.02)


def test_copies_and_files_keep_every_bit(name):
    theirs = torch.arange(-(2**15), 2**15).short().view(getattr(torch, name)).view(256, 256).t()
    bits = to_edugrad(theirs.view(torch.int16))
    ours = bits.view(getattr(edugrad, name))
    files = [io.BytesIO() for _ in range(3)]
    edugrad.save({"w": ours.to(DEVICE)}, files[0])
    torch.save({"w": theirs}, files[1])
    torch.save({"w": theirs}, files[2], _use_new_zipfile_serialization=False)
    contents = [*(file.getvalue() for file in files), safetensors.torch.save({"w": theirs.contiguous()})]
    loaded = [edugrad.load(io.BytesIO(content), map_location="cpu")["w"] for content in contents]
    for twin in (*loaded, copy.deepcopy(ours), pickle.loads(pickle.dumps(ours)), ours[list(range(256))]):
        assert twin.dtype is ours.dtype and twin.view(edugrad.int16).equal(bits)
    assert safetensors.torch.load(contents[0])["w"].view(torch.int16).equal(theirs.view(torch.int16))
    assert pickle.loads(pickle.dumps(ours.dtype)) is ours.dtype


def test_randint_warns_of_gaps_between_whole_numbers(name):
    with pytest.warns(UserWarning, match="out of bounds"):
        evaluate("torch.randint(5000, (2,), dtype=half)", edugrad, name)


def test_workers_send_halves(name):
    x = evaluate("x", edugrad, name).view(50, 4)
    for workers in (0, 1):
        assert edugrad.cat(list(edugrad.utils.data.DataLoader(list(x), 16, num_workers=workers))).equal(x)


def test_only_bfloat16_imports_ml_dtypes(name):
    script = f"""if 1:
        import io, sys, edugrad
        edugrad.save(edugrad.ones(2).to(edugrad.{name}) * 2, file := io.BytesIO())
        print(edugrad.load(io.BytesIO(file.getvalue())).tolist(), "ml_dtypes" in sys.modules)"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed == f"[2.0, 2.0] {name == 'bfloat16'}\n"


def test_pictures_show_the_values(name):
    w = edugrad.tensor([1.5, 300], dtype=getattr(edugrad, name), requires_grad=True)
    assert "300" in viz.strides(w).text and "300" in viz.stepper((w * w.sin()).sum()).text
    assert name in viz.memory(w).text
    assert "promoted" not in viz.route(lambda: w * w).text


def test_diagnose_finds_an_overflow(name):
    x = edugrad.tensor([1.0, 12.0 if name == "float16" else 99.0], dtype=getattr(edugrad, name))
    assert "exp made" in diagnose.nan(lambda: (x.exp() * 0).sum()).text


def test_the_grader_tells_halves_apart(name):
    x = evaluate("x", edugrad, name)
    assert same(plain(x), plain(x * 1)) and not same(plain(x.float()), plain(x))
    assert not same(plain((x.view(edugrad.int16) + 1).view(x.dtype)), plain(x))
