"""Putting a results folder in place whole or not at all, without ever losing what was there."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from cislink.core.errors import InputError

MANIFEST = "manifest.json"
FORMAT = "cislink-results"
FORMAT_VERSION = 1


def manifest_in(folder: Path) -> dict[str, Any] | None:
    """None where the folder is not a results folder."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    return manifest if isinstance(manifest, dict) and manifest.get("format") == FORMAT else None


def _beside(out: Path, role: str) -> Path:
    return out.with_name(f".{out.name}.{role}")


def current(folder: Path) -> Path:
    """Where a folder's results are: in it or, if a run was killed as it swapped them, beside it."""
    previous = _beside(folder.resolve(), "previous") if folder.resolve().name else folder
    return previous if not folder.exists() and previous.exists() else folder


def _finish_swap(out: Path) -> None:
    """Clears away the replaced results. Files that the user put among them move to the new ones."""
    previous = _beside(out, "previous")
    if not previous.exists():
        return
    if not out.exists():
        previous.rename(out)
        return
    ours = {MANIFEST, *(manifest_in(previous) or {}).get("files", {})}
    for entry in sorted(previous.iterdir(), key=lambda entry: entry.name == MANIFEST):
        if entry.name in ours:
            entry.unlink()
        else:
            clashes = (out / entry.name).exists()
            entry.rename(out / (f"earlier-{entry.name}" if clashes else entry.name))
    previous.rmdir()


def _require_replaceable(out: Path) -> None:
    if out.exists() and manifest_in(out) is None and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: exists and is not a results folder, so it is left alone. Choose another --out.")


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """An empty folder to fill. It takes the place of `out` only if the block ends without an error."""
    out = out.resolve()
    _require_replaceable(out)
    staging, lock = _beside(out, "partial"), FileLock(_beside(out, "lock"), blocking=False)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with lock:
            try:
                _finish_swap(out)
                shutil.rmtree(staging, ignore_errors=True)
                staging.mkdir()
                yield staging
                _require_replaceable(out)
                if out.exists():
                    out.rename(_beside(out, "previous"))
                staging.rename(out)
                _finish_swap(out)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
                with suppress(OSError):
                    Path(lock.lock_file).unlink()
    except Timeout as error:
        raise InputError(f"{out}: another run is writing this folder. Wait for it, or choose another --out.") from error
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{out}: the results could not be written ({cause}). Earlier ones are untouched.") from error
