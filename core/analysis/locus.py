"""One place in the genome: which window to show, its links, and the pair whose evidence is wanted."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.evidence.at_locus import variant_region
from cislink.core.analysis.highlights import highlights
from cislink.core.analysis.links import Links
from cislink.core.analysis.window import elements_in, within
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


class NotFound(InputError):
    def __init__(self, query: str, near: list[str]) -> None:
        super().__init__(
            f"This study has no gene or region '{query[:60]}'. Type a symbol, an Ensembl id, "
            "or a region such as chr22:37,500,000-37,900,000 or 22:37.5M-37.9M."
        )
        self.near = near


@dataclass(frozen=True)
class Locus:
    region: Region
    gene_row: int | None  # the gene that was asked for
    remark: str = ""
    spot: Region | None = None  # whose evidence opens first: a position that was asked for, or a telling link


@dataclass(frozen=True)
class Selection:
    element: int
    gene_row: int
    pair: pd.Series | None  # None where the method did not score the two together


@remembered(16)
def search_in(study: Study, result: MethodResult) -> Search:
    """An import may bring genes that the annotation lacks."""
    return study.search if len(result.genes) == len(study.genes) else Search(result.genes, study.chromosomes)


def tss_of(result: MethodResult) -> np.ndarray:
    """As floats, since a gene from outside the annotation has none."""
    return result.genes["tss"].to_numpy(float, na_value=np.nan)


def element_region(result: MethodResult, element: int) -> Region:
    place = result.elements.iloc[element]
    return Region(place["chrom"], int(place["start"]), int(place["end"]))


def widened(region: Region, span: float, centre: float | None = None) -> Region:
    centre = (region.start + region.end) / 2 if centre is None else centre
    span = min(max(span, NARROWEST), WIDEST)
    start = max(round(centre - span / 2), 0)
    return Region(region.chrom, start, start + round(span))


def _around_gene(links: Links, gene_row: int, element: Region | None) -> Region:
    """Wide enough for the gene's strongest links, and for the element whose evidence is wanted."""
    gene = links.result.genes.iloc[gene_row]
    own = links.result.elements.take(
        strongest_first(links.pairs(links.gene_row == gene_row))["element"][:_LINKS_IN_VIEW]
    )
    ends = [*own["start"], *own["end"], *([] if pd.isna(gene["tss"]) else [gene["tss"]])] or [0]
    span = Region(gene["chrom"], int(min(ends)), int(max(ends)))
    reach = span.end - span.start
    least = np.clip(5 * reach, _AROUND_CLOSE_LINKS, _AROUND_A_GENE) if len(own) else _AROUND_A_GENE
    region = widened(span, max(1.45 * reach, least))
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


def find_locus(study: Study, links: Links, query: str, window: str = "", element: str = "") -> Locus:
    """The locus of a gene or region, or with no query a telling one.

    `window` is where the user has moved to. Until they move, the gene's `element` is kept in view.
    """
    search, remark, spot = search_in(study, links.result), "", None
    rows = search.gene_rows(query) if query else np.empty(0, int)
    if query and not len(rows):
        asked = search.region(query) or variant_region(study, query)
        if asked is None:
            raise NotFound(query, search.near_matches(query))
        spot = asked if asked.end - asked.start == 1 else None
        return replace(_fitted(links, search.region(window) or asked), spot=spot)
    if len(rows) > 1:
        remark = f"{len(rows)} genes have this name; this is the one with the most links."
    if not query:
        first = next(iter(highlights(links)), None)
        rows = np.array([first.gene_row if first else _gene_among_elements(links.result)])
        spot = element_region(links.result, links.element[first.link]) if first else None
    gene_row = best_gene_row(links, rows)
    if moved := search.region(window):
        fitted = _fitted(links, moved)
        return Locus(fitted.region, gene_row, fitted.remark, spot)
    return Locus(_around_gene(links, gene_row, search.region(element) or spot), gene_row, remark, spot)


def _gene_among_elements(result: MethodResult) -> int:
    if len(result.pairs):
        return int(result.pairs["gene_row"].iloc[result.pairs["score"].fillna(0).argmax()])
    middle = len(result.elements) // 2
    nearest = nearest_genes(result.elements.iloc[middle : middle + 1], result.genes.dropna(subset="tss"))
    return int(nearest["gene_row"][0]) if len(nearest) else 0


def in_window(links: Links, region: Region) -> np.ndarray:
    """For each link, whether its element or its TSS lies in the region."""
    result, tss = links.result, tss_of(links.result)
    elements = intervals.in_region(result.elements, region.chrom, region.start, region.end)
    genes = (result.genes["chrom"] == region.chrom).to_numpy() & (tss >= region.start) & (tss < region.end)
    return elements[links.element] | genes[links.gene_row]


def with_places(result: MethodResult, pairs: pd.DataFrame) -> pd.DataFrame:
    """The pairs with their element's position and their gene's name and TSS."""
    element, gene_row = pairs["element"].to_numpy(), pairs["gene_row"].to_numpy()
    places = {name: result.elements[name].array.take(element) for name in intervals.COORDINATES}
    return pairs.assign(**places, gene=result.genes["gene"].array.take(gene_row), tss=tss_of(result)[gene_row])


def locus_links(links: Links, locus: Locus, sample: str | None) -> pd.DataFrame:
    """The window's links with `active`: the asked-for gene's first, and then the strongest first.

    A panel method's inactive links stay, since they are the same network; another cell type's links do not.
    """
    inside, active = in_window(links, locus.region), links.active_in(sample)
    inside &= active | links.result.on_panel
    pairs = strongest_first(links.pairs(inside).assign(active=active[inside]))
    later = 2 * (pairs["gene_row"] != locus.gene_row) + pairs["self_promoter"]
    return with_places(links.result, pairs.take(np.argsort(later.to_numpy(), kind="stable")))


def _closest_element(result: MethodResult, region: Region, sample: str | None) -> int | None:
    near = np.flatnonzero(intervals.in_region(result.elements, region.chrom, region.start, region.end))
    if sample and not result.on_panel:
        near = near[result.active_in(sample)[near]]
    places = result.elements.take(near)
    misfit = (places["start"] - region.start).abs() + (places["end"] - region.end).abs()
    return int(near[misfit.argmin()]) if len(near) else None


def _scored_pair(result: MethodResult, element: int, gene_row: int) -> pd.Series | None:
    stored = result.pairs.iloc[
        slice(*np.searchsorted(result.pairs["element"].to_numpy(), np.array([element, element + 1], np.int32)))
    ]
    found = stored[stored["gene_row"] == gene_row]
    if found.empty:
        found = result.all_pairs(np.array([gene_row])).query("element == @element")
    return found.astype(object).iloc[0] if len(found) else None


def select_pair(
    study: Study, links: Links, locus: Locus, shown: pd.DataFrame, sample: str | None, element_text: str, gene_name: str
) -> Selection | None:
    """The pair of this element and gene. For whichever is not given, the strongest of the `shown` links fills in."""
    result = links.result
    search = search_in(study, result)
    named = search.gene_rows(gene_name) if gene_name else np.empty(0, int)
    named = named[np.asarray(result.genes["chrom"].take(named) == locus.region.chrom)]
    centre = (locus.region.start + locus.region.end) / 2
    gene_row = int(named[np.nan_to_num(np.abs(tss_of(result)[named] - centre)).argmin()]) if len(named) else None
    if asked := search.region(element_text) or (None if gene_name else locus.spot):
        if (element := _closest_element(result, asked, sample)) is None:
            return None
        there = within(shown, asked)
        if element_region(result, element) == asked:  # else it is a position, or another method's element
            there = there[(there["start"] == asked.start) & (there["end"] == asked.end)]
        there = there if gene_row is None else there[there["gene_row"].isin(named)]
        if len(there):
            element, gene_row = int(there["element"].iloc[0]), int(there["gene_row"].iloc[0])
        elif gene_row is None:
            nearest = nearest_genes(result.elements.iloc[[element]], study.genes)["gene_row"]
            gene_row = locus.gene_row if locus.gene_row is not None or nearest.empty else int(nearest[0])
        return None if gene_row is None else Selection(element, gene_row, _scored_pair(result, element, gene_row))
    gene_row = locus.gene_row if gene_row is None else gene_row
    own = shown if gene_row is None else shown[shown["gene_row"] == gene_row]
    if own.empty:
        places = elements_in(links, locus.region, sample)
        if gene_row is None or places.empty:
            return None
        own = result.all_pairs(np.array([gene_row]))  # a gene without links shows the pair in view that came closest
        own = strongest_first(own[own["element"].isin(places.index)])
        if own.empty:  # and one that was not scored, its closest element, whose evidence says why
            return Selection(int((places["start"] - tss_of(result)[gene_row]).abs().fillna(0).idxmin()), gene_row, None)
    best = own.astype(object).iloc[0]
    return Selection(int(best["element"]), int(best["gene_row"]), best)


def nearest_to(study: Study, result: MethodResult, element: int) -> pd.DataFrame:
    """`gene_row`, `gene` and `distance` of the element's nearest genes."""
    nearest = nearest_genes(result.elements.iloc[[element]], study.genes)
    return nearest.assign(gene=study.genes["gene"].array.take(nearest["gene_row"].to_numpy()))
