"""`compile`, which compiles nothing but returns what a program written for PyTorch's expects."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from edugrad.compat import compiling
from edugrad.nn.modules.module import Module


class OptimizedModule(Module):
    """Holds a module as its child `_orig_mod`, and passes calls and attributes on to it."""

    def __init__(self, module: Module) -> None:
        super().__init__()
        del vars(self)["training"]  # so that it is the original's
        self._orig_mod = module

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._orig_mod(*args, **kwargs)

    def _passes_on(self, name: str) -> bool:
        own = vars(self)
        return "_orig_mod" in own.get("_modules", ()) and name != "_orig_mod" and name not in own

    def __getattr__(self, name: str) -> Any:
        passed = self._passes_on(name) and not name.startswith("__")  # copy and pickle ask for such names
        return getattr(self._orig_mod, name) if passed else super().__getattr__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._passes_on(name) and name != "forward":
            setattr(self._orig_mod, name, value)
        else:
            super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        if self._passes_on(name):
            delattr(self._orig_mod, name)
        else:
            super().__delattr__(name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *dir(self._orig_mod)})

    def __len__(self) -> int:
        return len(self._modules["_orig_mod"])

    def __bool__(self) -> bool:
        return bool(self._orig_mod)


def compile(model: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Accepts PyTorch's options, runs the function or module eagerly, and says so once.

    As in PyTorch, a module comes back in a wrapper, whose `state_dict` keys start with `_orig_mod.`.
    """
    compiling.check_options(**options)
    if model is None:
        return functools.partial(compile, **options)
    if not callable(model):
        raise AssertionError(f"A callable function is expected, but {type(model)} is provided.")
    if options.get("disable"):
        return model
    compiling.say_once()
    is_plain_module = isinstance(model, Module) and not isinstance(model, OptimizedModule)
    return OptimizedModule(model) if is_plain_module else model  # type: ignore[arg-type]


_own, _options = inspect.signature(compile), inspect.signature(compiling.check_options)
vars(compile)["__signature__"] = _own.replace(
    parameters=[_own.parameters["model"], *_options.parameters.values()]
)
