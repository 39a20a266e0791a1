"""From source to a function that runs: with its loops compiled by numba, left as Python, or done by NumPy."""

from __future__ import annotations

import functools
import itertools
import linecache
from collections.abc import Callable
from typing import Any

import numpy as np

from edugrad import backend
from edugrad.compiler import runtime
from edugrad.compiler.fusion import fuse
from edugrad.compiler.program import Program
from edugrad.compiler.source import SourceWriter

TYPES = {
    name: getattr(np, name)
    for name in (
        "bool_",
        "float32",
        "float64",
        *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)),
    )
}
SHARED = {"np": np, "nan": np.nan, "inf": np.inf, **TYPES}
HELPERS = {each.__name__: each for each in (runtime.flat, runtime.view, runtime.empty, backend.erf)}
# What a loop calls for one element, when Python runs it. `scalars` has the same for numba.
PYTHON_SCALARS = {
    "exp": np.exp,
    "tanh": np.tanh,
    "erf": lambda x: backend.erf(x)[()],
    "maximum": np.maximum,
    "minimum": np.minimum,
    "plus": np.add,
    "larger": np.maximum,
    "smaller": np.minimum,
    "within": lambda index, length: int(index) % length,
}
_files = itertools.count(1)


class Pass:
    """The forward or the backward pass of one trace, at each stage of compiling."""

    def __init__(self, lowered: Program, backend_name: str) -> None:
        self.lowered, self.fused = lowered, fuse(lowered)
        writer = SourceWriter(self.fused, with_loops=backend_name != "numpy")
        loops = [f"def {name}{text}" for text, (name, _) in writer.loops.items()]
        self.source = "\n\n\n".join([*loops, writer.function()]) + "\n"
        names = {name: _loop(text, is_short, backend_name) for text, (name, is_short) in writer.loops.items()}
        self.run = define(writer.function(), lowered.name, HELPERS | names | writer.objects)


def define(source: str, name: str, names: dict[str, Any]) -> Callable[..., Any]:
    """Run the source of one function, in such a way that a traceback can show its lines."""
    file = f"<jit {name} #{next(_files)}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    scope = {"__name__": __name__, **SHARED, **names}
    exec(compile(source, file, "exec"), scope)
    return scope[name]


@functools.lru_cache(maxsize=4096)
def _loop(text: str, is_short: bool, backend_name: str) -> Callable[..., Any]:
    """Loops with the same text are compiled once, whichever layer or function they come from."""
    if backend_name == "python":
        return define(f"def loop{text}", "loop", PYTHON_SCALARS)
    from edugrad.compiler import scalars

    return scalars.compiled(define(f"def loop{text}", "loop", scalars.FUNCTIONS), is_short)
