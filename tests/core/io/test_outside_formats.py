"""Files of other programs that look like something else, and files written for other programs."""

import numpy as np
import pandas as pd
import pytest

from cislink.core.errors import InputError
from cislink.core.io.contacts.formats import format_of
from cislink.core.io.contacts.loops import read_loops
from cislink.core.io.readers import bigwig
from cislink.core.io.readers.reads import read_format
from cislink.core.io.writers.link_files import WRITERS
from cislink.core.io.writers.track_files import write_bigwig


@pytest.fixture
def write(tmp_path):
    def written(name, *lines):
        (tmp_path / name).write_text("".join(line.replace(" ", "\t") + "\n" for line in lines))
        return tmp_path / name

    return written


@pytest.mark.parametrize(
    ("line", "kind"),
    [
        ("chr1 100 450 AAACGAAAGACTCGGA-1 2 +", "fragments"),
        ("chr1 100 450 AAACGAAAGACTCGGA-1 2", "fragments"),
        ("chr1;100;450;AAACGAAAGACTCGGA-1;2", "fragments"),
        ("chr1 100 136 N 1000 +", "tagAlign"),
        ("chr1 100 112 ACGTACGTACGT 37 -", "tagAlign"),
        ("chr1 100 150 NS500:15:HWK:4:2361:3821:ATCGAACC 42 +", "tagAlign"),
        ("chr1 100 600 peak_1 87 +", None),
    ],
)
def test_six_columns_with_a_strand(write, line, kind):
    assert read_format(write("sample.bed", line)) == kind


def test_a_stored_nan_is_a_base_without_a_value(tmp_path):
    runs = [("chr1", 0, 10, 2.0), ("chr1", 10, 20, float("nan")), ("chr1", 30, 40, 4.0)]
    write_bigwig(tmp_path / "a.bw", {"chr1": 100}, pd.DataFrame(runs, columns=["chrom", "start", "end", "value"]))
    regions = pd.DataFrame({"chrom": "chr1", "start": [0, 5, 12, 50], "end": [100, 15, 14, 60]})
    assert bigwig.summarise(tmp_path / "a.bw", regions, "sum").tolist() == [60, 10, 0, 0]
    np.testing.assert_array_equal(bigwig.summarise(tmp_path / "a.bw", regions, "mean"), [3, 2, np.nan, np.nan])


@pytest.mark.parametrize(
    ("column", "values", "significant"),
    [
        ("Q-Value_Bias", [0.001, 0.1, 1], [True, False, False]),
        ("FDR", [0.001, 0.1, 0.19], [True, True, True]),
        ("FDR", [0.001, 0.1, "NA"], [True, True, True]),
        ("FDR", [0.001, 0.9, "NA"], [True, False, False]),
        ("pvalue", [0.001, 0.04, 0.9], [True, False, False]),
        ("reads", [3, 4, 5], [True, True, True]),
    ],
)
def test_only_significant_rows_are_loops(write, column, values, significant):
    rows = [f"chr1 0 5000 chr1 {number}0000 {number}5000 {value}" for number, value in enumerate(values, 1)]
    assert read_loops(write("x.bed", f"chr1 s1 e1 chr2 s2 e2 {column}", *rows)).significant.tolist() == significant


@pytest.mark.parametrize(
    "row", ["r1 chr1 100 chr1 9000 + -", "r1 chr1 100 + chr1 9000 - 350", "0 chr1 100 3 16 chr1 9000 25"]
)
def test_read_pairs_are_named_with_the_command_that_bins_them(write, row):
    with pytest.raises(InputError, match="read pairs.*cooler cload"):
        format_of(write("contacts.txt", row, row))


def test_no_field_of_an_interact_file_holds_a_space(tmp_path):
    link = {"chrom": "chr1", "start": 10, "end": 20, "gene": "A b", "tss": 90, "strand": "+", "score": 1.0}
    WRITERS[".interact"](tmp_path / "x.interact", [pd.DataFrame([link]).assign(effect="enhancer", sample="CD4 T")])
    fields = (tmp_path / "x.interact").read_text().splitlines()[1].split()
    assert (len(fields), fields[6]) == (18, "CD4_T")
