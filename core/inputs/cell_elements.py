"""Candidate elements from peaks and reads, by the recipe that ABC and IVEA share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.chromosomes import alias_key
from cislink.core.ledger import Ledger


def centred(table: pd.DataFrame, column: str, width: int) -> pd.DataFrame:
    """An interval of that width about each position, cut at the chromosome's start."""
    windows = intervals.around(table, column, width // 2, width - width // 2)
    return windows.assign(start=windows["start"].clip(lower=0))


def strongest_peaks(peaks: pd.DataFrame, counts: np.ndarray, top: int) -> np.ndarray:
    """Which peaks lie in the `top` merged regions. A region ranks by its peak with most reads."""
    regions = intervals.merge(peaks)
    names = intervals.chromosomes_of(regions)
    starts, peak_starts = (intervals.on_one_axis(table, "start", names) for table in (regions, peaks))
    region_of = np.searchsorted(starts, peak_starts, "right") - 1
    best = np.full(len(regions), -np.inf)
    np.fmax.at(best, region_of, counts)
    least = np.sort(best)[-min(top, len(best))]
    kept = best > least
    # Ties fall as in ABC, which sorts the lines as text.
    tied = regions[best == least].astype("str")
    lines = (tied["chrom"] + "\t" + tied["start"] + "\t" + tied["end"]).sort_values(ascending=False)
    kept[lines.index[: top - kept.sum()]] = True
    return kept[region_of]


def unblocked(elements: pd.DataFrame, blocklist: pd.DataFrame | None, what: str, ledger: Ledger) -> pd.DataFrame:
    blocked = np.zeros(len(elements), bool) if blocklist is None else intervals.overlaps_any(elements, blocklist)
    ledger.count(what, len(elements), {"overlaps the block list": blocked.sum()}, kept=np.count_nonzero(~blocked))
    return elements[~blocked].reset_index(drop=True)


def xy_doubling(table: pd.DataFrame) -> np.ndarray:
    """ABC's factor for each row's reads: 2 on X and Y, of which a male cell has one copy."""
    single = [chrom for chrom in intervals.chromosomes_of(table) if alias_key(chrom) in ("x", "y")]
    return np.where(table["chrom"].isin(single), 2, 1)


@dataclass(frozen=True)
class Summits:
    """What elements are built from."""

    peaks: pd.DataFrame  # with `count`
    windows: pd.DataFrame  # about each peak's summit
    tss_windows: pd.DataFrame
    included: list[pd.DataFrame]
    blocklist: pd.DataFrame | None
    lengths: dict[str, int]  # of the chromosomes, where known
    top: int

    def elements(self, owner: str, ledger: Ledger, include_tss: bool, double_xy: bool) -> pd.DataFrame:
        counts = self.peaks["count"].to_numpy() * (xy_doubling(self.peaks) if double_xy else 1)
        uncounted = np.isnan(counts)
        strong = strongest_peaks(self.peaks, counts, self.top) & ~uncounted
        dropped = {
            "on a chromosome without reads": uncounted.sum(),
            f"outside the {self.top:,} regions with most reads": (~strong & ~uncounted).sum(),
        }
        ledger.count(f"Peaks of {owner}", len(counts), dropped, kept=strong.sum())
        merged = intervals.merge(self.windows[strong])
        kept = unblocked(merged, self.blocklist, f"Merged summits of {owner}", ledger)
        promoters = [self.tss_windows] if include_tss else []
        elements = intervals.merge(kept, *self.included, *promoters)
        limits = elements["chrom"].astype("str").map(self.lengths).to_numpy(float)
        elements["end"] = np.fmin(elements["end"], limits).astype(np.int64)
        return elements[elements["start"] < elements["end"]].reset_index(drop=True)
