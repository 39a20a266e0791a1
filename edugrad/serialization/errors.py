"""How the readers of both formats say that a file will not do."""

import contextlib
from collections.abc import Iterator


class Refused(ValueError):
    """What is wrong with a file, in words that can follow its name."""


# Values from a file can be of any type and size, so these errors mean that it is malformed.
_SYMPTOMS: tuple[type[Exception], ...] = (
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
    *(NotImplementedError, RecursionError, MemoryError, SystemError),
)


@contextlib.contextmanager
def blamed_on_file(cause: str, *others: type[Exception]) -> Iterator[None]:
    """Turn what goes wrong in reading a file into `Refused`."""
    symptoms = _SYMPTOMS + others
    try:
        yield
    except Refused:
        raise
    except symptoms as error:
        raise Refused(f"{cause} ({error!r:.200})") from None
