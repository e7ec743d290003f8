"""Networks, samples and properties against plain recomputations from the link table."""

import networkx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from cislink.components.figures.network_layout import ring_layout, spring_layout
from cislink.core.analysis.highlights import intervening_genes
from cislink.core.analysis.links import Links
from cislink.core.analysis.network import component_table
from cislink.core.analysis.properties import clustered_rank_test, gene_expression_traits, link_properties
from cislink.core.analysis.samples import sample_networks


@pytest.fixture(scope="module")
def links(demo):
    return Links(demo.method("capp"))


def keys(table):
    return set(zip(table["chrom"], table["start"], table["gene"], strict=True))


def test_components_are_networkx_s(demo, links):
    graph = networkx.Graph([((chrom, start), gene) for chrom, start, gene in keys(demo.links("capp"))])
    sizes = [(graph.subgraph(nodes).number_of_edges(), len(nodes)) for nodes in networkx.connected_components(graph)]
    table = component_table(links)
    assert sorted(zip(table["links"], table["genes"] + table["elements"], strict=True)) == sorted(sizes)
    assert table["links"].is_monotonic_decreasing


@pytest.mark.parametrize("method", ["capp", "learned"])
def test_samples_have_and_share_the_links_of_their_tables(demo, method):
    names = ("alpha-2", "gamma-2")
    first, second = (keys(demo.links(method, name)) for name in names)
    networks = sample_networks(Links(demo.method(method)))
    assert networks.similarity(names).loc[names] == pytest.approx(len(first & second) / len(first | second))
    row = networks.counts(names).iloc[0]
    assert (row["links"], row["genes"]) == (len(first), len({gene for *_, gene in first}))


def test_intervening_genes_are_the_tss_in_between(demo, links):
    tss = dict(list(demo.genes.groupby("chrom", observed=True)["tss"]))
    expected = [
        (
            tss[link.chrom].between(link.end, link.tss, "neither")
            | tss[link.chrom].between(link.tss, link.start, "neither")
        ).sum()
        for link in demo.links("capp").itertuples()
    ]
    assert intervening_genes(links).tolist() == expected and max(expected) > 3


def test_tau_and_targets_follow_their_definitions(demo, links):
    traits = gene_expression_traits(demo)
    levels = demo.panel.expression[traits.index]
    assert np.allclose(
        traits["tau"], (1 - levels / levels.max(axis=1, keepdims=True)).sum(axis=1) / (levels.shape[1] - 1)
    )
    table = demo.links("capp").assign(
        kinds=lambda rows: rows.groupby(["chrom", "start"])["effect"].transform("nunique")
    )
    duals = table.query("kinds == 2 and not self_promoter").groupby(["chrom", "start"]).size()
    assert sorted(link_properties(demo, links, None)["targets"]["dual"].values) == sorted(duals)


def test_the_test_between_types_holds_its_level_where_a_plain_rank_test_does_not():
    rng, ours, plain = np.random.default_rng(0), [], []
    for _ in range(300):
        cluster = np.repeat(np.arange(60), 12)
        values = rng.normal(size=60)[cluster] + rng.normal(0, 0.3, len(cluster))
        order = np.argsort(values)
        values, cluster = values[order], cluster[order]
        groups = [part for side in (cluster < 35, cluster >= 35) for part in (values[side], cluster[side])]
        chance, p, _ = clustered_rank_test(*groups)
        test = stats.mannwhitneyu(groups[0], groups[2])
        assert chance == pytest.approx(test.statistic / len(groups[0]) / len(groups[2]))
        ours.append(p < 0.05)
        plain.append(test.pvalue < 0.05)
    assert 0.02 < np.mean(ours) < 0.08 and np.mean(plain) > 0.4


@given(st.sets(st.tuples(st.integers(0, 40), st.integers(0, 12)), min_size=1))
def test_layouts_give_every_node_a_place_of_its_own(edges):
    element, gene = np.array(sorted(edges)).T
    for placed in spring_layout(element, gene, 2), ring_layout(element, gene, np.zeros(len(gene), int), 2):
        assert np.isfinite(placed.xy).all() and len(np.unique(placed.xy.round(3), axis=0)) == len(placed.xy)
        assert (placed.elements[placed.source] == element).all()
        assert (placed.genes[placed.target - len(placed.elements)] == gene).all()
