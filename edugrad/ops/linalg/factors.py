"""Operators with several results, such as a matrix's factors. The results share one node."""

from __future__ import annotations

from collections import namedtuple
from time import perf_counter
from typing import TYPE_CHECKING, Any, ClassVar

from edugrad import backend
from edugrad.autograd.graph import OpNode
from edugrad.autograd.saved import SavedOutput, packing
from edugrad.dispatch import make_node, prepare, should_record, wrap
from edugrad.errors import quiet
from edugrad.modes import modes
from edugrad.observers import OperatorCall, notify
from edugrad.ops.op import Op

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class FactorsNode(OpNode):
    _factors: tuple[SavedOutput, ...] = ()

    @property
    def saved_factors(self) -> list[Tensor]:
        return [factor.unpack(self) for factor in self._factors]

    def release(self) -> None:
        self._inputs, self._factors, self._freed = {}, (), True

    def saved_values(self) -> dict[str, Any]:
        names = getattr(self.op, "result_names", None) or [f"out {i}" for i in range(len(self._factors))]
        inputs = {name: x for name, x in super().saved_values().items() if type(x) is not int}  # 0 means none
        return inputs | {name: factor.value for name, factor in zip(names, self._factors)}


class Factorization(Op):
    """`forward` returns several arrays. `backward` gets a gradient for each, or None if it was not used."""

    saves: ClassVar[int | None] = None  # how many of the results the node keeps, if not all
    result_names: ClassVar[tuple[str, ...]] = ()  # for pictures, which otherwise number them

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.node_type = type(cls.node_type.__name__, (FactorsNode, cls.node_type), {})


def factorize(op: type[Factorization], A: Tensor, *others: Any, **options: Any) -> tuple[Tensor, ...]:
    """`dispatch.call`, for a Factorization."""
    started = perf_counter()
    inputs = (A, *others)
    if A.is_sparse:
        op.sparse_forward()
    with backend.selected(A.device):
        arrays = quiet().run(op.forward, *prepare(op, inputs), **options)
    factors = tuple(wrap(backend.as_array(array, op.memory_order)) for array in arrays)
    if should_record(op, inputs):
        node = make_node(op, inputs, options)
        assert isinstance(node, FactorsNode)
        node.output_specs = [factor._spec for factor in factors]
        for output_nr, factor in enumerate(factors):
            factor._set_history(node, output_nr)
        node.save_output(factors[0])  # which is where hooks pack the inputs
        node._factors = tuple(map(packing.output, factors[: op.saves]))
    if modes.observers:
        notify("operator_called", OperatorCall(op, inputs, options, factors, perf_counter() - started))
    return factors


def return_type(name: str, fields: str, module: str) -> Any:
    """A named tuple that prints as PyTorch's do. To be pickled, it must have this name in that module."""

    def show(self: Any) -> str:
        lines = ",\n".join(f"{field}={value!r}" for field, value in self._asdict().items())
        return f"edugrad.return_types.{name.removesuffix('_result')}(\n{lines})"

    return type(name, (namedtuple(name, fields),), {"__repr__": show, "__module__": module})
