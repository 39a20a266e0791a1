"""Layers that learn the width of their input from the first call, and then turn into the ordinary layer."""

from __future__ import annotations

from typing import Any

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.backend import DeviceLike
from edugrad.nn.functional.convolution import Sizes
from edugrad.nn.modules.batchnorm import BatchNorm1d, BatchNorm2d, _BatchNorm
from edugrad.nn.modules.conv import Conv1d, Conv2d, ConvTranspose2d, _ConvNd
from edugrad.nn.modules.linear import Linear
from edugrad.nn.modules.module import Module
from edugrad.nn.state import own_state
from edugrad.nn.uninitialized import UninitializedBuffer, UninitializedParameter, is_lazy


class LazyModuleMixin(Module):
    """Put it first among a layer's bases, give the layer uninitialized parameters, and define
    `initialize_parameters`. A hook calls that before the first `forward`, and then removes itself.
    """

    cls_to_become: type[Module] | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._initialize_hook = self.register_forward_pre_hook(self._infer_parameters, with_kwargs=True)

    def initialize_parameters(self, *args: Any, **kwargs: Any) -> None:
        """Materialize the parameters and fill them. It is given the arguments of the first call."""
        raise NotImplementedError(f"initialize_parameters is not implemented for {type(self).__name__}")

    def has_uninitialized_params(self) -> bool:
        """Whether one of this module's own parameters or buffers has no shape yet."""
        return any(map(is_lazy, [*self._parameters.values(), *self._buffers.values()]))

    def _infer_parameters(self, module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        module.initialize_parameters(*args, **kwargs)
        if module.has_uninitialized_params():
            raise RuntimeError(f"module {module._get_name()} has not been fully initialized")
        module._initialize_hook.remove()
        del module._hook_options[module._initialize_hook.id], module._initialize_hook
        if module.cls_to_become is not None:
            module.__class__ = module.cls_to_become

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        for key, tensor in own_state(self, prefix):
            destination[key] = tensor if keep_vars or is_lazy(tensor) else tensor.detach()

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *others: Any, **named: Any) -> None:
        """A checkpoint tells the shapes as well as an input does."""
        for key, tensor in own_state(self, prefix):
            given = state_dict.get(key)
            if is_lazy(tensor) and isinstance(given, Tensor) and not is_lazy(given):
                tensor.materialize(given.shape)
        # What has no shape even now is shown to the usual loader as an empty tensor.
        registries: tuple[dict[str, Any], ...] = self._parameters, self._buffers
        waiting = [(held, name, each) for held in registries for name, each in held.items() if is_lazy(each)]
        for held, name, each in waiting:
            held[name] = each.data
            if is_lazy(given := state_dict.get(prefix + name)):
                state_dict = {**state_dict, prefix + name: given.data}
        try:
            super()._load_from_state_dict(state_dict, prefix, *others, **named)
        finally:
            for held, name, each in waiting:
                held[name] = each


def _make_lazy(layer: Module, device: DeviceLike | None, dtype: dtypes.dtype | None, **wanted: bool) -> None:
    for name, is_wanted in wanted.items():
        kind = UninitializedParameter if name in layer._parameters else UninitializedBuffer
        setattr(layer, name, kind(device=device, dtype=dtype) if is_wanted else None)


def _materialize(layer: Module, **shapes: tuple[int, ...]) -> None:
    for name, shape in shapes.items():
        if is_lazy(tensor := getattr(layer, name)):
            tensor.materialize(shape)


class LazyLinear(LazyModuleMixin, Linear):
    """A Linear that takes `in_features` from its first input. Until then its parameters have no shape."""

    cls_to_become = Linear

    def __init__(
        self,
        out_features: int,
        bias: bool = True,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__(0, out_features, False)
        _make_lazy(self, device, dtype, weight=True, bias=bias)

    def reset_parameters(self) -> None:
        if not self.has_uninitialized_params() and self.in_features:
            super().reset_parameters()

    def initialize_parameters(self, input: Tensor) -> None:
        width = input.shape[-1]
        if self.has_uninitialized_params():
            self.in_features = width
            _materialize(self, weight=(self.out_features, width), bias=(self.out_features,))
            self.reset_parameters()
        if width != self.weight.shape[-1]:  # a checkpoint gave it a shape
            raise AssertionError(
                f"The in_features inferred from input: {width} is not equal to "
                f"in_features from self.weight: {self.weight.shape[-1]}"
            )
        self.in_features = width


class _LazyConv(LazyModuleMixin, _ConvNd):
    def __init__(
        self,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes | str = 0,
        dilation: Sizes = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        super().__init__(0, 0, kernel_size, stride, padding, dilation, groups, False, padding_mode)
        self.out_channels = out_channels
        _make_lazy(self, device, dtype, weight=True, bias=bias)

    def reset_parameters(self) -> None:
        if not self.has_uninitialized_params() and self.in_channels:
            super().reset_parameters()

    def initialize_parameters(self, input: Tensor, *args: Any, **kwargs: Any) -> None:
        if not self.has_uninitialized_params():
            return
        unbatched = len(self.kernel_size) + 1
        if input.ndim not in (unbatched, unbatched + 1):
            raise RuntimeError(
                f"Expected {unbatched}D (unbatched) or {unbatched + 1}D (batched) input to "
                f"{type(self).__name__}, but got input of size: {list(input.shape)}"
            )
        self.in_channels = input.shape[-unbatched]
        self._check_settings()
        first, second = (self.in_channels, self.out_channels)[:: 1 if self.transposed else -1]
        _materialize(
            self, weight=(first, second // self.groups, *self.kernel_size), bias=(self.out_channels,)
        )
        self.reset_parameters()


class LazyConv1d(_LazyConv, Conv1d):
    """A Conv1d that takes `in_channels` from its first input. Until then its parameters have no shape."""

    cls_to_become = Conv1d


class LazyConv2d(_LazyConv, Conv2d):
    """A Conv2d that takes `in_channels` from its first input. Until then its parameters have no shape."""

    cls_to_become = Conv2d


class LazyConvTranspose2d(_LazyConv, ConvTranspose2d):
    """A ConvTranspose2d that takes `in_channels` from its first input."""

    cls_to_become = ConvTranspose2d

    def __init__(
        self,
        out_channels: int,
        kernel_size: Sizes,
        stride: Sizes = 1,
        padding: Sizes = 0,
        output_padding: Sizes = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Sizes = 1,
        padding_mode: str = "zeros",
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
    ) -> None:
        geometry = kernel_size, stride, padding, output_padding, groups
        LazyModuleMixin.__init__(self, 0, 0, *geometry, False, dilation, padding_mode)
        self.out_channels = out_channels
        _make_lazy(self, device, dtype, weight=True, bias=bias)


class _LazyBatchNorm(LazyModuleMixin, _BatchNorm):
    def __init__(
        self,
        eps: float = 1e-5,
        momentum: float | None = 0.1,
        affine: bool = True,
        track_running_stats: bool = True,
        device: DeviceLike | None = None,
        dtype: dtypes.dtype | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__(0, eps, momentum, affine, track_running_stats, device, dtype, bias=bias)
        _make_lazy(self, device, dtype, weight=affine, bias=affine and bias)
        _make_lazy(self, device, dtype, running_mean=track_running_stats, running_var=track_running_stats)

    def reset_parameters(self) -> None:
        if not self.has_uninitialized_params() and self.num_features:
            super().reset_parameters()

    def initialize_parameters(self, input: Tensor) -> None:
        if self.has_uninitialized_params():
            self.num_features = input.shape[1]
            shape = (self.num_features,)
            _materialize(self, weight=shape, bias=shape, running_mean=shape, running_var=shape)
            self.reset_parameters()


class LazyBatchNorm1d(_LazyBatchNorm, BatchNorm1d):
    """A BatchNorm1d that takes `num_features` from its first input."""

    cls_to_become = BatchNorm1d


class LazyBatchNorm2d(_LazyBatchNorm, BatchNorm2d):
    """A BatchNorm2d that takes `num_features` from its first input."""

    cls_to_become = BatchNorm2d
