"""Interval arithmetic on tables with `chrom`, `start` and `end`: 0-based, half-open."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from ncls import NCLS64

from cislink.core import limits
from cislink.core.chromosomes import in_natural_order

COORDINATES = ["chrom", "start", "end"]
_STRIDE = 4 * limits.POSITION  # leaves room for intervals widened past either end of a chromosome


def chromosomes_of(table: pd.DataFrame) -> list[str]:
    return in_natural_order(table["chrom"].dropna().unique())


def _codes(table: pd.DataFrame, chromosomes: list[str]) -> np.ndarray:
    own, places = pd.Categorical(table["chrom"]), {name: place for place, name in enumerate(chromosomes)}
    return np.array([*(places.get(name, -1) for name in own.categories.tolist()), -1]).take(own.codes)


def on_one_axis(table: pd.DataFrame, column: str, chromosomes: list[str]) -> np.ndarray:
    """Positions with the chromosomes laid end to end, far apart. Unlisted ones come before the first."""
    return (_codes(table, chromosomes) + 2) * _STRIDE + table[column].to_numpy(np.int64)


def _sorted_bounds(tables: Sequence[pd.DataFrame], chromosomes: list[str]) -> Iterator[np.ndarray]:
    """All the starts in order, and then all the ends. How they are paired does not change what is covered."""
    for column in "start", "end":
        bounds = np.concatenate([on_one_axis(table, column, chromosomes) for table in tables])
        bounds.sort(kind="stable")  # several times faster where files are already in order
        yield bounds


def sort_order(table: pd.DataFrame) -> np.ndarray:
    return np.lexsort((table["end"].to_numpy(), on_one_axis(table, "start", chromosomes_of(table))))


def sort(table: pd.DataFrame) -> pd.DataFrame:
    """In genome order, with `chrom` as a category and a fresh index."""
    ordered = table.iloc[sort_order(table)].reset_index(drop=True)
    names = chromosomes_of(ordered)
    return ordered.assign(chrom=pd.Categorical.from_codes(_codes(ordered, names), pd.Index(names, dtype="str")))


def by_chromosome(table: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each chromosome's rows, which keep their index."""
    for chrom, rows in table.groupby("chrom", observed=True, sort=False):
        yield str(chrom), rows


def merge(*tables: pd.DataFrame) -> pd.DataFrame:
    """The sorted union of all the tables' intervals. Those that only touch are joined too."""
    import pyranges

    names = in_natural_order({name for table in tables for name in chromosomes_of(table)})
    starts, ends = _sorted_bounds(tables, names)
    if len(starts):
        axis = pd.Categorical.from_codes(np.zeros(len(starts), np.int8), ["genome"])
        flat = pd.DataFrame({"Chromosome": axis, "Start": starts, "End": ends}, copy=False)
        given = pyranges.PyRanges({"genome": flat})  # from a bare table, it would turn the axis into text
        # Taken out, since a PyRanges refers to itself and would keep its rows until the next full collection.
        union = given.merge().dfs.pop("genome")
        given.dfs.clear()
        starts, ends = union["Start"].to_numpy(np.int64), union["End"].to_numpy(np.int64)
    laid = (starts + _STRIDE // 2) // _STRIDE
    chrom = pd.Categorical.from_codes(laid - 2, pd.Index(names, dtype="str"))
    return pd.DataFrame({"chrom": chrom, "start": starts - laid * _STRIDE, "end": ends - laid * _STRIDE})


class IntervalIndex:
    """Intervals indexed once, for many overlap queries."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._table, self._chromosomes = table[COORDINATES], chromosomes_of(table)
        starts, ends = self._bounds(table)
        self._tree = NCLS64(starts, ends, np.arange(len(table))) if len(table) else None

    def __reduce__(self) -> tuple[type, tuple[pd.DataFrame]]:
        return IntervalIndex, (self._table,)  # the tree cannot be pickled, and is quick to build again

    def _bounds(self, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        return on_one_axis(table, "start", self._chromosomes), on_one_axis(table, "end", self._chromosomes)

    def overlaps(self, queries: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Row positions (query, indexed) of every two intervals that share a base."""
        if self._tree is None or queries.empty:
            return np.empty(0, np.int64), np.empty(0, np.int64)
        return self._tree.all_overlaps_both(*self._bounds(queries), np.arange(len(queries)))


def overlaps(left: pd.DataFrame, right: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Row positions (left, right) of every two intervals that share a base."""
    return IntervalIndex(right).overlaps(left)


def overlaps_any(left: pd.DataFrame, right: pd.DataFrame) -> np.ndarray:
    """For each row of `left`, whether it shares a base with any of `right`."""
    names = chromosomes_of(right)
    starts, ends = _sorted_bounds([right], names)
    begun = np.searchsorted(starts, on_one_axis(left, "end", names), side="left")
    return begun > np.searchsorted(ends, on_one_axis(left, "start", names), side="right")


def in_region(table: pd.DataFrame, chrom: str, start: int, end: int) -> np.ndarray:
    """For each row, whether it shares a base with the region."""
    return (table["chrom"] == chrom).to_numpy() & (table["start"].to_numpy() < end) & (table["end"].to_numpy() > start)


def around(table: pd.DataFrame, column: str, before: int, after: int) -> pd.DataFrame:
    """The intervals [position - before, position + after)."""
    return pd.DataFrame({"chrom": table["chrom"], "start": table[column] - before, "end": table[column] + after})


def distance_to(starts: np.ndarray, ends: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """From an interval's nearer end to a position; 0 inside."""
    return np.maximum(np.maximum(starts - positions, positions - ends), 0)


def expand_ranges(first: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every (i, j) with first[i] <= j < stop[i]."""
    counts = np.maximum(stop - first, 0)
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) + np.repeat(first - (np.cumsum(counts) - counts), counts)
