"""What sets one activity-by-contact method apart from another. `engine` does all that they share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from cislink.core.inputs.contacts import ContactMap
from cislink.core.methods.base import Cutoff
from cislink.core.methods.cells.hic import Measured, Prepared
from cislink.core.methods.cells.pairs import Tile

Columns = dict[str, np.ndarray]

# Why a gene has no pairs in a sample: the ledger's words, by the code in the table "genes".
GENE_REASONS = {
    "no_elements": "is on a chromosome with no element",
    "out_of_reach": "has no active element within the window",
    "chromosome_y": "is on chromosome Y, which ABC leaves out",
    "no_expression": "is not in the file of expression",
    "not_expressed": "is not expressed above the least TPM",
    "no_promoter": "has no element at its promoter",
    "closed_promoter": "has no reads at its promoter",
}
SCORED = ""
GENE_PLACES = ["chrom", "start", "end", "tss"]
REASON_CODES = pd.CategoricalDtype(pd.Index([SCORED, *GENE_REASONS], dtype="str"))
PAIR_COLUMNS = {
    "element": "int32",
    "gene_row": "int32",
    "sample": "int16",  # a position among the chromosome's samples
    "score": "float64",
    "contact": "float64",
    "activity": "float64",
    "self_promoter": "bool",
    "eligible": "bool",
}
STRENGTH = {"strength": "float64"}  # a share's numerator: activity × contact, or gABC's adaptation of it


def tss_sites(genes: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"gene_row": genes.index, "position": genes["tss"].to_numpy()})


def stacked(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


@dataclass(frozen=True)
class CellTables:
    """One sample, ready to be scored."""

    sample: str
    elements: pd.DataFrame  # sorted, with element_class
    genes: pd.DataFrame  # a row for each gene of the study: `reason`, and the method's own columns
    contacts: ContactMap | None


@dataclass(frozen=True)
class BySample:
    """What differs between the samples that share a chromosome's elements."""

    positions: np.ndarray  # of each row of `open_elements` among the chromosome's elements
    open_elements: pd.DataFrame  # a row for each element and sample where it is open
    genes: pd.DataFrame  # a row for each gene and sample, gene by gene
    gene_count: int

    @property
    def sample_count(self) -> int:
        return len(self.genes) // self.gene_count

    def spread(self, values: np.ndarray, dtype: type) -> np.ndarray:
        """A value for each row of `open_elements`, as elements by samples. A closed element has 0."""
        table: np.ndarray = np.zeros((self.positions[-1] + 1, self.sample_count), dtype)
        table[self.positions, self.open_elements["sample"].to_numpy()] = values
        return table


@dataclass(frozen=True)
class Chromosome:
    """One chromosome, or a stretch of it. Tables are indexed by `element` and by `gene_row`.

    Without `by_sample` it is one sample's, whose own columns stand in `elements` and `genes`.
    """

    elements: pd.DataFrame
    genes: pd.DataFrame  # those to score, with chrom, start, end and tss
    sites: pd.DataFrame  # gene_row and position, sorted: where each gene's contacts are read
    measured: Measured | None
    by_sample: BySample | None = None

    @cached_property
    def is_open(self) -> np.ndarray:
        """Elements by samples: which are the sample's."""
        if self.by_sample is None:
            return np.ones((len(self.elements), 1), bool)
        return self.by_sample.spread(np.array(True), bool)

    def of_elements(self, column: str) -> np.ndarray:
        """Elements by samples."""
        if self.by_sample is None:
            return self.elements[column].to_numpy(float)[:, None]
        return self.by_sample.spread(self.by_sample.open_elements[column].to_numpy(), float)

    def of_genes(self, column: str, dtype: type = float) -> np.ndarray:
        """Genes by samples."""
        table = self.genes if self.by_sample is None else self.by_sample.genes
        return table[column].to_numpy(dtype).reshape(len(self.genes), -1)


@dataclass(frozen=True)
class Fit:
    """What a model learns from a whole chromosome, so that any gene can later be scored alone."""

    elements: Columns = field(default_factory=dict)  # new columns
    genes: Columns = field(default_factory=dict)
    trace: pd.DataFrame | None = None


@dataclass(frozen=True)
class Scored:
    pairs: Columns
    counts: np.ndarray  # genes by samples: how many pairs have a score, whether or not they are in `pairs`


@dataclass(frozen=True)
class Model(ABC):
    options: Any  # has `window`
    has_own_sites: ClassVar[bool] = False
    own_columns: ClassVar[dict[str, str]] = STRENGTH  # of the pairs, with their types

    def sites(self, genes: pd.DataFrame, transcripts: pd.DataFrame) -> pd.DataFrame:
        """Where genes' contacts are read. Unless `has_own_sites`, it is at the TSS."""
        return tss_sites(genes)

    @property
    def reach(self) -> int:
        """How far from its sites a gene has contacts."""
        return self.options.window

    @abstractmethod
    def prepare(self, source: ContactMap, chrom: str, reach: int) -> Prepared: ...

    def fit(self, chromosome: Chromosome) -> Fit:
        return Fit()

    @abstractmethod
    def score(self, chromosome: Chromosome, rule: Cutoff | None) -> Scored:
        """At least the pairs that are links at the rule's loosest step or, with no rule, all that have a score."""

    def joined(self, parts: list[Columns]) -> Columns:
        """The pairs' columns in their order and types, even where there is no pair."""
        dtypes = PAIR_COLUMNS | self.own_columns
        return {
            name: np.concatenate([np.empty(0, dtype), *(part[name] for part in parts)], dtype=dtype, casting="unsafe")
            for name, dtype in dtypes.items()
        }


class OneSampleModel(Model):
    """A model that scores whole tiles, for one sample at a time."""

    @abstractmethod
    def tiles(self, chromosome: Chromosome) -> Iterator[Tile]:
        """With all of the pairs' columns. A pair whose `score` is missing is not scored."""

    def score(self, chromosome: Chromosome, rule: Cutoff | None) -> Scored:
        elements, genes = chromosome.elements.index.to_numpy(), chromosome.genes.index.to_numpy()
        counts = np.zeros((len(genes), 1), np.int64)
        parts = []
        for tile in self.tiles(chromosome):
            kept = tile.inside & ~np.isnan(tile.columns["score"])
            counts[tile.genes, 0] = np.count_nonzero(kept, axis=1)
            if rule is not None:
                values = tile.columns[rule.column]
                kept &= values <= rule.loosest if rule.keep == "at_most" else values >= rule.loosest
            places = {"element": elements[tile.elements], "gene_row": genes[tile.genes, None], "sample": np.array(0)}
            columns = places | tile.columns
            parts.append({name: np.broadcast_to(values, kept.shape)[kept] for name, values in columns.items()})
        return Scored(self.joined(parts), counts)
