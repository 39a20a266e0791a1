"""Refusing the same writes as PyTorch, where its backward rule holds a tensor that ours can do without.

An operator says what it saves with `needs`. These serve compositions, and tensors that no kernel is given.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from edugrad.autograd.graph import OpNode
from edugrad.autograd.saved import SavedTensor
from edugrad.modes import modes

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


def keep(output: Tensor, /, **tensors: Tensor | None) -> Tensor:
    """Have the node that has just made `output` hold these too, under PyTorch's names. Returns `output`.

    `output` must have new storage, or have just been written to. It may be one of the tensors.
    """
    if (node := maker_of(output)) is not None:
        for name, tensor in tensors.items():
            if tensor is not None:
                is_output = tensor._counter is output._counter  # it holds the node, which must not hold it
                node.keep(name, SavedTensor(tensor.detach() if is_output else tensor))
    return output


def keep_running_statistics(output: Tensor, /, **statistics: Tensor | None) -> Tensor:
    """`keep`, except that a later batch may update them: a layer can run twice before one backward pass."""
    if (node := maker_of(output)) is not None:
        for name, statistic in statistics.items():
            if statistic is not None:
                node.keep(name, SavedStatistic(statistic))
    return output


class SavedStatistic(SavedTensor):
    """The version that it expects moves on with each update by a batch norm."""

    __slots__ = ("other_writes",)

    @property
    def version(self) -> int:
        return int(self.other_writes + self.counter.updates)

    @version.setter
    def version(self, version: int) -> None:
        self.other_writes = version - self.counter.updates


def maker_of(output: Tensor) -> OpNode | None:
    """The node that filled the storage, if it was recorded. A view's own node is lost at the next write."""
    if not modes.grad_enabled:
        return None
    node = (output if output._base is None else output._base)._grad_fn
    node = getattr(node, "inner", node)  # after a write through a view
    return node if isinstance(node, OpNode) else None


def standing_for(original: Tensor, converted: Tensor) -> Tensor:
    """Indices in the form that a kernel takes. A write to the original counts as one to them."""
    if converted is not original:
        converted._counter = original._counter
        vars(converted)["_stands_for"] = getattr(original, "_stands_for", original)
    return converted
