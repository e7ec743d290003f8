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
    names = pd.Index(sorted({name for _, own in numbered for name in own}), dtype="str")
    length = 1 + max(table["end"].to_numpy(np.int64).max(initial=0) for table in tables)
    bounds = []
    for table, gene, (codes, own) in zip(tables, genes, numbered, strict=True):
        offset = (names.get_indexer(list(own))[codes] + len(names) * gene * (unit == "links")) * length
        bounds.append((offset + table["start"].to_numpy(np.int64), offset + table["end"].to_numpy(np.int64)))
    return bounds


def overlap_of(tables: Sequence[pd.DataFrame], unit: str) -> tuple[list[np.ndarray], np.ndarray]:
    """The Venn of tables of links (chrom, start, end, and gene as a number), for one of UNITS.

    Bit i of a region stands for table i. Elements match if they share a base; links, if their gene is the same too.
    Returns each link's region, and (tables by regions) the count of distinct elements, genes or links in each.
    """
    distinct, items = [], []
    for starts, ends in _on_axis(tables, unit):
        order = np.argsort(starts)
        if (np.diff(ends[order])[np.diff(starts[order]) == 0] != 0).any():  # seldom, and this sort is slower
            order = np.lexsort((ends, starts))
        is_new = (np.diff(starts[order], prepend=-1) != 0) | (np.diff(ends[order], prepend=-1) != 0)
        item = np.empty(len(order), np.int64)
        item[order] = np.cumsum(is_new) - 1
        distinct.append((starts[order[is_new]], ends[order[is_new]]))
        items.append(item)
    regions = [np.full(len(starts), 1 << side, np.int8) for side, (starts, _) in enumerate(distinct)]
    for side, other in permutations(range(len(tables)), 2):
        (starts, ends), (their_starts, their_ends) = distinct[side], distinct[other]
        reach = np.r_[-1, np.maximum.accumulate(their_ends)]  # of those that have begun
        regions[side][reach[np.searchsorted(their_starts, ends)] > starts] |= 1 << other
    counts = np.array([np.bincount(region, minlength=2 ** len(tables)) for region in regions])
    return [region[item] for region, item in zip(regions, items, strict=True)], counts
