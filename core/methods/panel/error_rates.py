"""Error rates as step curves over the p-value, so that any pair's rate can be looked up later."""

from dataclasses import dataclass

import numpy as np

_CHUNK = 1_000_000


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


def _step_up(real: np.ndarray, null: np.ndarray | None, scale: float) -> Curve:
    """Expected false pairs over real pairs, each at its lowest over all weaker cuts. It works from the weak end."""
    steps, lowest = [], np.inf
    for stop in range(len(real), 0, -_CHUNK):
        start = max(stop - _CHUNK, 0)
        p = real[start:stop]
        false = p * len(real) if null is None else 1 + scale * _at_most(null, p)
        rates = np.minimum(false / np.arange(start + 1, stop + 1), 1)[::-1]
        floor = np.minimum.accumulate(np.r_[lowest, rates])
        falls = np.flatnonzero(floor[1:] < floor[:-1])
        steps.append((p[::-1][falls], rates[falls]))
        lowest = floor[-1]
    return Curve(*(np.concatenate(part)[::-1] for part in zip(*steps, strict=True))) if steps else NO_CURVE


def _at_most(null: np.ndarray, p: np.ndarray) -> np.ndarray:
    low, high = np.searchsorted(null, p[[0, -1]], side="right")
    return low + np.searchsorted(null[low:high], p, side="right")


def benjamini_hochberg(real: np.ndarray) -> Curve:
    """From all the sorted p-values of one family of tests."""
    return _step_up(real, None, 1)


def empirical_fdr(real: np.ndarray, null: np.ndarray, draws: float) -> Curve:
    """From sorted p-values, with `draws` null pairs for each real one."""
    return _step_up(real, null, 1 / draws)


def tail_counts(sorted_p: np.ndarray, cuts: np.ndarray | float) -> np.ndarray:
    """How many p-values are at most each cut."""
    return np.searchsorted(sorted_p, cuts * (1 + 1e-12), side="right")
