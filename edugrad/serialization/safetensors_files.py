"""The safetensors file around a checkpoint: the header's length, the header as JSON, and each array's bytes.

The library reads it. It is written here, a piece at a time, since the library wants every array in memory,
contiguous and on the CPU, before it starts.
"""

from __future__ import annotations

import io
import json
import math
import zlib
from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

import numpy as np

from edugrad import backend, dtypes
from edugrad._tensor import Tensor
from edugrad.serialization.errors import Refused

Array = np.ndarray[Any, Any]
Entry = Tensor | Array

CHECKSUM = "edugrad.crc32"
_BEFORE_CHECKSUM = f'{{"__metadata__":{{"{CHECKSUM}":"'.encode()
_CHECKSUM_DIGITS = slice(8 + len(_BEFORE_CHECKSUM), 16 + len(_BEFORE_CHECKSUM))  # their place in the file
_PIECE_BYTES = 2**20
_MAX_HEADER_BYTES = 100_000_000  # safetensors' readers refuse more
_DTYPE_NAMES = {
    np.dtype(bool): "BOOL",
    **{np.dtype(f"<{kind}{size}"): f"{kind.upper()}{8 * size}" for kind in "iu" for size in (1, 2, 4, 8)},
    **{np.dtype(f"<f{size}"): f"F{8 * size}" for size in (2, 4, 8)},
}


def has_name_for(dtype: np.dtype[Any]) -> bool:
    """Whether safetensors knows this dtype. An array of any other is stored as its bytes."""
    return dtype in _DTYPE_NAMES


def _numpy_dtype(entry: Entry) -> np.dtype[Any]:
    return entry.dtype.numpy if isinstance(entry, Tensor) else entry.dtype


def _dtype_name(entry: Entry) -> str | None:
    return "BF16" if entry.dtype is dtypes.bfloat16 else _DTYPE_NAMES.get(_numpy_dtype(entry))


def _size_in_bytes(entry: Entry) -> int:
    return math.prod(entry.shape) * _numpy_dtype(entry).itemsize


def _pieces(entry: Entry) -> Iterator[bytes]:
    """The elements in reading order, so that only one piece at a time is copied or fetched from a GPU."""
    size = _size_in_bytes(entry)
    if size <= _PIECE_BYTES or entry.ndim == 0:
        yield (backend.to_numpy(entry._array) if isinstance(entry, Tensor) else entry).tobytes()
        return
    rows = _PIECE_BYTES * len(entry) // size
    for start in range(0, len(entry), rows or 1):
        yield from _pieces(entry[start : start + rows] if rows else entry[start, ...])


def _header(entries: Mapping[str, Entry], metadata: dict[str, str]) -> bytearray:
    fields: dict[str, Any] = {"__metadata__": {CHECKSUM: "0" * 8, **metadata}}
    start = 0
    for name, entry in entries.items():
        size, dtype = _size_in_bytes(entry), _dtype_name(entry)
        shape = entry.shape if dtype else [size]
        fields[name] = {"dtype": dtype or "U8", "shape": shape, "data_offsets": [start, start + size]}
        start += size
    text = json.dumps(fields, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    if len(text) > _MAX_HEADER_BYTES:
        raise ValueError(
            f"save() can store {_MAX_HEADER_BYTES // 10**6} MB of numbers and strings outside tensors, "
            f"and these take {len(text) // 10**6} MB. Turn long lists into tensors or NumPy arrays"
        )
    return bytearray(len(text).to_bytes(8, "little") + text)


def write(file: BinaryIO, entries: Mapping[str, Entry], metadata: dict[str, str], may_rewind: bool) -> None:
    """The checksum comes before the arrays. Unless we may go back to fill it in, they are read twice."""
    # The widest elements come first, which leaves each array aligned.
    entries = dict(sorted(entries.items(), key=lambda item: -_alignment(item[1])))
    header = _header(entries, metadata)
    checksum_of_header = zlib.crc32(header)

    def pass_over_arrays(writing: bool) -> bytes:
        checksum = checksum_of_header
        for entry in entries.values():
            for piece in _pieces(entry):
                checksum = zlib.crc32(piece, checksum)
                if writing:
                    _write_all(file, piece)
        return b"%08x" % checksum

    if not may_rewind:
        header[_CHECKSUM_DIGITS] = pass_over_arrays(writing=False)
    if type(file) is io.BytesIO:
        _reserve(file, len(header) + sum(map(_size_in_bytes, entries.values())))
    _write_all(file, bytes(header))
    digits = pass_over_arrays(writing=True)
    if may_rewind:
        file.seek(_CHECKSUM_DIGITS.start)
        file.write(digits)
    elif digits != header[_CHECKSUM_DIGITS]:
        raise RuntimeError("A tensor changed while save() was writing it to a stream. Save a clone of it")


def _alignment(entry: Entry) -> int:
    return entry.dtype.itemsize if _dtype_name(entry) else 1


def _reserve(stream: io.BytesIO, size: int) -> None:
    """Growing a piece at a time would leave copies of its buffer behind."""
    start = stream.tell()
    stream.seek(start + size - 1)
    stream.write(b"\0")
    stream.seek(start)


def _write_all(file: BinaryIO, content: bytes) -> None:
    written = file.write(content)
    while isinstance(file, io.RawIOBase) and written < len(content):  # an unbuffered file may take a part
        content = content[written:]
        written = file.write(content)


def read(content: bytes) -> tuple[dict[str, Array], dict[str, str]]:
    """The arrays and the metadata. If there is a checksum, it has been checked."""
    from safetensors import SafetensorError, deserialize

    if content[8:9] != b"{":
        raise Refused(_what_else(content))
    try:
        arrays = {name: _array(**fields) for name, fields in deserialize(content)}
    except Refused:
        raise
    except (SafetensorError, ValueError) as error:
        raise Refused(f"it is cut short or damaged, at {len(content)} bytes ({error})") from None
    metadata = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")]).get("__metadata__") or {}
    if CHECKSUM in metadata:
        checksum = zlib.crc32(content[: _CHECKSUM_DIGITS.start] + b"0" * 8)
        checksum = zlib.crc32(memoryview(content)[_CHECKSUM_DIGITS.stop :], checksum)
        if f"{checksum:08x}" != metadata[CHECKSUM]:
            raise Refused("it is damaged: its checksum shows that it has changed since it was saved")
    return arrays, metadata


def _array(dtype: str, shape: list[int], data: bytes) -> Array:
    """The library's own reader for NumPy does not know bfloat16."""
    known = {name: each for each, name in _DTYPE_NAMES.items()}
    if dtype == "BF16":
        known[dtype] = dtypes.bfloat16.numpy
    if dtype not in known:
        raise Refused(f"it holds a dtype that edugrad leaves out, {dtype}")
    return np.frombuffer(data, known[dtype]).reshape(shape)


def _what_else(content: bytes) -> str:
    if content.startswith(b"\x80") and len(content) > 14:
        return "it is a pickle that torch.save did not write"
    if len(content) <= 14:
        return f"it is cut short, at {len(content)} bytes" if content else "it is empty"
    return f"it is damaged, or not a safetensors file or one from torch.save: it begins with {content[:16]!r}"
