"""Factor → element → gene: the links whose element holds a factor's site."""

import numpy as np
import pandas as pd

from cislink.core.analysis.factors.ranking import is_ranked, ranked_factors, where_factors_lead
from cislink.core.analysis.factors.sites import sites_of
from cislink.core.analysis.links import Links
from cislink.core.analysis.locus import search_in
from cislink.core.analysis.specific import specific_genes
from cislink.core.errors import InputError
from cislink.core.study.study import Study

_LINK_COLUMNS = ["chrom", "start", "end", "element_class", "gene", "gene_id", "tss", "strand", "self_promoter"]
_LINK_COLUMNS += ["method", "sample", "effect", "score", "distance"]


def bound_links(study: Study, links: Links, chosen: np.ndarray, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each (factor, link) whose element holds the factor's site, among these factors and links, factor by factor."""
    factor, link = np.nonzero(sites_of(study).held_by_method(links.result, links.element[chosen], factors).T)
    return factors[factor], chosen[link]


def path_table(study: Study, links: Links, sample: str | None, factor: np.ndarray, link: np.ndarray) -> pd.DataFrame:
    """A row a factor and link, with the link's score in the sample."""
    table = links.result.link_table(links.pairs(link, sample), sample, links.cutoffs)[_LINK_COLUMNS]
    table["score"] = links.scores_in(sample)[link]
    factors = sites_of(study).factors.take(factor).reset_index(drop=True)
    table.insert(0, "factor", factors["factor"])
    return table.assign(site=np.where(factors["motifs"] == "", "measured", "motif"))


def target_table(
    study: Study, links: Links, sample: str | None = None, factor: str | None = None, gene: str | None = None
) -> pd.DataFrame:
    """A row a factor, element and gene: one factor's targets, one gene's factors, or both.

    With neither, the targets of the factors that stand out in the sample. With no sample, the static network's.
    """
    sites, wanted = sites_of(study), links.active_in(sample)
    if factor is not None:
        factors = np.array([sites.row_of(factor)])
    elif gene is not None:
        factors = np.arange(len(sites.factors))
    elif sample is not None:
        factors = ranked_factors(study, sample).query("stands_out").index.to_numpy()
    else:
        raise InputError("Name a sample, a factor or a gene: every factor's targets in every sample are too many.")
    if gene is not None:
        wanted = wanted & np.isin(links.gene_row, search_in(study, links.result).require_gene(gene))
    return path_table(study, links, sample, *bound_links(study, links, np.flatnonzero(wanted), factors))


def target_genes(study: Study, links: Links, sample: str, factor: int) -> pd.DataFrame:
    """A row a gene with an active link from one of the factor's sites. The sample's specific genes come first."""
    active = np.flatnonzero(links.active_in(sample) & ~links.self_promoter)
    _, bound = bound_links(study, links, active, np.array([factor]))
    pairs = pd.DataFrame({"element": links.element[bound], "score": links.scores_in(sample)[bound]})
    pairs["gene_row"] = links.gene_row[bound]
    by_gene = pairs.sort_values("score", ascending=False, kind="stable").groupby("gene_row")
    table = by_gene.agg(elements=("element", "size"), link_score=("score", "sum"), element=("element", "first"))
    table["gene"] = links.result.genes["gene"]
    table["specific_rank"] = specific_genes(links, study, sample)["rank"].astype("Int64")
    return table.sort_values(["specific_rank", "link_score"], ascending=[True, False], kind="stable")


def factors_in(study: Study, links: Links, elements: np.ndarray, sample: str | None) -> pd.DataFrame:
    """The factors with a site in these elements of the method, and in how many. With a sample, in its ranking."""
    sites = sites_of(study)
    counts = sites.held_by_method(links.result, elements, np.arange(len(sites.factors))).sum(axis=0)
    if sample is not None and is_ranked(study, sample):
        table = ranked_factors(study, sample)
    else:
        table = where_factors_lead(study)
    table = table.assign(elements=counts[table.index])
    return table[table["elements"] > 0]
