"""Panels with ordinary mistakes, and with the names and columns that pipelines give them."""

import numpy as np
import pandas as pd
import pytest

import cislink
from cislink import InputError
from cislink.core.analysis.trust import Trust
from cislink.core.inputs.sample_labels import mislabelled
from cislink.core.methods.context import Context
from cislink.core.methods.panel.covariates import covariate_matrix
from cislink.core.methods.panel.sex import follows_sex
from cislink.core.study_file import StudyFile
from cislink.core.workers import Workers

NAMES = [f"D{number:02}" for number in range(12)]
GENES = pd.DataFrame(
    {"chrom": ["chr1", "chr2"] * 120, "start": 300_000 * np.arange(1, 241), "name": [f"G{row}" for row in range(240)]}
)
PANEL = '[panel]\naccessibility = "atac.tsv"\naccessibility_scale = "counts"\nexpression = "rna.tsv"\n'
_random = np.random.default_rng(0)
_ON = _random.random((len(GENES), len(NAMES))) < 0.5
RNA = pd.DataFrame(_random.poisson(np.where(_ON, 9_000, 900)), GENES["name"].rename("gene"), NAMES)
ATAC = pd.DataFrame(
    _random.poisson(np.r_[np.full(_ON.shape, 900), np.where(_ON, 200, 1)]),
    [f"{chrom}:{at + apart}-{at + apart + 400}" for apart in (-200, 9_000) for chrom, at, _ in GENES.values],
    NAMES,
).rename_axis("peak")


@pytest.fixture
def study(tmp_path):
    """Writes a study in which each gene follows one enhancer, and returns its context."""

    def write(atac=ATAC, rna=RNA, genes=GENES, scale="counts", sheet=None, panel=None):
        bed = genes.assign(end=genes["start"] + 5_000, strand="+")
        for name, table in ("atac.tsv", atac), ("rna.tsv", rna), ("genes.bed", bed.set_index("chrom")):
            table.to_csv(tmp_path / name, sep="\t")
        top = 'genes = "genes.bed"\nmethods = ["capp"]\n'
        if sheet:
            (tmp_path / "samples.csv").write_text(sheet)
            top += 'samples = "samples.csv"\n'
        (tmp_path / "study.toml").write_text(top + (panel or f'{PANEL}expression_scale = "{scale}"'))
        return Context(StudyFile(tmp_path / "study.toml").settings, Workers(1))

    return write


@pytest.mark.parametrize("pile", ["chrM:0-16000", "chrEBV:100-900"])
def test_mitochondrial_and_unannotated_rows_set_no_scale(study, pile):
    piled = pd.concat([ATAC, pd.DataFrame([np.arange(1, 13) * 10**6], [pile], NAMES)])
    states = study().states
    assert np.array_equal(study(atac=piled).states, states)
    assert 0.7 < states.mean() < 0.8


def thrice(table, label):
    return pd.concat([table.rename(columns=lambda name, n=n: label.format(name, n)) for n in (1, 2, 3)], axis=1)


@pytest.mark.parametrize("label", ["{}_REP{}", "{}.r{}", "bam/{}_REP{}.mLb.clN.sorted.bam"])
def test_numbered_replicates_are_one_sample(study, label):
    context = study(atac=thrice(ATAC, label), rna=thrice(RNA, "{}-rep{}"))
    assert context.panel.samples.query("tested")["sample"].tolist() == NAMES
    assert "count as one sample" in context.ledger.notices[0]


def test_copies_and_unnamed_replicates_stop_the_run_unless_a_sheet_declares_them(study):
    copies = [thrice(table, "{}x{}") for table in (ATAC, RNA)]
    resampled = [table.map(_random.poisson) for table in copies]
    sheet = "\n".join(["sample", *copies[0].columns])
    for tables, given in (copies, None), (copies, sheet), (resampled, None):
        with pytest.raises(InputError, match="copies or replicates.*D00x1 = D00x2 = D00x3"):
            _ = study(*tables, sheet=given).panel
    assert len(study(*resampled, sheet=sheet).panel.samples) == 36


def test_counts_declared_as_tpm_are_read_as_counts(study):
    uneven = RNA * np.arange(1, 13)
    expected = study(rna=uneven).panel.expression
    np.testing.assert_array_equal(study(rna=uneven, scale="tpm").panel.expression, expected)
    context = study(rna=RNA / RNA.sum() * 1e6, scale="tpm")
    assert context.panel.rna.replicates[0].scale == "linear"


def test_rows_that_r_renamed_go_to_neither_gene_of_that_name(study):
    context = study(rna=RNA.rename(index={"G1": "G0.1"}), genes=GENES.replace({"name": {"G1": "G0"}}))
    unmeasured = np.isnan(context.panel.expression).all(axis=1)
    assert context.genes.table["gene"][unmeasured].tolist() == ["G0", "G0"]
    assert [["G0", "G0.1"]] in [list(account.names.values()) for account in context.ledger.accounts]


@pytest.mark.parametrize("labels", [NAMES[1:] + NAMES[:1], NAMES[:8] + NAMES[9:] + NAMES[8:9]])
def test_shifted_labels_stop_the_run(study, labels):
    with pytest.raises(InputError, match="shifted or mixed up.*(D00 fits D01|D08 fits D09)"):
        _ = study(rna=RNA.set_axis(labels, axis=1)).panel


def test_donors_that_hardly_differ_raise_no_doubt_about_their_labels():
    random = np.random.default_rng(1)
    doubted = [mislabelled(1.7 * random.standard_normal((29, 29)) + np.eye(29)) for _ in range(100)]
    assert sum(map(bool, doubted)) <= 1


def test_copy_number_is_blamed_only_beyond_chance():
    assert not Trust("enhancer", 150, 0.01, 0.1, other_chromosome=15, far=23).suggests_copy_number
    assert Trust("enhancer", 1_500, 0.01, 0.1, other_chromosome=150, far=260).suggests_copy_number


def test_genes_of_x_and_y_that_follow_sex_are_not_tested():
    is_male = np.arange(16) % 2 == 0
    genes = pd.DataFrame({"chrom": ["chr1", "chrX", "chrX", "chrY"], "gene": ["A", "escapes", "X", "Y"]})
    noise = np.random.default_rng(0).random((4, 16))
    levels = noise + [50 * is_male, 50 * ~is_male, np.full(16, 50), 500 * is_male]
    samples = pd.DataFrame({"tested": [True] * 16})
    assert follows_sex(genes, np.log1p(levels), samples).tolist() == [False, True, False, True]
    assert not follows_sex(genes, np.log1p(levels[:, is_male]), samples[is_male]).any()
    stated = samples.assign(Sex=np.where(is_male, "M", "female"))
    assert follows_sex(genes[:3], np.log1p(levels[:3]), stated).tolist() == [False, True, False]


def test_sex_makes_no_link_on_y(study, tmp_path):
    is_male = np.arange(12) % 2 == 0
    atac, rna = ATAC.copy(), RNA.copy()
    atac.loc["chrY:299800-300200"], atac.loc["chrY:309000-309400"], rna.loc["SRY"] = [500 * is_male] * 3
    study(atac, rna, pd.concat([GENES, pd.DataFrame([{"chrom": "chrY", "start": 300_000, "name": "SRY"}])]))
    links = cislink.run(tmp_path / "study.toml", tmp_path / "results", jobs=1).links()
    assert set(links["chrom"]) == {"chr1", "chr2"}


@pytest.mark.parametrize(
    "statistics", [["Conc", "Conc_WT", "Fold", "p.value", "FDR"], ["logFC", "AveExpr", "t", "adj.P.Val", "B"]]
)
def test_a_tests_statistics_are_not_samples(study, statistics):
    assert study(atac=ATAC.assign(**dict.fromkeys(statistics, -0.5))).panel.samples["sample"].tolist() == NAMES


def test_a_sheets_numbers_follow_the_rules_of_any_table(study):
    sheet = "sample;Age\n" + "".join(f"{name};{40 - number},5\n" for number, name in enumerate(NAMES))
    samples = study(sheet=sheet).panel.samples
    assert samples["Age"][0] == "40.5"
    assert covariate_matrix(samples, [], ["age"])[:, 0].tolist() == list(range(12, 0, -1))


def test_transcripts_are_summed_by_gene(tmp_path):
    line = 'chr1\tx\ttranscript\t{}\t9000\t.\t+\t.\tgene_id "{}"; transcript_id "ENST0{}.2";\n'
    (tmp_path / "genes.gtf").write_text(line.format(100, "A", 1) + line.format(200, "A", 2) + line.format(300, "B", 3))
    (tmp_path / "quant.sf").write_text("Name\tTPM\tNumReads\nENST01.1\t5\t50\nENST02\t7\t60\nENST03.9|x\t1\t80\n")
    (tmp_path / "peaks.bed").write_text("chr1\t50\t350\n")
    cell = "[[cells]]\nname = 'K'\npeaks = 'peaks.bed'\nexpression = 'quant.sf'"
    (tmp_path / "study.toml").write_text(f"genes = 'genes.gtf'\n{cell}")
    context = Context(StudyFile(tmp_path / "study.toml").settings, Workers(1))
    assert context.expression_of("K")[["tpm", "count"]].values.tolist() == [[12, 110], [1, 80]]


def test_nf_core_results_folders_make_a_study(study, tmp_path):
    consensus = tmp_path / "atacseq/bwa/merged_library/macs3/narrow_peak/consensus"
    for folder in consensus, tmp_path / "rnaseq/results/star_salmon":
        folder.mkdir(parents=True)
    places = ATAC.index.to_series().str.extract(r"(?P<Chr>.+):(?P<Start>\d+)-(?P<End>\d+)")
    places = places.assign(Start=places["Start"].astype(int) + 1, Strand="+", Length=400)
    counts = places.join(thrice(ATAC, "{}_REP{}.mLb.clN.sorted.bam")).rename_axis("Geneid")
    (consensus / "consensus_peaks.mLb.clN.featureCounts.txt").write_text(
        "# Program:featureCounts\n" + counts.to_csv(sep="\t")
    )
    by_gene = (thrice(RNA, "{}_REP{}") + 0.25).assign(gene_name=RNA.index).rename_axis("gene_id")
    by_gene.to_csv(tmp_path / "rnaseq/results/star_salmon/salmon.merged.gene_counts.tsv", sep="\t")
    panel = study(panel='[panel]\naccessibility = "atacseq"\nexpression = "rnaseq"').panel
    assert panel.samples.query("tested")["sample"].tolist() == NAMES
    assert panel.accessibility.sum() == 3 * ATAC.sum(axis=None)
    assert panel.elements["start"][0] == 299_800
    with pytest.raises(InputError, match="without the results of nf-core/atacseq"):
        study(panel='[panel]\naccessibility = "rnaseq"')
