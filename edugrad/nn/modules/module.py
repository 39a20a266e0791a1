"""A Module is a node of a tree: it holds parameters, buffers and other modules, each under a name."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, Self

from edugrad import dtypes
from edugrad._tensor import Tensor
from edugrad.autograd.entry_points import clear_grads
from edugrad.autograd.grad_mode import no_grad
from edugrad.backend import DeviceLike
from edugrad.compat import compiling, left_out, old_hooks
from edugrad.errors import advice
from edugrad.hooks import Hooks
from edugrad.nn import custom_state, module_hooks, state
from edugrad.nn.modules import shorthands
from edugrad.nn.parameter import Parameter
from edugrad.nn.printing import format_module
from edugrad.ops.copying import read_targets

REGISTRIES = ("_parameters", "_buffers", "_modules")


class Module:
    """Subclass this, assign layers in `__init__`, and write `forward`."""

    _parameters: dict[str, Parameter | None]
    _buffers: dict[str, Tensor | None]
    _modules: dict[str, Any]
    _non_persistent_buffers_set: set[str]
    _forward_pre_hooks: Hooks
    _forward_hooks: Hooks
    _backward_pre_hooks: Hooks
    _backward_hooks: Hooks
    _hook_options: dict[int, set[str]]  # by handle id: "with_kwargs", "always_call", "legacy"
    training: bool
    _version = 1  # a subclass raises it when the entries of its state dict change

    def __init__(self) -> None:
        own = vars(self)  # not through `__setattr__`: a subclass's may already need the registries
        own.update(_parameters={}, _buffers={}, _modules={}, _non_persistent_buffers_set=set())
        own.update(_forward_pre_hooks={}, _forward_hooks={}, _backward_pre_hooks={}, _backward_hooks={})
        own.update(_hook_options={}, training=True)

    forward: Callable[..., Any] = module_hooks.missing_forward

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._forward_pre_hooks or self._forward_hooks or self._backward_pre_hooks or self._backward_hooks:
            return module_hooks.call_with_hooks(self, args, kwargs)
        return self.forward(*args, **kwargs)

    register_forward_pre_hook = module_hooks.register_forward_pre_hook
    register_forward_hook = module_hooks.register_forward_hook
    register_full_backward_pre_hook = module_hooks.register_full_backward_pre_hook
    register_full_backward_hook = module_hooks.register_full_backward_hook
    register_backward_hook = old_hooks.register_backward_hook
    state_dict = state.state_dict
    load_state_dict = custom_state.load
    get_extra_state = custom_state.get_extra_state
    set_extra_state = custom_state.set_extra_state
    _save_to_state_dict = custom_state.save_own
    _load_from_state_dict = custom_state.load_own
    _upgrade_state = custom_state.upgrade_nothing
    __getstate__ = shorthands.get_attributes
    __setstate__ = shorthands.set_attributes
    __repr__ = format_module

    def _get_name(self) -> str:
        return type(self).__name__

    def extra_repr(self) -> str:
        """What printing shows between this module's brackets."""
        return ""

    # Attributes

    def __setattr__(self, name: str, value: Any) -> None:
        """Sort each assignment: into one of the three registries, or into the ordinary `__dict__`."""
        own = vars(self)
        if isinstance(value, Parameter) or name in own.get("_parameters", ()):
            self._move_into("_parameters", name, value)
        elif isinstance(value, Module) or name in own.get("_modules", ()):
            self._move_into("_modules", name, value)
        elif name in own.get("_buffers", ()):
            self._move_into("_buffers", name, value)
        else:
            object.__setattr__(self, name, value)

    def __getattr__(self, name: str) -> Any:
        """Python calls this only when the ordinary look-up has failed."""
        for registry in REGISTRIES:
            if name in vars(self).get(registry, ()):
                return vars(self)[registry][name]
        raise AttributeError(no_attribute(self, name))

    def __delattr__(self, name: str) -> None:
        for registry in REGISTRIES:
            if name in vars(self).get(registry, ()):
                self._non_persistent_buffers_set.discard(name)
                del vars(self)[registry][name]
                return
        object.__delattr__(self, name)

    def __dir__(self) -> list[str]:
        registered = [name for registry in REGISTRIES for name in vars(self).get(registry, ())]
        return sorted([*object.__dir__(self), *(name for name in registered if name.isidentifier())])

    def _move_into(self, registry: str, name: str, value: Any) -> None:
        """Check a value and register it. Whatever else had that name is dropped."""
        self._check_entry(registry, name, value)
        for other in (vars(self), *(vars(self)[each] for each in REGISTRIES if each != registry)):
            other.pop(name, None)
        if registry == "_parameters":
            self.register_parameter(name, value)
        elif registry == "_modules":
            self._modules[name] = value
        elif name in self._non_persistent_buffers_set:
            self.register_buffer(name, value, persistent=False)
        else:
            self.register_buffer(name, value)

    def _check_entry(self, registry: str, name: str, value: Any) -> None:
        kind, role = {
            "_parameters": (Parameter, "parameter"),
            "_buffers": (Tensor, "buffer"),
            "_modules": (Module, "child module"),
        }[registry]
        if registry not in vars(self):
            raise AttributeError(
                f"cannot assign {'module' if kind is Module else role + 's'} before Module.__init__() call"
                + advice("Begin your __init__ with super().__init__().", 8)
            )
        if value is not None and not isinstance(value, kind):
            raise TypeError(
                "cannot assign "
                f"'{value.type() if isinstance(value, Tensor) else type(value).__name__}' as {role} "
                f"'{name}' ({kind.__name__} or None expected)"
                + (
                    advice("Wrap it in nn.Parameter, or copy_() into the old one under no_grad.", 8)
                    if kind is Parameter
                    else ""
                )
            )
        if not isinstance(name, str):
            raise TypeError(f"{role} name should be a string. Got {type(name).__name__}")
        if not name or "." in name:
            raise KeyError(f'{role} name can\'t contain "." or be empty, got: {name!r}')

    def _register(self, registry: str, name: str, value: Any) -> None:
        self._check_entry(registry, name, value)
        if name not in vars(self)[registry] and hasattr(self, name):
            raise KeyError(f"attribute '{name}' already exists")
        vars(self)[registry][name] = value

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        """Register a parameter, as assigning it would. None only reserves the name."""
        self._register("_parameters", name, param)

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        """A tensor that is part of the state but is not trained. Only a persistent one is in `state_dict`."""
        self._register("_buffers", name, tensor)
        self._non_persistent_buffers_set.discard(name)
        if not persistent:
            self._non_persistent_buffers_set.add(name)

    def add_module(self, name: str, module: Module | None) -> None:
        """Register a child, as assigning it would, under a name that you can compute."""
        if module is not None and not isinstance(module, Module):
            name = getattr(module, "__name__", type(module).__name__)  # often a class that lacks its ()
            raise TypeError(f"{name} is not a Module subclass: pass a layer, such as ReLU()")
        self._register("_modules", name, module)

    def register_module(self, name: str, module: Module | None) -> None:
        """Another name for `add_module`."""
        self.add_module(name, module)

    # Walking the tree

    def named_children(self) -> Iterator[tuple[str, Module]]:
        """One level down. A module that is registered twice comes once."""
        seen = set()
        for name, child in self._modules.items():
            if child is not None and id(child) not in seen:
                seen.add(id(child))
                yield name, child

    def named_modules(
        self, memo: set[Module] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        """This module and all below it, depth first, by dotted path. `memo` holds those already met."""
        memo = set() if memo is None else memo
        if self in memo:
            return
        if remove_duplicate:
            memo.add(self)
        yield prefix, self
        for name, child in self._modules.items():
            if child is not None:
                yield from child.named_modules(memo, dotted(prefix, name), remove_duplicate)

    def _named_tensors(
        self, registry: str, prefix: str, recurse: bool, remove_duplicate: bool
    ) -> Iterator[Any]:
        """The entries of one registry, module by module. A tied tensor comes once, under its first name."""
        seen = set()
        modules = (
            self.named_modules(prefix=prefix, remove_duplicate=remove_duplicate)
            if recurse
            else [(prefix, self)]
        )
        for path, module in modules:
            for name, tensor in getattr(module, registry).items():
                if tensor is not None and not (remove_duplicate and id(tensor) in seen):
                    seen.add(id(tensor))
                    yield dotted(path, name), tensor

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        """Each parameter of the tree, with its dotted path."""
        yield from self._named_tensors("_parameters", prefix, recurse, remove_duplicate)

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        """Each buffer of the tree, with its dotted path."""
        yield from self._named_tensors("_buffers", prefix, recurse, remove_duplicate)

    def children(self) -> Iterator[Module]:
        """The modules one level down, without their names."""
        return (child for _, child in self.named_children())

    def modules(self, remove_duplicate: bool = True) -> Iterator[Module]:
        """This module and all below it, without their paths."""
        return (module for _, module in self.named_modules(remove_duplicate=remove_duplicate))

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        """An iterator over the tree's parameters, which is what an optimizer takes."""
        return (parameter for _, parameter in self.named_parameters(recurse=recurse))

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        """An iterator over the tree's buffers."""
        return (buffer for _, buffer in self.named_buffers(recurse=recurse))

    def get_submodule(self, target: str) -> Module:
        """The module at a dotted path below this one."""
        module = self
        for name in target.split(".") if target else ():
            if module._modules.get(name) is None:
                raise AttributeError(
                    f"{type(module).__name__} has no attribute `{name}` that is an nn.Module"
                )
            module = module._modules[name]
        return module

    get_parameter = shorthands.get_parameter
    get_buffer = shorthands.get_buffer

    # Changing the whole tree

    def apply(self, fn: Callable[[Module], object]) -> Self:
        """Call `fn` on every module, children before their parent."""
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    def train(self, mode: bool = True) -> Self:
        """Set a flag on every module. Only layers that read it, such as Dropout and BatchNorm, change."""
        if not isinstance(mode, bool):
            raise ValueError(f"training mode is expected to be boolean, but got {mode!r}")
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """`train(False)`, for when you predict."""
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freeze or unfreeze every parameter of the tree."""
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Set each parameter's `.grad` to None, or else fill it with zeros."""
        clear_grads(self.parameters(), set_to_none)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """A parameter keeps its identity and gets new data, so an optimizer that holds it still works."""
        if recurse:
            for child in self.children():
                child._apply(fn)
        with no_grad():
            for parameter in self._parameters.values():
                if parameter is not None:
                    parameter.data = fn(parameter)
                    if parameter.grad is not None:
                        parameter.grad = fn(parameter.grad)
        for name, buffer in self._buffers.items():
            self._buffers[name] = None if buffer is None else fn(buffer)
        return self

    def to(
        self, *targets: Any, dtype: Any = None, device: DeviceLike | None = None, non_blocking: bool = False
    ) -> Self:
        """Unlike `Tensor.to`, this changes the module itself. A dtype applies to floats alone."""
        dtype, device = read_targets(targets, dtype, device)
        if dtype is not None and not dtypes.checked(dtype).is_floating_point:
            raise TypeError(f"nn.Module.to only accepts floating point dtypes, but got desired dtype={dtype}")
        return self._apply(lambda tensor: tensor.to(device, dtype if tensor.is_floating_point() else None))

    compile = compiling.compile_in_place
    cpu = shorthands.cpu
    cuda = shorthands.cuda
    type = shorthands.to_type
    double = shorthands.to_float64
    float = shorthands.to_float32
    half = shorthands.to_float16
    bfloat16 = shorthands.to_bfloat16


def no_attribute(module: Module, name: str) -> str:
    """Python's own message, with a note if the name is a part of PyTorch that edugrad leaves out."""
    return f"'{type(module).__name__}' object has no attribute '{name}'" + left_out.note("nn.Module", name)


def dotted(prefix: str, name: str) -> str:
    return f"{prefix}.{name}" if prefix else name
