"""CAPP against one SciPy call per pair on two real studies, and against the demo's planted links."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import cislink

PAIR = ["chrom", "start", "end", "gene", "tss"]


@pytest.fixture(scope="module", params=["blood", "breast"])
def real(request, data):
    study, folder = request.getfixturevalue(request.param), data / request.param / "expected"
    expected = pd.read_csv(folder / "pairs.tsv.gz", sep="\t", keep_default_na=False, na_values=[""])
    return study, json.loads((folder / "summary.json").read_text()), expected, study.links(all_pairs=True)


def test_counts(real):
    study, summary, _, pairs = real
    significant = pairs["effect"][pairs["q_value"] <= 0.1]
    assert len(study.panel.elements) == summary["elements"]
    assert len(pairs) == study.method().pairs_tested == summary["pairs_tested"]
    assert (significant == "enhancer").sum() == summary["enhancer_pairs_q_le_0_1"]
    assert (significant == "silencer").sum() == summary["silencer_pairs_q_le_0_1"]
    assert len(study.links()) == pairs["called"].sum() == summary["links"]


def test_active_elements(real):
    study, summary, *_ = real
    active = {name: study.panel.active_in(name).sum() for name in study.panel.samples["sample"]}
    assert active == summary["active_elements"]


def test_every_expected_pair_has_its_p_q_and_distance(real):
    *_, expected, pairs = real
    both = expected.drop_duplicates().merge(pairs, "left", on=PAIR, suffixes=("_expected", ""))
    enhances = both["p_enhancer"] <= both["p_silencer"]
    assert (both["effect"] == np.where(enhances, "enhancer", "silencer")).all()
    assert (both["distance"] == both["distance_expected"]).all()
    for measure in "pq":
        wanted = np.where(enhances, both[f"{measure}_enhancer"], both[f"{measure}_silencer"])
        np.testing.assert_allclose(both[f"{measure}_value"], wanted, rtol=1e-6)


def test_the_links_are_the_expected_pairs(real):
    study, _, expected, _ = real
    weak = expected.get("contact", np.nan) < 20
    wanted = expected[(expected[["q_enhancer", "q_silencer"]].min(axis=1) <= 0.1) & ~np.asarray(weak)]
    assert sorted(study.links()[PAIR].to_numpy().tolist()) == sorted(wanted[PAIR].to_numpy().tolist())


def test_contacts(breast, data):
    expected = pd.read_csv(data / "breast" / "expected" / "pairs.tsv.gz", sep="\t").query("q_enhancer <= 0.1")
    both = expected.merge(breast.links(all_pairs=True), "left", on=PAIR, suffixes=("_expected", ""))
    assert both["contact"].notna().sum() == (both["chrom"] == "chr22").sum() == 176
    np.testing.assert_allclose(both["contact"], both["contact_expected"], rtol=1e-6)


def test_kept_and_dropped_add_up_and_no_sample_is_doubted(real):
    manifest = real[0].manifest
    assert {"Elements", "Samples", "Expression rows"} <= {account["what"] for account in manifest["accounts"]}
    for account in manifest["accounts"]:
        assert 0 < account["kept"] == account["given"] - sum(account["dropped"].values())
    assert not [note for note in manifest["notices"] if "swapped" in note or "shallow" in note or "cut off" in note]


def test_about_half_of_the_blood_links_are_false_by_the_empirical_rate(blood):
    assert 0.4 < blood.links()["empirical_fdr"].max() < 0.7


@pytest.mark.parametrize(("effect", "recall", "precision"), [("enhancer", 0.85, 0.65), ("silencer", 0.7, 0.85)])
def test_planted_links_are_recovered(demo, demo_inputs, effect, recall, precision):
    truth = pd.read_csv(demo_inputs / "truth.tsv", sep="\t").query("effect == @effect")
    called = demo.links("capp").query("effect == @effect")
    right = len(called.merge(truth, on=PAIR[:4]))
    assert right / len(truth) >= recall
    assert right / len(called) >= precision


def test_planted_duals_are_recovered(demo, demo_inputs):
    truth = pd.read_csv(demo_inputs / "truth.tsv", sep="\t").query("element_type == 'dual'")
    planted = set(zip(truth["chrom"], truth["start"], strict=True))
    effects = demo.links("capp").groupby(["chrom", "start"])["effect"].nunique()
    called = set(effects.index[effects == 2])
    assert len(called & planted) / len(planted) >= 0.55
    assert len(called & planted) / len(called) >= 0.85


def test_average_hi_c_removes_no_link(data, breast, tmp_path):
    text = (data / "breast" / "capp.toml").read_text().partition("[[contacts]]")[0]
    text = re.sub(r'"([^"]+\.(?:bed|gz|bedpe))"', lambda name: f'"{data / "breast" / name[1]}"', text)
    (tmp_path / "study.toml").write_text(
        f'{text}[[contacts]]\nname = "avg"\nfile = "{data}/reference/abc/input/hic_avg"'
    )
    study = cislink.run(tmp_path / "study.toml", tmp_path / "results")
    assert len(study.links()) == len(breast.links(cutoffs={"contact": 0})) > len(breast.links())
    assert any("CAPP leaves the map avg out" in notice for notice in study.manifest["notices"])
