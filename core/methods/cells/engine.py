"""Runs a model over every cell type and chromosome, and keeps what is needed to score any gene again."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cislink.core import intervals, limits
from cislink.core.errors import InputError, listed
from cislink.core.inputs.cells import Cell, load_cell
from cislink.core.inputs.contacts import ContactMap
from cislink.core.methods.base import Cutoff, Prediction
from cislink.core.methods.cells.hic import Measured, measure
from cislink.core.methods.cells.model import GENE_REASONS, SCORED, CellTables, Chromosome, Model
from cislink.core.methods.cells.pairs import Tile, midpoints, reach_of
from cislink.core.methods.cells.scoring import joined, pair_columns
from cislink.core.methods.context import Context
from cislink.core.settings import CellSettings, StudySettings


def lacks_cells(settings: StudySettings) -> str | None:
    return None if settings.cells else "a cell type under [[cells]]"


def read_cell(context: Context, settings: CellSettings) -> Cell:
    def read() -> Cell:
        given, blocklist = context.given_elements, context.blocklist
        return load_cell(settings, context.genes, given, blocklist, context.workers, context.ledger)

    return context.shared(("cell", settings.name), read)


def map_of(context: Context, cell: CellSettings) -> ContactMap | None:
    if cell.contacts is None:
        return None
    source = next(source for source in context.maps if source.name == cell.contacts)
    if source.resolution is None:
        raise InputError(
            f"Cell {cell.name}: the contacts '{source.name}' are a list of loops, which has no value for most "
            "pairs. Give a matrix, or leave 'contacts' out to use the distance."
        )
    return source


def measured_elements(
    elements: pd.DataFrame, column: str, what: str, files: Iterable[object], context: Context
) -> pd.DataFrame:
    """The elements that have a value in `column`."""
    missing = elements[column].isna()
    on_counted_chromosome = ~missing.groupby(elements["chrom"], observed=True).transform("all")
    if missing.all() or missing[on_counted_chromosome].mean() > 0.5:
        raise InputError(
            f"{listed(files)}: {missing.sum():,} of the {len(elements):,} elements have no count. "
            "A table needs one row for each element, with the same start and end."
        )
    context.ledger.count(what, len(elements), {"has no count in one of the files": missing.sum()})
    return elements[~missing].reset_index(drop=True)


@dataclass(frozen=True)
class _Job:
    sample: str
    chrom: str
    chromosome: Chromosome
    source: ContactMap | None
    offset: int


@dataclass(frozen=True)
class _Done:
    pairs: dict[str, np.ndarray]
    elements: pd.DataFrame  # the fit's columns
    genes: pd.DataFrame  # the fit's columns, and `pairs`
    trace: pd.DataFrame | None
    measured: Measured | None


def _score_chromosome(model: Model, kept: Cutoff, job: _Job) -> _Done:
    chromosome = job.chromosome
    if job.source:
        assert job.source.resolution
        spread = chromosome.sites.groupby("gene_row")["position"].agg(["min", "max"])
        longest = (chromosome.elements["end"] - chromosome.elements["start"]).max()
        reach = int(model.reach + (spread["max"] - spread["min"]).max() + longest)
        prepared = model.prepare(job.source, job.chrom, reach)
        positions, middles = chromosome.sites["position"].to_numpy(), midpoints(chromosome.elements)
        measured = measure(prepared, job.source.resolution, positions, middles, reach, job.offset)
        chromosome = replace(chromosome, measured=measured)
    fit = model.fit(chromosome)
    chromosome = replace(
        chromosome, elements=chromosome.elements.assign(**fit.elements), genes=chromosome.genes.assign(**fit.genes)
    )
    counts = np.zeros(len(chromosome.genes), np.int64)

    def within_slider(tile: Tile, scored: np.ndarray) -> np.ndarray:
        counts[tile.genes] = np.count_nonzero(scored, axis=1)
        values = tile.columns[kept.column]
        return scored & (values <= kept.steps[-1] if kept.keep == "at_most" else values >= kept.steps[0])

    pairs = pair_columns(model, chromosome, within_slider)
    genes = chromosome.genes[list(fit.genes)].assign(pairs=counts)
    return _Done(pairs, chromosome.elements[list(fit.elements)], genes, fit.trace, chromosome.measured)


def _jobs(context: Context, model: Model, cell: CellTables, elements: pd.DataFrame, sites: pd.DataFrame) -> list[_Job]:
    study_genes = context.genes.table[["chrom", "tss"]].join(cell.genes)
    of_chromosome = dict(intervals.by_chromosome(elements))
    jobs, pairs = [], 0
    for chrom, genes in intervals.by_chromosome(study_genes[study_genes["reason"] == SCORED]):
        if chrom in of_chromosome:
            chromosome = Chromosome(of_chromosome[chrom], genes, sites[sites["gene_row"].isin(genes.index)], None)
            source = cell.contacts if cell.contacts and cell.contacts.covers(chrom) else None
            jobs.append(_Job(cell.sample, chrom, chromosome, source, 0))
            tss = genes["tss"].to_numpy()
            first, stop = reach_of(chromosome.elements, tss - model.options.window, tss + model.options.window)
            pairs += int((stop - first).sum())
    if pairs > limits.PAIRS:
        raise InputError(
            f"Cell {cell.sample} has {pairs:,} pairs, and the limit is {limits.PAIRS:,}. "
            "Use a narrower window or fewer elements."
        )
    if cell.contacts and (unmapped := [job.chrom for job in jobs if not job.source]):
        context.ledger.notice(
            f"{cell.sample}: contact on {listed(unmapped)} comes from distance alone, "
            f"since the map {cell.contacts.name} does not cover it."
        )
    return jobs


def predict(context: Context, title: str, model: Model, cells: list[CellTables], rule: Cutoff) -> Prediction:
    """Besides the pairs: the table "genes" (a row for each gene and cell type) and what `scoring` reads."""
    samples = pd.CategoricalDtype(pd.Index([cell.sample for cell in cells], dtype="str"))
    elements = intervals.sort(pd.concat([cell.elements.assign(sample=cell.sample) for cell in cells]))
    elements["sample"] = elements["sample"].astype(samples)
    sites = model.sites(context.genes.table, context.genes.transcripts)
    jobs = [
        job for cell in cells for job in _jobs(context, model, cell, elements[elements["sample"] == cell.sample], sites)
    ]
    jobs = [replace(job, offset=number * limits.POSITION) for number, job in enumerate(jobs)]
    results = context.workers.map(f"Scoring with {title}", partial(_score_chromosome, model, rule), jobs)
    done = list(zip(jobs, results, strict=True))

    genes = pd.concat([_genes_of(cell, done, title, context) for cell in cells]).astype({"sample": samples})
    scored = genes["reason"] == SCORED
    if not scored.any():
        causes = [f"{count:,} × {GENE_REASONS[code]}" for code, count in genes["reason"].value_counts().items()]
        raise InputError(f"{title} can score no gene ({'; '.join(causes)}). Check the cell's files and settings.")
    tables = {"genes": genes.rename_axis("gene_row").sort_index(kind="stable").reset_index()}
    if model.has_own_sites:
        tables["sites"] = sites
    traces = [
        result.trace.assign(sample=job.sample, chrom=job.chrom) for job, result in done if result.trace is not None
    ]
    if traces:
        tables["convergence"] = pd.concat(traces, ignore_index=True)
    maps: dict[str, dict[str, Any]] = {}
    for job, result in done:
        if found := result.measured:
            place = {"resolution": found.resolution, "offset": found.offset, "facts": found.facts}
            maps.setdefault(job.sample, {})[job.chrom] = place
    if maps:
        tables["contacts"] = pd.concat([one.measured.cells for one in results if one.measured], ignore_index=True)

    funnel = [
        ("Elements", len(elements)),
        ("Genes" if len(cells) == 1 else "Genes in all cell types", len(genes)),
        ("Genes scored", int(scored.sum())),
        ("Pairs scored", int(genes["pairs"].sum())),
    ]
    elements = elements.join(pd.concat([result.elements for result in results]))
    assays = {cell.name: cell.assay for cell in context.settings.cells if cell.name in samples.categories}
    pairs = joined([result.pairs for result in results])
    return Prediction(pairs, [rule], elements, funnel, tables, {"maps": maps, "assays": assays})


def _genes_of(cell: CellTables, done: list[tuple[_Job, _Done]], title: str, context: Context) -> pd.DataFrame:
    fitted = [result.genes for job, result in done if job.sample == cell.sample]
    genes = cell.genes.join(pd.concat(fitted)) if fitted else cell.genes.assign(pairs=np.nan)
    covered = context.genes.table["chrom"].isin(intervals.chromosomes_of(cell.elements))
    reason = genes["reason"].mask(genes["pairs"] == 0, "out_of_reach").where(covered, "no_elements")
    names = context.genes.table["gene"]
    dropped = {words: names[reason == code] for code, words in GENE_REASONS.items()}
    context.ledger.count(f"Genes of {cell.sample} for {title}", len(genes), dropped)
    return genes.assign(sample=cell.sample, reason=reason, pairs=genes["pairs"].fillna(0).astype(np.int64))
