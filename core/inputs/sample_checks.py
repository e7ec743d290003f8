"""Signs that a panel's sample is not what it should be: shallow, cut off, or a copy of another."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from cislink.core.chromosomes import alias_key
from cislink.core.errors import InputError, listed
from cislink.core.ledger import Ledger

SHALLOW_READS = 0.1  # of the median sample's
_SHALLOW_COVER = 0.3
FEWEST_SAMPLES = 4
_MAJOR_CHROMOSOME = 0.01  # of the elements; scaffolds may well have no peak
_SAMPLED_ROWS, _FEWEST_ROWS = 10_000, 5
_SAME, _ALIKE = 1e-4, 0.1  # of the usual squared distance
_LARGEST_REPLICATE_SHARE = 0.25


def note_shallow(amounts: pd.Series, what: str, least_share: float, ledger: Ledger) -> None:
    """`amounts` has each sample's number of `what`."""
    usual = amounts.median()
    shallow = amounts[amounts < least_share * usual]
    if len(amounts) >= FEWEST_SAMPLES and len(shallow):
        totals = listed(f"{name} has {amount:,.0f}" for name, amount in shallow.items())
        ledger.notice(
            f"Very shallow: {totals} {what}, where the median sample has {usual:,.0f}. "
            "What a shallow sample misses counts as closed or silent, so consider leaving it out."
        )


def require_all_chromosomes(elements: pd.DataFrame, scores: sparse.csc_array, names: list[str]) -> None:
    """A peak file that was cut off at a line's end looks whole, but its last chromosomes are empty."""
    codes, chromosomes = pd.factorize(elements["chrom"])
    columns = np.split(scores.indices, scores.indptr[1:-1])
    covered = np.array([np.bincount(codes[rows], minlength=len(chromosomes)) for rows in columns])
    expected = np.median(covered / np.maximum(covered.sum(axis=1, keepdims=True), 1), axis=0)
    major = (expected >= _MAJOR_CHROMOSOME) & (expected * covered.sum(axis=1, keepdims=True) >= 20)
    major &= [alias_key(chrom) != "y" for chrom in chromosomes]
    for name, bare in zip(names, major & (covered == 0), strict=True):
        if bare.any():
            raise InputError(
                f"{name} has no accessibility on {listed(chromosomes[bare])}, though the other samples have, and "
                "missing data cannot count as closed. Check that its file is not cut off, or filter all samples alike."
            )


def note_thin_samples(samples: pd.DataFrame, scores: sparse.csc_array, expression: np.ndarray, ledger: Ledger) -> None:
    """`scores` has a column for each sample, and `expression` for each tested one."""
    names, tested = samples["sample"], samples["tested"].to_numpy()
    note_shallow(pd.Series(np.diff(scores.indptr), names), "elements with any signal", _SHALLOW_COVER, ledger)
    note_shallow(pd.Series((expression > 0).sum(axis=0), names[tested]), "expressed genes", _SHALLOW_COVER, ledger)


def _distances(levels: np.ndarray) -> np.ndarray:
    """From rows by samples: every two samples' mean squared difference in log level, over that of the median two."""
    shares = levels / np.maximum(levels.mean(axis=0), 1e-12)
    logs = np.log1p(shares)
    logs -= logs.mean(axis=1, keepdims=True)
    products = logs.T @ logs
    squares = np.diag(products)[:, None] + np.diag(products) - 2 * products
    return squares / (np.median(squares[np.triu_indices(len(squares), 1)]) or 1)


def _clusters(are_close: np.ndarray) -> np.ndarray:
    """Each sample's cluster, as a number."""
    return connected_components(sparse.csr_array(are_close), directed=False)[1]


def require_independent(
    samples: pd.DataFrame, scores: sparse.csc_array, expression: np.ndarray, declared: set[str]
) -> None:
    """Copies and replicates would each count in a test, and make chance look certain.

    Samples that a sheet has `declared` may be as alike as replicates, though not the same.
    """
    tested = samples["tested"].to_numpy()
    measured = expression[~np.isnan(expression).any(axis=1)]
    if tested.sum() < FEWEST_SAMPLES or min(len(measured), scores.shape[0]) < _FEWEST_ROWS:
        return
    names = samples["sample"][tested]
    elements = scores[:: 1 + scores.shape[0] // _SAMPLED_ROWS][:, tested].toarray()
    genes = np.expm1(measured[:: 1 + len(measured) // _SAMPLED_ROWS])
    apart = (_distances(elements) + _distances(genes)) / 2
    clusters = _clusters(apart < _SAME)
    if len(set(clusters)) == len(names):
        undeclared = ~names.isin(declared).to_numpy()
        clusters = _clusters((apart < _ALIKE) & (undeclared[:, None] | undeclared))
        sizes = np.bincount(clusters)
        # Replicates make many small clusters. A few close relatives, or two conditions, do not.
        if sizes.max() > _LARGEST_REPLICATE_SHARE * len(names) or 2 * sizes[sizes > 1].sum() < len(names):
            return
    repeated = [" = ".join(group) for _, group in names.groupby(clusters) if len(group) > 1]
    if repeated:
        raise InputError(
            f"These samples are copies or replicates, nearly the same in both assays: {listed(repeated, 4)}. Each "
            "would count in the tests across samples. Keep one of each; or give a sample sheet with the columns "
            "'sample' and 'replicate', which pools them."
        )
