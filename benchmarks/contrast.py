"""Times a contrast of about 100,000 elements, against R's edgeR and limma where Rscript has them.

    OPENBLAS_NUM_THREADS=1 python benchmarks/contrast.py [RESULTS]

The study is ../shared/data/erythroid, late against early: 109,945 elements in eight samples. RESULTS is its results
folder, if there is one already. Both sides start from counts in memory, and end with each row's t, p and q: filter,
TMM, log counts per million, linear model and moderation with a trend. Times are the median wall seconds of five runs,
on one core, without either language's start.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import cislink
from cislink.core.analysis.contrast.moderated import moderated_test
from cislink.core.analysis.contrast.normalise import normalise

STUDY = Path(__file__).resolve().parents[2] / "shared" / "data" / "erythroid"
RUNS = 5
IS_LATE = np.arange(8) >= 4
IN_R = """
suppressMessages(library(edgeR))
arguments <- commandArgs(TRUE)
counts <- as.matrix(read.delim(arguments[1])[, -(1:3)])
model <- cbind(1, 1:8 > 4)
contrast <- function() {
    kept <- counts[rowSums(cpm(counts) >= 1) >= 4, ]
    logs <- cpm(calcNormFactors(DGEList(kept)), log = TRUE, prior.count = 2)
    topTable(eBayes(lmFit(logs, model), trend = TRUE), 2, Inf, sort.by = "none")
}
writeLines(format(contrast()$t, digits = 15), arguments[2])
cat(median(replicate(as.integer(arguments[3]), system.time(contrast())[["elapsed"]])))
"""


def seconds(work: Callable[[], object]) -> float:
    taken = []
    for _ in range(RUNS):
        start = time.perf_counter()
        work()
        taken.append(time.perf_counter() - start)
    return statistics.median(taken)


def in_r(scratch: Path) -> tuple[float, np.ndarray] | None:
    """Its seconds, and its t."""
    if not shutil.which("Rscript"):
        return None
    script, t_file = scratch / "contrast.R", scratch / "t.txt"
    script.write_text(IN_R)
    command = ["Rscript", script, STUDY / "atac_counts.tsv.gz", t_file, RUNS]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    return None if done.returncode else (float(done.stdout), np.loadtxt(t_file))


def main(scratch: Path) -> None:
    counts = pd.read_csv(STUDY / "atac_counts.tsv.gz", sep="\t").iloc[:, 3:].to_numpy(np.float32)

    def statistics_alone() -> pd.DataFrame:
        return moderated_test(normalise(counts, "counts", 4).logs, np.c_[np.ones(8), IS_LATE])[0]

    results = sys.argv[1] if sys.argv[1:] else cislink.run(STUDY / "study.toml", scratch / "results").folder
    ours = seconds(statistics_alone)
    whole = seconds(lambda: cislink.open(results).contrast("late", "early"))
    print(f"{len(counts):,} elements, four samples against four")
    print(f"cislink, from counts in memory: {ours:.3f} s")
    print(f"cislink, from the results folder, with the genes and the links too: {whole:.3f} s")
    if (peer := in_r(scratch)) is None:
        print("Rscript with edgeR and limma is not here, so there is no ratio.")
        return
    theirs, t = peer
    print(f"edgeR and limma, from counts in memory: {theirs:.3f} s; ratio {theirs / ours:.1f}")
    print(f"The largest difference in t is {np.abs(statistics_alone()['t'] - t).max():.1e}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
