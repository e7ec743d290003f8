"""Times panning a locus with eight simulated coverage tracks, beside pybigtools reading the same windows.

Run it with `python benchmarks/coverage.py FOLDER`. The study is made once, in that folder. Its elements are as
dense as the paper's, and its tracks change in every bin, which is the most that a results folder keeps.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pybigtools
from plotly.io.json import to_json_plotly

import cislink
from cislink.components import shell
from cislink.components.library import Library
from cislink.components.pages.locus.page import PAGE
from cislink.components.stack_key import names_text
from cislink.components.view import target
from cislink.core.io.readers.coverage import BIN
from cislink.core.io.writers.track_files import write_bigwig
from cislink.core.simulate.recipe import preset
from cislink.core.simulate.study_files import simulate
from cislink.core.workers import Workers

TRACKS, MEGABASES, PANS = 8, 30, 20
SPANS = [1_000, 10_000, 100_000, 1_000_000, 10_000_000]
SIZE = {"chromosome_megabases": [MEGABASES, 5], "samples": 16, "lineages": 4, "genes": 700, "elements": 14_000}


def simulated_study(folder: Path) -> Path:
    toml = simulate(replace(preset("demo"), stand_ins=False, **SIZE), 0, folder, Workers())
    rng, starts = np.random.default_rng(0), np.arange(0, MEGABASES * 10**6, BIN)
    text = 'methods = ["learned"]\n' + toml.read_text(encoding="utf-8")
    for number, sample in enumerate(pd.read_csv(folder / "samples.tsv", sep="\t")["sample"][:TRACKS]):
        bins = pd.DataFrame({"chrom": "chr1", "start": starts, "end": starts + BIN})
        lengths = {"chr1": MEGABASES * 10**6}
        write_bigwig(folder / f"{number}.bw", lengths, bins.assign(value=rng.lognormal(0, 1, len(bins))))
        text += f'\n[[tracks]]\nname = "Accessibility"\nfile = "{number}.bw"\nsample = "{sample}"\n'
    toml.write_text(text, encoding="utf-8")
    return toml


def milliseconds(work: Callable[..., object], *arguments: object) -> tuple[float, float]:
    """CPU time and wall time."""
    cpu, wall = time.process_time(), time.perf_counter()
    work(*arguments)
    return 1e3 * (time.process_time() - cpu), 1e3 * (time.perf_counter() - wall)


def main(folder: Path) -> None:
    results = folder / "results"
    study = cislink.open(results) if results.exists() else cislink.run(simulated_study(folder / "inputs"), results)
    library, stack = Library([study], read_only=True), names_text(study.samples["sample"][:TRACKS])
    figure = next(section for section in PAGE.sections if section.name == "tracks")
    others = [section for section in PAGE.sections if "at" in section.uses and section is not figure]

    def answer(sections: list, start: int, end: int) -> None:
        for section in sections:
            to_json_plotly(shell.draw(section, library, target(q="chr1:1M-2M", at=f"chr1:{start}-{end}", stack=stack)))

    def read_bigwigs(start: int, end: int) -> None:
        for path in sorted(folder.glob("inputs/*.bw")):
            pybigtools.open(str(path)).values("chr1", start, end, bins=1_000, summary="max", exact=True, fillna=0)

    answer([figure, *others], 0, 10**6)
    print("95th percentile, ms\nwindow\tfigure CPU\tfigure wall\ttable CPU\tpybigtools CPU\tfigure ÷ pybigtools")
    for span in SPANS:
        windows = [(start, start + span) for start in np.linspace(10**6, MEGABASES * 10**6 - span, PANS, dtype=int)]
        times = [
            [*milliseconds(answer, [figure], *ends), milliseconds(answer, others, *ends)[0]]
            + [milliseconds(read_bigwigs, *ends)[0]]
            for ends in windows
        ]
        cpu, wall, table, baseline = np.percentile(times, 95, axis=0)
        print(f"{span:,}\t{cpu:.0f}\t{wall:.0f}\t{table:.0f}\t{baseline:.0f}\t{cpu / baseline:.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
