"""Arrowhead, the contact-domain caller of Rao et al. 2014 (Cell 159:1665), with Juicer's constants."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core.methods.domains.triangles import STATISTICS, corner_candidates
from cislink.core.methods.prose import Citation

CITATION = Citation(
    "Rao et al. 2014",
    "Rao SSP, et al. A 3D map of the human genome at kilobase resolution reveals principles of chromatin looping. "
    "Cell 159, 1665–1680 (2014).",
    "10.1016/j.cell.2014.11.021",
)
WINDOW = 2_000
REACH = WINDOW // 2  # in bins: no cell farther from the diagonal is read
_STRICT_SIGN, _STRICT_VARIANCE = 0.5, 0.2
_LOOSE_SIGNS = (0.4, 0.3, 0.2, 0.1, 0.0)
_LEAST_LOOSE_BINS = 61
_DUPLICATE_BINS = (5, 10)


class Call(NamedTuple):
    first: int
    last: int
    statistics: tuple[float, ...]


def arrowhead(matrix: sparse.csr_array, resolution: int) -> pd.DataFrame:
    """The domains of one chromosome's normalised upper triangle: `start`, `end` and the STATISTICS."""
    strict: list[Call] = []
    loose: list[Call] = []
    for least_sign in _LOOSE_SIGNS:
        for start, window in _windows(matrix):
            corners, statistics = corner_candidates(window, least_sign)
            loose += _best_of_each_patch(corners + start, statistics)
            variance, sign = statistics[:, 1:3].sum(axis=1), statistics[:, 3:].min(axis=1)
            sure = (sign >= _STRICT_SIGN) & (variance <= _STRICT_VARIANCE)
            strict += _best_of_each_patch(corners[sure] + start, statistics[sure])
        if loose:
            break
    calls = strict + _unblocked(strict, loose, matrix.shape[0] + WINDOW + 1)
    for distance in _DUPLICATE_BINS:
        calls = _collapsed(calls, distance)
    calls.sort(key=lambda call: -sum(call.statistics[1:3]))
    bounds = np.array([call[:2] for call in calls], np.int64).reshape(-1, 2) * resolution
    values = np.array([call.statistics for call in calls]).reshape(-1, len(STATISTICS))
    return pd.DataFrame({"start": bounds[:, 0], "end": bounds[:, 1]} | dict(zip(STATISTICS, values.T, strict=True)))


def _windows(matrix: sparse.csr_array) -> Iterator[tuple[int, sparse.csr_array]]:
    bins = matrix.shape[0]
    n = (bins if bins <= REACH else WINDOW) + 1
    for start in range(0, bins, REACH):
        window = matrix[start : start + n, start : start + n].copy()
        if window.nnz:
            window.resize(n, n)
            yield start, window


def _best_of_each_patch(corners: np.ndarray, statistics: np.ndarray) -> list[Call]:
    """The highest score of each 8-connected patch of `corners`, which are in row-major order."""
    from scipy.sparse.csgraph import connected_components

    if not len(corners):
        return []
    stride = int(corners.max()) + 2
    places = corners[:, 0] * stride + corners[:, 1]
    adjacent = places[:, None] + [1, stride - 1, stride, stride + 1]  # to the right, and the three below
    neighbours = np.minimum(np.searchsorted(places, adjacent), len(places) - 1)
    cells, sides = np.nonzero(places[neighbours] == adjacent)
    touching = sparse.coo_array((np.ones(len(cells), bool), (cells, neighbours[cells, sides])), (len(places),) * 2)
    _, patches = connected_components(touching, directed=False)  # numbered by their first cells
    order = np.lexsort((-statistics[:, 0], patches))
    best = order[np.flatnonzero(np.diff(patches[order], prepend=-1))]
    return [Call(int(corners[i, 0]), int(corners[i, 1]), tuple(statistics[i].tolist())) for i in best]


def _unblocked(strict: list[Call], loose: list[Call], bins: int) -> list[Call]:
    """The large loose calls, best first, that hold no end of a call accepted before them."""
    is_end = np.zeros(bins, bool)
    is_end[[end for call in strict for end in call[:2]]] = True
    accepted = []
    for call in sorted(loose, key=lambda call: -call.statistics[0]):
        if call.last - call.first >= _LEAST_LOOSE_BINS and not is_end[call.first : call.last + 1].any():
            is_end[[call.first, call.last]] = True
            accepted.append(call)
    return accepted


def _collapsed(calls: list[Call], distance: int) -> list[Call]:
    """Each call joins the first group whose extreme starts and ends come within `distance` of its own."""
    groups: list[list[Call]] = []
    extremes = np.zeros((2, 2, len(calls)), np.int64)  # least and greatest, first and last, group
    for call in calls:
        ends = np.array(call[:2])
        near = (np.abs(extremes[..., : len(groups)] - ends[:, None]) < distance).any(axis=0).all(axis=0)
        group = int(near.argmax()) if near.any() else len(groups)
        if group == len(groups):
            groups.append([])
            extremes[..., group] = ends
        groups[group].append(call)
        extremes[..., group] = (
            np.minimum(extremes[0, :, group], ends),
            np.maximum(extremes[1, :, group], ends),
        )
    return [
        Call(int(first), int(last), tuple(np.mean([call.statistics for call in members], axis=0)))
        for members, (first, last) in zip(groups, extremes[1].T, strict=False)
    ]
