"""Fetching public files. data/downloads.toml holds their addresses and checksums, and no data."""

import os
import tomllib
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TypedDict
from urllib.parse import urlsplit

from cislink.core.errors import InputError
from cislink.core.workers import Progress

MIRROR_VARIABLE = "CISLINK_EXAMPLES_URL"
_TIMEOUT_SECONDS = 60
_RETRIES = 2
_MEGABYTE = 2**20


class PublicFile(TypedDict):
    address: str
    sha256: str
    bytes: int


@cache
def public_files() -> dict[str, PublicFile]:
    return tomllib.loads((files("cislink.data") / "downloads.toml").read_text(encoding="utf-8"))


class _MegabyteCounter:
    """What pooch asks of a progress bar."""

    def __init__(self, step: str, progress: Progress) -> None:
        self._step, self._progress = step, progress
        self._received = self.total = 0

    def update(self, received: int) -> None:
        self._received = min(self._received + received, self.total)
        self._progress(self._step, self._received // _MEGABYTE, self.total // _MEGABYTE)

    def reset(self) -> None:
        self._received = 0

    def close(self) -> None:
        pass


def fetch(name: str, folder: Path, progress: Progress | None = None) -> Path:
    """The public file of that name, within `folder`. One that is already there and whole is not fetched again."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    file, target = public_files()[name], folder / name
    address = file["address"]
    if mirror := os.environ.get(MIRROR_VARIABLE):
        address = mirror.rstrip("/") + urlsplit(address).path
    source = pooch.Pooch(folder, "", {name: f"sha256:{file['sha256']}"}, {name: address}, retry_if_failed=_RETRIES)
    counter = _MegabyteCounter(f"Fetching {target.name}, in MB", progress) if progress else False
    downloader = pooch.HTTPDownloader(progressbar=counter, timeout=_TIMEOUT_SECONDS, chunk_size=_MEGABYTE)
    try:
        source.fetch(name, downloader=downloader)
    except OSError as error:
        raise InputError(
            f"{target.name}: could not be fetched ({type(error).__name__}). Check the connection and try again, "
            f"or download {file['address']} elsewhere and save it as {target.absolute()}"
        ) from error
    except ValueError as error:
        raise InputError(
            f"{address}: is not the file that was expected (its checksum differs). Try again later."
        ) from error
    return target
