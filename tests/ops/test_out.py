"""`out=`: which functions take it, and what they do with it, are found by asking PyTorch."""

import functools
import warnings

import pytest
import torch

import edugrad
from tests.helpers.devices import DEVICE
from tests.helpers.oracle import assert_same, seed, tensors_in

# Arguments, and the functions to call with them. `a` and `b` are floats, `i` indices, and `p` is symmetric.
TABLE = {
    "a": """
        neg abs exp log sqrt sin cos tanh sigmoid relu relu_ square reciprocal rsqrt floor ceil round sign
        log1p erf log2 log10 expm1 nan_to_num tan asin arcsin acos arccos atan arctan sinh cosh asinh acosh
        atanh logical_not isnan isinf isfinite any all var std norm max min amax amin argmax argmin sort
        argsort median unique histc count_nonzero diff flatten squeeze t unbind tril triu diagonal diag
        nonzero trace clone bernoulli numel detach is_floating_point zeros_like ones_like empty_like rand_like
        randn_like as_tensor broadcast_tensors svd linalg.norm linalg.vector_norm linalg.matrix_norm
        linalg.svdvals linalg.qr linalg.svd sum mean prod normal nn.functional.normalize nn.functional.gelu
        nn.functional.softplus nn.functional.logsigmoid
    """,
    "a, b": """
        add sub mul div pow floor_divide remainder atan2 arctan2 eq ne lt le gt ge logical_and logical_or
        logical_xor isclose allclose equal maximum minimum max min cdist linalg.cross normal
    """,
    "a, 1": """
        add mul pow eq clamp clip sum mean prod cumsum cumprod var std norm any all log_softmax softmax
        logsumexp max min amax argmax median topk unsqueeze split chunk roll repeat_interleave multinomial
        full_like randint_like
    """,
    "i, 1": "add div sum prod cumsum cumprod max",
    "i": "bitwise_not exp abs sign neg floor square nan_to_num",
    "i, i": "bitwise_and bitwise_or bitwise_xor",
    "i[0]": "bincount nn.functional.one_hot",
    "a, stable=True": "argsort sort",
    "a, b, b": "addcmul addcdiv lerp nn.functional.scaled_dot_product_attention",
    "a, b, 1": "cross",
    "a > 0.5, a, b": "where",
    "a, a > 0.5": "masked_select",
    "a, a > 0.5, 0": "masked_fill",
    "a, p": "mm matmul linalg.matmul",
    "a[None], p[None]": "bmm matmul",
    "a, p, b[0]": "nn.functional.linear",
    "a[None], 1": "nn.functional.avg_pool2d",
    "a, b[0]": "mv matmul",
    "a[0], b[0]": "dot outer matmul",
    "a, b, p": "addmm",
    "p": """
        det slogdet logdet inverse linalg.det linalg.slogdet linalg.inv linalg.eigh linalg.eigvalsh
        linalg.cholesky
    """,
    "p, 3": "matrix_power linalg.matrix_power",
    "p, a[0]": "linalg.solve",
    "a, (1, 0)": "permute flip tile",
    "a, (2, 3)": "reshape broadcast_to",
    "a, 0, 1": "transpose select movedim moveaxis swapaxes",
    "a, 1, (3, 1)": "unflatten",
    "a, 0, 0, 1": "narrow",
    "a, (2,), (1,)": "as_strided",
    "a, 1, i": "gather",
    "a, 1, i, b": "scatter scatter_add",
    "a, 1, i[0]": "index_select",
    "a, 1, i[0], b": "index_add",
    "a, i, 1": "take_along_dim",
    "[a, b]": "cat concat concatenate stack hstack vstack column_stack",
    "[a[0], b[0]], indexing='ij'": "meshgrid",
    "'ij->j', a": "einsum",
    "3": "zeros ones empty eye arange rand randn randperm tensor",
    "(2, 3), 7": "full",
    "0, 1, 4": "linspace logspace",
    "0.0, 1.0, (4,)": "normal",
    "5, (4,)": "randint",
    "a.detach().cpu().numpy()": "from_numpy",
    "i[:1], a[0], (3,)": "sparse_coo_tensor",
    "b": """
        trunc fix frac deg2rad rad2deg exp2 is_complex argwhere flipud fliplr rot90 diag_embed var_mean
        std_mean nansum nanmean absolute negative ravel
    """,
    "b, 2": "clamp_min clamp_max tensor_split histogram",
    "b, a": """
        tensordot inner dist isin subtract multiply divide true_divide greater greater_equal less less_equal
        not_equal cosine_similarity
    """,
    "a[None], b[None], p[None]": "baddbmm",
    "p[2], a[0]": "searchsorted",
    "a, p[2]": "bucketize",
    "a, i": "take",
    "a, 1, i[0], 2": "index_fill",
    "2, 3": "tril_indices triu_indices",
}  # fmt: skip
CALLS = [(name, arguments) for arguments, names in TABLE.items() for name in names.split()]


def caller(lib, name, arguments, device="cpu", requires_grad=False):
    def floats(rows):
        return lib.tensor(rows, device=device, requires_grad=requires_grad)

    scope = {
        "f": functools.reduce(getattr, name.split("."), lib),
        "a": floats([[0.25, 0.75, 0.5], [0.625, 0.125, 0.875]]),
        "b": floats([[0.5, 0.375, 0.75], [0.25, 0.875, 0.125]]),
        "p": floats([[4.0, 1, 0], [1, 3, 1], [0, 1, 2]]),
        "i": lib.tensor([[2, 0, 1], [1, 2, 0]], device=device),
    }
    seed(lib, 0)
    return lambda **keywords: eval(f"f({arguments}, **keywords)", scope | {"keywords": keywords})


def outcome(lib, name, arguments, make_out, **settings):
    """The kind of error, or else whether it warned and the tensors that it wrote to."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        usual = caller(lib, name, arguments, settings.get("device", "cpu"))()
        targets = [make_out(each) for each in tensors_in(usual)] or [lib.empty(0)]
        try:
            returned = caller(lib, name, arguments, **settings)(
                out=targets[0] if len(targets) == 1 else tuple(targets)
            )
        except (RuntimeError, TypeError) as error:
            return type(error)
    assert [id(each) for each in tensors_in(returned)] == [id(each) for each in targets]
    assert getattr(returned, "_fields", None) == getattr(usual, "_fields", None)
    return any("resized" in str(each.message) for each in caught), targets


def library_of(x):
    return torch if torch.is_tensor(x) else edugrad


def alike(x):
    return library_of(x).ones(x.shape, dtype=x.dtype, device=x.device)


def of_dtype(name):
    return lambda x: x.new_ones(x.shape, dtype=getattr(library_of(x), name))


@functools.cache
def calls_with_out():
    return [call for call in CALLS if outcome(torch, *call, alike) is not TypeError]


OUTS = {"alike": alike, "empty": lambda x: x.new_ones(0), "another shape": lambda x: x.new_ones(7)}
OUTS |= {name: of_dtype(name) for name in ("float64", "float32", "int32", "bool")}
# The values are unspecified, or their signs are.
ANY_VALUES = {"empty", "svd", "linalg.svd", "linalg.eigh"}


def disagreement(name, arguments, make_out, requires_grad=False, device="cpu"):
    theirs = outcome(torch, name, arguments, make_out, requires_grad=requires_grad)
    ours = outcome(edugrad, name, arguments, make_out, requires_grad=requires_grad, device=device)
    if theirs is NotImplementedError:  # PyTorch has no kernel for the dtype, with or without out=
        return None
    if isinstance(theirs, type) or isinstance(ours, type):
        return None if ours is theirs else (ours, theirs)
    try:
        assert_same(ours, theirs, values=name not in ANY_VALUES)
        assert [x.requires_grad for x in ours[1]] == [x.requires_grad for x in theirs[1]]
        assert all(x._version == 1 for x in ours[1])
    except AssertionError:
        return ours, theirs
    return None


def disagreements(*args, calls=None, **kwargs):
    found = {call: disagreement(*call, *args, **kwargs) for call in calls or calls_with_out()}
    return {call: what for call, what in found.items() if what}


def test_the_table_has_every_function():
    functions = {name for name, f in vars(edugrad.functional).items() if name[0] != "_" and callable(f)}
    functions |= {f"linalg.{name}" for name in vars(edugrad.linalg) if name[0].islower()}
    assert functions - {name for name, _ in CALLS} == {"Tensor"}


def test_the_same_functions_take_it():
    ours = {call[0] for call in CALLS if outcome(edugrad, *call, alike) is not TypeError}
    assert ours == {name for name, _ in calls_with_out()}
    assert len(ours) > 130


@pytest.mark.parametrize("kind", OUTS)
def test_values_warnings_and_errors_are_pytorchs(kind):
    # With tensors for its mean and deviation, PyTorch's `normal` follows no rule that another function has.
    calls = [(n, a) for n, a in calls_with_out() if kind == "alike" or (n, a[0]) != ("normal", "a")]
    assert disagreements(OUTS[kind], calls=calls) == {}


def test_an_input_that_requires_grad_is_refused_where_pytorch_refuses_it():
    # PyTorch refuses it in argsort, whose result has no gradient, though not in argmax.
    # Its histogram requires grad, and fails at backward. Ours has no history.
    expected = {("argsort", "a, stable=True"), ("histogram", "b, 2")}
    assert disagreements(alike, requires_grad=True).keys() == expected


def test_on_a_device():
    assert disagreements(OUTS["empty"], device=DEVICE).keys() == {("normal", "a")}  # PyTorch refuses that one
    with pytest.raises(RuntimeError, match="to have device"):
        edugrad.neg(edugrad.ones(2, device=DEVICE), out=edugrad.ones(2))
    assert (
        edugrad.rand(2, out=edugrad.empty(0, device=DEVICE)).device == edugrad.ones(1, device=DEVICE).device
    )


PROGRAMS = """
lib.mul(x, x, out=x)
lib.matmul(x, x.T, out=lib.ones(3, 2)[1:])._base
lib.add(x[0], 1, out=x[1]), x, x._version
lib.neg(x[0, :2], out=x[1, :0]), x
lib.add(x.T, 1, out=lib.empty(0)).stride(), lib.add(x, 1, out=lib.empty(3, 2).T).stride()
lib.arange(6, out=x), lib.linspace(0, 1, 6, out=lib.empty(3, 2))
lib.zeros(2, out=lib.empty(0), requires_grad=True).requires_grad
lib.zeros(2, out=lib.empty(0), dtype=lib.float64)
lib.sum(lib.full((2, 2), 0.75), 0, out=lib.ones(2).long())
lib.max(x, 1, out=[lib.empty(0), lib.empty(0).long()]).indices
lib.max(x, 1, out=lib.empty(0))
lib.max(x, 1, out=(lib.empty(0),))
lib.add(x, x, out=(x,))
lib.add(x, x, out=w)
lib.no_grad()(lambda: lib.add(w, w, out=w))().requires_grad
lib.add(x, x, out=lib.empty(3).expand(2, 3))
lib.add(x.view(-1)[1:], 1, out=x.view(-1)[:-1])
lib.add(row := x[0].clone(), x, out=row)
lib.add(x, x, out=lib.inference_mode()(lib.empty)(2, 3))
[loss := (w * x).sum(), lib.neg(x, out=x), loss.backward()]
lib.softmax(w, 1, out=x).sum().backward()
lib.nn.functional.normalize(x, out=x)
"""


@pytest.mark.parametrize("program", PROGRAMS.strip().splitlines())
def test_views_versions_and_mistakes(program):
    def run(lib):
        scope = {"lib": lib, "x": lib.arange(6.0).view(2, 3), "w": lib.ones(2, 3, requires_grad=True)}
        try:
            return eval(program, scope)
        except (RuntimeError, TypeError) as error:
            return isinstance(error, TypeError), "refused"

    assert_same(run(edugrad), run(torch))


def test_a_refusal_leaves_every_out_as_it_was():
    values, indices = edugrad.ones(5), edugrad.ones(5)
    with pytest.raises(RuntimeError, match="to have dtype edugrad.int64"):
        edugrad.sort(edugrad.zeros(2), out=(values, indices))
    assert (values.tolist(), values._version) == ([1] * 5, 0)
