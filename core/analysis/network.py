"""The static network's components, and the part of it that a user asks for."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cislink.core.analysis.evidence.at_locus import variant_region
from cislink.core.analysis.highlights import telling_link
from cislink.core.analysis.links import Links
from cislink.core.analysis.locus import NotFound, best_gene_row, in_window, search_in, widened
from cislink.core.analysis.specific import gene_kind, specific_genes
from cislink.core.memoize import remembered
from cislink.core.schema import ELEMENT_TYPES
from cislink.core.study.search import Region
from cislink.core.study.study import Study

MOST_DRAWN = 800
_READABLE_LINKS = 200  # up to this many, genes' names can be read without zooming
_SPECIFIC_GENES = 10
_AROUND_A_VARIANT = 400_000


@dataclass(frozen=True)
class Scope:
    title: str
    chrom: str
    chosen: np.ndarray  # places in the Links
    asked: tuple[int, ...] = ()  # the rows of the genes that it is about


@remembered(8)
def component_table(links: Links) -> pd.DataFrame:
    """A row a component, largest first."""
    count = int(links.gene_components.max(initial=0))
    firsts = np.flatnonzero(np.diff(links.element, prepend=-1))  # one link of each element
    members, of_member = links.result.elements.take(links.element[firsts]), links.components[firsts]
    spans = members.groupby(of_member).agg(chrom=("chrom", "first"), start=("start", "min"), end=("end", "max"))
    busiest = pd.Series(links.gene_degrees).groupby(links.gene_components).idxmax().drop(0, errors="ignore")

    def tally(components: np.ndarray) -> np.ndarray:
        return np.bincount(components, minlength=count + 1)[1:]

    table = spans.rename_axis("component").reset_index()
    return table.assign(
        hub=links.result.genes["gene"].array.take(busiest.to_numpy()),
        hub_row=busiest.to_numpy(),
        genes=tally(links.gene_components),
        elements=tally(of_member),
        links=tally(links.components),
        silencer_links=tally(links.components[links.silences]),
    )


def on_chromosome(links: Links, chrom: str) -> np.ndarray:
    return np.flatnonzero((links.result.genes["chrom"] == chrom).to_numpy()[links.gene_row])


def _neighbourhood(links: Links, gene_row: int) -> Scope:
    """The gene, its elements and their other genes; and those genes' other elements while the picture stays small."""
    near = np.flatnonzero(np.isin(links.element, links.element[links.gene_row == gene_row], kind="table"))
    wider = np.flatnonzero(np.isin(links.gene_row, links.gene_row[near], kind="table"))
    gene = links.result.genes.iloc[gene_row]
    chosen = wider if len(wider) <= _READABLE_LINKS else near
    return Scope(f"Around {gene['gene']}", gene["chrom"], chosen, (gene_row,))


def _component(links: Links, gene_row: int) -> Scope:
    gene = links.result.genes.iloc[gene_row]
    members = np.flatnonzero(links.components == links.gene_components[gene_row])
    return Scope(f"The component of {gene['gene']} · {gene['chrom']}", gene["chrom"], members, (gene_row,))


def _around_variant(links: Links, name: str, place: Region) -> Scope:
    """The genes of the elements that hold it; or, where no linked element does, the links nearby."""
    gene_rows = np.unique(links.gene_row[in_window(links, place)])
    if not len(gene_rows):
        nearby = np.flatnonzero(in_window(links, widened(place, _AROUND_A_VARIANT)))
        return Scope(f"Near {name}, which lies in no linked element", place.chrom, nearby)
    chosen = np.flatnonzero(np.isin(links.gene_row, gene_rows))
    return Scope(f"Around {name}", place.chrom, chosen, tuple(gene_rows.tolist()))


def find_scope(study: Study, links: Links, query: str, component: str = "") -> Scope:
    """The component of the gene of that name; else the surroundings of a gene or variant, a chromosome or a region."""
    search = search_in(study, links.result)
    if component and len(rows := search.gene_rows(component)):
        return _component(links, best_gene_row(links, rows))
    if len(rows := search.gene_rows(query)):
        return _neighbourhood(links, best_gene_row(links, rows))
    region = search.region(query) or variant_region(study, query)
    if region is None:
        raise NotFound(query or component, search.near_matches(query or component))
    if region.end - region.start == 1:
        return _around_variant(links, query, region)
    title = region.chrom if study.chromosomes.match(query) else str(region)
    return Scope(title, region.chrom, np.flatnonzero(in_window(links, region)))


def _telling_gene(links: Links) -> int:
    """The busiest gene of the richest component that can be read without zooming; or else a highlight's."""
    table = component_table(links).query("links <= @_READABLE_LINKS")
    if table.empty:
        highlight = telling_link(links)
        assert highlight is not None, "there are links"
        return highlight.gene_row
    interest = table["links"] + 4 * table["genes"] + 12 * table["silencer_links"].clip(upper=5)
    return int(table["hub_row"][interest.idxmax()])


def default_scope(links: Links, unmoved: Links) -> Scope:
    """The gene is chosen among the links at the method's own thresholds, so that a slider does not swap it."""
    gene_row = _telling_gene(unmoved if len(unmoved) else links)
    if not links.gene_degrees[gene_row]:
        gene_row = _telling_gene(links)
    component = _component(links, gene_row)
    return component if len(component.chosen) <= 2 * _READABLE_LINKS else _neighbourhood(links, gene_row)


def sample_scope(study: Study, links: Links, sample: str) -> Scope | None:
    """The sample's most specific genes, their active elements, and those elements' other active links.

    Where no gene is specific, those with the most active links stand in. None where no link is active.
    """
    active = links.active_in(sample)
    if not active.any():
        return None
    gene_rows = specific_genes(links, study, sample).index.to_numpy()[:_SPECIFIC_GENES]
    kind = gene_kind(links, sample) if len(gene_rows) else "linked"
    if not len(gene_rows):
        gene_rows = pd.Series(links.gene_row[active]).value_counts().index.to_numpy()[:_SPECIFIC_GENES]
    theirs = active & np.isin(links.gene_row, gene_rows)
    neighbours = active & np.isin(links.element, links.element[theirs], kind="table")
    chosen = neighbours if neighbours.sum() <= 2 * _READABLE_LINKS else theirs
    chrom = links.result.genes["chrom"].iloc[gene_rows[0]]
    return Scope(f"Around the most {kind} genes of {sample}", chrom, np.flatnonzero(chosen), tuple(gene_rows.tolist()))


def of_type(links: Links, chosen: np.ndarray, element_type: str) -> np.ndarray:
    """Those whose element is of this type; all of them for any other word."""
    if element_type not in ELEMENT_TYPES:
        return chosen
    return chosen[links.element_types[links.element[chosen]] == ELEMENT_TYPES.index(element_type)]


def strongest(links: Links, chosen: np.ndarray, most: int, asked: tuple[int, ...] = ()) -> np.ndarray:
    """At most this many of the chosen links, in their order. Those of the `asked` genes are kept first."""
    if len(chosen) <= most:
        return chosen
    order = np.lexsort((-links.column("score")[chosen], ~np.isin(links.gene_row[chosen], asked)))
    return np.sort(chosen[order[:most]])
