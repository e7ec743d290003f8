"""eQTLs on the study's genome and genes."""

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.errors import InputError
from cislink.core.inputs.placing import gene_rows_named
from cislink.core.inputs.same_build import require_near_their_genes
from cislink.core.inputs.variants import Destination, place
from cislink.core.io.readers.variants import read_variants
from cislink.core.ledger import Ledger
from cislink.core.settings import Source

COLUMNS = ["variant", *intervals.COORDINATES, "gene_row"]


def load_eqtls(source: Source, study: Destination, genes: pd.DataFrame, ledger: Ledger) -> pd.DataFrame:
    """COLUMNS, sorted; `gene_row` is -1 outside the annotation.

    Where the file gives them, they are followed by `sample`, `probability` (of fine-mapping) and `is_egene`.
    """
    file = read_variants(source.file)
    if "gene" not in file.rows and "gene_id" not in file.rows:
        raise InputError(f"{source.file}: needs a column 'gene_id' or 'gene', as in GTEx's variant-gene pairs.")
    placement = place(file, source, study)
    rows, reasons = placement.rows, placement.reasons
    if probabilities := [column.values for column in file.weight_columns if column.kind == "probability"]:
        rows = rows.assign(probability=probabilities[0])
    if "is_egene" in rows:
        reasons = reasons.mask(rows["is_egene"].isna(), "has no label")
        rows = rows.assign(is_egene=rows["is_egene"] == 1)
    rows = rows[reasons.isna()].astype({"start": np.int64, "end": np.int64})
    names = rows.reindex(columns=[*intervals.COORDINATES, "gene", "gene_id"], fill_value="")
    pairs = rows.assign(gene_row=gene_rows_named(names, genes).astype(np.int32))
    require_near_their_genes(source.file, pairs, genes, study.genome)
    ledger.count("eQTL pairs", len(file.rows), reasons.value_counts().to_dict(), kept=len(pairs))
    if outside := int((pairs["gene_row"] < 0).sum()):
        ledger.notice(f"{source.file.name}: {outside:,} of {len(pairs):,} eQTLs are of genes outside the annotation.")
    return intervals.sort(pairs.filter([*COLUMNS, "sample", "probability", "is_egene"]))


def true_eqtls(pairs: pd.DataFrame) -> pd.DataFrame:
    """Without the pairs that a file lists only as counterexamples."""
    return pairs.loc[pairs["is_egene"], COLUMNS].reset_index(drop=True) if "is_egene" in pairs else pairs[COLUMNS]
