"""Copies: into new storage, to another dtype or device, and into an existing tensor."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from edugrad import backend, dtypes, layout
from edugrad.autograd.graph import Grads, Node
from edugrad.backend import Array, DeviceLike
from edugrad.backend.formats import MemoryFormat, contiguous_format, preserve_format
from edugrad.dispatch import call, is_tensor
from edugrad.inplace import call_in_place
from edugrad.ops.op import Number, Op, Operand, Overwrite, zero_gradient

if TYPE_CHECKING:
    from edugrad._tensor import Tensor


class Clone(Op):
    only_moves = True
    memory_order = "K"

    @staticmethod
    def forward(a: Array, contiguous: bool) -> Array:
        return a.copy(order="C") if contiguous else _copy_in_order(a, a.dtype)

    @staticmethod
    def backward(node: Node, grad: Tensor, contiguous: bool) -> Tensor:
        return grad


def clone(input: Tensor, *, memory_format: MemoryFormat = preserve_format) -> Tensor:
    """A copy in new storage. Gradients still flow back through it: for none, write `detach().clone()`."""
    return call(Clone, input, contiguous=memory_format is contiguous_format)


def contiguous(input: Tensor, memory_format: MemoryFormat = contiguous_format) -> Tensor:
    """The tensor itself if it is contiguous, and otherwise a copy that is."""
    return input if input.is_contiguous() else call(Clone, input, contiguous=True)


def clone_like(input: Tensor, model: Tensor) -> Tensor:
    """A copy whose strides are in the same order as `model`'s."""
    if model._array.flags.c_contiguous or not layout.is_dense(model._geometry):
        if input._is_spare:  # nobody else holds it, so it is as good as a copy
            del input._is_spare
            return input
        return call(Clone, input, contiguous=True)
    return input.new_empty_strided(model.shape, model.stride()).copy_(input)


class ToCopy(Op):
    only_moves = True
    memory_order = "K"

    @staticmethod
    def forward(a: Array, dtype: dtypes.dtype, device: backend.device) -> Array:
        return backend.move(_ready_to_move(a, dtype, device), device)

    @staticmethod
    def backward(node: Node, grad: Tensor, dtype: dtypes.dtype, device: backend.device) -> Tensor:
        return grad  # the engine gives every gradient its input's dtype and device


class ToCopyNonBlocking(ToCopy):
    node_name = "ToCopyBackward0"

    @staticmethod
    def forward(a: Array, dtype: dtypes.dtype, device: backend.device) -> Array:
        return backend.start_upload(_ready_to_move(a, dtype, device), device)


def to(
    input: Tensor,
    *targets: Any,
    dtype: dtypes.dtype | None = None,
    device: DeviceLike | None = None,
    non_blocking: bool = False,
    copy: bool = False,
    memory_format: MemoryFormat = preserve_format,
) -> Tensor:
    """The tensor itself if it has this dtype and device already, and otherwise a copy that has."""
    dtype, device = read_targets(targets, dtype, device)
    dtype = input.dtype if dtype is None else dtypes.checked(dtype)
    device = input.device if device is None else backend.locate(device)
    if dtype is not input.dtype or device != input.device or copy or asks_for_copy(targets):
        input = call(_kind_of_copy(targets, non_blocking), input, dtype=dtype, device=device)
    return contiguous(input) if memory_format is contiguous_format else input


class Pin(Op):
    only_moves = True

    @staticmethod
    def forward(a: Array, simulated: bool = False) -> Array:
        return (backend.sim if simulated else backend.cuda).pinned_copy(a)

    @staticmethod
    def backward(node: Node, grad: Tensor, simulated: bool = False) -> Tensor:
        return grad


def pin_memory(input: Tensor, device: DeviceLike | None = None) -> Tensor:
    """A copy in memory that a GPU can read by itself. With no GPU, `device="sim"` pretends."""
    if input.device.type != "cpu":
        raise RuntimeError(f"cannot pin '{input.type()}': only dense CPU tensors can be pinned")
    simulated = device is not None and backend.device(device).type == "sim"
    return input if is_pinned(input) else call(Pin, input, simulated=simulated)


class Copy(Overwrite):
    node_name = "CopyBackwards"
    broadcasts = True

    @staticmethod
    def forward_in_place(target: Array, source: Array) -> None:
        target[...] = source

    @staticmethod
    def backward(node: Node, grad: Tensor) -> Grads:
        return grad.new_zeros(grad.shape) if node.wants(0) else None, grad


def copy_(input: Tensor, src: Operand, non_blocking: bool = False) -> Tensor:
    """Broadcast `src` into this tensor, converting its dtype and device."""
    if not is_tensor(src):
        return fill_(input, src)
    if src.device != input.device:
        src = src.to(input.device, non_blocking=non_blocking)
    return call_in_place(Copy, input, src)


class FillTensor(Copy):
    node_name = "FillBackward3"
    may_overlap = True


class Fill(Overwrite):
    node_name = "FillBackward2"
    may_overlap = True
    backward = staticmethod(zero_gradient)

    @staticmethod
    def forward_in_place(target: Array, value: Number) -> None:
        target[...] = dtypes.storable(value, dtypes.dtype_of(target))


def fill_(input: Tensor, value: Operand) -> Tensor:
    """Set every element to one number, which is converted to the tensor's dtype."""
    if not is_tensor(value):
        return call_in_place(Fill, input, value=value)
    if value.ndim:
        raise RuntimeError(
            f"fill_ only supports 0-dimension value tensor but got tensor with {value.ndim} dimensions."
        )
    shares_memory = value._storage is not None and value._storage is input._storage
    return call_in_place(FillTensor, input, value.to(input.device, copy=shares_memory))


class Zero(Fill):
    pass


def zero_(input: Tensor) -> Tensor:
    """Set every element to 0, in place."""
    return call_in_place(Zero, input, value=0)


def _kind_of_copy(targets: tuple[Any, ...], non_blocking: bool) -> type[ToCopy]:
    flags = [flag for flag in targets if isinstance(flag, bool)]
    return ToCopyNonBlocking if non_blocking or flags[:1] == [True] else ToCopy


def _ready_to_move(a: Array, dtype: dtypes.dtype, device: backend.device) -> Array:
    """A move is a copy already. One more on the host would take the data out of pinned memory."""
    if a.dtype == dtype.numpy and a.flags.c_contiguous and backend.device_of(a) != device:
        return a
    return _copy_in_order(a, dtype.numpy)


def _copy_in_order(a: Array, numpy_dtype: Any) -> Array:
    if a.dtype != numpy_dtype and numpy_dtype.char in dtypes.HALF_CODES and a.dtype != dtypes.float32.numpy:
        a = _copy_in_order(a, dtypes.float32.numpy)  # see `dtypes.converted`
    if 0 not in a.strides:
        return a.astype(numpy_dtype, order="K")
    # NumPy would make an expanded dimension the fastest. PyTorch leaves it in its place.
    slots = [dim for dim, stride in enumerate(a.strides) if stride]
    moved = dict(zip(slots, sorted(slots, key=lambda dim: -a.strides[dim]), strict=True))
    order = [moved.get(dim, dim) for dim in range(a.ndim)]
    return (
        a.transpose(order)
        .astype(numpy_dtype, order="C")
        .transpose([order.index(dim) for dim in range(a.ndim)])
    )


def asks_for_copy(targets: tuple[Any, ...]) -> bool:
    """By position, the two flags are `non_blocking` and then `copy`."""
    return [flag for flag in targets if isinstance(flag, bool)][1:] == [True]


def read_targets(targets: tuple[Any, ...], dtype: Any, device: Any) -> tuple[Any, Any]:
    """`to` takes a device, a dtype, both, or a tensor that has them."""
    for target in targets:
        if is_tensor(target):
            dtype, device = target.dtype, target.device
        elif isinstance(target, (dtypes.dtype, type)):
            dtype = dtypes.checked(target)
        elif isinstance(target, (backend.device, str)) or type(target) is int:
            device = target
        elif target is not None and not isinstance(target, bool):
            raise TypeError(
                f"to() received an invalid combination of arguments: {target!r} is no dtype, device or tensor"
            )
    return dtype, device


def is_pinned(input: Tensor) -> bool:
    """Whether the tensor lies in memory that a GPU can read by itself, as `pin_memory()` gives."""
    return backend.cuda.is_pinned(input._array)
