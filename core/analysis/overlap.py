"""What sets of links share. Overlap is many-to-many, so each set has its own count of what is shared."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cislink.core import intervals, limits

UNITS = {"elements": intervals.COORDINATES, "genes": ["gene"], "links": [*intervals.COORDINATES, "gene"]}


def _numbered(tables: Sequence[pd.DataFrame], column: str) -> np.ndarray:
    return pd.factorize(pd.concat([table[column] for table in tables], ignore_index=True))[0].astype(np.int64)


def memberships(tables: Sequence[pd.DataFrame], unit: str) -> list[np.ndarray]:
    """For each link (chrom, start, end, gene) of each table, the tables that have its element, gene or link.

    Bit i stands for table i. Elements match if they share a base; links, if their gene is the same too.
    """
    sizes = np.cumsum([len(table) for table in tables])
    group = np.zeros(sizes[-1], np.int64)
    for column in (name for name in ("chrom", "gene") if name in UNITS[unit]):
        group = pd.factorize(group * sizes[-1] + _numbered(tables, column))[0].astype(np.int64)
    starts = group * 2 * limits.POSITION  # only within a group can intervals meet
    ends = starts + 1
    if unit != "genes":
        starts, ends = (starts + np.concatenate([table[side] for table in tables]) for side in ("start", "end"))
    order = np.argsort(starts)  # sorted queries are several times faster
    masks = np.zeros(len(starts), np.int8)
    for bit, (theirs, their_ends) in enumerate(
        zip(np.split(starts, sizes[:-1]), np.split(ends, sizes[:-1]), strict=True)
    ):
        begun = np.searchsorted(np.sort(theirs), ends[order], side="left")
        masks[order[begun > np.searchsorted(np.sort(their_ends), starts[order], side="right")]] |= 1 << bit
    return np.split(masks, sizes[:-1])


def region_counts(tables: Sequence[pd.DataFrame], masks: Sequence[np.ndarray], unit: str) -> np.ndarray:
    """Tables by masks: how many of each table's distinct elements, genes or links lie in that region of a Venn."""
    distinct = [mask[~table.duplicated(UNITS[unit]).to_numpy()] for table, mask in zip(tables, masks, strict=True)]
    return np.array([np.bincount(mask, minlength=2 ** len(tables)) for mask in distinct])
