"""The values of Python's library that a file may hold. Both formats make them through these checks."""

from __future__ import annotations

import datetime
import os
import pathlib
from collections import Counter, OrderedDict
from typing import Any

from edugrad.serialization.errors import Refused

_NONE = type(None)
_NATIVE_PATH = pathlib.WindowsPath if os.name == "nt" else pathlib.PosixPath

# Each of these is made from a few arguments, which may have only the types beside it.
ARGUMENT_TYPES: dict[type, tuple[type, ...]] = {
    complex: (float,),
    range: (int,),
    slice: (int, _NONE),
    datetime.date: (bytes,),
    datetime.time: (bytes, datetime.timezone),
    datetime.datetime: (bytes, datetime.timezone),
    datetime.timedelta: (int,),
    datetime.timezone: (datetime.timedelta, str),
    pathlib.PosixPath: (str,),
    pathlib.WindowsPath: (str,),
    pathlib.PurePosixPath: (str,),
    pathlib.PureWindowsPath: (str,),
}

# What a defaultdict may call for a missing key.
FACTORIES = (list, dict, set, tuple, int, float, bool, str, bytes, OrderedDict, Counter)


def arguments_of(value: Any) -> tuple[Any, ...]:
    """The arguments from which `make` makes an equal value. Pickles hold the same ones."""
    return (value.real, value.imag) if type(value) is complex else value.__reduce_ex__(4)[1]


def make(kind: type, *arguments: Any) -> Any:
    """One of the values of `ARGUMENT_TYPES`."""
    require_types(kind, arguments, ARGUMENT_TYPES[kind])
    if issubclass(kind, pathlib.Path) and kind is not _NATIVE_PATH:  # it can still be read and compared
        kind = pathlib.PurePosixPath if kind is pathlib.PosixPath else pathlib.PureWindowsPath
    return kind(*arguments)


def require_types(kind: type, arguments: tuple[Any, ...], allowed: tuple[type, ...]) -> None:
    """Refuse other arguments, so that a file cannot ask for `bytearray(10**12)`."""
    for each in arguments:
        if type(each) not in allowed:
            raise Refused(f"it makes a {kind.__name__} from a {type(each).__name__}")
