"""The element and gene whose evidence a locus opens."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cislink.core.analysis.links import Links
from cislink.core.analysis.stack import scores_among, telling_samples
from cislink.core.analysis.window import elements_in, rows_in, within
from cislink.core.memoize import remembered
from cislink.core.methods.pairs import strongest_first
from cislink.core.methods.panel.nearest import nearest_genes
from cislink.core.study.result import MethodResult
from cislink.core.study.search import Region
from cislink.core.study.study import Study


@dataclass(frozen=True)
class Selection:
    element: int
    gene_row: int
    samples: tuple[str, ...] | None  # in which the pair is judged; None for all
    by_expression: bool = False  # the sample was picked as the one that expresses the gene most


def element_region(result: MethodResult, element: int) -> Region:
    chrom, start, end = (result.elements[column].iloc[element] for column in ("chrom", "start", "end"))
    return Region(chrom, int(start), int(end))


@remembered(16)
def nearest_to(study: Study, result: MethodResult, element: int) -> pd.DataFrame:
    """`gene_row`, `gene` and `distance` of the element's nearest genes."""
    nearest = nearest_genes(result.elements.iloc[[element]], study.genes)
    return nearest.assign(gene=study.genes["gene"].array.take(nearest["gene_row"].to_numpy()))


def _element_at(result: MethodResult, place: Region, samples: tuple[str, ...] | None) -> int | None:
    """Of the elements there, the one that fits the place best. One that is open in the samples comes first."""
    rows = rows_in(result, place)
    if not len(rows):
        return None
    elements = result.elements.take(rows)
    misfit = (elements["start"] - place.start).abs() + (elements["end"] - place.end).abs()
    is_closed = ~result.active_in(samples)[rows] if samples and not result.on_panel else np.zeros(len(rows), bool)
    return int(rows[np.lexsort((misfit, is_closed))[0]])


def pair_at(
    study: Study,
    result: MethodResult,
    shown: pd.DataFrame,
    place: Region,
    samples: tuple[str, ...] | None,
    gene_rows: np.ndarray,
    searched_gene: int | None,
) -> Selection | None:
    """An element's pair with the first of `gene_rows`, which share a name.

    With none named it is the element's first `shown` link; else its pair with the searched gene, or the nearest.
    """
    if (element := _element_at(result, place, samples)) is None:
        return None
    there = within(shown, place)
    if element_region(result, element) == place:  # else it is a position, or another method's element
        there = there[(there["start"] == place.start) & (there["end"] == place.end)]
    if len(gene_rows):
        there = there[there["gene_row"].isin(gene_rows)]
    if len(there):
        return Selection(int(there["element"].iloc[0]), int(there["gene_row"].iloc[0]), samples)
    if len(gene_rows):
        return Selection(element, int(gene_rows[0]), samples)
    if searched_gene is not None:
        return Selection(element, searched_gene, samples)
    nearest = nearest_to(study, result, element)["gene_row"]
    return Selection(element, int(nearest[0]), samples) if len(nearest) else None


@remembered(4)
def _elements_by_score(result: MethodResult, gene_row: int, samples: tuple[str, ...] | None) -> np.ndarray:
    return strongest_first(result.all_pairs(np.array([gene_row]), samples))["element"].unique()


def pair_where_expressed(
    study: Study, links: Links, shown: pd.DataFrame, gene_row: int | None, among: tuple[str, ...] | None
) -> Selection | None:
    """The gene's strongest link in the sample that expresses it most, if samples have scores of their own."""
    highest = telling_samples(study, gene_row, among)[:1]
    if gene_row is None or not highest or not links.result.is_shared(highest[0]):
        return None
    of_gene = shown[(shown["gene_row"] == gene_row) & ~shown["self_promoter"]]
    is_link, scores = scores_among(links, tuple(highest), of_gene.index.to_numpy())
    if not is_link.any():
        return None
    return Selection(int(of_gene["element"].iloc[np.nanargmax(scores)]), gene_row, tuple(highest), by_expression=True)


def strongest_pair(
    links: Links, shown: pd.DataFrame, region: Region, samples: tuple[str, ...] | None, gene_row: int | None
) -> Selection | None:
    """The first `shown` link, or the gene's. For a gene without one, it is the pair in view that came closest."""
    of_gene = shown if gene_row is None else shown[shown["gene_row"] == gene_row]
    if len(of_gene):
        return Selection(int(of_gene["element"].iloc[0]), int(of_gene["gene_row"].iloc[0]), samples)
    in_view = elements_in(links.result, region)
    if gene_row is None or in_view.empty:
        return None
    scored = _elements_by_score(links.result, gene_row, samples)
    if len(scored_in_view := scored[np.isin(scored, in_view.index)]):
        return Selection(int(scored_in_view[0]), gene_row, samples)
    # The evidence of the closest element will say why the gene was not scored.
    tss = links.result.genes["tss"].iloc[gene_row]
    return Selection(int((in_view["start"] - (0 if pd.isna(tss) else tss)).abs().idxmin()), gene_row, samples)
