"""Three differentiable ways to cross between one device and several."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from edugrad._tensor import Tensor
from edugrad.autograd.function import Function
from edugrad.backend import DeviceLike
from edugrad.ops.joining import cat

Devices = Sequence[DeviceLike]


class Scatter(Function):
    """Cut one tensor along `dim`, and send a piece to each device. A short one reaches only the first few."""

    @staticmethod
    def forward(ctx: Any, whole: Tensor, devices: Devices, dim: int) -> tuple[Tensor, ...]:
        ctx.source, ctx.dim = whole.device, dim
        pieces = whole.chunk(len(devices), dim)
        return tuple(piece.to(device, copy=True) for piece, device in zip(pieces, devices))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        return cat([grad.to(ctx.source) for grad in grads], ctx.dim), None, None


class Broadcast(Function):
    """Give each device the whole tensor. The device that has it already shares its memory."""

    @staticmethod
    def forward(ctx: Any, original: Tensor, devices: Devices) -> tuple[Tensor, ...]:
        ctx.source = original.device
        return tuple(original.to(device) for device in devices)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        first, *others = (grad.to(ctx.source) for grad in grads)
        return sum(others, first), None


class Gather(Function):
    """Bring pieces to one device, and join them along `dim`."""

    @staticmethod
    def forward(ctx: Any, target: DeviceLike, dim: int, *pieces: Tensor) -> Tensor:
        ctx.dim = dim
        ctx.sources = [piece.device for piece in pieces]
        ctx.sizes = [piece.size(dim) for piece in pieces]
        return cat([piece.to(target) for piece in pieces], dim)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        pieces = grad.split(ctx.sizes, ctx.dim)
        return None, None, *(piece.to(source) for piece, source in zip(pieces, ctx.sources))
