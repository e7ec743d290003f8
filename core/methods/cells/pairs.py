"""The pairs of a chromosome, in tiles: a few neighbouring genes by the run of elements that they reach."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

_TILE_GENES = 32
NEAREST_CONTACT = 5_000


@dataclass(frozen=True)
class Tile:
    """Its arrays are genes by elements, or broadcast to that."""

    genes: slice
    elements: slice
    inside: np.ndarray  # true for a pair; the other cells are padding
    columns: dict[str, np.ndarray] = field(default_factory=dict)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Each gene's sum over its pairs, as a column. To the last digit, padding has no effect on it."""
        sizes = np.count_nonzero(self.inside, axis=1)
        sums, filled = np.zeros(len(sizes)), sizes > 0
        sums[filled] = np.add.reduceat(values[self.inside], (np.cumsum(sizes) - sizes)[filled])
        return sums[:, None]

    def weighted_totals(self, weights: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Genes by samples: the sum over a gene's pairs of weight × level. `levels` is all elements by samples."""
        if levels.shape[1] == 1:
            return self.totals(levels[self.elements, 0] * weights)
        return (weights * self.inside) @ levels[self.elements]

    def shares(self, values: np.ndarray) -> np.ndarray:
        """Each value over its gene's total; missing where that is 0."""
        totals = self.totals(values)
        return values / np.where(totals > 0, totals, np.nan)


def reach_of(elements: pd.DataFrame, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each span, the run of sorted elements that holds all those overlapping it."""
    first = np.searchsorted(np.maximum.accumulate(elements["end"].to_numpy()), low, "right")
    return first, np.searchsorted(elements["start"].to_numpy(), high)


def tile_slices(elements: pd.DataFrame, low: np.ndarray, high: np.ndarray) -> Iterator[tuple[slice, slice]]:
    """Genes and elements of each tile, for genes in order of position that reach from `low` to `high`."""
    firsts, stops = (bounds.tolist() for bounds in reach_of(elements, low, high))
    begin = 0
    for gene in range(1, len(firsts) + 1):
        # A tile ends before a third of it would be padding.
        drifted = gene < len(firsts) and 2 * (firsts[gene] - firsts[begin]) > stops[begin] - firsts[begin]
        if drifted or gene == len(firsts) or gene - begin == _TILE_GENES:
            first, stop = min(firsts[begin:gene]), max(stops[begin:gene])
            if first < stop:
                yield slice(begin, gene), slice(first, stop)
            begin = gene


def midpoints(elements: pd.DataFrame) -> np.ndarray:
    return (elements["start"].to_numpy() + elements["end"].to_numpy()) / 2


def midpoint_tiles(elements: pd.DataFrame, tss: np.ndarray, window: int) -> Iterator[tuple[Tile, np.ndarray]]:
    """ABC's and IVEA's pairs, with their distance: from the element's midpoint, and less than `window`."""
    middles = midpoints(elements)
    for genes, near in tile_slices(elements, tss - window, tss + window):
        distance = np.abs(middles[near] - tss[genes, None])
        yield Tile(genes, near, distance < window), distance


def count_within(elements: pd.DataFrame, counted: np.ndarray, tss: np.ndarray, window: int) -> np.ndarray:
    """Genes by samples: how many of a gene's pairs in `midpoint_tiles` are with an element that is `counted` there."""
    middles = midpoints(elements)
    order = np.argsort(middles, kind="stable")
    running = np.zeros((len(order) + 1, counted.shape[1]), np.int32)
    np.cumsum(counted[order], axis=0, out=running[1:])
    first = np.searchsorted(middles[order], tss - window, "right")
    stop = np.searchsorted(middles[order], tss + window)
    return running[stop] - running[first]


def near_tss(start: np.ndarray, end: np.ndarray, tss: np.ndarray, reach: int) -> np.ndarray:
    return (start < tss + reach) & (end > tss - reach)


def power_law(distance: np.ndarray | float, gamma: float = 0.87, scale: float | None = None) -> np.ndarray:
    """Contact expected at a distance: exp(scale) × (distance + 1) ** -gamma, level within 5 kb (Fulco et al. 2019).

    By default it is ABC's reference curve, which IVEA uses too.
    """
    scale = 11.63 * gamma - 4.80 if scale is None else scale
    return np.exp(scale - gamma * np.log(np.maximum(distance, NEAREST_CONTACT) + 1))
