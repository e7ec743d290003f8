"""Recognising files, keeping them in a draft, and turning their roles into a study file."""

import gzip
import io
import os
import shutil
import tomllib

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cislink
from cislink.core import limits
from cislink.core.drafts import names
from cislink.core.drafts.cell_types import EVERY_CELL
from cislink.core.drafts.compose import Composition
from cislink.core.drafts.draft import KEPT_DAYS, Draft, Upload
from cislink.core.errors import InputError
from cislink.core.io.readers.recognise import Role, recognise
from cislink.core.io.writers.study_text import as_toml

PEAKS = b"chr1\t100\t600\t.\t0\t.\t5.5\t-1\t-1\t200\nchr1\t900\t1400\t.\t0\t.\t7.5\t-1\t-1\t200\n"
GENES = b"chr1\t1000\t9000\tA\t0\t+\nchr1\t20000\t29000\tB\t0\t-\n"
RSEM = b"gene_id\ttranscript_id(s)\tlength\teffective_length\texpected_count\tTPM\tFPKM\nA\ta\t900\t800\t12\t3.5\t2\n"


@pytest.fixture
def draft(tmp_path):
    return Draft.new(tmp_path / "studies")


def drop(draft, name, content):
    return draft.receive(name, len(content), 0, io.BytesIO(content))


def composed(draft):
    return Composition(draft.read(), draft.folder)


def run(draft, out, method="capp"):
    (draft.folder / "study.toml").write_text(as_toml(composed(draft).study | {"methods": [method]}))
    return cislink.run(draft.folder / "study.toml", out, jobs=1)


@pytest.mark.parametrize(("peaks", "sample"), [("peaks.narrowPeak", "Sample"), ("HepG2.narrowPeak", None)])
def test_crispr_pairs_judge_an_unnamed_cell_type_but_not_one_named_otherwise(draft, data, peaks, sample):
    drop(draft, "genes.bed", GENES)
    drop(draft, peaks, PEAKS)
    draft.add_path(path := data / "hg38/crispr_K562.tsv.gz")
    crispr = tomllib.loads(as_toml(composed(draft).study))["evidence"]["crispr"]
    assert crispr == ({"file": str(path), "sample": sample} if sample else str(path))


@pytest.mark.parametrize(
    ("file", "role", "scale"),
    [
        ("breast/atac_log2.tsv.gz", "accessibility", "log2"),
        ("breast/rna_log2.tsv.gz", "expression", "log2"),
        ("blood/16populations_RNAcounts.txt", "expression", "counts"),
        ("blood/atac/B_peaks.narrowPeak.gz", "peaks", ""),
        ("blood/samples.tsv", "samples", ""),
        ("blood/PECA_B_cells_RE_TG.txt", "import", ""),
        ("k562-chr22/ABC_published.tsv", "import", ""),
        ("k562-chr22/dnase_counts.bedgraph", "signal", ""),
        ("k562/gene_expressions.txt", "quantification", ""),
        ("hg19/RefSeq.Fulco2019.bed", "genes", ""),
        ("hg38/CollapsedGeneBounds.hg38.bed", "genes", ""),
        ("formats/gencode_human.gtf.gz", "genes", ""),
        ("hg38/arrowhead_domains.bedpe", "domains", ""),
        ("hg19/GSE63525_K562_HiCCUPS_looplist.txt.gz", "contacts", ""),
        ("hg38/K562.chr22.hic", "contacts", ""),
        ("hg38/K562.chr22.RAWobserved.gz", "contacts", ""),
        ("formats/hic2cool_0.7.0_multi_res.mcool", "contacts", ""),
        ("hg38/crispr_K562.tsv.gz", "crispr", ""),
        ("hg38/gwas_sample.tsv", "gwas", ""),
        ("formats/qtl_sample.txt", "eqtl", ""),
        ("formats/example.bam", "signal", ""),
        ("formats/test.fragments.tsv.gz", "signal", ""),
    ],
)
def test_real_files_are_recognised_whatever_their_name(data, tmp_path, file, role, scale):
    found = recognise(shutil.copyfile(data / file, tmp_path / "download"))
    assert (found.role, found.scale, found.fault) == (role, scale, "")


@pytest.mark.parametrize(
    ("name", "content", "role"),
    [
        ("blacklist.bed", b"chr1\t10\t500\nchr2\t10\t900\n", "blocklist"),
        ("regions.bed", b"chr1\t10\t500\nchr2\t10\t900\n", "elements"),
        ("regions.bed", b"1\t10\t500\n22\t10\t900\nX\t10\t900\n", "elements"),
        ("regions.bed", b"1\t10\t5000\tA\t0\t+\n2\t10\t9000\tB\t0\t-\n", "genes"),
        ("a.txt", b"0\t0\t12\n0\t5000\t3\n5000\t5000\t9\n", "contacts"),
        ("regions.bed", b"chr1\t0\t500000\nchr2\t0\t900000\n", "domains"),
        ("genes.bed", PEAKS, "peaks"),
        ("H3K27ac.narrowPeak", PEAKS, "h3k27ac"),
        ("H3K27me3.narrowPeak", PEAKS, "track"),
        ("a.txt", b"gene_name\tchr\tstart\tend\tstrand\ttss\tlength\nA\tchr1\t10\t9000\t+\t10\t8990\n", "genes"),
        ("a.txt", RSEM, "quantification"),
        ("a.bed", b"".join(b"chr1\t10\t500\t.\t0\t.\t%s\n" % cell for cell in (b"2.5", b"NA", b"7")), "peaks"),
        ("a.txt", b"chr\tstart\tend\tgene_name\tstrand\tTPM\n1\t0\t9\tA\t+\t4\n1\t0\t9\tB\t+\tNA\n", "quantification"),
        ("a.txt", b"chr1\t10\t500\t7\t\nchr2\t10\t900\t3\t\n", "signal"),
        ("a.tsv", b"chrom\tpos\trsid\tpip\nchr1\t100\trs1\t0.5\nchr1\t900\trs2\t0.2\n", "gwas"),
        ("a.csv", b",cell_type\nAAACAGCCAAGGAATC-1,B\n", "labels"),
        ("a.h5ad", b"\x89HDF\r\n\x1a\n" + bytes(100), "single_cell"),
        ("a.csv", "gene;a;b\r\nA;1,5;200,25\r\nB;0;7\r\n".encode("utf-16"), "expression"),
        ("a.tsv", b"a\tb\nchr1:1000-1500\t1\t2\nchr1:3000-3500\t0\t7\n", "accessibility"),
        ("a.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "unused"),
    ],
)
def test_the_name_decides_only_where_the_content_cannot(tmp_path, name, content, role):
    (tmp_path / name).write_bytes(content)
    assert recognise(tmp_path / name).role == role


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "has no rows of data"), (gzip.compress(PEAKS, mtime=0)[:-12], "is cut off or damaged")]
)
def test_an_unreadable_file_keeps_the_role_of_its_name_and_says_why(draft, content, cause):
    drop(draft, "B.narrowPeak", content)
    (entry,) = draft.read().files
    assert entry.role is Role.PEAKS
    assert draft.plainly(entry.recognised.fault).startswith(f"B.narrowPeak: {cause}")


def test_a_stray_position_is_named_and_gives_no_other_role(tmp_path):
    (tmp_path / "a.bed").write_text("1\t0\t9000\tA\t0\t+\n1\tNA\t9000\tB\t0\t+\n1\t5\t9000\tC\t0\t-\n")
    found = recognise(tmp_path / "a.bed")
    assert found.role is Role.UNUSED and "line 2: 'NA'" in found.fault


def test_sample_names_come_from_file_names():
    files = ["atac/GMP-A_peaks.narrowPeak.gz", "RNA-seq_GMP-A.genes.results", "salmon/GMP-A/quant.sf"]
    files += ["ATAC-GMP-A.bed", "GMP-A ATAC peaks.bed", "GMP-A/outs/peaks.bed", "GMP-A/rna/abundance.tsv"]
    assert {names.sample_of(file) for file in files} == {"GMP-A"}


@given(st.text(alphabet="./\\:a%<\0 ", max_size=12).filter(lambda name: name.strip("./\\ ")))
def test_a_stored_name_stays_in_its_folder(name):
    parts = names.stored_name(names.clean_name(name)).split("/")
    assert all(part.strip(". ") and not set(part) & set("\\:<\0") for part in parts)


def test_awkward_names_are_kept_as_text_and_apart(draft, tmp_path):
    for name in "../../up.bed", "<b>=cmd().bed", "a:b.bed", "a%3Ab.bed":
        assert not drop(draft, name, GENES)
    assert [entry.name for entry in draft.read().files] == ["up.bed", "<b>=cmd().bed", "a:b.bed", "a%3Ab.bed"]
    assert [file.parent for file in tmp_path.rglob("*.bed")] == [draft.folder / "inputs"] * 4
    assert drop(draft, "up.bed", PEAKS)
    assert draft.read().entry("up.bed").role is Role.PEAKS


def test_a_file_arrives_whole_or_not_at_all(draft):
    draft.receive("a.bed", len(GENES), 0, io.BytesIO(GENES[:20]))
    assert (draft.read().files, draft.uploads()) == ([], [Upload(name="a.bed", size=len(GENES), arrived=20)])
    with pytest.raises(InputError, match="a piece of it was lost"):
        draft.receive("a.bed", len(GENES), 30, io.BytesIO(GENES[30:]))
    with pytest.raises(InputError, match="a piece of it was lost"):
        draft.receive("a.bed", 2**50, 20, io.BytesIO(GENES[20:]))
    draft.receive("a.bed", len(GENES), 20, io.BytesIO(GENES[20:]))
    assert (draft.folder / "inputs" / "a.bed").read_bytes() == GENES
    assert draft.uploads() == []


def test_limits_refuse_before_anything_is_sent(draft, monkeypatch):
    with pytest.raises(InputError, match="big.bam: is over the limit of 20 GB a file. Give its path"):
        draft.receive("big.bam", limits.UPLOAD_FILE_BYTES + 1, 0, io.BytesIO())
    drop(draft, "a.bed", GENES)
    monkeypatch.setattr(limits, "DRAFT_FILES", 1)
    with pytest.raises(InputError, match="limit of 1 files"):
        drop(draft, "b.bed", GENES)
    monkeypatch.setattr(limits, "DRAFT_BYTES", len(GENES) + 1)
    with pytest.raises(InputError, match="kB a study"):
        drop(draft, "b.bed", GENES)
    assert [file.name for file in (draft.folder / "inputs").iterdir()] == ["a.bed"]


def test_removing_a_file_given_by_path_leaves_it_alone(draft, tmp_path):
    (tmp_path / "genes.bed").write_bytes(GENES)
    draft.add_path(tmp_path / "genes.bed")
    draft.remove("genes.bed")
    assert draft.read().files == []
    assert (tmp_path / "genes.bed").read_bytes() == GENES


def test_only_long_untouched_drafts_are_cleared(draft):
    home = draft.folder.parents[1]
    recent, then = Draft.new(home), (draft.folder / "draft.json").stat().st_mtime - (KEPT_DAYS + 1) * 86_400
    os.utime(draft.folder / "draft.json", (then, then))
    Draft.new(home)
    assert (draft.folder.exists(), recent.folder.exists()) == (False, True)


def test_one_samples_files_make_a_cell_type(draft):
    drop(draft, "K562_ATAC_peaks.narrowPeak", PEAKS)
    assert draft.read().lacks_genes
    drop(draft, "genes.bed", GENES)
    drop(draft, "ENCFF1.tsv", RSEM)
    study = composed(draft).study
    files = {"peaks": "inputs/K562_ATAC_peaks.narrowPeak", "expression": ["inputs/ENCFF1.tsv"]}
    assert study["cells"] == [{"name": "K562", "assay": "atac", **files}]
    assert "panel" not in study

    drop(draft, "HeLa.narrowPeak", PEAKS)  # now the expression could be either's
    with draft.edit() as contents:
        contents.design = "cells"
    assert composed(draft).unread == ["ENCFF1.tsv"]
    drop(draft, "more_genes.bed", GENES)
    with pytest.raises(InputError, match="genes.bed, more_genes.bed: a study takes one file as its genes"):
        composed(draft)


def test_a_cell_type_takes_its_replicates_but_no_control_and_no_other_cells_files(draft):
    for name in "K562_rep1", "GSM2_k562_rep2", "HepG2", "K562_input", "IgG", "K562_control_lambda", "K562_H3K9ac":
        drop(draft, f"{name}.bedgraph", b"chr1\t100\t600\t5\nchr1\t900\t1400\t7\n")
    drop(draft, "K562_summits.bed", b"chr1\t300\t301\tp1\t5.5\n")
    drop(draft, "K562.xls", PEAKS)
    drop(draft, "K562.narrowPeak", PEAKS)
    drop(draft, "HepG2.genes.results", RSEM)
    drop(draft, "samples.tsv", b"sample\tgroup\nK562\tblood\n")
    study = composed(draft).study
    assert set(study) == {"name", "cells"}
    files = ["K562.narrowPeak", "K562_rep1.bedgraph", "GSM2_k562_rep2.bedgraph"]
    assert composed(draft).files_of_cells == {"K562": files}
    assert composed(draft).unread == ["HepG2.bedgraph", "HepG2.genes.results", "samples.tsv"]


def test_a_map_goes_to_the_cell_type_that_it_names_or_that_the_user_chooses(draft):
    def maps():
        study = composed(draft).study
        return [cell.get("contacts") for cell in study["cells"]], composed(draft).unread

    for name in "K562_rep1", "HepG2":
        drop(draft, f"{name}.narrowPeak", PEAKS)
    drop(draft, "GSE1_k562-combined.hic", b"HIC\0")
    assert maps() == (["GSE1_k562-combined", None], [])
    drop(draft, "inter_30.hic", b"HIC\0")
    assert maps() == (["GSE1_k562-combined", None], ["inter_30.hic"])
    with draft.edit() as contents:
        contents.entry("inter_30.hic").cell = EVERY_CELL
    assert maps() == (["GSE1_k562-combined", "inter_30"], [])


def test_an_import_takes_the_chosen_cell_type_while_the_study_has_it(draft, data):
    drop(draft, "K562.narrowPeak", PEAKS)
    draft.add_path(data / "k562-chr22/ABC_published.tsv")
    with draft.edit() as contents:
        contents.entry("ABC_published.tsv").cell = "K562"
    assert composed(draft).study["imports"][0]["sample"] == "K562"
    draft.remove("K562.narrowPeak")
    assert "sample" not in composed(draft).study["imports"][0]


@pytest.mark.slow
def test_a_panels_files_give_the_study_files_links_with_or_without_it(tiny_study, tmp_path):
    toml = tiny_study(samples=40, bare=True)
    expected = cislink.run(toml, tmp_path / "expected", jobs=1)
    assert len(expected.links())
    by_role, by_file, by_path = (Draft.new(tmp_path / "studies") for _ in range(3))
    inputs = ["genes.bed", "elements.bed.gz", "samples.tsv", "rna_counts.tsv.gz", "domains.bed"]
    for file in [*(toml.parent / name for name in inputs), *toml.parent.glob("atac/*")]:
        drop(by_role, file.name, file.read_bytes())
    for file in filter(os.path.isfile, toml.parent.rglob("*")):
        drop(by_file, file.name, file.read_bytes())
    by_path.add_path(toml)
    for each in by_role, by_file, by_path:
        found = run(each, tmp_path / each.key)
        pd.testing.assert_frame_equal(found.links(), expected.links())
        assert list(found.panel.samples["group"]) == list(expected.panel.samples["group"])


def test_sample_names_like_formulas_still_pair(draft, tmp_path):
    samples = ["+dox", "-dox", "=cmd()", "#1", "<b>"]
    drop(draft, "genes.bed", GENES)
    drop(draft, "rna.tsv", "\t".join(["gene", *samples]).encode() + b"\nA\t1\t2\t3\t4\t5\nB\t50\t40\t30\t20\t10\n")
    for sample in samples:
        drop(draft, f"{sample}.narrowPeak", PEAKS)
    panel = run(draft, tmp_path / "results").panel.samples
    assert sorted(panel["sample"][panel["tested"]]) == sorted(samples)
    assert not any(line.startswith(tuple("+-=")) for line in (draft.folder / "samples.tsv").read_text().splitlines())


def test_one_dropped_file_never_stands_for_two(draft):
    cells = "".join(f'[[cells]]\nname = "{name}"\npeaks = "{name}/peaks.bed"\n' for name in "AB")
    drop(draft, "study.toml", cells.encode())
    drop(draft, "A/peaks.bed", PEAKS)
    found = [cell["peaks"] for cell in composed(draft).study["cells"]]
    assert found == ["inputs/A/peaks.bed", "B/peaks.bed"]
    draft.remove("A/peaks.bed")
    drop(draft, "peaks.bed", PEAKS)
    with pytest.raises(InputError, match="one dropped file fits both"):
        composed(draft)


def test_files_that_are_not_used_say_why(draft):
    drop(draft, "counts.txt", b"A\t5.5\nB\t7.25\n")
    drop(draft, "K562_input.bedgraph", b"chr1\t100\t600\t5\nchr1\t900\t1400\t7\n")
    drop(draft, "reads.bam.bai", b"BAI\1")
    counts, control, index = draft.read().files
    assert {counts.role, control.role, index.role} == {Role.UNUSED}
    assert "a header such as" in counts.why_unused and "control" in control.why_unused and index.why_unused


def test_a_cut_off_file_stops_the_check_even_without_a_role(draft):
    drop(draft, "A.narrowPeak", PEAKS)
    drop(draft, "rna.tsv.gz", gzip.compress(RSEM)[:-12])
    with pytest.raises(InputError, match="rna.tsv.gz: is cut off"):
        composed(draft)


@pytest.mark.parametrize("header", ["gene\tK562", "gene\treads_of_mine", "gene\tHepG2\tK562"])
def test_three_column_peaks_take_their_column_of_a_table_of_expression(draft, tiny_study, tmp_path, header):
    inputs = tiny_study(bare=True).parent
    peaks = pd.read_csv(min(inputs.glob("atac/*")), sep="\t", header=None, usecols=[0, 1, 2])
    counts = pd.read_csv(inputs / "rna_counts.tsv.gz", sep="\t").iloc[:, : header.count("\t") + 1]
    drop(draft, "K562_peaks.bed", peaks.to_csv(sep="\t", header=False, index=False).encode())
    drop(draft, "rna.tsv", counts.to_csv(sep="\t", header=header.split("\t"), index=False).encode())
    draft.add_path(inputs / "genes.bed")
    assert composed(draft).unread == []
    samples = run(draft, tmp_path / "results", "learned").samples
    assert samples[["sample", "has_expression"]].to_numpy().tolist() == [["K562", True]]


def test_corrections_to_the_design_reach_the_results(draft, tmp_path):
    names = ["a_rep1", "a_rep2", "b_rep1", "b_rep2", "odd"]
    drop(draft, "genes.bed", GENES)
    drop(draft, "rna.tsv", "\t".join(["gene", *names]).encode() + b"\nA\t1\t2\t3\t4\t5\nB\t50\t40\t30\t20\t10\n")
    for name in names:
        drop(draft, f"{name}.narrowPeak", PEAKS.replace(b"5.5", b"%d" % (1 + names.index(name))))
    with draft.edit() as contents:
        contents.covariates = ["donor"]
        contents.sample_edits = {"odd": {"sample": "b", "donor": "D3"}, "b_rep1": {"group": "treated", "donor": "D1"}}
    study = run(draft, tmp_path / "results", "nearest")
    assert study.samples[["sample", "group"]].fillna("").to_numpy().tolist() == [["a", ""], ["b", "treated"]]
    for assay in "accessibility", "expression":
        replicates = study.measurements.replicates(assay)
        assert list(replicates["sample"]) == list("aabbb")
        assert list(replicates["donor"].fillna("")) == ["", "", "D1", "", "D3"]


def test_pipelines_folders_give_only_the_files_that_make_a_study(draft, tmp_path):
    libraries = [f"{sample}_REP{number}" for sample in ("WT", "KO") for number in (1, 2)]
    columns = "\t".join(f"{library}.mLb.clN.sorted.bam" for library in libraries)
    peaks = "atac/bwa/merged_library/macs2/narrow_peak"
    files = {
        f"{peaks}/WT_REP1.mLb.clN_peaks.narrowPeak": PEAKS.decode(),
        f"{peaks}/consensus/consensus_peaks.mLb.clN.featureCounts.txt": (
            f"Geneid\tChr\tStart\tEnd\tStrand\tLength\t{columns}\nInterval_1\tchr1\t901\t1400\t+\t500\t9\t8\t1\t2\n"
            "Interval_2\tchr1\t5001\t5500\t+\t500\t3\t4\t70\t60\n"
        ),
        "rna/star_salmon/salmon.merged.gene_counts.tsv": (
            "\t".join(["gene_id", "gene_name", *libraries]) + "\nE1\tA\t1.5\t2\t30\t400\nE2\tB\t50\t40\t30\t20\n"
        ),
        "rna/multiqc/multiqc_report.html": "<html>",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    drop(draft, "genes.bed", GENES)
    for folder in "atac", "rna":
        draft.add_path(tmp_path / folder)
    assert [entry.detail for entry in draft.read().files] == ["", "counts", "counts"]
    study = run(draft, tmp_path / "results", "nearest")
    for assay in "accessibility", "expression":
        assert sorted(study.measurements.replicates(assay)["sample"]) == ["KO", "KO", "WT", "WT"]


def test_a_10x_matrix_keeps_its_barcodes_and_features(draft):
    drop(draft, "x/barcodes.tsv", b"AAACAGCCAAGGAATC-1\nAAACAGCCAAGGAATG-1\n")
    drop(draft, "x/features.tsv", b"E1\tA\tGene Expression\tchr1\t0\t9\n")
    drop(draft, "x/matrix.mtx", b"%%MatrixMarket matrix coordinate integer general\n")
    assert composed(draft).study["single_cell"] == {"files": ["inputs/x/matrix.mtx"]}
    assert composed(draft).unread == []


def test_a_files_settings_and_the_optional_evidence_reach_the_study(draft, data):
    drop(draft, "A.narrowPeak", PEAKS)
    drop(draft, "GATA1_ChIP_peaks.narrowPeak", PEAKS)
    drop(draft, "genome.fa", b">chr1\nACGT\n")
    for file in "hg38/gwas_sample.tsv", "hg38/hg38ToHg19.over.chain.gz", "human/motifs.transfac.txt":
        draft.add_path(data / file)
    draft.add_path(data / "formats/bigwig_chr9_4000000_6000000_K562_H3K27me3.bigwig")
    assert composed(draft).unread == ["hg38ToHg19.over.chain.gz"]
    with draft.edit() as contents:
        contents.settings = {"gwas/gwas_sample.tsv": {"genome": "hg38", "chain": "hg38ToHg19.over.chain.gz"}}
    study = (composition := composed(draft)).study
    assert study["evidence"]["gwas"]["chain"] == str(data / "hg38/hg38ToHg19.over.chain.gz")
    assert (set(study["evidence"]), len(study["tracks"])) == ({"gwas", "sequence", "motifs", "factors"}, 1)
    assert "GATA1\tinputs/GATA1_ChIP_peaks.narrowPeak" in (draft.folder / study["evidence"]["factors"]).read_text()
    assert composition.unread == []
