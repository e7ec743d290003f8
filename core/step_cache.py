"""Results of costly tasks, kept between runs: a rerun reuses them, and an interrupted run resumes.

A task's key is a digest of everything that it is given, with each file's place and content, and of the
program itself. The folder is private to the user and is never shared, which is why pickle is safe here.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from platformdirs import user_cache_path

from cislink.core.errors import InputError
from cislink.core.io.checksum import checksum
from cislink.core.io.writers.plain import whole_file

LARGEST_BYTES = 4 * 2**30
_LEAST_SECONDS = 0.05
_SUM_BYTES = 32  # an entry begins with the SHA-256 of the rest
_DISK_BYTES_A_SECOND = 100e6  # a result is kept only if making it again would take longer than reading it


class _Unknowable(Exception):
    """The task reads something whose content cannot be told in advance."""


@cache
def _program() -> bytes:
    digest = hashlib.sha256(f"{sys.version} {np.__version__} {pd.__version__}".encode())
    root = Path(__file__).parents[1]
    for source in sorted([*root.glob("core/**/*.py"), *root.glob("data/*.json")]):
        digest.update(source.read_bytes())
    return digest.digest()


class _Digester(pickle.Pickler):
    def __init__(self, seed: bytes) -> None:
        self.digest = hashlib.sha256(seed)
        sink = SimpleNamespace(write=self.digest.update)
        super().__init__(sink, protocol=5, buffer_callback=lambda buffer: self.digest.update(buffer.raw()))
        self.fast = True  # equal values digest alike, whether or not they are one object

    def persistent_id(self, value: object) -> object:
        if isinstance(value, str) and value.startswith(("http://", "https://")):
            raise _Unknowable
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if isinstance(value, Path) or (isinstance(value, str) and os.path.isabs(value) and os.path.isfile(value)):  # noqa: PTH113, PTH117
            path = Path(value)
            files = sorted(path.rglob("*")) if path.is_dir() else [path]
            # Where it lies counts too, since a result may keep the path and read from it later.
            return repr([(str(file.absolute()), _content(file)) for file in files if file.is_file()])
        return None


def _content(file: Path) -> object:
    summed = checksum(file)
    return summed if "sha256" in summed else (summed, file.stat().st_mtime_ns)  # only its ends were summed


def _digest(seed: bytes, value: object) -> bytes | None:
    digester = _Digester(seed)
    try:
        digester.dump(value)
    except (_Unknowable, OSError):  # a file that cannot be read is for the task to report
        return None
    return digester.digest.digest()


class StepCache:
    """It is only ever a short cut: an entry that cannot be read or written is computed instead."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or user_cache_path("cislink") / "steps"
        self._written = 0

    def keyer(self, task: object) -> Callable[[object], str | None]:
        """The function from an item to its key, or to None where its result cannot be reused."""
        seed = _digest(_program(), task)

        def key_of(item: object) -> str | None:
            digest = _digest(seed, item) if seed else None
            return digest.hex() if digest else None

        return key_of

    def recall(self, keys: Sequence[str | None]) -> dict[int, Any]:
        results = {}
        for place, key in enumerate(keys):
            if key is None:
                continue
            with suppress(OSError):
                entry = memoryview((self.folder / key).read_bytes())
                stated_sum, packed = entry[:_SUM_BYTES], entry[_SUM_BYTES:]
                if hashlib.sha256(packed).digest() == stated_sum:
                    results[place] = pickle.loads(packed)
                    (self.folder / key).touch()
        return results

    def keep(self, key: str | None, result: object, seconds: float) -> None:
        if key is None or seconds < _LEAST_SECONDS or self._written > LARGEST_BYTES:
            return
        packed = pickle.dumps(result, protocol=5)
        if len(packed) < seconds * _DISK_BYTES_A_SECOND:
            with suppress(OSError, InputError):
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                if not self._written:
                    self._trim()
                with whole_file(self.folder / key) as scratch, scratch.open("wb") as file:
                    file.writelines([hashlib.sha256(packed).digest(), packed])
                self._written += len(packed)

    def _trim(self) -> None:
        """Drops the entries that were used longest ago, down to the size limit."""
        statuses = {entry: entry.stat() for entry in self.folder.iterdir()}
        total = 0
        for entry in sorted(statuses, key=lambda entry: statuses[entry].st_mtime, reverse=True):
            total += statuses[entry].st_size
            if total > LARGEST_BYTES:
                entry.unlink(missing_ok=True)
