"""Interval arithmetic on tables with `chrom`, `start` and `end`: 0-based, half-open."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from cislink.core import limits
from cislink.core.chromosomes import in_natural_order

COORDINATES = ["chrom", "start", "end"]
_STRIDE = 4 * limits.POSITION  # leaves room for intervals widened past either end of a chromosome


def chromosomes_of(table: pd.DataFrame) -> list[str]:
    return in_natural_order(table["chrom"].dropna().unique())


def _codes(table: pd.DataFrame, chromosomes: list[str]) -> np.ndarray:
    """Each row's place among the chromosomes, or -1."""
    chrom = pd.Categorical(table["chrom"])
    places = {name: place for place, name in enumerate(chromosomes)}
    category_places = [places.get(name, -1) for name in chrom.categories.tolist()]
    return np.array([*category_places, -1]).take(chrom.codes)  # a missing name has the code -1


def on_one_axis(table: pd.DataFrame, column: str, chromosomes: list[str]) -> np.ndarray:
    """Positions with the chromosomes laid end to end, far apart. Unlisted ones come before the first."""
    positions = _codes(table, chromosomes)
    positions += 2
    positions *= _STRIDE
    positions += table[column].to_numpy(np.int64)
    return positions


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
    names = in_natural_order({name for table in tables for name in chromosomes_of(table)})
    starts, ends = _sorted_bounds(tables, names)
    if len(starts):
        # Nothing is covered where the first k intervals have all ended before the next one starts.
        before_gaps = np.flatnonzero(starts[1:] > ends[:-1])
        starts, ends = starts[np.r_[0, before_gaps + 1]], ends[np.r_[before_gaps, -1]]
    places = (starts + _STRIDE // 2) // _STRIDE
    chrom = pd.Categorical.from_codes(places - 2, pd.Index(names, dtype="str"))
    return pd.DataFrame({"chrom": chrom, "start": starts - places * _STRIDE, "end": ends - places * _STRIDE})


class _Sorted:
    """Intervals on one axis, in order of start. `rows` says where each stood in its table."""

    def __init__(self, starts: np.ndarray, ends: np.ndarray) -> None:
        self.rows = np.argsort(starts, kind="stable")
        self.starts, self.ends = starts[self.rows], ends[self.rows]
        self.has_nested = bool((self.ends[1:] < self.ends[:-1]).any())

    def overlapped_by(self, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where none is nested in another, the ends are in order too, so two binary searches bound the overlaps."""
        return expand_ranges(np.searchsorted(self.ends, starts, side="right"), np.searchsorted(self.starts, ends))


def _overlapping_places(one: _Sorted, other: _Sorted) -> tuple[np.ndarray, np.ndarray]:
    if not one.has_nested:
        in_other, in_one = one.overlapped_by(other.starts, other.ends)
        return in_one, in_other
    # Of two intervals that overlap, one starts within the other, and either case is a range of sorted starts.
    outer, inner = expand_ranges(np.searchsorted(other.starts, one.starts), np.searchsorted(other.starts, one.ends))
    not_empty = other.ends[inner] > one.starts[outer]
    other_outer, one_inner = expand_ranges(
        np.searchsorted(one.starts, other.starts, side="right"), np.searchsorted(one.starts, other.ends)
    )
    return np.concatenate([outer[not_empty], one_inner]), np.concatenate([inner[not_empty], other_outer])


class IntervalIndex:
    """Intervals sorted once, for many overlap queries. Time grows with the overlaps found, however they nest."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._chromosomes = chromosomes_of(table)
        self._indexed = _Sorted(*self._bounds(table))

    def _bounds(self, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        return on_one_axis(table, "start", self._chromosomes), on_one_axis(table, "end", self._chromosomes)

    def overlaps(self, queries: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Row positions (query, indexed) of every two intervals that share a base, by query and then by start."""
        indexed = self._indexed
        if indexed.has_nested:
            asked = _Sorted(*self._bounds(queries))
            query_place, place = _overlapping_places(asked, indexed)
            count = len(indexed.rows)
            query, place = np.divmod(np.sort(asked.rows[query_place] * count + place), count)
        else:
            query, place = indexed.overlapped_by(*self._bounds(queries))
        return query, indexed.rows[place]


def overlaps(left: pd.DataFrame, right: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Row positions (left, right) of every two intervals that share a base."""
    return IntervalIndex(right).overlaps(left)


def most_overlapped(left: pd.DataFrame, right: pd.DataFrame) -> np.ndarray:
    """For each row of `left`, the position of the row of `right` that shares most bases with it, or -1.

    A tie goes to the narrower, and then to the earlier.
    """
    of_left, of_right = overlaps(left, right)
    left_start, left_end = (left[column].to_numpy(np.int64)[of_left] for column in ("start", "end"))
    start, end = (right[column].to_numpy(np.int64)[of_right] for column in ("start", "end"))
    shared = np.minimum(left_end, end) - np.maximum(left_start, start)
    best_last = np.lexsort((-of_right, start - end, shared))
    rows = np.full(len(left), -1)
    rows[of_left[best_last]] = of_right[best_last]
    return rows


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
