import gzip
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cislink
from cislink.components.figures.locus_plot import plot_locus
from cislink.core.analysis.profiles import row_profiles
from cislink.core.analysis.stack import require_rows
from cislink.core.chromosomes import Chromosomes
from cislink.core.errors import InputError
from cislink.core.inputs.tracks import load_coverage
from cislink.core.io.readers.coverage import BIN, read_coverage, track_format
from cislink.core.io.readers.genes import read_genes
from cislink.core.study import tracks
from cislink.core.study.search import Region

FAR = 3_276_750  # the last bin of the first tile
GTF = """\
1\tx\tgene\t2001\t9000\t.\t+\t.\tgene_id "A";
1\tx\ttranscript\t2001\t9000\t.\t+\t.\tgene_id "A"; transcript_id "long";
1\tx\texon\t2001\t9000\t.\t+\t.\tgene_id "A"; transcript_id "long";
1\tx\ttranscript\t2001\t8000\t.\t+\t.\tgene_id "A"; transcript_id "usual"; tag "Ensembl_canonical";
1\tx\texon\t2001\t2500\t.\t+\t.\tgene_id "A"; transcript_id "usual";
1\tx\tCDS\t2301\t2500\t.\t+\t0\tgene_id "A"; transcript_id "usual";
1\tx\texon\t7001\t8000\t.\t+\t.\tgene_id "A"; transcript_id "usual";
"""
GFF3 = """\
1\tx\tgene\t2001\t8000\t.\t+\t.\tID=A
1\tx\tmRNA\t2001\t2500\t.\t+\t.\tID=short;Parent=A
1\tx\tmRNA\t2001\t8000\t.\t+\t.\tID=long;Parent=A
1\tx\texon\t2001\t2500\t.\t+\t.\tParent=short,long
1\tx\tCDS\t2301\t2500\t.\t+\t0\tID=c;Parent=long
1\tx\texon\t7001\t8000\t.\t+\t.\tParent=long
"""
BED12 = "1\t2000\t8000\tA\t0\t+\t2300\t2500\t0\t2\t500,1000,\t0,5000,\n"
EXONS = [(2000, 2500, False), (2300, 2500, True), (7000, 8000, False)]
STUDY = """
genes = "genes.gtf"
methods = ["abc"]
cells = [
    { name = "shallow", peaks = "peaks.narrowPeak", accessibility = "shallow.tagAlign.gz" },
    { name = "deep", peaks = "peaks.narrowPeak", accessibility = "deep.tagAlign.gz" },
    { name = "bare", peaks = "peaks.narrowPeak" },
]
tracks = [
    { name = "Ratio", file = "ratio.bedGraph" },
    { name = "Sites", file = "sites.bed", sample = "deep" },
    { name = "Loops", file = "loops.txt" },
]
"""


@pytest.mark.parametrize(("name", "text"), [("a.gtf", GTF), ("a.gff3", GFF3), ("a.bed", BED12)])
def test_exons_are_those_of_the_canonical_or_longest_transcript(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    exons = read_genes(tmp_path / name).exons
    assert sorted(exons[["start", "end", "coding"]].itertuples(index=False, name=None)) == EXONS


@given(st.lists(st.tuples(st.integers(0, 900), st.integers(1, 300), st.integers(-9, 9)), min_size=1, max_size=8))
def test_a_bin_is_the_mean_of_its_bases(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "stretches.bedGraph"
    path.write_text(
        "track type=bedGraph\n" + "".join(f"chr1\t{at}\t{at + size}\t{value}\n" for at, size, value in rows)
    )
    bases = np.zeros(1200)
    for at, size, value in rows:
        bases[at : at + size] += value
    bins = read_coverage(path)["chr1"]
    np.testing.assert_allclose(
        np.pad(bins, (0, 1200 // BIN - len(bins))), bases.reshape(-1, BIN).mean(axis=1), atol=1e-4
    )


def test_real_files_are_told_apart_and_keep_their_signal(data):
    pybigtools, pysam = pytest.importorskip("pybigtools"), pytest.importorskip("pysam")
    folder = data / "formats"
    wig = folder / "bigwig_chr9_4000000_6000000_K562_H3K27ac.bigwig"
    bases = pybigtools.open(str(wig)).values("chr9", 4_000_000, 6_000_000, fillna=0)
    bins = read_coverage(wig)["chr9"][4_000_000 // BIN : 6_000_000 // BIN]
    np.testing.assert_allclose(bins, bases.reshape(-1, BIN).mean(axis=1), atol=1e-4)
    aligned = sum(read.reference_length for read in pysam.AlignmentFile(str(folder / "example.bam")))
    assert BIN * read_coverage(folder / "example.bam")["chr6"].sum() == pytest.approx(aligned, rel=1e-4)
    kinds = {"test.fragments.tsv.gz": "reads", "Hs_EPDnew.bed.gz": "bed", wig.name: "bigwig"}
    assert {name: track_format(folder / name) for name in kinds} == kinds


def test_a_track_over_its_budget_keeps_its_peaks_and_its_total(tmp_path):
    values = np.random.default_rng(0).random(40_000)
    values[[777, 30_001]] = 64, 32
    starts = BIN * np.arange(len(values))
    table = pd.DataFrame({"chrom": "chr1", "start": starts, "end": starts + BIN, "value": values})
    table.to_csv(tmp_path / "a.bdg", sep="\t", header=False, index=False)
    coverage = load_coverage(tmp_path / "a.bdg", Chromosomes(["chr1"]), "", 3_000)
    steps = coverage.steps.set_index("position")["value"]
    assert len(steps) < 3_300 and list(steps[[777, 30_001]]) == [64, 32] and 0.9 < coverage.floor < 1
    assert (steps[:-1] * np.diff(steps.index)).sum() == pytest.approx(values.sum(), rel=0.005)


def test_a_track_of_another_build_is_refused(data):
    pytest.importorskip("pybigtools")
    path = data / "formats" / "bigwig_chr9_4000000_6000000_K562_H3K27ac.bigwig"
    with pytest.raises(InputError, match="hg19"):
        load_coverage(path, Chromosomes(["chr9"]), "hg38", 10**6)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tracks")
    reads = [f"chr1\t{start}\t{start + 50}\tN\t1000\t+\n" for start in [2_000] * 6 + [20_000] * 4]
    for name, depth in ("shallow", 1), ("deep", 5):
        mitochondrial = ["chrM\t0\t50\tN\t1000\t+\n"] * (depth - 1) * 9
        (folder / f"{name}.tagAlign.gz").write_bytes(gzip.compress("".join(depth * reads + mitochondrial).encode()))
    texts = {
        "study.toml": STUDY,
        "genes.gtf": GTF + GTF.replace("1\tx", "2\tx").replace('"A"', '"B"'),
        "peaks.narrowPeak": "".join(
            f"chr1\t{at - 200}\t{at + 300}\t.\t0\t.\t{at / 1000}\t1\t1\t200\n" for at in (2000, 20_000)
        ),
        "ratio.bedGraph": f"chr1\t100\t200\t-2\nchr1\t{FAR}\t{FAR + 150}\t3\n",
        "sites.bed": "chr1\t20000\t20100\tHS2\t0\t+\n",
        "loops.txt": "chr1\t2000\t3000\tchr1\t20000\t21000\nchr1\t2000\t3000\tchr2\t0\t1000\n",
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="module")
def moved(inputs, tmp_path_factory):
    """Results whose input files are gone."""
    copy = shutil.copytree(inputs, tmp_path_factory.mktemp("copy") / "study")
    cislink.run(copy / "study.toml", copy / "results", jobs=1)
    results = shutil.move(copy / "results", tmp_path_factory.mktemp("mailed") / "results")
    shutil.rmtree(copy)
    assert str(copy).encode() not in (results / "manifest.json").read_bytes()
    return cislink.open(results)


def test_samples_of_any_depth_share_a_scale_and_peaks_alone_give_bars(moved):
    rows = require_rows(moved, {"shallow": [], "deep": [], "both": ["shallow", "deep"], "bare": []})
    *covered, bare = (row_profiles(moved, row, Region("1", 0, 30_000), frozenset())[0] for row in rows)
    for profile in covered:  # 6 of 10 reads in a bin of 0.05 kb
        assert (profile.unit, profile.heights.max()) == ("RPKM", pytest.approx(6 / 0.05 / 10e-6))
    assert bare.unit == "per million" and bare.edges[bare.heights.argmax()] == pytest.approx(19_800, abs=100)
    assert all(len(row_profiles(moved, row, Region("2", 0, 9_000), frozenset())[0].heights) == 0 for row in rows)


def test_a_moved_folder_draws_every_track(moved):
    ratio = next(track for track in tracks.saved_tracks(moved) if track.name == "Ratio")
    assert list(tracks.read_bins(moved, ratio, Region("1", FAR - 50, FAR + 200))) == [0, 3, 3, 3, 0]
    assert list(tracks.read_bins(moved, ratio, Region("1", 60, 210))) == [0, -2, -2, 0]
    assert sorted(moved.table("exons").query("gene_row == 0").iloc[:, 1:].itertuples(index=False, name=None)) == EXONS
    drawn = str(plot_locus(moved, "A", stack=["deep"]))
    assert all(label in drawn for label in ("Ratio", "−2 to 0", "deep Sites", "HS2", "Loops", "RPKM"))
    assert "Sites" not in str(plot_locus(moved, "A", stack=["bare"]))
    assert {"joins two chromosomes": 1} in [account.dropped for account in moved.record.accounts]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [('sample = "deep"', 'sample = "depe"', "Did you mean"), ('"Loops"', '"Ratio"', "different kinds of data")],
)
def test_a_wrong_track_is_refused(inputs, tmp_path, old, new, cause):
    (inputs / "wrong.toml").write_text(STUDY.replace(old, new))
    with pytest.raises(InputError, match=cause):
        cislink.run(inputs / "wrong.toml", tmp_path / "results", jobs=1)
