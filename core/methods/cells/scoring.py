"""Scoring some genes again, from the results folder alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cislink.core.intervals import expand_ranges
from cislink.core.methods.base import Reason, Stored
from cislink.core.methods.cells import shared
from cislink.core.methods.cells.hic import Measured
from cislink.core.methods.cells.model import GENE_PLACES, GENE_REASONS, SCORED, Chromosome, Model, tss_sites


@dataclass(frozen=True)
class Recall:
    """A method's `rescore` and `passed_over`."""

    model_of: Callable[[Stored], Model]

    def rescore(self, stored: Stored, gene_rows: np.ndarray) -> pd.DataFrame:
        model, parts = self.model_of(stored), []
        genes = sample_genes(stored, gene_rows)
        position_of = {name: position for position, name in enumerate(stored.samples)}
        sharing = [name for name in stored.shared_samples if name in position_of]
        is_shared = genes["sample"].isin(sharing).to_numpy()
        for sample, chromosome in _chromosomes_alone(stored, genes[~is_shared], model.has_own_sites):
            pairs = model.score(chromosome, None).pairs
            parts.append(pairs | {"sample": np.full(len(pairs["sample"]), position_of[sample])})
        if stretch := _shared_stretch(stored, genes[is_shared], sharing):
            pairs = shared.in_single_precision(model.score(stretch.chromosome(), None).pairs)
            parts.append(pairs | {"sample": np.array([position_of[name] for name in sharing])[pairs["sample"]]})
        pairs = model.joined(parts)
        sample = pd.Categorical.from_codes(pairs["sample"], pd.Index(stored.samples, dtype="str"))
        return pd.DataFrame(pairs | {"sample": sample}, copy=False)

    def passed_over(self, stored: Stored, element: int, gene_row: int) -> Reason:
        place, gene = stored.elements.iloc[element], stored.genes.iloc[gene_row]
        if place["chrom"] != gene["chrom"]:
            return Reason("other_chromosome", f"The element and {gene['gene']} are on different chromosomes.")
        open_in = np.array(stored.samples)[stored.states(np.array([element]))[0]]
        if not len(open_in):
            where = stored.samples[0] if len(stored.samples) == 1 else "every sample"
            return Reason("closed", f"The element is closed in {where}.")
        genes = sample_genes(stored, np.array([gene_row]))
        code = genes["reason"][genes["sample"] == open_in[0]].item()
        if code != SCORED:
            return Reason(code, f"In {open_in[0]}, {gene['gene']} {GENE_REASONS[code]}.")
        window = stored.options.window
        return Reason("beyond_window", f"The element is beyond the window of {window:,} bases about {gene['gene']}.")


def _rows_of_genes(stored: Stored, name: str, gene_rows: np.ndarray) -> pd.DataFrame:
    table = stored.table(name, ("gene_row", int(gene_rows.min(initial=2**30)), int(gene_rows.max(initial=-1))))
    keys = table["gene_row"].to_numpy()
    _, rows = expand_ranges(np.searchsorted(keys, gene_rows), np.searchsorted(keys, gene_rows, "right"))
    return table.take(rows)


def sample_genes(stored: Stored, gene_rows: np.ndarray) -> pd.DataFrame:
    """A row for each of those genes and each sample, with all that the method knows of the gene there."""
    genes = _rows_of_genes(stored, "genes", gene_rows)
    return genes[genes["sample"].isin(stored.samples)]


def _chromosomes_alone(stored: Stored, genes: pd.DataFrame, has_own_sites: bool) -> Iterator[tuple[str, Chromosome]]:
    """The genes, which are of one chromosome, in each sample that scored them on elements of its own."""
    genes = genes[genes["pairs"] > 0].set_index("gene_row")
    if genes.empty:
        return
    genes = genes.assign(**{name: stored.genes[name].array.take(genes.index) for name in GENE_PLACES})
    chrom = genes["chrom"].iloc[0]
    on_chromosome = np.flatnonzero(stored.elements["chrom"] == chrom)
    elements = stored.elements.iloc[on_chromosome[0] : on_chromosome[-1] + 1]
    for sample, own_genes in genes.groupby("sample", observed=True):
        gene_rows = own_genes.index.to_numpy()
        sites = _rows_of_genes(stored, "sites", gene_rows) if has_own_sites else tss_sites(own_genes)
        measured = None
        if place := stored.summary["maps"].get(sample, {}).get(chrom):
            anchors = sites["position"].to_numpy() // place["resolution"] + place["offset"]
            measured = Measured(stored.table("contacts", ("anchor", int(anchors.min()), int(anchors.max()))), **place)
        yield sample, Chromosome(elements[elements["sample"] == sample], own_genes, sites, measured)


def _shared_stretch(stored: Stored, genes: pd.DataFrame, sharing: list[str]) -> shared.Stretch | None:
    """The genes that any of the sharing samples scored, in all of those samples."""
    gene_rows = genes["gene_row"][genes["pairs"] > 0].unique()
    if not len(gene_rows):
        return None
    places = stored.genes[GENE_PLACES].take(gene_rows)
    first, last = shared.element_span(stored.elements, places, stored.options.window)
    open_elements = stored.table("open_elements", ("element", first, last))
    if len(sharing) < len(stored.shared_samples):
        position = pd.Index(sharing).get_indexer(stored.shared_samples)[open_elements["sample"]]
        open_elements = open_elements.assign(sample=position)[position >= 0]
    elements = stored.elements.iloc[first : last + 1]
    return shared.Stretch(elements, places, open_elements, genes[genes["gene_row"].isin(gene_rows)])
