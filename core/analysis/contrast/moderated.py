"""The moderated t-test with a trend in the prior variance (Smyth 2004; Law et al. 2014).

Each row of log values gets a linear model. Its variance is then pulled towards that of the rows at the same level,
which is what lets two or three replicates find anything.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from cislink.core.analysis.enrichment import q_values

_TREND_KNOTS = 4
_ROWS_FOR_A_TREND = 30
_LEAST_VARIANCE = 1e-5  # of the median; a variance of 0 has no logarithm
_ROUNDING = 1e-20  # a variance this small is 0
_VALUES_A_BATCH = 2_000_000


@dataclass(frozen=True)
class Fit:
    """An entry a row. The effect is the model's last coefficient, and NaN where the row's values cannot give it."""

    effect: np.ndarray
    unit_variance: np.ndarray  # the effect's variance, if the residuals had a variance of 1
    squares: np.ndarray  # the residuals' sum of squares
    freedom: np.ndarray  # the residuals' degrees of freedom


def _least_squares(logs: np.ndarray, model: np.ndarray) -> tuple[np.ndarray, float, np.ndarray, int]:
    """The fields of a Fit, for rows with no missing value."""
    rank = np.linalg.matrix_rank(model) if len(model) else 0
    if rank == 0 or rank == np.linalg.matrix_rank(model[:, :-1]):  # the other columns explain the last one
        return np.full(len(logs), np.nan), np.nan, np.zeros(len(logs)), 0
    solver = np.linalg.pinv(model)
    coefficients = logs @ solver.T
    residuals = logs - coefficients @ model.T
    return coefficients[:, -1], solver[-1] @ solver[-1], np.einsum("ij,ij->i", residuals, residuals), len(model) - rank


def _rows_by_pattern(present: np.ndarray) -> list[np.ndarray]:
    """Rows that lack the same columns share one least-squares solution."""
    complete = present.all(axis=1)
    batches = np.array_split(np.flatnonzero(complete), 1 + present.size // _VALUES_A_BATCH)
    gappy = np.flatnonzero(~complete)
    if len(gappy):
        _, pattern = np.unique(np.packbits(present[gappy], axis=1), axis=0, return_inverse=True)
        batches += np.split(gappy[np.argsort(pattern, kind="stable")], np.cumsum(np.bincount(pattern))[:-1])
    return [rows for rows in batches if len(rows)]


def fit_rows(logs: np.ndarray, model: np.ndarray) -> Fit:
    """Fits each row of `logs` (rows by units) to `model` (units by terms), on the values that the row has."""
    present = ~np.isnan(logs)
    fit = Fit(*np.empty((4, len(logs))))
    for rows in _rows_by_pattern(present):
        units = present[rows[0]]
        solution = _least_squares(logs[rows][:, units].astype(float, copy=False), model[units])
        fit.effect[rows], fit.unit_variance[rows], fit.squares[rows], fit.freedom[rows] = solution
    return fit


def _trend_basis(level: np.ndarray, fitted_on: np.ndarray) -> np.ndarray:
    """A natural cubic spline with knots at even quantiles (Hastie, Tibshirani and Friedman 2009, equation 5.4).

    It is flat beyond the rows that it is fitted on.
    """
    knots = np.unique(np.quantile(level[fitted_on], np.linspace(0, 1, _TREND_KNOTS)))
    if fitted_on.sum() < _ROWS_FOR_A_TREND or len(knots) < 2:
        return np.ones((len(level), 1))
    level, cubics = level.clip(knots[0], knots[-1]), []
    for knot in knots[:-1]:
        beyond = np.maximum(level - knot, 0)  # no level lies beyond the last knot, so its own term is 0
        cubics.append(beyond * beyond * beyond / (knots[-1] - knot))
    return np.column_stack([np.ones(len(level)), level, *(cubic - cubics[-1] for cubic in cubics[:-1])])


def _inverse_trigamma(value: float) -> float:
    """By Newton's method on 1 / trigamma, which is nearly straight (Smyth 2004, appendix)."""
    root = 0.5 + 1 / value
    for _ in range(50):
        trigamma = special.polygamma(1, root)
        step = trigamma * (1 - trigamma / value) / special.polygamma(2, root)
        root += step
        if abs(step) < 1e-10 * root:
            break
    return float(root)


def _log_bias(freedom: np.ndarray | float) -> np.ndarray:
    """E[log s²] − log σ², for a variance on this many degrees of freedom."""
    return special.digamma(freedom / 2) - np.log(freedom / 2)


def variance_prior(
    variance: np.ndarray, freedom: np.ndarray, level: np.ndarray, fitted_on: np.ndarray
) -> tuple[np.ndarray, float]:
    """Each row's prior variance s₀², and the prior's degrees of freedom d₀, by moments (Smyth 2004, section 6.2).

    With e = log s² − bias(d): E[e] = log s₀² − bias(d₀), and var(e) = trigamma(d / 2) + trigamma(d₀ / 2).
    """
    if fitted_on.sum() < 2:
        return np.full(len(level), variance[fitted_on].item()), 0
    variance = variance[fitted_on]
    distinct, of_row, rows = np.unique(freedom[fitted_on], return_inverse=True, return_counts=True)
    least = _LEAST_VARIANCE * np.median(variance[variance > _ROUNDING])
    unbiased = np.log(np.maximum(variance, least)) - _log_bias(distinct)[of_row]
    basis = _trend_basis(level, fitted_on)
    coefficients, _, terms, _ = np.linalg.lstsq(basis[fitted_on], unbiased)
    trend = basis @ coefficients
    spread = np.sum((unbiased - trend[fitted_on]) ** 2) / (len(unbiased) - terms)
    excess = spread - np.average(special.polygamma(1, distinct / 2), weights=rows)
    if excess <= 0:  # the rows differ no more than chance would make them
        return np.exp(trend), np.inf
    prior_freedom = 2 * _inverse_trigamma(excess)
    return np.exp(trend + _log_bias(prior_freedom)), prior_freedom


def _moderated_variance(
    squares: np.ndarray, freedom: np.ndarray, level: np.ndarray, at_floor: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Each row's posterior variance (d₀ s₀² + d s²) / (d₀ + d), its d₀ + d degrees of freedom, and d₀.

    Values at a floor agree with each other for no good reason. So a row that has some teaches the prior nothing,
    loses a degree of freedom for each, and is never taken to be steadier than the trend's noisiest level.
    """
    variance = squares / freedom
    fitted_on = at_floor == 0
    if np.count_nonzero(variance[fitted_on] > _ROUNDING) < _ROWS_FOR_A_TREND:
        fitted_on = (variance > _ROUNDING) | fitted_on
    prior, prior_freedom = variance_prior(variance, freedom, level, fitted_on)
    posterior = prior if np.isinf(prior_freedom) else (prior_freedom * prior + squares) / (prior_freedom + freedom)
    posterior = np.where(at_floor > 0, np.maximum(posterior, prior.max()), posterior)
    total_freedom = np.clip(prior_freedom + np.maximum(freedom - at_floor, 0), 1, freedom.sum())
    return posterior, total_freedom, prior_freedom


def moderated_test(
    logs: np.ndarray, model: np.ndarray, at_floor: np.ndarray | None = None
) -> tuple[pd.DataFrame, float]:
    """A row's `level`, `log2_fold`, `t`, `p_value` and `q_value`; and the prior's degrees of freedom.

    `at_floor` counts each row's values that are only upper bounds. A row that has no residual to judge its noise by
    gets a fold change and no test.
    """
    fit, level = fit_rows(logs, model), np.nanmean(logs, axis=1, dtype=float)
    at_floor = np.zeros(len(logs)) if at_floor is None else at_floor
    t, p_value, q_value = np.full((3, len(logs)), np.nan)
    testable, prior_freedom = fit.freedom > 0, np.nan
    if (fit.squares[testable] > _ROUNDING * fit.freedom[testable]).any():
        variance, freedom, prior_freedom = _moderated_variance(
            fit.squares[testable], fit.freedom[testable], level[testable], at_floor[testable]
        )
        t[testable] = fit.effect[testable] / np.sqrt(variance * fit.unit_variance[testable])
        p_value[testable] = 2 * special.stdtr(freedom, -np.abs(t[testable]))
        q_value[testable] = q_values(p_value[testable])
    columns = {"level": level, "log2_fold": fit.effect, "t": t, "p_value": p_value, "q_value": q_value}
    return pd.DataFrame(columns), prior_freedom
