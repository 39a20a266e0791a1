"""Asking about GPUs. edugrad reaches them through CuPy."""

from edugrad import backend
from edugrad.backend.cuda import device_count
from edugrad.backend.devices import chosen
from edugrad.backend.memory_stats import (
    empty_cache,
    max_memory_allocated,
    max_memory_reserved,
    mem_get_info,
    memory_allocated,
    memory_reserved,
    reset_peak_memory_stats,
    set_capacity,
)
from edugrad.backend.out_of_memory import OutOfMemoryError
from edugrad.backend.usage import Usage, report

__all__ = [
    "OutOfMemoryError",
    "current_device",
    "device_count",
    "empty_cache",
    "get_device_name",
    "is_available",
    "is_bf16_supported",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "reset_peak_memory_stats",
    "set_capacity",
    "set_device",
    "synchronize",
]


def is_available() -> bool:
    """Whether CuPy can reach an NVIDIA GPU. The simulated device `sim` does not count."""
    return device_count() > 0


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Whether a GPU can work in bfloat16. Those before compute capability 8 have to emulate it."""
    if not is_available():
        return False
    return including_emulation or int(backend.cuda.cupy().cuda.Device(chosen.gpu).compute_capability) >= 80


def synchronize(device: backend.DeviceLike | None = None) -> None:
    """Wait until the GPU has done the work that it was given. A simulated one only counts the wait."""
    where = backend.locate("cuda" if device is None else device)
    if where.type == "cuda":
        backend.cuda.cupy().cuda.Device(where.index).synchronize()
    elif where.type == "sim":
        report(Usage("wait", "the queue", where))


def set_device(device: backend.DeviceLike) -> None:
    """Choose the GPU that a plain "cuda" means in this thread. With no GPU, only the number is kept."""
    if isinstance(device, int) and device < 0:
        return
    where = backend.device(device)
    if where.type != "cuda":
        raise ValueError(f"Expected a cuda device, but got: {device}")
    if is_available():
        backend.locate(where)  # raises if there is no such GPU
    chosen.gpu = chosen.gpu if where.index is None else where.index


def current_device() -> int:
    """The index of the GPU that a plain "cuda" means: 0, until `set_device` changes it."""
    return chosen.gpu


def get_device_name(device: backend.DeviceLike | None = None) -> str:
    """The model of a GPU, as its driver gives it."""
    index = backend.locate("cuda" if device is None else device).index
    if index is None:
        raise ValueError(f"Expected a cuda device, but got: {device}")
    return backend.cuda.name(index)


def manual_seed_all(seed: int) -> None:
    """Changes nothing: every device draws or is seeded from the stream that `edugrad.manual_seed` sets."""


manual_seed = manual_seed_all
