"""The four module hooks: two are calls around `forward`, and two sit on nodes of the graph."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from edugrad._tensor import Tensor
from edugrad.autograd.function import Function
from edugrad.autograd.graph import Grads
from edugrad.compat.old_hooks import attach_old_hooks, has_old_hooks, refuse_mixing
from edugrad.errors import advice
from edugrad.hooks import Hooks, RemovableHandle, add_hook
from edugrad.modes import modes

if TYPE_CHECKING:
    from edugrad.nn.modules.module import Module

Hook = Callable[..., Any]
Args = tuple[Any, ...]


def register_forward_pre_hook(
    module: Module, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False
) -> RemovableHandle:
    """`hook(module, args)` runs before `forward`. What it returns replaces the arguments."""
    return _register(module, module._forward_pre_hooks, hook, prepend, with_kwargs=with_kwargs)


def register_forward_hook(
    module: Module, hook: Hook, *, prepend: bool = False, with_kwargs: bool = False, always_call: bool = False
) -> RemovableHandle:
    """`hook(module, args, output)` runs after `forward`. What it returns replaces the output."""
    return _register(
        module, module._forward_hooks, hook, prepend, with_kwargs=with_kwargs, always_call=always_call
    )


def register_full_backward_pre_hook(module: Module, hook: Hook, prepend: bool = False) -> RemovableHandle:
    """`hook(module, grad_output)` runs before the module's part of the backward pass, and may replace it."""
    return _register(module, module._backward_pre_hooks, hook, prepend)


def register_full_backward_hook(module: Module, hook: Hook, prepend: bool = False) -> RemovableHandle:
    """`hook(module, grad_input, grad_output)` runs after the module's backward. It may replace grad_input."""
    refuse_mixing(module, full=True)
    return _register(module, module._backward_hooks, hook, prepend)


def _register(module: Module, hooks: Hooks, hook: Hook, prepend: bool, **options: bool) -> RemovableHandle:
    handle = add_hook(hooks, hook, prepend)
    if any(options.values()):
        module._hook_options[handle.id] = {name for name, is_set in options.items() if is_set}
    return handle


def has_option(module: Module, key: int, option: str) -> bool:
    """Whether the hook under `key` was registered with an option, such as "with_kwargs", set to True."""
    return option in module._hook_options.get(key, ())


def missing_forward(module: Module, *args: Any, **kwargs: Any) -> Any:
    """What the module computes: each subclass defines it. Call `module(x)`: `forward(x)` skips its hooks."""
    raise NotImplementedError(
        f'Module [{type(module).__name__}] is missing the required "forward" function'
        + advice("Check its spelling and indentation; a ModuleList must be looped over.", 8)
    )


def call_with_hooks(module: Module, args: Args, kwargs: dict[str, Any]) -> Any:
    """What calling a module does once it has any hook."""
    backward_hooks = BackwardHooks(module)
    forward = module.forward  # read now, since a pre-hook may change the module's class
    output, called = None, set()
    try:
        args, kwargs = run_forward_pre_hooks(module, args, kwargs)
        args = backward_hooks.watch_inputs(args)
        output = forward(*args, **kwargs)
        for key, hook in list(module._forward_hooks.items()):
            called.add(key)
            output = run_forward_hook(module, key, hook, args, kwargs, output)
    except Exception:
        run_always_called(module, called, args, kwargs, output)
        raise
    output = backward_hooks.watch_outputs(output)
    attach_old_hooks(module, args, output)
    return output


def run_forward_pre_hooks(module: Module, args: Args, kwargs: dict[str, Any]) -> tuple[Args, dict[str, Any]]:
    for key, hook in list(module._forward_pre_hooks.items()):  # a copy, since a hook may remove itself
        if has_option(module, key, "with_kwargs"):
            returned = hook(module, args, kwargs)
            if returned is not None and not (isinstance(returned, tuple) and len(returned) == 2):
                raise RuntimeError(
                    f"forward pre-hook must return None or a tuple of (new_args, new_kwargs), not {returned}"
                )
            args, kwargs = returned or (args, kwargs)
        elif (returned := hook(module, args)) is not None:
            args = returned if isinstance(returned, tuple) else (returned,)
    return args, kwargs


def run_forward_hook(
    module: Module, key: int, hook: Hook, args: Args, kwargs: dict[str, Any], output: Any
) -> Any:
    given = (args, kwargs) if has_option(module, key, "with_kwargs") else (args,)
    returned = hook(module, *given, output)
    return output if returned is None else returned


def run_always_called(
    module: Module, called: set[int], args: Args, kwargs: dict[str, Any], output: Any
) -> None:
    """After an error. A second error becomes a warning, so that it cannot hide the first."""
    for key, hook in list(module._forward_hooks.items()):
        if key not in called and has_option(module, key, "always_call"):
            try:
                output = run_forward_hook(module, key, hook, args, kwargs, output)
            except Exception as error:
                warnings.warn(f"A hook with always_call=True raised an exception: {error!r}", stacklevel=4)


class BackwardHookFunction(Function):
    """Changes nothing. It gives the graph a node at the edge of a module, where a hook can sit."""

    @staticmethod
    def forward(ctx: Any, *tensors: Tensor) -> Args:
        ctx.mark_non_differentiable(*(tensor for tensor in tensors if not tensor.requires_grad))
        return tensors

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Args:
        return grads


def watch(values: Args, on_gradients: Callable[[Args], Args], zeros: bool) -> Args | None:
    """Pass the tensors among `values` through one node, whose gradients `on_gradients` sees and may replace.

    It gets one entry for each value. A tensor with no gradient has None, or else `zeros`.
    If no value requires grad, there is no node, and the result is None.
    """
    positions = [i for i, value in enumerate(values) if isinstance(value, Tensor)]
    if not modes.grad_enabled or not any(values[i].requires_grad for i in positions):
        return None
    watched = dict(zip(positions, BackwardHookFunction.apply(*(values[i] for i in positions))))
    tracked, count = [i for i in positions if values[i].requires_grad], len(values)

    def node_hook(outgoing: Grads, incoming: Grads) -> Grads:
        found = dict(zip(positions, outgoing if zeros else incoming))
        grads = on_gradients(tuple(found.get(i) for i in range(count)))
        return [grads[i] if i in tracked else None for i in positions]

    watched[tracked[0]].grad_fn.register_hook(node_hook)
    return tuple(watched.get(i, value) for i, value in enumerate(values))


class BackwardHooks:
    """One call of a module in the graph: a node before its inputs, and a node after its outputs."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.pre_hooks = list(module._backward_pre_hooks.values())
        self.hooks = [] if has_old_hooks(module) else list(module._backward_hooks.values())
        self.grad_output: Args | None = None
        self.untracked_inputs: int | None = None

    def watch_inputs(self, args: Args) -> Args:
        if not (self.pre_hooks or self.hooks):
            return args
        watched = watch(args, self.leave, zeros=True)
        if watched is None:
            self.untracked_inputs = len(args)
        return watched or args

    def watch_outputs(self, output: Any) -> Any:
        if not (self.pre_hooks or self.hooks):
            return output
        if not isinstance(output, tuple | Tensor):
            warnings.warn(
                "For backward hooks to be called, module output should be a Tensor or a tuple, "
                f"not {type(output)}",
                stacklevel=4,
            )
        watched = watch(output if isinstance(output, tuple) else (output,), self.enter, zeros=False)
        if watched is None:
            return output
        return getattr(type(output), "_make", tuple)(watched) if isinstance(output, tuple) else watched[0]

    def enter(self, grad_output: Args) -> Args:
        """The backward pass has reached the module's outputs."""
        for hook in self.pre_hooks:
            grad_output = _replaced(grad_output, hook(self.module, grad_output), "grad_output")
        self.grad_output = grad_output
        if self.untracked_inputs is not None:  # the pass will never reach the inputs, so leave now
            warnings.warn(
                "Full backward hook is firing when gradients are computed with respect to module outputs: "
                "no input requires grad, so it gets no grad_input."
                + advice("If you need only grad_output, this is harmless.", 11),
                stacklevel=2,
            )
            grad_input = self.leave((None,) * self.untracked_inputs)
            if any(grad is not None for grad in grad_input):
                raise RuntimeError(
                    "Backward hook for Modules where no input requires gradient should always return None"
                )
        return grad_output

    def leave(self, grad_input: Args) -> Args:
        """The backward pass has reached the module's inputs."""
        grad_output, self.grad_output = self.grad_output, None
        for hook in self.hooks if grad_output is not None else ():
            grad_input = _replaced(grad_input, hook(self.module, grad_input, grad_output), "grad_input")
        return grad_input


def _replaced(grads: Args, returned: Any, name: str) -> Args:
    if returned is not None and len(returned) != len(grads):
        raise RuntimeError(
            f"Backward hook returned an invalid number of {name}, got {len(returned)}, "
            f"but expected {len(grads)}"
            + advice("Return a tuple like the one that the hook was given, or None.", 11)
        )
    return grads if returned is None else tuple(returned)
