"""Each operator with a backward rule gives eager's numbers when compiled, on values that were not traced."""

import pytest

import edugrad
from edugrad.compiler import jit
from tests.ops.test_gradcheck import CASES, function_and_inputs

REFUSED = ("masked_select", "a[mask]", "seeded()", "autograd.grad", "to_sparse")


def results(function, inputs):
    outputs = function(*inputs)
    outputs = [y for y in (outputs if isinstance(outputs, tuple | list) else [outputs]) if y.requires_grad]
    seeds = [edugrad.linspace(1, 2, y.numel(), dtype=y.dtype).view(y.shape) for y in outputs]
    grads = edugrad.autograd.grad(outputs, inputs, seeds, materialize_grads=True)
    return [*outputs, *grads]


@pytest.mark.parametrize("expression", CASES)
def test_operator(expression):
    function, inputs = function_and_inputs(expression)
    compiled = jit(function, backend="python")
    if any(part in expression for part in REFUSED):
        with pytest.raises(RuntimeError, match="jit cannot compile"):
            compiled(*inputs)
        return
    compiled(*inputs)
    others = [(x.detach().flip(-1) * 0.9).requires_grad_() for x in inputs]
    edugrad.testing.assert_close(results(compiled, others), results(function, others), equal_nan=True)
    assert len(compiled.reasons) == 1
