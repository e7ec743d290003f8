"""One sample's expression: RSEM, salmon, STAR, HTSeq, featureCounts, or any table of genes with TPM or counts."""

from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.io.text.numerals import look_like_logs
from cislink.core.io.text.table import Table

# Rows that a counter or a spreadsheet adds, and that are no gene.
SUMMARY_ROW = r"__\w+|N_(unmapped|multimapping|noFeature|ambiguous)|(?i:(grand )?totals?:?)"
_STRANDED_SHARE = 0.8
_ROWS_TO_JUDGE = 1000  # a few genes may all have a low TPM
_MEASURES = {
    "tpm": ("TPM", "tpm_unstranded"),
    "count": ("expected_count", "count", "counts", "NumReads", "est_counts", "read_count", "unstranded"),
    "length": ("effective_length", "eff_length", "length"),
}


def _star_column(table: Table) -> int:
    """STAR counts reads on either strand, the first, and the second. A stranded library fills one of the two."""
    is_gene = ~table.text(0).str.fullmatch(SUMMARY_ROW)
    first, second = (table.numbers(column)[is_gene].sum() for column in (2, 3))
    return 1 if max(first, second) <= _STRANDED_SHARE * (first + second) else 2 if first > second else 3


def _measure_columns(table: Table) -> dict[str, int]:
    if table.header is None:
        if table.width == 4 and table.first_rows[0][0] == "N_unmapped":
            return {"count": _star_column(table)}
        if table.width == 2 and table.text(0).iloc[-1].startswith("__"):  # HTSeq ends with its summary
            return {"count": 1}
        raise table.fault(
            "has no header, so its numbers could be anything. Head the columns 'gene' and 'TPM' or 'count'."
        )
    measures = {key: column for key, names in _MEASURES.items() if (column := table.find(*names)) is not None}
    if table.width == 7 and table.header[0] == "Geneid":  # featureCounts names its last column by the BAM file
        measures.setdefault("count", 6)
    if not measures.keys() & {"tpm", "count"}:
        table.require("TPM")
    return measures


def read_quantification(path: Path) -> pd.DataFrame:
    """`name` (the symbol, else the id), `gene_id`, and whichever of `tpm`, `count` and `length` the file has."""
    table = Table(path)
    identifier = table.find("gene_id", "Ensembl_ID", "target_id")
    symbol = table.find("gene_name", "symbol", "gene_symbol", "gene", "name")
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
    return genes
