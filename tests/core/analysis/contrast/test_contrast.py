"""Contrasts of whole studies: against limma, against planted truth, and with designs that cannot be fitted."""

import numpy as np
import pandas as pd
import pytest

import cislink
from cislink.core.analysis.contrast.changes import changes_in
from cislink.core.analysis.contrast.contrast import Contrast
from cislink.core.analysis.contrast.design import default_design, design_of, is_quantity
from cislink.core.analysis.links import Links
from cislink.core.io.writers.link_files import element_names

pytestmark = pytest.mark.filterwarnings("ignore:There are no replicates")
GENES, ELEMENTS_A_GENE, BLOCKS = 1_500, 4, 8
CHANGED = ["gained", "lost"]


@pytest.fixture(scope="module")
def erythroid(real_study):
    return real_study("erythroid/study.toml")


@pytest.mark.parametrize(
    ("asked", "table", "reference", "significant"),
    [
        (("late", "early", None, ()), "elements", "atac_late_vs_early", 27_785),
        (("P4", "P2", None, "donor"), "genes", "rna_P4_vs_P2", 414),
    ],
)
def test_it_gives_limmas_numbers(data, erythroid, asked, table, reference, significant):
    folder = data / "reference" / "limma"
    ours = erythroid.contrast(*asked, table)
    ours.index = ours["gene"] if table == "genes" else element_names(ours)
    theirs = pd.read_csv(folder / f"{reference}.tsv.gz", sep="\t", index_col=0, keep_default_na=False)
    assert (ours["q_value"] <= 0.05).sum() == significant
    shared = theirs.index.intersection(ours.index)
    assert len(shared) > 0.99 * len(theirs)  # the annotation's spelling of a few names is another
    columns = {"log2_fold": "logFC", "t": "t", "p_value": "P.Value", "q_value": "adj.P.Val"}
    np.testing.assert_allclose(ours.loc[shared, list(columns)], theirs.loc[shared, list(columns.values())], rtol=1e-4)

    changes = changes_in(erythroid, design_of(erythroid, *asked), "expression" if table == "genes" else "accessibility")
    tmm = pd.read_csv(folder / "tmm.tsv", sep="\t", index_col="column").loc[changes.units.table["unit"]]
    np.testing.assert_allclose(changes.depths, tmm[["lib.size", "norm.factors"]], rtol=1e-9)


def test_red_cells_switch_their_own_genes_on_and_an_assay_without_replicates_is_untested(erythroid):
    with pytest.warns(UserWarning, match="no replicates of accessibility here"):
        genes = erythroid.contrast("P4", "P2", covariates="donor", table="genes")
    assert {"SLC4A1", "GYPB", "ALAS2"} <= set(genes.head(10).query("change == 'up'")["gene"])
    assert genes.set_index("gene")["best_element"]["SLC4A1"].startswith("chr17:423")
    elements = erythroid.contrast("P4", "P2", covariates="donor", table="elements")
    assert elements[["t", "p_value", "q_value"]].isna().all(axis=None)
    assert elements.query("change != 'unchanged'")["log2_fold"].abs().min() >= 2


def test_a_column_that_varies_within_samples_can_be_compared_but_not_allowed_for(erythroid):
    by_donor = Contrast(
        erythroid, design_of(erythroid, "Donor3", "Donor1", covariates="sample"), Links(erythroid.method())
    )
    assert by_donor.elements is None
    assert len(by_donor.genes.units.table) == 16
    with pytest.raises(cislink.InputError, match="'donor' cannot be allowed for: it differs between the replicates"):
        erythroid.contrast("late", "early", covariates="donor")


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    """Blocks of six samples whose depths differ eightfold. Only in the arm "drug" does anything change.

    Returns the study, and the planted log2 effects on elements and on genes. Many change without their partner.
    """
    rng = np.random.default_rng(0)
    tss = 100_000 * np.arange(1, GENES + 1)
    genes = pd.DataFrame({"chrom": "chr1", "start": tss, "end": tss + 900, "gene": [f"G{n}" for n in range(GENES)]})
    starts = (tss[:, None] + 5_000 * np.arange(1, ELEMENTS_A_GENE + 1)).ravel()
    gene_effect = rng.choice([-1.5, 0, 1.5], GENES, p=[0.1, 0.8, 0.1])
    alone = rng.choice([-1.5, 0, 1.5], len(starts), p=[0.05, 0.9, 0.05])
    element_effect = np.where(rng.random(len(starts)) < 0.3, gene_effect.repeat(ELEMENTS_A_GENE), alone)
    number = np.arange(6 * BLOCKS)
    sheet = pd.DataFrame({"sample": [f"s{n:02}" for n in number], "group": [f"trio{n // 3}" for n in number]})
    sheet["arm"] = np.where((number >= 3 * BLOCKS) & (number % 6 >= 3), "drug", "vehicle")
    sheet["donor"] = number % 3 + 1
    sheet["batch"] = sheet["group"].str.upper()
    sheet["sex"] = ["", *["f", "m"] * (3 * BLOCKS)][:-1]

    def counts(effect, typical):
        depths = np.concatenate([rng.permutation([1, 1.5, 2, 4, 6, 8]) for _ in range(BLOCKS)])
        means = rng.lognormal(np.log(typical), 1, (len(effect), 1)) * np.exp2(np.outer(effect, sheet["arm"] == "drug"))
        return pd.DataFrame(rng.poisson(depths * means * rng.gamma(25, 1 / 25, means.shape)), columns=sheet["sample"])

    panel = {
        "accessibility": counts(element_effect, 30).set_axis([f"chr1:{start}-{start + 500}" for start in starts]),
        "accessibility_scale": "counts",
        "expression": counts(gene_effect, 100).set_axis(genes["gene"]),
        "expression_scale": "counts",
    }
    settings = {"genes": genes.assign(strand="+"), "samples": sheet, "methods": ["nearest"], "panel": panel}
    study = cislink.run(settings, tmp_path_factory.mktemp("simulated") / "results", jobs=1)
    return study, pd.Series(element_effect, starts), pd.Series(gene_effect, genes["gene"])


def test_with_no_effect_no_link_changes(simulated):
    study, *_ = simulated
    pairs = [(f"trio{n + 1}", f"trio{n}") for n in range(BLOCKS - 1)]
    changed = [study.contrast(*pair)["change"].isin([*CHANGED, "opposite"]).sum() for pair in pairs]
    assert changed == [0] * len(pairs)
    untested = study.contrast("s00", "s01")
    assert len(untested) > 3_000
    assert not untested["change"].isin(CHANGED).any()


def test_the_false_share_is_within_the_stated_one(simulated):
    study, element_effect, gene_effect = simulated
    tables = [study.contrast(f"trio{n + 1}", f"trio{n}", fdr=0.1) for n in range(BLOCKS, 2 * BLOCKS, 2)]
    called = pd.concat(tables).query("change in ['gained', 'lost', 'opposite']")
    element, gene = element_effect[called["start"]].to_numpy(), gene_effect[called["gene"]].to_numpy()
    truth = np.select([element * gene == 0, element * gene < 0, element > 0], ["none", "opposite", "gained"], "lost")
    assert (called["change"] != truth).mean() <= 0.1
    assert len(called) > 4 * 250
    assert called["q_value"].max() <= 0.1
    ranks = tables[0].dropna(subset="rank").groupby("gene")["rank"]
    assert (ranks.max() == ranks.size()).all()


def test_targets_move_more_than_matched_genes_and_swapping_sides_only_turns_signs(simulated):
    study, *_ = simulated
    shifts = Contrast(study, default_design(study), Links(study.method())).target_shifts
    shifts = shifts.query("rule == 'Best target'").set_index("expected_to")
    assert str(default_design(study)) == "drug against vehicle"
    assert shifts["mean_log2_fold"]["rise"] > 0.4 > 0.1 > shifts["matched_log2_fold"].abs().max()
    assert shifts["mean_log2_fold"]["fall"] < -0.4
    one, other = study.contrast("s27, s28,s29", ["s24", "s25", "s26"]), study.contrast("trio8", "trio9")
    counts = one["change"].value_counts().rename({"gained": "lost", "lost": "gained"})
    assert counts.to_dict() == other["change"].value_counts().to_dict()


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"covariates": "batch"}, "'batch' already separates trio1 from trio0"),
        ({"covariates": "sample"}, "'sample' already separates"),
        ({"covariates": "donor", "without": "s00,s01"}, "none is left to measure the noise"),
        ({"covariates": "sex"}, "no 'sex' for the accessibility of s00"),
        ({"covariates": "doner"}, "Did you mean 'donor'"),
        ({"without": ["s00", "s01", "s02"]}, "All of trio0 is left out"),
        ({"control": "trio1"}, "trio1 cannot be on both sides"),
        ({"control": "tri0"}, "Did you mean 'trio0'"),
        ({"control": "s00"}, "Both sides must be of one column"),
        ({"control": []}, "needs a test side and a control side"),
        ({"by": "arm"}, "There is no arm 'trio1'"),
        ({"fdr": 5}, "between 0 and 1"),
        ({"table": "gene"}, "Did you mean 'genes'"),
    ],
)
def test_a_design_that_cannot_be_fitted_stops_with_its_cause(simulated, asked, cause):
    with pytest.raises(cislink.InputError, match=cause):
        simulated[0].contrast(**{"test": "trio1", "control": "trio0"} | asked)


def test_numbered_donors_are_labels_and_ages_are_quantities():
    assert not is_quantity(pd.Series(["1", "2", "3", "1", "2"]))
    assert is_quantity(pd.Series(["34", "51", "29", "60", "34", "47"]))
    assert is_quantity(pd.Series(["0.5", "1", "0.5", "1"]))


def test_the_demos_planted_changes_are_found_from_peaks(demo, demo_inputs):
    truth = pd.read_csv(demo_inputs / "truth_treatment.tsv", sep="\t")
    called = demo.contrast("treated", "control", method="capp").query("change in @CHANGED").astype({"change": "str"})
    right = called.merge(truth, on=["chrom", "start", "gene", "effect", "change"])
    assert len(right) > 0.9 * len(called)
    assert len(right) > 0.7 * len(truth)
    assert "silencer" in set(right["effect"])
