"""What an operator is, and its few families."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

import numpy as np

from edugrad import backend, dtypes, halves
from edugrad.autograd.graph import Grads, OpNode
from edugrad.backend import Array
from edugrad.ops.saved_names import saved_attributes

if TYPE_CHECKING:
    from edugrad._tensor import Tensor

Number: TypeAlias = bool | int | float
Operand: TypeAlias = "Tensor | Number"


class Needs(list[tuple[int, ...]]):
    """The inputs that each gradient needs, by their names in `forward`.

    `Needs(a=["b"])` says that the gradient of `a` needs `b`, and that no other gradient needs an input.
    Once it is in its class, it holds the same by position: here `[(1,)]`.
    """

    def __init__(self, **by_name: list[str]) -> None:
        self.by_name = by_name

    def __set_name__(self, op: type[Op], attribute: str) -> None:
        names = op.input_names()
        for name, needed in self.by_name.items():
            if not isinstance(needed, list | tuple):
                raise TypeError(f'Needs takes a list of names, as in {name}=["{names[0]}"], not {needed!r}')
            if unknown := [each for each in (name, *needed) if each not in names]:
                raise TypeError(f"{op.__name__} has no input {unknown[0]!r}. It has {', '.join(names)}")
        last = max(map(names.index, self.by_name), default=-1)
        self[:] = [tuple(map(names.index, self.by_name.get(name, ()))) for name in names[: last + 1]]

    def __repr__(self) -> str:
        return f"Needs({', '.join(f'{name}={needed}' for name, needed in self.by_name.items())})"


class Op:
    """`forward` computes on arrays. `backward` turns the output's gradient into one for each input.

    `backward` is written with tensor operators, so it can be differentiated in its turn.
    Both receive the keyword options that were given to `dispatch.call`.
    """

    forward: ClassVar[Callable[..., Any]]
    backward: ClassVar[Callable[..., Any]]
    forward_in_place: ClassVar[Callable[..., Any] | None] = None  # writes into its first array

    needs: ClassVar[Sequence[Sequence[int]]] = ()  # see `Needs`
    needs_output: ClassVar[bool] = False
    differentiable_inputs: ClassVar[int | None] = None  # later inputs are indices or masks: always saved

    broadcasts: ClassVar[bool] = False
    memory_order: ClassVar[Literal["C", "K"]] = "C"  # the result is contiguous, or keeps its inputs' order
    may_overlap: ClassVar[bool] = False  # may write to an expanded tensor
    only_moves: ClassVar[bool] = False  # does no arithmetic, so its kernel can take halves as they are
    is_view: ClassVar[bool] = False
    tracks_base: ClassVar[bool] = True

    node_name: ClassVar[str]  # set it where PyTorch's is not the class's name and "Backward0"
    node_type: ClassVar[type[OpNode]]
    name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        node_name = vars(cls).get("node_name", f"{cls.__name__}Backward0")
        cls.node_type = type(node_name, (OpNode,), {"op": cls, **saved_attributes(node_name, cls)})
        cls.name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", node_name.partition("Backward")[0]).lower()

    @classmethod
    def promote(cls, arrays: list[Array]) -> list[Array]:
        return arrays if cls.only_moves else halves.widened(cls, arrays)

    @classmethod
    def sparse_forward(cls, *arrays: Array, **options: Any) -> Array:
        raise NotImplementedError(
            f"Could not run '{cls.name}' with arguments from the 'SparseCPU' backend: "
            "edugrad has no sparse kernel for it. Call to_dense() first"
        )

    @classmethod
    def input_names(cls) -> list[str]:
        """What `forward` calls its parameters."""
        kernel: Any = cls.forward_in_place if issubclass(cls, Overwrite) else cls.forward
        parameters = inspect.signature(kernel).parameters.values()
        return [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]

    @classmethod
    def input_name(cls, index: int) -> str:
        names = cls.input_names()
        return names[index] if index < len(names) else f"input {index}"


def promoted(arrays: list[Array], to_float: bool = False) -> list[Array]:
    """A cast makes a new array, and it must be made on the operands' device."""
    if type(arrays[0]) is np.ndarray:
        return dtypes.promote(arrays, to_float)
    with backend.selected(backend.common_device(arrays)):
        return dtypes.promote(arrays, to_float)


class Pointwise(Op):
    """Works element by element, on operands that are broadcast and promoted to one dtype."""

    broadcasts = True
    memory_order = "K"

    @classmethod
    def promote(cls, arrays: list[Array]) -> list[Array]:
        common = promoted(arrays)
        return common if cls.only_moves else halves.widened(cls, common, arrays)


class FloatPointwise(Pointwise):
    """Gives a float even for integers, as `1 / 2` and `exp(1)` do."""

    @classmethod
    def promote(cls, arrays: list[Array]) -> list[Array]:
        return halves.widened(cls, promoted(arrays, to_float=True), arrays)


class ViewOp(Op):
    """Moves no data: `forward` takes a `Geometry` and returns another."""

    is_view = True


class Overwrite(Op):
    """Replaces some elements. It defines `forward_in_place`, and the out-of-place form works on a copy."""

    only_moves = True

    @classmethod
    def forward(cls, target: Array, *others: Array, **options: Any) -> Array:
        assert cls.forward_in_place is not None
        result = target.copy(order=cls.memory_order)
        cls.forward_in_place(result, *others, **options)
        return result


def zero_gradient(node: OpNode, grad: Tensor, **options: Any) -> Grads:
    """The backward rule of an operator whose result is flat in its inputs, or ignores them."""
    return (grad.new_zeros(grad.shape),) * len(node.next_functions)
