"""Mann-Whitney tests of many elements against many genes, as one matrix product.

With n1 active and n2 inactive samples of n, and a gene's mid-ranks r less their mean (Mann and Whitney 1947):

    U - n1 n2 / 2 = Σ r over the active samples
    Var U = n1 n2 Σ r² / (n (n - 1))

As in SciPy, p is exact where there are no ties and a group has at most 8 samples. Otherwise it is normal, with a
continuity correction of a half.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtr

_EXACT_GROUP = 8
_CELLS_A_PIECE = 100_000


@dataclass(frozen=True)
class Ranks:
    centred: np.ndarray  # rows of mid-ranks minus their mean: halves, so float32 sums them exactly
    variance: np.ndarray  # of U, for each unit of n1 * n2; it carries the tie correction
    untied: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Ranks":
        return Ranks(self.centred[rows], self.variance[rows], self.untied[rows])


def rank_rows(values: np.ndarray) -> Ranks:
    return rank_pieces(values.__getitem__, values.shape)


def rank_pieces(read_rows: Callable[[slice], np.ndarray], shape: tuple[int, ...]) -> Ranks:
    """A few rows at a time, since ranking needs several times the memory of its input."""
    ranks = Ranks(np.empty(shape, np.float32), np.empty(shape[0]), np.empty(shape[0], bool))
    step = _CELLS_A_PIECE // max(shape[1], 1) + 1
    for first in range(0, shape[0], step):
        rows = slice(first, first + step)
        piece = _rank(np.ascontiguousarray(read_rows(rows)))
        ranks.centred[rows], ranks.variance[rows], ranks.untied[rows] = piece.centred, piece.variance, piece.untied
    return ranks


def _rank(values: np.ndarray) -> Ranks:
    count = values.shape[1]
    order = np.argsort(values, axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    rises = ordered[:, 1:] != ordered[:, :-1]
    edge = np.ones((len(values), 1), bool)
    places = np.arange(count, dtype=np.int32)
    # The first and last place of each value's run of ties; its mid-rank lies halfway between them.
    first = np.maximum.accumulate(np.where(np.hstack([edge, rises]), places, 0), axis=1)
    last = np.minimum.accumulate(np.where(np.hstack([rises, edge]), places, count)[:, ::-1], axis=1)[:, ::-1]
    centred = np.empty(values.shape, np.float32)
    np.put_along_axis(centred, order, (first + last - (count - 1)) / 2, axis=1)
    squares = np.einsum("ij,ij->i", centred, centred, dtype=np.float64)
    return Ranks(centred, squares / max(count * (count - 1), 1), rises.all(axis=1))


@cache
def _exact_tail(smaller: int, larger: int) -> np.ndarray:
    """P(U >= u) for u from 0 to smaller * larger. Python's integers keep the counts exact."""
    ways = np.zeros(smaller * larger + 1, object)
    ways[0] = 1
    for size in range(1, smaller + 1):  # the Gaussian binomial coefficient, one factor at a time
        ways[larger + size :] = ways[larger + size :] - ways[: max(len(ways) - larger - size, 0)]
        for start in range(size):
            ways[start::size] = np.cumsum(ways[start::size])
    return (np.cumsum(ways[::-1])[::-1] / ways.sum()).astype(np.float64)


class Outcomes:
    """Mann-Whitney statistics, elements by genes. Both of an element's groups must have a sample."""

    def __init__(self, shift: np.ndarray, active: np.ndarray, ranks: Ranks) -> None:
        self.shift = shift  # U minus its mean: positive where the gene is higher in the active samples
        self._ranks = ranks
        self._samples = ranks.centred.shape[-1]
        self._smaller = np.minimum(active, self._samples - active)
        self._products = (active * (self._samples - active)).astype(np.float64)[:, None]

    @staticmethod
    def without_ties(samples: int) -> "Outcomes":
        """Every outcome for a gene without ties: the smaller group's size less one, by U (padded at its largest)."""
        smaller = np.arange(1, samples // 2 + 1)
        products, u = (smaller * (samples - smaller))[:, None], np.arange(samples * samples // 4 + 1)
        ranks = rank_rows(np.arange(samples)[None])[np.zeros(len(u), int)]
        return Outcomes(np.minimum(u, products) - products / 2, smaller, ranks)

    def columns(self, kept: np.ndarray) -> "Outcomes":
        return Outcomes(self.shift[:, kept], self._smaller, self._ranks[kept])

    def places(self) -> np.ndarray:
        """For genes without ties, each pair's place in `without_ties`, flattened."""
        width = self._samples * self._samples // 4 + 1
        return (self.shift + (self._products / 2 + (self._smaller[:, None] - 1) * width)).astype(np.int32)

    def effect_size(self, cells: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """The rank-biserial correlation, 2 U / (n1 n2) - 1, at these rows and columns."""
        return 2 * self.shift[cells] / self._products[cells[0], 0]

    def p_greater(self) -> np.ndarray:
        return self._upper_tail(self.shift)

    def p_less(self) -> np.ndarray:
        return self._upper_tail(-self.shift)

    def p_smaller(self) -> np.ndarray:
        return self._upper_tail(np.abs(self.shift))

    def _upper_tail(self, shift: np.ndarray) -> np.ndarray:
        p = 0.5 - shift  # then -z, and then p, all in one array
        p /= np.sqrt(self._products)
        with np.errstate(divide="ignore"):  # a constant gene has no variance, and so p = 1
            p /= np.sqrt(self._ranks.variance)
        ndtr(p, out=p)
        untied = self._ranks.untied
        if not untied.any():
            return p
        for size in np.unique(self._smaller[self._smaller <= _EXACT_GROUP]).tolist():
            rows, other = np.flatnonzero(self._smaller == size), self._samples - size
            exact = _exact_tail(size, other)[(shift[rows] + size * other / 2).astype(np.intp)]
            p[rows] = np.where(np.broadcast_to(untied, p.shape)[rows], exact, p[rows])
        return p


class RankTests(Outcomes):
    """Every element (rows of `states`) against every gene (rows of `ranks`)."""

    def __init__(self, states: np.ndarray, ranks: Ranks) -> None:
        shift = (states.astype(np.float32) @ ranks.centred.T).astype(np.float64)
        super().__init__(shift, np.count_nonzero(states, axis=1), ranks)


def paired_tests(states: np.ndarray, ranks: Ranks) -> Outcomes:
    """Each row of `states` against the same row of `ranks` alone, as one column."""
    shift = np.einsum("ij,ij->i", states.astype(np.float32), ranks.centred).astype(np.float64)
    column = Ranks(ranks.centred[:, None], ranks.variance[:, None], ranks.untied[:, None])
    return Outcomes(shift[:, None], np.count_nonzero(states, axis=1), column)
