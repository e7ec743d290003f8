"""Precision-recall curves, their area and its bootstrap."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

RESAMPLES = 1_000
_CELLS_A_BATCH = 1_000_000


class Ranking:
    """Labelled pairs in falling order of score.

    An area takes `weights`, a row for each resample: how often each pair counts. Without a positive pair it is missing.
    """

    def __init__(self, labels: np.ndarray, scores: np.ndarray) -> None:
        self._order = np.argsort(-np.asarray(scores, float), kind="stable")
        ordered = np.asarray(scores, float)[self._order]
        self._labels = np.asarray(labels, bool)[self._order]
        self._last_of_tie = np.flatnonzero(np.r_[ordered[1:] != ordered[:-1], True][: len(ordered)])
        self.thresholds = ordered[self._last_of_tie]

    def curve(self) -> pd.DataFrame:
        """`threshold`, `precision`, `recall` and `pairs` of "score ≥ threshold", for each distinct score."""
        hits, taken = np.cumsum(self._labels)[self._last_of_tie], self._last_of_tie + 1
        recall = hits / (self._labels.sum() or np.nan)
        return pd.DataFrame({"threshold": self.thresholds, "precision": hits / taken, "recall": recall, "pairs": taken})

    def _steps(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each tie that holds a positive, and so adds area: its positives, and the pairs taken before and after."""
        positives = np.flatnonzero(self._labels)
        ties, first_positive = np.unique(np.searchsorted(self._last_of_tie, positives), return_index=True)
        taken = np.cumsum(np.take(weights, self._order, axis=1), axis=1, dtype=weights.dtype)
        gained = np.add.reduceat(weights[:, self._order[positives]], first_positive, axis=1).astype(float)
        before = np.where(ties > 0, taken[:, self._last_of_tie[ties - 1]], 0)
        return gained, before, taken[:, self._last_of_tie[ties]]

    def trapezoid_areas(self, weights: np.ndarray) -> np.ndarray:
        """As in the ENCODE CRISPR benchmark: Σ (R_i - R_i-1)(P_i + P_i-1) / 2 over all points but the lowest score's.

        No point is added at recall 0, and the pairs that share the lowest score (those not scored) add nothing.
        """
        if not self._labels.any():
            return np.full(len(weights), np.nan)
        gained, before, after = self._steps(weights)
        hits, is_inner = np.cumsum(gained, axis=1), (before > 0) & (after < weights.sum(axis=1, keepdims=True))
        with np.errstate(invalid="ignore", divide="ignore"):
            strips = gained * (hits / after + (hits - gained) / before) / 2
            return np.where(is_inner, strips, 0).sum(axis=1) / hits[:, -1]

    def average_precisions(self, weights: np.ndarray) -> np.ndarray:
        """Σ (R_i - R_i-1) P_i over all points, as scikit-learn has it. Guessing gives the share of positives."""
        if not self._labels.any():
            return np.full(len(weights), np.nan)
        gained, _, after = self._steps(weights)
        hits = np.cumsum(gained, axis=1)
        with np.errstate(invalid="ignore"):
            return (gained * hits / after.clip(1)).sum(axis=1) / hits[:, -1]


Area = Callable[[Ranking, np.ndarray], np.ndarray]


def auprc(labels: np.ndarray, scores: np.ndarray, area: Area = Ranking.trapezoid_areas) -> float:
    return float(area(Ranking(labels, scores), np.ones((1, len(labels)), np.int32))[0])


def precision_at(labels: np.ndarray, scores: np.ndarray, recall: float = 0.7) -> tuple[float, float]:
    """Precision and threshold at the highest score that reaches this recall; missing if only the lowest does."""
    curve = Ranking(labels, scores).curve().iloc[:-1]
    reached = curve[curve["recall"] >= recall]
    return (reached["precision"].iloc[0], reached["threshold"].iloc[0]) if len(reached) else (np.nan, np.nan)


def resampled_areas(
    labels: np.ndarray,
    scores: Mapping[str, np.ndarray],
    groups: np.ndarray | None = None,
    area: Area = Ranking.trapezoid_areas,
) -> pd.DataFrame:
    """Each predictor's area (a column) on the same seeded resamples (the rows): of pairs, or of whole groups."""
    unit_of_pair = np.arange(len(labels)) if groups is None else pd.factorize(groups)[0]
    units, rng = int(unit_of_pair.max(initial=0)) + 1, np.random.default_rng(0)
    rankings = {name: Ranking(labels, values) for name, values in scores.items()}
    batches = min(1 + RESAMPLES * len(labels) // _CELLS_A_BATCH, RESAMPLES)
    parts = []
    for batch in np.array_split(np.arange(RESAMPLES), batches):
        # Each resample's draws get numbers of their own, so that one count serves them all.
        drawn = rng.integers(units, size=(len(batch), units)) + units * np.arange(len(batch))[:, None]
        times_drawn = np.bincount(drawn.ravel(), minlength=drawn.size).astype(np.int32).reshape(drawn.shape)
        weights = times_drawn[:, unit_of_pair]
        parts.append(pd.DataFrame({name: area(ranking, weights) for name, ranking in rankings.items()}))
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
    excludes_zero = (lower > 0) | (upper < 0)
    return float(alphas[excludes_zero.argmax()]) if excludes_zero.any() else 1.0
