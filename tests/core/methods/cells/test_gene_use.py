"""Across samples, a gene has its links where it is expressed."""

import numpy as np
import pandas as pd
import pytest

import cislink
from cislink.core.analysis.explain import explain
from cislink.core.methods.cells.gene_use import gene_use

LEVELS = [2, 8, 25, 100, 400, 1_600]
SAMPLES = [f"at_{level}" for level in LEVELS]


def write_inputs(folder):
    """Six cell types that differ on chr2. On chr1 all have the same peaks, so only LINEAGE's level sets them apart."""
    random = np.random.default_rng(0)
    others = [f"G{number}" for number in range(200)]
    genes = pd.DataFrame({"chrom": ["chr1"] + ["chr2"] * 200, "start": np.arange(1, 202) * 50_000})
    genes = genes.assign(end=genes["start"] + 5_000, name=["LINEAGE", *others], score=0, strand="+")
    genes.to_csv(folder / "genes.bed", sep="\t", header=False, index=False)
    tpm = pd.DataFrame(random.lognormal(4, 2, (200, 1)) * random.lognormal(0, 0.3, (200, 6)), others, SAMPLES)
    tpm.loc["LINEAGE"] = LEVELS
    tpm.loc["G0"] += 1e6 - tpm.sum()
    tpm.to_csv(folder / "rna.tsv", sep="\t")
    for sample in SAMPLES:
        starts = [30_000, 40_000, 49_700, *np.sort(random.choice(2_000, 500, replace=False)) * 5_000]
        peaks = pd.DataFrame({"chrom": ["chr1"] * 3 + ["chr2"] * 500, "start": starts})
        signal = [400, 450, 490, *random.permutation(500) + 0.5]
        peaks = peaks.assign(end=peaks["start"] + 600, name=".", score=0, strand=".", signal=signal, p=-1, q=-1, at=-1)
        peaks.to_csv(folder / f"{sample}.narrowPeak", sep="\t", header=False, index=False)
        tpm[sample].rename("TPM").rename_axis("gene_id").to_csv(folder / f"{sample}.tsv", sep="\t")


PANEL = "panel = {peaks = '{sample}.narrowPeak', expression = 'rna.tsv', expression_scale = 'tpm'}"
CELLS = "".join(f"[[cells]]\nname = '{s}'\npeaks = '{s}.narrowPeak'\nexpression = '{s}.tsv'\n" for s in SAMPLES)


@pytest.mark.parametrize("samples", [PANEL, CELLS], ids=["panel", "cells"])
def test_a_falling_gene_gains_no_score_and_has_no_link_where_it_is_a_trace(tmp_path, samples):
    write_inputs(tmp_path)
    (tmp_path / "study.toml").write_text(f"genes = 'genes.bed'\nmethods = ['learned']\n{samples}")
    study = cislink.run(tmp_path / "study.toml", tmp_path / "out", jobs=1, cache=False)
    links = study.links(gene="LINEAGE").query("start == 40_000")
    scores = links.set_index("sample")["score"]
    assert set(scores.index) == set(SAMPLES[2:])
    assert scores.tolist() == pytest.approx([scores["at_1600"]] * 4, abs=0.01)
    sentences = " ".join(explain(study, "chr1:40,100-40,200", "LINEAGE", "at_8")[0].sentences)
    assert "the gene is off here, with 8.0 per million" in sentences


def test_neither_an_enormous_maximum_nor_a_few_outliers_switch_an_expressed_gene_off():
    tpm = np.full((4, 1_000), 10.0)
    tpm[0, :3] = 50_000
    tpm[1, :100] = 300_000
    tpm[2, :100] = 40
    tpm[3] = tpm[:, -1] = np.nan
    use = gene_use(tpm)
    np.testing.assert_allclose(use["off_below"], [10**0.5 / 4, 30, 40**0.5 / 4, np.nan], rtol=1e-6)
    assert use["highest_rank"].isna().tolist() == [False, False, False, True]
