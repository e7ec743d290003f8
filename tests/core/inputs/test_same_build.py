"""Genome builds: their names, telling them from positions, and stopping on a mix."""

import numpy as np
import pandas as pd
import pytest

from cislink.core import builds
from cislink.core.errors import InputError
from cislink.core.inputs import same_build
from cislink.core.inputs.genes import load_genes
from cislink.core.ledger import Ledger


def regions(starts, width=500, chrom="chr1"):
    return pd.DataFrame({"chrom": chrom, "start": np.asarray(starts), "end": np.asarray(starts) + width})


def genes_at(starts, chrom="chr1"):
    return regions(starts, 5_000, chrom).assign(tss=starts)


def landmark_genes(build):
    marks = builds.landmarks(build)
    return genes_at(marks[build].to_numpy(), "chr" + marks["chrom"].str.upper().to_numpy())


@pytest.mark.parametrize(
    ("label", "build"),
    [
        ("GRCh38.p14", "hg38"),
        ("file:///refs/Homo_sapiens_assembly38.fasta", "hg38"),
        ("hs37d5.fa.gz", "hg19"),
        ("human_g1k_v37_decoy", "hg19"),
        ("GRCm39", "mm39"),
        ("md5=0a1b37c9", None),
        ("hg19 lifted to hg38", None),
    ],
)
def test_a_build_is_known_by_any_of_its_names(label, build):
    assert builds.build_named_in(label) == build


@pytest.mark.parametrize(
    ("file", "build"),
    [
        ("hg19/RefSeq.Fulco2019.bed", "hg19"),
        ("hg38/Homo_sapiens.GRCh38.111_chr22.gtf.gz", "hg38"),
        ("mm10/gencode.vM25.protein_coding.genes.bed", "mm10"),
        ("mm39/gencode.vM35.protein_coding.genes.bed", "mm39"),
    ],
)
def test_real_genes_show_their_build_and_belie_another(data, file, build):
    assert load_genes(data / file, Ledger()).genome == build
    with pytest.raises(InputError, match=f"start where they do in {build}"):
        load_genes(data / file, Ledger(), builds.other_build(build))


@pytest.mark.parametrize("build", builds.SPECIES)
def test_peaks_are_named_as_the_odd_file_with_their_build(build):
    other = builds.other_build(build)
    peaks = builds.promoters_at(landmark_genes(build))
    same_build.require_fitting_peaks("peaks.bed", peaks, landmark_genes(build), build)
    with pytest.raises(InputError, match=f"peaks.bed: is of {build} .* genes are of {other}"):
        same_build.require_fitting_peaks("peaks.bed", peaks, landmark_genes(other), other)


def test_in_any_genome_peaks_must_mark_tsss_more_than_their_surroundings():
    random = np.random.default_rng(0)
    tss = np.sort(random.integers(10**5, 10**7, 300))
    genes, dense = genes_at(tss), regions(random.integers(0, 10**7, 4_000))
    with pytest.raises(InputError, match="different genome builds"):
        same_build.require_fitting_peaks("dense", dense, genes, "")
    same_build.require_fitting_peaks("with promoters", pd.concat([dense, regions(tss[::2] - 100)]), genes, "")
    distal = dense[np.abs(dense["start"].to_numpy()[:, None] - tss).min(axis=1) > 1_000]
    same_build.require_fitting_peaks("promoters removed", distal, genes, "")
    same_build.require_fitting_peaks("too few to tell", dense[:30], genes, "")


def test_reads_must_pile_up_at_tsss():
    random = np.random.default_rng(0)
    tss = np.sort(random.integers(10**5, 10**8, 400))
    reads = np.sort(np.r_[random.integers(0, 10**8, 10**6), np.repeat(tss[::2], 30)])

    def count(windows):
        return np.diff(np.searchsorted(reads, windows[["start", "end"]].to_numpy()))[:, 0].astype(float)

    same_build.require_signal_at_promoters("reads", count, genes_at(tss))
    with pytest.raises(InputError, match="different genome builds"):
        same_build.require_signal_at_promoters("reads", count, genes_at(tss + 312_000))


def test_a_few_genes_of_interest_are_no_annotation():
    tss = np.arange(1, 41) * 70_000
    peaks = regions(np.r_[tss - 200, tss + 9_000])
    same_build.require_fitting_peaks("peaks", peaks, genes_at(tss), "")
    with pytest.raises(InputError, match="too few genes .* give the whole annotation"):
        same_build.require_fitting_peaks("peaks", peaks, genes_at(tss[[5, 30]]), "")


def test_lengths_show_a_list_a_header_or_a_dump_of_another_build():
    with pytest.raises(InputError, match="is of hg19 .*chr22:51,000,000, where chr22 ends at 50,818,468"):
        same_build.require_within_chromosomes("tads", regions([30_000_000, 51_000_000], chrom="chr22"), "GRCh38")
    with pytest.raises(InputError, match="is of hg38"):
        same_build.require_same_lengths("map", {"22": 50_818_468}, "hg19")
    for extent, genome, odd in (50_810_000, "hg19", "hg38"), (51_245_000, "hg38", "hg19"):
        same_build.require_fitting_dump("dump", {"chr22": extent}, 5_000, odd)
        with pytest.raises(InputError, match=f"is of {odd}"):
            same_build.require_fitting_dump("dump", {"chr22": extent}, 5_000, genome)
    same_build.require_fitting_dump("one region", {"chr22": 30_000_000}, 5_000, "hg19")


def test_links_that_a_lift_brings_to_their_genes_are_of_the_other_build():
    genes = landmark_genes("hg38")
    apart = np.random.default_rng(0).integers(-40_000, 40_000, len(genes))
    ours, theirs = (
        regions(landmark_genes(build)["tss"] + apart, chrom=genes["chrom"]).assign(gene_row=genes.index)
        for build in ("hg38", "hg19")
    )
    same_build.require_near_their_genes("links", ours, genes, "hg38")
    with pytest.raises(InputError, match="another genome build, hg19"):
        same_build.require_near_their_genes("links", theirs[theirs["start"] < 40_000_000], genes, "hg38")


def test_a_screen_must_meet_the_studys_elements():
    elements = regions(np.arange(100) * 51_000)
    same_build.require_tested_elements("screen", elements[::3], elements)
    with pytest.raises(InputError, match="0 of its 34 tested elements"):
        same_build.require_tested_elements("screen", regions(elements["start"][::3] + 362_137), elements)
