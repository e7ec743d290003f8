"""A simulated world written as a lab would have it: ordinary input files, and their study file."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.errors import InputError
from cislink.core.intervals import COORDINATES
from cislink.core.io.writers.plain import write_cool, write_tsv
from cislink.core.simulate.contacts import pixels
from cislink.core.simulate.recipe import Recipe
from cislink.core.simulate.stand_ins import write_stand_ins
from cislink.core.simulate.world import World
from cislink.core.workers import Workers

# The planted silencers are what CAPP is for, so the demo opens on it.
_DEMO_METHODS = 'methods = ["capp", "calibrated", "nearest", "learned", "ivea", "abc", "abc-tss", "gabc"]\n'
_STUDY = """\
# Simulated data, made by `cislink simulate` with seed {seed}. truth.tsv lists the planted links.
name = "{name}"
genome = "simulated"
simulated = true
genes = "genes.bed"
elements = "elements.bed.gz"
samples = "samples.tsv"
{methods}
[panel]
peaks = "atac/{{sample}}.narrowPeak.gz"
expression = "rna_counts.tsv.gz"
expression_scale = "counts"

[domains]
files = ["domains.bed"]

[evidence]
truth = "truth.tsv"
{stand_ins}
[[contacts]]
name = "simulated"
file = "contacts.cool"
"""


def _write_peaks(world: World, folder: Path, sample: int) -> None:
    signal = world.signal(sample)
    peaks = world.genome.elements.loc[signal > 0, COORDINATES]
    signal, name = signal[signal > 0], world.samples["sample"][sample]
    columns = {
        "name": f"simulated_{name}_peak_" + pd.Series(np.arange(len(peaks)), index=peaks.index).astype("str"),
        "score": np.minimum(signal * 10, 1000).astype(int),
        "strand": ".",
        "signal": signal.round(5),
        "p": -1,
        "q": -1,
        "summit": (peaks["end"] - peaks["start"]) // 2,
    }
    write_tsv(folder / "atac" / f"{name}.narrowPeak.gz", peaks.assign(**columns), header=False)


def _write_files(world: World, folder: Path, workers: Workers) -> None:
    genome, recipe = world.genome, world.recipe
    genes = genome.genes.assign(score=0)[[*COORDINATES, "gene", "score", "strand", "gene_id"]]
    write_tsv(folder / "genes.bed", genes.rename(columns={"chrom": "#chrom"}))
    write_tsv(folder / "elements.bed.gz", genome.elements[COORDINATES], header=False)
    write_tsv(folder / "domains.bed", genome.domains[COORDINATES], header=False)
    write_tsv(folder / "samples.tsv", world.samples)
    write_tsv(folder / "truth.tsv", world.truth())
    if world.responses.any():
        write_tsv(folder / "truth_treatment.tsv", world.true_changes())
    counts = pd.DataFrame(world.counts(), genes["gene"], world.samples["sample"])
    write_tsv(folder / "rna_counts.tsv.gz", counts.reset_index())
    workers.map("Simulating peaks", partial(_write_peaks, world, folder), range(recipe.samples))
    workers.progress("Simulating Hi-C", 0, 1)
    write_map = partial(write_cool, folder / "contacts.cool", genome.lengths, recipe.resolution, pixels(world))
    with workers.meanwhile(write_map):
        stand_ins = write_stand_ins(world, counts, folder) if recipe.stand_ins else ""
    workers.progress("Simulating Hi-C", 1, 1)
    methods = _DEMO_METHODS if recipe.stand_ins else ""
    text = _STUDY.format(seed=world.seed, methods=methods, name=recipe.name, stand_ins=stand_ins)
    (folder / "study.toml").write_text(text, encoding="utf-8")


def simulate(recipe: Recipe, seed: int, out: Path, workers: Workers) -> Path:
    """Fills the new or empty folder `out`, and returns its study file."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: exists and is not empty, so it is left alone. Choose another --out.")
    try:
        _write_files(World(recipe, seed), out, workers)
    except BaseException:
        shutil.rmtree(out, ignore_errors=True)
        raise
    return out / "study.toml"
