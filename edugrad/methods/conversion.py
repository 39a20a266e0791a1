"""Out of a tensor and into Python or NumPy."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from edugrad import backend, dtypes
from edugrad.dispatch import wrap
from edugrad.errors import advice
from edugrad.layout import Geometry
from edugrad.modes import modes
from edugrad.observers import notify

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


def item(input: Tensor) -> Any:
    """The one element of a tensor as a Python number, with no history. For more elements, use `tolist`."""
    if input._array.size != 1:
        raise RuntimeError(
            f"a Tensor with {input.numel()} elements cannot be converted to Scalar"
            + advice("Use tolist(), or reduce it first.", 1)
        )
    notify("tensor_read", input)
    return input._array.item()


def tolist(input: Tensor) -> Any:
    """The elements as nested Python lists. A tensor with no dimensions gives a bare number."""
    notify("tensor_read", input)
    return input._array.tolist()


def numpy(input: Tensor, *, force: bool = False) -> np.ndarray[Any, Any]:
    """A NumPy array over the same memory. `force=True` first detaches, and copies from another device."""
    if force:
        input = input.detach().cpu()
    if input.is_sparse:
        raise TypeError("can't convert Sparse layout tensor to numpy. Use Tensor.to_dense() first.")
    if input.device.type != "cpu":
        raise TypeError(f"can't convert {input.device} device type tensor to numpy. Use Tensor.cpu() first.")
    if input.dtype is dtypes.bfloat16:
        raise TypeError("Got unsupported ScalarType BFloat16, which NumPy lacks. Use Tensor.float() first.")
    if input.requires_grad and modes.grad_enabled:
        raise RuntimeError(
            "Can't call numpy() on Tensor that requires grad."
            + advice("Use tensor.detach().numpy() instead: NumPy's work cannot be recorded.", 4)
        )
    notify("tensor_read", input)
    return np.asarray(input._array.view())


def as_array(input: Tensor, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
    return np.asarray(numpy(input), dtype, copy=copy)


def wrap_array(input: Tensor, array: Any, context: Any = None, return_scalar: bool = False) -> Tensor:
    """What lets `np.exp(tensor)` return a tensor."""
    return wrap(np.asarray(array))


def as_bool(input: Tensor) -> bool:
    if input._array.size != 1:
        amount = "more than one value" if input._array.size else "no values"
        raise RuntimeError(
            f"Boolean value of Tensor with {amount} is ambiguous: its shape is {list(input.shape)}"
            + advice("Say which you mean with any() or all().", 1)
        )
    return bool(item(input))


def as_float(input: Tensor) -> float:
    return float(_only_element(input))


def as_int(input: Tensor) -> int:
    return int(_only_element(input))


def _only_element(input: Tensor) -> Any:
    if input._array.size != 1:
        raise ValueError(
            f"only one element tensors can be converted to Python scalars, not shape {list(input.shape)}"
        )
    return item(input)


def as_index(input: Tensor) -> int:
    if input._array.size != 1 or input.is_floating_point():
        raise TypeError("only integer tensors of a single element can be converted to an index")
    return int(item(input))


def as_text(input: Tensor, format_spec: str) -> str:
    if input.ndim == 0:
        return format(item(input), format_spec)
    if format_spec:
        raise TypeError(
            f"unsupported format string passed to Tensor.__format__: its shape is {list(input.shape)}"
        )
    return str(input)


def length(input: Tensor) -> int:
    if input.ndim == 0:
        raise TypeError("len() of a 0-d tensor")
    return int(input._array.shape[0])


def iterate(input: Tensor) -> Iterator[Tensor]:
    if input.ndim == 0:
        raise TypeError("iteration over a 0-d tensor")
    return iter(input.unbind(0))


def contains(input: Tensor, element: Any) -> bool:
    return bool(input.eq(element).any())


def deep_copy(input: Tensor, memo: dict[int, Any]) -> Tensor:
    """The whole storage is copied, once, so that tensors that shared it still do."""
    if not input.is_leaf:
        raise RuntimeError(
            "Only Tensors created explicitly by the user (graph leaves) support the deepcopy protocol."
            + advice("Store detach() of a result that you want to keep.", 4)
        )
    rebuild, arguments, attributes = reduce(input)
    twin: Tensor = rebuild(*copy.deepcopy(arguments, memo))
    memo[id(input)] = twin
    vars(twin).update(copy.deepcopy(attributes, memo))
    twin.grad = copy.deepcopy(input.grad, memo)
    return twin


def reduce(input: Tensor, protocol: Any = None) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
    """For pickle: the data, `requires_grad` and the user's own attributes, but no history."""
    notify("tensor_read", input)
    data = (input._array, None) if input.is_sparse else (input._flat, tuple(input._geometry))
    attributes = {name: value for name, value in vars(input).items() if name not in input._INTERNAL}
    return rebuild_v1, (type(input), *data, input.requires_grad), attributes


def rebuild_v1(kind: type[Tensor], storage: backend.Array, geometry: Any, requires_grad: bool) -> Tensor:
    """Pickles name this function, so its name and arguments must not change."""
    tensor = wrap(storage)
    if geometry is not None:
        tensor._storage, tensor._offset = storage, geometry[2]
        tensor._array = backend.strided_view(storage, Geometry(*geometry))
    tensor.__class__ = kind
    return tensor.requires_grad_(requires_grad)


rebuild_v1.__module__ = "edugrad.ops.conversion"  # the path that format 1 writes; `compat` keeps it
