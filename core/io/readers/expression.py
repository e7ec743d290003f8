"""One sample's expression: the output of the usual counters, or any table of genes with TPM, FPKM or counts."""

from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.errors import listed
from cislink.core.io.readers.matrices import ROW_LABEL
from cislink.core.io.text.layout import is_number
from cislink.core.io.text.numerals import THOUSANDS_POINTS, has_thousands_points, look_like_logs
from cislink.core.io.text.table import Table

# Rows that a counter or a spreadsheet adds, and that are no gene.
SUMMARY_ROW = r"__\w+|N_(unmapped|multimapping|noFeature|ambiguous)|(?i:(grand )?totals?:?)"
_STRANDED_SHARE = 0.8
_ROWS_TO_JUDGE = 1000  # a few genes may all have a low TPM
_SYMBOL_COLUMNS = ("gene_name", "symbol", "gene_symbol", "gene_short_name", "gene", "name")
_MEASURES = {
    "tpm": ("TPM", "tpm_unstranded"),
    "fpkm": ("FPKM", "RPKM"),
    "count": ("expected_count", "count", "counts", "NumReads", "est_counts", "read_count", "raw_count", "unstranded"),
    "length": ("effective_length", "eff_length", "length"),
}


def _star_column(table: Table) -> int:
    """STAR counts reads on either strand, the first, and the second. A stranded library fills one of the two."""
    is_gene = ~table.text(0).str.fullmatch(SUMMARY_ROW)
    first, second = (table.numbers(column)[is_gene].sum() for column in (2, 3))
    if max(first, second) <= _STRANDED_SHARE * (first + second):
        return 1
    return 2 if first > second else 3


def _lone_count_column(table: Table) -> int | None:
    """The one column of numbers beside the genes' names and positions, if they are whole and so must be counts."""
    described = {0, *map(table.find, ("Chr", "Start", "End", "Length", "gene_id", "entrez_id"))}
    numeric = [column for column in range(table.width) if column not in described and table.looks_numeric(column)]
    if len(numeric) != 1:
        return None
    from_featurecounts = table.find("Geneid") == 0 and table.find("Length") is not None  # it can count in fractions
    values = np.nan_to_num(table.numbers(numeric[0], allow_missing=True))
    return numeric[0] if from_featurecounts or (values == np.rint(values)).all() else None


def _header_may_be_a_gene(table: Table) -> bool:
    """As in `GATA1, about 1558`: a first row with a spoilt count, which must not vanish as a header."""
    if table.header is None or table.width != 2:
        return False
    label, name = table.header
    names_genes = ROW_LABEL.fullmatch(label) or table.find(*_SYMBOL_COLUMNS) == 0
    return not names_genes and any(map(is_number, name.split()))


def _measure_columns(table: Table) -> dict[str, int]:
    if table.header is None and table.width == 4 and table.first_rows[0][0] == "N_unmapped":
        return {"count": _star_column(table)}
    measures = {key: column for key, names in _MEASURES.items() if (column := table.find(*names)) is not None}
    if "tpm" in measures:
        measures.pop("fpkm", None)
    if measures.keys() & {"tpm", "fpkm", "count"}:
        return measures
    if _header_may_be_a_gene(table):
        raise table.fault(
            f"its first row ({listed(table.header or [])}) may be a header, or a gene whose count is not a number. "
            "Correct the count, or head the columns 'gene' and 'count'."
        )
    if (count := _lone_count_column(table)) is not None:
        return measures | {"count": count}
    if table.header is None:
        raise table.fault(
            "has no header, so its numbers could be anything. Head the columns 'gene' and 'TPM' or 'count'."
        )
    raise table.fault(f"needs a column named 'TPM', 'FPKM' or 'count'. Its header has {listed(table.header, 12)}.")


def read_quantification(path: Path) -> pd.DataFrame:
    """`name` (the symbol, else the id), `gene_id`, and whichever of `tpm`, `count` and `length` the file has."""
    table = Table(path)
    identifier = table.find("gene_id", "Ensembl_ID", "target_id", "transcript_id")
    symbol = table.find(*_SYMBOL_COLUMNS)
    name = next(column for column in (symbol, identifier, 0) if column is not None)
    measures = _measure_columns(table)
    table.keep([name, identifier, *measures.values()])
    genes = pd.DataFrame({"name": table.text(name)})
    genes["gene_id"] = pd.Series(dtype="str") if identifier is None else table.text(identifier)
    is_summary = table.text(0).str.fullmatch(SUMMARY_ROW)
    genes["name"] = genes["name"].mask(is_summary, table.text(0))
    for key, column in measures.items():
        values = table.numbers(column, allow_missing=True)
        if (blank := np.isnan(values) & ~is_summary).any():
            raise table.cell_fault(int(blank.argmax()), column, "is missing, and cannot stand for 0. Fill the cell in.")
        genes[key] = np.nan_to_num(values)
        if (negative := genes[key] < 0).any():
            raise table.cell_fault(int(negative.argmax()), column, "is negative. Give values that are not logs.")
        if (key == "count" or len(genes) >= _ROWS_TO_JUDGE) and look_like_logs(genes[key].to_numpy()):
            raise table.cell_fault(
                int(genes[key].argmax()), column, "is its column's largest value, so these seem to be logs. Undo them."
            )
    if "count" in genes and has_thousands_points(genes["count"].to_numpy()):
        raise table.fault(THOUSANDS_POINTS)
    if "fpkm" in genes:  # TPM is FPKM as a share of the sample's sum
        fpkm = genes.pop("fpkm")
        genes["tpm"] = 1e6 * fpkm / (fpkm.sum() or 1)
    return genes
