"""Times the single-cell-type methods, from files to files, each in a process of its own.

    python benchmarks/cells.py [STARE_ABCpp]

With the path of STARE's program (which needs bedtools on the PATH), gABC is timed against it on the same
simulated genome. The real studies are timed where ../shared/data is present. Unix only.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import cislink
from cislink.core.methods.cells import ivea

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
ELEMENTS, GENES, CHROMOSOMES, LENGTH, WINDOW = 150_000, 20_000, 23, 130_000_000, 5_000_000
READS = 5_000_000


def timed(label: str, *command: object) -> float:
    started = time.perf_counter()
    process = subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label} failed.")
    seconds, megabytes = (
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10),
    )
    print(f"{label:52}{seconds:7.1f} CPU s{time.perf_counter() - started:7.1f} s{megabytes:7.0f} MB", flush=True)
    return seconds


def apart(task: Callable[[Path], None], folder: Path) -> None:
    """In another process, since a child's peak memory counts what its parent held."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(task, folder).result()


def run(label: str, folder: Path, study: str) -> float:
    (folder / "study.toml").write_text(study)
    command = "-m", "cislink", "run", folder / "study.toml", "--out", folder / "results", "--no-cache"
    return timed(label, sys.executable, *command)


def placed(random: np.random.Generator, count: int, width: int) -> pd.DataFrame:
    slots = LENGTH // 1_000
    chrom, slot = np.divmod(np.sort(random.choice(CHROMOSOMES * slots, count, replace=False)), slots)
    start = 200_000 + slot * 1_000
    return pd.DataFrame({"chrom": [f"chr{number + 1}" for number in chrom], "start": start, "end": start + width})


def simulate(folder: Path) -> None:
    """Elements with activities, and genes with one to five transcripts, most of them at an element."""
    random = np.random.default_rng(0)
    elements = placed(random, ELEMENTS, 500).assign(activity=random.lognormal(1, 1, ELEMENTS).round(4))
    elements.rename(columns={"chrom": "#chr"}).to_csv(folder / "elements.bed", sep="\t", index=False)
    with (folder / "genes.gtf").open("w") as gtf:
        for number, (chrom, start, *_) in enumerate(elements.sample(GENES, random_state=0).itertuples(index=False)):
            sign, length = random.choice([1, -1]), random.integers(10_000, 100_000)
            shifts = [0, 0, *random.integers(0, 8_000, random.integers(0, 5))]
            for line, shift in enumerate(shifts):
                low, high = sorted([start + 250 + sign * shift, start + sign * length])
                fields = chrom, "sim", "transcript" if line else "gene", low, high, ".", "+" if sign > 0 else "-", "."
                print(*fields, f'gene_id "G{number}"; gene_name "G{number}";', sep="\t", file=gtf)
    peaks = elements.drop(columns="activity").assign(name=".", score=0, strand=".", signal=1, p=-1, q=-1, summit=250)
    peaks.to_csv(folder / "peaks.narrowPeak", sep="\t", header=False, index=False)
    reads = elements.sample(READS, replace=True, weights="activity", random_state=0).sort_index()
    start = reads["start"] + random.integers(-200, 600, READS)
    tags = reads[["chrom"]].assign(start=start, end=start + 50, name="N", score=1000, strand="+")
    tags.to_csv(folder / "reads.tagAlign", sep="\t", header=False, index=False)


def simulated_genome(folder: Path, stare: str | None) -> None:
    apart(simulate, folder)
    cell = "genes = 'genes.gtf'\nsimulated = true\n[[cells]]\nname = 'cell'\n"
    reads = "peaks = 'peaks.narrowPeak'\naccessibility = 'reads.tagAlign'"
    run(f"ABC from {READS:,} simulated reads", folder, f"methods = ['abc']\n{cell}{reads}")
    study = f"methods = ['gabc']\ngabc.window = {WINDOW}\n{cell}accessibility = 'elements.bed'"
    ours = run(f"gABC, {ELEMENTS:,} elements, {GENES:,} genes, simulated", folder, study)
    export = "-m", "cislink", "export", folder / "results", "--method", "gabc", "--out", folder / "links.tsv"
    ours += timed("  and its links as text", sys.executable, *export)
    if stare:
        files = "-b", folder / "elements.bed", "-n", 4, "-a", folder / "genes.gtf", "-o", folder / "stare"
        theirs = timed("STARE_ABCpp, the same files", stare, *files, "-w", 2 * WINDOW, "-t", 0.02)
        links = [len(pd.read_csv(path, sep="\t")) for path in (folder / "links.tsv", *folder.glob("stare*scored*"))]
        print(f"cislink is {theirs / ours:.1f} times as fast. Links: {links[0]:,} and {links[1]:,}.")


def inference_alone(folder: Path) -> None:
    infer, spent = ivea.infer, []

    def timed_inference(*arguments: object, **options: object) -> object:
        started = time.process_time()
        posterior = infer(*arguments, **options)
        spent.append(time.process_time() - started)
        return posterior

    with mock.patch.object(ivea, "infer", timed_inference):
        cislink.run(DATA / "ivea-chr22/study.toml", folder / "example", jobs=1, cache=False)
    print(f"{'IVEA, inference alone, chr22 example':52}{sum(spent):7.2f} CPU s", flush=True)


def real_studies(folder: Path) -> None:
    apart(inference_alone, folder)
    cell = f"""genes = '{DATA}/hg19/RefSeq.Fulco2019.bed'
        [[cells]]
        name = 'K562'
        peaks = '{DATA}/k562/DNase.narrowPeak.gz'
        expression = '{DATA}/k562/gene_expressions.txt'"""
    bursts = f"ivea.burst_sizes = '{DATA}/hg19/gene_burst_sizes.hg19.txt'\n"
    for method in "ivea", "abc", "abc-tss", "gabc", "learned":
        run(f"{method}, K562, whole genome", folder, f"methods = ['{method}']\n{bursts * (method == 'ivea')}{cell}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if DATA.is_dir():
            real_studies(Path(scratch))
        simulated_genome(Path(scratch), sys.argv[1] if len(sys.argv) > 1 else None)
