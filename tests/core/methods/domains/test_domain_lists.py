"""Lists of domains as their callers write them, and what merging may make of them."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cislink.core import intervals
from cislink.core.errors import InputError
from cislink.core.io.readers.domains import read_domains
from cislink.core.methods.domains.merging import merge_domains

MB = 1_000_000


def calls(*spans):
    return pd.DataFrame([("chr1", *span) for span in spans], columns=["chrom", "start", "end"])


def merged(*spans):
    return [(start, end) for _, start, end in merge_domains(calls(*spans)).itertuples(index=False)]


def read(tmp_path, rows):
    (tmp_path / "list.txt").write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return read_domains(tmp_path / "list.txt")


def test_a_list_without_overlaps_stays_as_given():
    assert merged((0, 100), (100, 300), (300, 350)) == [(0, 100), (100, 300), (300, 350)]
    assert merged((0, 101), (100, 301)) == [(0, 100), (100, 301)]


def test_nested_calls_merge_with_those_that_they_touch():
    assert merged((0, 100), (20, 50), (100, 300), (400, 500)) == [(0, 300), (400, 500)]


def test_a_tiling_with_subdomains_keeps_its_outer_domains():
    outer = [(number * MB, (number + 1) * MB) for number in range(30)]
    assert merged(*outer, (100, 5_000)) == outer


@given(st.lists(st.tuples(st.integers(0, 200), st.integers(1, 45)), min_size=1, max_size=60))
def test_no_merge_makes_a_giant_or_loses_a_base(drawn):
    spans = [(start * 100_000, (start + length) * 100_000) for start, length in drawn]
    domains = merged(*spans)
    assert all(end <= start for (_, end), (start, _) in zip(domains, domains[1:], strict=False))
    assert intervals.merge(calls(*domains)).equals(intervals.merge(calls(*spans)))
    for start, end in domains:
        assert end - start <= 3 * MB or any(first <= start and end <= last for first, last in spans)


def test_topdoms_gaps_and_boundaries_are_no_domains(tmp_path):
    header = ["chr", "from.id", "from.coord", "to.id", "to.coord", "tag", "size"]
    table = [header, ["chr3", 1, 0, 2, 80_000, "gap", 80_000], ["chr3", 3, 80_000, 9, 360_000, "domain", 280_000]]
    bed = [["chr3", 0, 80_000, "boundary"], ["chr3", 80_000, 360_000, "domain"]]
    for rows in table, bed:
        assert read(tmp_path, rows).query("is_domain").values.tolist() == [["chr3", 80_000, 360_000, True]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["chr1", start, start + 25_000, 0.3] for start in range(0, MB, 25_000)], "25,000 bp wide"),
        ([["chrom", "start", "end", "E1"], ["chr1", 0, MB, -0.4]], "a score for each bin"),
        ([["chr1", 10_000, 15_000, "chr1", 90_000, 95_000]], "loops and not domains"),
    ],
)
def test_bins_and_loops_are_no_domains(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, rows)
