"""`jit`: trace a function once for each signature, compile the trace, and run that in its place."""

from __future__ import annotations

import functools
import importlib.util
import inspect
import threading
from collections.abc import Callable
from types import MethodType
from typing import TYPE_CHECKING, Any

from edugrad.compat.compiled import OptimizedModule
from edugrad.compiler.guards import FUNCTION, Fact, Hidden, Path, Signature
from edugrad.compiler.reasons import difference
from edugrad.compiler.tracer import Tracer, warn
from edugrad.modes import modes
from edugrad.nn.modules.module import Module

if TYPE_CHECKING:
    from edugrad.compiler.trace import Trace

BACKENDS = ("numba", "numpy", "python")
MOST_KEPT = 64  # traces of one function. The one that has gone unused the longest makes room
SUSPICIOUS = 16  # traces, after which the user is told that compiling may cost more than it saves


def jit(function: Callable[..., Any] | None = None, *, backend: str | None = None) -> Any:
    """Compile a function or a module. The result is called as the original is, and gradients flow through it.

    The function's Python runs only while it is traced: at the first call, and when something that the trace
    relied on has changed, such as a shape. So side effects, like `print`, happen only then.

    `backend` is "numba" for compiled loops, "numpy" for one NumPy call after another, or "python" for the
    loops uncompiled, which is slow. By default it is numba if that is installed.
    """
    if function is None:
        return functools.partial(jit, backend=backend)
    if not callable(function) or isinstance(function, type):
        raise TypeError(f"jit() takes a function or a module, but got {function!r}")
    if backend not in (None, *BACKENDS):
        raise ValueError(f"backend must be one of {', '.join(BACKENDS)}, but got {backend!r}")
    if backend == "numba" and default_backend() != "numba":
        raise ModuleNotFoundError("The backend 'numba' needs numba: pip install numba", name="numba")
    jitted = Jitted(function, backend or default_backend())
    return JittedModule(function, jitted) if isinstance(function, Module) else jitted


def default_backend() -> str:
    """The backend that `jit` chooses: "numba" if that is installed, and else "numpy"."""
    return "numba" if importlib.util.find_spec("numba") else "numpy"


class Cache(Hidden):
    """The traces of one function."""

    def __init__(self) -> None:
        self.entries: list[tuple[list[Fact], Trace]] = []  # the one used last comes first
        self.reasons: list[str] = []
        self.side_effects: set[Path] = set()  # what the function itself changes, such as a log
        self.lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, ()  # a copy starts afresh

    def find(self, signature: Signature) -> Trace | None:
        """The trace whose guards all hold."""
        tensors = list(signature.tensors)
        for entry in self.entries:
            facts, trace = entry
            if facts == signature.facts and all(tensors[i]._offset == at for i, at in trace.offsets):
                if entry is not self.entries[0]:
                    self.entries = [entry, *(other for other in self.entries if other is not entry)]
                return trace
        return None

    def add(self, facts: list[Fact], trace: Trace) -> None:
        if not self.entries:
            trace.reason = "the first call"
        elif self.entries[0][0] == facts:
            trace.reason = "an input of as_strided() has moved in its storage"
        else:
            trace.reason = difference(self.entries[0][0], facts)
        self.reasons.append(trace.reason)
        self.entries = [(facts, trace), *self.entries[: MOST_KEPT - 1]]
        if len(self.reasons) == SUSPICIOUS:
            warn(f"jit has traced this function {SUSPICIOUS} times, now because {trace.reason}.")


class Jitted:
    """What `jit` returns for a function."""

    def __init__(self, function: Callable[..., Any], backend: str) -> None:
        functools.update_wrapper(self, function, updated=())
        self.backend, self._cache = backend, Cache()
        self._names = _parameter_names(function.forward if isinstance(function, Module) else function)

    __wrapped__: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        from edugrad.compiler.running import run  # the rest of the compiler loads when first needed

        if modes.observers and any(isinstance(each, Tracer) for each in modes.observers):
            return self.__wrapped__(*args, **kwargs)  # it becomes part of the outer trace
        signature = self._signature(args, kwargs)
        if signature.has_lazy:  # this call gives a layer its weights
            return self.__wrapped__(*args, **kwargs)
        trace = self._cache.find(signature)
        return self._trace_and_run(args, kwargs) if trace is None else run(trace, list(signature.tensors))

    def _signature(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Signature:
        signature = Signature()
        names = [*self._names, *(f"arg{n}" for n in range(len(self._names), len(args)))]
        signature.add_all(None, [*zip(names, args), *kwargs.items()])
        signature.add_settings()
        signature.ignored = self._cache.side_effects
        signature.add_all(None, [(FUNCTION, self.__wrapped__)])
        return signature

    def _trace_and_run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        from edugrad.compiler.running import run
        from edugrad.compiler.tracing_call import TracingCall

        cache, describe = self._cache, functools.partial(self._signature, args, kwargs)
        with cache.lock:
            signature = describe()
            if (trace := cache.find(signature)) is None:  # unless another thread has just made it
                call = TracingCall(lambda: self.__wrapped__(*args, **kwargs), signature, describe)
                if call.has_set_up():
                    return call.result  # the next call will do other things, so that is the one to trace
                changes = call.changes()
                trace = call.compile(self.backend)
                cache.side_effects |= {path for path in changes if not _holds_tensors(path, signature)}
                cache.add(_without(cache.side_effects, signature.facts), trace)
        return run(trace, list(signature.tensors))

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    @property
    def reasons(self) -> list[str]:
        """One line for each time that the function was traced, which says why."""
        return list(self._cache.reasons)

    @property
    def trace(self) -> Trace:
        """The trace that the latest call ran."""
        if not self._cache.entries:
            raise RuntimeError("Nothing has been compiled yet: call the function first")
        return self._cache.entries[0][1]

    @property
    def source(self) -> str:
        """The generated Python that the latest call ran, with its backward pass."""
        return self.trace.source


class JittedModule(OptimizedModule):
    """What `jit` returns for a module. It has a `Jitted`'s attributes, and passes others to the module."""

    def __init__(self, module: Module, jitted: Jitted) -> None:
        super().__init__(module)
        vars(self)["_jitted"] = jitted

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self._jitted(*args, **kwargs)

    backend = property(lambda self: self._jitted.backend)
    reasons = property(lambda self: self._jitted.reasons)
    trace = property(lambda self: self._jitted.trace)
    source = property(lambda self: self._jitted.source)


def _parameter_names(function: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # some built-in functions do not say
        return []
    return [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]


def _is_under(path: Path | None, roots: set[Path]) -> bool:
    return path is not None and (path in roots or _is_under(path[0], roots))


def _holds_tensors(path: Path, signature: Signature) -> bool:
    return any(_is_under(place, {path}) for place in signature.tensors.values())


def _without(ignored: set[Path], facts: list[Fact]) -> list[Fact]:
    """Arguments always count, so only what the function reaches by itself is left out."""
    start = next(n for n, fact in enumerate(facts) if fact[0] == (None, FUNCTION))
    return facts[:start] + [fact for fact in facts[start:] if not _is_under(fact[0], ignored)]
