"""The name of a place where a tensor can live."""

from __future__ import annotations

import re
import threading

TYPES = ("cpu", "cuda", "sim")
LEFT_OUT = ("meta", "mps", "xpu")  # programs may name these, but no tensor can live there


class device:
    """`cpu`, `cuda:N` (a GPU, through CuPy) or `sim:N` (a simulated GPU). Naming one needs no hardware."""

    type: str
    index: int | None

    def __init__(self, type: DeviceLike, index: int | None = None) -> None:
        if isinstance(type, device) and index is None:
            self.type, self.index = type.type, type.index
            return
        text = f"cuda:{type}" if isinstance(type, int) else str(type)
        named = re.fullmatch(r"(\w+)(?::(\d+))?", text if index is None else f"{text}:{index}")
        if named is None:
            raise RuntimeError(
                f"Invalid device string: {text!r}" + ("" if index is None else f" with index {index}")
            )
        if named[1] not in TYPES + LEFT_OUT:
            raise RuntimeError(
                f"Expected one of {', '.join(TYPES)} device type at start of device string: {text}"
            )
        self.type = named[1]
        self.index = None if named[2] is None else int(named[2])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device) and self.type == other.type and self.index == other.index

    def __hash__(self) -> int:
        return hash((self.type, self.index))

    def __enter__(self) -> device:
        """Inside `with device(...)`, this is the default device."""
        chosen.outer_defaults += (chosen.default,)
        chosen.default = self
        return self

    def __exit__(self, *exception: object) -> None:
        chosen.default, chosen.outer_defaults = chosen.outer_defaults[-1], chosen.outer_defaults[:-1]

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        return f"device(type='{self.type}'" + (")" if self.index is None else f", index={self.index})")


DeviceLike = device | str | int
CPU = device("cpu")


class Chosen(threading.local):
    """What an unnamed device means in this thread."""

    default: device | None = None  # where factories put a tensor
    outer_defaults: tuple[device | None, ...] = ()
    gpu = 0  # the index of a plain "cuda"


chosen = Chosen()


def named_or_default(given: DeviceLike | None) -> DeviceLike | None:
    return chosen.default if given is None else given


def spelled_out(given: DeviceLike | None) -> device | None:
    if (named := named_or_default(given)) is None:
        return None
    where = device(named)
    if where.type in LEFT_OUT:
        raise NotImplementedError(f"PyTorch has the device '{where.type}', but edugrad leaves it out")
    return device("cuda", chosen.gpu) if where.type == "cuda" and where.index is None else where
