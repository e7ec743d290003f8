"""Overlap counts, the cut to equal numbers, the retest, and the tracks and motifs behind /compare."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact

from cislink.components.figures.venn import circles
from cislink.core.analysis.comparison import overlap
from cislink.core.analysis.comparison.ranking import ranked
from cislink.core.analysis.comparison.retest import panel_element_of, retested
from cislink.core.analysis.comparison.sides import Comparison
from cislink.core.analysis.evidence import motifs, signals

link = st.tuples(st.sampled_from(["1", "2"]), st.integers(0, 20), st.integers(1, 8), st.integers(0, 3))
MATCHES = {
    "elements": lambda a, b: a[0] == b[0] and a[1] < b[2] and b[1] < a[2],
    "genes": lambda a, b: a[3] == b[3],
    "links": lambda a, b: MATCHES["elements"](a, b) and a[3] == b[3],
}
ITEMS = {"elements": slice(3), "genes": slice(3, 4), "links": slice(4)}


@given(st.lists(st.lists(link, max_size=10), min_size=2, max_size=3))
def test_overlap_counts_equal_a_brute_force_count(drawn):
    sets = [[(chrom, start, start + width, gene) for chrom, start, width, gene in each] for each in drawn]
    types = {"chrom": "category", "start": int, "end": int, "gene": int}
    tables = [pd.DataFrame(rows, columns=list(types)).astype(types) for rows in sets]
    for unit, matches in MATCHES.items():
        expected = np.zeros((len(sets), 2 ** len(sets)), int)
        for side, rows in enumerate(sets):
            for row in {row[ITEMS[unit]]: row for row in rows}.values():
                region = sum(any(matches(row, other) for other in each) << bit for bit, each in enumerate(sets))
                expected[side, region] += 1
        np.testing.assert_array_equal(overlap.overlap_of(tables, unit)[1], expected)


def test_circles_have_the_areas_of_their_sets_and_of_each_overlap():
    sizes = np.array([0, 500, 200, 150, 100, 60, 30, 40])
    centres, radii = circles(np.array([sizes * (np.arange(8) >> side & 1) for side in range(3)]))
    points = np.random.default_rng(0).uniform(-1.2, 1.2, (400_000, 2))
    inside = np.linalg.norm(points[:, None] - centres, axis=2) < radii
    for first, second in itertools.combinations_with_replacement(range(3), 2):
        expected = sizes[(np.arange(8) >> first) & (np.arange(8) >> second) & 1 == 1].sum() / 750
        assert (inside[:, first] & inside[:, second]).mean() * 2.4**2 == pytest.approx(expected, rel=0.05)


def test_by_default_no_method_is_padded_with_pairs_that_it_did_not_call(demo):
    comparison = Comparison(demo, ["capp", "abc", "learned"])
    assert [len(side.links) for side in comparison.sides] == [min(comparison.called.values())] * 3
    assert all(side.links["called"].all() for side in comparison.sides)


@pytest.mark.parametrize("sample", ["beta-1", "beta"])
def test_a_samples_side_has_its_own_links_and_scores(demo, sample):
    side = Comparison(demo, ["learned", "abc"], sample, top="called").sides[0]
    links = pd.concat([demo.links("learned", name) for name in demo.members(sample)]).query("not self_promoter")
    best = links.groupby(["chrom", "start", "gene"], observed=True)["score"].max()
    np.testing.assert_allclose(side.links["score"], np.sort(best)[::-1])


@pytest.mark.parametrize("unit", ["genes", "elements"])
def test_a_region_lists_what_it_counts(demo, unit):
    comparison = Comparison(demo, ["capp", "simulated-peca"])
    members, counts = comparison.members_of(unit, 0b11), comparison.counts(unit)[:, 0b11]
    assert len(members) == (counts[0] if unit == "genes" else counts.sum())
    assert members["links"].sum() == sum((regions == 0b11).sum() for regions in comparison.regions(unit))


def test_the_ranking_goes_on_past_the_links_in_the_order_of_all_pairs(demo):
    top = 3 * int(ranked(demo.method("capp"), None, "enhancer")["called"].sum()) // 2
    ours, theirs = (side.links for side in Comparison(demo, ["capp", "abc"], top=top).sides)
    assert len(ours) == len(theirs) == top
    every = demo.links("capp", all_pairs=True).query("effect == 'enhancer' and not self_promoter")
    expected = every.sort_values(["called", "score"], ascending=False)["score"].head(len(ours))
    np.testing.assert_allclose(ours["score"], expected)
    assert not theirs.duplicated(["chrom", "start", "end", "gene"]).any()


def test_categories_part_each_sides_links_and_agree_with_the_venn(demo):
    found = Comparison(demo, ["capp", "simulated-peca"], effect="silencer")
    table = found.category_table(1)
    assert table["code"].tolist() == ["SRo-Gm", "SRo-Gnm", "SRno", "SRo-Gm", "SRo-Gnm", "SRno-Co", "CRno"]
    assert table.groupby("method")["links"].sum().tolist() == [found.top] * 2
    assert table.query("code == 'SRo-Gm'")["links"].tolist() == found.counts("links")[:, 0b11].tolist()
    assert (table["links"] > 0).all()
    assert len(found.members_of("links", 0b10)) == found.counts("links")[1, 0b10]


@pytest.mark.parametrize("effect", ["enhancer", "silencer"])
def test_the_retest_gives_capps_own_p_values(demo, effect):
    result = demo.method("capp")
    pairs = ranked(result, None, effect).head(900)
    np.testing.assert_allclose(-np.log10(retested(demo, result, pairs, effect)["p_value"]), pairs["score"])


def test_shared_and_own_elements_are_retested_on_the_panels_element_under_them(demo):
    learned = demo.method("learned")
    pairs = ranked(learned, None, "enhancer").iloc[::10]
    on_panel = pairs.assign(element=panel_element_of(demo, pairs)).query("element >= 0")
    expected = retested(demo, demo.method("capp"), on_panel, "enhancer")["p_value"]
    np.testing.assert_array_equal(retested(demo, learned, pairs.loc[on_panel.index], "enhancer")["p_value"], expected)
    assert expected.notna().sum() > 100


def test_conservation_and_signal_show_what_was_planted(demo):
    found = Comparison(demo, ["capp", "simulated-peca"])
    medians = signals.conservation_by_category(found, 1).groupby("group", observed=True)["conservation"].median()
    assert medians.is_monotonic_decreasing
    assert len(medians) == 3
    middle = signals.signal_by_state(found, 1).query("track == 0").groupby("state", observed=True)["30"].mean()
    assert middle["active"] > 10 * middle["inactive"]


def test_an_element_under_a_track_of_no_sample_is_still_on_an_element(demo, monkeypatch):
    comparison = Comparison(demo, ["simulated-peca", "capp"])
    unowned = [signal.model_copy(update={"sample": None}) for signal in demo.settings.evidence.signals]
    evidence = demo.settings.evidence.model_copy(update={"signals": unowned})
    monkeypatch.setattr(demo, "settings", demo.settings.model_copy(update={"evidence": evidence}))
    assert set(signals.signal_by_state(comparison, 1)["state"]) == {"state unknown"}


def test_the_planted_motif_sets_capp_apart_by_fishers_test(demo):
    table = motifs.motif_enrichment(demo, "capp", "abc", "enhancer").set_index("motif")
    best = table.iloc[0]
    cells = [
        [best["ours"], best["our_elements"] - best["ours"]],
        [best["theirs"], best["their_elements"] - best["theirs"]],
    ]
    assert best.name == "SIMMOTIF1"
    assert best["p_value"] == pytest.approx(2 * fisher_exact(cells, "greater").pvalue)
    assert table["q_value"]["SIMMOTIF5"] > 0.05
