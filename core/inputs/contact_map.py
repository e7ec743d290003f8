"""One interface to contact maps of every format."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core.errors import InputError, listed
from cislink.core.io.contacts import matrices
from cislink.core.io.contacts.dumps import AS_GIVEN
from cislink.core.io.contacts.source import MatrixFile

BALANCED = "balanced"
_COARSEST = 10**9


def bin_label(resolution: int) -> str:
    for unit, bases in ("Mb", 10**6), ("kb", 1000):
        if resolution >= bases:
            return f"{resolution / bases:g} {unit}"
    return f"{resolution} bp"


@dataclass(frozen=True)
class Band:
    """A chromosome's contacts near the diagonal."""

    resolution: int
    matrix: sparse.csr_array  # upper triangle, normalised, on the scale of counts
    masked: np.ndarray  # bins that were not measured
    weights: np.ndarray | None = None  # what the counts were divided by, where that is known


@dataclass(frozen=True, eq=False)
class ContactMap:
    """Chromosomes go by the study's names. A loop list has `loops` and no bands."""

    name: str
    kind: str
    format: str
    resolution: int | None
    normalization: str | None
    lengths: dict[str, int]  # of the covered chromosomes; for text, as far as contacts or genes go
    file: MatrixFile | None = None
    spelling: dict[str, str] = field(default_factory=dict)  # the file's name of each chromosome
    loops: pd.DataFrame | None = None  # chrom, start, end, other_start, other_end; once for each anchor
    _weights: dict[tuple[str, int], np.ndarray] = field(default_factory=dict, repr=False)

    def covers(self, chrom: str) -> bool:
        return chrom in self.lengths

    def offers(self, resolution: int) -> bool:
        """Whether bins of this size are stored, or can be summed from finer ones."""
        return self.file is not None and any(resolution % size == 0 for size in self.file.resolutions)

    def require(self, resolution: int) -> None:
        """Stops, saying what the file holds, unless every chromosome can be read at this resolution."""
        file = self._matrix_file()
        if resolution > _COARSEST:
            raise InputError(f"{file.label}: a resolution is a bin's size in bases, of at most {_COARSEST:,}.")
        if not self.offers(resolution):
            raise InputError(
                f"{file.label}: has no resolution of {resolution}. It holds {listed(file.resolutions, 20)}; "
                "choose one of these, or a multiple of one."
            )
        if not self._uses_stored_weights(resolution):
            return
        held, name = file.normalizations(resolution), str(self.normalization)
        chroms = list(self.spelling.values())
        stored = file.weights(chroms, resolution, name) if name in held else {}
        if lacking := [chrom for chrom in chroms if chrom not in stored]:
            where = f" for {listed(lacking)}" if name in held else ""
            raise InputError(
                f"{file.label}: has no {name} normalisation at {bin_label(resolution)}{where}. "
                f"At that resolution it holds {listed(held, 12)}. Choose another normalisation: "
                f"'{BALANCED}' balances the raw counts."
            )

    def band(self, chrom: str, max_distance: int | None, resolution: int | None = None) -> Band:
        """Every cell in which two positions up to `max_distance` apart can fall; None for all cells."""
        file = self._matrix_file()
        resolution = resolution or self.resolution or 0
        if not self.offers(resolution):
            self.require(resolution)
        reach = None if max_distance is None else matrices.bin_count(int(max_distance), resolution)
        if file.applied or self.normalization == AS_GIVEN:
            return self._as_given(chrom, resolution, reach)
        key = chrom, resolution
        if key not in self._weights and not self._uses_stored_weights(resolution):
            counts = self._values(chrom, resolution, None)
            self._weights[key] = matrices.balancing_weights(counts)
            counts = matrices.near_diagonal(counts, reach)
        else:
            counts = self._values(chrom, resolution, reach)
            if key not in self._weights:
                self._weights[key] = self._stored_weights(chrom, resolution, counts.shape[0])
        weights = self._weights[key]
        return Band(resolution, matrices.divided(counts, weights), np.isnan(weights), weights.copy())

    def _matrix_file(self) -> MatrixFile:
        if self.file is None:
            raise InputError(
                f"The contacts '{self.name}' are a list of loops, and this step needs a matrix: "
                "give a .hic, .cool or .mcool file, or a text dump."
            )
        return self.file

    def _uses_stored_weights(self, resolution: int) -> bool:
        file = self._matrix_file()
        stored = resolution in file.resolutions and not file.applied
        return stored and self.normalization not in (BALANCED, AS_GIVEN)

    def _values(self, chrom: str, resolution: int, reach: int | None) -> sparse.csr_array:
        file = self._matrix_file()
        stored = max(size for size in file.resolutions if resolution % size == 0)
        factor = resolution // stored
        fine = file.values(self.spelling[chrom], stored, None if reach is None else (reach + 1) * factor - 1)
        return fine if factor == 1 else matrices.near_diagonal(matrices.coarsened(fine, factor), reach)

    def _stored_weights(self, chrom: str, resolution: int, bins: int) -> np.ndarray:
        file, in_file, name = self._matrix_file(), self.spelling[chrom], str(self.normalization)
        weights = file.weights([in_file], resolution, name).get(in_file)
        if weights is None or len(weights) < bins:
            raise InputError(f"{file.label}: its {name} weights do not span {in_file} at {bin_label(resolution)}.")
        return weights[:bins] * file.count_scale(in_file, resolution, name)

    def _as_given(self, chrom: str, resolution: int, reach: int | None) -> Band:
        file, in_file = self._matrix_file(), self.spelling[chrom]
        matrix = self._values(chrom, resolution, reach)
        known = file.applied and resolution in file.resolutions
        weights = file.weights([in_file], resolution, str(file.applied)).get(in_file) if known else None
        if weights is None or len(weights) != matrix.shape[0]:
            return Band(resolution, matrix, ~matrices.has_contacts(matrix))
        return Band(resolution, matrix, np.isnan(weights) & ~matrices.has_contacts(matrix), weights)
