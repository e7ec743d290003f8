"""Why a pair is, or is not, a link: a few plain sentences from each method."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.explain_sentences import across_samples, agreement, measures, thresholds
from cislink.core.analysis.locus import search_in
from cislink.core.analysis.scored_pair import owner_of, scored_rows
from cislink.core.errors import InputError
from cislink.core.study.result import MethodResult, Samples
from cislink.core.study.search import Region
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
    pair: pd.Series | None = field(default=None, compare=False, repr=False)  # its measures, if it was scored

    @property
    def headline(self) -> str:
        method = f"{self.method} in {self.sample}" if self.sample else self.method
        return f"{method}, {self.region} and {self.gene}: {self.verdict}"


def explain_pair(
    study: Study,
    result: MethodResult,
    element: int,
    gene_row: int,
    cutoffs: Mapping[str, float] | None = None,
    sample: Samples | None = None,
) -> Explanation:
    """One of a method's elements and one gene, at the method's own thresholds or at `cutoffs`.

    A pair that samples share is explained in `sample` or, of several or with none, where it is strongest.
    """
    place, owner = result.elements.iloc[element], owner_of(result, element)
    region = Region(str(place["chrom"]), int(place["start"]), int(place["end"]))
    is_shared = bool(result.shared_samples) and owner is None
    asked = result.members(sample) if is_shared and sample is not None else None
    scored = scored_rows(result, element, gene_row)
    rows = scored if asked is None else scored[scored["sample"].isin(asked)]
    calls = partial(result.called, cutoffs=cutoffs)
    pair = rows.iloc[np.lexsort((-rows["score"].to_numpy(), ~calls(rows)))[:1]]

    name = owner or ""
    if is_shared and len(pair):
        name = pair["sample"].item()
    elif asked and len(asked) == 1:
        name = asked[0]
    explanation = partial(Explanation, result.name, name, int(element), region, result.genes["gene"][gene_row])
    context = agreement(study, result, region, name, gene_row, pair["effect"].item() if len(pair) else None)
    if is_shared and len(scored) and len(result.shared_samples) > 1:
        context.insert(0, across_samples(result, scored, cutoffs))
    if pair.empty:
        return explanation("not tested", [result.passed_over(element, gene_row, asked).sentence, *context])
    by_method = result.method.explain_score(result, pair, calls) if result.method.explain_score else []
    sentences = [*thresholds(result, pair, cutoffs or {}), *measures(result, pair, cutoffs), *by_method, *context]
    return explanation("link" if calls(pair)[0] else "tested and negative", sentences, pair.astype(object).iloc[0])


def _gene_row(study: Study, result: MethodResult, gene: str, place: Region) -> int | None:
    """Of several genes with this name, the nearest."""
    named = result.genes.iloc[search_in(study, result).gene_rows(gene)]
    apart = (named["tss"] - place.start).abs().astype(float).where(named["chrom"] == place.chrom).fillna(np.inf)
    return int(apart.idxmin()) if len(named) else None


def _element_sets(result: MethodResult, sample: str | None) -> Iterator[tuple[list[str], np.ndarray]]:
    """Each set of elements that the method has for the sample or group, with the samples whose it is."""
    if result.on_panel or not result.samples:
        yield [], np.ones(len(result.elements), bool)
        return
    if sample is not None and not result.knows(sample):
        return
    samples = result.samples if sample is None else result.members(sample)
    if sharing := list(filter(result.is_shared, samples)):
        yield sharing, result.elements["sample"].isna().to_numpy()
    for name in samples:
        if not result.is_shared(name):
            yield [name], result.active_in(name)


def explain(study: Study, region: str, gene: str, sample: str | None = None) -> list[Explanation]:
    """An explanation for each element that overlaps the region, in each method. `sample` leaves out the others'."""
    place = study.search.require_region(region)
    if sample is not None and not any(result.knows(sample) for result in study.results):
        study.method().members(sample)  # refuses it, and names the nearest
    gene_rows = [_gene_row(study, result, gene, place) for result in study.results]
    if all(row is None for row in gene_rows):
        study.search.require_gene(gene)
    explanations = []
    for result, gene_row in zip(study.results, gene_rows, strict=True):
        inside = intervals.in_region(result.elements, place.chrom, place.start, place.end)
        for samples, in_set in _element_sets(result, sample):
            elements = np.flatnonzero(inside & in_set).tolist()
            if len(elements) > _MOST_ELEMENTS:
                raise InputError(
                    f"{place} holds {len(elements):,} elements of {result.name}, and at most {_MOST_ELEMENTS} are "
                    "explained at once. Give one element's coordinates, or one position."
                )
            if gene_row is not None and elements:
                explanations += [explain_pair(study, result, row, gene_row, None, samples or None) for row in elements]
                continue
            name = gene if gene_row is None else result.genes["gene"][gene_row]
            why = f"{name} is not in the annotation." if gene_row is None else "The method has no element there."
            whose = samples[0] if len(samples) == 1 else ""
            explanations.append(Explanation(result.name, whose, None, place, name, "not tested", [why]))
    return explanations


def explanation_lines(study: Study, region: str, gene: str, sample: str | None = None) -> list[str]:
    """`explain` as text."""
    lines = ["Simulated data."] if study.simulated else []
    for explanation in explain(study, region, gene, sample):
        lines += [explanation.headline, *(f"  {sentence}" for sentence in explanation.sentences)]
    return lines
