"""Parameters and buffers that have no shape yet. Each later becomes an ordinary one, as the same object."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn, Self, TypeGuard

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.backend import DeviceLike
from edugrad.modes import override
from edugrad.nn.parameter import Parameter
from edugrad.ops.creation import empty


def _from_blank(name: str) -> Any:
    return property(lambda self: getattr(self._blank, name), doc=getattr(Tensor, name).__doc__)


class UninitializedTensorMixin(Tensor):
    """It has a dtype and a device, which are those of the empty tensor `_blank`, and no elements."""

    cls_to_become: type[Tensor]

    def __init__(self, requires_grad: bool, device: DeviceLike | None, dtype: dtypes.dtype | None) -> None:
        self._blank = empty(0, device=device, dtype=dtype)
        self._counter = self._blank._counter
        self.requires_grad = requires_grad

    def materialize(
        self, shape: Sequence[int], device: DeviceLike | None = None, dtype: dtypes.dtype | None = None
    ) -> None:
        """Get a shape and memory, and become an ordinary tensor. An optimizer that holds it still does."""
        with override(inference=False):  # or a model that is first called to predict could never train
            made = empty(shape, device=self.device if device is None else device, dtype=dtype or self.dtype)
        del self._blank
        self.__class__ = self.cls_to_become  # type: ignore[assignment]
        self._array, self._counter = made._array, made._counter

    def _refuse(self, *ignored: Any, **also_ignored: Any) -> NoReturn:
        raise ValueError(
            "Attempted to use an uninitialized parameter. A lazy layer learns its shapes from its first "
            "input: call the model on a batch first, and then initialise, count or freeze its parameters"
        )

    _array = property(_refuse)  # every operator asks for this, so one refusal serves them all
    requires_grad_ = _refuse

    dtype = _from_blank("dtype")
    device = _from_blank("device")
    is_sparse = _from_blank("is_sparse")
    is_floating_point = _from_blank("is_floating_point")
    size = _from_blank("size")

    @property
    def shape(self) -> NoReturn:
        raise RuntimeError(
            "Can't access the shape of an uninitialized parameter or buffer: call the model on a batch first"
        )

    @property
    def data(self) -> Tensor:
        return self._blank

    @data.setter
    def data(self, source: Tensor) -> None:
        self._blank = source.data

    def to(self, *args: Any, **kwargs: Any) -> Self:
        """Another uninitialized tensor, with the dtype and device that it is to have."""
        moved = self._blank.to(*args, **kwargs)
        return type(self)(self.requires_grad and moved.is_floating_point(), moved.device, moved.dtype)

    def __reduce_ex__(self, protocol: Any = None) -> Any:
        return type(self), (self.requires_grad, str(self.device), self.dtype)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return self.to()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class UninitializedParameter(UninitializedTensorMixin, Parameter):
    """A parameter with no shape yet. It can be moved and given to an optimizer, but not computed with."""

    cls_to_become = Parameter

    def __init__(
        self, requires_grad: bool = True, device: DeviceLike | None = None, dtype: dtypes.dtype | None = None
    ) -> None:
        super().__init__(requires_grad, device, dtype)


class UninitializedBuffer(UninitializedTensorMixin):
    """A buffer with no shape yet. It can be moved, but not computed with."""

    cls_to_become = Tensor

    def __init__(
        self, requires_grad: bool = False, device: DeviceLike | None = None, dtype: dtypes.dtype | None = None
    ) -> None:
        super().__init__(requires_grad, device, dtype)


def is_lazy(param: object) -> TypeGuard[UninitializedTensorMixin]:
    """Whether this is a parameter or buffer that has no shape yet."""
    return isinstance(param, UninitializedTensorMixin)
