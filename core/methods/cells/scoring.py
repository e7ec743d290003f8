"""A model's tiles as a table of pairs: during a run, and later from the results folder alone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cislink.core.intervals import expand_ranges
from cislink.core.methods.base import Reason, Stored
from cislink.core.methods.cells.hic import Measured
from cislink.core.methods.cells.model import GENE_REASONS, SCORED, Chromosome, Model, tss_sites
from cislink.core.methods.cells.pairs import Tile
from cislink.core.settings import Settings

Columns = dict[str, np.ndarray]


def pair_columns(
    model: Model, chromosome: Chromosome, choose: Callable[[Tile, np.ndarray], np.ndarray] | None = None
) -> Columns:
    """The scored pairs, or those that `choose` picks among them, by gene and then by element."""
    elements, genes = (table.index.to_numpy(np.int32) for table in (chromosome.elements, chromosome.genes))
    parts = []
    for tile in model.tiles(chromosome):
        kept = tile.inside & ~np.isnan(tile.columns["score"])
        kept = choose(tile, kept) if choose else kept
        columns = {"element": elements[tile.elements], "gene_row": genes[tile.genes, None], **tile.columns}
        parts.append({name: np.broadcast_to(values, kept.shape)[kept] for name, values in columns.items()})
    return _stacked(parts)


def _stacked(parts: list[Columns]) -> Columns:
    parts = [part for part in parts if part]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} if parts else {}


def joined(parts: list[Columns]) -> pd.DataFrame:
    return pd.DataFrame(_stacked(parts), copy=False)


@dataclass(frozen=True)
class Recall:
    """A method's `rescore` and `passed_over`."""

    model: type[Model]
    options: type[Settings]

    def rescore(self, stored: Stored, gene_rows: np.ndarray) -> pd.DataFrame:
        model = self.model(stored.options)
        parts = [
            pair_columns(model, chromosome) for chromosome in stored_chromosomes(stored, gene_rows, model.has_own_sites)
        ]
        return joined(parts) if any(parts) else model.no_pairs()

    def passed_over(self, stored: Stored, element: int, gene_row: int) -> Reason:
        place, gene = stored.elements.iloc[element], stored.genes.iloc[gene_row]
        if place["chrom"] != gene["chrom"]:
            return Reason("other_chromosome", f"The element and {gene['gene']} are on different chromosomes.")
        rows = _of_genes(stored, "genes", np.array([gene_row]))
        code = rows["reason"][rows["sample"] == place["sample"]].item()
        if code != SCORED:
            return Reason(code, f"In {place['sample']}, {gene['gene']} {GENE_REASONS[code]}.")
        window = stored.options.window
        return Reason("beyond_window", f"The element is beyond the window of {window:,} bases about {gene['gene']}.")


def _of_genes(stored: Stored, name: str, gene_rows: np.ndarray) -> pd.DataFrame:
    table = stored.table(name)
    keys = table["gene_row"].to_numpy()
    return table.take(expand_ranges(np.searchsorted(keys, gene_rows), np.searchsorted(keys, gene_rows, "right"))[1])


def stored_chromosomes(stored: Stored, gene_rows: np.ndarray, has_own_sites: bool) -> list[Chromosome]:
    """Those genes, which are of one chromosome, in each cell type that scored them."""
    if not len(gene_rows):
        return []
    chrom = stored.genes["chrom"].iloc[gene_rows[0]]
    wanted = _of_genes(stored, "genes", gene_rows)
    wanted = wanted[wanted["pairs"].to_numpy() > 0].set_index("gene_row")
    wanted["tss"] = stored.genes["tss"].to_numpy()[wanted.index]
    on_chromosome = np.flatnonzero(stored.elements["chrom"] == chrom)
    found = []
    for sample in wanted["sample"].unique():
        genes = wanted[wanted["sample"] == sample]
        elements = stored.elements.iloc[on_chromosome[0] : on_chromosome[-1] + 1]
        if not (own := elements["sample"] == sample).all():
            elements = elements[own]
        sites = _of_genes(stored, "sites", genes.index.to_numpy()) if has_own_sites else tss_sites(genes)
        measured = None
        if place := stored.summary["maps"].get(sample, {}).get(chrom):
            anchors = sites["position"].to_numpy() // place["resolution"] + place["offset"]
            measured = Measured(stored.table("contacts", ("anchor", int(anchors.min()), int(anchors.max()))), **place)
        found.append(Chromosome(elements, genes, sites, measured))
    return found
