"""The factors whose sites open or close in a contrast."""

import numpy as np
import pandas as pd
from scipy import special

from cislink.core.analysis.contrast.changes import Changes
from cislink.core.analysis.enrichment import q_values
from cislink.core.analysis.factors.regression import site_effects
from cislink.core.study.study import Study


def factor_changes(study: Study, elements: Changes, genes: Changes | None, fdr: float) -> pd.DataFrame:
    """A row a factor. `effect` is what one of its sites adds to an element's log2 fold change, beside all the others.

    Factors of one family share their sites, so those that are not expressed, or change the other way, come last.
    No change of its own is asked of a factor, since many are switched on without one.
    """
    rows = elements.table
    table = site_effects(study, rows.index.to_numpy(), rows["log2_fold"].to_numpy(), rows["level"].to_numpy())
    table = table[table["z"].notna()]
    table["q_value"] = q_values(2 * special.ndtr(-table["z"].abs().to_numpy()))
    of_gene = pd.DataFrame(np.nan, table.index, ["log2_fold", "q_value", "direction"])
    if genes is not None:
        annotated = genes.table.assign(direction=genes.directions(fdr))[genes.table.index >= 0]
        of_gene = annotated.reindex(table["gene_row"]).set_axis(table.index)
    table = table.assign(gene_log2_fold=of_gene["log2_fold"], gene_q_value=of_gene["q_value"])
    is_silent = of_gene["log2_fold"].isna() & (table["gene_row"] >= 0) & (genes is not None)
    is_unlikely = is_silent | (of_gene["direction"] * table["effect"] < 0)
    table = table.take(np.lexsort((-table["z"].abs(), is_unlikely))).drop(columns="gene_row").reset_index(drop=True)
    table.insert(1, "rank", table.index + 1)
    return table
