"""The name of a place where a tensor can live."""

from __future__ import annotations

import re

TYPES = ("cpu", "cuda", "sim")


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
        if named[1] not in TYPES:
            raise RuntimeError(
                f"Expected one of {', '.join(TYPES)} device type at start of device string: {text}"
            )
        self.type = named[1]
        self.index = None if named[2] is None else int(named[2])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device) and self.type == other.type and self.index == other.index

    def __hash__(self) -> int:
        return hash((self.type, self.index))

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        return f"device(type='{self.type}'" + (")" if self.index is None else f", index={self.index})")


DeviceLike = device | str | int
CPU = device("cpu")
