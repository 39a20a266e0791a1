"""The rarer in-place operators. Each computes out of place, and copies the result back."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from edugrad import dtypes
from edugrad.autograd.keeping import maker_of
from edugrad.modes import modes

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


def in_place(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """From `floor`, make `floor_`."""

    def overwrite(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        # The gradient may need the old values, which are about to go.
        result = function(input.clone() if modes.grad_enabled else input, *args, **kwargs)
        if result.shape != input.shape:
            raise RuntimeError(
                f"output with shape {list(input.shape)} "
                f"doesn't match the broadcast shape {list(result.shape)}"
            )
        if not dtypes.can_cast(result.dtype, input.dtype):
            raise RuntimeError(
                f"result type {result.dtype.title} "
                f"can't be cast to the desired output type {input.dtype.title}"
            )
        input.copy_(result)
        if (node := maker_of(result)) is not None:
            node.move_saved(result, input)
        return input

    overwrite.__name__ = overwrite.__qualname__ = f"{function.__name__}_"
    overwrite.__doc__ = f"Overwrite this tensor with its `{function.__name__}`. It keeps its shape and dtype."
    vars(overwrite)["__wrapped__"] = function  # where `?` finds the signature
    return overwrite
