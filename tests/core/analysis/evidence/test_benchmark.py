"""Precision and recall against the reference's areas, and against their definition."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cislink
from cislink.core.analysis.evidence import precision_recall as pr
from cislink.core.analysis.evidence.benchmark import benchmark, crispr_benchmark
from cislink.core.analysis.evidence.support import against_truth, variants_by_element_type
from cislink.core.analysis.evidence.tested_pairs import scored_candidates
from cislink.core.analysis.links import Links
from cislink.core.inputs.crispr import candidate_pairs
from cislink.core.ledger import Ledger
from cislink.core.settings import ExperimentSource

FULCO = "reference/crispr/input/EPCrisprBenchmark_Fulco2019_K562_GRCh38.tsv.gz"


@pytest.fixture(scope="module")
def published_abc(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fulco")
    (folder / "study.toml").write_text(
        f'genome = "hg38"\ngenes = "{data}/hg38/CollapsedGeneBounds.hg38.bed"\n[[imports]]\nname = "abc"\n'
        f'file = "{data}/reference/crispr/input/ABC_K562_Fulco2019Genes_GRCh38.tsv.gz"\nsample = "K562"\n'
    )
    return cislink.run(folder / "study.toml", folder / "results")


@pytest.fixture(scope="module")
def reference(data):
    return pd.read_csv(data / "reference/crispr/expected/auprc.tsv", sep="\t").set_index(["set", "predictor"])


def test_the_command_gives_the_reference_areas(cli, data, published_abc, reference, tmp_path):
    done = cli("benchmark", published_abc.folder, "--crispr", data / FULCO, "--out", tmp_path / "out.tsv")
    assert done.returncode == 0, done.stderr
    assert "1,239: not a valid connection" in done.stdout
    table = pd.read_csv(tmp_path / "out.tsv", sep="\t")
    assert list(table)[:5] == ["method", "auprc", "lower", "upper", "precision_at_70"]
    assert table["method"].tolist() == ["abc", "distance"]
    expected = reference.loc["fulco"].loc[["ABC_powerlaw", "distToTSS"]]
    for column, tolerance in ("auprc", 1e-9), ("precision_at_70", 1e-9), ("lower", 0.025), ("upper", 0.025):
        np.testing.assert_allclose(table[column], expected[column], atol=tolerance)
    assert table["difference_lower"][0] > 0
    assert table["difference_p"][0] < 0.01


def test_distance_on_all_pairs_gives_the_reference_area(data, reference):
    from cislink.core.inputs.crispr import load_crispr
    from cislink.core.inputs.genes import load_genes

    genes = load_genes(data / "hg38/CollapsedGeneBounds.hg38.bed", Ledger())
    source = ExperimentSource(file=data / "hg38/crispr_K562.tsv.gz")
    pairs = load_crispr(source, "hg38", genes.table, genes.chromosomes.names, Ledger())
    assert len(pairs) == 10_356
    assert pr.auprc(pairs["regulated"], -pairs["distance"]) == pytest.approx(
        reference["auprc"]["training", "distToTSS"]
    )


def test_pairs_on_uncovered_chromosomes_are_counted_and_genes_resample_wider(data, published_abc):
    ledger = Ledger()
    tested = crispr_benchmark(published_abc, ExperimentSource(file=data / "hg38/crispr_K562.tsv.gz"), ledger)
    covered = set(published_abc.manifest["chromosomes"])
    outside = (~pd.read_csv(data / "hg38/crispr_K562.tsv.gz", sep="\t")["chrom"].isin(covered)).sum()
    assert ledger.accounts[0].dropped == {"on a chromosome that the study does not cover": outside}
    assert len(tested.pairs) == 10_356 - outside < 10_356
    by_pair, by_gene = (tested.table(by_gene).iloc[0] for by_gene in (False, True))
    assert by_gene["upper"] - by_gene["lower"] > by_pair["upper"] - by_pair["lower"]


def plain_area(labels, scores):
    thresholds = sorted(set(scores), reverse=True)[:-1]
    precision = [labels[scores >= each].mean() for each in thresholds]
    return np.trapezoid(precision, [labels[scores >= each].sum() / labels.sum() for each in thresholds])


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6), st.integers(0, 3)), max_size=25))
def test_weights_give_the_area_of_the_repeated_pairs(rows):
    labels, scores, weights = map(np.array, zip((True, 3, 1), *rows, strict=True))
    expected = plain_area(labels.repeat(weights), scores.repeat(weights))
    assert pr.Ranking(labels, scores).trapezoid_areas(weights[None]) == pytest.approx([expected])
    labels_drawn, scores_drawn = labels.repeat(weights), scores.repeat(weights)
    precisions = [labels_drawn[scores_drawn >= score].mean() for score in scores_drawn[labels_drawn]]
    assert pr.Ranking(labels, scores).average_precisions(weights[None]) == pytest.approx([np.mean(precisions)])


def test_uncalled_scores_count_and_the_threshold_trades_precision_for_recall(demo):
    tested = crispr_benchmark(demo)
    pairs = tested.pairs.join(demo.genes["gene"], on="gene_row").astype({"chrom": "str"})
    every = demo.links("capp", tested.sample, all_pairs=True).query("effect == 'enhancer'")
    joined = pairs.merge(every, how="left", on=["chrom", "start", "end", "gene"])
    distal = (joined["element_class"] != "promoter").to_numpy()
    np.testing.assert_allclose(tested.scores["capp"][distal], joined["score"].fillna(0)[distal])
    assert joined["called"].eq(False).sum() > 100
    strict, loose = (tested.at_threshold(tested.called("capp", {"fdr": fdr})) for fdr in (0.001, 0.25))
    assert strict["recall"] < loose["recall"]
    assert strict["precision"] > loose["precision"]


def test_a_method_of_other_cell_types_is_left_out_with_a_notice(demo, demo_inputs):
    ledger = Ledger()
    tested = crispr_benchmark(
        demo, ExperimentSource(file=demo_inputs / "simulated_crispr.tsv", sample="gamma-1"), ledger
    )
    assert {"capp", "abc"} <= set(tested.methods)
    assert "ivea" not in tested.methods
    assert any(notice.startswith("ivea is not benchmarked") for notice in ledger.notices)


def test_only_the_perturbed_sample_is_scored(demo, monkeypatch):
    result, asked = demo.method("learned"), []
    rescore = result.method.rescore

    def recording(stored, gene_rows):
        asked.append(stored.samples)
        return rescore(stored, gene_rows)

    method = replace(result.method, rescore=recording)
    monkeypatch.setattr(type(result), "method", property(lambda _: method))
    pairs = demo.table("evidence.benchmark")
    scored = scored_candidates(result, candidate_pairs(pairs, result.elements, demo.genes), "gamma-1")
    assert len(scored) > 100
    assert {tuple(samples) for samples in asked} == {("gamma-1",)}


@pytest.mark.parametrize("method", ["capp", "abc", "learned"])
def test_the_point_of_the_threshold_lies_on_the_curve(demo, method):
    tested = crispr_benchmark(demo)
    called = tested.called(method)
    point, curve = tested.at_threshold(called), tested.curve_through(method, called).set_index("pairs")
    assert curve.loc[point["called"], ["precision", "recall"]].tolist() == [point["precision"], point["recall"]]


def test_distance_gives_the_known_average_precision_on_blood_eqtls(blood, data):
    table = benchmark(blood, eqtl=data / "blood/eqtl_pairs.tsv.gz").table().set_index("method")
    assert table["auprc"]["distance"] == pytest.approx(0.61, abs=0.005)
    assert table["auprc"]["capp"] == pytest.approx(0.17, abs=0.02)
    assert (table["pairs"] == 5_819).all()


def test_each_eqtl_pair_is_scored_in_its_own_cell_type(demo, tmp_path):
    links = [demo.links("abc", sample).query("distance > 5_000").head(20) for sample in demo.method("abc").samples[:2]]
    rows = pd.concat(links).assign(start=lambda rows: rows["end"] - 1, is_egene=True)
    rows[["sample", "chrom", "start", "end", "gene", "is_egene"]].to_csv(tmp_path / "pairs.tsv", sep="\t", index=False)
    pairs = benchmark(demo, eqtl=tmp_path / "pairs.tsv").pairs.join(demo.genes["gene"], on="gene_row")
    joined = pairs.merge(rows, on=["sample", "end", "gene"])
    assert len(joined) == len(rows)
    np.testing.assert_allclose(joined["score.abc"], joined["score"], rtol=1e-5)


def test_fine_mapped_eqtls_are_paired_with_the_other_genes_nearby(demo, demo_inputs, tmp_path):
    pairs = demo.table("evidence.eqtl_benchmark")
    variants = pairs.groupby(["chrom", "start"], observed=True)["regulated"]
    assert variants.any().all()
    assert variants.size().mean() > 3
    assert pairs["distance"].between(1_999, 500_000).all()
    file = next(demo_inputs.glob("*eqtl*"))
    given = pd.read_csv(file, sep="\t")
    account = next(account for account in demo.record.accounts if account.what == "eQTL pairs for the benchmark")
    assert account.dropped["its probability is under 0.5"] == (given["pip"] < 0.5).sum() > 0
    given.drop(columns="pip").to_csv(tmp_path / "significant.tsv", sep="\t", index=False)
    with pytest.raises(cislink.InputError, match="needs a column 'pip' or 'is_egene'"):
        benchmark(demo, eqtl=tmp_path / "significant.tsv")


def test_truth_is_counted_as_a_plain_join_would(demo, demo_inputs):
    truth = pd.read_csv(demo_inputs / "truth.tsv", sep="\t").query("effect == 'silencer'")
    links = demo.links("capp").query("effect == 'silencer' and not self_promoter")
    hits = len(links.merge(truth, on=["chrom", "start", "end", "gene"]))
    call, _ = against_truth(demo, demo.method("capp"), "silencer")
    assert (call["precision"], call["recall"]) == (hits / len(links), hits / len(truth))


def test_eqtl_support_and_variant_counts_equal_plain_joins(demo):
    eqtls = demo.table("evidence.eqtl").join(demo.genes["gene"], on="gene_row").astype({"chrom": "str"})
    pairs = demo.links("abc", "alpha-1", all_pairs=True).query("1_000 <= distance <= 1_000_000")
    top = pairs[pairs["gene"].isin(eqtls["gene"])].sort_values("score", ascending=False).groupby("gene").head(10)
    near = top.reset_index().merge(eqtls, on=["chrom", "gene"], suffixes=("", "_variant"))
    supported = near.query("start <= start_variant < end")["index"].nunique()
    stored = demo.table("evidence.eqtl_support").query("method == 'abc' and sample == 'alpha-1'")
    assert (stored["pairs"].sum(), stored["supported"].sum()) == (len(top), supported)

    effects = demo.links("capp").groupby(["chrom", "start", "end"])["effect"].nunique()
    dual = effects[effects == 2].reset_index().merge(eqtls, on="chrom", suffixes=("", "_variant"))
    inside = dual.query("start <= start_variant < end").drop_duplicates(["chrom", "start_variant"])
    assert variants_by_element_type(Links(demo.method("capp")), eqtls)["variants"].iloc[-1] == len(inside) > 0
