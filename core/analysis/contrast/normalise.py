"""Counts, signals and logs, each brought to log2 values that can be compared between units."""

import math
from dataclasses import dataclass

import numpy as np

PRIOR_COUNT = 2
_RATIO_TRIM, _LEVEL_TRIM = 0.3, 0.05
_FAINT = 0.1  # of the median signal; ratios between fainter signals are mostly noise
_WEAKEST_CALLS = 0.01  # the quantile of a unit's signals that stands for its limit of detection
_LARGE_GROUP, _MOST_OF_A_GROUP = 10, 0.7


@dataclass(frozen=True)
class Normalised:
    kept: np.ndarray  # for each row given, whether it has enough signal to compare
    logs: np.ndarray  # kept rows by units; NaN where missing
    totals: np.ndarray  # of each unit; for counts, its library size
    factors: np.ndarray  # TMM's correction to each total
    at_floor: np.ndarray | None = None  # for each kept row, how many of its values say only "this or less"


def _untrimmed(values: np.ndarray, trim: float) -> np.ndarray:
    """Which values are left when this share is cut from each end. Ties go or stay together, by their mean rank."""
    ordered, cut = np.sort(values), math.floor(len(values) * trim)
    low, high = ordered[cut], ordered[-1 - cut]

    def mean_rank(value: float) -> float:
        return (np.searchsorted(ordered, value) + 1 + np.searchsorted(ordered, value, side="right")) / 2

    above = values >= low if mean_rank(low) >= cut + 1 else values > low
    below = values <= high if mean_rank(high) <= len(values) - cut else values < high
    return above & below


def _trimmed_log_ratio(
    unit: np.ndarray, total: float, reference: np.ndarray, reference_total: float, are_counts: bool
) -> float:
    """The trimmed mean of M, the log ratio of shares. Counts are weighted by the inverse of M's binomial variance."""
    in_both = (unit > 0) & (reference > 0)
    if not in_both.any():
        return 0
    unit, reference = unit[in_both].astype(float), reference[in_both].astype(float)
    share, reference_share = unit / total, reference / reference_total
    ratio = np.log2(share / reference_share)
    if np.ptp(ratio) < 1e-6:
        return ratio[0]
    level = (np.log2(share) + np.log2(reference_share)) / 2
    typical = _untrimmed(ratio, _RATIO_TRIM) & _untrimmed(level, _LEVEL_TRIM)
    if not typical.any():
        return 0
    if not are_counts:
        return ratio[typical].mean()
    variance = 1 / unit[typical] - 1 / total + 1 / reference[typical] - 1 / reference_total
    return np.average(ratio[typical], weights=1 / variance)


def tmm_factors(values: np.ndarray, totals: np.ndarray, are_counts: bool) -> np.ndarray:
    """The trimmed mean of M-values (Robinson and Oshlack 2010), with a geometric mean of 1.

    The reference is the unit whose upper quartile, as a share of its total, is nearest to the mean of them all.
    """
    quartiles = np.array([np.nanquantile(unit, 0.75) for unit in values.T]) / totals
    if np.median(quartiles) > 0:
        reference = np.abs(quartiles - quartiles.mean()).argmin()
    else:
        reference = np.argmax([np.count_nonzero(unit > 0) for unit in values.T])
    ratios = np.array(
        [
            _trimmed_log_ratio(unit, total, values[:, reference], totals[reference], are_counts)
            for unit, total in zip(values.T, totals, strict=True)
        ]
    )
    return np.exp2(ratios - ratios.mean())


def _totals(values: np.ndarray) -> np.ndarray:
    """A unit with nothing in the kept rows has no shares, and its total of 1 only keeps them at 0."""
    totals = np.array([np.nansum(unit, dtype=float) for unit in values.T])
    return np.where(totals > 0, totals, 1)


def _rows(values: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """A copy in which each unit's values lie together."""
    return values.T.compress(kept, axis=1).T


def units_needed(smaller_side: int, scale: str) -> int:
    """In how many units a row must have signal: in as many as the smaller side has, so that the filter is blind to
    the sides. Most of them will do where that side is large, or where peak calling loses some."""
    certain = 2 if scale == "peaks" else _LARGE_GROUP
    return min(smaller_side, math.ceil(certain + _MOST_OF_A_GROUP * (smaller_side - certain)))


def _from_counts(counts: np.ndarray, needed: int) -> Normalised:
    """log2 counts per million, of the rows that reach 1. The prior count is shared out in proportion to depth."""
    kept = (counts >= _totals(counts) / 1e6).sum(axis=1) >= needed
    counts = _rows(counts, kept)
    totals = _totals(counts)
    factors = tmm_factors(counts, totals, are_counts=True) if kept.any() else np.ones(len(totals))
    depths = totals * factors
    priors = PRIOR_COUNT * depths / depths.mean()
    return Normalised(kept, np.log2((counts + priors) * (1e6 / (depths + 2 * priors))), totals, factors)


def _from_signals(signals: np.ndarray, needed: int) -> Normalised:
    """A signal of 0 says only that it was below what that unit could detect. So all units are raised to one floor,
    the highest of their limits, or a deeper sample would seem to open every weak element."""
    totals = _totals(signals)
    factors = tmm_factors(signals, totals, are_counts=False)
    depths = totals * factors / totals.mean()
    limits, medians = [], []
    for unit, depth in zip(signals.T, depths, strict=True):
        weakest, median = np.quantile(unit[unit > 0], [_WEAKEST_CALLS, 0.5]) / depth
        medians.append(median)
        if (unit == 0).any():
            limits.append(weakest)
    floor = max([_FAINT * np.median(medians), *limits])
    kept = (signals > floor * depths).sum(axis=1) >= needed
    scaled = _rows(signals, kept) / depths.astype(signals.dtype)
    at_floor = (scaled <= floor).sum(axis=1)
    return Normalised(kept, np.log2(np.maximum(scaled, floor, out=scaled), out=scaled), totals, factors, at_floor)


def _from_logs(logs: np.ndarray, needed: int) -> Normalised:
    """Each unit is only shifted. The matrix's lowest value stands for no signal, as 0 does in log2(x + 1)."""
    lowest = np.nanmin(logs)
    kept = (logs > lowest).sum(axis=1) >= needed
    logs = _rows(logs, kept)
    linear = np.where(logs == lowest, 0, np.exp2(logs))
    totals = _totals(linear)
    factors = tmm_factors(linear, totals, are_counts=False) if kept.any() else np.ones(len(totals))
    shifts = np.log2(totals * factors)
    return Normalised(kept, logs - (shifts - shifts.mean()), totals, factors, (logs == lowest).sum(axis=1))


def normalise(values: np.ndarray, scale: str, smaller_side: int) -> Normalised:
    """`values` are rows by units, on the scale "counts", "peaks", "linear" or "log2". Every unit has some signal."""
    needed = units_needed(smaller_side, scale)
    if scale == "counts":
        return _from_counts(values, needed)
    if scale == "log2":
        return _from_logs(values, needed)
    return _from_signals(values, needed)
