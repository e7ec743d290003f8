"""What sets one activity-by-contact method apart from another. `engine` does all that they share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from cislink.core.inputs.contacts import ContactMap
from cislink.core.methods.cells.hic import Measured, Prepared
from cislink.core.methods.cells.pairs import Tile

# Why a gene has no pairs in a cell type: the ledger's words, by the code in the table "genes".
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
_PAIR_COLUMNS = {
    "element": "int32",
    "gene_row": "int32",
    "score": "float64",
    "contact": "float64",
    "activity": "float64",
    "strength": "float64",  # the score's numerator: activity × contact, or gABC's adaptation of it
    "self_promoter": "bool",
    "eligible": "bool",
}


def tss_sites(genes: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame({"gene_row": genes.index, "position": genes["tss"].to_numpy()})


@dataclass(frozen=True)
class CellTables:
    """One cell type, ready to be scored."""

    sample: str
    elements: pd.DataFrame  # sorted, with element_class
    genes: pd.DataFrame  # a row for each gene of the study: `reason`, and the method's own columns
    contacts: ContactMap | None


@dataclass(frozen=True)
class Chromosome:
    """One cell type's chromosome. Tables are indexed by `element` and by `gene_row`."""

    elements: pd.DataFrame
    genes: pd.DataFrame  # those to score, with `tss`
    sites: pd.DataFrame  # gene_row and position, sorted: where each gene's contacts are read
    measured: Measured | None


@dataclass(frozen=True)
class Fit:
    """What a model learns from a whole chromosome, so that any gene can later be scored alone."""

    elements: dict[str, np.ndarray] = field(default_factory=dict)  # new columns
    genes: dict[str, np.ndarray] = field(default_factory=dict)
    trace: pd.DataFrame | None = None


@dataclass(frozen=True)
class Model(ABC):
    options: Any  # has `window`
    has_own_sites: ClassVar[bool] = False
    own_columns: ClassVar[dict[str, str]] = {}  # of the pairs, with their types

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
    def tiles(self, chromosome: Chromosome) -> Iterator[Tile]:
        """With all of the pairs' columns. A pair whose `score` is missing is not scored."""

    def no_pairs(self) -> pd.DataFrame:
        columns = _PAIR_COLUMNS | self.own_columns
        return pd.DataFrame({name: np.empty(0, kind) for name, kind in columns.items()})
