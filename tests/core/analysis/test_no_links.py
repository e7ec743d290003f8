"""An empty answer gives its true reason, and a gene's silencers show under a method that cannot find them."""

import numpy as np

from cislink.components.library import Library
from cislink.components.view import View
from cislink.components.widgets.other_methods import linked_elsewhere
from cislink.core.analysis.links import Links
from cislink.core.analysis.no_links import why_gene_has_none, why_none_in_region
from cislink.core.analysis.silencers import silencers_of
from cislink.core.study.search import Region


def test_a_gene_on_a_chromosome_without_data_is_not_told_to_loosen_a_threshold(breast):
    links, (esr1,) = Links(breast.method("capp")), breast.search.gene_rows("ESR1")
    assert why_gene_has_none(links, esr1).startswith("CAPP has no data on chr6")
    assert why_none_in_region(links, Region("chr6", 151_000_000, 153_000_000)) == why_gene_has_none(links, esr1)


def test_loosening_is_advised_for_just_the_genes_that_it_would_link(demo):
    result = demo.method("capp")
    links, loosest = Links(result), Links(result, {cutoff.key: cutoff.loosest for cutoff in result.rule})
    gained = (links.gene_degrees == 0) & (loosest.gene_degrees > 0)
    for wanted, genes in (True, gained), (False, loosest.gene_degrees == 0):
        assert {"Looser" in why_gene_has_none(links, row) for row in np.flatnonzero(genes)[:8]} == {wanted}
    assert why_gene_has_none(links, links.gene_row[0]) is None


def test_a_locus_names_the_silencers_within_an_empirical_fdr_of_a_tenth(demo):
    silencers = demo.links("capp").query("effect == 'silencer'")
    lowest = silencers.groupby("gene")["empirical_fdr"].min()
    trusted, doubtful = (demo.search.gene_rows(gene)[0] for gene in (lowest.idxmin(), lowest.idxmax()))
    expected = silencers[(silencers["gene"] == lowest.idxmin()) & (silencers["empirical_fdr"] <= 0.1)]
    assert set(silencers_of(demo, trusted)[demo.method("capp")]["start"]) == set(expected["start"])
    assert demo.method("capp") not in silencers_of(demo, doubtful)
    view = View.of(Library([demo]), "method=learned")
    assert "by CAPP" in str(linked_elsewhere(view, trusted))
