"""The pictures of floats say what the formats really do."""

import struct
from xml.etree import ElementTree

import pytest
import torch

import edugrad
from edugrad import viz

both = pytest.mark.parametrize("lib", [edugrad, torch])


def rows(picture):
    return picture.text.splitlines()[1:]


def test_a_number_in_three_formats():
    assert rows(viz.bits(-6.5)) == [
        "float32  1 10000001 10100000000000000000000: -(1 + 5242880/8388608) × 2^2 = -6.5",
        "float16  1 10001 1010000000: -(1 + 640/1024) × 2^2 = -6.5",
        "bfloat16 1 10000001 1010000: -(1 + 80/128) × 2^2 = -6.5",
    ]
    assert rows(viz.bits(1e5))[1].endswith("0 11111 0000000000: inf, since 100000 is too large")
    assert rows(viz.bits(1e-9))[1].endswith(": 0, since 1e-09 is too small")
    assert rows(viz.bits(2**-24))[1].endswith("(0 + 1/1024) × 2^-14 = 5.960464478e-08, subnormal")


@both
@pytest.mark.parametrize(("name", "code"), [("float16", "e"), ("float32", "f"), ("float64", "d")])
def test_a_tensor_has_the_bits_that_python_packs(lib, name, code):
    values = [0.1, -0.0, 3e-7, float("-inf")]
    x = lib.tensor(values, dtype=getattr(lib, name), requires_grad=True).view(2, 2)
    drawn = ["".join(row.partition(":")[0].split()[1:]) for row in rows(viz.bits(x))]
    assert drawn == ["".join(f"{byte:08b}" for byte in struct.pack(f">{code}", each)) for each in values]


@both
def test_the_shares_that_a_format_loses(lib):
    x = lib.tensor([2.0**-25, -1e-30, 1.1 * 2**-25, 65519, -65520, 0, float("nan"), 1, 1, 1])
    assert rows(viz.ranges({"x": x, "fine": x[7:].bfloat16(), "none": x[:0]})) == [
        "x: 20% become 0, 10% overflow, 10% are 0 already, 10% are inf or NaN already",
        "fine: all in range",
        "none: empty",
    ]
    assert rows(viz.ranges(x[:5], lib.bfloat16)) == ["tensor: all in range"]


def test_any_size_fits_and_labels_stay_text():
    x = edugrad.tensor([5e-324, 1.7e308], dtype=edugrad.float64, device="sim")
    svg = ElementTree.fromstring(viz.ranges({"<b>&": x}, title="<i>").svg)
    assert int(svg.get("width")) < 900 and "<b>&" in "".join(svg.itertext())


@pytest.mark.parametrize(
    ("draw", "error", "words"),
    [
        (lambda: viz.bits(edugrad.ones(13)), ValueError, "12 floats, not 13"),
        (lambda: viz.bits(edugrad.arange(2)), TypeError, "not int64"),
        (lambda: viz.bits("1"), TypeError, "not str"),
        (lambda: viz.ranges({"w": None}), TypeError, "has backward"),
        (lambda: viz.ranges(edugrad.ones(1), "int8"), ValueError, "not with int8"),
        (lambda: viz.ranges(dict.fromkeys(range(13), edugrad.ones(1))), ValueError, "at most 12"),
    ],
)
def test_bad_input(draw, error, words):
    with pytest.raises(error, match=words):
        draw()
