"""Which of a study's elements hold a site of which factors, as the results folder keeps it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.errors import InputError, suggestion
from cislink.core.memoize import remembered
from cislink.core.study.result import MethodResult
from cislink.core.study.study import Study

CAUTION = (
    "A site is not proof of regulation: the factor may not bind there in this cell type, or may bind to no effect."
)


@dataclass(frozen=True, eq=False)
class Sites:
    factors: pd.DataFrame  # factor, gene_row (-1 if it is no gene of the annotation) and motifs (blank if measured)
    elements: pd.DataFrame  # the study's shared elements, with `known` (whether sites were sought there) and any `gc`
    packed: np.ndarray  # elements by factors, as bits

    @cached_property
    def names(self) -> list[str]:
        return self.factors["factor"].tolist()

    @property
    def from_motifs(self) -> bool:
        return bool((self.factors["motifs"] != "").any())

    @property
    def source(self) -> str:
        """What a site is here, for a sentence."""
        return "motif matches" if self.from_motifs else "measured binding"

    def row_of(self, factor: str) -> int:
        """The exact spelling comes before another letter case."""
        spellings = [name for name in self.names if name.upper() == factor.upper()]
        if not spellings:
            raise InputError(f"The study has no sites of the factor '{factor}'. {suggestion(factor, self.names)}")
        return self.names.index(factor if factor in spellings else spellings[0])

    def held_by(self, elements: np.ndarray) -> np.ndarray:
        """These shared elements by all factors."""
        return np.unpackbits(self.packed[elements], axis=1, count=len(self.factors)).view(bool)

    def held_by_method(self, result: MethodResult, elements: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """These elements of a method by these factors."""
        byte, bit = np.divmod(factors, 8)
        return _packed_for(result, self)[np.ix_(elements, byte)] & (128 >> bit).astype(np.uint8) > 0

    def tables(self) -> dict[str, pd.DataFrame]:
        bits = pd.DataFrame(self.packed).rename(columns=str)
        return {"factors": self.factors, "factor_elements": self.elements.filter(["known", "gc"]), "factor_sites": bits}


@remembered(1)
def _packed_for(result: MethodResult, sites: Sites) -> np.ndarray:
    """An element of a method's own has the sites of the shared elements that it overlaps."""
    if result.elements[intervals.COORDINATES].equals(sites.elements[intervals.COORDINATES]):
        return sites.packed
    element, shared = intervals.overlaps(result.elements, sites.elements)
    packed = np.zeros((len(result.elements), sites.packed.shape[1]), np.uint8)
    np.bitwise_or.at(packed, element, sites.packed[shared])
    return packed


def has_factors(study: Study) -> bool:
    return "evidence.factors" in study.tables


@remembered(1)
def sites_of(study: Study) -> Sites:
    if not has_factors(study):
        raise InputError(
            f"The study '{study.name}' has no transcription factors. Under [evidence], give the genome's `sequence` "
            "(FASTA or .2bit) or binding sites as `factors`, and run it again."
        )
    factors, details, bits = (
        study.tables.read(f"evidence.{name}") for name in ("factors", "factor_elements", "factor_sites")
    )
    elements = pd.concat([study.measurements.elements, details], axis=1)
    return Sites(factors, elements, np.ascontiguousarray(bits.to_numpy(np.uint8)))
