"""Factors' binding sites: a table of factor and file, a folder of BED files, or one BED named by factor."""

from pathlib import Path

import pandas as pd

from cislink.core.errors import InputError
from cislink.core.io.readers.regions import bed_columns, read_bed, regions_in
from cislink.core.io.text.files import format_suffix
from cislink.core.io.text.table import Table

_BED_SUFFIXES = (".bed", ".narrowpeak", ".broadpeak", ".regionpeak")
_FACTOR_COLUMNS = ("factor", "tf", "target", "name")
_BED_NAME_COLUMN = 3


def _named_for(path: Path) -> str:
    """`GATA1` for GATA1.bed.gz."""
    return path.name[: path.name.lower().rfind(format_suffix(path))]


def _files_in_folder(folder: Path) -> list[tuple[str, Path]]:
    files = [path for path in sorted(folder.iterdir()) if path.is_file() and not path.name.startswith(".")]
    beds = [(_named_for(path), path) for path in files if format_suffix(path) in _BED_SUFFIXES]
    if not beds:
        raise InputError(f"{folder}: holds no BED or narrowPeak file. Name each for its factor, as in GATA1.bed.")
    return beds


def _files_in_table(table: Table) -> list[tuple[str, Path]]:
    factor_column, file_column = table.require(*_FACTOR_COLUMNS), table.require("file", "path")
    files = []
    for row, (factor, name) in enumerate(zip(table.text(factor_column), table.text(file_column), strict=True)):
        path = table.path.parent / name
        if not factor:
            raise table.fault("the factor has no name.", row)
        if not path.is_file():
            raise table.fault(f"there is no file {path}.", row)
        files.append((factor, path))
    return files


def _sites_in_bed(table: Table) -> pd.DataFrame:
    """The name column gives the factor. Where it only numbers the peaks, the file's own name does."""
    sites = regions_in(table, bed_columns(table))
    column = table.find(*_FACTOR_COLUMNS)
    if column is None and table.width > _BED_NAME_COLUMN and not table.looks_numeric(_BED_NAME_COLUMN):
        column = _BED_NAME_COLUMN
    if column is not None:
        names = table.text(column)
        numbered = names.str.contains(r"(?i)peak[_.-]?\d|\d[:_-]\d+[_-]\d").all()
        if not numbered and not names.isin(["", "."]).all():
            return sites.assign(factor=names)
    return sites.assign(factor=_named_for(table.path))


def read_binding_sites(path: Path) -> tuple[pd.DataFrame, list[Path]]:
    """The sites (chrom, start, end and `factor`), and any further files that they were read from."""
    if path.is_dir():
        files = _files_in_folder(path)
    else:
        table = Table(path)
        if table.width >= 3 and any(map(table.looks_numeric, (1, 2))) and table.find("file", "path") is None:
            return _sites_in_bed(table), []
        files = _files_in_table(Table(path, header=True))
    sites = pd.concat([read_bed(file).assign(factor=factor) for factor, file in files], ignore_index=True)
    return sites, [file for _, file in files]
