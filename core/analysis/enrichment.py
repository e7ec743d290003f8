"""Gene sets among target genes, and the correction that every enrichment here shares."""

import numpy as np
import pandas as pd
from scipy.special import gammaln

from cislink.core.methods.panel.error_rates import benjamini_hochberg

SET_SIZES = (5, 500)  # within the background


def q_values(p: np.ndarray) -> np.ndarray:
    return benjamini_hochberg(np.sort(p)).at(p)


def hypergeometric_tail(hits: np.ndarray, marked: np.ndarray, drawn: int, total: int) -> np.ndarray:
    """P(at least `hits`). It saves importing scipy.stats, which would hold a page up for a second."""

    def log_choose(n: np.ndarray | int, k: np.ndarray | int) -> np.ndarray:
        return gammaln(np.add(n, 1)) - gammaln(np.add(k, 1)) - gammaln(np.subtract(n, k) + 1)

    counts, sizes = np.arange(min(drawn, marked.max(initial=0)) + 1), marked[:, None]
    chances = np.exp(log_choose(sizes, counts) + log_choose(total - sizes, drawn - counts) - log_choose(total, drawn))
    return np.minimum(np.where(counts >= hits[:, None], chances, 0).sum(axis=1), 1)


def enriched_sets(gene_sets: pd.DataFrame, targets: np.ndarray, background: np.ndarray) -> pd.DataFrame:
    """Each set's enrichment among the target gene rows, best first. Only genes of some set count, on both sides."""
    members = gene_sets[gene_sets["gene_row"].isin(background)]
    hit = members["gene_row"].isin(targets)
    total, drawn = members["gene_row"].nunique(), members["gene_row"][hit].nunique()
    sets = hit.groupby(members["gene_set"], observed=True).agg(genes="size", targets="sum").reset_index()
    sets = sets[sets["genes"].between(*SET_SIZES)].astype({"gene_set": "str"})
    p = hypergeometric_tail(sets["targets"].to_numpy(), sets["genes"].to_numpy(), drawn, total)
    fold = sets["targets"] / (sets["genes"] * (drawn or np.nan) / (total or np.nan))
    sets = sets.assign(fold=fold, p_value=p, q_value=q_values(p), all_targets=drawn, background=total)
    return sets.sort_values(["p_value", "gene_set"], ignore_index=True)
