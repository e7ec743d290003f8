"""One view of a locus: its window, the links in it, and the pair whose evidence is open."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from cislink.core.analysis.links import Links
from cislink.core.analysis.locus import Locus, around_gene, find_locus, locus_links, search_in, tss_of, with_places
from cislink.core.analysis.selection import Selection, pair_at, pair_where_expressed, strongest_pair
from cislink.core.analysis.stack import StackRow, scored_samples
from cislink.core.memoize import remembered
from cislink.core.study.study import Study


@dataclass(frozen=True)
class LocusQuery:
    text: str = ""  # a gene, a region or a variant
    window: str = ""  # where the user has moved to
    sample: str | None = None
    rows: tuple[StackRow, ...] = ()  # if any are stacked, only their links are shown
    element: str = ""  # with `gene`, the pair whose evidence is wanted
    gene: str = ""


class OpenLocus:
    """All that the figure and the evidence share. Each part is worked out when first needed."""

    def __init__(self, study: Study, links: Links, query: LocusQuery) -> None:
        self.study, self.links, self.query = study, links, query
        self.sample, self.rows = query.sample, query.rows
        self._chosen = tuple(links.result.members(query.sample)) if query.sample else ()
        self._stacked = scored_samples(links.result, [name for row in query.rows for name in row.samples])
        element = query.element if query.gene.lower() in ("", query.text.lower()) else ""
        self.locus = find_locus(study, links, query.text, query.window, element, query.sample, self._stacked)

    def _links_in(self, locus: Locus) -> pd.DataFrame:
        links = locus_links(self.links, locus, self._stacked or self._chosen, keep_inactive=not self.rows)
        return links[:0] if self.rows and self.links.result.samples and not self._stacked else links

    @cached_property
    def shown(self) -> pd.DataFrame:
        """As `locus_links` gives them."""
        return self._links_in(self.locus)

    def measured(self, shown: pd.DataFrame) -> pd.DataFrame:
        """Some of the `shown` links with all their measures, from the sample where each scores highest."""
        places = np.searchsorted(self.links.rows, shown.index)
        return with_places(self.links.result, self.links.pairs(places, self._stacked or self._chosen or None))

    @property
    def pair_was_asked(self) -> bool:
        return bool(self.query.element) or (self.locus.spot is not None and not self.query.gene)

    @cached_property
    def pair(self) -> Selection | None:
        """It stays as the window moves."""
        query = self.query
        if query.window:
            return open_locus(self.links, self.study, replace(query, text=query.text or query.window, window="")).pair
        study, links, locus = self.study, self.links, self.locus
        samples, named = self._chosen or self._stacked or None, self._named_genes()
        place = search_in(study, links.result).region(query.element) or (None if query.gene else locus.spot)
        if place:
            there = self._links_in(replace(locus, region=place))
            return pair_at(study, links.result, there, place, samples, named, locus.gene_row)
        if len(named):
            locus = Locus(around_gene(study, links, int(named[0]), None, self._stacked), int(named[0]))
        shown = self._links_in(locus) if len(named) else self.shown
        pair = None if self._chosen else pair_where_expressed(study, links, shown, locus.gene_row, samples)
        return pair or strongest_pair(links, shown, locus.region, samples, locus.gene_row)

    @property
    def gene_row(self) -> int | None:
        """The gene in question: the one that was clicked, or else the one that was searched for."""
        return self.pair.gene_row if self.query.gene and self.pair else self.locus.gene_row

    def _named_genes(self) -> np.ndarray:
        """Those of the wanted name on the window's chromosome, the nearest first."""
        result, region = self.links.result, self.locus.region
        rows = search_in(self.study, result).gene_rows(self.query.gene) if self.query.gene else np.empty(0, int)
        rows = rows[np.asarray(result.genes["chrom"].take(rows) == region.chrom)]
        return rows[np.argsort(np.abs(tss_of(result)[rows] - (region.start + region.end) / 2), kind="stable")]


@remembered(32)
def open_locus(links: Links, study: Study, query: LocusQuery) -> OpenLocus:
    return OpenLocus(study, links, query)
