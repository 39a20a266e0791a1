"""Checkpoints: a safetensors file, with everything that is not a tensor described in its metadata as JSON.

Nothing in the file is code, so loading one cannot run any. docs/checkpoints.md describes the format.
Files from `torch.save` are read by `torch_files`.
"""

from __future__ import annotations

import errno
import json
import os
import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from edugrad import backend, dtypes
from edugrad._runtime.atomic_files import open_atomically
from edugrad._tensor import Tensor
from edugrad.errors import refuse_unsupported
from edugrad.ops.creation import from_numpy
from edugrad.serialization import safetensors_files
from edugrad.serialization.describing import Describer
from edugrad.serialization.errors import Refused, blamed_on_file
from edugrad.serialization.rebuilding import Place, Rebuilder

FORMAT_VERSION = 2
File = str | os.PathLike[str] | BinaryIO
Arrays = dict[str, np.ndarray[Any, Any]]


def save(
    obj: Any,
    f: File,
    pickle_module: Any = None,
    pickle_protocol: int = 2,
    _use_new_zipfile_serialization: bool = True,
) -> None:
    """Save tensors, NumPy values, numbers, strings and modules, in any nest of containers.

    There is one format, and it is no pickle, so the last two arguments change nothing.
    """
    refuse_unsupported("save", pickle_module=pickle_module)
    _require_file(f, "write")
    entries: dict[str, safetensors_files.Entry] = {}
    # Other libraries look at "format" to learn whose conventions the tensors follow.
    metadata = {"format": "pt", "edugrad.version": str(FORMAT_VERSION)}
    try:
        metadata["edugrad.structure"] = json.dumps(_describe(obj, "", entries), separators=(",", ":"))
    except RecursionError:
        raise TypeError("save() cannot store an object that is nested so deeply") from None
    if not isinstance(f, str | os.PathLike):
        safetensors_files.write(f, entries, metadata, may_rewind=False)
        if hasattr(f, "flush"):
            f.flush()
        return
    path = Path(f)
    if os.fspath(f).endswith(("/", os.sep)):
        raise IsADirectoryError(errno.EISDIR, "save() needs a file's name, not a folder's", os.fspath(f))
    if not path.parent.is_dir():
        raise RuntimeError(
            f"Parent directory {path.parent} does not exist, so {path.name} cannot be saved there"
        )
    with open_atomically(path) as file:
        safetensors_files.write(file, entries, metadata, may_rewind=file.seekable())


def _require_file(f: Any, method: str) -> None:
    if not isinstance(f, str | os.PathLike) and not hasattr(f, method):
        raise AttributeError(
            f"'f' must be a path or a binary file with {method}(), but got {type(f).__name__}"
        )


def _describe(value: Any, path: str, entries: dict[str, Any]) -> Any:
    describer = Describer(entries)
    structure = describer.describe(value, path)
    for change in describer.changes:
        warnings.warn(f"save() stores {change}", stacklevel=3)
    return structure


def describe(value: Any, path: str, arrays: Arrays) -> Any:
    """`value` as JSON. Each tensor goes into `arrays` under its dotted path, and leaves that name."""
    entries: dict[str, Any] = dict(arrays)
    structure = _describe(value, path, entries)
    for name, entry in entries.items():
        arrays[name] = np.asarray(entry.numpy(force=True) if isinstance(entry, Tensor) else entry, order="C")
    return structure


def load(
    f: File,
    map_location: Any = None,
    pickle_module: Any = None,
    *,
    weights_only: bool | None = None,
    mmap: bool | None = None,
) -> Any:
    """Read what `save` or `torch.save` wrote, or any safetensors file. It never runs code from the file.

    A whole module needs `weights_only=False`, and its class must be defined or imported already.
    """
    refuse_unsupported("load", pickle_module=pickle_module, mmap=mmap)
    _require_file(f, "read")
    named = isinstance(f, str | os.PathLike)
    source = os.fspath(f) if isinstance(f, str | os.PathLike) else getattr(f, "name", "the stream")
    content = Path(source).read_bytes() if named else f.read()  # type: ignore[union-attr]
    from edugrad.serialization import torch_files  # slow to import, with zipfile

    place = partial(_tensor, map_location=map_location)
    try:
        if torch_files.recognises(content):
            return torch_files.read(content, place)
        arrays, metadata = safetensors_files.read(content)
        del content
        version = metadata.get("edugrad.version")
        if version is None:
            return {name: place(array, "cpu") for name, array in sorted(arrays.items())}
        if version not in ("1", "2"):
            raise Refused(
                f"its format version is {version}, and this edugrad reads up to {FORMAT_VERSION}. "
                "Upgrade edugrad"
            )
        if version != "1" and safetensors_files.CHECKSUM not in metadata:
            raise Refused("it is damaged: its checksum is missing")
        with blamed_on_file("the description of its contents is damaged"):
            structure = json.loads(metadata["edugrad.structure"])
            return _rebuild(structure, arrays, place, weights_only is None or weights_only)
    except (ValueError, RuntimeError) as error:
        raise RuntimeError(f"Cannot load {source}: {str(error).removesuffix('.')}.") from None


def _rebuild(structure: Any, arrays: Arrays, place: Place, weights_only: bool) -> Any:
    rebuilder = Rebuilder(arrays, place, weights_only)
    result = rebuilder.rebuild(structure)
    for change in dict.fromkeys(rebuilder.changes):
        warnings.warn(f"load() gives {change}", stacklevel=3)
    return result


def rebuild(described: Any, arrays: Arrays, map_location: Any) -> Any:
    """The reverse of `describe`."""
    return _rebuild(described, arrays, partial(_tensor, map_location=map_location), weights_only=False)


def _tensor(array: np.ndarray[Any, Any], saved_on: str, map_location: Any) -> Tensor:
    if not array.dtype.isnative or array.dtype.name not in [each.name for each in dtypes.ALL]:
        raise Refused(f"it holds a dtype that edugrad leaves out, {array.dtype}")
    tensor = from_numpy(np.require(array, requirements="W"))
    if callable(map_location):  # old code passes `lambda storage, location: storage`
        moved = map_location(tensor, saved_on)
        return tensor.to(saved_on) if moved is None else moved
    where = map_location.get(saved_on) if isinstance(map_location, Mapping) else map_location
    kind = saved_on.partition(":")[0]
    if where is None and kind not in ("cpu", "sim") and not (kind == "cuda" and backend.cuda.device_count()):
        raise RuntimeError(
            f"Attempting to deserialize object on a {kind.upper()} device, but there is none. "
            "Pass map_location='cpu'"
        )
    return tensor.to(saved_on if where is None else where)
