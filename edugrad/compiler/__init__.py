"""From running code to a static graph, and from there to generated source: see `jit`."""

from edugrad.compiler.jitted import default_backend, jit
from edugrad.ops.checks import is_compiling

__all__ = ["default_backend", "is_compiling", "jit"]
