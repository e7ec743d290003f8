"""The panel's methods, readers and exports at one size, each beside a baseline from the same run.

    python benchmarks/scale.py demo|paper|tenfold FOLDER [--only run]

`tenfold` is the paper's size with 1,000 samples. The simulated inputs are kept in FOLDER for the next time.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import pandas as pd

import cislink
from cislink.core.io.readers.genes import read_genes
from cislink.core.io.readers.matrices import read_gene_matrix
from cislink.core.io.readers.peaks import read_peaks
from cislink.core.io.readers.regions import read_bed
from cislink.core.io.writers.link_files import WRITERS
from cislink.core.simulate.recipe import preset
from cislink.core.simulate.study_files import simulate
from cislink.core.workers import Workers

RECIPES = {"demo": preset("demo"), "paper": preset("paper"), "tenfold": replace(preset("paper"), samples=1_000)}


def simulated(size: str, inputs: Path) -> None:
    simulate(RECIPES[size], 1, inputs, Workers())


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def in_process(*arguments: object, cache: Path | None = None, python_path: Path | None = None) -> tuple[float, float]:
    """The seconds and peak GB of Python with these arguments."""
    began = time.perf_counter()
    folders = {"XDG_CACHE_HOME": cache, "PYTHONPATH": python_path}
    environment = os.environ | {name: str(folder) for name, folder in folders.items() if folder}
    child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    return time.perf_counter() - began, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def report(what: str, taken: float, baseline: float, name: str, memory: float | None = None) -> None:
    peak = "" if memory is None else f"{memory:.2f} GB"
    print(f"{what:42}{taken:8.2f} s{peak:>10}{taken / baseline:8.2f}x {name} ({baseline:.2f} s)", flush=True)


def pandas_reads(files: list[Path], header: int | None = None) -> float:
    return seconds(lambda: [len(pd.read_csv(file, sep="\t", header=header)) for file in files])


def study_of(inputs: Path, methods: list[str] | None, extra: str = "", merged: bool = False) -> Path:
    """The panel alone. None stands for the default methods, and `merged` leaves out the list of elements."""
    top, *tables = (inputs / "study.toml").read_text().split("\n[")
    top = re.sub("(?m)^(methods|elements) = .*" if merged else "(?m)^methods = .*", "", top)
    kept = [table for table in tables if table.startswith(("panel]", "domains]", "[contacts]]"))]
    chosen = "" if methods is None else f"methods = {methods}\n"
    toml = inputs / "timed.toml"
    toml.write_text(chosen + "\n[".join([top, *kept]) + extra)
    return toml


def runs(inputs: Path, results: Path, briefly: bool) -> None:
    """Each with an empty cache, unless it says. The default methods' results stay, for the dashboard's benchmark."""
    baseline = pandas_reads(sorted(inputs.glob("atac/*.gz"))), "pandas reading the peaks"

    def timed_run(what: str, toml: Path, cache: str | None = None) -> None:
        with tempfile.TemporaryDirectory(dir=inputs.parent) as empty:
            taken, memory = in_process("-m", "cislink", "run", toml, "--out", results, cache=Path(cache or empty))
        report(what, taken, *baseline, memory)

    with tempfile.TemporaryDirectory(dir=inputs.parent) as cache:
        timed_run("cislink run, capp", study_of(inputs, ["capp"]), cache)
        if not briefly:
            again = study_of(inputs, ["capp"], "\n[capp]\nmin_contact = 10\n")
            timed_run("  again with another min_contact", again, cache)
    if not briefly:
        call = f"import cislink; cislink.run({str(study_of(inputs, ['capp']))!r}, {str(results)!r}, cache=False)"
        taken, memory = in_process("-c", call)
        report("cislink.run, capp, with no cache", taken, *baseline, memory)
        timed_run("cislink run, capp on merged peaks", study_of(inputs, ["capp"], merged=True))
        for method in "calibrated", "learned", "abc":
            timed_run(f"cislink run, {method}", study_of(inputs, [method]))
    timed_run("cislink run, default methods", study_of(inputs, None))
    print(f"  its results: {sum(file.stat().st_size for file in results.iterdir()) / 1e9:.2f} GB")


def readers(inputs: Path) -> None:
    cases: dict[str, tuple[Callable[[Path], object], list[Path], int | None]] = {
        "peaks": (read_peaks, sorted(inputs.glob("atac/*.gz"))[:20], None),
        "elements": (read_bed, [inputs / "elements.bed.gz"], None),
        "expression": (read_gene_matrix, [inputs / "rna_counts.tsv.gz"], 0),
        "genes": (read_genes, [inputs / "genes.bed"], 0),
    }
    for name, (read, files, header) in cases.items():
        read(files[0])  # the first call loads libraries
        taken = sum(seconds(lambda: read(file)) for file in files)  # noqa: B023 - called at once
        report(f"reading {name}", taken, pandas_reads(files, header), "pandas")


def exports(results: Path, folder: Path) -> None:
    measured = {}
    for suffix, options in [*((suffix, []) for suffix in WRITERS), (".parquet", ["--all"])]:
        command = "-m", "cislink", "export", results, "--method", "capp", *options, "--out", folder / f"links{suffix}"
        measured[" ".join(["cislink export", *options, suffix])] = in_process(*command)
    # Only now, since a child's peak memory counts what its parent held.
    links = cislink.open(results).links("capp")
    baseline = seconds(lambda: links.to_csv(folder / "links.tsv", sep="\t")), "pandas writing the links"
    for what, (taken, memory) in measured.items():
        report(what, taken, *baseline, memory)
    report("study.links", seconds(lambda: cislink.open(results).links("capp")), *baseline)
    for file in folder.glob("links.*"):
        file.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("size", choices=RECIPES)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=["run"], help="just CAPP, and the default methods")
    options = parser.parse_args()
    inputs, results = options.folder / options.size, options.folder / f"{options.size}-results"
    if not (inputs / "study.toml").exists():
        with ProcessPoolExecutor(1) as apart:
            apart.submit(simulated, options.size, inputs).result()
    size = sum(file.stat().st_size for file in inputs.glob("atac/*.gz"))
    print(f"{options.size} (simulated): {RECIPES[options.size].samples:,} peak files, {size / 1e6:,.0f} MB")
    runs(inputs, results, briefly=bool(options.only))
    if not options.only:
        exports(results, options.folder)
        readers(inputs)
        start = [
            min(in_process(*command)[0] for _ in range(5)) for command in (["-m", "cislink", "--help"], ["-c", ""])
        ]
        report("cislink --help", *start, "starting Python")


if __name__ == "__main__":
    main()
