"""Precision-recall curves, their area and its bootstrap, as the ENCODE CRISPR benchmark defines them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

RESAMPLES = 1_000
_CELLS_A_BATCH = 1_000_000


class Ranking:
    """Labelled pairs in falling order of score. Weights say how often each pair counts, as in a resample."""

    def __init__(self, labels: np.ndarray, scores: np.ndarray) -> None:
        self._order = np.argsort(-np.asarray(scores, float), kind="stable")
        ordered = np.asarray(scores, float)[self._order]
        self._labels = np.asarray(labels, bool)[self._order]
        self._last = np.flatnonzero(np.r_[ordered[1:] != ordered[:-1], True][: len(ordered)])  # of each tie
        self.thresholds = ordered[self._last]

    def curve(self) -> pd.DataFrame:
        """`threshold`, `precision`, `recall` and `pairs` of "score ≥ threshold", for each distinct score."""
        hits, taken = np.cumsum(self._labels)[self._last], self._last + 1
        recall = hits / (self._labels.sum() or np.nan)
        return pd.DataFrame({"threshold": self.thresholds, "precision": hits / taken, "recall": recall, "pairs": taken})

    def areas(self, weights: np.ndarray) -> np.ndarray:
        """The area for each row of weights: trapezoids between all points but the lowest score's.

        No point is added at recall 0, and the pairs that share the lowest score (those that a method did not
        score) add nothing. So this is not average precision. Without a positive pair, it is missing.
        """
        positives = np.flatnonzero(self._labels)
        if not len(positives):
            return np.full(len(weights), np.nan)
        # Only a tie that holds a positive adds area, so the curve is read just before and after those.
        ties, opens = np.unique(np.searchsorted(self._last, positives), return_index=True)
        taken = np.cumsum(np.take(weights, self._order, axis=1), axis=1, dtype=weights.dtype)
        after = taken[:, self._last[ties]]
        before = np.where(ties > 0, taken[:, self._last[ties - 1]], 0)
        gained = np.add.reduceat(weights[:, self._order[positives]], opens, axis=1).astype(float)
        hits = np.cumsum(gained, axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            strips = gained * (hits / after + (hits - gained) / before) / 2
            return np.where((before > 0) & (after < taken[:, -1:]), strips, 0).sum(axis=1) / hits[:, -1]


def auprc(labels: np.ndarray, scores: np.ndarray) -> float:
    return float(Ranking(labels, scores).areas(np.ones((1, len(labels)), np.int32))[0])


def precision_at(labels: np.ndarray, scores: np.ndarray, recall: float = 0.7) -> tuple[float, float]:
    """Precision and threshold at the highest score that reaches this recall; missing if only the lowest does."""
    curve = Ranking(labels, scores).curve().iloc[:-1]
    reached = curve[curve["recall"] >= recall]
    return (reached["precision"].iloc[0], reached["threshold"].iloc[0]) if len(reached) else (np.nan, np.nan)


def resampled_areas(
    labels: np.ndarray, scores: Mapping[str, np.ndarray], groups: np.ndarray | None = None, resamples: int = RESAMPLES
) -> pd.DataFrame:
    """Each predictor's area (a column) on the same seeded resamples (the rows): of pairs, or of whole groups."""
    units = np.arange(len(labels)) if groups is None else pd.factorize(groups)[0]
    count, rng = int(units.max(initial=0)) + 1, np.random.default_rng(0)
    rankings = {name: Ranking(labels, each) for name, each in scores.items()}
    parts = []
    for rows in np.array_split(np.arange(resamples), min(1 + resamples * len(units) // _CELLS_A_BATCH, resamples)):
        drawn = rng.integers(count, size=(len(rows), count)) + count * np.arange(len(rows))[:, None]
        weights = np.bincount(drawn.ravel(), minlength=drawn.size).astype(np.int32).reshape(drawn.shape)[:, units]
        parts.append(pd.DataFrame({name: ranking.areas(weights) for name, ranking in rankings.items()}))
    return pd.concat(parts, ignore_index=True)


def interval(resampled: np.ndarray) -> tuple[float, float]:
    """The 95% percentile interval, from the order statistics (R + 1) × 0.025 and (R + 1) × 0.975."""
    values = np.asarray(resampled)[~np.isnan(resampled)]
    lower, upper = np.quantile(values, [0.025, 0.975], method="weibull") if len(values) else (np.nan, np.nan)
    return float(lower), float(upper)


def difference_p(differences: np.ndarray) -> float:
    """The smallest α, in steps of 1/R, whose 1 - α interval of the paired differences leaves out 0."""
    values = np.asarray(differences)[~np.isnan(differences)]
    if not len(values):
        return np.nan
    alphas = np.arange(1, len(values) + 1) / len(values)
    lower, upper = (np.quantile(values, side, method="weibull") for side in (alphas / 2, 1 - alphas / 2))
    apart = (lower > 0) | (upper < 0)
    return float(alphas[apart.argmax()]) if apart.any() else 1.0
