"""Reading what `torch.save` wrote: a pickle that describes the tensors, and the bytes of each storage.

Each of PyTorch's functions that such a pickle calls has a stand-in here, which checks its arguments.
"""

from __future__ import annotations

import io
import reprlib
import struct
import zipfile
from argparse import Namespace
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FunctionType, SimpleNamespace
from typing import Any, NoReturn

import numpy as np

from edugrad import backend, dtypes, layout
from edugrad._tensor import Tensor
from edugrad.dispatch import wrap
from edugrad.nn import Parameter
from edugrad.ops.creation import from_numpy
from edugrad.serialization import classes, numpy_pickles, pickle_reader
from edugrad.serialization.errors import Refused, blamed_on_file
from edugrad.serialization.rebuilding import Place
from edugrad.shapes import Size

Array = np.ndarray[Any, Any]
Elements = Callable[[str, dtypes.dtype, int], Array]  # given a storage's key, dtype and length

_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C.to_bytes(10, "little")


@dataclass(frozen=True, eq=False)
class Storage:
    flat: Tensor
    read_as: dict[dtypes.dtype, Storage] = field(default_factory=dict)  # for one that the file left untyped


@dataclass(frozen=True)
class StorageType:
    dtype: dtypes.dtype


def recognises(content: bytes) -> bool:
    return content.startswith(b"PK\x03\x04") or (content[:1] == b"\x80" and _LEGACY_MAGIC in content[:32])


def read(content: bytes, place: Place) -> Any:
    cause = f"it is cut short or damaged, at {len(content)} bytes"
    with blamed_on_file(cause, zipfile.BadZipFile, EOFError, struct.error):
        return (_read_zip if content.startswith(b"PK") else _read_legacy)(content, place)


# The two formats


def _read_zip(content: bytes, place: Place) -> Any:
    archive = zipfile.ZipFile(io.BytesIO(content))
    # Every record is inside one folder, which is named after the file as it was first saved.
    records = {info.filename.partition("/")[2]: info for info in archive.infolist()}
    if "constants.pkl" in records:
        raise Refused("it is a TorchScript program. In PyTorch, save the model's state_dict() instead")
    if "data.pkl" not in records:
        raise Refused("it is a zip archive with no data.pkl, so torch.save did not write it")
    if any(info.compress_type != zipfile.ZIP_STORED for info in records.values()):
        raise Refused("its records are compressed, which torch.save never does")
    if (claimed := sum(info.file_size for info in records.values())) > len(content):
        raise Refused(f"its records claim {claimed} bytes, and the whole file has {len(content)}")

    def record(name: str) -> bytes:
        if name not in records:
            raise Refused(f"its record {name!r} is missing")
        return archive.read(records[name])  # which checks its CRC

    if not any(info.CRC for info in records.values()):  # PyTorch can be told to write no checksums
        for info in records.values():
            del info.CRC
    for name in records:
        if not name.startswith("data/"):  # those are checked as the tensors ask for them
            record(name)

    order = record("byteorder").decode() if "byteorder" in records else "little"
    if order not in ("little", "big"):
        raise Refused(f"its byte order is {reprlib.repr(order)}")

    def elements(key: str, dtype: dtypes.dtype, length: int) -> Array:
        return _decode(record(f"data/{key}"), key, dtype, length, order)

    return _unpickle(io.BytesIO(record("data.pkl")), elements, place)


def _read_legacy(content: bytes, place: Place) -> Any:
    """Before PyTorch 1.6: three pickles of header, the object, the storages' keys, and their bytes."""
    stream = io.BytesIO(content)
    wanted: dict[str, tuple[dtypes.dtype, int]] = {}
    unclaimed = len(content)

    def blank(key: str, dtype: dtypes.dtype, length: int) -> Array:
        nonlocal unclaimed
        wanted[key] = dtype, length
        unclaimed -= length * dtype.itemsize
        if unclaimed < 0:
            raise Refused(f"it is cut short: its storages claim more than its {len(content)} bytes")
        return np.zeros(length, dtype.numpy)

    def next_pickle() -> Any:
        return _unpickle(stream, blank, lambda array, saved_on: from_numpy(array))

    _magic, version, _system = next_pickle(), next_pickle(), next_pickle()
    if version != 1001:
        raise Refused(f"its format version is {reprlib.repr(version)}, and PyTorch's is 1001")
    start = stream.tell()
    next_pickle()  # a rehearsal: only the object knows the dtypes, and it comes before the bytes
    arrays = {}
    for key in list.copy(next_pickle()):
        dtype, length = wanted[key]
        stored_length = int.from_bytes(stream.read(8), "little")
        arrays[key] = _decode(stream.read(stored_length * dtype.itemsize), key, dtype, length, "little")
    if missing := wanted.keys() - arrays.keys():
        raise Refused(f"its storage {min(missing)!r} is missing")
    stream.seek(start)
    return _unpickle(stream, lambda key, dtype, length: arrays[key], place)


def _decode(data: bytes, key: str, dtype: dtypes.dtype, length: int, order: str) -> Array:
    if len(data) != length * dtype.itemsize:
        raise Refused(
            f"it is cut short or damaged: storage {key!r} has {len(data)} bytes, "
            f"and its {length} {dtype.name} elements take {length * dtype.itemsize}"
        )
    stored = dtype.numpy.newbyteorder(">" if order == "big" else "<")
    return np.frombuffer(data, stored).astype(dtype.numpy)  # a copy, so it is writable


# The pickle


def _unpickle(stream: io.BytesIO, elements: Elements, place: Place) -> Any:
    storages: dict[str, tuple[Any, Storage]] = {}

    def fetch(reference: Any) -> Storage:
        match reference:
            case ("storage", StorageType(dtype), str(key), str(device), length, *rest) if rest in (
                [],
                [None],
            ):
                _require_counts("storage length", (length,))
            case _:
                raise Refused(f"it refers to {reprlib.repr(reference)}, which is not a storage")
        if key not in storages or (storages[key][0][1] == length == 0):  # empty ones may differ in dtype
            storages[key] = (dtype, length), Storage(place(elements(key, dtype, length), device))
        described, storage = storages[key]
        if described != (dtype, length):
            raise Refused(f"it gives storage {key!r} two dtypes or lengths")
        return storage

    result = pickle_reader.read(stream, _look_up, fetch)
    _require_data(result)
    return result


def _require_data(result: Any) -> None:
    """Storages and stand-ins are for building tensors, and must not be left over as values."""
    waiting, seen = [result], set()
    while waiting:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, Tensor):
            waiting += [each for name, each in vars(value).items() if name not in Tensor._INTERNAL]
        elif isinstance(value, dict):
            waiting += [*value, *value.values(), *getattr(value, "__dict__", {}).values()]
        elif isinstance(value, list | tuple | set | frozenset | deque):
            waiting.extend(value)
        elif isinstance(value, Namespace | SimpleNamespace):
            waiting += vars(value).values()
        elif isinstance(value, np.ndarray) and value.dtype.kind == "O":
            waiting.extend(value.flat)
        elif isinstance(value, pickle_reader.Unfinished):
            _refuse(f"a {value.what} that has no state or contains itself")
        elif isinstance(value, type) and issubclass(value, np.generic):
            continue  # np.float32 often stands for its dtype
        elif isinstance(value, Storage | StorageType | FunctionType | type):
            _refuse(f"a bare {getattr(value, '__name__', type(value).__name__)}")


def _refuse(what: str) -> NoReturn:
    raise Refused(
        f"it holds {what}, and from PyTorch's files edugrad takes only dense tensors, NumPy values and plain "
        "containers, whatever weights_only says. In PyTorch, save a model's state_dict() in place of "
        "the model, and turn other objects into tensors, dicts or numbers"
    )


def _look_up(module: str, member: str) -> Any:
    name = f"{module}.{member}"
    if name in _STAND_INS:
        return _STAND_INS[name]
    if name in _OTHER_DTYPES:
        raise Refused(
            f"it holds a dtype that edugrad leaves out, {_OTHER_DTYPES[name]}. "
            "In PyTorch, convert it to float32 before saving"
        )
    found = classes.find(f"{module}:{member}", tuple)
    if hasattr(found, "_fields") and not classes.obstacle(found, tuple):  # one of the program's namedtuples
        return found
    _refuse(f"{name!r:.200}")


def _require_counts(what: str, values: Any) -> None:
    if not isinstance(values, tuple) or not all(type(each) is int and 0 <= each < 2**63 for each in values):
        raise Refused(
            f"it has the {what} {reprlib.repr(values)}: each must be an integer from 0 to 2**63 - 1"
        )


# The stand-ins. PyTorch never saves hooks, so `hooks` is always empty.


def _tensor(
    storage: Any,
    offset: Any,
    shape: Any,
    strides: Any,
    requires_grad: Any = False,
    hooks: Any = None,
    flags: Any = None,
) -> Tensor:
    if not isinstance(storage, Storage):
        raise Refused(f"it makes a tensor from a {type(storage).__name__}, which is not a storage")
    _require_counts("sizes", shape)
    _require_counts("strides", strides)
    _require_counts("offset", (offset,))
    if len(shape) != len(strides):
        raise Refused(f"it has a tensor with {len(shape)} sizes and {len(strides)} strides")
    if flags:
        _refuse(f"a tensor with the flags {reprlib.repr(flags)}")
    geometry = layout.Geometry(tuple(shape), tuple(strides), offset)
    if layout.extent(geometry) > storage.flat.numel():
        raise Refused(
            f"a tensor with sizes {shape}, strides {strides} and offset {offset} "
            f"reaches outside its storage of {storage.flat.numel()} elements"
        )
    return storage.flat._view(geometry, tracks_base=False).requires_grad_(requires_grad)


def _tensor_of_newer_dtype(
    storage: Any,
    offset: Any,
    shape: Any,
    strides: Any,
    requires_grad: Any,
    hooks: Any,
    dtype: Any,
    flags: Any = None,
) -> Tensor:
    """Dtypes such as uint16 have no class of storage, so the file has bytes and names the dtype here."""
    if not isinstance(storage, Storage) or not isinstance(dtype, dtypes.dtype):
        raise Refused(f"it makes a tensor from a {type(storage).__name__} and a {type(dtype).__name__}")
    if dtype not in storage.read_as:
        storage.read_as[dtype] = Storage(wrap(storage.flat._array.view(dtype.numpy)))
    return _tensor(storage.read_as[dtype], offset, shape, strides, requires_grad, hooks, flags)


def _parameter(data: Any, requires_grad: Any, hooks: Any, attributes: Any = None) -> Tensor:
    return _with_attributes(Parameter(data, requires_grad), attributes or {})


def _tensor_with_attributes(rebuild: Any, kind: Any, arguments: Any, attributes: Any) -> Tensor:
    if (rebuild is not _tensor and rebuild is not _tensor_of_newer_dtype) or type(arguments) is not tuple:
        _refuse("a tensor of an unknown kind")
    return _with_attributes(rebuild(*arguments), attributes)


def _with_attributes(tensor: Tensor, attributes: dict[str, Any]) -> Tensor:
    classes.set_attributes(tensor, attributes, Tensor)
    return tensor


def _size(sizes: Any) -> Size:
    if type(sizes) is not tuple or not all(type(each) is int for each in sizes):
        raise Refused(f"it makes a Size from {reprlib.repr(sizes)}")
    return Size(sizes)


def _device(type: Any, index: Any = None) -> backend.device:
    if not isinstance(type, str) or not isinstance(index, int | None):
        raise Refused(f"it makes a device from {reprlib.repr((type, index))}")
    return backend.device(type, index)


_STAND_INS: dict[str, Any] = {
    **numpy_pickles.STAND_INS,
    "torch.torch_version.TorchVersion": str,
    "torch._utils._rebuild_tensor": _tensor,
    "torch._utils._rebuild_tensor_v2": _tensor,
    "torch._utils._rebuild_tensor_v3": _tensor_of_newer_dtype,
    "torch._utils._rebuild_parameter": _parameter,
    "torch._utils._rebuild_parameter_with_state": _parameter,
    "torch._tensor._rebuild_from_type_v2": _tensor_with_attributes,
    "torch.Tensor": _tensor,
    "torch.Size": _size,
    "torch.device": _device,
    "torch.storage.UntypedStorage": StorageType(dtypes.uint8),
    **{f"torch.{each.name}": each for each in dtypes.ALL},
    **{
        f"torch{where}.{each.title}Storage": StorageType(each)
        for each in dtypes.ALL
        for where in ("", ".cuda")
    },
}
_OTHER_DTYPES = {
    "torch.ComplexFloatStorage": "complex64",
    "torch.ComplexDoubleStorage": "complex128",
}
