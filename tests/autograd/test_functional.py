"""Whole matrices of derivatives."""

import pytest
import torch

import edugrad
from tests.helpers.oracle import assert_same, tensors_in
from tests.helpers.programs import assert_same_error, identical_printout, run, same_error


@identical_printout
def test_jacobians_of_one_and_of_several_inputs_and_outputs(torch, v, s):
    return (
        torch.autograd.functional.jacobian(lambda a: a * a.sum(), v),
        torch.autograd.functional.jacobian(lambda a, k: (a * k, a.sum()), (v, s)),
        torch.autograd.functional.jacobian(lambda a: v, s),
    )


@identical_printout
def test_hessians_of_one_and_of_several_inputs(torch, v, s):
    return (
        torch.autograd.functional.hessian(lambda a: (a**3).sum(), v),
        torch.autograd.functional.hessian(lambda a, k: (a * a * k).sum(), (v, s)),
        torch.autograd.functional.hessian(lambda a: a.sum(), v),
    )


@same_error("should contain a single element")
def test_a_hessian_of_several_values(torch, v):
    torch.autograd.functional.hessian(lambda a: a * 2, v)


@same_error("Tensor")
def test_a_jacobian_of_a_number(torch, v):
    torch.autograd.functional.jacobian(lambda a: 3.0, v)


@pytest.mark.parametrize("create_graph", [False, True])
def test_products_with_a_vector(create_graph):
    def program(torch, u, v, s):
        products = torch.autograd.functional
        options = {"create_graph": create_graph}

        def pair(a, b):
            return a.sin() * b, a.sum() ** 3, torch.ones(2)

        def cost(a, b):
            return (a**3 * b).sum()

        with torch.no_grad():
            quietly = products.vjp(torch.exp, v, v), products.jvp(torch.exp, v, v)
        results = [
            products.vjp(pair, (u, v), (v, s, v[:2]), **options),
            products.jvp(pair, (u, v), (v, u), **options),
            products.vjp(lambda a, b: a.sum(), (u, v), **options),
            products.jvp(lambda a: a * v, s, **options),
            products.vhp(cost, (u, v), (v, v), **options),
            products.hvp(cost, (u, v), (v, v), **options),
            products.hvp(torch.sum, u, v, **options),
        ]
        if create_graph:
            sum(each.sum() for each in tensors_in([results[1], results[4]]) if each.requires_grad).backward()
        return [quietly, results, u.grad]

    assert_same(run(edugrad, program), run(torch, program))


@pytest.mark.parametrize(
    ("call", "phrase"),
    [
        ("vjp(torch.exp, v)", "The vector v can only be None if"),
        ("jvp(torch.sum, v)", "The vector v can only be None if"),
        ("vjp(torch.exp, v, x)", "v has invalid size"),
        ("jvp(torch.add, (v, v), (v,))", "v is a tuple of invalid length"),
        ("vjp(lambda a, b: a * 2, (v, v), v, strict=True)", "independent of"),
        ("vjp(torch.exp, 1.0, v)", "must be either a Tensor or a tuple of Tensors"),
        ("vhp(torch.exp, v, v)", "should contain a single element"),
    ],
)
def test_a_product_that_makes_no_sense(call, phrase):
    assert_same_error(f"torch.autograd.functional.{call}", phrase)
