"""Opening a user's file, whatever it is packed in."""

import csv
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import charset_normalizer
from xopen import xopen

from cislink.core import limits
from cislink.core.errors import InputError, listed

_CHUNK_BYTES = 2**24
_PACKING = (".gz", ".bgz", ".bz2", ".xz", ".zip")


def format_suffix(path: Path) -> str:
    """The suffix that names the format, in lower case: `.bed` for `peaks.BED.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in _PACKING else path).suffix.lower()


@contextmanager
def unpacked(path: Path) -> Iterator[IO[bytes]]:
    """A stream of the file's unpacked bytes. A fault in reading it becomes a message that names it."""
    try:
        if path.suffix.lower() == ".xlsx":
            yield _first_sheet(path)
        elif path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive, archive.open(_only_member(path, archive)) as member:
                yield member
        else:
            with path.open("rb") as packed, xopen(packed, "rb", threads=0) as stream:
                yield stream
    except (EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: is cut off or damaged ({error}). Copy or download it again.") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}).") from error


def line_chunks(path: Path) -> Iterator[bytes]:
    """The unpacked file in pieces of whole lines, for files that need not fit in memory."""
    with unpacked(path) as stream:
        while chunk := stream.read(_CHUNK_BYTES):
            yield chunk + stream.readline(_CHUNK_BYTES)


def read_utf8(path: Path) -> bytes:
    """The whole unpacked file as UTF-8."""
    chunks, size = [], 0
    for chunk in line_chunks(path):
        chunks.append(chunk)
        size += len(chunk)
        if size > limits.UNPACKED_BYTES:
            raise InputError(f"{path}: unpacks to more than the limit of {limits.UNPACKED_BYTES >> 30} GiB.")
    text = charset_normalizer.from_bytes(
        b"".join(chunks), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1, preemptive_behaviour=False
    ).best()
    if text is None or "\0" in str(text)[:4096]:
        raise InputError(f"{path}: is not a text table. Save it as tab-separated text.")
    return text.output()


def _only_member(path: Path, archive: zipfile.ZipFile) -> str:
    members = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
    if len(members) != 1:
        raise InputError(f"{path}: the archive must hold one file, but holds {listed(members)}.")
    return members[0]


def _first_sheet(path: Path) -> IO[bytes]:
    import openpyxl

    text = io.StringIO()
    book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    csv.writer(text, delimiter="\t").writerows(book.worksheets[0].iter_rows(values_only=True))
    book.close()
    return io.BytesIO(text.getvalue().encode())
