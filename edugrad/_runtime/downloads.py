"""Published files, fetched once and checked."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

ALWAYS = "EDUGRAD_DOWNLOAD"  # this variable says yes to every cell that asks before it downloads


class WrongChecksum(ConnectionError, ValueError):
    """A server sent something other than the published file."""


def cache() -> Path:
    """The folder for files that have no place of their own."""
    import pooch  # slow to import

    return Path(os.environ.get("EDUGRAD_DATA") or pooch.os_cache("edugrad"))


def fetch(urls: Sequence[str], checksum: str, path: Path, advice: str, progress: bool = False) -> Path:
    """`path`, after fetching it from the first of `urls` that works, if it is absent or fails its checksum.

    A checksum is "md5:HEX" or "sha256:HEX". HEX may be only the start, which is all that PyTorch publishes.
    """
    if path.is_file() and _matches(path, checksum):
        return path
    import pooch

    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{os.urandom(16).hex()}.tmp")
    kind, faults = ConnectionError, []
    for url in urls:
        try:
            pooch.HTTPDownloader(progressbar=progress, chunk_size=2**16, timeout=30)(
                url, str(temporary), None
            )
            if _matches(temporary, checksum):
                return temporary.replace(path)
            kind = WrongChecksum
            faults.append(f"{url} came with the wrong checksum: it should have {checksum.upper()}")
        except OSError as error:
            faults.append(f"could not download {url}: {error}")
        finally:
            temporary.unlink(missing_ok=True)
    raise kind("\n".join([*faults, f"If this machine is offline, fetch {urls[0]} on another and {advice}."]))


def _matches(path: Path, checksum: str) -> bool:
    algorithm, expected = checksum.split(":")
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False))
    return digest.hexdigest().startswith(expected)
