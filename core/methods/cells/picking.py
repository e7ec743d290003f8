"""Which of a tile's pairs to score in which sample.

Nearly every pair is far too weak to be a link in any sample. Where a score's upper bound is a sum of three terms, one
of the pair, one of the element in a sample and one of the gene in a sample, the largest of the last two rule most
pairs out before any sample is looked at.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cislink.core.methods.cells.pairs import Tile

_SLACK = 1e-3  # for the bounds' single precision


@dataclass(frozen=True)
class Picked:
    """Pairs of one tile, each in one sample, in order of gene, element and sample."""

    tile: Tile
    row: np.ndarray  # in the tile
    column: np.ndarray
    sample: np.ndarray

    @cached_property
    def gene(self) -> np.ndarray:
        """Positions among the chromosome's genes."""
        return self.row + self.tile.genes.start

    @cached_property
    def element(self) -> np.ndarray:
        """Positions among the chromosome's elements."""
        return self.column + self.tile.elements.start

    def of_pairs(self, values: np.ndarray) -> np.ndarray:
        """From an array that broadcasts to the tile."""
        return np.broadcast_to(values, self.tile.inside.shape)[self.row, self.column]


class ElementTerm:
    """The chromosome's elements by samples; minus infinity where an element is closed."""

    def __init__(self, values: np.ndarray, is_open: np.ndarray) -> None:
        self.values = np.where(is_open, values.astype(np.float32), np.float32(-np.inf))
        self.largest = self.values.max(axis=1)


def _positions(chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.nonzero`, which is several times slower in two dimensions."""
    return np.divmod(np.flatnonzero(chosen), chosen.shape[1])


def every_open(tile: Tile, is_open: np.ndarray, wanted: np.ndarray | None = None) -> Picked:
    """Each pair in each sample where its element is open. `wanted`, the tile's genes by samples, limits them."""
    row, column = _positions(tile.inside)
    chosen = is_open[tile.elements][column]
    if wanted is not None:
        chosen &= wanted[row]
    pair, sample = _positions(chosen)
    return Picked(tile, row[pair], column[pair], sample)


def reaching(tile: Tile, pair_term: np.ndarray, elements: ElementTerm, gene_term: np.ndarray, floor: float) -> Picked:
    """Each pair in each sample where the three terms add up to `floor`. `gene_term` is the tile's genes by samples."""
    needed = np.float32(floor - _SLACK) - pair_term.astype(np.float32)
    gene_term = gene_term.astype(np.float32)
    at_best = elements.largest[tile.elements] + gene_term.max(axis=1, keepdims=True)
    row, column = _positions(tile.inside & (at_best >= needed))
    in_samples = elements.values[tile.elements][column]
    in_samples += gene_term[row]
    pair, sample = _positions(in_samples >= needed[row, column, None])
    return Picked(tile, row[pair], column[pair], sample)
