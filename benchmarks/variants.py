"""Times a large fine-mapping table against the links of a results folder, beside reading it with pandas alone.

Run it with `python benchmarks/variants.py RESULTS [VARIANTS]`.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from cislink.core.analysis.evidence.variant_lists import read_list
from cislink.core.analysis.evidence.variants import variant_table
from cislink.core.settings import VariantSource
from cislink.core.study.study import Study

Answer = TypeVar("Answer")
SET_SIZE, SET_WIDTH = 20, 100_000


def simulated_sets(study: Study, count: int) -> pd.DataFrame:
    """Credible sets that end at random elements."""
    rng, sets = np.random.default_rng(0), count // SET_SIZE
    elements = study.method().elements.sample(sets, replace=True, random_state=rng)
    positions = elements["end"].to_numpy().repeat(SET_SIZE) - rng.integers(SET_WIDTH, size=sets * SET_SIZE)
    columns = {
        "chrom": elements["chrom"].to_numpy().repeat(SET_SIZE),
        "pos": positions.clip(1),
        "region": np.char.add("region", np.arange(sets).astype(str)).repeat(SET_SIZE),
        "cs": 1,
        "pip": rng.dirichlet(np.full(SET_SIZE, 0.3), sets).ravel().round(6),
    }
    return pd.DataFrame(columns)


def timed(work: Callable[[], Answer]) -> tuple[Answer, float]:
    began = time.process_time()
    return work(), time.process_time() - began


def main() -> None:
    study, count = Study(Path(sys.argv[1])), int(sys.argv[2]) if len(sys.argv) > 2 else 500_000
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "sets.tsv"
        simulated_sets(study, count).to_csv(file, sep="\t", index=False)
        baseline = timed(lambda: pd.read_csv(file, sep="\t"))[1]
        variants, reading = timed(lambda: read_list(study, VariantSource(file=file)))
    print(f"{count:,} simulated variants: pandas reads them in {baseline:.2f} CPU s")
    print(f"placed and grouped into loci: {reading:.2f} s ({reading / baseline:.0f} times)")
    for table in "cell-types", "genes", "variants":
        rows, seconds = timed(partial(variant_table, study, variants, table, study.methods[0]))
        print(f"{table}, {len(rows):,} rows: {seconds:.2f} s ({seconds / baseline:.0f} times)")


if __name__ == "__main__":
    main()
