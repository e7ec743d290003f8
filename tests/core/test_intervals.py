"""Interval arithmetic against pyranges, on nested, repeated and unsorted intervals."""

import numpy as np
import pandas as pd
import pytest

from cislink.core import intervals


def scattered(seed, count, longest):
    random = np.random.default_rng(seed)
    start = random.integers(20_000, size=count)
    chrom = random.choice(["chr1", "chr2", f"only{seed}"], count)
    return pd.DataFrame({"chrom": chrom, "start": start, "end": start + random.integers(1, longest, count)})


def as_pyranges(table):
    pyranges = pytest.importorskip("pyranges", reason="pyranges has no wheel for this Python or system")
    return pyranges.PyRanges(table.set_axis(["Chromosome", "Start", "End"], axis=1).assign(row=table.index))


@pytest.mark.filterwarnings("ignore:The 'lsuffix'")
@pytest.mark.parametrize("nested", ["both", "left", "right"])
def test_overlaps_equal_a_pyranges_join_in_order_of_query_and_start(nested):
    left, right = scattered(1, 500, 900), scattered(2, 700, 40)
    if nested == "right":
        left = intervals.merge(scattered(1, 500, 60)).sample(frac=1, random_state=0, ignore_index=True)
    if nested == "left":
        right = intervals.merge(right).sample(frac=1, random_state=0, ignore_index=True)
    joined = as_pyranges(left).join(as_pyranges(right)).df.sort_values(["row", "Start_b", "row_b"])
    assert np.array_equal(intervals.overlaps(left, right), joined[["row", "row_b"]].to_numpy().T)


def test_merging_equals_pyranges():
    table = scattered(3, 2_000, 40)
    assert intervals.merge(table).to_numpy().tolist() == as_pyranges(table).merge().df.to_numpy().tolist()


def test_one_interval_around_all_the_others_adds_one_overlap_a_query():
    start = np.arange(200_000) * 10
    points = pd.DataFrame({"chrom": "chr1", "start": start, "end": start + 5})
    with_cover = pd.concat([points, pd.DataFrame({"chrom": ["chr1"], "start": 0, "end": 2_000_000})])
    assert (np.bincount(intervals.overlaps(points, with_cover)[0]) == 2).all()


def test_the_most_overlapped_is_the_narrower_and_then_the_earlier_of_a_tie():
    def on_chr1(*bounds):
        return pd.DataFrame(bounds, columns=["start", "end"]).assign(chrom="chr1")

    elements = on_chr1((0, 1000), (100, 200), (200, 300))
    regions = on_chr1((50, 150), (120, 130), (2000, 2100), (210, 220))
    assert intervals.most_overlapped(regions, elements).tolist() == [0, 1, -1, 2]
    assert intervals.most_overlapped(on_chr1((190, 210), (190, 211)), elements[1:]).tolist() == [0, 1]
