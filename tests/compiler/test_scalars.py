"""The functions that compiled loops inline are as good as NumPy's."""

import numpy as np
import pytest

import edugrad
from edugrad.compiler import jit

pytest.importorskip("numba")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exp_and_tanh_keep_their_digits_and_their_special_cases(dtype):
    sizes = [*np.geomspace(1e-45, 3e38, 600), *np.linspace(0, 110, 1400), 0, np.inf, np.nan, 88.72, 88.73]
    x = np.array([*sizes, *np.negative(sizes)], dtype)
    results = jit(lambda x: (x.exp(), x.tanh(), x.relu()), backend="numba")(edugrad.from_numpy(x))
    for got, exact in zip(results, (np.exp, np.tanh, lambda x: np.maximum(x, 0))):
        with np.errstate(all="ignore"):
            expected = exact(x.astype(np.float64)).astype(dtype)
        limits = np.finfo(dtype)
        np.testing.assert_allclose(got.numpy(), expected, 3 * limits.eps, limits.smallest_subnormal)
    assert np.array_equal(np.signbit(results[1].numpy())[x == x], np.signbit(x)[x == x])


def test_reductions_see_nan_and_long_sums_stay_accurate():
    f = jit(lambda x: (x.softmax(1), (x + 0.1).sum(), (x + 0.1).sum(0)), backend="numba")
    x = edugrad.zeros(20_000, 40)
    _, total, columns = f(x)
    assert total.item() == pytest.approx(80_000, rel=1e-6) and columns[0].item() == pytest.approx(
        2000, rel=1e-6
    )
    x[1, 17] = edugrad.nan
    assert f(x)[0][:3].isnan().sum(1).tolist() == [0, 40, 0]


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [edugrad.uint8, edugrad.int8, edugrad.int32, edugrad.int64, edugrad.bool])
def test_integers_wrap_as_they_do_in_numpy(dtype):
    def f(a, b):
        c = a * b + a
        return (
            c,
            ~c ^ b,
            c / b,
            c.maximum(a),
            c > b,
            c.sum(0),
            c.any(),
            c.byte(),
            c.masked_fill(a == b, 1),
            c**2,
        )

    a, b = (edugrad.tensor(values).to(dtype) for values in ([0, 1, 127, -128, 200], [0, 255, 127, -1, 3]))
    for got, expected in zip(jit(f, backend="numba")(a, b), f(a, b), strict=True):
        np.testing.assert_array_equal(got.numpy(), expected.numpy(), strict=True)
