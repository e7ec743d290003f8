"""The calibrated method's statistic: Spearman's correlation of accessibility with expression, by distance band.

With centred mid-ranks x and y, and an orthonormal basis B of the covariates, the partial correlation is

    ρ = (x·y - Bᵀx·Bᵀy) / √((x·x - Bᵀx·Bᵀx) (y·y - Bᵀy·Bᵀy))

and t = ρ √(f / (1 - ρ²)) has f = samples - 2 - covariates degrees of freedom. Bᵀx are called x's loadings.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse
from scipy.special import gammaln, stdtr

from cislink.core import intervals
from cislink.core.methods.panel.error_rates import PValues
from cislink.core.methods.panel.pairing import Block
from cislink.core.methods.panel.passes import Positions
from cislink.core.methods.panel.ranks import rank_rows

BAND_EDGES = [2_000, 10_000, 30_000, 100_000, 300_000]  # each is the first distance of the next band
_GRID = 2048  # pairs are counted in steps of 1 / _GRID of correlation, so memory does not grow with them
_CELLS_A_CHUNK = 1_000_000
_STRONGEST = 1 - 2**-24  # keeps the t statistic finite


@dataclass(frozen=True)
class Design:
    """What is regressed out of the ranks. Leading axes, if any, hold several designs of one size."""

    basis: np.ndarray  # samples by terms, orthonormal but for columns of 0

    @classmethod
    def of(cls, covariates: np.ndarray) -> "Design":
        """From samples by covariates. The mean is always regressed out, apart from the basis."""
        centred = covariates - covariates.mean(axis=-2, keepdims=True)
        vectors, lengths, _ = np.linalg.svd(centred, full_matrices=False)
        return cls(vectors * (lengths > 1e-8)[..., None, :])

    @property
    def freedom(self) -> np.ndarray:
        return self.basis.shape[-2] - 2 - self.basis.any(axis=-2).sum(axis=-1)

    def p_value(self, correlation: np.ndarray) -> np.ndarray:
        """One-sided, from Student's t. It stops at 1 / n!, the chance that n samples fall in one order."""
        size, freedom = np.minimum(np.abs(correlation, dtype=float), _STRONGEST), np.maximum(self.freedom, 1)
        least = np.maximum(np.exp(-gammaln(freedom + 3)), np.finfo(float).tiny)
        return np.maximum(stdtr(freedom, -size * np.sqrt(freedom / (1 - size * size))), least)


def _unit_scale(squares: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """One over the length that the covariates leave of a centred vector; 0 where they leave nothing."""
    left = squares - (loadings * loadings).sum(axis=-1)
    return np.where(left > 1e-9 * squares, 1 / np.sqrt(np.maximum(left, 1e-300)), 0)


def paired_correlations(first: np.ndarray, second: np.ndarray, designs: Design) -> np.ndarray:
    """Each row of `first` with the same row of `second`, under that row's design."""
    x, y = (rank_rows(values).centred.astype(float) for values in (first, second))
    x_loadings, y_loadings = (np.einsum("rs,rst->rt", ranks, designs.basis) for ranks in (x, y))
    products = (x * y).sum(axis=1) - (x_loadings * y_loadings).sum(axis=1)
    return products * _unit_scale((x * x).sum(axis=1), x_loadings) * _unit_scale((y * y).sum(axis=1), y_loadings)


@dataclass(frozen=True)
class Ranked:
    """Rows of mid-ranks, each less some constant of its own."""

    ranks: np.ndarray | sparse.csr_array
    loadings: np.ndarray  # on the design's basis
    scale: np.ndarray  # 0 for a row that does not vary


def rank_genes(levels: np.ndarray, design: Design) -> Ranked:
    centred = rank_rows(levels).centred
    loadings = centred @ design.basis
    return Ranked(centred, loadings, _unit_scale(np.einsum("ij,ij->i", centred, centred, dtype=float), loadings))


def rank_elements(scores: sparse.csr_array, design: Design) -> Ranked:
    """Ranks less the mid-rank of a score of 0, so that they stay sparse. The stored scores must be positive."""
    samples, counts = scores.shape[1], np.diff(scores.indptr)
    shifted, squares = np.empty(scores.nnz, np.float32), np.zeros(len(counts))
    order = np.argsort(counts, kind="stable")
    sizes, firsts = np.unique(counts[order], return_index=True)
    # Elements that are open in equally many samples form a dense table, and are ranked together.
    for size, alike in zip(sizes.tolist(), np.split(order, firsts[1:]), strict=False):
        if not size:
            continue
        for rows in np.array_split(alike, len(alike) * size // _CELLS_A_CHUNK + 1):
            cells = scores.indptr[rows, None] + np.arange(size, dtype=scores.indptr.dtype)
            centred = rank_rows(scores.data[cells]).centred
            shifted[cells] = centred + samples / 2
            between = samples * size * (samples - size) / 4  # the squares between the zeros and the rest
            squares[rows] = np.einsum("ij,ij->i", centred, centred, dtype=float) + between
    ranks = sparse.csr_array((shifted, scores.indices, scores.indptr), scores.shape)
    loadings = ranks @ design.basis if design.basis.size else np.empty((len(counts), 0))
    return Ranked(ranks, loadings, _unit_scale(squares, loadings))


@cache
def _band_of_kilobase() -> np.ndarray:
    return np.searchsorted(BAND_EDGES, np.arange(0, BAND_EDGES[-1] + 1, 1000), side="right").astype(np.int8)


@dataclass(frozen=True)
class Correlations:
    elements: Ranked
    genes: Ranked
    design: Design
    starts: np.ndarray
    ends: np.ndarray
    tss: np.ndarray
    bands: ClassVar[int] = len(BAND_EDGES) + 1
    measures: ClassVar[list[str]] = ["empirical_fdr"]

    @cached_property
    def _cuts(self) -> np.ndarray:
        """The p-value at each step of the grid, from a correlation of 1 down."""
        return self.design.p_value(np.arange(_GRID, 0, -1) / _GRID)

    def _correlations(self, block: Block) -> np.ndarray:
        ranks, genes = self.elements.ranks[block.elements], self.genes.ranks[block.genes]
        # Sums of mid-ranks' products are exact at this precision, so no split into blocks changes a result.
        exact = np.float32 if genes.shape[1] < 256 else np.float64
        products = ranks.astype(exact, copy=False) @ genes.T.astype(exact, order="C")
        if self.design.basis.size:
            products = products - self.elements.loadings[block.elements] @ self.genes.loadings[block.genes].T
        correlation = products.astype(np.float32, copy=False)
        correlation *= self.elements.scale[block.elements, None].astype(np.float32)
        correlation *= self.genes.scale[block.genes].astype(np.float32)
        return np.clip(correlation, -1, 1, out=correlation)

    def _band(self, elements: np.ndarray, genes: np.ndarray) -> np.ndarray:
        places = (self.starts[elements], self.ends[elements], self.tss[genes])
        return _band_of_kilobase().take(intervals.distance_to(*places) // 1000, mode="clip")

    def tally(self, blocks: Iterable[Block]) -> list[PValues]:
        width = 2 * _GRID + 1  # each band has the steps of correlation from -1 to 1
        counts = np.zeros(self.bands * width, np.int64)
        for block in blocks:
            band = self._band(block.elements[:, None], block.genes if block.replaced is None else block.replaced)
            step = (self._correlations(block) * _GRID).astype(np.int16) + band * np.int16(width) + _GRID
            counts += np.bincount(block.of_pairs(step), minlength=len(counts))
        by_band = counts.reshape(self.bands, width)
        sides = (by_band[:, :_GRID:-1], by_band[:, :_GRID])
        return [
            PValues(int(tests), np.empty(0), self._cuts, steps)
            for side in sides
            for steps, tests in zip(side, by_band.sum(axis=1), strict=True)
        ]

    tally_decoys = tally

    def select(self, block: Block, weakest: np.ndarray) -> tuple[Positions, np.ndarray, np.ndarray, np.ndarray]:
        steps_within = np.searchsorted(self._cuts, weakest, side="right")
        least = np.where(weakest < 1, (_GRID + 1 - steps_within) / _GRID, 0)  # correlation, by effect and band
        correlation = self._correlations(block)
        rows, columns = block.where(np.abs(correlation) >= np.float32(least.min()))
        strong, band = correlation[rows, columns], self._band(block.elements[rows], block.genes[columns])
        kept = np.abs(strong) >= least[(strong < 0).astype(np.intp), band]
        return (rows[kept], columns[kept]), self.design.p_value(strong[kept]), strong[kept].astype(float), band[kept]

    def score(self, pairs: dict[str, np.ndarray]) -> np.ndarray:
        return np.log10(1 / pairs["empirical_fdr"])
