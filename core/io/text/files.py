"""Opening a user's file, whatever it is packed in."""

import csv
import gzip
import importlib
import io
import logging
import lzma
import re
import tomllib
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from cislink.core import limits
from cislink.core.errors import InputError, listed
from cislink.core.io.text.workbook import sheet_of_table

_CHUNK_BYTES = 2**24
_HELD_UNMEASURED = 2**28
_NOT_CONTENT = re.compile(r"/$|^__MACOSX|\.DS_Store$")
_PACKING = (".gz", ".bgz", ".bz2", ".xz", ".zip")
_DAMAGE: tuple[type[Exception], ...] = (EOFError, gzip.BadGzipFile, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
for _inflater in ("isal.isal_zlib", "zlib_ng.zlib_ng"):  # xopen uses these where they exist, and each has its own error
    with suppress(ImportError):
        _module = importlib.import_module(_inflater)
        _DAMAGE += (_module.error, getattr(_module, "BadGzipFile", _module.error))
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it warns of a binary file, which gets a message of its own


class DamagedFile(InputError):
    """A packed file that cannot be unpacked to its end."""


def format_suffix(path: Path) -> str:
    """The suffix that names the format, in lower case: `.bed` for `peaks.BED.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in _PACKING else path).suffix.lower()


@contextmanager
def unpacked(path: Path) -> Iterator[IO[bytes]]:
    """A stream of the file's unpacked bytes. A fault in reading it becomes a message that names it."""
    try:
        if path.suffix.lower() == ".xlsx":
            yield _table_sheet(path)
        elif path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive, _only_member(path, archive) as member:
                yield member
        else:
            with path.open("rb") as packed, xopen(packed, "rb", threads=0) as stream:
                yield stream
    except _DAMAGE as error:
        raise DamagedFile(f"{path}: is cut off or damaged ({error}). Copy or download it again.") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}).") from error


def require_whole(path: Path) -> None:
    """A packed file shows that it is cut off only when it is read to its end."""
    if path.suffix.lower() in _PACKING:
        with unpacked(path) as stream:
            while stream.read(_CHUNK_BYTES):
                pass


def as_utf8(content: bytes) -> bytes:
    """The one way from bytes to text: by a byte order mark, else as UTF-8, else as Excel for Windows writes it."""
    from bs4 import UnicodeDammit

    return (UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup or "").encode()


def first_bytes(path: Path, size: int) -> bytes:
    """How the unpacked file begins, which tells its format."""
    with unpacked(path) as stream:
        return stream.read(size)


def first_lines(path: Path, size: int) -> bytes:
    """The whole lines among the first `size` bytes, as UTF-8."""
    opening = first_bytes(path, size)
    text = as_utf8(opening)
    if len(opening) < size:
        return text
    last_break = max(text.rfind(b"\n"), text.rfind(b"\r"))
    return text[: last_break + 1] or text


def line_chunks(path: Path) -> Iterator[bytes]:
    """The unpacked file as UTF-8, in pieces of whole lines, for files that need not fit in memory."""
    with unpacked(path) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            yield as_utf8(chunk + stream.readline(_CHUNK_BYTES))


def read_utf8(path: Path) -> bytes:
    """The whole unpacked file as UTF-8."""
    text = as_utf8(_read_within_limit(path))
    if b"\0" in text[:4096]:
        raise InputError(f"{path}: is not a text table. Save it as tab-separated text.")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(as_utf8(_read_within_limit(path)).decode())
    except tomllib.TOMLDecodeError as error:
        message = f"{path}: not a TOML study file ({error})."
        if "hex value" in str(error) or "Unescaped" in str(error):
            message += " Write paths with /, not \\."
        raise InputError(message) from error


def _require_within_limit(path: Path, size: int) -> None:
    if size > limits.UNPACKED_BYTES:
        raise InputError(
            f"{path}: unpacks to more than the limit of {limits.UNPACKED_BYTES / 2**30:g} GiB. "
            "Check that it is the right file, or leave out rows or columns that are not needed."
        )


def _read_within_limit(path: Path) -> bytes:
    """A packed file does not say its size reliably, so a large one is measured before it is held."""
    with unpacked(path) as stream:
        _require_within_limit(path, path.stat().st_size)
        chunks, size = [], 0
        while chunk := stream.read(_CHUNK_BYTES):
            size += len(chunk)
            _require_within_limit(path, size)
            if size <= _HELD_UNMEASURED:
                chunks.append(chunk)
    if size <= _HELD_UNMEASURED:
        return b"".join(chunks)
    chunks.clear()
    with unpacked(path) as stream:
        return stream.read(size)


def _only_member(path: Path, archive: zipfile.ZipFile) -> IO[bytes]:
    members = [name for name in archive.namelist() if not _NOT_CONTENT.search(name)]
    if len(members) != 1:
        raise InputError(f"{path}: the archive must hold one file, but holds {listed(members)}.")
    try:
        return archive.open(members[0])
    except RuntimeError as error:
        raise InputError(f"{path}: has a password or an unusual packing. Unpack it first.") from error


def _table_sheet(path: Path) -> IO[bytes]:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        _require_within_limit(path, sum(member.file_size for member in archive.infolist()))
    text = io.StringIO()
    try:
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            csv.writer(text, delimiter="\t").writerows(sheet_of_table(path, book).iter_rows(values_only=True))
    except (LookupError, ValueError, SyntaxError) as error:
        raise InputError(f"{path}: is not a workbook, or is damaged. Save it as tab-separated text.") from error
    return io.BytesIO(text.getvalue().encode())
