"""Gene sets among target genes, and the correction that every enrichment here shares."""

import numpy as np
import pandas as pd

from cislink.core.methods.panel.error_rates import benjamini_hochberg

SET_SIZES = (5, 500)  # within the background


def q_values(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's. A missing p-value is no test, and stays missing."""
    p, q = np.asarray(p), np.full(len(p), np.nan)
    tested = np.flatnonzero(~np.isnan(p))
    order = tested[np.argsort(p[tested])]
    q[order] = benjamini_hochberg(p[order]).at(p[order])
    return q


def hypergeometric_tail(hits: np.ndarray, marked: np.ndarray, drawn: int, total: int) -> np.ndarray:
    """P(at least `hits`)."""
    from scipy.stats import hypergeom

    return np.minimum(hypergeom.sf(hits - 1, total, marked, drawn), 1) if total else np.ones(len(hits))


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
