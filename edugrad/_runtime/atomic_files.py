"""Writing a file so that nothing is lost if the writing fails."""

import contextlib
import errno
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


def write_atomically(path: Path, content: bytes) -> None:
    """Make `content` the whole of the file, and make its folder if there is none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open_atomically(path) as file:
        file.write(content)


@contextlib.contextmanager
def open_atomically(path: Path) -> Iterator[BinaryIO]:
    """Like `open(path, "wb")`, but a reader, or a crash, meets the old file or the new one, never half."""
    try:
        old = path.stat()
    except FileNotFoundError:
        old = None
    target = path.resolve()  # a symbolic link stays, and what it points to changes
    if old is not None and not target.is_file():
        with path.open("wb") as stream:  # a pipe or a device takes the bytes, and a folder raises
            yield stream
        return
    if old is not None and is_read_only(target):  # renaming would need only the folder's permission
        raise PermissionError(errno.EACCES, "The file is read-only", str(path))

    temporary = target.with_name(f".{os.urandom(16).hex()}.tmp")
    file = _create(temporary, private=old is not None, meant_for=path)
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if old is not None:
            _inherit_permissions(temporary, target, old)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def is_read_only(path: Path) -> bool:
    """Whether this user may not write to the file. One that nobody may write to stops root too."""
    return not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK))


def _create(temporary: Path, private: bool, meant_for: Path) -> BinaryIO:
    mode = stat.S_IRUSR | stat.S_IWUSR if private else 0o666  # the system takes the umask away
    try:
        return open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode))
    except OSError as error:
        reason = f"{error.strerror} when making a file in {temporary.parent}"
        raise OSError(error.errno, reason, str(meant_for)) from None


def _inherit_permissions(new: Path, original: Path, old: os.stat_result) -> None:
    """As far as the system allows: only root can give a file away, and FAT has no modes."""
    if hasattr(os, "chown"):
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with contextlib.suppress(OSError):
                os.chown(new, owner, group)
    with contextlib.suppress(OSError):
        shutil.copystat(original, new)  # the mode and any access list, but also the times
        os.utime(new)
