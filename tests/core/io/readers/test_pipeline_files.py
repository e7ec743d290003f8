"""Files as the usual peak callers, counters and spreadsheets write them."""

import openpyxl
import pytest

from cislink.core.errors import InputError
from cislink.core.io.readers.expression import read_quantification
from cislink.core.io.readers.peaks import holds_peaks, read_peak_file
from cislink.core.io.readers.variants import read_variants
from cislink.core.io.text.table import Table


@pytest.fixture
def file(tmp_path):
    def written(text):
        (tmp_path / "sample.txt").write_text(text.replace("|", "\t"))
        return tmp_path / "sample.txt"

    return written


HOMER = "# HOMER Peaks\n# total peaks = 2\n#PeakID|chr|start|end|strand|Normalized Tag Count|focus ratio\n"
EPIC = "#Chromosome|Start|End|PValue|Score|Strand|ChIPCount|InputCount\n"
PEAK_FILES = {
    "HOMER": (HOMER + "a|chr1|101|300|+|7|0.8\nb|chr1|901|1400|+|9|0.7", [7, 9], None),
    "SEACR": ("chr1|100|300|7|2|chr1:150-200\nchr1|900|1400|9|3|chr1:950-990", [7, 9], None),
    "epic2": (EPIC + "chr1|100|300|1e-9|55|.|7|1\nchr1|900|1400|1e-8|66|.|9|2", [7, 9], None),
    "HMMRATAC": ("chr1|100|300|a|7|.|0|0|0|50\nchr1|900|1400|b|9|.|0|0|0|60", [7, 9], "score"),
    "F-Seq": ("chr1|100|300|chr1.1|7\nchr1|900|1400|chr1.2|9", [7, 9], "score"),
    "bedGraph": ("chr1|100|300|7\nchr1|900|1400|9", [7, 9], "score"),
    "Cell Ranger": ("# id=run\nchr1|100|300\nchr1|900|1400", [200, 500], "width"),
    "BED6": ("chr1|100|300|a|1000|+\nchr1|900|1400|b|1000|+", [200, 500], "width"),
}


@pytest.mark.parametrize("caller", PEAK_FILES)
def test_peaks_of_the_usual_callers(file, caller):
    text, signal, stand_in = PEAK_FILES[caller]
    peaks = read_peak_file(file(text))
    assert peaks.rows[["start", "end"]].values.tolist() == [[100, 300], [900, 1400]]
    assert (peaks.rows["signal"].tolist(), peaks.stand_in) == (signal, stand_in)
    assert stand_in or holds_peaks(file(text))


COUNTERS = {
    "HTSeq with names": ("E1|A|30\nE2|B|10\n__no_feature||5", "count", [30, 10]),
    "two columns": ("A|30\nB|10", "count", [30, 10]),
    "headed by its sample": ("gene|K562\nA|30\nB|10", "count", [30, 10]),
    "featureCounts with names": (
        "Geneid|Chr|Start|End|Strand|Length|gene_name|a.bam\nE1|1|5|90|+|86|A|30.5\nE2|1|7|99|-|93|B|100",
        "count",
        [30.5, 100],
    ),
    "Cufflinks": ("tracking_id|gene_id|gene_short_name|FPKM\nE1|E1|A|1.5\nE2|E2|B|0.5", "tpm", [750_000, 250_000]),
}


@pytest.mark.parametrize("counter", COUNTERS)
def test_expression_of_the_usual_counters(file, counter):
    text, measure, values = COUNTERS[counter]
    assert read_quantification(file(text))[measure].tolist()[:2] == values


def test_fractions_without_a_header_could_be_anything(file):
    with pytest.raises(InputError, match="no header"):
        read_quantification(file("A|30.5\nB|100.2"))


COUNTS, LEGEND = [["gene", "a"], ["A", 1], ["B", 2]], [["column", "meaning"], ["a", "a donor"]]


@pytest.mark.parametrize(
    ("sheets", "header"),
    [
        ({"Sheet1": [], "S2": COUNTS}, ["gene", "a"]),
        ({"Sheet1": [["Supplementary table 2"]], "S2": COUNTS}, ["gene", "a"]),
        ({"Sheet1": LEGEND, "S2": COUNTS}, ["gene", "a"]),
        ({"README": [["version", 2], ["year", 2020]], "S2": COUNTS}, ["gene", "a"]),
        ({"S1": COUNTS, "S2": [["gene", "b"], *COUNTS[1:]]}, ["gene", "a"]),
        ({"S1": [["sample", "group"], ["a", "x"]], "S2": COUNTS}, ["sample", "group"]),
        ({"Notes": LEGEND, "counts": COUNTS, "TPM": COUNTS}, None),
    ],
)
def test_a_workbooks_table_is_found_on_any_sheet(tmp_path, sheets, header):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    if header:
        assert Table(tmp_path / "book.xlsx", header=True).header == header
    else:
        with pytest.raises(InputError, match=r"several sheets \(counts, TPM\)"):
            Table(tmp_path / "book.xlsx")


@pytest.mark.parametrize("spoilt", ["n/a", "inf", "#DIV/0!"])
def test_a_first_row_with_a_spoilt_number_is_no_header(file, spoilt):
    assert Table(file(f"A|{spoilt}\nB|10\nC|20")).header is None


def test_a_table_that_counts_from_one_is_known_with_any_marks_in_its_numbers(file):
    peaks = read_peak_file(
        file("chr;start;end;width;signal\nchr1;999.751;1.000.250;500;7,5\nchr1;2.001;4.000;2.000;9,5")
    )
    assert peaks.rows["start"].tolist() == [999_750, 2_000]


def test_a_header_is_found_above_rows_with_empty_cells(file):
    variants = read_variants(file("chrom;pos;gene;note;pip\nchr1;100;;;0.9\nchr1;200;;;0.1"))
    assert variants.weight_columns[0].values.tolist() == [0.9, 0.1]


def test_one_samples_counts_with_a_point_between_thousands_are_refused(file):
    counts = ["1.038", "2.117", "45", "13.205", "7", "4.991", "1.203", "880"]
    with pytest.raises(InputError, match="point between thousands"):
        read_quantification(file("gene|count\n" + "\n".join(f"G{count}|{count}" for count in counts)))


def test_a_first_gene_with_a_spoilt_count_does_not_vanish_as_a_header(file):
    rows = "B|200\nC|3100\nD|45\n"
    with pytest.raises(InputError, match="may be a header, or a gene"):
        read_quantification(file(f"A|about 1558\n{rows}"))
    for header in "gene|day 3", "symbol|day 3", "feature|K562_1":
        assert read_quantification(file(f"{header}\n{rows}"))["count"].tolist() == [200, 3100, 45]
