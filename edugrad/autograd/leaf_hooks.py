"""Hooks that run once a leaf's `.grad` is complete, as when an optimizer steps during the backward pass."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from edugrad.hooks import RemovableHandle, add_hook

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class AfterAccumulate(dict[int, Callable[..., Any]]):
    """One leaf's hooks. Its AccumulateGrad calls this."""

    def __call__(self, leaf: Tensor) -> None:
        for hook in list(self.values()):  # a copy, since a hook may remove itself
            returned = hook(leaf)
            if returned is not None and returned is not leaf:
                raise RuntimeError("Tensor post accumulate grad hooks should return None.")


def register_post_accumulate_grad_hook(tensor: Tensor, hook: Callable[[Tensor], None]) -> RemovableHandle:
    """Call `hook(tensor)` each time that a backward pass has added to this leaf's `.grad`."""
    if not tensor.requires_grad:
        raise RuntimeError("cannot register a hook on a tensor that doesn't require gradient")
    if not tensor.is_leaf:
        raise RuntimeError("post accumulate grad hooks cannot be registered on non-leaf tensors")
    if tensor._after_accumulate is None:
        tensor._after_accumulate = AfterAccumulate()
    return add_hook(tensor._after_accumulate, hook)
