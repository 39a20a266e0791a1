"""All that is left of compiling: checking its options, and saying that the code runs as it is."""

import functools
import sys
from typing import Any

MODES = ("default", "lite", "reduce-overhead", "max-autotune-no-cudagraphs", "max-autotune")


def check_options(
    *,
    fullgraph: bool = False,
    dynamic: bool | None = None,
    backend: Any = None,
    mode: str | None = None,
    options: dict[str, Any] | None = None,
    name: str | None = None,
    disable: bool = False,
    recompile_limit: int | None = None,
    isolate_recompiles: bool = False,
    shapes_spec: object = None,
) -> None:
    if mode is not None and options is not None:
        raise RuntimeError("Either mode or options can be specified, but compile() was given both")
    if mode is not None and mode not in MODES and backend in (None, "inductor"):
        raise RuntimeError(f"Unrecognized mode={mode}, should be one of: {', '.join(MODES)}")


@functools.cache
def say_once() -> None:
    print("edugrad's compile() runs your code eagerly: the same results, and no faster.", file=sys.stderr)


def compile_in_place(module: object, **options: Any) -> None:
    """Takes the options of `edugrad.compile`. The module goes on running eagerly, with the same keys."""
    check_options(**options)
    if not options.get("disable"):
        say_once()
