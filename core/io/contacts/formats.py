"""Telling a contact file's format from its content, and opening it."""

from pathlib import Path

from cislink.core.errors import InputError
from cislink.core.io.contacts.binary import HDF5_MAGIC, HIC_MAGIC, open_binary
from cislink.core.io.contacts.dumps import open_dump, open_folder
from cislink.core.io.contacts.source import MatrixFile
from cislink.core.io.text.files import first_bytes, first_lines
from cislink.core.io.text.layout import is_number
from cislink.core.io.text.table import Table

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
    if opening.startswith(b"## pairs format") or _lists_read_pairs(table := Table(path, content=opening)):
        raise InputError(
            f"{path}: lists read pairs, not a contact map. Bin them first, for example with "
            "`cooler cload pairs -c1 2 -p1 3 -c2 4 -p2 5 CHROM.sizes:5000 READS.pairs map.cool`."
        )
    return "loops" if table.width >= _BEDPE_COLUMNS else "dump"


def _lists_read_pairs(table: Table) -> bool:
    """HiC-Pro's valid pairs and Juicer's merged_nodups have no header, and one position for each of two reads."""
    row = table.first_rows[0]
    if table.header or len(row) < _BEDPE_COLUMNS:
        return False
    is_bedpe = all(is_number(row[column]) for column in (1, 2, 4, 5))
    return not is_bedpe and is_number(row[2])


def open_matrix(source: str | Path, form: str, chrom: str | None, normalization: str | None) -> MatrixFile:
    if form == "url":
        from cislink.core.io.contacts.remote import RemoteHic

        return RemoteHic(str(source))
    if form == "folder":
        return open_folder(Path(source), normalization)
    return open_dump(Path(source), chrom) if form == "dump" else open_binary(Path(source), form)
