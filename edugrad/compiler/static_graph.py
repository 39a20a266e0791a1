"""A static graph: a list of operator calls that can be read, rewritten and run again. `tracing` makes one."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from edugrad import dispatch, inplace
from edugrad._tensor import Tensor
from edugrad.errors import advice
from edugrad.modes import modes, override
from edugrad.ops.linalg.factors import Factorization, factorize
from edugrad.ops.splitting import Split, Unbind

if TYPE_CHECKING:
    from edugrad.ops.op import Op


class Value:
    """Stands for a tensor. It has a name, a shape, a dtype and a device, and no elements."""

    def __init__(self, name: str, example: Tensor) -> None:
        self.name, self.geometry, self.kind = name, example._geometry, kind_of(example)

    def __repr__(self) -> str:
        return self.name


def kind_of(tensor: Tensor) -> str:
    place = "" if tensor.device.type == "cpu" else f" on {tensor.device}"
    return f"{tensor.dtype.name}{list(tensor.shape)}{place}" + (", sparse" if tensor.is_sparse else "")


@dataclass(frozen=True, eq=False)
class Step:
    """One call of an operator. Each input is a Value or a plain number."""

    op: type[Op]
    inputs: tuple[Any, ...]
    options: dict[str, Any]
    outputs: tuple[Value, ...]
    in_place: bool = False
    grad_enabled: bool = True

    @property
    def name(self) -> str:
        """The operator's name, such as `mul`, or `mul_` if it works in place."""
        return f"{self.op.name}_" if self.in_place else self.op.name

    @property
    def has_effect(self) -> bool:
        """Whether it does more than return a result: it writes to a tensor, or draws random numbers."""
        return self.in_place or "generator" in self.options

    @property
    def settings(self) -> list[str]:
        """The options as they are printed, such as `dim=1`."""
        shown = {key: value for key, value in self.options.items() if key != "generator"}
        return [f"{key}={getattr(value, '__name__', value)}" for key, value in shown.items()]

    def run(self, tensors: dict[Value, Tensor]) -> None:
        """Look the inputs up in `tensors`, call the dispatcher, and enter the outputs."""
        inputs = [tensors[x] if isinstance(x, Value) else x for x in self.inputs]
        with override(grad_enabled=modes.grad_enabled and self.grad_enabled):
            if issubclass(self.op, Split | Unbind):
                results = dispatch.call_split(self.op, *inputs, **self.options)
            elif issubclass(self.op, Factorization):
                results = factorize(self.op, *inputs, **self.options)
            else:
                call = inplace.call_in_place if self.in_place else dispatch.call
                results = (call(self.op, *inputs, **self.options),)
        for value, result in zip(self.outputs, results, strict=True):
            check_kind(value, result, f"{self.name} gave")
            tensors[value] = result

    def __repr__(self) -> str:
        arguments = ", ".join([*map(str, self.inputs), *self.settings])
        return f"{', '.join(map(str, self.outputs))} = {self.name}({arguments})"


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Call it as you would the function that was traced. Print it to see its steps."""

    inputs: tuple[Value, ...]
    captured: dict[Value, Tensor]  # tensors that are no input and no result, held by reference
    steps: list[Step]
    outputs: tuple[Value, ...]
    returns_tuple: bool = False
    written: frozenset[Value] = field(default_factory=frozenset)  # the inputs that it changes in place

    def __call__(self, *inputs: Tensor) -> Any:
        tensors = self.captured | self.bind(inputs)
        for step in self.steps:
            step.run(tensors)
        results = tuple(tensors[value] for value in self.outputs)
        return results if self.returns_tuple else results[0]

    def bind(self, inputs: tuple[Tensor, ...]) -> dict[Value, Tensor]:
        """Pair each input with its Value. The steps' options hold sizes and strides, so those must match."""
        if len(inputs) != len(self.inputs) or not all(isinstance(x, Tensor) for x in inputs):
            given = ", ".join(type(x).__name__ for x in inputs)
            raise TypeError(f"This graph takes the tensors {list(self.inputs)}, but got ({given})")
        bound = dict(zip(self.inputs, inputs))
        for value, x in bound.items():
            check_kind(value, x, "the input is")
            if x._geometry != value.geometry:
                if value in self.written:
                    raise RuntimeError(
                        f"This graph writes to {value}, which must lie in its storage as {value.geometry}, "
                        f"but the input has {x._geometry}." + advice("Pass a clone() of it.", 7)
                    )
                bound[value] = x.new_empty_strided(x.shape, value.geometry.strides).copy_(x)
        return bound

    def __repr__(self) -> str:
        rows = [(f"{value} = captured", value.kind) for value in self.captured]
        for step in self.steps:
            kinds = ", ".join(value.kind for value in step.outputs)
            rows.append((repr(step), kinds + (", under no_grad" if not step.grad_enabled else "")))
        width = max((len(text) for text, _ in rows), default=0)
        header = f"graph({', '.join(f'{value}: {value.kind}' for value in self.inputs)}):"
        body = [f"    {text:{width}}  # {kind}" for text, kind in rows]
        return "\n".join([header, *body, f"    return {', '.join(map(str, self.outputs))}"])


def check_kind(value: Value, tensor: Tensor, found: str) -> None:
    if kind_of(tensor) != value.kind:
        raise RuntimeError(
            f"This graph was traced with {value} as {value.kind}, but now {found} {kind_of(tensor)}."
            + advice("A trace holds for one shape: trace again, and write where() for a mask.", 7)
        )
