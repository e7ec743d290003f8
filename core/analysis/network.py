"""The static network's components, and the part of it that a user asks for."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cislink.core.analysis.highlights import highlights
from cislink.core.analysis.links import Links
from cislink.core.analysis.locus import NotFound, best_gene_row, in_window, search_in
from cislink.core.memoize import remembered
from cislink.core.schema import ELEMENT_TYPES
from cislink.core.study.study import Study

_READABLE_LINKS = 200  # up to this many, genes' names can be read without zooming


@dataclass(frozen=True)
class Scope:
    title: str
    chrom: str
    chosen: np.ndarray  # places in the Links
    gene_row: int | None = None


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
        genes=tally(links.gene_components),
        elements=tally(of_member),
        links=tally(links.components),
        silencer_links=tally(links.components[links.silences]),
    )


def on_chromosome(links: Links, chrom: str) -> np.ndarray:
    return np.flatnonzero((links.result.genes["chrom"] == chrom).to_numpy()[links.gene_row])


def _neighbourhood(links: Links, gene_row: int) -> Scope:
    """The gene, its elements and their other genes; and those genes' other elements while the picture stays small."""
    own = np.zeros(len(links.result.elements), bool)
    own[links.element[links.gene_row == gene_row]] = True
    near = np.flatnonzero(own[links.element])
    wider = np.flatnonzero(np.isin(links.gene_row, links.gene_row[near], kind="table"))
    gene = links.result.genes.iloc[gene_row]
    return Scope(f"Around {gene['gene']}", gene["chrom"], wider if len(wider) <= _READABLE_LINKS else near, gene_row)


def find_scope(study: Study, links: Links, query: str, component: int = 0) -> Scope:
    """A component by number; else a gene's neighbourhood, a chromosome or a region; else a telling default."""
    if len(members := np.flatnonzero(links.components == component)):
        row = component_table(links).iloc[component - 1]
        return Scope(f"The component of {row['hub']} · {row['chrom']}", row["chrom"], members)
    search = search_in(study, links.result)
    if not query:
        table = component_table(links).query("links <= @_READABLE_LINKS")
        if table.empty:
            return _neighbourhood(links, highlights(links)[0].gene_row)
        interest = table["links"] + 4 * table["genes"] + 12 * table["silencer_links"].clip(upper=5)
        return find_scope(study, links, "", table["component"][interest.idxmax()])
    if len(rows := search.gene_rows(query)):
        return _neighbourhood(links, best_gene_row(links, rows))
    if region := search.region(query):
        title = region.chrom if study.chromosomes.match(query) else str(region)
        return Scope(title, region.chrom, np.flatnonzero(in_window(links, region)))
    raise NotFound(query, search.near_matches(query))


def of_type(links: Links, chosen: np.ndarray, element_type: str) -> np.ndarray:
    """Those whose element is of this type; all of them for any other word."""
    if element_type not in ELEMENT_TYPES:
        return chosen
    return chosen[links.element_types[links.element[chosen]] == ELEMENT_TYPES.index(element_type)]


def strongest(links: Links, chosen: np.ndarray, most: int, gene_row: int | None = None) -> np.ndarray:
    """At most this many of the chosen links, in their order. That gene's own are kept first."""
    if len(chosen) <= most:
        return chosen
    order = np.lexsort((-links.column("score")[chosen], links.gene_row[chosen] != gene_row))
    return np.sort(chosen[order[:most]])
