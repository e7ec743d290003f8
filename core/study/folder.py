"""Putting a results folder in place whole or not at all, without ever losing what was there."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from cislink.core.errors import InputError
from cislink.core.study.manifest import MANIFEST, header_in


def _beside(out: Path, role: str) -> Path:
    return out.with_name(f".{out.name}.{role}")


def _is_vacant(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def current(folder: Path) -> Path:
    """Where a folder's results are: in it or, if a run was killed as it swapped them, beside it."""
    previous = _beside(folder.resolve(), "previous") if folder.resolve().name else folder
    return previous if previous.exists() and _is_vacant(folder) else folder


def _finish_swap(out: Path) -> None:
    """Clears away the replaced results. Files that the user put among them move to the new ones."""
    previous = _beside(out, "previous")
    if not previous.exists():
        return
    if _is_vacant(out):
        with suppress(FileNotFoundError):
            out.rmdir()
        previous.rename(out)
        return
    header = header_in(previous)
    ours = {MANIFEST, *header.files} if header else {MANIFEST}
    # The manifest goes last, since it tells ours from theirs if this is cut short.
    for entry in sorted(previous.iterdir(), key=lambda entry: (entry.name in ours, entry.name == MANIFEST)):
        if entry.name in ours:
            entry.unlink()
            continue
        name = entry.name
        while os.path.lexists(out / name):
            name = f"earlier-{name}"
        entry.rename(out / name)
    previous.rmdir()


def _require_replaceable(out: Path) -> None:
    if header_in(out) is None and not _is_vacant(out):
        raise InputError(f"{out}: exists and is not a results folder, so it is left alone. Choose another --out.")
    if out == Path.cwd():
        raise InputError(f"{out}: is the working folder, and a run replaces its results folder. Run from outside it.")


def _swap(staging: Path, out: Path) -> None:
    _require_replaceable(out)
    previous = _beside(out, "previous")
    try:
        if out.exists():
            shutil.copymode(out, staging)  # a private folder stays private
            out.rename(previous)
        staging.rename(out)
    finally:
        try:
            _finish_swap(out)
        except OSError as error:
            raise InputError(
                f"{out}: some earlier files could not be moved ({error}), and are in {previous}."
            ) from error


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """An empty folder to fill. It takes the place of `out` only if the block ends without an error."""
    out = out.resolve()
    try:
        _require_replaceable(out)
        staging, lock = _beside(out, "partial"), FileLock(_beside(out, "lock"), blocking=False)
        out.parent.mkdir(parents=True, exist_ok=True)
        with lock:
            try:
                _finish_swap(out)
                shutil.rmtree(staging, ignore_errors=True)
                staging.mkdir()
                yield staging
                _swap(staging, out)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
                with suppress(OSError):
                    Path(lock.lock_file).unlink()
    except Timeout as error:
        raise InputError(f"{out}: another run is writing this folder. Wait for it, or choose another --out.") from error
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{out}: the results could not be written ({cause}). Earlier ones are untouched.") from error
