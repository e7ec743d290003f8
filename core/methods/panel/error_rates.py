"""Error rates as step curves over the p-value, so that any pair's rate can be looked up later."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

EITHER_WAY = 0.5  # a pair's smaller p is at most this, so the null needs no weaker ones
_CHUNK = 32_768


@dataclass(frozen=True)
class Curve:
    """`rate[i]` holds for p-values above `p[i - 1]`, up to `p[i]`. An empty curve knows no rate."""

    p: np.ndarray
    rate: np.ndarray

    def at(self, p: np.ndarray) -> np.ndarray:
        if not len(self.p):
            return np.full(np.shape(p), np.nan)
        # A recomputed p-value may differ in its last bits on another machine, and must keep its step.
        return self.rate[np.minimum(np.searchsorted(self.p, p * (1 - 1e-12)), len(self.p) - 1)]

    def weakest_within(self, rate: float) -> float:
        """The largest p-value whose rate is at most `rate`; 0 if none is."""
        steps = np.searchsorted(self.rate, rate, side="right")
        return float(self.p[steps - 1]) if steps else 0.0

    def sparse(self, most: int) -> np.ndarray:
        """The p-values of at most about `most` of the steps."""
        return self.p[:: len(self.p) // most + 1]


NO_CURVE = Curve(np.empty(0), np.empty(0))


@dataclass(frozen=True)
class PValues:
    """Some of one family's p-values, in any order: listed one by one, or counted on a grid that all parts share."""

    tests: int  # including any that lean the other way, and so are left out
    listed: np.ndarray
    grid: np.ndarray
    counts: np.ndarray


@dataclass(frozen=True)
class Tally:
    """One family's p-values, ascending."""

    p: np.ndarray
    tests: int
    before: np.ndarray | None = None  # how many tests precede each place, and the end; None if each p is one test

    def up_to(self, cut: float) -> "Tally":
        return Tally(self.p[: self._places(np.array(cut))], self.tests, self.before)

    def passing(self, places: np.ndarray) -> np.ndarray:
        return places if self.before is None else self.before[places]

    def at_most(self, cuts: np.ndarray) -> np.ndarray:
        """How many p-values are at most each cut."""
        return self.passing(self._places(cuts))

    def _places(self, cuts: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.p, cuts * (1 + 1e-12), side="right")


def merged(parts: list[PValues]) -> Tally:
    """The listed p-values, each one test, with the grid's put among them, each as many tests as were counted."""
    tests = sum(part.tests for part in parts)
    counts = np.sum([part.counts for part in parts], axis=0)
    used = np.flatnonzero(counts)
    on_grid = parts[0].grid[used] if len(used) else np.empty(0)
    p = np.concatenate([on_grid, *(part.listed for part in parts)])
    p.sort()
    if not len(used):
        return Tally(p, tests)
    weights = np.ones(len(p) + 1, np.int32)
    weights[0] = 0
    np.add.at(weights, np.searchsorted(p, on_grid) + 1, counts[used] - 1)
    return Tally(p, tests, np.cumsum(weights, out=weights))


def _step_up(real: Tally, expected_false: Callable[[np.ndarray], np.ndarray]) -> Curve:
    """Expected false pairs over real pairs, each at its lowest over all weaker cuts. It works from the weak end."""
    steps, lowest = [(np.empty(0), np.empty(0))], np.inf
    for stop in range(len(real.p), 0, -_CHUNK):
        start = max(stop - _CHUNK, 0)
        p = real.p[start:stop]
        rates = expected_false(p) / real.passing(np.arange(start + 1, stop + 1))
        if min(rates.min(), 1) < lowest:
            rates = np.minimum(rates, 1)[::-1]
            floor = np.minimum.accumulate(np.r_[lowest, rates])
            falls = np.flatnonzero(floor[1:] < floor[:-1])
            steps.append((p[::-1][falls], rates[falls]))
            lowest = floor[-1]
    return Curve(*(np.concatenate(part)[::-1] for part in zip(*steps, strict=True)))


def benjamini_hochberg(real: Tally | np.ndarray) -> Curve:
    """From all m p-values of one family of tests, tallied or sorted: q(i) = min over j ≥ i of m p(j) / j.

    Benjamini and Hochberg 1995.
    """
    tally = real if isinstance(real, Tally) else Tally(real, len(real))
    return _step_up(tally, lambda p: p * tally.tests)


def empirical_fdr(real: Tally, null: Tally) -> Curve:
    """FDR(p) = (1 + decoy pairs at most p, scaled to as many tests as the real ones) / real pairs at most p.

    The 1 keeps the rate of a few strong pairs from being 0.
    """
    if not null.tests:
        return NO_CURVE
    scale = 1 / (null.tests / real.tests)

    def expected_false(p: np.ndarray) -> np.ndarray:
        low, high = np.searchsorted(null.p, p[[0, -1]], side="right")  # a short stretch stays in the cache
        return 1 + scale * null.passing(low + np.searchsorted(null.p[low:high], p, side="right"))

    curve = _step_up(real.up_to(EITHER_WAY), expected_false)
    return Curve(np.r_[curve.p, 1], np.r_[curve.rate, 1])


@dataclass(frozen=True)
class Rates:
    """For each measure, a curve for each family of tests. Families count through effects, then distance bands."""

    curves: dict[str, list[Curve]]

    def at(self, p: np.ndarray, family: np.ndarray) -> dict[str, np.ndarray]:
        rates = {measure: np.empty(len(p)) for measure in self.curves}
        for number in np.unique(family):
            rows = family == number
            for measure, curves in self.curves.items():
                rates[measure][rows] = curves[number].at(p[rows])
        return rates

    def as_table(self) -> pd.DataFrame:
        """The curves end to end. `curve` counts through measures, then families."""
        ordered = [curve for curves in self.curves.values() for curve in curves]
        return pd.DataFrame(
            {
                "curve": np.repeat(np.arange(len(ordered), dtype=np.int8), [len(curve.p) for curve in ordered]),
                "p": np.concatenate([curve.p for curve in ordered]),
                "rate": np.concatenate([curve.rate for curve in ordered]),
            }
        )

    @classmethod
    def from_table(cls, table: pd.DataFrame, measures: list[str], families: int) -> "Rates":
        cuts = np.searchsorted(table["curve"].to_numpy(), np.arange(1, len(measures) * families, dtype=np.int8))
        curves = map(Curve, np.split(table["p"].to_numpy(), cuts), np.split(table["rate"].to_numpy(), cuts))
        return cls({measure: list(islice(curves, families)) for measure in measures})
