"""A sample with elements or contacts of its own, scored a chromosome at a time."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import pandas as pd

from cislink.core import intervals
from cislink.core.errors import InputError, listed
from cislink.core.inputs.contacts import ContactMap
from cislink.core.methods.base import Cutoff
from cislink.core.methods.cells.hic import Measured, measure
from cislink.core.methods.cells.model import GENE_PLACES, SCORED, CellTables, Chromosome, Columns, Model
from cislink.core.methods.cells.pairs import midpoints
from cislink.core.methods.context import Context
from cislink.core.settings import CellSettings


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
    measured = elements[~missing].reset_index(drop=True)
    context.ledger.count(what, len(elements), {"has no count in one of the files": missing.sum()}, kept=len(measured))
    return measured


@dataclass(frozen=True)
class ChromosomeJob:
    sample: str
    chrom: str
    chromosome: Chromosome
    source: ContactMap | None
    offset: int = 0  # sets its contacts apart in the method's one table of them


@dataclass(frozen=True)
class ScoredChromosome:
    pairs: Columns
    elements: pd.DataFrame  # the fit's columns
    genes: pd.DataFrame  # the fit's columns, and `pairs`
    trace: pd.DataFrame | None
    measured: Measured | None


def chromosome_jobs(
    context: Context, cell: CellTables, elements: pd.DataFrame, sites: pd.DataFrame
) -> list[ChromosomeJob]:
    """`elements` are the sample's, numbered among all of the method's."""
    study_genes = context.genes.table[GENE_PLACES].join(cell.genes)
    elements_on = dict(intervals.by_chromosome(elements))
    jobs = []
    for chrom, genes in intervals.by_chromosome(study_genes[study_genes["reason"] == SCORED]):
        if chrom in elements_on:
            chromosome = Chromosome(elements_on[chrom], genes, sites[sites["gene_row"].isin(genes.index)], None)
            source = cell.contacts if cell.contacts and cell.contacts.covers(chrom) else None
            jobs.append(ChromosomeJob(cell.sample, chrom, chromosome, source))
    if cell.contacts and (unmapped := [job.chrom for job in jobs if not job.source]):
        context.ledger.notice(
            f"{cell.sample}: contact on {listed(unmapped)} comes from distance alone, "
            f"since the map {cell.contacts.name} does not cover it."
        )
    return jobs


def _measured_contacts(model: Model, job: ChromosomeJob, source: ContactMap) -> Measured:
    assert source.resolution
    sites, elements = job.chromosome.sites, job.chromosome.elements
    spread = sites.groupby("gene_row")["position"].agg(["min", "max"])
    longest = (elements["end"] - elements["start"]).max()
    reach = int(model.reach + (spread["max"] - spread["min"]).max() + longest)
    prepared = model.prepare(source, job.chrom, reach)
    return measure(prepared, source.resolution, sites["position"].to_numpy(), midpoints(elements), reach, job.offset)


def score_chromosome(model: Model, rule: Cutoff | None, job: ChromosomeJob) -> ScoredChromosome:
    chromosome = job.chromosome
    if job.source:
        chromosome = replace(chromosome, measured=_measured_contacts(model, job, job.source))
    fit = model.fit(chromosome)
    elements, genes = chromosome.elements.assign(**fit.elements), chromosome.genes.assign(**fit.genes)
    scored = model.score(replace(chromosome, elements=elements, genes=genes), rule)
    of_genes = genes[list(fit.genes)].assign(pairs=scored.counts[:, 0])
    return ScoredChromosome(scored.pairs, elements[list(fit.elements)], of_genes, fit.trace, chromosome.measured)
