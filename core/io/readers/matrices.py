"""Matrices with a column a sample: accessibility by region, and expression by gene."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.errors import listed
from cislink.core.io.readers import regions
from cislink.core.io.text.layout import MISSING
from cislink.core.io.text.table import Table, plain_name

_NOT_SAMPLES = (
    *("chrom", "chr", "chromosome", "seqnames", "start", "chromStart", "end", "chromEnd", "stop", "strand"),
    *("length", "width", "score", "gene_length", "effective_length", "description"),
    *("gene_id", "entrez", "entrez_id", "entrez_gene_id"),
    *("Peak Score", "Focus Ratio/Region Size", "Distance to TSS", "CpG%", "GC%", "Copies"),  # HOMER
    *("geneChr", "geneStart", "geneEnd", "geneLength", "geneStrand", "distanceToTSS", "percentGC"),  # ChIPseeker, TCGA
)
# A differential test's columns, which may stand beside the counts. Each test is known by one of them,
# since a sample may well be named B or F.
_STATISTICS = (
    ("Conc", r"conc.*|fold|pvalue|fdr|called\d"),  # DiffBind
    ("baseMean", r"basemean|log2foldchange|lfcse|stat|pvalue|padj"),  # DESeq2
    ("logCPM", r"logfc|logcpm|lr|f|pvalue|fdr"),  # edgeR
    ("AveExpr", r"logfc|aveexpr|t|pvalue|adjpval|b"),  # limma
)
ROW_LABEL = re.compile(r"|x|v1|#|no\.?|\.\.\.1|.*id|.*(gene|entrez|index|unnamed|row|name|peak|number).*", re.I)


@dataclass(frozen=True)
class Matrix:
    rows: pd.DataFrame  # regions, or each column that could name the genes
    samples: list[str]
    values: np.ndarray


def _sample_columns(table: Table) -> list[int]:
    described = {*map(table.find, _NOT_SAMPLES), *(regions.coordinate_columns(table) or [])}
    names = [plain_name(name) for name in table.header or []]
    for mark, statistics in _STATISTICS:
        if table.has(mark):
            described |= {column for column, name in enumerate(names) if re.fullmatch(statistics, name)}
    labelled_elsewhere = not all(map(table.looks_numeric, range(1, table.width)))
    if ROW_LABEL.fullmatch((table.header or [""])[0]) or not labelled_elsewhere:
        described.add(0)

    def holds_values(column: int, name: str) -> bool:
        blank = all(row[column] in MISSING for row in table.first_rows if column < len(row))
        return bool(name) if blank else table.looks_numeric(column)

    return [
        column
        for column, name in enumerate(table.header or [])
        if column not in described and holds_values(column, name)
    ]


def _name(table: Table, column: int) -> str:
    return (table.header or [])[column].strip("'")  # deepTools quotes them so


def column_names(path: Path) -> list[str]:
    """The names of a table's columns of values. There are none without a header."""
    table = Table(path)
    return [_name(table, column) for column in _sample_columns(table)]


def _matrix(table: Table, rows: pd.DataFrame, columns: list[int], only: list[str] | None) -> Matrix:
    columns = [column for column in columns if only is None or _name(table, column) in only]
    samples = [_name(table, column) for column in columns]
    if not columns:
        raise table.fault("has no column of numbers. It needs a header row, and a column for each sample.")
    if "" in samples:
        raise table.fault(f"column {columns[samples.index('')] + 1} has numbers but no name. Name it, or remove it.")
    if repeated := sorted(name for name, count in Counter(samples).items() if count > 1):
        doubt = " If these are not samples, the matrix is transposed." if len(samples) > len(table) else ""
        raise table.fault(f"has several columns named {listed(repeated)}. Give each column its own name.{doubt}")
    values = np.empty((len(table), len(columns)), order="F")
    for place, column in enumerate(columns):
        values[:, place] = table.numbers(column)
    return Matrix(rows, samples, values)


def _names_region(text: str) -> bool:
    """Sample names such as `donor_1_2` have a region's shape, but not its size."""
    region = regions.REGION_NAME.match(text)
    return region is not None and len(region["end"]) > 2


def read_region_matrix(path: Path, only: list[str] | None = None) -> Matrix:
    """`only` names the columns to take; by default all."""
    table = Table(path, header=True)
    header, first = table.header or [], table.first_rows[0]
    if sum(map(_names_region, header)) * 2 > len(header) and not (
        regions.coordinate_columns(table) or _names_region(first[0])
    ):
        raise table.fault("is transposed: regions must be rows, and samples columns.")
    columns = _sample_columns(table)
    if coordinates := regions.coordinate_columns(table):
        return _matrix(table, regions.regions_in(table, coordinates), columns, only)
    named = next((column for column, cell in enumerate(first) if _names_region(cell)), None)
    if named is not None:
        return _matrix(table, regions.regions_named_in(table, named), columns, only)
    raise table.fault("needs columns named chrom, start and end, or row names such as chr1:100-200.")


def read_gene_matrix(path: Path, only: list[str] | None = None) -> Matrix:
    """`only` names the columns to take; by default all."""
    table = Table(path, header=True)
    columns = _sample_columns(table)
    names = {column: table.text(column) for column in range(table.width) if column not in columns}
    return _matrix(table, pd.DataFrame(names), columns, only)
