"""The learned method's features. They are ranks, shares and distances, so no assay's units or depth enter."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from cislink.core import intervals
from cislink.core.inputs.genes import classify_elements
from cislink.core.methods.cells.model import CellTables
from cislink.core.methods.cells.pairs import midpoint_tiles, midpoints, power_law

# Each feature's column in the pairs, and the words for a low and for a high value.
FEATURES = {
    "log_distance": ("a short distance", "a long distance"),
    "element_share": (
        "a small share of the activity that reaches the gene",
        "a large share of the activity that reaches the gene",
    ),
    "gene_share": ("rival promoters near the element", "few rival promoters near the element"),
    "cluster": ("few other elements within 20 kb", "many other elements within 20 kb"),
    "promoters_between": ("few open promoters in between", "many open promoters in between"),
    "in_other_gene": ("lying in no other gene", "lying in another gene"),
    "promoter_rank": ("a weak promoter", "a strong promoter"),
    "closeness": ("little of the surrounding activity near the TSS", "much of the surrounding activity near the TSS"),
    "expression_rank": ("modest expression", "high expression"),
    "housekeeping": ("not being a housekeeping gene", "being a housekeeping gene"),
    # These come from `across_samples`.
    "promoter_breadth": ("a promoter that is weak in most samples", "a promoter that is strong in most samples"),
    "breadth": ("the element being open in few samples", "the element being open in many samples"),
    "variability": ("the element being alike in all samples", "the element differing between samples"),
    "specificity": ("the gene being alike in all samples", "the gene being specific to some samples"),
    "covariation": ("the two not rising and falling together", "the two rising and falling together"),
}
# These are columns of a sample's elements and of its genes. `learned_model` works out the rest for each pair.
OF_ELEMENTS = ["cluster"]
OF_GENES = ["promoter_rank", "expression_rank", "housekeeping"]
_WIDTH = 500
_CLUSTER = 20_000
_LEAST_TPM = 1


def joined_peaks(elements: pd.DataFrame, genes: pd.DataFrame) -> pd.DataFrame:
    """Narrow peaks under 500 bases apart make one element, as they do in ABC's recipe and in a CRISPR screen."""
    narrow = (elements["end"] - elements["start"] < _WIDTH).to_numpy()
    joins_previous = narrow[1:] & narrow[:-1] & (np.diff(_middles(elements)) < _WIDTH)
    firsts = np.flatnonzero(np.r_[True, ~joins_previous])
    joined = elements[["chrom", "start"]].iloc[firsts]
    joined["end"] = np.maximum.reduceat(elements["end"].to_numpy(), firsts)
    joined["activity"] = np.add.reduceat(elements["activity"].to_numpy(), firsts)
    joined = intervals.sort(joined)
    return joined.assign(element_class=classify_elements(joined, genes))


def _middles(elements: pd.DataFrame) -> np.ndarray:
    """With the chromosomes laid end to end."""
    starts = intervals.on_one_axis(elements, "start", intervals.chromosomes_of(elements))
    return starts + (elements["end"] - elements["start"]).to_numpy() // 2


def _crowding(middles: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """The sum of max(20 kb - distance, 0) over each element's counted neighbours. Whole bases keep ties exact.

    That triangle is the second difference of the ramp, the sum of max(place - neighbour, 0).
    """
    neighbours = np.sort(middles[counted])
    running = np.r_[0, np.cumsum(neighbours)]

    def ramp(places: np.ndarray) -> np.ndarray:
        before = np.searchsorted(neighbours, places)
        return places * before - running[before]

    with_itself = ramp(middles - _CLUSTER) - 2 * ramp(middles) + ramp(middles + _CLUSTER)
    return with_itself - _CLUSTER * counted


def normal_scores(values: np.ndarray) -> np.ndarray:
    """Ranks, spread as a standard normal."""
    return ndtri((pd.Series(values).rank().to_numpy() - 0.5) / len(values))


def expression_ranks(levels: np.ndarray, all_genes: np.ndarray) -> np.ndarray:
    """Among a sample's genes: 1 at the top and 0 at 1 TPM, however many silent genes the annotation holds."""
    ordered = np.sort(all_genes[~np.isnan(all_genes)])
    first_tied, after_tied = np.searchsorted(ordered, levels), np.searchsorted(ordered, levels, "right")
    from_top = len(ordered) - (first_tied + after_tied - 1) / 2
    expressed_genes = max(int(np.count_nonzero(ordered >= _LEAST_TPM)), 1)
    return np.where(np.isnan(levels), np.nan, np.maximum(1 - from_top / expressed_genes, -1))


def _promoter_contact(elements: pd.DataFrame, is_promoter: np.ndarray, options: Any) -> np.ndarray:
    """Each element's expected contact with all the open promoters within the window."""
    names = intervals.chromosomes_of(elements)
    on_axis = pd.DataFrame({side: intervals.on_one_axis(elements, side, names) for side in ("start", "end")})
    promoters = np.sort(midpoints(on_axis)[is_promoter])
    totals = np.zeros(len(elements))
    for tile, distance in midpoint_tiles(on_axis, promoters, options.window):
        totals[tile.elements] += (power_law(distance, options.gamma, options.scale) * tile.inside).sum(axis=0)
    return totals


def with_features(cell: CellTables, genes: pd.DataFrame, housekeeping: np.ndarray | None, options: Any) -> CellTables:
    """ABC's tables of a sample's open elements, with the features of one element or one gene. Unknown is missing."""
    is_promoter = (cell.elements["element_class"] == "promoter").to_numpy()
    # Every assay's activities take one shape, the standard log-normal, so only their order counts.
    level = np.exp(normal_scores(cell.elements["activity"].to_numpy()))
    elements = cell.elements.assign(
        level=level,
        cluster=normal_scores(_crowding(_middles(cell.elements), ~is_promoter)),
        promoter_contact=_promoter_contact(cell.elements, is_promoter, options),
    )

    gene, element = intervals.overlaps(intervals.around(genes, "tss", _WIDTH, _WIDTH), elements)
    promoter = pd.Series(np.bincount(gene, level[element], len(genes)))
    tpm = cell.genes["tpm"].to_numpy()
    of_genes = {
        "promoter_rank": promoter[promoter > 0].rank(pct=True).reindex(genes.index, fill_value=0),
        "expression_rank": expression_ranks(tpm, tpm),
        "housekeeping": np.nan if housekeeping is None else housekeeping.astype(float),
    }
    return replace(cell, elements=elements, genes=cell.genes[["reason", "tpm", "expressed"]].assign(**of_genes))
