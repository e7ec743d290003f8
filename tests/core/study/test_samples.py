"""One kind of sample, however the study file gives it: while a study runs, and in its results."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import cislink
from cislink import InputError
from cislink.core.methods.context import Context
from cislink.core.pipeline import check_study
from cislink.core.study.signal_tiles import SignalTiles, write_tiles
from cislink.core.study.tables import Tables
from cislink.core.study_file import StudyFile
from cislink.core.workers import Workers

FILES = {
    "genes.bed": "chr1 5000 6000 A 0 +\nchr1 30000 31000 B 0 +\nchr2 5000 6000 C 0 +\n",
    "atac.tsv": (
        "chrom start end x1 x2 y\n"
        "chr1 4800 5200 50 150 10\nchr1 9000 9400 1 1 70\nchr1 29800 30200 29 69 10\nchr2 4800 5200 20 80 10\n"
    ),
    "rna.tsv": "gene x1 x2 y\nA 100 600 10\nB 200 0 20\nB 100 200 20\nZ 600 1200 50\n__no_feature 9 9 9\n",
    "sheet.tsv": "sample group replicate donor\nX early x1 d1\nX early x2 d2\ny late y d1\nK line k d3\n",
    "k.narrowPeak": (
        "chr1 4800 5200 . 0 . 30 -1 -1 9\nchr1 9000 9400 . 0 . 10 -1 -1 9\nchr1 70000 70400 . 0 . 5 -1 -1 9\n"
    ),
    "k1.tsv": "gene TPM count\nA 10 300\nB 30 100\n",
    "k2.tsv": "gene TPM count\nA 20 100\nB 50 100\n",
}
PANEL = """
[panel]
accessibility = "atac.tsv"
accessibility_scale = "counts"
expression = "rna.tsv"
expression_scale = "counts"
"""
K = '[[cells]]\nname = "K"\npeaks = "k.narrowPeak"\nexpression = ["k1.tsv", "k2.tsv"]\n'
SHEET = 'samples = "sheet.tsv"\n'


@pytest.fixture
def toml(tmp_path):
    def write(text, methods=("abc",), **files):
        for name, content in (FILES | files).items():
            (tmp_path / name).write_text(content.replace(" ", "\t"))
        (tmp_path / "study.toml").write_text(f'genes = "genes.bed"\nmethods = {list(methods)}\n{text}')
        return tmp_path / "study.toml"

    return write


def context_of(toml):
    return Context(StudyFile(toml).settings, Workers(1))


def test_a_cell_named_like_a_panels_sample_takes_what_it_lacks(toml):
    context = context_of(toml(SHEET + PANEL + K + '[[cells]]\nname = "y"\npeaks = "k.narrowPeak"'))
    facts = [(one.name, one.group, one.panel_column, one.on_panel, one.assay) for one in context.samples.values()]
    assert facts == [
        ("X", "early", 0, True, "atac"),
        ("y", "late", 1, False, "atac"),
        ("K", "line", None, False, "dnase"),
    ]
    assert list(context.panel.samples["sample"]) == ["X", "y"]
    np.testing.assert_allclose(context.tpm(["X", "y", "K"]), [[2e5, 1e5, 15], [2e5, 4e5, 40], [np.nan] * 3])
    assert context.cell("y").expression["tpm"][:2].tolist() == [1e5, 4e5]
    assert context.cell("y").candidates["start"].tolist() == [4_800, 9_000, 70_000]
    of_panel = context.cell("X")
    assert of_panel.candidates["start"].tolist() == [4_800, 29_800, 4_800]  # two reads do not open an element
    assert of_panel.accessibility.level(of_panel.candidates).tolist() == [200, 98, 100]
    assert context.expression_of("K")["count"][:2].tolist() == [400, 200]


def test_a_cell_with_the_panels_own_file_is_the_panels_sample(toml):
    context = context_of(toml('[panel]\npeaks = "{sample}.narrowPeak"\n[[cells]]\nname = "k"\npeaks = "k.narrowPeak"'))
    assert [(one.name, one.on_panel, one.has_expression) for one in context.samples.values()] == [("k", True, False)]


def test_results_keep_every_sample_and_each_replicates_own_values(toml, tmp_path):
    study = cislink.run(toml(SHEET + PANEL + K), tmp_path / "out", jobs=1)
    measured = study.measurements
    assert study.samples[["sample", "in_panel"]].to_numpy().tolist() == [["X", True], ["y", True], ["K", False]]
    assert study.samples["donor"].fillna("").tolist() == ["", "d1", "d3"]
    wanted = np.array([[0.5, 0.1, 0.75], [0.005, 0.7, 0.25], [0.245, 0.1, 0], [0.25, 0.1, np.nan]]) * 1e6
    np.testing.assert_allclose(measured.accessibility(np.arange(4)), wanted, rtol=1e-6)
    np.testing.assert_allclose(measured.accessibility_of(["K", "X"]), wanted[:, [2, 0]], rtol=1e-6)
    assert measured.expression_unit == "CPM"
    np.testing.assert_allclose(measured.expression[:2], [[2e5, 1e5, 625_000], [2e5, 4e5, 375_000]])

    atac = measured.replicates("accessibility")
    assert atac[["replicate", "scale", "donor"]].to_numpy().tolist() == [
        ["x1", "counts", "d1"],
        ["x2", "counts", "d2"],
        ["y", "counts", "d1"],
        ["K", "peaks", "d3"],
    ]
    assert measured.replicate_values("accessibility", atac[::-1])[1][0].tolist() == [30, 10, 150, 50]
    rna = measured.replicates("expression")
    rows, values = measured.replicate_values("expression", rna[rna["group"] == "early"])
    assert rows.to_numpy().tolist() == [["A", 0], ["B", 1], ["Z", -1]]
    assert values.tolist() == [[100, 600], [300, 200], [600, 1_200]]


def test_cells_take_columns_of_matrices(toml, tmp_path):
    matrices = 'accessibility = "atac.tsv"\nexpression = "rna.tsv"\nexpression_scale = "counts"\n'
    cells = f'[[cells]]\nname = "X"\nreplicates = ["x1", "x2"]\nh3k27ac = "atac.tsv"\n{matrices}'
    study = cislink.run(toml(f'{cells}[[cells]]\nname = "y"\n{matrices}'), tmp_path / "out", jobs=1)
    measured = study.measurements
    np.testing.assert_allclose(measured.expression[:2], [[2e5, 1e5], [2e5, 4e5]])
    assert measured.replicate_values("h3k27ac", measured.replicates("h3k27ac"))[1][0].tolist() == [50, 150]
    assert measured.accessibility(np.array([1]))[0] == pytest.approx([5_000, 700_000])
    assert set(study.links()["sample"]) == {"X", "y"}


def test_reads_are_counted_on_the_elements_of_other_cells_too(toml, tmp_path):
    files = {"r.tagAlign": "chr1 9100 9130 N 1000 +\n" * 3 + "chr1 70100 70130 N 1000 +\n"}
    files["r.narrowPeak"] = "chr1 9000 9400 . 0 . 10 -1 -1 200\n"
    cell = '[[cells]]\nname = "R"\npeaks = "r.narrowPeak"\naccessibility = "r.tagAlign"'
    measured = cislink.run(toml(K + cell, **files), tmp_path / "out", jobs=1).measurements
    elements, counts = measured.replicate_values("accessibility", measured.replicates("accessibility"))
    assert dict(zip(elements["start"], counts[:, 1], strict=True)) == {4_750: 0, 8_950: 3, 29_750: 0, 70_000: 1}


def test_a_sheet_of_files_is_a_panel(toml, tmp_path):
    sheet = {"sheet.tsv": "sample peaks expression donor\nK k.narrowPeak k1.tsv d1\nK k.narrowPeak k2.tsv d2\n"}
    path = toml(SHEET, ["nearest"], **sheet)
    assert context_of(path).expression_of("K").notna()[:2].all(axis=None)  # as IVEA needs
    assert list(cislink.run(path, tmp_path / "out", jobs=1).measurements.replicates("expression")["donor"]) == [
        "d1",
        "d2",
    ]


def test_log_expression_is_per_million_above_its_floor(toml):
    logs = {"rna.tsv": f"gene y\nA 0\nB 2\nC {np.log2(2)}\n"}
    context = context_of(toml(PANEL.removesuffix('"counts"\n') + '"log2"', **logs))
    assert context.tpm(["y"])[:, 0].tolist() == [0, 750_000, 250_000]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PANEL + '[[cells]]\nname = "yy"', "panel has no sample of that name. Did you mean 'y'"),
        ('[[cells]]\nname = "y"', "needs 'peaks'"),
        ('[[cells]]\nname = "y"\naccessibility = "atac.tsv"\nexpression = "rna.tsv"', "say what it holds"),
        ('[[cells]]\nname = "X"\naccessibility = "atac.tsv"\nreplicates = ["x1", "x3"]', "column named x3"),
        ('[[cells]]\nname = "z"\naccessibility = "atac.tsv"\naccessibility_scale = "log2"', "no column named 'z'"),
        (K.replace('["k1.tsv", "k2.tsv"]', '"rna.tsv"\nexpression_scale = "counts"'), "none of its columns"),
    ],
)
def test_a_cell_that_cannot_be_completed_says_why(toml, text, message):
    with pytest.raises(InputError, match=message):
        context_of(toml(text)).read_samples()


def test_tiles_give_any_rows_and_columns(tmp_path):
    scores = sparse.random_array((20_000, 40), density=0.02, rng=0, dtype=np.float32).tocsc()
    write_tiles(tmp_path, "scores", scores)
    tables = Tables(tmp_path, {"scores.parquet": (tmp_path / "scores.parquet").stat().st_size})
    tiles, rows = SignalTiles(tables, "scores", scores.shape), np.arange(16_600, 16_200, -1)
    np.testing.assert_array_equal(tiles.rows(rows), scores.toarray()[rows])
    np.testing.assert_array_equal(tiles.columns([39, 2, 17, 2]), scores.toarray()[:, [39, 2, 17, 2]])


def test_states_and_open_elements_do_not_follow_depth(toml):
    """One row, such as a copy of the mitochondrion, is the highest in every sample, however deep."""
    rng = np.random.default_rng(0)
    strength = np.exp(rng.normal(2.5, 1.2, 3_000))
    counts = pd.DataFrame({f"d{depth}": rng.poisson(strength * depth) for depth in (1, 3, 9)})
    counts.iloc[0] = 10_000
    regions = pd.DataFrame({"chrom": "chr1", "start": counts.index * 1_000, "end": counts.index * 1_000 + 500})
    matrix = {"atac.tsv": regions.join(counts).to_csv(sep=" ", index=False)}
    matrix["genes.bed"] = "chr1 5000 3000000 A 0 +\n"
    context = context_of(toml(PANEL[: PANEL.index("expression")], **matrix))
    for active in context.states.sum(axis=0), np.diff(context.open_accessibility.indptr):
        assert active.min() > 300 and active.max() < min(1.25 * active.min(), 2_700)


def test_results_repeat_no_folder_from_a_matrixs_header_or_a_sheets_cells(toml, tmp_path):
    files = {
        "atac.tsv": FILES["atac.tsv"].replace("x1 x2", "/home/me/bam/x1.bam /home/me/bam/x2.bam"),
        "sheet.tsv": "sample replicate fastq\nX x1 /home/me/a/1.fq\nX x2 /home/me/b/1.fq\ny y C:\\me\\a\\2.fq\n",
    }
    study = cislink.run(toml(SHEET + PANEL, **files), tmp_path / "out", jobs=1)
    replicates = study.measurements.replicates("accessibility")
    assert replicates["replicate"].tolist() == ["x1.bam", "x2.bam", "y"]
    assert replicates["fastq"].tolist() == ["a/1.fq", "b/1.fq", "a/2.fq"]
    assert "/home/me" not in str(study.manifest)


@pytest.mark.parametrize("samples", [PANEL, K])
def test_a_screen_that_misses_the_elements_stops_the_check_as_it_stops_the_run(toml, tmp_path, samples):
    rows = "".join(f"chr1 {start} {start + 100} A TRUE\n" for start in range(200_000, 206_000, 1_000))
    screen = {"crispr.tsv": f"chrom chromStart chromEnd measuredGeneSymbol Regulated\n{rows}"}
    study = toml(f'{samples}[evidence]\ncrispr = "crispr.tsv"', **screen)
    with pytest.raises(InputError, match="0 of its 6 tested elements"):
        check_study(study, Workers(1))
    with pytest.raises(InputError, match="0 of its 6 tested elements"):
        cislink.run(study, tmp_path / "out", jobs=1)
