"""Reading idx files, the format of MNIST and its relatives."""

from __future__ import annotations

import gzip
import math
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np

Bytes = np.ndarray[Any, np.dtype[np.uint8]]


def find(folder: Path, name: str) -> Path | None:
    """The file of that name, plain or gzipped."""
    return next((path for path in (folder / name, folder / f"{name}.gz") if path.is_file()), None)


def unpacked(path: Path) -> bytes:
    """What a file holds, whether or not it is gzipped."""
    content = path.read_bytes()
    if not content.startswith(b"\x1f\x8b"):  # by content, since a browser may unpack a file and keep its name
        return content
    try:
        return gzip.decompress(content)
    except (EOFError, OSError, zlib.error) as error:
        raise ValueError(f"{path} is cut short or damaged: {error}") from None


def read(path: Path, ndim: int) -> Bytes:
    """An idx file is 0, 0, 8 (for bytes), the number of dimensions, each size, and then the values."""
    content = unpacked(path)
    if not bytes([0, 0, 8, ndim]).startswith(content[:4]):
        kind = "labels" if ndim == 1 else "images"
        raise ValueError(f"{path} is not an idx file of {kind}: it starts with {content[:16]!r}")
    if len(content) < (start := 4 + 4 * ndim):
        raise ValueError(f"{path} is cut short: it has only {len(content)} bytes")
    shape = struct.unpack_from(f">{ndim}I", content, 4)
    if (held := len(content) - start) != (promised := math.prod(shape)):
        fault = "cut short" if held < promised else "too long"
        raise ValueError(f"{path} is {fault}: its header promises {promised:,} values, and it holds {held:,}")
    return np.frombuffer(content, np.uint8, offset=start).reshape(shape)


def read_pair(image_file: Path, label_file: Path) -> tuple[Bytes, Bytes]:
    """Images (N, height, width), and a label for each."""
    images, labels = read(image_file, 3), read(label_file, 1)
    if len(images) != len(labels):
        raise ValueError(f"{image_file} has {len(images)} images, but {label_file} has {len(labels)} labels")
    return images, labels
