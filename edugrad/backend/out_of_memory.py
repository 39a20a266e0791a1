"""The error for a full device, real or simulated."""

from edugrad.backend.devices import device
from edugrad.errors import advice


class OutOfMemoryError(RuntimeError):
    """A device has no room for a new tensor. It can be used again once some have been let go."""

    __module__ = "edugrad"


def out_of_memory(
    where: device, *, tried: int, capacity: int, free: int, allocated: int, reserved: int
) -> OutOfMemoryError:
    return OutOfMemoryError(
        f"CUDA out of memory. Tried to allocate {in_units(tried)}. "
        f"{f'GPU {where.index}' if where.type == 'cuda' else where} has a total capacity of "
        f"{in_units(capacity)} of which {in_units(free)} is free. "
        f"{in_units(allocated)} is allocated by edugrad, "
        f"and {in_units(reserved - allocated)} is reserved by edugrad but unallocated."
        + advice("Use smaller batches, checkpoint some blocks, or let go of tensors that have a history.", 19)
    )


def in_units(nbytes: int) -> str:
    for unit, size in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if nbytes > size:
            return f"{nbytes / size:.2f} {unit}"
    return f"{nbytes} bytes"
