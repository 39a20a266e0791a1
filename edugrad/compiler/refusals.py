"""The error for what `jit` cannot compile."""

from edugrad._runtime.callers import user_lines
from edugrad.errors import advice


def cannot(what: str, fix: str) -> RuntimeError:
    """It names the user's line, since the traceback ends deep inside the tracer."""
    return RuntimeError(f"jit cannot compile {what}:\n{user_lines()}" + advice(fix, 21))
