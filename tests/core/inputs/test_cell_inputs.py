"""A cell type's files: reads, tracks, tables, expression and burst sizes."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cislink import InputError
from cislink.core.chromosomes import Chromosomes
from cislink.core.inputs.cell_expression import burst_sizes_from_epd, load_burst_sizes, load_quantifications
from cislink.core.inputs.cell_signals import load_signal
from cislink.core.inputs.cells import load_cell
from cislink.core.inputs.genes import Genes, load_genes
from cislink.core.io.readers.counts import read_counts
from cislink.core.io.readers.reads import read_format
from cislink.core.io.text import files
from cislink.core.io.writers.track_files import write_bigwig
from cislink.core.ledger import Ledger
from cislink.core.settings import CellSettings
from cislink.core.workers import Workers

CHROMOSOMES = Chromosomes(["chr1", "chr2", "chrX"])


def regions(*rows):
    return pd.DataFrame(rows, columns=["chrom", "start", "end"])


@pytest.fixture
def write(tmp_path):
    def save(name, *rows):
        path = tmp_path / name
        path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
        return path

    return save


@pytest.fixture
def genes(write):
    rows = (
        ("chr1", 5_000, 6_000, "A", 0, "+"),
        ("chr1", 20_000, 30_000, "B", 0, "-"),
        ("chrX", 9_000, 9_100, "C", 0, "+"),
    )
    return load_genes(write("genes.bed", *rows), Ledger())


spans = st.lists(st.tuples(st.integers(0, 60), st.integers(1, 20)), min_size=1, max_size=25)


@given(spans, spans)
def test_streamed_counts_equal_a_plain_count(tmp_path_factory, reads, wanted):
    path = tmp_path_factory.getbasetemp() / "reads.tagAlign"
    path.write_text("".join(f"1\t{start}\t{start + size}\tN\t1000\t+\n" for start, size in reads))
    asked = regions(*(("chr1", start, start + size) for start, size in wanted), ("chr2", 0, 9))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "_CHUNK_BYTES", 150)
        counts = load_signal(path, "cell", CHROMOSOMES, asked).count(asked)
    expected = [sum(at < start + size and at + length > start for at, length in reads) for start, size in wanted]
    np.testing.assert_array_equal(counts, [*expected, np.nan])


def test_a_fragment_counts_as_its_two_halves(write):
    path = write("cells.tsv", ["# id=pbmc"], ("chr1", 100, 300, "AAACGAAAGACTCGGA-1", 4))
    asked = regions(("chr1", 0, 150), ("chr1", 150, 250), ("chr1", 200, 201), ("chr1", 299, 400))
    signal = load_signal(path, "cell", CHROMOSOMES, asked)
    assert (list(signal.count(asked)), signal.total) == ([1, 2, 0, 1], 2)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("formats/GL2.bam", "bam"),
        ("formats/ENCFF341MYG.subsampled.400.trim.merged.nodup.tagAlign.gz", "tagAlign"),
        ("formats/test.fragments.tsv.gz", "fragments"),
        ("k562-chr22/dnase_counts.bedgraph", None),
        ("k562/DNase.narrowPeak.gz", None),
    ],
)
def test_real_files_are_told_apart(data, name, kind):
    assert read_format(data / name) == kind


@pytest.mark.parametrize("name", ["reads.bam", "reads.tagAlign.gz", "signal.bw"])
def test_a_cut_off_file_is_named(data, tmp_path, name):
    whole = (data / "reference/abc/input/counting" / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: len(whole) // 2])
    asked = regions(("chr1", 0, 500))
    with pytest.raises(InputError, match=name):
        load_signal(tmp_path / name, "cell", CHROMOSOMES, asked).count(asked)


def test_a_track_is_missing_where_it_has_no_chromosome_and_refused_if_negative(tmp_path):
    asked = regions(("chr1", 0, 15), ("chr2", 0, 15), ("chr1", 90, 200), ("chr1", 50, 60))
    write_bigwig(
        tmp_path / "a.bw",
        {"1": 100},
        pd.DataFrame([("1", 10, 20, 2.0), ("1", 95, 100, 1.0)], columns=["chrom", "start", "end", "value"]),
    )
    np.testing.assert_array_equal(
        load_signal(tmp_path / "a.bw", "", CHROMOSOMES, asked).count(asked), [10, np.nan, 5, 0]
    )
    write_bigwig(
        tmp_path / "b.bw", {"1": 100}, pd.DataFrame([("1", 10, 20, -2.0)], columns=["chrom", "start", "end", "value"])
    )
    with pytest.raises(InputError, match="negative"):
        load_signal(tmp_path / "b.bw", "", CHROMOSOMES, asked)


@pytest.mark.parametrize(
    "text",
    [
        "track type=bedGraph\nchr1\t10\t20\t5\nchr1\t30\t40\t7\n",
        "chrom,start,end,other,K562\r\nchr1,10,20,1,5\r\nchr1,30,40,1,7\r\n",
        "region\treads\nchr1:10-20\t5\nchr1:30-40\t7\n",
        "# Program:featureCounts\nGeneid\tChr\tStart\tEnd\tStrand\tLength\ta.bam\n"
        "1\tchr1\t11\t20\t+\t10\t5\n2\tchr1\t31\t40\t+\t10\t7\n",
    ],
)
def test_tables_of_counts(tmp_path, text):
    (tmp_path / "counts.gz").write_bytes(gzip.compress(text.encode()))
    assert read_counts(tmp_path / "counts.gz", "K562").to_numpy().tolist() == [["chr1", 10, 20, 5], ["chr1", 30, 40, 7]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("chr1", 1, 9, "a")], "no column of counts"),
        ([("chr1", 1, 9, 4, 5)], "several columns"),
        ([("chr1", 1, 9, -0.5)], "negative"),
        ([("chr1", 1, 9, 4), ("chr1", 1, 9, 5)], "line 2: repeats"),
        ([("chr1", 1, 9, 4), ("chr1", 9, 12, 5), ("chr1", 12, 20, 1)], "coverage track"),
        ([("chr1", 1, 9, "N", 1000, "+")], "needs 'peaks'"),
        ([("chr1", 1, 9, 0)], "no reads or signal"),
        ([("scaffold", 1, 9, 3)], "none of its chromosomes"),
    ],
)
def test_unusable_accessibility_is_refused(write, genes, rows, message):
    settings = CellSettings(name="cell", accessibility=write("counts.bed", *rows))
    with pytest.raises(InputError, match=message):
        load_cell(settings, genes, None, None, Workers(1), Ledger())


def peak(chrom, start, end, signal=1, summit=-1):
    return chrom, start, end, ".", 0, ".", signal, -1, -1, summit


def test_elements_from_reads_follow_each_methods_recipe(write, genes):
    peaks = [
        peak("chr1", 0, 400, summit=100),
        peak("chr1", 1_000, 2_000),
        peak("chr1", 3_000, 3_200),
        peak("chrX", 500, 700),
    ]
    depths = {("chr1", 50): 9, ("chr1", 1_400): 8, ("chr1", 3_100): 5, ("chrX", 600): 3}
    tags = [(chrom, at, at + 30, "N", 1000, "+") for (chrom, at), depth in depths.items() for _ in range(depth)]
    settings = CellSettings(
        name="cell",
        peaks=write("peaks.narrowPeak", *peaks),
        accessibility=[write("one.tagAlign", *tags), write("two.tagAlign", *tags, *tags)],
        include=write("include.bed", ("chr1", 300, 420)),
        top_peaks=3,
    )
    cell = load_cell(settings, genes, None, regions(("chr1", 1_700, 1_800)), Workers(1), Ledger())
    plain = cell.elements("IVEA", Ledger(), include_tss=False, double_xy=False)
    assert plain.to_numpy().tolist() == [["chr1", 0, 420], ["chr1", 2_850, 3_350]]
    assert cell.accessibility.counts(plain).tolist() == [[9, 5], [18, 10]]
    np.testing.assert_allclose(cell.accessibility.level(plain), [9e6 / 25, 5e6 / 25])
    like_abc = cell.elements("ABC", Ledger(), include_tss=True, double_xy=True)
    assert like_abc["start"].tolist() == [0, 4_750, 29_750, 350, 8_750]


def test_peaks_without_reads_are_merged_and_summed_once_each(write, genes):
    peaks = (
        peak("chr1", 0, 400, 2, 10),
        peak("chr1", 0, 400, 3, 200),
        peak("chr1", 400, 500, 4),
        peak("chr1", 900, 950, 1),
    )
    settings = CellSettings(name="cell", peaks=write("peaks.narrowPeak", *peaks))
    cell = load_cell(settings, genes, None, None, Workers(1), Ledger())
    elements = cell.elements("ABC", Ledger(), include_tss=True, double_xy=True)
    assert (elements["end"].tolist(), cell.accessibility.level(elements).tolist()) == ([500, 950], [7, 1])
    own = load_cell(settings, genes, regions(("chr1", 450, 600), ("chr1", 700, 800)), None, Workers(1), Ledger())
    assert own.candidates.to_numpy().tolist() == [["chr1", 450, 600]]


def expression_in(path, genes, ledger):
    annotation = Genes(genes, pd.DataFrame({"gene_row": [0], "transcript_id": ["T"]}), None, CHROMOSOMES, "", "")
    return load_quantifications([path], "cell", annotation, ledger).genes


def test_expression_is_completed_and_never_zero_where_missing(write, genes):
    path = write("rna.tsv", ("gene", "count", "length"), ("b", 30, 1_000), ("A", 20, 2_000), ("Z", 0, 0))
    np.testing.assert_allclose(expression_in(path, genes.table, Ledger())["tpm"], [250_000, 750_000, np.nan])
    with pytest.raises(InputError, match="none of its genes"):
        expression_in(write("rna.tsv", ("gene", "TPM"), ("ENSG01", 3)), genes.table, Ledger())


def test_burst_sizes(write, genes):
    np.testing.assert_allclose(
        load_burst_sizes(write("b.txt", ("B", 2), ("A", 0.5)), genes.table, Ledger()), [10**0.5, 100, 1]
    )
    promoters = write(
        "epd.bed",
        ("chr1", 4_950, 5_010, "A_1", 900, "+"),
        ("chr1", 5_500, 5_560, "A_2", 900, "+"),
        ("chr1", 29_990, 30_050, "other_strand", 900, "+"),
    )
    motifs = write("motifs.txt", ("#Name", "TATA-box", "Inr"), ("A_1", 1, 1), ("A_2", 0, 1), ("other_strand", 1, 1))
    with_box = 0.865 - 0.0751 * 3 + 0.6018 - 0.1006 * 3 + 0.1516
    expected = [(with_box + 0.865 - 0.0751 * 3) / 2, 0.865 - 0.0751 * 4, 0.865 - 0.0751 * 2]
    np.testing.assert_allclose(np.log10(burst_sizes_from_epd(promoters, motifs, genes, Ledger())), expected)


def test_rows_of_one_symbol_are_summed_unless_it_names_several_genes(write, genes):
    rows = ("gene", "TPM", "count", "length"), ("A", 30, 300, 1_000), ("B", 1, 2, 500), ("A", 10, 200, 2_000)
    path, ledger = write("rna.tsv", *rows), Ledger()
    assert expression_in(path, genes.table, ledger).iloc[0].tolist() == [40, 500, 1_250]
    assert ledger.accounts[0].dropped == {"summed with a row of the same name": 1}
    twice = genes.table.assign(gene=["A", "B", "A"])
    np.testing.assert_array_equal(expression_in(path, twice, Ledger())["tpm"], [np.nan, 1, np.nan])


def test_a_gene_does_not_take_the_expression_of_another_with_its_symbol(write, genes):
    table = genes.table.assign(gene=["A", "B", "A"], gene_id=["ENSG01.1", "ENSG02.1", "ENSG03.1"])
    path = write("rna.tsv", ("gene_id", "gene_name", "TPM"), ("ENSG01.7", "A", 30), ("ENSG09", "B", 5))
    np.testing.assert_array_equal(expression_in(path, table, Ledger())["tpm"], [30, 5, np.nan])


def test_a_library_holds_every_chromosome_with_a_roman_number(write):
    path = write("worm.tagAlign", *((chrom, 0, 36, "N", 1000, "+") for chrom in ("chrI", "chrIV", "chrX", "chrM")))
    assert load_signal(path, "cell", CHROMOSOMES, regions(("chrX", 0, 9))).total == 3
