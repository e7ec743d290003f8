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
from cislink.core.drafts.compose import EVERY_CELL, compose, files_of_cells, lacking, unread
from cislink.core.drafts.draft import KEPT_DAYS, Draft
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


def run(draft, out):
    (draft.folder / "study.toml").write_text(as_toml(compose(draft.read(), draft.folder) | {"methods": ["capp"]}))
    return cislink.run(draft.folder / "study.toml", out, jobs=1)


@pytest.mark.parametrize(("peaks", "sample"), [("peaks.narrowPeak", "Sample"), ("HepG2.narrowPeak", None)])
def test_crispr_pairs_judge_an_unnamed_cell_type_but_not_one_named_otherwise(draft, data, peaks, sample):
    drop(draft, "genes.bed", GENES)
    drop(draft, peaks, PEAKS)
    draft.add_path(path := data / "hg38/crispr_K562.tsv.gz")
    crispr = tomllib.loads(as_toml(compose(draft.read(), draft.folder)))["evidence"]["crispr"]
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
        ("H3K27me3.narrowPeak", PEAKS, "unused"),
        ("a.txt", b"gene_name\tchr\tstart\tend\tstrand\ttss\tlength\nA\tchr1\t10\t9000\t+\t10\t8990\n", "genes"),
        ("a.txt", RSEM, "quantification"),
        ("a.bed", b"".join(b"chr1\t10\t500\t.\t0\t.\t%s\n" % cell for cell in (b"2.5", b"NA", b"7")), "peaks"),
        ("a.txt", b"chr\tstart\tend\tgene_name\tstrand\tTPM\n1\t0\t9\tA\t+\t4\n1\t0\t9\tB\t+\tNA\n", "quantification"),
        ("a.txt", b"chr1\t10\t500\t7\t\nchr2\t10\t900\t3\t\n", "signal"),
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
    assert draft.plainly(entry.found.fault).startswith(f"B.narrowPeak: {cause}")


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
    assert draft.read().files == []
    with pytest.raises(InputError, match="a piece of it was lost"):
        draft.receive("a.bed", len(GENES), 30, io.BytesIO(GENES[30:]))
    with pytest.raises(InputError, match="a piece of it was lost"):
        draft.receive("a.bed", 2**50, 20, io.BytesIO(GENES[20:]))
    draft.receive("a.bed", len(GENES), 20, io.BytesIO(GENES[20:]))
    assert (draft.folder / "inputs" / "a.bed").read_bytes() == GENES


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
    assert lacking(draft.read()) == ["a gene annotation (GTF, GFF3 or BED)"]
    drop(draft, "genes.bed", GENES)
    drop(draft, "ENCFF1.tsv", RSEM)
    study = compose(draft.read(), draft.folder)
    files = {"peaks": "inputs/K562_ATAC_peaks.narrowPeak", "expression": "inputs/ENCFF1.tsv"}
    assert study["cells"] == [{"name": "K562", "assay": "atac", **files}]
    assert "panel" not in study

    drop(draft, "HeLa.narrowPeak", PEAKS)  # now the expression could be either's
    assert unread(draft.read(), compose(draft.read(), draft.folder)) == ["ENCFF1.tsv"]
    drop(draft, "more_genes.bed", GENES)
    with pytest.raises(InputError, match="genes.bed, more_genes.bed: a study takes one file as its genes"):
        compose(draft.read(), draft.folder)


def test_a_cell_type_takes_its_replicates_but_no_control_and_no_other_cells_files(draft):
    for name in "K562_rep1", "GSM2_k562_rep2", "HepG2", "K562_input", "IgG", "K562_control_lambda", "K562_H3K9ac":
        drop(draft, f"{name}.bedgraph", b"chr1\t100\t600\t5\nchr1\t900\t1400\t7\n")
    drop(draft, "K562_summits.bed", b"chr1\t300\t301\tp1\t5.5\n")
    drop(draft, "K562.xls", PEAKS)
    drop(draft, "K562.narrowPeak", PEAKS)
    drop(draft, "HepG2.genes.results", RSEM)
    drop(draft, "samples.tsv", b"sample\tgroup\nK562\tblood\n")
    study = compose(draft.read(), draft.folder)
    assert set(study) == {"name", "cells"}
    files = ["K562.narrowPeak", "K562_rep1.bedgraph", "GSM2_k562_rep2.bedgraph"]
    assert files_of_cells(draft.read(), study) == {"K562": files}
    assert unread(draft.read(), study) == ["HepG2.bedgraph", "HepG2.genes.results", "samples.tsv"]


def test_a_map_goes_to_the_cell_type_that_it_names_or_that_the_user_chooses(draft):
    def maps():
        study = compose(draft.read(), draft.folder)
        return [cell.get("contacts") for cell in study["cells"]], unread(draft.read(), study)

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
    assert compose(draft.read(), draft.folder)["imports"][0]["sample"] == "K562"
    draft.remove("K562.narrowPeak")
    assert "sample" not in compose(draft.read(), draft.folder)["imports"][0]


def test_a_panels_files_give_the_study_files_links_with_or_without_it(tiny_study, tmp_path):
    toml = tiny_study(samples=40)
    expected = cislink.run(toml, tmp_path / "expected", jobs=1)
    assert len(expected.links())
    by_role, by_file, by_path = (Draft.new(tmp_path / "studies") for _ in range(3))
    inputs = ["genes.bed", "elements.bed.gz", "samples.tsv", "rna_counts.tsv.gz", "domains.bed", "contacts.cool"]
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
    found = [cell["peaks"] for cell in compose(draft.read(), draft.folder)["cells"]]
    assert found == ["inputs/A/peaks.bed", "B/peaks.bed"]
    draft.remove("A/peaks.bed")
    drop(draft, "peaks.bed", PEAKS)
    with pytest.raises(InputError, match="one dropped file fits both"):
        compose(draft.read(), draft.folder)


@given(st.text(), st.text())
def test_any_text_survives_the_study_file(key, text):
    study = {"name": text, "capp": {key: 1e-05, "on": True}, "runs": [{"columns": {key: [text, 3]}}], "empty": {}}
    assert tomllib.loads(as_toml(study)) == study
