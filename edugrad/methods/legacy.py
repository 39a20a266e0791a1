"""PyTorch's older spellings: `FloatTensor`, `LongTensor` and `x.type()`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from edugrad import dtypes
from edugrad.dispatch import is_tensor
from edugrad.ops import creation
from edugrad.shapes import Size

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


def construct(arguments: tuple[Any, ...], dtype: dtypes.dtype) -> Tensor:
    """Bare integers are sizes, and anything else is data."""
    if all(isinstance(each, int | np.integer) for each in arguments):
        return creation.zeros(arguments or (0,), dtype=dtype, device="cpu")
    if len(arguments) > 1 or isinstance(arguments[0], float | np.generic):
        raise TypeError(
            f"new(): data must be a sequence (got {type(arguments[0]).__name__}). Use edugrad.tensor()"
        )
    (data,) = arguments
    if isinstance(data, Size):
        return creation.zeros(data, dtype=dtype, device="cpu")
    return creation.as_tensor(data, dtype, data.device if is_tensor(data) else "cpu")


def new(input: Tensor, *arguments: Any) -> Tensor:
    """The old constructor, with this tensor's dtype and device."""
    return construct(arguments, input.dtype).to(input.device)


class TensorType(type):
    """Calling one makes a plain Tensor, and `isinstance` asks about the dtype."""

    dtype: dtypes.dtype

    def __call__(cls, *arguments: Any) -> Tensor:
        return construct(arguments, cls.dtype)

    def __instancecheck__(cls, instance: object) -> bool:
        return is_tensor(instance) and instance.dtype is cls.dtype and instance.device.type == "cpu"


def _tensor_type(dtype: dtypes.dtype) -> TensorType:
    about = f"The old way to make a tensor of {dtype.name}. A list is data, but bare integers are sizes."
    return TensorType(f"{dtype.title}Tensor", (), {"dtype": dtype, "__module__": "edugrad", "__doc__": about})


TYPES = {dtype: _tensor_type(dtype) for dtype in dtypes.ALL}


def type_of(input: Tensor, dtype: Any = None, non_blocking: bool = False) -> Any:
    """With no argument, the name of the tensor's type. With one, a cast."""
    if dtype is None:
        place = "" if input.device.type == "cpu" else f"{input.device.type}."
        return f"edugrad.{place}{input.dtype.title}Tensor"
    for each, kind in TYPES.items():
        if dtype is kind or dtype in (f"edugrad.{kind.__name__}", f"torch.{kind.__name__}"):
            return input.to("cpu", each)
    if isinstance(dtype, str):
        raise ValueError(f"invalid type: {dtype!r}")
    means_default = isinstance(dtype, type) and isinstance(input, dtype)  # x.type(Tensor)
    return input.to(dtype=dtypes.get_default_dtype() if means_default else dtype)
