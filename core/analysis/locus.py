"""One place in the genome: which window to show, and its links."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cislink.core import builds, intervals
from cislink.core.analysis.evidence.at_locus import variant_region
from cislink.core.analysis.highlights import telling_link
from cislink.core.analysis.links import Links
from cislink.core.analysis.selection import element_region
from cislink.core.analysis.stack import links_of_samples, scores_among
from cislink.core.analysis.window import rows_in
from cislink.core.errors import InputError
from cislink.core.memoize import remembered
from cislink.core.methods.pairs import strongest_first
from cislink.core.methods.panel.nearest import nearest_genes
from cislink.core.study.result import MethodResult
from cislink.core.study.search import Region, Search
from cislink.core.study.study import Study

WIDEST = 10_000_000
NARROWEST = 1_000
_AROUND_A_GENE = 400_000
_AROUND_CLOSE_LINKS = 100_000
_LINKS_IN_VIEW = 12
_PAST_THE_LAST = 100_000
_SAME_IN_ALL_SAMPLES = ["element", "gene_row", "effect", "distance", "self_promoter", "active"]


class NotFound(InputError):
    """`near` has the genes that may have been meant."""

    def __init__(self, query: str, near: list[str], reason: str = "") -> None:
        if not reason and re.fullmatch(r"rs\d+", query, re.I):
            reason = (
                f"{query[:60]} is not among this study's variants. Only the rsIDs in its own GWAS and eQTL files are "
                "known. Type the variant's position instead, such as chr22:37,500,000."
            )
        super().__init__(
            reason
            or f"This study has no gene or region '{query[:60]}'. Type a symbol, an Ensembl id, "
            "or a region such as chr22:37,500,000-37,900,000 or 22:37.5M-37.9M."
        )
        self.near = near


@dataclass(frozen=True)
class Locus:
    region: Region
    gene_row: int | None  # the gene that was asked for
    remark: str = ""
    spot: Region | None = None  # whose evidence opens first: a position that was asked for, or a telling link


@remembered(16)
def search_in(study: Study, result: MethodResult) -> Search:
    """An import may bring genes that the annotation lacks."""
    return study.search if len(result.genes) == len(study.genes) else Search(result.genes, study.chromosomes)


@remembered(1)
def tss_of(result: MethodResult) -> np.ndarray:
    """As floats, since a gene from outside the annotation has none."""
    return result.genes["tss"].to_numpy(float, na_value=np.nan)


def widened(region: Region, span: float, centre: float | None = None) -> Region:
    centre = (region.start + region.end) / 2 if centre is None else centre
    span = min(max(span, NARROWEST), WIDEST)
    start = max(round(centre - span / 2), 0)
    return Region(region.chrom, start, start + round(span))


@remembered(64)
def chromosome_length(study: Study, result: MethodResult, chrom: str) -> int:
    """By the genome's name or a contact map's header. Failing those, it ends just past its last gene or element."""
    ends = [table["end"][table["chrom"] == chrom].max() for table in (result.genes, result.elements)]
    last = np.nanmax([0, *pd.array(ends, "Float64").to_numpy(float, na_value=np.nan)])
    stated = builds.length_of(builds.build_of(study.genome), chrom) or study.record.chromosomes.get(chrom, 0)
    return int(stated if stated > last else last + _PAST_THE_LAST)


def on_chromosome(study: Study, result: MethodResult, region: Region) -> Region:
    """A window that runs past the chromosome's end is moved back, and keeps its width if it can."""
    excess = max(region.end - chromosome_length(study, result, region.chrom), 0)
    return Region(region.chrom, max(region.start - excess, 0), region.end - excess)


def around_gene(
    study: Study, links: Links, gene_row: int, element: Region | None, stacked: tuple[str, ...] = ()
) -> Region:
    """Wide enough for the gene's strongest links, in the `stacked` samples if any, and for the wanted element."""
    gene = links.result.genes.iloc[gene_row]
    pairs = links.pairs(links.gene_row == gene_row)
    if stacked and len(in_stack := pairs[pairs.index.isin(links_of_samples(links, stacked)[0])]):
        pairs = in_stack
    strongest = strongest_first(pairs)[:_LINKS_IN_VIEW]
    linked = links.result.elements.take(strongest["element"])
    ends = [*linked["start"], *linked["end"], *([] if pd.isna(gene["tss"]) else [gene["tss"]])] or [0]
    span = Region(gene["chrom"], int(min(ends)), int(max(ends)))
    reach = span.end - span.start
    if linked.empty:
        least = _AROUND_A_GENE
    elif any(entry.band and span.chrom in entry.chromosomes for entry in study.record.maps):
        least = np.clip(5 * reach, _AROUND_CLOSE_LINKS, _AROUND_A_GENE)  # a contact map says little from close up
    else:
        least = _AROUND_CLOSE_LINKS
    region = widened(span, max(1.35 * reach, least))
    if element is None or element.chrom != region.chrom or (region.start < element.end and element.start < region.end):
        return region
    both = Region(region.chrom, min(span.start, element.start), max(span.end, element.end))
    return widened(both, 1.2 * (both.end - both.start))


def _fitted(links: Links, region: Region) -> Locus:
    if region.end - region.start <= WIDEST:
        is_point = region.end - region.start == 1
        return Locus(widened(region, _AROUND_A_GENE if is_point else region.end - region.start), None)
    inside = np.flatnonzero(in_window(links, region))
    if len(inside):
        centre = element_region(links.result, links.element[inside[links.column("score")[inside].argmax()]]).start
    else:
        centre = region.start + WIDEST // 2
    centre = min(max(centre, region.start + WIDEST // 2), region.end - WIDEST // 2)
    return Locus(widened(region, WIDEST, centre), None, f"The widest view is {WIDEST // 10**6} Mb, so this is a part.")


def best_gene_row(links: Links, rows: np.ndarray) -> int:
    """Of the genes that share a name, the one with the most links."""
    return int(rows[links.gene_degrees[rows].argmax()])


def _region_locus(study: Study, links: Links, query: str, moved: Region | None) -> Locus:
    search = search_in(study, links.result)
    asked = search.region(query) or variant_region(study, query)
    if asked is None:
        raise NotFound(query, search.near_matches(query))
    length = chromosome_length(study, links.result, asked.chrom)
    if asked.start >= length:
        reason = f"{asked} lies past the end of {asked.chrom}, at {length:,}."
        raise NotFound(query, [], f"{reason} Is the position of another genome build?")
    spot = asked if asked.end - asked.start == 1 else None
    return replace(_fitted(links, moved or replace(asked, end=min(asked.end, length))), spot=spot)


def _gene_locus(
    study: Study, links: Links, rows: np.ndarray, moved: Region | None, element: Region | None, stacked: tuple[str, ...]
) -> Locus:
    gene_row = best_gene_row(links, rows)
    if moved and moved.chrom == links.result.genes["chrom"][gene_row]:
        return replace(_fitted(links, moved), gene_row=gene_row)
    if moved:
        return _fitted(links, moved)
    remark = f"{len(rows)} genes have this name; this is the one with the most links." if len(rows) > 1 else ""
    return Locus(around_gene(study, links, gene_row, element, stacked), gene_row, remark)


def _telling_locus(study: Study, links: Links, sample: str | None) -> Locus:
    telling = telling_link(links, sample)
    gene_row = telling.gene_row if telling else _gene_among_elements(links.result)
    spot = None
    if telling and not links.result.shared_samples:  # else the gene opens where it is most expressed
        spot = element_region(links.result, links.element[telling.link])
    return Locus(around_gene(study, links, gene_row, spot), gene_row, spot=spot)


def find_locus(
    study: Study,
    links: Links,
    query: str,
    window: str = "",
    element: str = "",
    sample: str | None = None,
    stacked: tuple[str, ...] = (),
) -> Locus:
    """The locus of a gene or region, or with no query a telling one.

    `window` is where the user has moved to. Until they move, the gene's `element` is kept in view.
    """
    search = search_in(study, links.result)
    moved = search.region(window)
    if not query:
        locus = _fitted(links, moved) if moved else _telling_locus(study, links, sample)
    elif len(rows := search.gene_rows(query)):
        locus = _gene_locus(study, links, rows, moved, search.region(element), stacked)
    else:
        locus = _region_locus(study, links, query, moved)
    return replace(locus, region=on_chromosome(study, links.result, locus.region))


def _gene_among_elements(result: MethodResult) -> int:
    if len(result.pairs):
        return int(result.pairs["gene_row"].iloc[result.pairs["score"].fillna(0).argmax()])
    middle = len(result.elements) // 2
    nearest = nearest_genes(result.elements.iloc[middle : middle + 1], result.genes.dropna(subset="tss"))
    return int(nearest["gene_row"][0]) if len(nearest) else 0


def in_window(links: Links, region: Region) -> np.ndarray:
    """For each link, whether its element or its TSS lies in the region."""
    result, tss = links.result, tss_of(links.result)
    elements = np.zeros(len(result.elements), bool)
    elements[rows_in(result, region)] = True
    genes = (result.genes["chrom"] == region.chrom).to_numpy() & (tss >= region.start) & (tss < region.end)
    return elements[links.element] | genes[links.gene_row]


def with_places(result: MethodResult, pairs: pd.DataFrame) -> pd.DataFrame:
    """The pairs with their element's position and their gene's name and TSS."""
    element, gene_row = pairs["element"].to_numpy(), pairs["gene_row"].to_numpy()
    places = {name: result.elements[name].array.take(element) for name in intervals.COORDINATES}
    return pairs.assign(**places, gene=result.genes["gene"].array.take(gene_row), tss=tss_of(result)[gene_row])


def locus_links(links: Links, locus: Locus, samples: Sequence[str] | None, keep_inactive: bool = True) -> pd.DataFrame:
    """The window's links with `active`, indexed by stored row: the searched gene's first, then the strongest.

    The `score` is the highest among the samples. Other measures that differ between samples are left out.
    A panel method's inactive links can stay, since they are the same network. Another sample's links cannot.
    """
    result, pairs = links.result, links.pairs(np.flatnonzero(in_window(links, locus.region))).assign(active=True)
    if samples:
        pairs["active"], scores = scores_among(links, tuple(samples), pairs.index.to_numpy())
        if result.shared_samples:
            pairs = pairs[_SAME_IN_ALL_SAMPLES].assign(score=scores)
        if not (keep_inactive and result.on_panel):
            pairs = pairs[pairs["active"]]
    pairs = strongest_first(pairs)
    return with_places(result, pairs.take(np.lexsort((pairs["self_promoter"], pairs["gene_row"] != locus.gene_row))))
