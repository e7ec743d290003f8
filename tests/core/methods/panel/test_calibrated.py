"""The calibrated method: its statistic, its error rates on real and simulated panels, and what it passes over."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

import cislink
from cislink.core.analysis.links import Links
from cislink.core.analysis.no_links import why_no_links
from cislink.core.analysis.trust import links_at_same_error, trust_of
from cislink.core.methods.panel.capp_tests import StateTests
from cislink.core.methods.panel.correlations import (
    Correlations,
    Design,
    paired_correlations,
    rank_elements,
    rank_genes,
)
from cislink.core.methods.panel.error_rates import merged
from cislink.core.methods.panel.pairing import Block
from cislink.core.methods.panel.ranks import RankTests, rank_rows

pytestmark = pytest.mark.slow

KEYS = ["chrom", "start", "end", "gene", "effect"]


def residuals(values, covariates):
    design = np.column_stack([np.ones(len(covariates)), covariates])
    ranks = stats.rankdata(values)
    return ranks - design @ np.linalg.lstsq(design, ranks)[0]


@given(st.integers(0, 10**6), st.sampled_from([9, 30, 300]), st.integers(0, 2))
def test_correlations_are_spearmans_after_covariates(seed, samples, terms):
    rng = np.random.default_rng(seed)
    scores = (rng.integers(1, 6, (4, samples)) * (rng.random((4, samples)) < 0.6)).astype(np.float32)
    levels, covariates = rng.integers(0, 7, (3, samples)).astype(np.float32), rng.normal(size=(samples, terms))
    scores[:, :2], levels[:, :2] = [0, 9], [9, 0]
    design, places = Design.of(covariates), np.arange(4) * 40_000
    ranked = rank_elements(sparse.csr_array(scores), design), rank_genes(levels, design)
    tests = Correlations(*ranked, design, places, places + 500, np.array([0, 2_500, 500_000]))
    (rows, columns), p, found, band = tests.select(Block(np.arange(4), np.arange(3), None), np.ones((2, 6)))

    pairs = list(zip(scores[rows], levels[columns], strict=True))
    expected = [np.corrcoef(residuals(x, covariates), residuals(y, covariates))[0, 1] for x, y in pairs]
    assert found == pytest.approx(expected, abs=1e-6)
    designs = Design.of(np.broadcast_to(covariates, (12, samples, terms)))
    assert paired_correlations(scores[rows], levels[columns], designs) == pytest.approx(expected, abs=1e-9)
    assert band.tolist() == [0, 1, 5, 3, 3, 5, 3, 3, 5, 4, 4, 5]
    if not terms:
        assert p == pytest.approx([stats.spearmanr(x, y).pvalue / 2 for x, y in pairs], rel=1e-3)


@pytest.mark.parametrize("samples", [12, 41, 170])
def test_counting_capps_outcomes_gives_every_pairs_p_value(samples):
    rng = np.random.default_rng(samples)
    states, levels = rng.random((200, samples)) < rng.random((200, 1)), rng.normal(size=(12, samples))
    states[:, :2], levels[::3] = [True, False], levels[::3].round()
    block = Block(np.arange(200), np.arange(12), rng.random((200, 12)) < 0.8)
    direct, cuts = RankTests(states, rank_rows(levels)), np.geomspace(1e-4, 1, 50)
    found = StateTests(states, rank_rows(levels)).tally([block])
    for part, p in zip(found, (direct.p_greater(), direct.p_less()), strict=True):
        expected = (p[block.paired][:, None] <= cuts * (1 + 1e-12)).sum(axis=0)
        assert merged([part]).at_most(cuts).tolist() == expected.tolist()


def test_the_stated_error_rate_holds_under_confounding_lineages(tiny_study, tmp_path):
    knobs = {"chromosome_megabases": [12, 10, 8], "samples": 40, "lineages": 5, "genes": 400, "elements": 4000}
    toml = tiny_study(["capp", "calibrated"], copy_number_share=0, **knobs)
    study, truth = cislink.run(toml, tmp_path / "out"), pd.read_csv(toml.with_name("truth.tsv"), sep="\t")
    ours, capp = study.links("calibrated"), study.links("capp", cutoffs={"contact": 0})
    false_shares = [1 - len(links.merge(truth, on=KEYS)) / len(links) for links in (ours, capp)]
    assert len(ours) > 150
    assert false_shares[0] < 0.16 < false_shares[1]


def test_rescoring_gives_the_stored_pairs_and_no_further_link(demo):
    run = demo.method("calibrated")
    every = run.all_pairs(np.arange(len(run.genes)))
    assert len(every) == run.pairs_tested
    kept = every[every["empirical_fdr"] <= run.rule[0].loosest].sort_values(["element", "gene_row"], ignore_index=True)
    pd.testing.assert_frame_equal(kept, run.pairs, check_exact=True)


def test_trust_and_yields_agree_with_the_links(demo):
    links = Links(demo.method("calibrated"), {"empirical": 0.2})
    trust = trust_of(links)
    assert sum(each.pairs for each in trust) == len(links)
    for each in trust:
        assert each.other_chromosome / each.pairs <= each.fdr <= 0.2
    same = links_at_same_error(demo, 0.2).set_index("method")
    assert same.loc["calibrated", ["enhancer", "silencer"]].tolist() == [each.pairs for each in trust]
    capp = demo.method("capp").pairs
    assert links_at_same_error(demo).set_index("method").loc["capp", "total"] == (capp["empirical_fdr"] <= 0.1).sum()


@pytest.fixture(scope="module")
def run_breast(data, tmp_path_factory):
    """Call it with a change to the accessibility, or to the expression, as counts."""
    given = [pd.read_csv(data / "breast" / f"{name}_log2.tsv.gz", sep="\t") for name in ("atac", "rna")]

    def run(change_accessibility=None, change_expression=None):
        folder, lines = tmp_path_factory.mktemp("breast"), []
        for key, name, table, change in zip(
            ("accessibility", "expression"),
            ("atac", "rna"),
            given,
            (change_accessibility, change_expression),
            strict=True,
        ):
            path = data / "breast" / f"{name}_log2.tsv.gz"
            if change:
                change(table.copy()).to_csv(path := folder / f"{name}.tsv", sep="\t", index=False)
            lines += [f"{key} = '{path}'", f"{key}_scale = 'log2'"]
        genes, domains = data / "hg38" / "CollapsedGeneBounds.hg38.bed", data / "hg38" / "arrowhead_domains.bedpe"
        text = [f"genes = '{genes}'", "methods = ['calibrated']", "[panel]", *lines, f"[domains]\nfiles = '{domains}'"]
        (folder / "study.toml").write_text("\n".join(text))
        return cislink.run(folder / "study.toml", folder / "out").links()[KEYS]

    return run


def test_breast_links_are_many_and_neither_chance_nor_depth(run_breast):
    rng = np.random.default_rng(0)

    def shuffled(table):
        return table.assign(**{table.columns[0]: rng.permutation(table.iloc[:, 0])})

    def thinned(table):
        counts = rng.poisson(10 * 2 ** table["TCGA-3C-AALJ-01A"])
        return table.assign(**{"TCGA-3C-AALJ-01A": np.log2(np.maximum(rng.binomial(counts, 0.2), 1e-3) / 10)})

    links, thin = run_breast(), run_breast(thinned, thinned)
    assert len(links) >= 2_800
    assert len(run_breast(change_expression=shuffled)) <= 20
    assert len(links.merge(thin)) >= 0.9 * max(len(links), len(thin))


def test_covariates_are_regressed_out_and_checked(tiny_study, tmp_path):
    runs = "[[runs]]\nname = 'adjusted'\nmethod = 'calibrated'\ncovariates = ['group']\nnumeric_covariates = ['age']"
    toml = tiny_study(["calibrated"], runs, samples=30, genes=150)
    sheet = pd.read_csv(toml.with_name("samples.tsv"), sep="\t").assign(age=np.arange(30) % 11)
    sheet.to_csv(toml.with_name("samples.tsv"), sep="\t", index=False)
    study = cislink.run(toml, tmp_path / "out")
    run = study.method("adjusted")
    pair, samples = run.pairs.iloc[0], study.panel.samples
    covariates = np.column_stack([pd.get_dummies(samples["group"], dtype=float), samples["age"].astype(int).rank()])
    scores = study.panel.accessibility(np.array([pair["element"]]))[0] / study.panel.measures["total_score"]
    levels = np.expm1(study.panel.expression[pair["gene_row"]])
    expected = np.corrcoef(residuals(scores, covariates), residuals(levels, covariates))[0, 1]
    assert pair["effect_size"] == pytest.approx(expected, abs=1e-5)
    again = run.all_pairs(np.arange(len(run.genes))).merge(run.pairs, on=["element", "gene_row"])
    assert again["empirical_fdr_x"].tolist() == again["empirical_fdr_y"].tolist()

    for changed, message in (
        (sheet.assign(age=["", *range(29)]), "'age' is missing for alpha-1"),
        (sheet.assign(age="old"), "'age' is not a number"),
        (sheet.rename(columns={"age": "ages"}), "Did you mean 'ages'"),
        (sheet.assign(group=range(30)), "leaves too few"),
    ):
        changed.to_csv(toml.with_name("samples.tsv"), sep="\t", index=False)
        with pytest.raises(cislink.InputError, match=message):
            cislink.run(toml, tmp_path / "out")


@pytest.mark.parametrize(
    ("knobs", "cause"), [({"samples": 4}, "needs 6 samples"), ({"chromosome_megabases": [5]}, "other chromosomes")]
)
def test_without_a_measurable_error_rate_nothing_is_called(tiny_study, tmp_path, knobs, cause):
    study = cislink.run(tiny_study(["calibrated"], **knobs), tmp_path / "out")
    assert study.links(all_pairs=True).empty
    assert cause in study.method().why_empty
    assert cause in study.method().passed_over(0, 0).sentence


def test_a_small_panel_is_told_of_its_low_power(tiny_study, tmp_path):
    notices = cislink.run(tiny_study(["calibrated"]), tmp_path / "out").manifest["notices"]
    assert any("little power" in notice and "has 12" in notice for notice in notices)


def test_a_cut_off_on_a_rate_that_was_never_measured_passes_nothing(tiny_study, tmp_path):
    study = cislink.run(tiny_study(["capp"], bare=True, chromosome_megabases=[6], samples=30), tmp_path / "out", jobs=1)
    assert len(study.links()) and study.links()["empirical_fdr"].isna().all()
    assert study.links(cutoffs={"empirical": 0.1}).empty
    assert "could not be measured" in why_no_links(Links(study.method(), {"empirical": 0.1}))
