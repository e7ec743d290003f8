"""The scan for all of JASPAR's vertebrate motifs, beside MOODS, on the same sequence with the same thresholds.

    python benchmarks/motifs.py [--fasta FILE] [--megabases 12] [--moods PYTHON]

`--moods` names a Python that has MOODS (`pip install MOODS-python`, which needs a compiler). Both sides are timed
from the matrices to the result, on sequences of 600 bases. MOODS has one thread, and cislink uses the cores.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.analysis.factors.matching import regions_with_matches
from cislink.core.analysis.factors.scanner import Scanner, least_score, log_odds
from cislink.core.io.readers.motifs import Motif, jaspar_motifs
from cislink.core.step_cache import StepCache
from cislink.core.workers import Workers

_WIDTH = 600
_MOODS = """
import json, sys, time
import MOODS.scan
matrices, thresholds, bases = json.load(sys.stdin)
wall, cpu, matches = time.perf_counter(), time.process_time(), 0
scanner = MOODS.scan.Scanner(7)
scanner.set_motifs(matrices, [0.25] * 4, thresholds)
for start in range(0, len(bases), 601_000):
    matches += sum(map(len, scanner.scan(bases[start : start + 601_000])))
print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu, matches]))
"""


def sequences_from(fasta: Path | None, megabases: float) -> list[bytes]:
    """The file's bases, repeated as often as needed; without a file, random ones."""
    size = int(megabases * 1e6) // _WIDTH * _WIDTH
    if fasta:
        lines = [line for line in fasta.read_bytes().upper().splitlines() if not line.startswith(b">")]
        letters = np.resize(np.frombuffer(b"".join(lines), np.uint8), size)
    else:
        letters = np.random.default_rng(0).choice(np.frombuffer(b"ACGT", np.uint8), size)
    return [row.tobytes() for row in letters.reshape(-1, _WIDTH)]


def time_cislink(sequences: list[bytes], motifs: list[Motif], workers: Workers) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    regions_with_matches(pd.DataFrame(), sequences, motifs, np.eye(len(motifs), dtype=bool), None, workers)
    return time.perf_counter() - wall, time.process_time() - cpu


def time_moods(python: str, sequences: list[bytes], motifs: list[Motif]) -> tuple[float, float, int]:
    weights = [log_odds(motif) for motif in motifs]
    matrices = [strand.T.tolist() for matrix in weights for strand in (matrix, matrix[::-1, ::-1])]
    thresholds = np.repeat([least_score(matrix) for matrix in weights], 2).tolist()
    given = json.dumps([matrices, thresholds, b"N".join(sequences).decode()])
    answer = subprocess.run([python, "-c", _MOODS], input=given, text=True, capture_output=True, check=True)
    wall, cpu, matches = json.loads(answer.stdout)
    return wall, cpu, matches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fasta", type=Path)
    parser.add_argument("--megabases", type=float, default=12)
    parser.add_argument("--moods", default=sys.executable)
    options = parser.parse_args()
    motifs, sequences = jaspar_motifs(), sequences_from(options.fasta, options.megabases)
    with tempfile.TemporaryDirectory() as folder:
        workers = Workers(cache=StepCache(Path(folder)))
        wall, cpu = time_cislink(sequences, motifs, workers)
        again, _ = time_cislink(sequences, motifs, workers)
    print(f"{len(motifs):,} motifs, {options.megabases:g} Mb, {workers.jobs} cores")
    print(f"cislink  {wall:.1f} s wall, {cpu:.1f} s CPU; {again:.1f} s from the cache")
    if subprocess.run([options.moods, "-c", "import MOODS"], capture_output=True, check=False).returncode:
        print("MOODS is not installed there, so it is not timed.")
        return
    moods_wall, moods_cpu, moods_matches = time_moods(options.moods, sequences, motifs)
    print(f"MOODS    {moods_wall:.1f} s wall, {moods_cpu:.1f} s CPU")
    print(f"cislink is {moods_wall / wall:.1f} times as fast in wall time, and {moods_cpu / cpu:.1f} times in CPU time")
    scanner = Scanner(motifs)
    batches = (b"N".join(sequences[first : first + 1_000]) for first in range(0, len(sequences), 1_000))
    print(f"Matches: {sum(len(scanner.scan(bases).start) for bases in batches):,} and MOODS's {moods_matches:,}")


if __name__ == "__main__":
    main()
