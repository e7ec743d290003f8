"""CRISPR results in the layout of the ENCODE benchmark, or any table with an element, a gene and a label."""

from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.io.readers.regions import bed_columns, regions_in
from cislink.core.io.text.layout import MISSING
from cislink.core.io.text.table import Table

TRUE, FALSE = ["true", "t", "yes", "1", "1.0"], ["false", "f", "no", "0", "0.0"]


def labels_in(table: Table, column: int) -> np.ndarray:
    """1 for true, 0 for false and NaN for a missing cell."""
    text = table.text(column)
    words = text.str.lower()
    if (unread := ~(words.isin(TRUE + FALSE) | text.isin(MISSING))).any():
        raise table.cell_fault(int(unread.argmax()), column, "is neither TRUE nor FALSE.")
    return np.select([words.isin(TRUE), words.isin(FALSE)], [1.0, 0.0], np.nan)


def read_crispr(path: Path) -> pd.DataFrame:
    """The element, `gene`, `gene_id`, `regulated` (1, 0 or NaN), `valid`, `effect_size`, `cell_type` and `tss`."""
    table = Table(path, header=True)
    columns = bed_columns(table)
    gene = table.require("measuredGeneSymbol", "gene", "symbol", "TargetGene")
    label = table.require("Regulated", "label")
    gene_id, valid = table.find("measuredGeneEnsemblId", "gene_id"), table.find("ValidConnection")
    size, cell, tss = table.find("EffectSize"), table.find("CellType", "sample"), table.find("startTSS")
    table.keep([*columns, gene, label, gene_id, valid, size, cell, tss])
    return regions_in(table, columns).assign(
        gene=table.text(gene),
        gene_id="" if gene_id is None else table.text(gene_id),
        regulated=labels_in(table, label),
        # In place of FALSE, the benchmark's files give the reason, such as "overlaps target gene exon".
        valid=True if valid is None else table.text(valid).str.lower().isin(TRUE),
        effect_size=np.nan if size is None else table.numbers(size, allow_missing=True),
        cell_type="" if cell is None else table.text(cell),
        tss=np.nan if tss is None else table.numbers(tss, allow_missing=True, whole=True),
    )
