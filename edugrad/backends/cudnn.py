"""edugrad's convolutions never use cuDNN. These flags can be set, and change nothing."""

enabled = True
benchmark = False
deterministic = False


def is_available() -> bool:
    return False
