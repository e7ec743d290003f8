"""`explain` against the link table, for every method of the demo."""

import re

import numpy as np
import pytest
from scipy import stats

import cislink
from cislink.core import numbers
from cislink.core.analysis.explain import explain, explain_pair
from cislink.core.methods.panel.capp_tests import StateTests
from cislink.core.methods.panel.passes import stored_rates

VERDICTS = {True: "link", False: "tested and negative", None: "not tested"}


def test_verdicts_agree_with_the_link_table_on_random_pairs(demo):
    rng, seen = np.random.default_rng(0), set()
    for result in map(demo.method, demo.methods):
        for _, start in result.pairs.sample(3, random_state=1).iterrows():
            gene_row, name = start["gene_row"], result.genes["gene"][start["gene_row"]]
            table = demo.links(result.name, gene=name, all_pairs=True)
            called = table.groupby(["chrom", "start", "end", "sample"])["called"].any().to_dict()
            offsets = [0, *rng.integers(-20, 20, 2), rng.integers(len(result.elements))]
            for element in (start["element"] + np.array(offsets)) % len(result.elements):
                told = explain_pair(demo, result, element, gene_row)
                key = told.region.chrom, told.region.start, told.region.end, told.sample
                assert told.verdict == VERDICTS[called.get(key)]
                assert told.sentences[0].startswith("It is not a link") == (told.verdict == "tested and negative")
                assert not re.search(r"\bnan\b|<NA>|: \.", " ".join(told.sentences))
                seen.add((result.on_panel, told.verdict))
    assert len(seen) == 6


def test_a_moved_threshold_changes_the_verdict_and_is_named(demo):
    result = demo.method("capp")
    pair = result.pairs.query("0.02 < q_value <= 0.1 and contact >= 20").iloc[0]
    place = pair["element"], pair["gene_row"]
    assert explain_pair(demo, result, *place).verdict == "link"
    told = explain_pair(demo, result, *place, {"fdr": 0.01})
    assert told.verdict == "tested and negative"
    assert told.sentences[0] == f"It is not a link: q is {pair['q_value']:.2g} (needs ≤ 0.01)."


@pytest.mark.parametrize(
    ("value", "limit", "text"),
    [
        (0.000147, 0.1, "1.5×10⁻⁴"),
        (0.1004, 0.1, "0.1004"),
        (19.99, 20, "19.99"),
        (1200.2, 1200, "1,200.2"),
        (5, 5, "5"),
    ],
)
def test_a_value_is_never_rounded_onto_its_threshold(value, limit, text):
    assert numbers.beside(value, limit) == text


def test_leaving_a_sample_out_matches_scipy(demo):
    result, outcomes = demo.method("capp"), set()
    curve = stored_rates(result, StateTests).curves["q_value"][0]
    for _, pair in (
        result.pairs[result.called(result.pairs)].query("effect == 'enhancer'").sample(8, random_state=0).iterrows()
    ):
        states, levels = demo.panel.states(np.array([pair["element"]]))[0], demo.panel.expression[pair["gene_row"]]
        lost = 0
        for kept in ~np.eye(len(states), dtype=bool):
            groups = levels[kept & states], levels[kept & ~states]
            p = stats.mannwhitneyu(*groups, alternative="greater").pvalue
            lost += min(map(len, groups)) < 5 or curve.at(np.array([p]))[0] > 0.1
        text = " ".join(explain_pair(demo, result, pair["element"], pair["gene_row"]).sentences)
        assert (f"40 samples, it depends on {lost}:" if lost else "survives leaving out any one of the 40") in text
        outcomes.add(bool(lost))
    assert outcomes == {True, False}


def test_a_region_is_explained_by_every_method_and_agreement_is_mutual(demo):
    link = demo.links("capp").merge(demo.links("calibrated")[["chrom", "start", "gene", "effect"]]).iloc[0]
    told = explain(demo, f"{link['chrom']}:{link['start']}-{link['end']}", link["gene"].lower())
    assert {each.method for each in told} == set(demo.methods)
    by_method = {each.method: each for each in told}
    assert by_method["capp"].sentences[-1].startswith("Other methods that link them: Calibrated")
    assert by_method["calibrated"].sentences[-1].startswith("Other methods that link them: CAPP")


def test_regions_without_an_element_or_with_too_many(demo):
    assert {(each.verdict, each.element) for each in explain(demo, "chr1:0-1", "SIMG1")} == {("not tested", None)}
    with pytest.raises(cislink.InputError, match="at most 20"):
        explain(demo, "chr1", "SIMG1")
    with pytest.raises(cislink.InputError, match="no gene 'NOPE'"):
        explain(demo, "chr1:0-1", "NOPE")
