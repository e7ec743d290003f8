"""Matrices with a column a sample: accessibility by region, and expression by gene."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.errors import listed
from cislink.core.io import regions
from cislink.core.io.layout import MISSING
from cislink.core.io.table import Table

_NOT_SAMPLES = (
    *regions.START_NAMES,
    *regions.END_NAMES,
    *regions.CHROM_NAMES,
    *("length", "width", "strand", "score", "gene_length", "effective_length", "entrez_id", "entrez_gene_id"),
)


@dataclass(frozen=True)
class Matrix:
    rows: pd.DataFrame  # regions, or each column that could name the genes
    samples: list[str]
    values: np.ndarray


def _sample_columns(table: Table) -> list[int]:
    described = {0, *(table.find(name) for name in _NOT_SAMPLES)}

    def holds_values(column: int, name: str) -> bool:
        blank = all(row[column] in MISSING for row in table.first_rows if column < len(row))
        return bool(name) if blank else table.looks_numeric(column)

    return [
        column
        for column, name in enumerate(table.header or [])
        if column not in described and holds_values(column, name)
    ]


def _matrix(table: Table, rows: pd.DataFrame, columns: list[int]) -> Matrix:
    samples = [(table.header or [])[column] for column in columns]
    if not columns:
        raise table.fault("has no column of numbers. It needs a header row, and a column for each sample.")
    if repeated := sorted({name for name in samples if samples.count(name) > 1}):
        raise table.fault(f"has several columns named {listed(repeated)}. Give each column its own name.")
    values = np.empty((len(table), len(columns)), order="F")
    for place, column in enumerate(columns):
        values[:, place] = table.numbers(column)
    return Matrix(rows, samples, values)


def read_region_matrix(path: Path) -> Matrix:
    table = Table(path, header=True)
    header, first = table.header or [], table.first_rows[0]
    if sum(bool(regions.REGION_NAME.match(name)) for name in header) * 2 > len(header) and not (
        regions.REGION_NAME.match(first[0])
    ):
        raise table.fault("is transposed: regions must be rows, and samples columns.")
    columns = _sample_columns(table)
    if coordinates := regions.coordinate_columns(table):
        return _matrix(table, regions.regions_in(table, coordinates), columns)
    named = next((column for column, cell in enumerate(first) if regions.REGION_NAME.match(cell)), None)
    if named is not None:
        return _matrix(table, regions.regions_named_in(table, named), columns)
    raise table.fault("needs columns named chrom, start and end, or row names such as chr1:100-200.")


def read_gene_matrix(path: Path) -> Matrix:
    table = Table(path, header=True)
    columns = _sample_columns(table)
    names = {column: table.text(column) for column in range(table.width) if column not in columns}
    return _matrix(table, pd.DataFrame(names), columns)
