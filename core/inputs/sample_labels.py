"""Whether each sample's accessibility and expression are of the same cells, as their labels say."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import gammaln, ndtri_exp

from cislink.core import intervals
from cislink.core.errors import InputError, listed
from cislink.core.inputs.sample_checks import FEWEST_SAMPLES
from cislink.core.ledger import Ledger

_MARKER_GENES, _FEWEST_MARKERS = 3_000, 200
_REACH, _HALF_WEIGHT = 100_000, 20_000
_FALSE_ALARM = 0.01  # the chance of any, in a study whose labels are right but do not show it
_MAD_TO_SD = 1.4826


def _standardised(values: np.ndarray) -> np.ndarray:
    """Each gene over the samples, and then each sample over the genes."""
    for axis in (1, 0):
        values = values - values.mean(axis=axis, keepdims=True)
        values /= np.maximum(values.std(axis=axis, keepdims=True), 1e-9)
    return values


def assay_agreement(
    elements: pd.DataFrame, scores: sparse.csc_array, genes: pd.DataFrame, expression: np.ndarray
) -> np.ndarray | None:
    """Accessibility's samples by expression's: how well they agree at the most variable genes, in standard errors.

    None where too few genes vary and have elements near them.
    """
    spread = np.nan_to_num(expression.std(axis=1)) * genes["chrom"].isin(intervals.chromosomes_of(elements)).to_numpy()
    markers = np.argsort(-spread, kind="stable")[: min(_MARKER_GENES, np.count_nonzero(spread))]
    element, marker = intervals.overlaps(elements, intervals.around(genes.iloc[markers], "tss", _REACH, _REACH))
    (near, column), (flanked, row) = (np.unique(rows, return_inverse=True) for rows in (element, marker))
    if len(flanked) < _FEWEST_MARKERS:
        return None
    levels = scores[near].astype(np.float32).toarray()
    levels = np.log1p(levels / np.maximum(levels.mean(axis=0), 1e-9))
    levels -= levels.mean(axis=1, keepdims=True)
    levels -= levels.mean(axis=0)
    distance = np.abs(elements["start"].to_numpy()[element] - genes["tss"].to_numpy()[markers[marker]])
    around_genes = sparse.csr_array((1 / (1 + distance / _HALF_WEIGHT), (row, column))) @ levels
    return _standardised(around_genes).T @ _standardised(expression[markers[flanked]]) / np.sqrt(len(flanked))


def mislabelled(agreement: np.ndarray) -> list[list[int]]:
    """Cycles of samples, in each of which one's accessibility clearly fits the next one's expression. Two are a swap.

    A cycle's gain is its k new fits less its k own. With right labels its mean is at most 0, and it has the noise
    of 2k fits. It must pass what the best of all n! / (k (n - k)!) such cycles could reach by chance.
    """
    from scipy.optimize import linear_sum_assignment  # slow to import, and the dashboard never needs it

    count = len(agreement)
    _, partner = linear_sum_assignment(agreement, maximize=True)
    # Like samples fit each other both ways, so only what differs between the two ways is noise.
    relabelled = agreement[:, partner]
    asymmetry = np.abs(relabelled - relabelled.T)[np.triu_indices(count, 1)]
    noise = max(_MAD_TO_SD * np.median(asymmetry) / np.sqrt(2), 1)
    gains = np.diag(relabelled) - np.diag(agreement)
    clear = []
    for cycle in _cycles(partner):
        size = len(cycle)
        log_rivals = gammaln(count + 1) - gammaln(count - size + 1) - np.log(size)
        least = -ndtri_exp(np.log(_FALSE_ALARM) - log_rivals)
        if gains[cycle].sum() > least * noise * np.sqrt(2 * size):
            clear.append(cycle)
    return clear


def _cycles(partner: np.ndarray) -> list[list[int]]:
    cycles, unseen = [], set(np.flatnonzero(partner != np.arange(len(partner))).tolist())
    while unseen:
        cycle = [min(unseen)]
        while partner[cycle[-1]] != cycle[0]:
            cycle.append(int(partner[cycle[-1]]))
        cycles.append(cycle)
        unseen -= set(cycle)
    return cycles


def check_labels(
    elements: pd.DataFrame,
    samples: pd.DataFrame,
    scores: sparse.csc_array,
    genes: pd.DataFrame,
    expression: np.ndarray,
    ledger: Ledger,
) -> None:
    """A swap is pointed out, and more stops the run. `expression` has a column for each tested sample."""
    tested = samples["tested"].to_numpy()
    if tested.sum() < FEWEST_SAMPLES:
        return
    agreement = assay_agreement(elements, scores if tested.all() else scores[:, tested], genes, expression)
    if agreement is None:
        return
    names = samples["sample"].to_numpy()[tested]
    cycles = [names[cycle].tolist() for cycle in mislabelled(agreement)]
    fits = [f"{one} fits {other}" for cycle in cycles for one, other in zip(cycle, [*cycle[1:], cycle[0]], strict=True)]
    if any(len(cycle) > 2 for cycle in cycles) or 2 * len(fits) > len(names):
        raise InputError(
            f"The labels of {len(fits)} of {len(names)} samples are shifted or mixed up: the accessibility of each "
            f"fits another's expression, and not its own ({listed(fits, 4)}). Check the sample names in both assays: "
            "a header may be one column off."
        )
    for one, other in cycles:
        ledger.notice(
            f"The labels of {one} and {other} may be swapped: the accessibility of each fits the other's "
            "expression better than its own. Check their names in both assays."
        )
