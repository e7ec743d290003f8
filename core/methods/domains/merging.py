"""From a caller's domains, which may nest and overlap, to the domains within which pairs are made."""

import itertools

import numpy as np
import pandas as pd

from cislink.core import intervals

_GIANT = 3_000_000  # Arrowhead's nested calls of one cell type hardly ever chain to more


def merge_domains(calls: pd.DataFrame) -> pd.DataFrame:
    """Sorted, and without overlaps. A list that has none stays as it is.

    Otherwise calls that overlap or touch are joined, as in the CAPP paper, unless that makes a giant.
    """
    calls = intervals.sort(calls[intervals.COORDINATES].drop_duplicates())
    names = intervals.chromosomes_of(calls)
    starts, ends = (intervals.on_one_axis(calls, side, names) for side in ("start", "end"))
    shared_bases = np.r_[ends[:-1] - starts[1:], 0][: len(calls)]
    if (shared_bases <= 1).all():  # a table that includes both ends gives a boundary's base to both neighbours
        return calls.assign(end=calls["end"] - (shared_bases == 1))
    merged = intervals.merge(calls)
    is_long = merged["end"] - merged["start"] > _GIANT
    chains = merged[is_long]
    first, stop = (np.searchsorted(starts, intervals.on_one_axis(chains, side, names)) for side in ("start", "end"))
    call_bounds, pieces = calls[["start", "end"]].to_numpy(), []
    for (chrom, start, end), members in zip(chains.itertuples(index=False), map(slice, first, stop), strict=True):
        bounds = [start, *_cuts(call_bounds[members], start, end), end]
        pieces += [(chrom, left, right) for left, right in itertools.pairwise(bounds)]
    cut = pd.DataFrame(pieces, columns=intervals.COORDINATES).astype(merged.dtypes.to_dict())
    return intervals.sort(pd.concat([merged[~is_long], cut]))


def _cuts(calls: np.ndarray, start: int, end: int) -> list[int]:
    """Where to cut a chain of calls (rows of start and end), until each piece is short or lies within one call."""
    calls = calls[(calls[:, 0] < end) & (calls[:, 1] > start)]
    if end - start <= _GIANT or ((calls[:, 0] <= start) & (calls[:, 1] >= end)).any():
        return []
    edges = np.unique(calls[(calls > start) & (calls < end)])
    crossing = np.searchsorted(np.sort(calls[:, 0]), edges) - np.searchsorted(np.sort(calls[:, 1]), edges, "right")
    weakest = edges[crossing == crossing.min()]
    if crossing.min() > 0:  # such a cut parts a call, so make just one
        weakest = weakest[[np.abs(weakest - (start + end) / 2).argmin()]]
    bounds = [start, *weakest.tolist(), end]
    within = [cut for left, right in itertools.pairwise(bounds) for cut in _cuts(calls, left, right)]
    return sorted([*bounds[1:-1], *within])
