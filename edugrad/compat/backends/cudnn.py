"""edugrad's convolutions never use cuDNN. These flags can be set, and change nothing."""

from types import SimpleNamespace

enabled = True
benchmark = False
deterministic = False
allow_tf32 = True
fp32_precision = "none"
conv = SimpleNamespace(fp32_precision="tf32")
rnn = SimpleNamespace(fp32_precision="tf32")


def version() -> None:
    """Always None, since edugrad does not load cuDNN."""
    return None


def is_available() -> bool:
    """Always False, even on a machine that has cuDNN."""
    return False
