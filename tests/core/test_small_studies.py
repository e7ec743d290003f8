"""Whole runs of a study that is small enough to work out by hand."""

import numpy as np
import pandas as pd
import pytest

import cislink
from cislink.core.analysis.methods_text import methods_of
from cislink.core.io.writers.track_files import write_bigwig

CELL = '[[cells]]\nname = "K"\naccessibility = "counts.tsv"\nexpression = "rna.tsv"\n'
FILES = {
    "genes.bed": "chr1|100000|120000|A|0|+\nchr1|200000|230000|B|0|-\n",
    "counts.tsv": "chrom|start|end|count\nchr1|99800|100300|90\nchr1|130000|130500|50\nchr1|229800|230300|80\n",
    "rna.tsv": "gene|TPM|count\nA|50|500\nB|30|600\n",
}


@pytest.fixture
def run(tmp_path):
    """Call it with the study file's text, and any files that differ. In those, | stands for a tab."""

    def written(text, files=None, genes="genes.bed"):
        for name, content in (FILES | (files or {})).items():
            (tmp_path / name).write_text(content.replace("|", "\t"))
        (tmp_path / "study.toml").write_text(f'genes = "{genes}"\n{text}')
        return cislink.run(tmp_path / "study.toml", tmp_path / "results", jobs=1)

    return written


def test_the_manifest_holds_no_folder_of_a_second_runs_files(run, tmp_path_factory):
    bursts = tmp_path_factory.mktemp("elsewhere") / "bursts.txt"
    bursts.write_text("A\t0.5\nB\t0.1\n")
    study = run(f"methods = []\n{CELL}[[runs]]\nname = 'again'\nmethod = 'ivea'\nburst_sizes = '{bursts}'")
    assert study.manifest["settings"]["runs"] == [{"name": "again", "method": "ivea", "burst_sizes": "bursts.txt"}]
    assert "elsewhere" not in (study.folder / "manifest.json").read_text()


def test_a_truth_may_list_no_link_but_may_not_be_blank(run):
    text = f"methods = ['abc']\n{CELL}[evidence]\ntruth = 'truth.tsv'"
    study = run(text, {"truth.tsv": "chrom|start|end|gene|effect\n"})
    assert any("lists no true link" in notice for notice in study.manifest["notices"])
    with pytest.raises(cislink.InputError, match="has no rows"):
        run(text, {"truth.tsv": ""})


def test_unmatched_chromosomes_of_counts_and_reads_are_named(run):
    files = {
        "counts.tsv": FILES["counts.tsv"] + "contig7|0|500|9\n",
        "k27.tagAlign": "1|99900|99936|N|1000|+\ncontig8|0|36|N|1000|+\n",
    }
    assert run(f"methods = ['abc']\n{CELL}h3k27ac = 'k27.tagAlign'", files).manifest["notices"] == [
        "counts.tsv: 1 of 2 chromosomes have no annotated gene: contig7.",
        "k27.tagAlign: 1 of 2 chromosomes have no annotated gene: contig8.",
    ]


def test_an_imports_identifier_tells_two_genes_of_one_symbol_apart(run):
    line = 'chr1|x|gene|{0}|{0}9|.|+|.|gene_id "ENSG0{1}.2"; gene_name "Y_RNA";\n'
    files = {
        "genes.gtf": line.format(1001, 1) + line.format(90001, 2),
        "links.tsv": "chrom|start|end|gene|gene_id\nchr1|10|20|Y_RNA|ENSG02\nchr1|30|40|Y_RNA|\n",
    }
    study = run("[[imports]]\nname = 'theirs'\nfile = 'links.tsv'", files, genes="genes.gtf")
    assert study.links()["gene_id"].tolist() == ["ENSG02.2", "ENSG01.2"]


def test_tpm_alone_runs_all_but_ivea_unless_it_is_asked_for(run):
    files = {"rna.tsv": "gene|TPM\nA|50\nB|30\n"}
    study = run(CELL, files)
    assert study.methods == ["learned", "abc", "abc-tss", "gabc"]
    assert study.manifest["notices"][0].startswith("IVEA is left out")
    with pytest.raises(cislink.InputError, match="IVEA needs read counts"):
        run(f"methods = ['ivea']\n{CELL}", files)


def test_a_cells_logs_are_not_taken_for_counts(run):
    text, logs = f"methods = ['abc']\n{CELL}", FILES["counts.tsv"].replace("0\n", ".5\n")
    with pytest.raises(cislink.InputError, match=r"counts\.tsv: .* may be logs"):
        run(text, {"counts.tsv": logs})
    assert set(run(text, {"counts.tsv": logs.replace("count", "signal")}).links()["activity"]) == {9.5, 5.5, 8.5}
    with pytest.raises(cislink.InputError, match=r"rna\.tsv, line 3: .* seem to be logs"):
        run(text, {"rna.tsv": "gene|TPM|count\nA|5.6|8.9\nB|4.9|9.2\n"})


def test_h3k27ac_peaks_of_another_build_are_refused(run):
    starts = np.random.default_rng(0).choice(np.arange(10_000, 3_000_000, 1_000), 300, replace=False)

    def peaks(shift):
        return "".join(f"chr1|{at + shift - 100}|{at + shift + 100}|.|0|.|5\n" for at in starts)

    genes = "".join(f"chr1|{at}|{at + 900}|G{at}|0|+\n" for at in starts)
    files = {"genes.bed": genes, "open.broadPeak": peaks(0), "k27.broadPeak": peaks(62_000)}
    with pytest.raises(cislink.InputError, match=r"k27\.broadPeak: .* different genome builds"):
        run("[[cells]]\nname = 'K'\npeaks = 'open.broadPeak'\nh3k27ac = 'k27.broadPeak'", files)


def test_tracks_whose_headers_disagree_are_refused(run, tmp_path):
    for name, length in ("open.bw", 300_000), ("k27.bw", 310_000):
        write_bigwig(
            tmp_path / name,
            {"chr1": length},
            pd.DataFrame([("chr1", 0, 250_000, 1.0)], columns=["chrom", "start", "end", "value"]),
        )
    text = "elements = 'counts.tsv'\n[[cells]]\nname = 'K'\naccessibility = 'open.bw'\nh3k27ac = 'k27.bw'"
    with pytest.raises(cislink.InputError, match=r"k27\.bw: .* different lengths for chr1"):
        run(text)


def test_a_file_name_may_start_with_a_tilde(run):
    study = run(f"methods = ['abc']\n{CELL}", {"~old genes.bed": FILES["genes.bed"]}, genes="~old genes.bed")
    assert study.genes["gene"].tolist() == ["A", "B"]


def test_domains_do_not_claim_to_limit_a_cells_pairs(run):
    text = f"methods = ['abc']\n{CELL}[domains]\n"
    with pytest.raises(cislink.InputError, match="nothing reads"):
        run(text + "window = 1000")
    study = run(text + "files = ['domains.bed']", {"domains.bed": "chr1|0|5000\n"})
    assert len(study.links()) and ["only shown" in notice for notice in study.manifest["notices"]] == [True]


def peaks(*rows):
    return "".join(f"chr1|{start}|{end}|.|0|.|{signal}|-1|-1|-1\n" for start, end, signal in rows)


@pytest.mark.parametrize("order", [1, -1])
def test_every_replicate_of_peaks_gives_elements_and_the_cells_own_peaks_choose_among_them(run, order):
    files = {
        "a.narrowPeak": peaks((110_000, 110_400, 6), (130_000, 130_400, 4)),
        "b.narrowPeak": peaks((130_200, 130_600, 2), (150_000, 150_400, 8)),
        "kept.narrowPeak": peaks((130_000, 130_100, 1), (150_000, 150_100, 1)),
    }
    cell = f"methods = ['abc']\n[[cells]]\nname = 'K'\naccessibility = {['a.narrowPeak', 'b.narrowPeak'][::order]}\n"
    elements = run(cell, files).method().elements
    assert elements[["end", "activity"]].to_numpy().tolist() == [[110_400, 3], [130_600, 3], [150_400, 4]]
    assert run(cell + "peaks = 'kept.narrowPeak'", files).method().elements["end"].tolist() == [130_600, 150_400]


@pytest.mark.parametrize("order", [1, -1])
def test_a_row_that_one_replicate_lacks_is_counted(run, order):
    files = {"more.tsv": FILES["counts.tsv"] + "chr1|140000|140500|9\n"}
    study = run(
        f"methods = ['abc']\n[[cells]]\nname = 'K'\naccessibility = {['counts.tsv', 'more.tsv'][::order]}", files
    )
    assert {"has no count in one of the files": 1} in [each["dropped"] for each in study.manifest["accounts"]]


def test_stranded_peaks_are_not_taken_for_reads(run):
    rows = "".join(f"chr1|{at}|{at + 200}|peak{at}|{at % 97}|+\n" for at in range(90_000, 240_000, 1_000))
    study = run(f"methods = ['abc']\n{CELL}h3k27ac = 'homer.bed'", {"homer.bed": rows})
    assert study.manifest["notices"][0].startswith("homer.bed: the peaks have no signal, so each one's score")


def test_a_window_past_any_genome_is_refused(run):
    with pytest.raises(cislink.InputError, match="gabc.window"):
        run(f"methods = ['gabc']\n{CELL}[gabc]\nwindow = {10**21}")


CRISPR = "chrom|start|end|gene|Regulated|CellType\nchr1|130000|130500|A|TRUE|K\nchr1|130000|130500|B|FALSE|K\n"


def test_a_cell_type_is_not_benchmarked_where_only_another_has_elements(run):
    files = {
        "genes.bed": FILES["genes.bed"] + "chr2|1000|9000|C|0|+\n",
        "other.tsv": FILES["counts.tsv"] + "chr2|20000|20500|9\n",
        "crispr.tsv": CRISPR + "chr2|20000|20500|C|TRUE|K\n",
    }
    other = "[[cells]]\nname = 'L'\naccessibility = 'other.tsv'\n"
    study = run(f"methods = ['abc']\n{CELL}{other}[evidence]\ncrispr = 'crispr.tsv'", files)
    assert study.table("evidence.benchmark")["chrom"].tolist() == ["chr1", "chr1"]
    assert study.manifest["accounts"][-1]["dropped"] == {"on a chromosome without elements in this cell type": 1}


def test_the_perturbed_cell_type_is_never_guessed_among_several(run):
    rows = CRISPR.replace("|K\n", "|HepG2\n") + "chr1|130000|130500|A|TRUE|K562\n"
    text = f"methods = ['abc']\n{CELL}[evidence]\ncrispr = {{ file = 'crispr.tsv', sample = 'K' }}"
    with pytest.raises(cislink.InputError, match="several cell types"):
        run(text, {"crispr.tsv": rows})


PANEL = "methods = ['nearest']\n[panel]\naccessibility = 'atac.tsv'\naccessibility_scale = 'counts'\n"
ATAC = {"atac.tsv": "chrom|start|end|one|two\nchr1|100|200|1|90\nchr1|300|400|50|2\n"}


def test_samples_in_tpm_and_in_counts_are_not_mixed(run):
    files = ATAC | {"one.rna": FILES["rna.tsv"], "two.rna": "gene|count\nA|300\nB|100\n"}
    text = PANEL + "expression = '{sample}.rna'\n"
    with pytest.raises(cislink.InputError, match="two.rna: has only counts, and one.rna has TPM"):
        run(text, files)
    assert np.expm1(run(text + "expression_scale = 'counts'", files).panel.expression[1]) == pytest.approx(
        [6e6 / 11, 250_000]
    )


def test_a_counters_summary_stays_out_of_the_total_when_symbols_name_the_genes(run):
    rows = "gene_id|symbol|one|two\nENSG01|A|30|10\nENSG02|B|10|10\n__no_feature||960|0\n"
    study = run(PANEL + "expression = 'rna.tsv'\nexpression_scale = 'counts'", ATAC | {"rna.tsv": rows})
    assert np.expm1(study.panel.expression[0]) == pytest.approx([750_000, 500_000])


def test_a_closed_promoter_is_not_expressed_however_many_genes_share_its_rank(run):
    silent = "".join(f"chr1|{at}|{at + 900}|S{at}|0|+\n" for at in range(132_000, 142_000, 2_000))
    study = run("[[cells]]\nname = 'K'\naccessibility = 'counts.tsv'", {"genes.bed": FILES["genes.bed"] + silent})
    assert study.genes["gene"][study.method("abc").table("genes")["expressed"]].tolist() == ["A", "B"]
    assert set(study.links("learned")["gene"]) == {"A", "B"}


def test_the_methods_text_names_the_map_and_the_threshold_that_were_used(run):
    files = {
        "loops.bedpe": "chr1|0|100|chr1|500|600\n",
        "chr1.txt": "".join(f"{at}|{at}|9\n" for at in range(0, 300_000, 10_000)),
        "abc.tsv": "chr|start|end|TargetGene|ABC.Score\nchr1|10|20|A|0.001\nchr1|30|40|A|0.3\n",
    }
    maps = "[[contacts]]\nname = 'L'\nfile = 'loops.bedpe'\n[[contacts]]\nname = 'M'\nfile = 'chr1.txt'\n"
    text = f"{PANEL}[domains]\ncall = true\n{maps}[[imports]]\nname = 'theirs'\nfile = 'abc.tsv'"
    told = dict(methods_of(run(text, ATAC | files)).paragraphs)
    assert "on the map M," in told["Study"]
    assert "ABC score ≥ 0.02" in told["theirs"]
