"""IVEA's variational inference for one chromosome (Kimura et al. 2024), on plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from cislink.core.methods.cells.bessel import bessel_k_ratio

_OPENNESS_SHAPE, _OPENNESS_RATE = 0.01, 0.0001
_SCALE_SHAPE = _SCALE_RATE = 0.001
_START_OFFSET = 0.01
_SERIES_FROM = 10


@dataclass(frozen=True)
class BandMatrix:
    """Genes by elements. Neighbouring genes reach one run of elements, so only those tiles are held."""

    shape: tuple[int, int]
    tiles: Sequence[tuple[slice, slice, np.ndarray]]

    def by_gene(self, *vectors: np.ndarray) -> np.ndarray:
        """The matrix times each vector over elements. They go singly, as BLAS copies a tile to multiply matrices."""
        columns, product = np.stack(vectors)[:, :, None], np.empty((len(vectors), self.shape[0], 1))
        for genes, elements, tile in self.tiles:
            np.matmul(tile, columns[:, elements], out=product[:, genes])
        return product[:, :, 0]

    def by_element(self, *vectors: np.ndarray) -> np.ndarray:
        """The transpose times each vector over genes."""
        rows, product = np.stack(vectors)[:, None], np.zeros((len(vectors), 1, self.shape[1]))
        for genes, elements, tile in self.tiles:
            product[:, :, elements] += rows[:, :, genes] @ tile
        return product[:, 0]


@dataclass(frozen=True)
class Reads:
    """Read counts, and the lengths in kb over which they were counted."""

    count: np.ndarray
    length: np.ndarray


@dataclass(frozen=True)
class Gamma:
    shape: np.ndarray
    rate: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        return self.shape / self.rate

    def quantile(self, share: float) -> np.ndarray:
        return special.gammaincinv(self.shape, share) / self.rate


@dataclass(frozen=True)
class Posterior:
    promoters: Gamma
    enhancers: Gamma
    scales: list[float]  # k after each iteration
    changes: list[float]  # the largest relative change of an enhancer's activity in each iteration
    converged: bool


def _prior_rate(reads: Reads, activity: np.ndarray, shape: float, size: np.ndarray | float) -> np.ndarray:
    """shape × E[1 / openness] / size, where openness is generalised inverse Gaussian."""
    chi, psi = 2 * shape * activity / size, 2 * (_OPENNESS_RATE + reads.length)
    z = np.sqrt(chi * psi)
    return z * bessel_k_ratio(_OPENNESS_SHAPE - shape + reads.count, z) / (2 * activity)


def _exp_digamma(x: np.ndarray) -> np.ndarray:
    """exp ψ(x). From 10 on, its asymptotic series in y = x - ½ is good to 1e-8, and several times as fast."""
    if x.min() < _SERIES_FROM:
        return np.exp(special.digamma(x))
    inverse = 1 / (x - 0.5)
    return x - 0.5 + inverse * (1 / 24 - 37 / 5760 * inverse * inverse)


def infer(
    contact: BandMatrix,
    rna: Reads,
    promoters: Reads,
    enhancers: Reads,
    burst_size: np.ndarray,
    *,
    length_prior: bool,
    promoter_shape: float,
    enhancer_shape: float,
    tolerance: float,
    max_iterations: int,
) -> Posterior:
    """Every gene needs reads at its promoter, and contact with an element that has reads."""
    size = enhancers.length if length_prior else 1.0
    openness = burst_size * promoters.count / promoters.length
    promoter = openness + _START_OFFSET
    enhancer = enhancers.count * size / enhancers.length + _START_OFFSET
    geometric = enhancers.count + _START_OFFSET  # exp E[ln activity]
    observed, drive, geometric_drive = contact.by_gene(enhancers.count, enhancer, geometric)
    scale = 2 * float(np.mean(rna.count / rna.length / (openness * observed)))
    scales: list[float] = []
    changes: list[float] = []
    while True:
        of_promoters = Gamma(
            promoter_shape + rna.count,
            _prior_rate(promoters, promoter, promoter_shape, burst_size) + rna.length * scale * drive,
        )
        promoter = of_promoters.mean
        credit, exposure = contact.by_element(rna.count / geometric_drive, rna.length * scale * promoter)
        of_enhancers = Gamma(
            enhancer_shape + geometric * credit,
            _prior_rate(enhancers, enhancer, enhancer_shape, size) + exposure,
        )
        previous, enhancer = enhancer, of_enhancers.mean
        geometric = _exp_digamma(of_enhancers.shape) / of_enhancers.rate
        drive, geometric_drive = contact.by_gene(enhancer, geometric)
        scale = float((_SCALE_SHAPE + rna.count.sum()) / (_SCALE_RATE + (rna.length * promoter) @ drive))
        scales.append(scale)
        changes.append(float(np.max(np.abs(enhancer - previous) / enhancer)))
        if changes[-1] < tolerance or len(changes) == max_iterations:
            return Posterior(of_promoters, of_enhancers, scales, changes, changes[-1] < tolerance)
