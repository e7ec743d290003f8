"""Times reading a simulated bigWig of 4 million values, against pybigtools.

Run it with `python benchmarks/bigwig.py`.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pybigtools

from cislink.core.io.readers import bigwig
from cislink.core.io.writers.track_files import write_bigwig

LENGTH, STEP, BIN = 100_000_000, 25, 50


def compare(task: str, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    seconds = []
    for way in ours, theirs:
        began = time.process_time()
        way()
        seconds.append(time.process_time() - began)
    print(f"{task}: {seconds[0]:.2f} CPU s; pybigtools takes {seconds[1] / seconds[0]:.1f} times as long")


def main(folder: Path) -> None:
    random, path, bed = np.random.default_rng(0), folder / "track.bw", folder / "elements.bed"
    starts = np.arange(0, LENGTH, STEP)
    runs = pd.DataFrame({"chrom": "chr1", "start": starts, "end": starts + STEP})
    write_bigwig(path, {"chr1": LENGTH}, runs.assign(value=random.poisson(3, len(runs))))
    starts = np.sort(random.integers(LENGTH - 500, size=6_000))
    elements = pd.DataFrame({"chrom": "chr1", "start": starts, "end": starts + 500})
    elements.to_csv(bed, sep="\t", header=False, index=False)
    track = pybigtools.open(str(path))
    compare(
        "Sums of 6,000 elements",
        lambda: bigwig.summarise(path, elements, "sum"),
        lambda: list(track.average_over_bed(str(bed), stats=["sum", "bases"])),
    )
    compare(
        "Means of 2 million bins",
        lambda: bigwig.binned_means(path, BIN),
        lambda: track.values("chr1", 0, LENGTH, bins=LENGTH // BIN, exact=True, uncovered=0, fillna=0),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
