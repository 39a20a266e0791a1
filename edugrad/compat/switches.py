"""Settings that choose among PyTorch's GPU kernels. Here they read back as set, and change no result."""

import warnings
from dataclasses import dataclass


@dataclass
class _Settings:
    matmul_precision: str = "highest"
    deterministic: bool = False
    warn_only: bool = False


_settings = _Settings()


def set_float32_matmul_precision(precision: str) -> None:
    """Allow "high" or "medium" in place of "highest". edugrad's products keep all their digits anyway."""
    if precision in ("highest", "high", "medium"):
        _settings.matmul_precision = precision
    else:
        warnings.warn(f"{precision} is not one of 'highest', 'high', or 'medium': ignored", stacklevel=2)


def get_float32_matmul_precision() -> str:
    """What `set_float32_matmul_precision` was last given. It starts as "highest"."""
    return _settings.matmul_precision


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Changes no kernel. Those of the CPU always repeat their results, but a GPU's scattered sums may not."""
    if not isinstance(mode, bool):
        raise TypeError(f"use_deterministic_algorithms(): 'mode' must be bool, not {type(mode).__name__}")
    _settings.deterministic, _settings.warn_only = mode, warn_only


def are_deterministic_algorithms_enabled() -> bool:
    """The `mode` that `use_deterministic_algorithms` was last given."""
    return _settings.deterministic


def is_deterministic_algorithms_warn_only_enabled() -> bool:
    """The `warn_only` that `use_deterministic_algorithms` was last given."""
    return _settings.warn_only
