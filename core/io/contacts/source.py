"""What every format of contact matrix offers."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import sparse


class MatrixFile(ABC):
    """Chromosomes go by the file's own names, and resolutions are those that it stores."""

    label: str  # the file, as messages name it
    format: str
    resolutions: list[int]
    lengths: dict[str, int]  # of the chromosomes that have contacts
    has_header: bool = True  # without one, a length is only as far as the contacts are known to go
    applied: str | None = None  # the normalisation that the stored values already have
    notices: tuple[str, ...] = ()

    @abstractmethod
    def normalizations(self, resolution: int) -> list[str]:
        """The names of the stored weights."""

    @abstractmethod
    def weights(self, chroms: list[str], resolution: int, name: str) -> dict[str, np.ndarray]:
        """A divisor a bin, NaN where it is masked. Chromosomes that have none are left out."""

    @abstractmethod
    def values(self, chrom: str, resolution: int, reach: int | None) -> sparse.csr_array:
        """The upper triangle as stored, out to `reach` bins from the diagonal (None: all of it)."""

    def count_scale(self, chrom: str, resolution: int, name: str) -> float:
        """What the weights are multiplied by to leave the values on the scale of counts."""
        return 1.0


def usable_weights(vectors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    cleaned = {
        chrom: np.where(np.isfinite(weights) & (weights > 0), weights, np.nan) for chrom, weights in vectors.items()
    }
    return {chrom: weights for chrom, weights in cleaned.items() if not np.isnan(weights).all()}
