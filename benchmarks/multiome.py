"""Runs CAPP on a simulated multiome of 50,000 cells and on its pseudobulk matrices, and compares the two.

    python benchmarks/multiome.py

Each run is a process of its own. It exits 1 if the links differ or the cells need 4 GB.
"""

import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import cislink
from cislink.core.simulate.multiome import write_multiome
from cislink.core.simulate.recipe import preset
from cislink.core.simulate.world import World

SAMPLES, CELLS_A_SAMPLE, READS_A_CELL = 40, 1_250, 4_000
MOST_GB = 4


def measure(toml: Path) -> float:
    """Runs a study into a folder of its name, and returns its peak memory in GB."""
    command = [sys.executable, "-m", "cislink", "run", str(toml), "--out", str(toml.with_suffix("")), "--no-cache"]
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    if status:
        sys.exit(f"{toml.name} failed")
    gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    print(f"== {toml.stem}: {usage.ru_utime + usage.ru_stime:.1f} CPU s, {gigabytes:.2f} GB", flush=True)
    return gigabytes


def main() -> None:
    recipe = replace(preset("paper"), samples=SAMPLES, lineages=8, genes=30_000, elements=150_000, silent_share=0)
    with tempfile.TemporaryDirectory() as folder:
        studies = write_multiome(World(recipe, 0), CELLS_A_SAMPLE, READS_A_CELL, Path(folder))
        gigabytes, _ = map(measure, studies)
        from_cells, from_sums = (cislink.open(toml.with_suffix("")).links() for toml in studies)
    same = from_cells.equals(from_sums)
    print(f"{len(from_cells):,} links from cells, {len(from_sums):,} from their sums; identical: {same}")
    sys.exit(not (same and len(from_cells) and gigabytes < MOST_GB))


if __name__ == "__main__":
    main()
