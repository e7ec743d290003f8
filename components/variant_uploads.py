"""Lists that are too long for the address. Each upload is kept under a key of its own until the server stops."""

import re
import secrets
import shutil
import tempfile
import threading
from functools import cache
from pathlib import Path

from flask import Response, request

from cislink.core import limits
from cislink.core.errors import InputError
from cislink.core.io.text.files import line_chunks

_MOST_KEPT, _MOST_KEPT_BYTES = 200, 2**31
_lock = threading.Lock()


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="cislink-lists-")


def uploaded(key: str) -> Path:
    files = list(Path(_scratch().name, key).glob("*")) if re.fullmatch(r"[0-9a-f]{32}", key) else []
    if not files:
        raise InputError("The server no longer has the file that this address names. Upload it again.")
    return files[0]


def without_folders(message: str) -> str:
    """A message about an upload, naming the file as the visitor knows it."""
    return re.sub(re.escape(_scratch().name) + r"[/\\]\w+[/\\]", "", message)


def _keep(file: Path) -> str:
    """The key is new each time, so that the same file again gives a new address, and the page is drawn again."""
    key = secrets.token_hex(16)
    with _lock:
        file.parent.rename(file.parent.with_name(key))
        newest_first = sorted(Path(_scratch().name).glob("[0-9a-f]*/*"), key=lambda kept: -kept.stat().st_mtime)
        total = 0
        for place, kept in enumerate(newest_first):
            total += kept.stat().st_size
            if place >= _MOST_KEPT or total > _MOST_KEPT_BYTES:
                shutil.rmtree(kept.parent, ignore_errors=True)
    return key


def _receive(file: Path, most: int) -> None:
    too_large = InputError(f"{file.name}: is over the limit of {most >> 20:,} MB. Use `cislink variants` for it.")
    if request.content_length is None or request.content_length > most:
        raise too_large
    with file.open("wb") as saved:
        shutil.copyfileobj(request.stream, saved)
    unpacked = 0
    for chunk in line_chunks(file):
        unpacked += len(chunk)
        if unpacked > most:
            raise too_large


def receive_list() -> Response:
    """The body is the file. The answer is its key, or what is wrong with it."""
    name = re.sub(r"[^\w.-]+", "_", request.args.get("name", ""), flags=re.ASCII)[-80:].strip(".") or "list.txt"
    with _lock:
        folder = Path(tempfile.mkdtemp(prefix="partial_", dir=_scratch().name))
    try:
        _receive(folder / name, limits.LIST_BYTES)
        key = _keep(folder / name)
    except InputError as fault:
        return Response(without_folders(str(fault)), 400, mimetype="text/plain")
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    return Response(key, mimetype="text/plain")
