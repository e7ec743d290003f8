"""What sets of links share. Overlap is many-to-many, so each set has its own count of what is shared."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
import pandas as pd

from cislink.core import intervals

UNITS = {"elements": intervals.COORDINATES, "genes": ["gene"], "links": [*intervals.COORDINATES, "gene"]}


def _on_axis(tables: Sequence[pd.DataFrame], unit: str) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each table's starts and ends on one axis, where intervals meet only if their chromosome or gene agree too."""
    genes = [table["gene"].to_numpy(np.int64) for table in tables]
    if unit == "genes":
        return [(gene, gene + 1) for gene in genes]
    numbered = [pd.factorize(table["chrom"]) for table in tables]
    chromosomes = pd.Index(sorted({name for _, names in numbered for name in names}), dtype="str")
    longest = 1 + max(table["end"].to_numpy(np.int64).max(initial=0) for table in tables)
    bounds = []
    for table, gene, (codes, names) in zip(tables, genes, numbered, strict=True):
        stretch = chromosomes.get_indexer(list(names))[codes]
        if unit == "links":  # each gene gets a copy of the genome
            stretch = stretch + len(chromosomes) * gene
        offset = stretch * longest
        bounds.append((offset + table["start"].to_numpy(np.int64), offset + table["end"].to_numpy(np.int64)))
    return bounds


def _distinct(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct intervals' starts and ends in order, and each given interval's place among them."""
    order = np.argsort(starts)
    if (np.diff(ends[order])[np.diff(starts[order]) == 0] != 0).any():  # seldom, and this sort is slower
        order = np.lexsort((ends, starts))
    is_new = (np.diff(starts[order], prepend=-1) != 0) | (np.diff(ends[order], prepend=-1) != 0)
    places = np.empty(len(order), np.int64)
    places[order] = np.cumsum(is_new) - 1
    return starts[order[is_new]], ends[order[is_new]], places


def overlap_of(tables: Sequence[pd.DataFrame], unit: str) -> tuple[list[np.ndarray], np.ndarray]:
    """The Venn of tables of links (chrom, start, end, and gene as a number), for one of UNITS.

    Bit i of a region stands for table i. Elements match if they share a base; links, if their gene is the same too.
    Returns each link's region, and (tables by regions) the count of distinct elements, genes or links in each.
    """
    starts, ends, places = zip(*(_distinct(*bounds) for bounds in _on_axis(tables, unit)), strict=True)
    regions = [np.full(len(starts[side]), 1 << side, np.int8) for side in range(len(tables))]
    for side, other in permutations(range(len(tables)), 2):
        # An interval is met if, of the other's that start before its end, one ends after its start.
        furthest_end = np.r_[-1, np.maximum.accumulate(ends[other])]
        is_met = furthest_end[np.searchsorted(starts[other], ends[side])] > starts[side]
        regions[side][is_met] |= 1 << other
    counts = np.array([np.bincount(region, minlength=2 ** len(tables)) for region in regions])
    return [region[place] for region, place in zip(regions, places, strict=True)], counts
