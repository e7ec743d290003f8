"""Checksums that tie results to the files that they came from."""

import hashlib
from functools import lru_cache
from pathlib import Path

_WHOLE_UP_TO = 2**31
_END_BYTES = 2**24


def checksum(path: Path) -> dict[str, int | str]:
    """A contact map can be tens of GB and is read only in part, so past 2 GiB only its two ends are summed."""
    status = path.stat()
    return _checksum(path, status.st_size, (status.st_ino, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(8192)
def _checksum(path: Path, size: int, stamp: object) -> dict[str, int | str]:
    with path.open("rb") as file:
        if size <= _WHOLE_UP_TO:
            return {"bytes": size, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}
        head = file.read(_END_BYTES)
        file.seek(size - _END_BYTES)
        return {"bytes": size, "sha256_of_ends": hashlib.sha256(head + file.read()).hexdigest()}
