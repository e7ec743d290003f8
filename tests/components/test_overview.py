"""What a study opens on: its default method, its highlights, and a group in a sample's place."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from cislink.components.library import Library
from cislink.components.pages import overview
from cislink.components.pages.network.graph import graph_card
from cislink.components.view import View
from cislink.components.widgets import top_bar
from cislink.components.widgets.card import Empty
from cislink.core.analysis.highlights import _marker_genes, highlights, telling_link
from cislink.core.analysis.properties import gene_expression_traits, tau_by_enhancer_count
from cislink.core.commands.export import export_links

PAIR = ["chrom", "start", "gene_id"]


def view_of(study, query=""):
    return View.of(Library([study]), query)


@pytest.fixture(scope="module")
def erythroid(real_study):
    return real_study("erythroid/study.toml")


def test_a_study_that_lists_no_methods_opens_on_learned_and_the_demo_on_capp(erythroid, demo):
    assert erythroid.methods[0] == "learned" and {"abc", "capp"} <= set(erythroid.methods)
    assert demo.methods[0] == "capp"


def test_red_cells_open_on_globins_that_are_likelier_linked_than_not(erythroid):
    grid = overview.highlight_table(view_of(erythroid))
    assert {"HBB", "HBA1", "HBA2"} & set(grid.rows["gene"][:2])
    for _, row in grid.rows.iterrows():
        (score,) = erythroid.links("learned", row["sample"], gene=row["gene"]).query("start == @row.start")["score"]
        assert score == pytest.approx(row["score"]) and score >= 0.5
        assert f"sample={row['sample']}" in grid.opens(row)
    assert set(overview.highlight_table(view_of(erythroid, "sample=early")).rows["sample"]) <= set(
        erythroid.members("early")
    )


def test_the_expected_precision_is_the_mean_chance_of_a_samples_distal_links(erythroid):
    scores = erythroid.links("learned", "P3").query("not self_promoter")["score"]
    chart = overview.trust(view_of(erythroid, "sample=P3")).content
    assert chart.data["links"].sum() == len(scores)
    assert f"expects {scores.mean():.0%} of" in chart.reading


def test_a_gene_that_the_other_samples_did_not_measure_is_no_marker():
    samples = pd.DataFrame({"sample": ["a", "b", "c"], "has_expression": True})
    expression = np.array([[900, np.nan, np.nan], [50, 0, 0]])
    assert _marker_genes(SimpleNamespace(samples=samples, expression=expression))["a"].index.tolist() == [1]


def test_a_link_that_is_likelier_false_than_true_is_no_highlight(blood):
    view = view_of(blood)
    assert blood.links()["empirical_fdr"].min() > 0.5
    assert highlights(view.links) == [] and telling_link(view.links) is not None
    with pytest.raises(Empty, match="likelier true than false"):
        overview.highlight_table(view)


@pytest.mark.parametrize("method", ["capp", "learned"])
def test_a_group_has_the_links_of_any_of_its_samples(demo, method, tmp_path):
    group, members = next(iter(demo.groups.items()))
    of_members = pd.concat(demo.links(method, sample) for sample in members).drop_duplicates(PAIR)
    view = view_of(demo, f"method={method}&sample={group}")
    assert view.members == members and view.links.active_in(view.sample).sum() == len(of_members) < len(view.links)
    assert f"'{group} ({len(members)})'" in str(top_bar.pickers(view))
    export_links(demo, method, group, False, tmp_path / "group.tsv")
    exported = pd.read_csv(tmp_path / "group.tsv", sep="\t")
    assert set(exported[PAIR].itertuples(index=False)) == set(of_members[PAIR].itertuples(index=False))


def test_the_bars_of_active_elements_count_what_each_sample_has_open(demo):
    for method in "capp", "learned", "ivea":
        result, drawn = demo.method(method), overview.per_sample(view_of(demo, f"method={method}")).data
        expected = {sample: result.active_in(sample).sum() for sample in result.samples}
        assert dict(zip(drawn["sample"], drawn["active_elements"], strict=True)) == expected


def test_tau_is_split_by_the_enhancers_that_a_gene_has_in_the_sample(erythroid):
    groups = tau_by_enhancer_count(erythroid, view_of(erythroid).links, "P3")
    counts = erythroid.links("learned", "P3").query("not self_promoter")["gene"].value_counts()
    tau = gene_expression_traits(erythroid)["tau"].rename(erythroid.genes["gene"])
    name, fewest = next(iter(groups.items()))
    expected = tau[tau.index.isin(counts.index[counts <= int(name.split("–")[-1])])]
    assert np.median(fewest) == pytest.approx(expected.median(), abs=0.002)


def test_the_networks_table_has_the_chosen_samples_own_scores(demo):
    rows = graph_card(view_of(demo, "method=learned&sample=alpha-1")).downloads["tsv"]().query("active")
    expected = demo.links("learned", "alpha-1").set_index(PAIR)["score"]
    assert set(rows["sample"]) == {"alpha-1"}
    np.testing.assert_allclose(rows["score"], expected[pd.MultiIndex.from_frame(rows[PAIR])])
