"""Arrowhead's transform of one window, and the statistics of every candidate domain in it.

From Rao et al. 2014, for a normalised map M:

    A(i, i + d) = (M(i, i - d) - M(i, i + d)) / (M(i, i - d) + M(i, i + d))

A domain from a to b makes A negative in an upper triangle and positive in a lower one. Its corner score is
(lower - upper mean) + (lower - upper mean sign) - (sum of the variances), each term over its maximum in the window.
"""

import functools
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from cislink.core.io.contacts.matrices import rows_of

GAP = 7  # offsets this near the diagonal or the window's edge are left out
STATISTICS = ["score", "upper_variance", "lower_variance", "upper_sign", "lower_sign"]
_SIZES_AT_ONCE = 16  # few enough to stay in the processor's cache


def _transform(window: sparse.csr_array) -> list[np.ndarray]:
    """For each offset d: A(i, i + d), its sign and its square, for the rows i from d + GAP to n - d - GAP."""
    n = window.shape[0]
    offset_count = max(n // 2 - GAP + 1, 0)
    rows = rows_of(window)
    offsets = window.indices - rows
    near = offsets < offset_count
    diagonals = np.zeros((offset_count, n))
    diagonals[offsets[near], rows[near]] = window.data[near]
    transformed = []
    for d, diagonal in enumerate(diagonals):
        before, after = diagonal[GAP : n - 2 * d - GAP + 1], diagonal[d + GAP : n - d - GAP + 1]
        terms = np.zeros((3, len(after)))
        if d >= GAP:
            total = before + after
            np.divide(before - after, total, out=terms[0], where=total > 0)
            np.sign(terms[0], out=terms[1])
            np.square(terms[0], out=terms[2])
        transformed.append(terms)
    return transformed


def _triangle_sums(transformed: list[np.ndarray], n: int) -> Iterator[tuple[int, np.ndarray]]:
    """Blocks of sums, indexed by size b - a (from the first given), triangle, term and start a.

    From size s - 1 to s, the upper triangle gains column b's offsets above s/2 up to s. The lower one
    gains row b's offsets up to s, and loses column b's up to s/2. `gains` holds both, for every b.
    """
    gains, running = np.zeros((2, 3, n)), np.zeros((2, 3, n))
    for first in range(1, n, _SIZES_AT_ONCE):
        block = np.zeros((min(_SIZES_AT_ONCE, n - first), 2, 3, n - first))
        for size, sums in enumerate(block, first):
            if size < len(transformed):
                gains[0, :, 2 * size + GAP : n - GAP + 1] += transformed[size]
                gains[1, :, size + GAP : n - size - GAP + 1] += transformed[size]
            if size % 2 == 0 and size // 2 < len(transformed):
                gains[:, :, size + GAP : n - GAP + 1] -= transformed[size // 2]
            running = np.add(running[..., : n - size], gains[..., size:], out=sums[..., : n - size])
        yield first, block


@functools.lru_cache(maxsize=2)
def _lower_cells(n: int) -> np.ndarray:
    """The number of cells in the lower triangle, by size and start; 1 where there are none."""
    sizes, starts = np.arange(n, dtype=np.int32)[:, None], np.arange(n, dtype=np.int32)
    gained = np.minimum(sizes, n - 1 - starts - sizes) - sizes // 2
    return np.maximum(np.cumsum(gained, axis=0, dtype=np.int32), 1)


def corner_candidates(window: sparse.csr_array, least_sign: float) -> tuple[np.ndarray, np.ndarray]:
    """The (a, b) with a positive corner score whose signs reach `least_sign`, and their STATISTICS.

    They come in row-major order. Only these are kept: the others count towards the window's maxima.
    """
    n = window.shape[0]
    upper_cells = np.cumsum((np.arange(n) + 1) // 2).astype(np.float64)
    maxima, corners, kept = np.zeros(3), [], []
    for first, sums in _triangle_sums(_transform(window), n):
        sizes = slice(first, first + len(sums))
        upper, lower = sums[:, 0], sums[:, 1]
        upper = upper / upper_cells[sizes, None, None]
        lower = lower / _lower_cells(n)[sizes, None, : n - first].astype(np.float64)
        for means in upper, lower:
            means[:, 2] -= np.square(means[:, 0])  # the mean square becomes the variance
        upper[:, :2] *= -1  # so that a domain has a positive mean and sign in both triangles
        parts = upper + lower  # the three terms of the corner score
        maxima = np.maximum(maxima, parts.max(axis=2).max(axis=0))
        size, start = np.nonzero((upper[:, 1] >= least_sign) & (lower[:, 1] >= least_sign))
        corners.append(np.stack([start, start + first + size], 1))
        sides = [side[size, term, start] for term in (2, 1) for side in (upper, lower)]
        kept.append(np.column_stack([parts[size, :, start], *sides]))
    if not (maxima > 0).all():
        return np.empty((0, 2), np.int64), np.empty((0, len(STATISTICS)))
    places, values = np.concatenate(corners), np.concatenate(kept)
    mean, sign, variance = (values[:, :3] / maxima).T
    score = mean + sign - variance
    positive = np.flatnonzero(score > 0)
    order = positive[np.argsort(places[positive, 0] * n + places[positive, 1])]
    return places[order], np.column_stack([score[order], values[order, 3:]])
