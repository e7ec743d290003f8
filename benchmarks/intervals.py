"""Times interval arithmetic against pyranges and its bare kernel, ncls, on simulated intervals at the paper's size.

Run it with `python benchmarks/intervals.py`.
"""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyranges
from ncls import NCLS64

from cislink.core import intervals

CHROMOSOMES, LENGTH = [f"chr{number}" for number in range(1, 24)], 130_000_000


def simulated(seed: int, count: int, longest: int) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    chrom = pd.Categorical.from_codes(random.integers(len(CHROMOSOMES), size=count), CHROMOSOMES)
    start = random.integers(LENGTH, size=count)
    table = pd.DataFrame({"chrom": chrom, "start": start, "end": start + random.integers(150, longest, count)})
    return intervals.sort(table)


def as_pyranges(table: pd.DataFrame) -> pyranges.PyRanges:
    return pyranges.PyRanges(table.set_axis(["Chromosome", "Start", "End"], axis=1))


def bounds(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    starts, ends = (intervals.on_one_axis(table, column, CHROMOSOMES) for column in ("start", "end"))
    return starts, ends, np.arange(len(table))


def compare(task: str, **ways: Callable[[], int]) -> None:
    """Each way returns its number of rows, and is timed at the best of three."""
    seconds, answers = {}, set()
    for name, way in ways.items():
        times = []
        for _ in range(3):
            began = time.process_time()
            answers.add(way())
            times.append(time.process_time() - began)
        seconds[name] = min(times)
    assert len(answers) == 1, answers
    ours = seconds.pop("cislink")
    ratios = ", ".join(f"{name} takes {taken / ours:.1f} times as long" for name, taken in seconds.items())
    print(f"{task}: {ours:.3f} CPU s; {ratios}")


def compare_joins(task: str, left: pd.DataFrame, right: pd.DataFrame) -> None:
    left_ranges, right_ranges = as_pyranges(left), as_pyranges(right)
    compare(
        task,
        cislink=lambda: len(intervals.overlaps(left, right)[0]),
        pyranges=lambda: len(left_ranges.join(right_ranges)),
        ncls=lambda: len(NCLS64(*bounds(right)).all_overlaps_both(*bounds(left))[0]),
    )


def main() -> None:
    raw, peaks = simulated(1, 1_600_000, 1_000), simulated(2, 200_000, 2_000)
    elements, raw_ranges = intervals.merge(raw), as_pyranges(raw)
    compare("Merging 1.6 million", cislink=lambda: len(intervals.merge(raw)), pyranges=lambda: len(raw_ranges.merge()))
    compare_joins("200,000 peaks on 1.2 million elements", peaks, elements)
    compare_joins("The same peaks, unsorted", peaks.sample(frac=1, random_state=0), elements)
    compare_joins("The elements on 200,000 nested peaks", elements, peaks)
    compare_joins("The elements on 20,000 nested genes", elements, simulated(3, 20_000, 200_000))
    index, tree = intervals.IntervalIndex(elements), NCLS64(*bounds(elements))
    compare(
        "One more sample on indexed elements",
        cislink=lambda: len(index.overlaps(peaks)[0]),
        ncls=lambda: len(tree.all_overlaps_both(*bounds(peaks))[0]),
    )


if __name__ == "__main__":
    main()
