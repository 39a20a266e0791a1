"""What a kernel is given in place of a NumPy array, when the compiler wants to see what it does."""

from typing import Any


class StandIn:
    """It counts as being on the CPU, and brings the module that `array_module` returns for it."""

    module: Any
