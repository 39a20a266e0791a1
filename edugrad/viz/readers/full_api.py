"""What the readers of PyTorch and edugrad share, since both libraries have these names."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, NamedTuple

from edugrad.viz.readers.protocol import Grads, Module, Node, Reader, Tensor, replaced

READS = ("item", "tolist", "numpy", "__array__", "__float__", "__int__")  # values leave the library by these


class Operation(NamedTuple):
    """One operator that has run. An in-place one has already overwritten its first input."""

    name: str
    inputs: Sequence[Any]
    options: dict[str, Any]
    outputs: Sequence[Tensor]
    is_view: bool = False
    in_place: bool = False
    grad_enabled: bool = True
    promoted: Callable[[], str | None] = lambda: None  # the kernel's dtype, if some input had another


class Allocation(NamedTuple):
    """The memory behind a tensor. It stays in use while any of `holders` lives."""

    device: str
    address: int
    nbytes: int
    holders: Sequence[object]


class FullApi(Reader):
    package: Any
    records_before_reporting: bool  # whether an operator's result has its grad_fn when it is reported

    def watching_operators(self, seen: Callable[[Operation], None]) -> AbstractContextManager[Any]:
        """Report each operator that reaches a kernel, forward or backward."""
        raise NotImplementedError

    def watching_calls(self, seen: Callable[[Operation], None]) -> AbstractContextManager[Any]:
        """Report what Python code does with tensors, `detach` and READS included, once it is recorded."""
        raise NotImplementedError

    def watching_passes(
        self, seen: Callable[[Operation, bool], None], ended: Callable[[], None]
    ) -> AbstractContextManager[Any]:
        """Report each operator, with whether a backward pass ran it, and the end of each backward pass."""
        raise NotImplementedError

    def allocations(self, tensor: Tensor) -> list[Allocation]:
        """One for a dense tensor, and one for each part of a sparse one."""
        raise NotImplementedError

    def saved_tensors(self, node: Node) -> list[Tensor]:
        """Those that can be read without running anyone's hook."""
        return [each for each in self.saved(node).values() if isinstance(each, self.package.Tensor)]

    def unwatched(self) -> AbstractContextManager[Any]:
        """A block whose operators are the reader's own, and are not reported."""
        raise NotImplementedError

    def kernel_library(self, device: str) -> str:
        raise NotImplementedError

    def dtype(self, tensor: Tensor) -> str:
        return str(tensor.dtype).rpartition(".")[2]

    def is_finite(self, tensor: Tensor) -> bool:
        raise NotImplementedError

    def tracked(self, tensor: Tensor) -> Tensor:
        with self.grad_mode(True):  # the second copy is no leaf, so the model may write to it
            return tensor.detach().clone().requires_grad_(tensor.is_floating_point()).clone()

    def clone(self, tensor: Tensor) -> Tensor:
        return tensor.clone()

    def gradients(self, loss: Tensor, leaves: Sequence[Tensor]) -> Grads:
        # Part of the graph may be older than this pass, and its owner may still need it.
        grads: Grads = self.package.autograd.grad(loss, leaves, retain_graph=True, allow_unused=True)
        return grads

    def grad_mode(self, enabled: bool) -> AbstractContextManager[Any]:
        mode: AbstractContextManager[Any] = self.package.set_grad_enabled(enabled)
        return mode

    def children(self, module: Module) -> dict[str, Module]:
        """Unlike `named_children`, this lists a module that is registered twice under both names."""
        if not hasattr(module, "_modules"):
            raise TypeError(f"{type(module).__name__}.__init__ has not called super().__init__()")
        return {name: child for name, child in module._modules.items() if child is not None}

    def own_parameters(self, module: Module) -> dict[str, Tensor]:
        return dict(module.named_parameters(recurse=False, remove_duplicate=False))

    def own_buffers(self, module: Module) -> dict[str, Tensor]:
        return dict(module.named_buffers(recurse=False, remove_duplicate=False))

    def hook_calls(self, module: Module, enter: Callable[..., None], leave: Callable[..., None]) -> list[Any]:
        return [
            module.register_forward_pre_hook(enter, prepend=True),
            module.register_forward_hook(leave, always_call=True),
        ]

    @contextmanager
    def around_module_calls(self, around: Callable[..., Any]) -> Iterator[None]:
        """Send each call of any module, with its hooks, through `around(call, module, args, kwargs)`."""
        call = self.package.nn.Module.__call__

        def diverted(module: Module, /, *args: Any, **kwargs: Any) -> Any:
            return around(call, module, args, kwargs)

        with replaced(self.package.nn.Module, "__call__", diverted):
            yield

    def lend_copies(self, module: Module, parameters: dict[int, Any] | None, undo: ExitStack) -> None:
        for name, buffer in self.own_buffers(module).items():
            undo.callback(module._buffers.__setitem__, name, buffer)
            module._buffers[name] = self._copy(buffer, {})
        if parameters is not None:
            for name, parameter in self.own_parameters(module).items():
                undo.callback(module._parameters.__setitem__, name, parameter)
                module._parameters[name] = self._copy(parameter, parameters)

    def _copy(self, tensor: Tensor, memo: dict[int, Any]) -> Tensor:
        with self.unwatched():
            return copy.deepcopy(tensor, memo) if tensor.is_leaf else tensor.detach().clone()
