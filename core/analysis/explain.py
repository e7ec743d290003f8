"""Why a pair is, or is not, a link: a few plain sentences from each method."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.explain_sentences import agreement, measures, thresholds
from cislink.core.errors import InputError
from cislink.core.study.result import MethodResult
from cislink.core.study.search import Region, Search
from cislink.core.study.study import Study

Verdict = Literal["link", "tested and negative", "not tested"]
_MOST_ELEMENTS = 20  # of one method and sample


@dataclass(frozen=True)
class Explanation:
    method: str
    sample: str  # empty for a panel method
    element: int | None  # a row of the method's elements; None where it has none in the region
    region: Region  # the element's, or else the one that was asked about
    gene: str
    verdict: Verdict
    sentences: list[str]

    @property
    def headline(self) -> str:
        return f"{self.method}{f' in {self.sample}' * bool(self.sample)}, {self.region} and {self.gene}: {self.verdict}"


def _pair(result: MethodResult, element: int, gene_row: int) -> pd.DataFrame:
    """Its one row, or none where it was not scored."""
    elements = result.pairs["element"].to_numpy()
    first, stop = np.searchsorted(elements, np.array([element, element + 1], elements.dtype))
    pairs = result.pairs.iloc[first:stop]
    if not (pairs["gene_row"] == gene_row).any():
        pairs = result.all_pairs(np.array([gene_row]))
    found = pairs[(pairs["element"] == element) & (pairs["gene_row"] == gene_row)]
    # An import may list one pair with both effects.
    return found.iloc[np.argsort(~result.called(found), kind="stable")[:1]]


def explain_pair(
    study: Study, result: MethodResult, element: int, gene_row: int, cutoffs: Mapping[str, float] | None = None
) -> Explanation:
    """One of a method's elements and one gene, at the method's own thresholds or at `cutoffs`."""
    place = result.elements.iloc[element]
    region = Region(str(place["chrom"]), int(place["start"]), int(place["end"]))
    sample = place.get("sample") if pd.notna(place.get("sample")) else ""
    told = partial(Explanation, result.name, sample, int(element), region, result.genes["gene"][gene_row])
    pair, calls = _pair(result, element, gene_row), partial(result.called, cutoffs=cutoffs)
    others = agreement(study, result, region, sample, gene_row, pair["effect"].item() if len(pair) else None)
    if pair.empty:
        return told("not tested", [result.passed_over(element, gene_row).sentence, *others])
    own = result.method.explain_score(result, pair, calls) if result.method.explain_score else []
    sentences = [*thresholds(result, pair, cutoffs or {}), *measures(result, pair, cutoffs), *own, *others]
    return told("link" if calls(pair)[0] else "tested and negative", sentences)


def _gene_row(study: Study, result: MethodResult, gene: str, place: Region) -> int | None:
    """Of several genes with this name, the nearest."""
    search = Search(result.genes, study.chromosomes) if len(result.genes) > len(study.genes) else study.search
    named = result.genes.iloc[search.gene_rows(gene)]
    apart = (named["tss"] - place.start).abs().astype(float).where(named["chrom"] == place.chrom).fillna(np.inf)
    return int(apart.idxmin()) if len(named) else None


def explain(study: Study, region: str, gene: str) -> list[Explanation]:
    """An explanation for each element that overlaps the region, in each method and each of its cell types."""
    place, results = study.search.require_region(region), [study.method(name) for name in study.methods]
    gene_rows = [_gene_row(study, result, gene, place) for result in results]
    if all(row is None for row in gene_rows):
        study.search.require_gene(gene)
    found = []
    for result, gene_row in zip(results, gene_rows, strict=True):
        inside = intervals.in_region(result.elements, place.chrom, place.start, place.end)
        for sample in [""] if result.on_panel else result.samples or [""]:
            elements = np.flatnonzero(inside & result.active_in(sample) if sample else inside)
            if len(elements) > _MOST_ELEMENTS:
                raise InputError(
                    f"{place} holds {len(elements):,} elements of {result.name}, and at most {_MOST_ELEMENTS} are "
                    "explained at once. Give one element's coordinates, or one position."
                )
            if gene_row is not None and len(elements):
                found += [explain_pair(study, result, element, gene_row) for element in elements.tolist()]
                continue
            name = gene if gene_row is None else result.genes["gene"][gene_row]
            why = f"{name} is not in the annotation." if gene_row is None else "The method has no element there."
            found.append(Explanation(result.name, sample, None, place, name, "not tested", [why]))
    return found


def explanation_lines(study: Study, region: str, gene: str) -> list[str]:
    """`explain` as text."""
    lines = ["Simulated data."] * study.simulated
    for told in explain(study, region, gene):
        lines += [told.headline, *(f"  {sentence}" for sentence in told.sentences)]
    return lines
