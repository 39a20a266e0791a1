"""Tensor methods that are one call of another."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from edugrad import backend, dtypes
from edugrad.backend import formats
from edugrad.dispatch import call, is_tensor
from edugrad.inplace import check_history
from edugrad.modes import modes
from edugrad.ops import pointwise, powers, rounding
from edugrad.ops.matmul import matmul
from edugrad.ops.op import Operand
from edugrad.shapes import Dims

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


def _comparable(other: object) -> bool:
    return is_tensor(other) or isinstance(other, (np.ndarray, *dtypes.NUMBERS))


def equals(input: Tensor, other: Any) -> Any:
    return input.eq(other) if _comparable(other) else NotImplemented  # so `x == None` is False


def differs(input: Tensor, other: Any) -> Any:
    return input.ne(other) if _comparable(other) else NotImplemented


def _on_the_left(symbol: str, other: Any) -> Any:
    if not (isinstance(other, dtypes.NUMBERS) or is_tensor(other)):
        raise TypeError(
            f"unsupported operand type(s) for {symbol}: '{type(other).__name__}' and 'Tensor'. "
            "Make both of them tensors"
        )
    return other


def radd(input: Tensor, other: Operand) -> Tensor:
    return call(pointwise.Add, input, _on_the_left("+", other))


def rsub(input: Tensor, other: Operand) -> Tensor:
    return other.sub(input) if is_tensor(other) else pointwise.rsub(input, _on_the_left("-", other))


def rmul(input: Tensor, other: Operand) -> Tensor:
    return call(pointwise.Mul, input, _on_the_left("*", other))


def rtruediv(input: Tensor, other: Operand) -> Tensor:
    return input.reciprocal().mul(other if isinstance(other, np.ndarray) else _on_the_left("/", other))


def matrix_product(input: Tensor, other: Any) -> Any:
    try:
        return matmul(input, other)
    except TypeError:
        if isinstance(other, np.ndarray):
            return NotImplemented  # as in PyTorch, NumPy then does it
        raise


def rfloordiv(input: Tensor, other: Operand) -> Tensor:
    return rounding.floor_divide(_on_the_left("//", other), input)


def rmod(input: Tensor, other: Operand) -> Tensor:
    return rounding.remainder(_on_the_left("%", other), input)


def rpow(input: Tensor, other: Operand) -> Tensor:
    return powers.pow(_on_the_left("**", other), input)


def positive(input: Tensor) -> Tensor:
    return input


def reverse(input: Tensor) -> Tensor:
    return input.flip(0)


def reversed_dims(input: Tensor) -> Tensor:
    """A view with all the dimensions in reverse order. For a batch of matrices, use `mT`."""
    return input.t() if input.is_sparse else input.permute(*reversed(range(input.ndim)))


def transposed_matrices(input: Tensor) -> Tensor:
    """A view with the last two dimensions swapped, which transposes each matrix of a batch."""
    if input.ndim == 1:
        raise RuntimeError("tensor.mT is only supported on matrices or batches of matrices. Got 1-D tensor.")
    return input.transpose(-2, -1) if input.ndim else input


def view_as(input: Tensor, other: Tensor) -> Tensor:
    """`view(other.shape)`: the same storage, or an error if the strides do not allow it."""
    return input.view(other.shape)


def reshape_as(input: Tensor, other: Tensor) -> Tensor:
    """`reshape(other.shape)`: a view if one exists, and otherwise a copy."""
    return input.reshape(other.shape)


def expand_as(input: Tensor, other: Tensor) -> Tensor:
    """`expand(other.shape)`: a view in which dimensions of size 1 are stretched, with no copy."""
    return input.expand(other.shape)


def squeeze_(input: Tensor, dim: Dims = None) -> Tensor:
    """Drop dimensions of size 1 from this very tensor: those of `dim`, or all. No data moves."""
    return _become(input, input.squeeze(dim=dim))


def unsqueeze_(input: Tensor, dim: int) -> Tensor:
    """Give this very tensor a new dimension of size 1 at `dim`. No data moves."""
    return _become(input, input.unsqueeze(dim))


def transpose_(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """Swap two dimensions of this very tensor. No data moves."""
    return _become(input, input.transpose(dim0, dim1))


def t_(input: Tensor) -> Tensor:
    """Swap the rows and columns of this very matrix. No data moves."""
    return _become(input, input.t())


def _become(input: Tensor, view: Tensor) -> Tensor:
    """Take over the geometry of one's own view."""
    if input.requires_grad and modes.grad_enabled:
        check_history(input)
        input._set_history(view.grad_fn)
    input._array, input._accumulator = view._array, None
    input._counter.version += 1
    return input


def dim(input: Tensor) -> int:
    """The number of dimensions, as `ndim` gives it. For their sizes, see `shape`."""
    return input.ndim


def numel(input: Tensor) -> int:
    """The number of elements, which is the product of the sizes."""
    return input.numel()


def detach(input: Tensor) -> Tensor:
    """A tensor over the same storage, with no history. It is not a copy: a write to either shows in both."""
    return input.detach()


def ravel(input: Tensor) -> Tensor:
    """The elements as one contiguous vector: a view if the tensor is contiguous, and otherwise a copy."""
    return input.contiguous().view(-1)


def nbytes(input: Tensor) -> int:
    """`numel() * element_size()`. For a view, the storage behind it may be larger or smaller."""
    return input.numel() * input.element_size()


def is_cpu(input: Tensor) -> bool:
    """Whether the tensor lies in main memory, and not on a real or simulated GPU."""
    return input.device.type == "cpu"


def get_device(input: Tensor) -> int:
    """The number of the tensor's device, as in 1 for `cuda:1`, or -1 for the CPU."""
    return -1 if input.device.index is None else input.device.index


def element_size(input: Tensor) -> int:
    """How many bytes one element takes: 4 for float32, and 8 for int64."""
    return input.dtype.itemsize


def layout_of(input: Tensor) -> formats.Layout:
    """How the elements are stored: `strided`, or `sparse_coo` for a sparse tensor."""
    return formats.sparse_coo if input.is_sparse else formats.strided


def is_cuda(input: Tensor) -> bool:
    """Whether the tensor lies on a real GPU. It is False for the simulated device `sim`."""
    return input.device.type == "cuda"


def cpu(input: Tensor, memory_format: formats.MemoryFormat = formats.preserve_format) -> Tensor:
    """A copy in main memory, or the tensor itself if it is there already."""
    return input.to("cpu", memory_format=memory_format)


def cuda(
    input: Tensor,
    device: backend.DeviceLike | None = None,
    non_blocking: bool = False,
    memory_format: formats.MemoryFormat = formats.preserve_format,
) -> Tensor:
    """A copy on a GPU, or the tensor itself if it is there already. Keep the result: `x = x.cuda()`."""
    if device is not None and backend.device(device).type != "cuda":
        raise RuntimeError(f"Invalid device, must be cuda device, but got {device}")
    where = "cuda" if device is None else device
    return input.to(where, non_blocking=non_blocking, memory_format=memory_format)


def type_as(input: Tensor, other: Tensor) -> Tensor:
    """This tensor in the dtype of `other`, and on its device too. It is copied only if either differs."""
    return input.to(other)


def to_bool(input: Tensor, *, memory_format: formats.MemoryFormat = formats.preserve_format) -> Tensor:
    """A boolean copy that is True where an element is not zero, or the tensor itself if it is boolean."""
    return input.to(dtypes.bool_, memory_format=memory_format)


def to_uint8(input: Tensor, *, memory_format: formats.MemoryFormat = formats.preserve_format) -> Tensor:
    """A copy as uint8, which holds only 0 to 255, or the tensor itself if it has that dtype."""
    return input.to(dtypes.uint8, memory_format=memory_format)


def to_int16(input: Tensor, *, memory_format: formats.MemoryFormat = formats.preserve_format) -> Tensor:
    """A copy as int16, with fractions cut off toward 0, or the tensor itself if it has that dtype."""
    return input.to(dtypes.int16, memory_format=memory_format)


def to_int32(input: Tensor, *, memory_format: formats.MemoryFormat = formats.preserve_format) -> Tensor:
    """A copy as int32, or the tensor itself if it has that dtype. Class labels need `long()` instead."""
    return input.to(dtypes.int32, memory_format=memory_format)


def to_int64(input: Tensor, *, memory_format: formats.MemoryFormat = formats.preserve_format) -> Tensor:
    """A copy as int64, with fractions cut off toward 0, or the tensor itself if it has that dtype."""
    return input.to(dtypes.int64, memory_format=memory_format)


def to_float32(input: Tensor, *, memory_format: formats.MemoryFormat = formats.preserve_format) -> Tensor:
    """A copy as float32, or the tensor itself if it has that dtype. For a Python float, use `item()`."""
    return input.to(dtypes.float32, memory_format=memory_format)


def to_float64(input: Tensor, *, memory_format: formats.MemoryFormat = formats.preserve_format) -> Tensor:
    """A copy as float64, or the tensor itself if it has that dtype."""
    return input.to(dtypes.float64, memory_format=memory_format)


def to_float16(input: Tensor, *, memory_format: formats.MemoryFormat = formats.preserve_format) -> Tensor:
    """A copy rounded to float16, or the tensor itself if it has that dtype."""
    return input.to(dtypes.float16, memory_format=memory_format)


def to_bfloat16(input: Tensor, *, memory_format: formats.MemoryFormat = formats.preserve_format) -> Tensor:
    """A copy rounded to bfloat16, or the tensor itself if it has that dtype."""
    return input.to(dtypes.bfloat16, memory_format=memory_format)
