"""Saved-tensor hooks and post-accumulate hooks, each beside PyTorch's."""

import copy
import threading

import pytest

import edugrad
from tests.helpers.devices import DEVICE
from tests.helpers.libraries import LIBRARIES, on_both
from tests.helpers.oracle import assert_same, seed


def same(tensor):
    return tensor


def square(lib):
    class Square(lib.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            y = x * x
            ctx.save_for_backward(x, None, y)
            return y

        @staticmethod
        def backward(ctx, grad):
            x, _, y = ctx.saved_tensors
            return 2 * grad * y / x

    return Square.apply


EXPRESSIONS = [
    "a * b", "a * 2", "a / b", "a.exp()", "a @ b", "F.linear(a, b, a[0]).relu()", "a.pow(b)", "a.pow(3)",
    "(a * 1).mul_(b)", "(a * 1).exp_()", "a.softmax(0) * b.detach()", "square(a * b)",
    "lib.where(a > b, a, b * b)", "lib.linalg.inv(a)",
    "(a * 1)[0].mul_(b[1])", "a.gather(0, lib.tensor([[1, 0]])).sin()", "F.mse_loss(a, b)",
]  # fmt: skip


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_the_same_tensors_are_packed_and_unpacked_in_the_same_order(expression):
    def run(lib):
        seed(lib, 0)
        a, b = ((lib.rand(2, 2) + 1).requires_grad_() for _ in "ab")
        packed, unpacked = [], []

        def pack(tensor):
            assert not lib.is_grad_enabled()
            packed.append(tensor.detach().clone())
            return len(packed) - 1

        with lib.autograd.graph.saved_tensors_hooks(pack, lambda n: unpacked.append(n) or packed[n]):
            y = eval(expression, {"F": lib.nn.functional, "square": square(lib), **locals()})
        grads = lib.autograd.grad(y.sum(), (a, b), create_graph=True, materialize_grads=True)
        order = list(unpacked)
        total = sum((grad * grad).sum() for grad in grads) + a.sum()
        return packed, order, grads, lib.autograd.grad(total, (a, b), materialize_grads=True)

    assert_same(*map(run, LIBRARIES[::-1]), rtol=1e-3)


@on_both
def test_the_innermost_hooks_of_this_thread_apply(lib):
    x, seen = lib.ones(2, requires_grad=True), []

    def named(name):
        return lib.autograd.graph.saved_tensors_hooks(lambda t: seen.append(name) or t.detach(), same)

    with named("outer"):
        with pytest.raises(ZeroDivisionError), named("inner"):
            x.sin().sum().item() / 0
        thread = threading.Thread(target=x.sin)
        thread.start()
        thread.join()
        y = x.sin()
        with lib.no_grad():
            x.sin()
    x.sin()
    assert seen == ["inner", "outer"]
    assert y.grad_fn._saved_self.tolist() == [1, 1]


@on_both
def test_a_packed_tensor_is_not_checked_for_writes_but_is_freed(lib):
    x = lib.zeros(1, requires_grad=True)
    with lib.autograd.graph.saved_tensors_hooks(lambda t: t.clone(), same):
        y = x.exp()
        y.mul_(y)
    y.backward()
    assert x.grad.item() == 2
    with pytest.raises(RuntimeError, match="second time"):
        y.backward()


@on_both
@pytest.mark.parametrize(
    ("pack", "unpack", "error", "words"),
    [
        (same, lambda t: 3, TypeError, "unpack_hook expected to be a Tensor but got result of type int"),
        (lambda t: t.add_(1), same, RuntimeError, "pack hook is modifying its input in place"),
        (1, 2, TypeError, "(?i)callable"),
    ],
)
def test_bad_hooks(lib, pack, unpack, error, words):
    x = lib.ones(1, requires_grad=True) * 1
    with pytest.raises(error, match=words), lib.autograd.graph.saved_tensors_hooks(pack, unpack):
        x.sin().backward()


def test_save_on_cpu_leaves_nothing_on_the_device():
    x = edugrad.rand(64, 64, device=DEVICE, requires_grad=True)
    (expected,) = edugrad.autograd.grad(x.sin().exp().tanh().sum(), x)
    before = edugrad.cuda.memory_allocated(DEVICE)
    with edugrad.autograd.graph.save_on_cpu(pin_memory=True):
        loss = x.sin().exp().tanh().sum()
    assert edugrad.cuda.memory_allocated(DEVICE) - before <= 512
    loss.backward()
    assert x.grad.equal(expected)


@on_both
def test_post_accumulate_hooks(lib):
    w, seen = lib.ones(1, requires_grad=True), []
    handle = w.register_post_accumulate_grad_hook(lambda p: seen.append((p is w, p.grad.item())))
    w.register_hook(lambda grad: grad * 10)
    for _ in range(2):
        (w + 2 * w).backward()
    lib.autograd.grad(w * 2, w)
    copy.deepcopy(w).backward()
    handle.remove()
    w.backward()
    assert seen == [(True, 30), (True, 60)]
    w.register_post_accumulate_grad_hook(lambda p: p.grad)
    with pytest.raises(RuntimeError, match="should return None"):
        w.backward()
    for tensor, words in [(w * 2, "non-leaf"), (lib.ones(1), "doesn't require gradient")]:
        with pytest.raises(RuntimeError, match=words):
            tensor.register_post_accumulate_grad_hook(print)
