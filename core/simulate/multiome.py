"""A simulated multiome: cells drawn from a world's samples, in 10x's layout, and the matrices that they sum to."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core.intervals import COORDINATES
from cislink.core.io.writers.link_files import element_names
from cislink.core.io.writers.plain import write_tsv
from cislink.core.io.writers.tenx import write_10x
from cislink.core.simulate.world import World

_COMMON = 'name = "Simulated multiome"\nsimulated = true\ngenes = "genes.bed"\nmethods = ["capp"]\n'
_CELLS = '[single_cell]\nfiles = "multiome.h5"\nlabels = "cells.tsv"\n'
_BULK = """\
[panel]
accessibility = "atac.tsv"
accessibility_scale = "counts"
expression = "rna.tsv"
expression_scale = "counts"
"""


def _draw(rng: np.random.Generator, levels: np.ndarray, cells: int, depth: int) -> sparse.csr_array:
    """Cells by features: each read falls on a feature in proportion to its level, and in any cell."""
    features = np.repeat(np.arange(len(levels)), rng.poisson(levels / levels.sum() * depth * cells))
    reads = np.ones(len(features), np.int32), (rng.integers(cells, size=len(features)), features)
    return sparse.csr_array(reads, shape=(cells, len(levels)))


def write_multiome(world: World, cells: int, depth: int, folder: Path) -> tuple[Path, Path]:
    """`cells` for each sample, with about `depth` reads of each assay. Returns the cells' and the sums' study files."""
    genes, elements, rng = world.genome.genes, world.genome.elements[COORDINATES], world.rng("cells")
    samples = world.samples["sample"].str.replace("-", "_")
    described = samples.str.split("_", expand=True).set_axis(["cell_type", "donor"], axis=1)
    labels = described.loc[samples.index.repeat(cells)]
    labels.insert(0, "barcode", [f"CELL{number}-1" for number in range(len(labels))])
    names = pd.concat([genes["gene"], element_names(elements)])
    kinds = ["Gene Expression"] * len(genes) + ["Peaks"] * len(elements)
    counts, sums = world.counts(), np.empty((len(names), len(samples)), np.int64)

    def cells_of(sample: int) -> sparse.csr_array:
        assays = [_draw(rng, levels, cells, depth) for levels in (counts[:, sample], world.signal(sample))]
        drawn = sparse.hstack(assays, format="csr")
        sums[:, sample] = drawn.sum(axis=0)
        return drawn

    write_tsv(folder / "cells.tsv", labels)
    write_10x(folder / "multiome.h5", list(labels["barcode"]), list(names), kinds, map(cells_of, range(len(samples))))
    write_tsv(folder / "genes.bed", genes.assign(score=0)[[*COORDINATES, "gene", "score", "strand"]], header=False)
    table = pd.DataFrame(sums, pd.Index(names, name="name"), samples).reset_index()
    write_tsv(folder / "rna.tsv", table[: len(genes)])
    write_tsv(folder / "atac.tsv", table[len(genes) :])
    for name, text in ("cells", _CELLS), ("bulk", _BULK):
        (folder / f"{name}.toml").write_text(_COMMON + text, encoding="utf-8")
    return folder / "cells.toml", folder / "bulk.toml"
