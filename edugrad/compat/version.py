"""The release of PyTorch that edugrad stands in for, for programs that check it before they start."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable

from edugrad.backend import cuda as _cuda

__all__ = ["TorchVersion"]

TESTED_TORCH = "2.13.0"  # what the `dev` extra pins


def _comparison(compare: Callable[..., bool]) -> Callable[[str, object], bool]:
    def method(self: str, other: object) -> bool:
        from packaging.version import InvalidVersion, Version

        if not isinstance(other, str | tuple | list | Version):
            return NotImplemented
        text = ".".join(map(str, other)) if isinstance(other, tuple | list) else str(other)
        try:
            return compare(Version(self), Version(text))
        except InvalidVersion:
            return compare(str(self), text)

    return method


class TorchVersion(str):
    """A string that compares as a version, so that 2.13 is later than "2.9" and than `(2, 9)`."""

    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)
    __eq__ = _comparison(operator.eq)
    __ne__ = _comparison(operator.ne)
    __hash__ = str.__hash__


__version__ = TorchVersion(f"{TESTED_TORCH}+edugrad")
debug = False
hip = rocm = xpu = None


def is_standing_in() -> bool:
    """Whether this process runs under `edugrad run`, where edugrad gives PyTorch's version as its own."""
    return sys.modules["edugrad"].__version__ is __version__


def __getattr__(name: str) -> str | None:
    """`cuda` is None with no GPU. It is worked out on demand, since asking imports CuPy."""
    if name != "cuda":
        raise AttributeError(f"module 'edugrad.version' has no attribute '{name}'")
    if not _cuda.device_count():
        return None
    major, rest = divmod(_cuda.cupy().cuda.runtime.runtimeGetVersion(), 1000)
    return f"{major}.{rest // 10}"
