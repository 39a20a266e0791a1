"""Whole matrices of derivatives, at a backward pass for each row, and their products with a vector."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from edugrad._tensor import Tensor
from edugrad.autograd.entry_points import as_tuple, grad
from edugrad.autograd.grad_mode import enable_grad
from edugrad.errors import refuse_unsupported
from edugrad.ops.joining import stack

Tensors = Sequence[Tensor]


@enable_grad()
def jacobian(
    func: Callable[..., Any],
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """The derivative of each element of `func(*inputs)` with respect to each element of the inputs.

    There is a block for each output and input, shaped like the output and then the input. `vectorize` is a
    hint about speed, and changes nothing here.
    """
    refuse_unsupported("jacobian", strategy=strategy != "reverse-mode")
    points = _points(inputs, create_graph)
    outputs = func(*points)
    blocks = [_blocks(output, points, create_graph, strict) for output in as_tuple(outputs)]
    nested = tuple(tuple(row) if isinstance(inputs, tuple) else row[0] for row in blocks)
    return nested if isinstance(outputs, tuple) else nested[0]


def _points(inputs: Any, create_graph: bool) -> list[Tensor]:
    """Tensors to differentiate by, which leave the caller's own as they are."""
    return [
        x.view_as(x) if create_graph and x.requires_grad else x.detach().requires_grad_()
        for x in _tensors(inputs, "inputs")
    ]


def _tensors(value: Any, role: str) -> tuple[Tensor, ...]:
    tensors = as_tuple(value)
    for each in tensors:
        if not isinstance(each, Tensor):
            raise TypeError(
                f"The {role} must be either a Tensor or a tuple of Tensors, not {type(each).__name__}"
            )
    return tensors


def _blocks(output: Tensor, points: list[Tensor], create_graph: bool, strict: bool) -> list[Tensor]:
    if not isinstance(output, Tensor):
        raise TypeError(
            f"The function must return a Tensor or a tuple of Tensors, not {type(output).__name__}"
        )
    if not output.numel() or not (output.requires_grad or strict):
        return [x.new_zeros(output.shape + x.shape) for x in points]
    rows = [
        grad(element, points, retain_graph=True, create_graph=create_graph, materialize_grads=not strict)
        for element in output.reshape(-1)
    ]
    return [stack(column).view(output.shape + x.shape) for x, column in zip(points, zip(*rows))]


def hessian(
    func: Callable[..., Any],
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    """The Jacobian of the gradient of a scalar function."""
    refuse_unsupported("hessian", outer_jacobian_strategy=outer_jacobian_strategy != "reverse-mode")

    def scalar(*points: Tensor) -> Tensor:
        return _one_element(func(*points), "hessian").reshape(())

    def gradient(*points: Tensor) -> Any:
        return jacobian(
            scalar, points if isinstance(inputs, tuple) else points[0], create_graph=True, strict=strict
        )

    return jacobian(gradient, inputs, create_graph, strict)


def _one_element(output: Any, caller: str) -> Tensor:
    if not isinstance(output, Tensor) or output.numel() != 1:
        raise RuntimeError(
            f"The Tensor returned by the function given to {caller} should contain a single element"
        )
    return output


@enable_grad()
def vjp(
    func: Callable[..., Any], inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """`func(*inputs)`, and `v` times its Jacobian: one backward pass, with `v` shaped like the output."""
    points = _points(inputs, create_graph)
    result = func(*points)
    outputs = _tensors(result, "outputs of the user-provided function")
    product = _pulled_back(outputs, points, _vectors(v, outputs), create_graph, strict)
    return _like(result, outputs, create_graph), _like(inputs, product, create_graph)


@enable_grad()
def jvp(
    func: Callable[..., Any], inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """`func(*inputs)`, and its Jacobian times `v`: how the output moves as the inputs move along `v`."""
    points = _points(inputs, create_graph)
    result = func(*points)
    outputs = _tensors(result, "outputs of the user-provided function")
    product = _pushed_forward(outputs, points, _vectors(v, points), create_graph, strict)
    return _like(result, outputs, create_graph), _like(result, product, create_graph)


def vhp(
    func: Callable[..., Any], inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The value of a scalar function, and `v` times its Hessian, which is never formed."""
    return _hessian_product("vhp", _pulled_back, func, inputs, v, create_graph, strict)


def hvp(
    func: Callable[..., Any], inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The value of a scalar function, and its Hessian times `v`. If it is smooth, `vhp` gives that sooner."""
    return _hessian_product("hvp", _pushed_forward, func, inputs, v, create_graph, strict)


@enable_grad()
def _hessian_product(
    caller: str,
    multiply: Callable[..., Tensors],
    func: Callable[..., Any],
    inputs: Any,
    v: Any,
    create_graph: bool,
    strict: bool,
) -> tuple[Any, Any]:
    points = _points(inputs, create_graph)
    output = _one_element(func(*points), caller)
    gradient = _pulled_back([output], points, _vectors(None, [output]), True, strict)
    product = multiply(gradient, points, _vectors(v, points), create_graph, strict)
    return _like(output, [output], create_graph), _like(inputs, product, create_graph)


def _pulled_back(
    outputs: Tensors, points: Tensors, vectors: Tensors, create_graph: bool, strict: bool
) -> Tensors:
    """Where an output does not depend on a point, the product is zeros, or with `strict` an error."""
    used = [(y, vector) for y, vector in zip(outputs, vectors) if y.requires_grad]
    found: Sequence[Tensor | None] = [None] * len(points)
    if used:
        roots, seeds = zip(*used)
        found = grad(roots, points, seeds, retain_graph=True, create_graph=create_graph, allow_unused=True)
    if strict and (len(used) < len(outputs) or any(each is None for each in found)):
        raise RuntimeError(
            "The output of the user-provided function is independent of an input, "
            "which is not allowed in strict mode. Pass strict=False to get zeros"
        )
    return [x.new_zeros(x.shape) if each is None else each for x, each in zip(points, found)]


def _pushed_forward(
    outputs: Tensors, points: Tensors, vectors: Tensors, create_graph: bool, strict: bool
) -> Tensors:
    """A backward pass is linear in its incoming gradient, so going backward through it transposes it."""
    incoming = [y.new_zeros(y.shape, requires_grad=True) for y in outputs]
    return _pulled_back(
        _pulled_back(outputs, points, incoming, True, strict), incoming, vectors, create_graph, strict
    )


def _vectors(v: Any, models: Tensors) -> Tensors:
    if v is None:
        if len(models) != 1 or models[0].numel() != 1:
            raise RuntimeError("The vector v can only be None if it would have a single element")
        return [models[0].new_ones(models[0].shape)]
    vectors = _tensors(v, "vector v")
    if len(vectors) != len(models):
        raise RuntimeError(f"v is a tuple of invalid length: should be {len(models)} but got {len(vectors)}.")
    for vector, model in zip(vectors, models):
        if vector.shape != model.shape:
            raise RuntimeError(f"v has invalid size: should be {model.shape} but got {vector.shape}.")
    return vectors


def _like(model: Any, tensors: Tensors, create_graph: bool) -> Any:
    """A tuple only if `model` is one, and with no history unless it was asked for."""
    kept = tuple(each if create_graph else each.detach() for each in tensors)
    return kept if isinstance(model, tuple) else kept[0]
