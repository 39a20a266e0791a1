"""`save` and `load`, for our own checkpoints and for PyTorch's files."""

from edugrad.serialization.checkpoints import FORMAT_VERSION, describe, load, rebuild, save
from edugrad.serialization.classes import add_safe_globals, clear_safe_globals, get_safe_globals, safe_globals

__all__ = [
    "FORMAT_VERSION",
    "add_safe_globals",
    "clear_safe_globals",
    "describe",
    "get_safe_globals",
    "load",
    "rebuild",
    "safe_globals",
    "save",
]
