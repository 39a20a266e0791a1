"""Reading a pickle as data. Nothing that it names is imported: each name is looked up in a short table.

A pickle is a program for a stack machine. `pickletools` decodes the instructions, and `read` carries out
those that build data. Python's unpickler would also let BUILD and SETITEM alter any object within reach.
"""

from __future__ import annotations

import io
import pickletools
import reprlib
from argparse import Namespace
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import FunctionType, SimpleNamespace
from typing import Any

from edugrad.serialization import classes, python_values
from edugrad.serialization.errors import Refused


@dataclass(eq=False)
class Unfinished:
    """A value that cannot be made until a later BUILD instruction has given its state."""

    what: str
    finish: Callable[[Any], Any]
    value: Any = None


def _encode(text: str, encoding: str) -> bytes:
    if encoding != "latin1":
        raise Refused(f"it asks for the codec {reprlib.repr(encoding)}")
    return str.encode(text, "latin1")


# Each of these only copies what the file holds, from at most one argument, of a type beside it.
_COPIED_FROM: dict[type, tuple[type, ...]] = {
    set: (list,),
    frozenset: (list,),
    bytes: (),
    bytearray: (bytes,),
    OrderedDict: (list,),
    Counter: (dict,),
    SimpleNamespace: (),
}
_NAMES: dict[str, Any] = {
    **{
        f"{kind.__module__.partition('.')[0]}.{kind.__name__}": kind
        for kind in (*_COPIED_FROM, *python_values.ARGUMENT_TYPES, *python_values.FACTORIES)
    },
    "collections.defaultdict": defaultdict,
    "collections.deque": deque,
    "argparse.Namespace": Namespace,
    "_codecs.encode": _encode,  # how protocol 2 writes bytes
    "builtins.xrange": range,
    "builtins.long": int,
    "builtins.unicode": str,  # and Python 2's names
}
_LARGEST_KEY = 10_000  # values

# The instructions whose argument is the value itself.
_LITERALS = {
    *("BININT", "BININT1", "BININT2", "INT", "LONG1", "LONG4", "BINFLOAT"),
    *("SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8", "SHORT_BINSTRING", "BINSTRING"),
    *("SHORT_BINBYTES", "BINBYTES", "BINBYTES8", "BYTEARRAY8"),
}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_EMPTY = {"EMPTY_LIST": list, "EMPTY_DICT": dict, "EMPTY_SET": set}
# How many values an instruction takes. The others of its kind take all since the last MARK.
_COUNTS = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3, "APPEND": 1, "SETITEM": 2, "BUILD": 1}


def read(stream: io.BytesIO, look_up: Callable[[str, str], Any], fetch: Callable[[Any], Any]) -> Any:
    """The next pickle in `stream`. `look_up` is given each other name, and `fetch` each persistent id."""
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[int, Any] = {}

    def take(count: int | None) -> list[Any]:
        count = len(stack) - marks.pop() if count is None else count
        return [stack.pop() for _ in range(count)][::-1]

    # One long value could be handed to many calls, each of which copies it. Real files copy it twice at most.
    allowance = 4 * len(stream.getvalue())

    def charge(arguments: Any) -> None:
        nonlocal allowance
        for each in (arguments, *(arguments if type(arguments) is tuple else ())):
            if type(each) in (str, bytes, bytearray, list, tuple, dict) and len(each) > 64:
                allowance -= len(each)
        if allowance < 0:
            raise Refused("its pickle copies the same data again and again")

    argument: Any
    for opcode, argument, _ in pickletools.genops(stream):
        match name := opcode.name:
            case "PROTO" | "FRAME" | "STOP":
                pass
            case _ if name in _LITERALS:
                stack.append(argument)
            case _ if name in _CONSTANTS:
                stack.append(_CONSTANTS[name])
            case _ if name in _EMPTY:
                stack.append(_EMPTY[name]())
            case "MARK":
                marks.append(len(stack))
            case "BINPUT" | "LONG_BINPUT" | "MEMOIZE":
                memo[len(memo) if argument is None else argument] = stack[-1]
            case "BINGET" | "LONG_BINGET":
                known = memo[argument]
                stack.append(known.value if type(known) is Unfinished and known.value is not None else known)
            case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
                stack.append(tuple(take(_COUNTS.get(name))))
            case "FROZENSET":
                stack.append(frozenset(_keys(take(None))))
            case "BUILD" if type(stack[-2]) is Unfinished:
                unfinished, state = take(2)
                charge(state)
                unfinished.value = unfinished.finish(state)
                stack.append(unfinished.value)
            case "APPEND" | "APPENDS" | "ADDITEMS" | "SETITEM" | "SETITEMS" | "BUILD":
                items = take(_COUNTS.get(name))
                charge(items[0] if name == "BUILD" else ())
                _alter(stack[-1], name, items)
            case "GLOBAL" | "STACK_GLOBAL":
                module, member = take(2) if argument is None else argument.split(" ")
                module = {"__builtin__": "builtins", "pathlib._local": "pathlib"}.get(module, module)
                stack.append(_NAMES.get(".".join([module, member])) or look_up(module, member))
            case "REDUCE" | "NEWOBJ" if type(stack[-1]) is tuple:
                function, arguments = take(2)
                charge(arguments)
                stack.append((_call if name == "REDUCE" else _new)(function, arguments))
            case "BINPERSID":
                stack.append(fetch(stack.pop()))
            case _:
                raise Refused(f"its pickle is damaged or holds more than data, at the instruction {name}")
    (result,) = stack
    return result


def _call(function: Any, arguments: tuple[Any, ...]) -> Any:
    if type(function) is FunctionType:  # the only functions within reach are the stand-ins
        return function(*arguments)
    if function in python_values.ARGUMENT_TYPES:
        return python_values.make(function, *arguments)
    if function in _COPIED_FROM and len(arguments) <= 1:
        python_values.require_types(function, arguments, _COPIED_FROM[function])
        if arguments and function is OrderedDict:
            python_values.require_types(function, arguments[0], (list, tuple))
            _keys(key for key, _ in arguments[0])
        elif arguments and function in (set, frozenset):
            _keys(arguments[0])
        return function(*arguments)
    if function is defaultdict and all(
        any(each is kind for kind in python_values.FACTORIES) for each in arguments
    ):
        return defaultdict(*arguments[:1])
    if function is deque:
        python_values.require_types(deque, arguments[:1], (tuple, list))
        return deque(*arguments)
    raise Refused(f"its pickle would call {reprlib.repr(function)} with {reprlib.repr(arguments)}")


def _new(kind: Any, arguments: tuple[Any, ...]) -> Any:
    if kind is Namespace and not arguments:
        return Namespace()
    if kind is str:
        python_values.require_types(str, arguments, (str,))
        return str(*arguments)
    if kind is complex:
        return python_values.make(complex, *arguments)
    if isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields"):
        if len(arguments) != len(kind._fields):
            raise Refused(
                f"its {kind.__name__} has {len(arguments)} fields, and this program's has {len(kind._fields)}"
            )
        return tuple.__new__(kind, arguments)
    raise Refused("its pickle is damaged or holds more than data, at the instruction NEWOBJ")


def _keys(keys: Iterable[Any]) -> list[Any]:
    """Tuples can share their parts, so a few bytes can make one whose hash would take years."""
    keys = list(keys)
    for key in keys:
        waiting, count = [key], 0
        while waiting:
            if isinstance(part := waiting.pop(), tuple | frozenset):
                waiting += part
                count += len(part)
            if count > _LARGEST_KEY:
                raise Refused(f"it has a key that is made of more than {_LARGEST_KEY} values")
    return keys


def _alter(target: Any, instruction: str, items: list[Any]) -> None:
    kind = type(target)
    match instruction, items:
        case ("APPEND" | "APPENDS", _) if kind in (list, deque):
            target.extend(items)
        case ("ADDITEMS", _) if kind is set:
            target.update(_keys(items))
        case ("SETITEM" | "SETITEMS", _) if kind in (dict, OrderedDict, Counter, defaultdict):
            for key, value in zip(_keys(items[::2]), items[1::2], strict=True):
                target[key] = value
        case ("BUILD", [dict(attributes)]) if kind in (OrderedDict, Namespace, SimpleNamespace):
            classes.set_attributes(target, attributes, kind)  # such as a state dict's `_metadata`
        case _:
            raise Refused(f"its pickle would alter a {kind.__name__} ({instruction} {reprlib.repr(items)})")
