"""Signs that a panel's sample is not what it should be. Each becomes a notice; nothing is changed or left out."""

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core import intervals
from cislink.core.errors import listed
from cislink.core.ledger import Ledger

SHALLOW_READS = 0.1  # of the median sample's
_SHALLOW_COVER = 0.3
_FEWEST_SAMPLES = 4
_MAJOR_CHROMOSOME = 0.01  # of the elements; chrY and scaffolds may well have no peak
_MARKER_GENES, _FEWEST_MARKERS = 3_000, 200
_REACH, _HALF_WEIGHT = 100_000, 20_000
_LEAST_FIT, _LEAST_GAIN = 2.5, 2.0  # in standard errors
_USUAL_SHARE = 0.6


def note_shallow(amounts: pd.Series, what: str, least_share: float, ledger: Ledger) -> None:
    """`amounts` has each sample's number of `what`."""
    usual = amounts.median()
    shallow = amounts[amounts < least_share * usual]
    if len(amounts) >= _FEWEST_SAMPLES and len(shallow):
        found = listed(f"{name} has {amount:,.0f}" for name, amount in shallow.items())
        ledger.notice(
            f"Very shallow: {found} {what}, where the median sample has {usual:,.0f}. "
            "What a shallow sample misses counts as closed or silent, so consider leaving it out."
        )


def _note_bare_chromosomes(elements: pd.DataFrame, scores: sparse.csc_array, names: list[str], ledger: Ledger) -> None:
    """A peak file that was cut off at a line's end looks whole, but its last chromosomes are empty."""
    codes, chromosomes = pd.factorize(elements["chrom"])
    columns = np.split(scores.indices, scores.indptr[1:-1])
    covered = np.array([np.bincount(codes[rows], minlength=len(chromosomes)) for rows in columns])
    expected = np.median(covered / np.maximum(covered.sum(axis=1, keepdims=True), 1), axis=0)
    major = (expected >= _MAJOR_CHROMOSOME) & (expected * covered.sum(axis=1, keepdims=True) >= 20)
    for name, bare in zip(names, major & (covered == 0), strict=True):
        if bare.any():
            ledger.notice(
                f"{name} has no accessibility on {listed(chromosomes[bare])}, so all its elements there count as "
                "closed. Check that its file is not cut off."
            )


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


def swapped_pairs(agreement: np.ndarray) -> list[tuple[int, int]]:
    """The pairs of samples that each clearly fit the other's expression, and better than their own."""
    own = np.diag(agreement)
    gain = (agreement + agreement.T - own[:, None] - own) / 2
    weaker = np.minimum(agreement, agreement.T)
    # Impure tumours fit their own expression poorly and each other's a little, so the new fit must be a usual one.
    gain[(weaker < max(_LEAST_FIT, _USUAL_SHARE * np.median(own))) | (weaker <= np.maximum.outer(own, own))] = 0
    partner = gain.argmax(axis=1).tolist()
    return [
        (one, other)
        for one, other in enumerate(partner)
        if one < other and partner[other] == one and gain[one, other] > _LEAST_GAIN
    ]


def note_odd_samples(
    elements: pd.DataFrame,
    samples: pd.DataFrame,
    scores: sparse.csc_array,
    genes: pd.DataFrame,
    expression: np.ndarray,
    ledger: Ledger,
) -> None:
    """`scores` has a column for each sample, and `expression` for each tested one."""
    names, tested = samples["sample"], samples["tested"].to_numpy()
    note_shallow(pd.Series(np.diff(scores.indptr), names), "elements with any signal", _SHALLOW_COVER, ledger)
    _note_bare_chromosomes(elements, scores, list(names), ledger)
    if tested.sum() < _FEWEST_SAMPLES:
        return
    note_shallow(pd.Series((expression > 0).sum(axis=0), names[tested]), "expressed genes", _SHALLOW_COVER, ledger)
    agreement = assay_agreement(elements, scores if tested.all() else scores[:, tested], genes, expression)
    for pair in [] if agreement is None else swapped_pairs(agreement):
        one, other = names[tested].iloc[list(pair)]
        ledger.notice(
            f"The labels of {one} and {other} may be swapped: the accessibility of each fits the other's "
            "expression better than its own. Check their names in both assays."
        )
