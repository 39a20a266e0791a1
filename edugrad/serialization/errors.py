"""How the readers of both formats say that a file will not do."""

import contextlib
from collections.abc import Iterator


class Refused(ValueError):
    """What is wrong with a file, in words that can follow its name."""


@contextlib.contextmanager
def blamed_on_file(cause: str, *others: type[Exception]) -> Iterator[None]:
    """Values from a file can be of any type and size, so these errors mean that it is malformed."""
    try:
        yield
    except Refused:
        raise
    except (
        *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
        *(NotImplementedError, RecursionError, MemoryError, SystemError, *others),
    ) as error:
        raise Refused(f"{cause} ({error!r:.200})") from None
