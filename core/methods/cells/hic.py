"""Hi-C as the single-cell-type methods read it: prepared as each paper does, and kept only where pairs fall."""

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core.errors import InputError
from cislink.core.inputs.contacts import ContactMap
from cislink.core.intervals import expand_ranges
from cislink.core.io.contacts.matrices import near_diagonal

_DIAGONAL_REACH = 5_000
_LEAST_WEIGHT = 0.25
STARE_FIT_REACH = 1_000_000


@dataclass(frozen=True)
class Prepared:
    upper: sparse.csr_array  # the upper triangle, less the diagonal
    diagonal: np.ndarray
    unmeasured: np.ndarray | None = None  # bins whose cells read as missing, not as 0
    facts: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Measured:
    """A chromosome's contacts between the bins of TSSs and those of elements."""

    cells: pd.DataFrame  # anchor (the TSS's bin + offset), bin, value; sorted; cells of 0 are left out
    resolution: int
    offset: int  # sets this cell type's chromosome apart in the method's one table of contacts
    facts: dict[str, float]

    def bins(self, positions: np.ndarray) -> np.ndarray:
        return positions.astype(np.int64) // self.resolution

    def between(self, sites: np.ndarray, middles: np.ndarray) -> np.ndarray:
        """Sites by elements."""
        anchors, wanted = self.bins(sites) + self.offset, self.bins(middles)
        held = self.cells["anchor"].to_numpy()
        row, cell = expand_ranges(np.searchsorted(held, anchors), np.searchsorted(held, anchors, "right"))
        low = wanted.min()
        dense = np.zeros((len(sites), wanted.max() - low + 1))
        column = self.cells["bin"].to_numpy()[cell] - low
        needed = (column >= 0) & (column < dense.shape[1])
        dense[row[needed], column[needed]] = self.cells["value"].to_numpy()[cell[needed]]
        return dense[:, wanted - low]

    def bin_distance(self, sites: np.ndarray, middles: np.ndarray) -> np.ndarray:
        return self.resolution * np.abs(self.bins(middles) - self.bins(sites)[:, None])


def measure(
    prepared: Prepared, resolution: int, sites: np.ndarray, middles: np.ndarray, reach: int, offset: int
) -> Measured:
    """The cells that join a site to an element's midpoint up to `reach` away."""
    anchors, bins = (np.unique(positions.astype(np.int64) // resolution) for positions in (sites, middles))
    steps = reach // resolution + 1
    row, column = expand_ranges(np.searchsorted(bins, anchors - steps), np.searchsorted(bins, anchors + steps + 1))
    row, column = anchors[row], bins[column]
    low, high = np.minimum(row, column), np.maximum(row, column)
    values = np.full(len(row), 0 if prepared.unmeasured is None else np.nan, np.float32)
    held = high < len(prepared.diagonal)
    if prepared.unmeasured is not None:
        held[held] = ~prepared.unmeasured[low[held]] & ~prepared.unmeasured[high[held]]
    if held.any():
        low, high = low[held], high[held]
        values[held] = np.where(low == high, prepared.diagonal[low], prepared.upper[low, high])
    cells = pd.DataFrame({"anchor": row + offset, "bin": column.astype(np.int32), "value": values})
    return Measured(cells[values != 0].reset_index(drop=True), resolution, offset, prepared.facts)


def _off_diagonal(matrix: sparse.csr_array) -> sparse.csr_array:
    return sparse.csr_array(sparse.triu(matrix, 1, format="csr"))


def _largest_neighbour(matrix: sparse.csr_array, steps: int) -> np.ndarray:
    """For each diagonal cell, the largest other cell of its row within `steps`."""
    largest = np.zeros(matrix.shape[0])
    for step in range(1, min(steps + 1, len(largest))):
        beside = matrix.diagonal(step)
        largest[:-step] = np.maximum(largest[:-step], beside)
        largest[step:] = np.maximum(largest[step:], beside)
    return largest


def as_abc(source: ContactMap, chrom: str, reach: int, mask_poor_bins: bool = False) -> Prepared:
    """Rows that sum to 1 on average, and a diagonal no higher than its neighbours. Average Hi-C is so already."""
    is_ready = source.format == "average"
    band = source.band(chrom, reach if is_ready else None)
    near, diagonal = near_diagonal(band.matrix, reach // band.resolution + 1), band.matrix.diagonal()
    if not is_ready:
        sums = band.matrix.sum(axis=0) + band.matrix.sum(axis=1) - diagonal
        if (sums > 0).any():
            near = near / sums[sums > 0].mean()
        steps = math.ceil(_DIAGONAL_REACH / band.resolution)
        diagonal = np.where(diagonal > 0, _largest_neighbour(near, steps), 0)
    poor = band.masked if band.weights is None else band.masked | (band.weights < _LEAST_WEIGHT)
    return Prepared(_off_diagonal(near), diagonal, poor if mask_poor_bins else None)


def as_stare(source: ContactMap, chrom: str, reach: int) -> Prepared:
    """The values as they are but for the diagonal, and the line through log contact and log distance."""
    band = source.band(chrom, max(reach, STARE_FIT_REACH))
    rows, columns = band.matrix.nonzero()
    span = int(columns.max() - rows.min()) if len(rows) else 0
    steps = np.arange(1, min(math.ceil(STARE_FIT_REACH / band.resolution), span))
    means = np.array([band.matrix.diagonal(step).sum() for step in steps]) / (span - steps)
    if np.count_nonzero(means) < 2:
        raise InputError(
            f"The map {source.name} has too few contacts within 1 Mb on {chrom} to fit their decay. "
            "Use a finer or deeper map, or leave 'contacts' out of the cell."
        )
    slope, intercept = np.polyfit(np.log(steps[means > 0] * band.resolution), np.log(means[means > 0]), 1)
    facts = {"slope": float(slope), "intercept": float(intercept)}
    return Prepared(_off_diagonal(band.matrix), _largest_neighbour(band.matrix, 1), facts=facts)
