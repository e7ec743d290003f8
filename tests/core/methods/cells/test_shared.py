"""Samples that are scored in one pass get the scores that each would get alone."""

import numpy as np
import pandas as pd
import pytest

import cislink
from cislink import InputError
from cislink.core.analysis.explain import explain
from cislink.core.analysis.links import Links
from cislink.core.methods.cells import engine, learned, shared

SAMPLES = ["a", "b", "c", "d"]
PANEL = """
genes = 'genes.bed'
samples = 'samples.tsv'
panel = {peaks = '{sample}.narrowPeak', expression = 'rna.tsv', expression_scale = 'tpm'}
"""
KEYS = ["sample", "chrom", "start", "gene"]


def write_inputs(folder):
    random = np.random.default_rng(3)
    starts = np.concatenate([np.sort(random.choice(4_000, 500, replace=False)) * 2_000 + 9_000 for _ in range(2)])
    peaks = pd.DataFrame({"chrom": np.repeat(["chr1", "chr2"], 500), "start": starts, "end": starts + 700})
    at_tss = peaks.iloc[::12]
    genes = at_tss.assign(start=at_tss["start"] + 300, end=at_tss["start"] + 30_000)
    genes = genes.assign(name=[f"G{number}" for number in range(len(genes))], score=0, strand="+")
    genes.to_csv(folder / "genes.bed", sep="\t", header=False, index=False)
    tpm = pd.DataFrame(random.lognormal(9, 1, (len(genes), 3)), genes["name"], SAMPLES[:3])
    tpm = tpm.mask(random.random(tpm.shape) < 0.2, 0)
    (tpm * 1e6 / tpm.sum()).to_csv(folder / "rna.tsv", sep="\t")
    for depth, sample in enumerate(SAMPLES):
        rows = peaks[random.random(len(peaks)) < 0.6]
        rows = rows.assign(name=".", score=0, strand=".", signal=random.lognormal(2 + depth, 1, len(rows)).round(2))
        rows.assign(p=-1, q=-1, summit=-1).to_csv(folder / f"{sample}.narrowPeak", sep="\t", header=False, index=False)
    (folder / "samples.tsv").write_text("sample\tgroup\na\tpair\nb\tpair\nc\tother\nd\tother\n")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    write_inputs(folder)

    def run(text):
        (folder / "study.toml").write_text(text)
        return cislink.run(folder / "study.toml", tmp_path_factory.mktemp("results"), jobs=1, cache=False)

    return run


@pytest.fixture(scope="module")
def study(run):
    return run(f"methods = ['learned', 'abc']\n{PANEL}")


def in_order(links):
    return links.sort_values(KEYS, ignore_index=True)


@pytest.mark.parametrize("method", ["abc", "learned"])
@pytest.mark.slow
def test_a_panels_sample_scores_as_it_does_as_a_cell(run, method, monkeypatch):
    # Without other samples, so that the learned model has the same features both ways.
    monkeypatch.setattr(learned, "other_samples", lambda context: None)
    together = run(f"methods = ['{method}']\n{PANEL}").links(method, "d", all_pairs=True)
    cell = "cells = [{name = 'd', assay = 'atac', peaks = 'd.narrowPeak'}]"
    alone = run(f"methods = ['{method}']\ngenes = 'genes.bed'\n{cell}").links(method, all_pairs=True)
    pd.testing.assert_frame_equal(in_order(together), in_order(alone), rtol=1e-4)


@pytest.mark.parametrize("method", ["abc", "learned"])
def test_the_bounds_lose_no_link_at_any_step(study, method):
    loosest = {"score": study.method(method).rule[0].loosest}
    every = study.links(method, all_pairs=True, cutoffs=loosest)
    stored = study.links(method, cutoffs=loosest)
    assert 0 < len(stored) < len(every) / 4
    assert set(stored["sample"]) == set(SAMPLES)
    pd.testing.assert_frame_equal(in_order(every[every["called"]]), in_order(stored), rtol=1e-6)


@pytest.mark.parametrize("method", ["abc", "learned"])
def test_the_static_network_is_the_union_over_samples(study, method):
    table, links = study.links(method), Links(study.method(method))
    by_sample = table.pivot(index=["chrom", "start", "gene"], columns="sample", values="score")
    static = links.result.link_table(links.pairs())
    by_sample = by_sample.reindex(pd.MultiIndex.from_frame(static[["chrom", "start", "gene"]]))
    assert by_sample.count().sum() == len(table)
    np.testing.assert_allclose(links.scores_by_sample(slice(None)), by_sample[SAMPLES])
    np.testing.assert_allclose(static["score"], by_sample.max(axis=1))
    np.testing.assert_allclose(links.scores_in("pair"), by_sample[["a", "b"]].max(axis=1))
    assert links.active_in("c").tolist() == by_sample["c"].notna().tolist()
    in_c = np.flatnonzero(links.active_in("c"))[::-1]
    np.testing.assert_allclose(links.pairs(in_c, "c")["score"], by_sample["c"].iloc[in_c])
    assert set(study.links(method, "pair")["sample"]) == {"a", "b"}


@pytest.mark.slow
def test_short_stretches_and_a_large_study_keep_the_links(run, study, monkeypatch):
    monkeypatch.setattr(shared, "_MOST_GENES_A_STRETCH", 7)
    monkeypatch.setattr(engine, "_MOST_GENE_SAMPLES_BELOW_THRESHOLD", 10)
    large = run(f"methods = ['learned', 'abc']\n{PANEL}")
    for method in "learned", "abc":
        pd.testing.assert_frame_equal(in_order(large.links(method)), in_order(study.links(method)), rtol=1e-6)
        assert len(large.method(method).pairs) < len(study.method(method).pairs)


@pytest.mark.slow
def test_any_single_sample_method_takes_samples_and_groups(run, study):
    chosen = run(f"{PANEL}abc.samples = ['other', 'a']\ngabc.samples = ['b']\nabc-tss.samples = 'all'")
    samples = {name: chosen.method(name).samples for name in ("abc", "gabc", "abc-tss", "learned")}
    assert {name: sorted(names) for name, names in samples.items()} == {
        "abc": ["a", "c", "d"],
        "gabc": ["b"],
        "abc-tss": SAMPLES,
        "learned": SAMPLES,
    }
    pd.testing.assert_frame_equal(chosen.links("abc", "c"), study.links("abc", "c"), rtol=1e-6)
    with pytest.raises(InputError, match="Did you mean 'other'"):
        run(f"{PANEL}abc.samples = ['othre']")


def test_explain_speaks_of_the_sample_that_is_asked_about(study):
    links = study.links("learned").query("not self_promoter")
    link = links.drop_duplicates(["chrom", "start", "gene"], keep=False).iloc[0]
    region = f"{link['chrom']}:{link['start'] + 10}-{link['start'] + 20}"
    strongest = explain(study, region, link["gene"])[0]
    assert (strongest.sample, strongest.verdict) == (link["sample"], "link")
    assert any(f"a link in 1 of 4 samples ({link['sample']})" in sentence for sentence in strongest.sentences)
    for other in set(SAMPLES) - {link["sample"]}:
        elsewhere = explain(study, region, link["gene"], other)[0]
        assert elsewhere.sample == other
        assert elsewhere.verdict != "link"
