"""What PyTorch's samples leave out: the names of nodes, odd values, other dtypes, and mistakes."""

import math
import pickle
import tracemalloc

import pytest
import torch

import edugrad
from edugrad.ops.linalg import lengths
from tests.helpers.cupy_calls import held_to_cupy
from tests.helpers.devices import DEVICE
from tests.helpers.oracle import assert_same, assert_same_gradients, seed, tensors_in

pytestmark = pytest.mark.filterwarnings("ignore:Using .*cross")

# These have PyTorch's grad_fn too.
NAMED = """
a.log2(); a.log10(); a.expm1(); a.tan(); a.asin(); a.acos(); a.atan(); a.atan2(b); a.sinh(); a.cosh(); a.asinh()
(a + 1).acosh(); a.atanh(); a.nan_to_num(); a.clone().log2_(); a.clone().tan_(); a.clone().atan2_(b)
a.clone().nan_to_num_(); a.clone().cumprod_(0); a.median(); a.median(1); a.cumprod(0); a.diff(); a.masked_select(m)
a.take_along_dim(i[None], 1); t.movedim(0, 2); a.tile(2); a.trace(); a.unfold(0, 2, 1); a.clone().fill_diagonal_(1)
lib.hstack([a, b]); lib.vstack([v, v]); lib.cdist(a, b); lib.cdist(a.tile(9, 1), b); lib.cross(v, b[0]); a.det()
a.inverse(); L.solve(a, v); L.norm(a); L.norm(a, 2); L.norm(a, "nuc"); L.svdvals(a); L.eigvalsh(p); L.qr(a)
L.cholesky(p); L.slogdet(a); p.logdet()
"""  # noqa: E501
OTHERS = """
i.atan2(i); m.tan(); i.int().log2(); i.nan_to_num(); odd.nan_to_num(); odd.double().nan_to_num(1, 2, -3); odd.asin()
(a * 0).atan2(b * 0); a.atan2(T(2.0)); T(2.0, device="cpu").atan2(a); a.atan2(2); i.clone().tan_(); odd.log10()
odd.median(); odd.median(0); i.median(); (i * 0).median(0); m.median(); v[:0].median(); a[:0].median(0); a.round().median()
odd.repeat(2).unique(return_counts=True); m.unique(return_inverse=True); a.unique().sum().backward(); i[:0].unique()
i.view(2, 2).T.unique(dim=1, return_inverse=True); s.detach().unique(return_inverse=True); i.unique(dim=1)
i.bincount(i); i.bincount(i.float()); i.byte().bincount(minlength=5); v.bincount(); (-i).bincount(); i.bincount(v)
i[:3].bincount(v).sum().backward(); i.bincount(minlength=-1); m.bincount(); i.view(2, 2).bincount(); i[:0].bincount()
a.histc(4); i.histc(); a.histc(3, 2, 1); odd.histc(2); odd.histc(2, 0, 2); a.histc(0); v[:0].histc(2); (v * 0).histc(4)
lib.arange(11.0, device=a.device).div(10).histc(10, 0, 1); odd.count_nonzero(); a.count_nonzero(()); m.cumprod(0)
(a * m).flatten().cumprod(0); i.int().cumprod_(0); m.diff(); s.diff(); a.diff(-1); a.diff(5); i.byte().diff()
a.diff(prepend=v); i.diff(append=v); a.masked_select(i[:3]); v.masked_select(a > 0.3); a.masked_select(m[:2])
a.take_along_dim(i, 1); a.take_along_dim(-i[None], 1); a.take_along_dim(-i); a.take_along_dim(i[None].int(), 1)
s.movedim(0, 0); t.movedim((0, 0), (1, 2)); t.movedim((0, 1), (1,)); t.movedim(3, 0); a.tile(2, 1, 2); v.trace()
i.view(2, 2).int().trace(); m[None].trace(); a.unfold(0, 4, 1); a.unfold(0, 1, 0); a.unfold(0, -1, 1)
a.T.unfold(0, 2, 2).stride(); v.clone().fill_diagonal_(1); t.clone().fill_diagonal_(1); a.fill_diagonal_(1)
a.new_zeros(7, 2).fill_diagonal_(1, wrap=True); a.new_zeros(7, 2).fill_diagonal_(1); a.new_zeros(2, 2, 2).fill_diagonal_(3)
a.new_zeros(2, 3).T.fill_diagonal_(T(9)); i.view(2, 2).fill_diagonal_(2.5); a.new_zeros(2, 2).fill_diagonal_(1)._version
lib.hstack([]); lib.hstack([s, i]); lib.vstack([v, i]); lib.vstack(a); lib.logspace(0, 2.5, 3, dtype=lib.int64)
lib.logspace(0, 3, 4, base=2, requires_grad=True).is_leaf; lib.randint_like(a, low=2, high=5); lib.randint_like(a.T, 9)
lib.randint_like(i, T(5)); lib.randint_like(m, 5); lib.randint_like(m, 2); lib.randint_like(i, 3, 3); lib.randint_like(i)
lib.cdist(a, a); lib.cdist(a, a, 1); lib.cdist(a, a, 0.5); lib.cdist(v, v); lib.cdist(a, b[:, :2]); lib.cdist(a, b, -1)
lib.cdist(i[None], i[None]); lib.cdist(a, b.double()); lib.cdist(a, b, 2, "x"); lib.cross(a, b); lib.cross(i, i)
L.cross(a, v); L.cross(t, t, dim=0); L.cross(v, v.double()); L.cross(i[:3], i[1:]); L.inv(a * 0); L.inv(t[:, :2])
L.inv(v); L.inv(i.view(2, 2)); L.inv(a * math.nan); L.det(a[:2]); L.det(a * m); L.det(lib.stack([a * m, a, a * 0]))
L.solve(a * 0, v); L.solve(a, i.float()); L.solve(a, v.double()); L.solve(t, a[:2]); L.solve(a, v, left=False)
L.solve(a, t, left=False); L.solve(t, t.tile(2, 1, 1)); L.cholesky(-p); L.cholesky(p * math.nan); L.svd(a * math.nan)
L.svdvals(a * 0 + lib.eye(3, device=a.device)).sum(); L.eigvalsh(a * 0).sum(); L.eigvalsh(a, "U"); L.eigh(a, "x")
L.norm(t, 2); L.norm(a, 3); L.norm(v, "fro"); L.norm(a, "x"); L.norm(t, dim=(0, 1, 2)); L.norm(i); L.norm(a, axis=1)
L.matrix_norm(a, dim=(0, 0)); L.vector_norm(a.double(), dtype=lib.float32); L.qr(a, "x"); (-p).logdet()
i.view(2, 2).matrix_power(5); i.view(2, 2).matrix_power(-1); p.matrix_power(-3); a.matrix_power(0); v.matrix_power(2)
a.svd().S; L.svd(t[:, :2], False).Vh.abs(); L.svd(a[:, :2]).U[:, :2].abs(); L.matrix_norm(t, -1); L.vector_norm(t, 3, 1)
L.qr(a, "r")[1].sum().backward(); L.qr(a[:, :2], "complete")[1].sum().backward(); L.slogdet(a.detach() * 0)
"""  # noqa: E501


def cases(text):
    return [case for line in text.strip().splitlines() for case in line.split("; ")]


def run(lib, expression, device):
    """The inputs, and the result or the built-in kind of error."""
    seed(lib, 0)
    shapes = {"a": (3, 3), "b": (3, 3), "v": (3,), "t": (2, 3, 3), "s": ()}
    inputs = {name: (lib.rand(shape) / 2 + 0.1).to(device).requires_grad_() for name, shape in shapes.items()}

    def tensor(data, device=device):
        return lib.tensor(data, device=device)

    scope = {"lib": lib, "L": lib.linalg, "T": tensor, "math": math, **inputs}
    scope |= {"i": tensor([0, 2, 2, 1]), "m": tensor([True, False, True])}
    scope["odd"] = tensor([1, math.nan, -math.inf, 0, math.inf])
    scope["p"] = inputs["a"] @ inputs["a"].T + lib.eye(3, device=device)
    try:
        return inputs, eval(expression, scope)
    except lib.linalg.LinAlgError:
        return inputs, "LinAlgError"
    except (RuntimeError, TypeError, ValueError, IndexError) as error:
        return inputs, type(error)


@pytest.mark.parametrize("device", ["cpu", DEVICE])
@pytest.mark.parametrize("expression", cases(NAMED) + cases(OTHERS))
def test_as_in_pytorch(expression, device):
    their_inputs, expected = run(torch, expression, "cpu")
    with held_to_cupy():
        our_inputs, got = run(edugrad, expression, device)
        assert_same(got, expected, rtol=1e-3, atol=1e-4)
        assert_same_gradients(got, our_inputs, expected, their_inputs, rtol=1e-3, atol=1e-3)
    if expression in cases(NAMED):
        ours, theirs = (tensors_in(each)[0].grad_fn for each in (got, expected))
        assert type(ours).__name__ == type(theirs).__name__


@pytest.mark.parametrize("shape", [(5, 3), (2, 3, 5), (0, 3)])
def test_the_factors_multiply_to_the_matrix_whatever_their_signs(shape):
    a = edugrad.randn(shape, generator=edugrad.Generator())
    U, S, Vh = edugrad.linalg.svd(a)
    k = S.shape[-1]
    assert edugrad.allclose(U[..., :k] * S.unsqueeze(-2) @ Vh[..., :k, :], a, atol=1e-5)
    for square in (U, Vh):
        assert edugrad.allclose(square @ square.mT, edugrad.eye(square.shape[-1]), atol=1e-5)


def test_a_small_determinant_is_a_whole_number():
    matrices = edugrad.tensor([[[1, 2], [3, 4]], [[1, -1], [2, 3]]], dtype=edugrad.float64)
    assert matrices.det().tolist() == [-2, 5]


def test_named_results_print_as_pytorchs_and_can_be_pickled():
    for name in ("svd", "slogdet", "qr", "eigh"):
        ours, theirs = (getattr(lib.linalg, name)(lib.tensor([[2.0]])) for lib in (edugrad, torch))
        assert repr(ours) == repr(theirs).replace("torch", "edugrad")
        assert repr(pickle.loads(pickle.dumps(ours))) == repr(ours)


def test_a_factorization_can_be_traced():
    graph = edugrad.trace_graph(lambda a: edugrad.linalg.qr(a).R.abs(), edugrad.eye(2))
    assert graph(edugrad.eye(2) * 3).tolist() == [[3, 0], [0, 3]]


def test_cdist_holds_a_few_rows_of_differences_at_a_time(monkeypatch):
    monkeypatch.setattr(lengths, "_MOST_DIFFERENCES", 7 * 100 * 200)
    theirs = [
        torch.rand(100, 200, generator=torch.Generator().manual_seed(n), requires_grad=True) for n in (0, 1)
    ]
    ours = [edugrad.tensor(each.detach().numpy(), requires_grad=True) for each in theirs]
    tracemalloc.start()
    distances = edugrad.cdist(*ours, p=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * 100 * 200 * 4 / 2
    assert_same(distances, expected := torch.cdist(*theirs, p=1))
    assert_same_gradients(distances, ours, expected, theirs, atol=1e-3)
