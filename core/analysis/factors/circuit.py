"""A sample's own network: its leading factors, its specific genes, and the enhancers between them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cislink.core.analysis.factors.ranking import is_ranked, leading_factors
from cislink.core.analysis.factors.sites import sites_of
from cislink.core.analysis.factors.targets import bound_links, path_table
from cislink.core.analysis.links import Links
from cislink.core.analysis.specific import enhancing_in, specific_genes
from cislink.core.memoize import remembered
from cislink.core.study.study import Study

FACTORS, GENES, ELEMENTS_A_GENE = 4, 15, 3


@dataclass(frozen=True)
class Circuit:
    study: Study
    links: Links
    sample: str
    factors: np.ndarray  # rows in the study's Sites, best first
    gene_rows: np.ndarray  # most specific first
    drawn: np.ndarray  # places in the Links: each gene's strongest enhancers that hold a site
    looping: np.ndarray  # places in the Links: the enhancers of the factors' own genes that hold a site

    @property
    def factor_names(self) -> list[str]:
        return sites_of(self.study).factors["factor"].take(self.factors).tolist()

    def sites_in(self, elements: np.ndarray) -> np.ndarray:
        """These elements by the circuit's factors."""
        return sites_of(self.study).held_by_method(self.links.result, elements, self.factors)

    @property
    def loops(self) -> np.ndarray:
        """Factors by factors: how many enhancers of the second one's gene hold a site of the first."""
        own_genes = sites_of(self.study).factors["gene_row"].to_numpy()[self.factors]
        regulates = self.links.gene_row[self.looping, None] == own_genes
        return self.sites_in(self.links.element[self.looping]).T.astype(int) @ regulates

    def table(self) -> pd.DataFrame:
        """A row a factor, element and gene of the drawing, the loops too."""
        paths = bound_links(self.study, self.links, np.union1d(self.drawn, self.looping), self.factors)
        return path_table(self.study, self.links, self.sample, *paths)


def _neighbours_together(links: Links, gene_rows: np.ndarray) -> np.ndarray:
    """The genes in their order, but with those of one component side by side, since they share elements."""
    return gene_rows[np.argsort(pd.factorize(links.gene_components[gene_rows])[0], kind="stable")]


@remembered(8)
def circuit_of(links: Links, study: Study, sample: str) -> Circuit | None:
    """None where no factor stands out in the sample, or none has a site in a specific gene's enhancer."""
    if not is_ranked(study, sample):
        return None
    factors = leading_factors(study, sample, FACTORS)
    bound = np.unique(bound_links(study, links, np.flatnonzero(enhancing_in(links, sample)), factors)[1])
    specific = specific_genes(links, study, sample).index.to_numpy()
    gene_rows = specific[np.isin(specific, links.gene_row[bound])][:GENES]
    if not len(gene_rows):
        return None
    candidates = bound[np.isin(links.gene_row[bound], gene_rows)]
    scores = pd.Series(np.nan_to_num(links.scores_in(sample)[candidates]))
    place_in_gene = scores.groupby(links.gene_row[candidates]).rank(method="first", ascending=False).to_numpy()
    looping = bound[np.isin(links.gene_row[bound], sites_of(study).factors["gene_row"].take(factors))]
    drawn = candidates[place_in_gene <= ELEMENTS_A_GENE]
    return Circuit(study, links, sample, factors, _neighbours_together(links, gene_rows), drawn, looping)
