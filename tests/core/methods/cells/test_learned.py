"""The learned model: what it reaches on chromosomes that it never saw, its features, and refitting."""

import json
import subprocess
import sys
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import cislink
from cislink.core.commands.learned_refit import refit_learned
from cislink.core.methods.cells.learned_features import FEATURES
from cislink.core.settings import ExperimentSource
from cislink.core.workers import Workers

SHIPPED = json.loads((files("cislink.data") / "learned.json").read_text())
WITH_OTHERS = "accessibility + expression + other samples + their expression"
GENES = "chr1\t100000\t110000\tA\t0\t+\nchr1\t150000\t190000\tB\t0\t+\nchr1\t300000\t310000\tC\t0\t+\n"
PEAKS = [(90_000, 5), (90_300, 6), (99_900, 50), (149_900, 40), (170_000, 8), (220_000, 3), (299_900, 2)]


@pytest.fixture
def small(tmp_path):
    """Call it to score three genes. C is not expressed, and B is not in the file of expression."""

    def run(extra="", signal=float, more=()):
        (tmp_path / "genes.bed").write_text(GENES)
        peaks = sorted([*PEAKS, *more])
        rows = (f"chr1\t{start}\t{start + 150}\t.\t0\t.\t{signal(value)}\t-1\t-1\t-1\n" for start, value in peaks)
        (tmp_path / "peaks.narrowPeak").write_text("".join(rows))
        (tmp_path / "rna.tsv").write_text("gene_id\tTPM\nA\t50\nC\t0\n")
        cell = "[[cells]]\nname = 'X'\npeaks = 'peaks.narrowPeak'\nexpression = 'rna.tsv'"
        (tmp_path / "study.toml").write_text(f"genes = 'genes.bed'\nmethods = ['learned']\n{cell}\n[learned]\n{extra}")
        run = cislink.run(tmp_path / "study.toml", tmp_path / "out").method()
        pairs = run.all_pairs(np.arange(3))
        starts, names = run.elements["start"][pairs["element"]], run.genes["gene"][pairs["gene_row"]]
        return run, pairs.set_axis(pd.MultiIndex.from_arrays([starts, names]))

    return run


def test_features_of_a_small_locus(small):
    run, pairs = small()
    assert run.elements[["start", "end"]].iloc[0].tolist() == [90_000, 90_450]
    assert pairs["log_distance"][170_000, "A"] == pytest.approx(np.log(70_075 + 1_000))
    assert pairs["in_other_gene"][170_000].to_dict() == {"A": 1, "B": 0, "C": 1}
    assert (pairs["promoters_between"][170_000] > 0).to_dict() == {"A": True, "B": False, "C": False}
    assert (pairs["promoters_between"][90_000] > 0).to_dict() == {"A": False, "B": True, "C": True}
    assert np.exp(pairs["element_share"]).groupby(level=1).sum().tolist() == pytest.approx([1, 1, 1])
    assert np.exp(pairs["gene_share"][220_000]).sum() == pytest.approx(1, abs=0.01)
    assert not pairs["eligible"][:, "C"].any()


def test_a_cluster_counts_near_neighbours_outside_promoters(small):
    cluster = small(more=[(172_000, 1), (235_000, 1)])[1]["cluster"][:, "A"]
    assert cluster[170_000] == cluster[172_000] > cluster[220_000] == cluster[235_000] > cluster[90_000]
    assert cluster[90_000] == cluster[299_900]  # one has a promoter beside it, and the other nothing


def test_closeness_is_the_mean_root_of_contact_over_a_genes_shares(small):
    pairs = small()[1]
    mean = (np.exp(pairs["element_share"]) * np.sqrt(pairs["contact"])).groupby(level=1).transform("sum")
    assert pairs["closeness"].tolist() == pytest.approx(np.log(mean).tolist())


def test_every_shipped_fit_favours_near_strong_and_clustered_elements():
    for fit in SHIPPED["fits"].values():
        for weights in fit["weights"], *fit["left_out"].values():
            assert (
                weights["log_distance"] < 0 < min(weights["element_share"], weights["gene_share"], weights["cluster"])
            )


def test_each_gene_is_scored_by_the_fit_that_left_its_chromosome_out(small, tmp_path):
    (tmp_path / "list.txt").write_text("A\nB\n")
    run, pairs = small("housekeeping = 'list.txt'")
    fits = {"A": "accessibility + expression + housekeeping", "B": "accessibility + housekeeping"}
    assert run.summary["fits"] == {"X": {fits["A"]: 2, fits["B"]: 1}}
    for gene, fit in fits.items():
        pair, weights = pairs.loc[220_000, gene], SHIPPED["fits"][fit]["left_out"]["1"]
        odds = sum(weight * pair.get(name, 1) for name, weight in weights.items())
        assert pair["score"] == pytest.approx(expit(odds))
        assert weights != SHIPPED["fits"][fit]["weights"]


def test_scores_do_not_depend_on_the_signals_scale(small):
    assert small()[1]["score"].tolist() == small(signal=lambda value: 7 * value**1.2)[1]["score"].tolist()


def test_closed_elements_are_no_links_and_change_no_score(small):
    closed = [(start, 0) for start in range(101_000, 140_000, 2_000)]
    assert small(more=closed)[1]["score"].to_dict() == small()[1]["score"].to_dict()


def test_rescoring_gives_the_stored_pairs(demo):
    run, keys = demo.method("learned"), ["element", "gene_row", "sample"]
    every = run.all_pairs(np.arange(60))
    kept = every[run.called(every, {"score": run.rule[0].loosest})].sort_values(keys, ignore_index=True)
    stored = pd.concat(run.pairs_by_sample()).query("gene_row < 60").sort_values(keys, ignore_index=True)
    columns = [*keys, "score", "contact", "activity", "self_promoter"]
    pd.testing.assert_frame_equal(kept[columns], stored[columns], rtol=1e-6, check_dtype=False)


def test_other_samples_enter_as_far_as_they_are_trusted_and_are_explained(demo):
    run = demo.method("learned")
    sample, cell_types = run.shared_samples[0], run.summary["other_samples"]["cell_types"]
    assert max(run.summary["fits"][sample], key=run.summary["fits"][sample].get) == WITH_OTHERS
    pair = (
        run.all_pairs(np.arange(20), sample)
        .query("not self_promoter")
        .dropna(subset="specificity")
        .nlargest(1, "score")
        .iloc[0]
    )

    def odds(fit, pair=pair):
        return sum(weight * pair.get(name, 1) for name, weight in SHIPPED["fits"][fit]["left_out"]["1"].items())

    trust, alone = min(np.log(cell_types) / np.log(6), 1), odds("accessibility + expression")
    assert pair["score"] == pytest.approx(expit(trust * odds(WITH_OTHERS) + (1 - trust) * alone), abs=0.01)
    sentences = " ".join(run.method.explain_score(run, pair.to_frame().T.infer_objects(), run.called))
    genes = run.table("genes").set_index(["gene_row", "sample"])
    in_sample = dict(pair, expression_rank=genes["expression_rank"][pair["gene_row"], sample])
    chance = expit(odds("accessibility + expression", in_sample))
    assert f"From {sample} alone the chance would be {chance:.2f}." in sentences


@pytest.fixture
def matrix(tmp_path):
    """Call it to score a matrix of counts of three donors of one cell type, in which every row has reads."""

    def run(inputs):
        rows = [(start, 100 * value) for start, value in PEAKS[1:]] + [(101_000, 2)]
        lines = (f"chr1\t{at}\t{at + 500}\t{count}\t{2 * count + 1}\t{count + 9}\n" for at, count in sorted(rows))
        (tmp_path / "atac.tsv").write_text("chrom\tstart\tend\ta\tb\tc\n" + "".join(lines))
        (tmp_path / "genes.bed").write_text(GENES)
        files = "accessibility = 'atac.tsv'\naccessibility_scale = 'counts'"
        (tmp_path / "study.toml").write_text(f"genes = 'genes.bed'\nmethods = ['learned']\n{inputs}\n{files}")
        return cislink.run(tmp_path / "study.toml", tmp_path / "out").links(sample="a", all_pairs=True)

    return run


def test_a_sample_among_donors_scores_as_it_does_alone_and_without_its_closed_rows(matrix):
    among_donors, alone = matrix("[panel]"), matrix("[[cells]]\nname = 'a'")
    assert set(alone["start"]) == set(among_donors["start"]) == {99_900, 149_900, 170_000}
    assert among_donors["score"].tolist() == pytest.approx(alone["score"].tolist(), rel=1e-5)


def textbook_links(study, data, sample):
    known = pd.read_csv(data / "blood" / "known_enhancers.tsv", sep="\t")
    regions = known["chrom"] + ":" + known["start"].astype("str") + "-" + known["end"].astype("str")
    return sum(len(study.links("learned", sample, *pair)) > 0 for pair in zip(regions, known["gene"], strict=True))


@pytest.mark.parametrize(
    ("toml", "sample", "least"), [("blood/study.toml", "Ery", 5), ("erythroid/study.toml", "P3", 4)]
)
def test_the_textbook_erythroid_enhancers_are_linked(real_study, data, toml, sample, least):
    assert textbook_links(real_study(toml), data, sample) >= least


def test_a_sample_keeps_its_active_elements_and_links_at_a_fifth_of_the_depth(real_study, data, tmp_path):
    folder, whole = data / "erythroid", real_study("erythroid/study.toml")
    counts = pd.read_csv(folder / "atac_counts.tsv.gz", sep="\t")
    counts["P8"] = np.random.default_rng(0).binomial(counts["P8"], 0.2)  # the stage with the most closed rows
    counts.to_csv(tmp_path / "thinned.tsv", sep="\t", index=False)
    (tmp_path / "study.toml").write_text(
        f"genes = '{data}/hg19/CollapsedGeneBounds.hg19.bed'\nsamples = '{folder}/samples.tsv'\n"
        "methods = ['learned']\nlearned.samples = ['P8']\n"
        "[panel]\naccessibility = 'thinned.tsv'\naccessibility_scale = 'counts'\n"
        f"expression = '{folder}/rna_counts.tsv.gz'\nexpression_scale = 'counts'"
    )
    thinned = cislink.run(tmp_path / "study.toml", tmp_path / "out", jobs=1)
    assert len(thinned.links("learned", "P8")) == pytest.approx(len(whole.links("learned", "P8")), rel=0.15)
    assert thinned.panel.active_in("P8").sum() == pytest.approx(whole.panel.active_in("P8").sum(), rel=0.15)


def test_a_foreign_model_is_refused(small, tmp_path):
    renamed = json.dumps(SHIPPED).replace("gene_share", "other")
    for text, message in ("{}", "is not a learned model"), (renamed, "other features"):
        (tmp_path / "fit.json").write_text(text)
        with pytest.raises(cislink.InputError, match=message):
            small("model = 'fit.json'")


def test_a_refit_learns_nothing_of_a_chromosome_from_that_chromosome(demo_inputs, tmp_path):
    crispr = pd.read_csv(demo_inputs / "simulated_crispr.tsv", sep="\t")

    def refit(table):
        table.to_csv(tmp_path / "crispr.tsv", sep="\t", index=False)
        source = ExperimentSource(file=tmp_path / "crispr.tsv")
        refit_learned(demo_inputs / "study.toml", source, tmp_path / "fit.json", Workers(1))
        return json.loads((tmp_path / "fit.json").read_text())["fits"]["accessibility"]

    plain, flipped = refit(crispr), refit(crispr.assign(Regulated=crispr["Regulated"] ^ (crispr["chrom"] == "chr3")))
    assert plain["left_out"]["3"] == flipped["left_out"]["3"]
    assert plain["left_out"]["1"] != flipped["left_out"]["1"]
    with pytest.raises(cislink.InputError, match="a fit needs 20"):
        refit(crispr[crispr["chrom"] == "chr1"])


def test_the_shipped_model_is_what_a_refit_on_k562_gives(data, tmp_path):
    hg38 = data / "hg38"
    source = ExperimentSource(file=hg38 / "crispr_K562.tsv.gz", genome="hg38", chain=hg38 / "hg38ToHg19.over.chain.gz")
    listed = data / "human" / "UbiquitouslyExpressedGenes.txt"
    refit_learned(data / "k562" / "with_blood.toml", source, tmp_path / "fit.json", Workers(1), listed)
    fits = json.loads((tmp_path / "fit.json").read_text())["fits"]
    assert fits.keys() == SHIPPED["fits"].keys()
    for name, fit in fits.items():
        assert fit["weights"] == pytest.approx(SHIPPED["fits"][name]["weights"], abs=0.01)
        assert fit["auprc"] == pytest.approx(SHIPPED["fits"][name]["auprc"], abs=0.005)
    assert fits["accessibility + expression"]["auprc"] > 0.62
    assert fits[WITH_OTHERS]["auprc"] > 0.68
    assert list(fits.values())[-1]["weights"].keys() == {"intercept", *FEATURES}


def test_scoring_does_not_import_statsmodels():
    code = "import sys, cislink.core.methods.cells.learned; sys.exit('statsmodels' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
