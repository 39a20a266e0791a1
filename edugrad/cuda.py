"""Asking about GPUs. edugrad reaches them through CuPy."""

from edugrad import backend
from edugrad.backend.cuda import device_count

__all__ = ["device_count", "is_available", "synchronize"]


def is_available() -> bool:
    return device_count() > 0


def synchronize(device: backend.DeviceLike | None = None) -> None:
    """Wait until the GPU has done the work that it was given."""
    where = backend.resolve("cuda" if device is None else device)
    if where.type == "cuda":
        backend.selected(where).synchronize()  # type: ignore[attr-defined]
