"""Where each gene is used. The screens behind the learned model compare genes in one cell line, not a gene's samples.

There the most highly expressed genes have the fewest links, which must not be read as a gene gaining links as it falls.
So a gene takes its expression rank from the sample where it is highest, and is off where it has only a trace of that.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from cislink.core.methods.cells.learned_features import expression_ranks
from cislink.core.methods.cells.model import CellTables

_SAMPLES_AN_OUTLIER = 100  # one sample in so many is passed over as the highest
_PLAINLY_EXPRESSED = 30  # per million
_GENES_AT_ONCE = 4_096


def _highest_samples(tpm: np.ndarray) -> np.ndarray:
    outliers = np.count_nonzero(~np.isnan(tpm).all(axis=0)) // _SAMPLES_AN_OUTLIER
    blocks = np.array_split(tpm, len(tpm) // _GENES_AT_ONCE + 1)
    return np.concatenate([np.argpartition(-block, outliers, axis=1)[:, outliers].copy() for block in blocks])


def gene_use(tpm: np.ndarray) -> pd.DataFrame:
    """From genes by samples: each gene's `highest_rank`, and the level that it is `off_below`.

    That level is √highest / 4: it takes more than a fourfold fall, and a steeper one the higher the gene.
    """
    sample = _highest_samples(tpm)
    highest, rank = tpm[np.arange(len(tpm)), sample], np.empty(len(tpm))
    for column in np.unique(sample):
        is_highest_here = sample == column
        rank[is_highest_here] = expression_ranks(highest[is_highest_here], tpm[:, column])
    off_below = np.minimum(np.sqrt(highest) / 4, _PLAINLY_EXPRESSED)
    return pd.DataFrame({"highest_rank": rank, "off_below": off_below}, dtype=np.float32)


def without_traces(cell: CellTables, across_genes: pd.DataFrame | None) -> CellTables:
    """A gene that is off in the sample no longer counts as expressed."""
    if across_genes is None or "off_below" not in across_genes:
        return cell
    is_off = cell.genes["tpm"] < across_genes["off_below"]
    return replace(cell, genes=cell.genes.assign(expressed=cell.genes["expressed"] & ~is_off))


def ranks_where_used(ranks: np.ndarray, expressed: np.ndarray, across_genes: pd.DataFrame) -> np.ndarray:
    """`expression_rank`, as genes by samples. It stays the sample's own where the gene is off, or not measured."""
    if "highest_rank" not in across_genes:
        return ranks
    highest = across_genes["highest_rank"].to_numpy(float)[:, None]
    return np.where(expressed & (highest > ranks), highest, ranks)
