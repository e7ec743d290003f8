"""Telling a contact file's format from its content, and opening it."""

from pathlib import Path

from cislink.core.errors import InputError
from cislink.core.io.contacts.binary import HDF5_MAGIC, HIC_MAGIC, open_binary
from cislink.core.io.contacts.dumps import Piece, open_dump, open_folder
from cislink.core.io.contacts.source import MatrixFile
from cislink.core.io.text.files import first_bytes, first_lines

_OPENING_BYTES = 2**17
_BINARY_FORMATS = {HIC_MAGIC: "hic", HDF5_MAGIC: "cool"}
_BEDPE_COLUMNS = 6


def is_url(source: str | Path) -> bool:
    return isinstance(source, str) and source.startswith(("http://", "https://"))


def format_of(source: str | Path) -> str:
    """One of url, folder, hic, cool, dump and loops."""
    path = Path(source)
    if is_url(source) or path.is_dir():
        return "url" if is_url(source) else "folder"
    magic = first_bytes(path, 4)
    if form := _BINARY_FORMATS.get(magic):
        with path.open("rb") as stored:
            if stored.read(4) != magic:
                raise InputError(f"{path}: a .hic or Cooler file cannot be read while packed. Unpack it.")
        return form
    if path.suffix.lower() in (".hic", ".cool", ".mcool"):
        raise InputError(f"{path}: does not begin as a {path.suffix} file does. Copy or download it again.")
    opening = first_lines(path, _OPENING_BYTES)
    return "loops" if Piece(path, opening).width >= _BEDPE_COLUMNS else "dump"


def open_matrix(source: str | Path, form: str, chrom: str | None, normalization: str | None) -> MatrixFile:
    if form == "url":
        from cislink.core.io.contacts.remote import RemoteHic

        return RemoteHic(str(source))
    if form == "folder":
        return open_folder(Path(source), normalization)
    return open_dump(Path(source), chrom) if form == "dump" else open_binary(Path(source), form)
