"""The columns that every method's pairs have, filled in where the method left them out."""

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.chromosomes import Chromosomes
from cislink.core.inputs.genes import PROMOTER_REACH
from cislink.core.schema import EFFECTS


def pair_keys(pairs: pd.DataFrame) -> np.ndarray:
    """One integer for each pair, ascending with element and then gene."""
    return pairs["element"].to_numpy(np.int64) << 32 | pairs["gene_row"].to_numpy(np.int64)


def with_extra_genes(genes: pd.DataFrame, extra: pd.DataFrame | None) -> pd.DataFrame:
    """The study's genes and then a method's own, which have no TSS, bounds or strand."""
    if extra is None or extra.empty:
        return genes
    return Chromosomes([]).respell(pd.concat([genes, extra.astype({"chrom": "str"})], ignore_index=True))


def completed(pairs: pd.DataFrame, elements: pd.DataFrame, genes: pd.DataFrame) -> pd.DataFrame:
    """Sorted by element and gene, with `effect`, `distance`, `self_promoter` and the element's `sample`."""
    pairs = pairs.astype({"element": np.int32, "gene_row": np.int32})
    pairs = pairs.take(np.argsort(pair_keys(pairs), kind="stable")).reset_index(drop=True)
    element, gene_row = pairs["element"].to_numpy(), pairs["gene_row"].to_numpy()
    starts, ends = elements["start"].to_numpy()[element], elements["end"].to_numpy()[element]
    pairs["distance"] = intervals.distance_to(starts, ends, genes["tss"].to_numpy()[gene_row])
    if "self_promoter" not in pairs:
        pairs["self_promoter"] = pairs["distance"] < PROMOTER_REACH
    if "effect" in pairs:
        pairs["effect"] = pd.Categorical(pairs["effect"], EFFECTS)
    else:
        pairs["effect"] = pd.Categorical.from_codes(np.zeros(len(pairs), np.int8), EFFECTS)
    if "sample" in elements and "sample" not in pairs:
        pairs["sample"] = elements["sample"].astype("category").array.take(element)
    return pairs


def strength_order(pairs: pd.DataFrame, most: int | None = None) -> np.ndarray:
    """Positions by falling score, or the first `most`. Ties go to the larger effect size, then the shorter distance."""
    weakness, order = -pairs["score"].to_numpy(), np.arange(len(pairs))
    if most is not None and most < len(pairs):
        order = np.flatnonzero(~(weakness > np.partition(weakness, most)[most]))
    order = order[np.argsort(weakness[order])]
    # Sorting by several keys is ten times slower, so only the ties are. Missing scores come last.
    ties_with_next = ~(weakness[order[:-1]] < weakness[order[1:]])
    is_tied = np.zeros(len(order), bool)
    is_tied[:-1] |= ties_with_next
    is_tied[1:] |= ties_with_next
    tied = np.sort(order[is_tied])
    size = np.abs(pairs["effect_size"].to_numpy()[tied]) if "effect_size" in pairs else np.zeros(len(tied))
    distance = pairs["distance"].take(tied).to_numpy(float)
    order[is_tied] = tied[np.lexsort((distance, -size, weakness[tied]))]
    return order[:most]


def strongest_first(pairs: pd.DataFrame) -> pd.DataFrame:
    return pairs.take(strength_order(pairs))
