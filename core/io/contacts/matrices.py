"""One chromosome's contacts as an upper-triangular sparse matrix: trimming, coarsening and balancing."""

import numpy as np
from scipy import sparse

_TOLERANCE = 1e-6
_MOST_ROUNDS = 500
_LEAST_WEIGHT = 0.01
_VANISHING_WEIGHT = 1e-60  # well short of overflow
_FEW_BINS_SHARE = 0.05
_SHORT_ROUNDS = 20


def bin_count(length: int, resolution: int) -> int:
    return -(-length // resolution)


def rows_of(matrix: sparse.csr_array) -> np.ndarray:
    """The row of each stored cell."""
    return np.repeat(np.arange(matrix.shape[0], dtype=matrix.indices.dtype), np.diff(matrix.indptr))


def from_cells(rows: np.ndarray, columns: np.ndarray, values: np.ndarray, bins: int) -> sparse.csr_array:
    """Repeated cells are summed."""
    places = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
    return sparse.csr_array((values, places), shape=(bins, bins), dtype=np.float64)


def near_diagonal(matrix: sparse.csr_array, reach: int | None) -> sparse.csr_array:
    """The cells at most `reach` bins from the diagonal; all of them for None."""
    if reach is None:
        return matrix
    near = matrix.indices - rows_of(matrix) <= min(reach, matrix.shape[0])
    if near.all():
        return matrix
    starts = np.append(0, np.cumsum(near))[matrix.indptr].astype(matrix.indptr.dtype)
    return sparse.csr_array((matrix.data[near], matrix.indices[near], starts), shape=matrix.shape)


def coarsened(matrix: sparse.csr_array, factor: int) -> sparse.csr_array:
    """Every `factor` bins summed into one."""
    if factor == 1:
        return matrix
    bins = bin_count(matrix.shape[0], factor)
    return from_cells(rows_of(matrix) // factor, matrix.indices // factor, matrix.data, bins)


def symmetric(matrix: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(matrix + sparse.triu(matrix, 1).T)


def divided(matrix: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    """Each cell over the weights of its two bins. Cells of a bin whose weight is NaN are left out."""
    values = np.nan_to_num(matrix.data / (weights[rows_of(matrix)] * weights[matrix.indices]), copy=False)
    result = sparse.csr_array((values, matrix.indices.copy(), matrix.indptr.copy()), shape=matrix.shape)
    result.eliminate_zeros()
    return result


def has_contacts(matrix: sparse.csr_array) -> np.ndarray:
    return (np.diff(matrix.indptr) > 0) | (np.bincount(matrix.indices, minlength=matrix.shape[0]) > 0)


def balancing_weights(counts: sparse.csr_array) -> np.ndarray:
    """Divisors that give all bins one sum and keep the total count; NaN for bins too sparse to balance."""
    full = symmetric(counts)
    kept = np.ones(full.shape[0], bool)
    while True:
        sums = full @ kept
        kept &= sums > 0
        if not kept.any():
            return np.full(len(kept), np.nan)
        weights = _even_out(full, kept, sums[kept].sum())
        if not (weak := weights < _LEAST_WEIGHT).any():
            return weights
        kept &= ~weak


def _even_out(full: sparse.csr_array, kept: np.ndarray, total: float) -> np.ndarray:
    """Weights after rounds of scaling. A bin that cannot be balanced ends with a weight near 0."""
    factors, rounds = kept.astype(np.float64), 0
    for _ in range(_MOST_ROUNDS):
        sums = np.where(kept, factors * (full @ factors), 1)
        weights = np.sqrt(sums[kept].sum() / total) / np.where(kept, factors, np.nan)
        errors, least = np.abs(sums - 1), weights[kept].min()
        hopeless = least < (_LEAST_WEIGHT if rounds >= _MOST_ROUNDS else _VANISHING_WEIGHT)
        if errors.max() < _TOLERANCE or hopeless:
            break
        factors /= np.sqrt(sums)
        rounds += 1
        # Most rounds are for the sake of a few sparse bins, so those take some on their own.
        lagging = np.flatnonzero(errors > max(errors.max() / 100, _TOLERANCE))
        if len(lagging) < _FEW_BINS_SHARE * kept.sum():
            rows = full[lagging]
            for _ in range(_SHORT_ROUNDS):
                factors[lagging] /= np.sqrt(factors[lagging] * (rows @ factors))
            rounds += _SHORT_ROUNDS
    return weights
