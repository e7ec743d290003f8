"""Matching genes, samples and chromosomes across a panel's files, and what is said when they do not match."""

import shutil

import numpy as np
import pandas as pd
import pytest

import cislink
from cislink import InputError
from cislink.core.chromosomes import Chromosomes
from cislink.core.commands.summary import describe_study
from cislink.core.inputs.genes import match_genes
from cislink.core.inputs.samples import pair_names
from cislink.core.methods.context import Context
from cislink.core.study_file import StudyFile
from cislink.core.workers import Workers

RNA = "rna_counts.tsv.gz"


def change(toml, name, how, header=True):
    """Rewrites one of a study's tables."""
    path = toml.parent / name
    table = pd.read_csv(path, sep="\t", header=0 if header else None, keep_default_na=False)
    how(table).to_csv(path, sep="\t", index=False, header=header)


def load(toml):
    context = Context(StudyFile(toml).settings, Workers(1))
    context.read_samples()
    return context.panel, {account.what: account for account in context.ledger.accounts}, context.ledger.notices


def reword(toml, old, new):
    assert old in toml.read_text()
    toml.write_text(toml.read_text().replace(old, new))


def test_chromosomes_match_by_name_and_then_by_alias():
    ours = Chromosomes(["chr1", "chrM", "chr2", "2", "chrUn_KI270302v1", "NC_064035.1"], {"7": "NC_064035.1"})
    theirs = ["1", "1.0", "NC_000001.11", "MT", "2", "chr2", "KI270302.1", "chr7", "chr11"]
    wanted = ["chr1", "chr1", "chr1", "chrM", "2", "chr2", "chrUn_KI270302v1", "NC_064035.1", None]
    assert list(map(ours.match, theirs)) == wanted


@pytest.mark.parametrize(
    ("names", "rows"),
    [
        (["ENSG01.5_2", "ENSG01.5_PAR_Y"], [0, 1, -1, -1, -1]),
        (["ENSG01.7_CD99"], [0, -1, -1, -1, -1]),
        (["cd99", "RP11-34P13"], [0, 0, -1, -1, -1]),
        (["RP11-34P13.8", "RP11-34P13.7"], [-1, -1, 1, -1, -1]),
        (["Dl"], [-1, -1, -1, -1, 0]),
    ],
)
def test_genes_match_by_id_then_symbol_then_letter_case(names, rows):
    symbols, ids = ["CD99", "CD99", "RP11-34P13.7", "dl", "Dl"], ["ENSG01.1", "ENSG01.1_PAR_Y", None, None, None]
    genes = pd.DataFrame({"gene": symbols, "gene_id": ids}, dtype="str")
    assert match_genes(genes, pd.Series(names, dtype="str")).tolist() == rows


@pytest.mark.parametrize(
    ("ours", "theirs", "paired"),
    [
        (["GMP-A", "3C", "b"], ["B", "X3C", "GMP.A"], {"GMP-A": "GMP.A", "3C": "X3C", "b": "B"}),
        (["A"], ["/data/A.Aligned.sortedByCoord.out.bam"], {"A": "/data/A.Aligned.sortedByCoord.out.bam"}),
        (["nai\u0308ve"], ["na\xefve"], {"nai\u0308ve": "na\xefve"}),
        (["CD4+", "CD4-"], ["CD4."], {}),
        (["CD4+"], ["CD4-"], {}),
    ],
)
def test_samples_pair_by_name_and_never_by_guess(ours, theirs, paired):
    assert pair_names(ours, theirs) == paired


def test_other_orders_and_spellings_give_the_same_links(tiny_study, tmp_path):
    toml = tiny_study(samples=24, bare=True)
    wanted = cislink.run(toml, tmp_path / "a").links(all_pairs=True)

    def shuffled(table):
        return table.sample(frac=1, random_state=0)

    def without_chr(table):
        return shuffled(table).replace({"chr1": "1", "chr2": "2"})

    ids = pd.read_csv(toml.parent / "genes.bed", sep="\t")["gene_id"]
    change(toml, RNA, lambda rna: shuffled(rna.assign(gene=ids))[["gene", *rna.columns[:0:-1]]])
    change(toml, RNA, lambda rna: rna.rename(columns=lambda name: name.upper().replace("-", ".")))
    for name in "genes.bed", "samples.tsv":
        change(toml, name, shuffled)
    for name in "elements.bed.gz", "domains.bed", *(toml.parent / "atac").iterdir():
        change(toml, name, without_chr, header=False)
    found = cislink.run(toml, tmp_path / "b", jobs=1).links(all_pairs=True)
    assert wanted["called"].any()
    pd.testing.assert_frame_equal(found, wanted)


def test_whatever_is_unmatched_is_counted_and_named(tiny_study):
    toml = tiny_study(bare=True)
    renamed = {"SIMG1": "1-Mar", "SIMG2": "UNKNOWN", "SIMG3": "SIMG4", "SIMG5": "__no_feature"}
    counts = pd.read_csv(toml.parent / RNA, sep="\t", index_col=0)["beta-1"]
    change(toml, RNA, lambda rna: rna.replace(renamed).rename(columns={"alpha-1": "stray"}))
    change(toml, "elements.bed.gz", lambda rows: rows.replace({0: {"chr2": "scaffold_9"}}), header=False)
    panel, accounts, notices = load(toml)
    assert sorted(accounts["Expression rows"].names.values()) == [["1-Mar"], ["UNKNOWN"]]
    assert (accounts["Expression rows"].given, accounts["Expression rows"].kept) == (80, 76)
    assert sorted(accounts["Samples"].names.values()) == [["alpha-1"], ["stray"]]
    assert all(any(name in notice for notice in notices) for name in ("1-Mar", "scaffold_9"))
    levels = panel.expression[:, list(panel.samples["sample"][panel.samples["tested"]]).index("beta-1")]
    assert np.isnan(levels[[0, 1, 2, 4]]).all()
    assert levels[3] == pytest.approx(np.log1p(counts[["SIMG3", "SIMG4"]].sum() / counts.drop("SIMG5").sum() * 1e6))


def numbers(how):
    return lambda rna: how(rna.set_index("gene")).reset_index()


@pytest.mark.parametrize(
    ("how", "message"),
    [
        (numbers(lambda counts: np.log2(counts + 1)), "not counts. If they are logs"),
        (numbers(lambda counts: np.log2(counts + 0.1)), "negative values"),
        (numbers(lambda counts: counts.where(counts < 1000, counts / 1000)), "point between thousands"),
        (numbers(lambda counts: counts.T), "is transposed"),
        (numbers(lambda counts: counts.assign(**{"beta-1": 0})), "beta-1 has no reads"),
        (numbers(lambda counts: counts.add_prefix("rna_")), "Samples are paired by name"),
        (lambda rna: rna.assign(gene="ENST0" + rna["gene"].str[4:]), "lists transcripts"),
    ],
)
def test_a_wrong_expression_matrix_names_its_cause(tiny_study, how, message):
    change(toml := tiny_study(bare=True), RNA, how)
    with pytest.raises(InputError, match=f"{RNA}: .*{message}"):
        load(toml)


def test_replicates_are_averaged_through_the_sample_sheet(tiny_study):
    toml = tiny_study(bare=True)
    reword(toml, f'expression = "{RNA}"\nexpression_scale = "counts"', "")
    for name, tpm in ("r1", 10), ("r2", 30), ("r3", 5):
        (toml.parent / name).write_text(f"gene_id\tTPM\nSIMID000001\t{tpm}\nSIMID000002\t0\n")
    (toml.parent / "samples.tsv").write_text("sample,expression\nalpha-1,r1\nalpha-1,r2\nbeta-1,r3\n")
    np.testing.assert_allclose(np.expm1(load(toml)[0].expression[:3]), [[20, 5], [0, 0], [np.nan, np.nan]])
    (toml.parent / "r3").write_text("gene_id\tTPM\nSIMID000001\t5\n")
    with pytest.raises(InputError, match="r3: lacks genes .* a missing gene is not 0"):
        load(toml)


def test_peaks_of_another_build_are_stopped(data, tmp_path):
    shutil.copy(data / "blood" / "atac" / "Mega_peaks.narrowPeak.gz", tmp_path / "Mega.gz")
    genes = (data / "hg38" / "CollapsedGeneBounds.hg38.bed").as_posix()
    (tmp_path / "study.toml").write_text(f'genes = "{genes}"\n[panel]\npeaks = "{{sample}}.gz"')
    with pytest.raises(InputError, match="Mega.gz: .*different genome builds"):
        load(tmp_path / "study.toml")


@pytest.mark.parametrize(
    ("samples", "name", "how", "reason"),
    [
        (9, RNA, lambda rna: rna, "CAPP needs 10 samples"),
        (12, RNA, lambda rna: rna[:1], "No testable element shares a domain or window with a gene"),
    ],
)
def test_a_study_too_small_gets_a_plain_reason(tiny_study, tmp_path, samples, name, how, reason):
    change(toml := tiny_study(samples=samples, bare=True), name, how)
    study = cislink.run(toml, tmp_path / "results")
    assert study.links().empty
    assert reason in "\n".join(describe_study(study))


def test_a_sample_named_like_a_path_stays_a_name(tiny_study, tmp_path):
    toml, name = tiny_study(["nearest"], bare=True), "../<b>=cmd()"
    (toml.parent / "samples.tsv").write_text(f"sample\tpeaks\n{name}\tatac/alpha-1.narrowPeak.gz\n")
    study = cislink.run(toml, tmp_path / "results")
    assert set(study.links(sample=name)["sample"]) == {name}
    assert not list(tmp_path.rglob("*cmd*"))


def test_swapped_labels_are_pointed_out(demo, demo_inputs, tmp_path):
    assert not [note for note in demo.manifest["notices"] if "swapped" in note or "shallow" in note]
    toml = shutil.copytree(demo_inputs, tmp_path / "inputs") / "study.toml"
    change(toml, RNA, lambda rna: rna.rename(columns={"beta-2": "delta-5", "delta-5": "beta-2"}))
    (note,) = load(toml)[2]
    assert note.startswith("The labels of beta-2 and delta-5 may be swapped")


def test_shallow_and_cut_off_samples_are_pointed_out(tiny_study):
    toml = tiny_study(bare=True)
    assert load(toml)[2] == []
    change(toml, "atac/alpha-2.narrowPeak.gz", lambda peaks: peaks[::8], header=False)
    change(toml, RNA, lambda rna: rna.assign(**{"beta-3": rna["beta-3"] // 40}))
    rna, atac = load(toml)[2]
    assert rna.startswith("Very shallow: beta-3 has")
    assert atac.startswith("Very shallow: alpha-2 has")
    change(toml, "atac/gamma-1.narrowPeak.gz", lambda peaks: peaks[peaks[0] == "chr1"], header=False)
    with pytest.raises(InputError, match="gamma-1 has no accessibility on chr2"):
        load(toml)


def test_a_contact_threshold_without_a_map_is_refused(tiny_study, tmp_path):
    with pytest.raises(InputError, match="nothing reads 'min_contact'"):
        cislink.run(tiny_study(bare=True, extra="[capp]\nmin_contact = 20"), tmp_path / "out")


def test_sheet_rows_that_match_nothing_are_named(tiny_study):
    toml = tiny_study(bare=True)
    (toml.parent / "samples.tsv").write_text("sample,group,replicate\nalpha-1,a,alpha-1\nstray,a,lost\n")
    notices = " ".join(load(toml)[2])
    assert "no accessibility: stray" in notices
    assert "no expression: lost" in notices
