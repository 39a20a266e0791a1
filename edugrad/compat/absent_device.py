"""`xpu` and `mps`: Intel's and Apple's GPUs, which scripts ask about before they choose a device."""


def is_available() -> bool:
    """Always False, so that a script which asks goes on to another device."""
    return False


def device_count() -> int:
    """Always 0."""
    return 0


def manual_seed(seed: int) -> None:
    """Changes nothing, since there is no such device."""


manual_seed_all = manual_seed
