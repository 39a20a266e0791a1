"""Choosing where new tensors go."""

from edugrad import backend
from edugrad.backend.devices import DeviceLike, chosen, device


def set_default_device(device: DeviceLike | None) -> None:
    """Make this thread's factories, such as `zeros`, and new layers use a device. None undoes it.

    Tensors that exist stay where they are, and `from_numpy` and `Tensor(...)` still give CPU tensors.
    """
    chosen.default = None if device is None else backend.device(device)


def get_default_device() -> device:
    """Where `zeros(2)` would be made: `cpu`, unless `set_default_device` or `with device(...)` changed it."""
    return backend.locate(None)
