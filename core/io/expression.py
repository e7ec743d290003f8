"""One sample's expression: RSEM's genes.results, or any table with a gene and a TPM or count column."""

from pathlib import Path

import pandas as pd

from cislink.core.io.table import Table

_MEASURES = {
    "tpm": ("TPM",),
    "count": ("expected_count", "count", "counts", "NumReads", "est_counts", "read_count"),
    "length": ("effective_length", "eff_length", "length"),
}


def read_quantification(path: Path) -> pd.DataFrame:
    """`name` (the symbol, else the id), `gene_id`, and whichever of `tpm`, `count` and `length` the file has."""
    table = Table(path, header=True)
    identifier = table.find("gene_id", "Ensembl_ID", "target_id")
    symbol = table.find("gene_name", "symbol", "gene_symbol", "gene", "name")
    name = next(column for column in (symbol, identifier, 0) if column is not None)
    measures = {key: column for key, names in _MEASURES.items() if (column := table.find(*names)) is not None}
    if not measures.keys() & {"tpm", "count"}:
        table.require("TPM")
    table.keep([name, identifier, *measures.values()])
    genes = pd.DataFrame({"name": table.text(name)})
    genes["gene_id"] = pd.Series(dtype="str") if identifier is None else table.text(identifier)
    for key, column in measures.items():
        genes[key] = table.numbers(column)
        if (negative := genes[key] < 0).any():
            raise table.cell_fault(int(negative.argmax()), column, "is negative. Give values that are not logs.")
    return genes
