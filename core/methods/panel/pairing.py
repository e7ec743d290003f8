"""Which elements are tested against which genes, in blocks that suit a matrix product."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cislink.core import intervals, limits
from cislink.core.errors import InputError

_GENES_A_BLOCK = 64
_PAIRS_A_BLOCK = 250_000


@dataclass(frozen=True)
class Block:
    """Elements by genes, as rows of their tables. `paired` is None where every two are a pair."""

    elements: np.ndarray
    genes: np.ndarray
    paired: np.ndarray | None
    replaced: np.ndarray | None = None  # where the genes are decoys, the real ones whose places they take

    @cached_property
    def size(self) -> int:
        return len(self.elements) * len(self.genes) if self.paired is None else int(self.paired.sum())

    def columns(self, kept: np.ndarray) -> "Block":
        return Block(self.elements, self.genes[kept], None if self.paired is None else self.paired[:, kept])

    def with_genes(self, stand_ins: np.ndarray) -> "Block":
        """The block with other genes in each gene's place. `stand_ins` is its genes by draws, and -1 is no gene."""
        place, draw = np.nonzero(stand_ins >= 0)
        real = self.columns(place)
        return Block(self.elements, stand_ins[place, draw], real.paired, real.genes)

    def every(self, stride: int) -> "Block":
        """The block with one element in `stride`."""
        rows = self.elements % stride == 0
        return Block(self.elements[rows], self.genes, None if self.paired is None else self.paired[rows])

    def of_pairs(self, values: np.ndarray) -> np.ndarray:
        """An elements-by-genes array, flattened to the pairs."""
        return values.ravel() if self.paired is None else values[self.paired]

    def where(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The positions in the block of the pairs that are chosen."""
        rows, columns = np.nonzero(chosen if self.paired is None else chosen & self.paired)
        return rows, columns


def territories(genes: pd.DataFrame, domains: pd.DataFrame | None, window: int) -> pd.DataFrame:
    """For each gene that has one, the interval whose elements it pairs with: its domain, or the window.

    The index is the gene's row.
    """
    if domains is None:
        return intervals.around(genes, "tss", window + 1, window + 1)
    gene, domain = intervals.overlaps(intervals.around(genes, "tss", 0, 1), domains)
    return domains[intervals.COORDINATES].iloc[domain].set_index(genes.index[gene]).sort_index()


def blocks(elements: pd.DataFrame, reach: pd.DataFrame) -> Iterator[Block]:
    """The pairs of sorted elements with the genes of `reach` (territories); both are indexed by their row."""
    names = intervals.chromosomes_of(reach)
    elements = elements[elements["chrom"].isin(names)]
    starts, ends = (intervals.on_one_axis(elements, column, names) for column in ("start", "end"))
    lows, highs = (intervals.on_one_axis(reach, column, names) for column in ("start", "end"))
    # For each gene, the run of elements that can overlap its territory.
    first = np.searchsorted(np.maximum.accumulate(ends), lows, side="right")
    stop = np.searchsorted(starts, highs)
    if (pairs := int(np.maximum(stop - first, 0).sum())) > limits.PAIRS:
        raise InputError(
            f"The study has {pairs:,} pairs to test, above the limit of {limits.PAIRS:,}. "
            "Use a narrower window, or one cell type's domains."
        )
    element_rows, gene_rows = elements.index.to_numpy(), reach.index.to_numpy()
    apart = np.flatnonzero(lows[1:] >= highs[:-1]) + 1
    if reach.empty:
        return
    for neighbours in np.split(np.arange(len(reach)), apart):
        for genes in np.array_split(neighbours, math.ceil(len(neighbours) / _GENES_A_BLOCK)):
            step, last = _PAIRS_A_BLOCK // len(genes), stop[genes].max()
            for begin in range(first[genes].min(), last, step):
                rows = slice(begin, min(begin + step, last))
                paired = (starts[rows, None] < highs[genes]) & (ends[rows, None] > lows[genes])
                yield Block(element_rows[rows], gene_rows[genes], None if paired.all() else paired)
