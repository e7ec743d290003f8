"""Runs a model over its samples, and keeps what is needed to score any gene again."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cislink.core import intervals, limits
from cislink.core.errors import InputError
from cislink.core.methods.base import Cutoff, Prediction, SharedScores
from cislink.core.methods.cells import shared
from cislink.core.methods.cells.alone import chromosome_jobs, score_chromosome
from cislink.core.methods.cells.model import GENE_PLACES, GENE_REASONS, REASON_CODES, SCORED, CellTables, Model
from cislink.core.methods.cells.pairs import reach_of
from cislink.core.methods.cells.shared import SharedTables
from cislink.core.methods.context import Context

_ELEMENT_PLACES = [*intervals.COORDINATES, "element_class"]
_MOST_GENE_SAMPLES_BELOW_THRESHOLD = 1_000_000


def slider_steps(context: Context, steps: list[float], thresholds: Iterable[float], sample_count: int) -> list[float]:
    """A large study keeps only its links, since the weaker pairs of all its samples would be several times as many."""
    thresholds = set(thresholds)
    if sample_count * len(context.genes.table) > _MOST_GENE_SAMPLES_BELOW_THRESHOLD:
        steps = [step for step in steps if step > min(thresholds)]
    return sorted({*steps, *thresholds})


@dataclass
class _Gathered:
    """What the samples have given so far."""

    samples: pd.CategoricalDtype
    elements: pd.DataFrame  # `sample` is missing for a shared one
    pairs: list[pd.DataFrame] = field(default_factory=list)
    genes: list[pd.DataFrame] = field(default_factory=list)  # each sorted by gene_row
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    maps: dict[str, dict[str, Any]] = field(default_factory=dict)
    shared_scores: SharedScores | None = None

    def named(self, positions: np.ndarray, names: list[str]) -> pd.Categorical:
        codes = self.samples.categories.get_indexer(names).astype(np.int16)
        return pd.Categorical.from_codes(codes[positions], dtype=self.samples, validate=False)


def predict(
    context: Context,
    title: str,
    model: Model,
    rule: Cutoff | None,
    cells: list[CellTables],
    sharing: SharedTables | None = None,
) -> Prediction:
    """Scores `cells` one by one and `sharing` in one pass. With no rule, every scored pair is kept.

    Besides the pairs it gives the table "genes", a row for each gene and sample, and what `scoring` reads.
    """
    scored_names = {cell.sample for cell in cells}.union(sharing.samples if sharing else [])
    names = [name for name in context.samples if name in scored_names]
    samples = pd.CategoricalDtype(pd.Index(names, dtype="str"))
    gathered = _Gathered(samples, _all_elements(context, cells, sharing, samples))
    if cells:
        _score_alone(context, title, model, rule, cells, gathered)
    if sharing:
        _score_together(context, title, model, rule, sharing, gathered)

    genes = gathered.genes[0]
    if len(gathered.genes) > 1:
        genes = pd.concat(gathered.genes).sort_values(["gene_row", "sample"], ignore_index=True)
    scored = genes["reason"] == SCORED
    if not scored.any():
        counts = genes["reason"].value_counts()
        causes = [f"{count:,} × {GENE_REASONS[code]}" for code, count in counts[counts > 0].items()]
        raise InputError(f"{title} can score no gene ({'; '.join(causes)}). Check the samples' files and settings.")
    funnel = [
        ("Elements", len(gathered.elements)),
        ("Genes" if len(names) == 1 else "Genes in all samples", len(genes)),
        ("Genes scored", int(scored.sum())),
        ("Pairs scored", int(genes["pairs"].sum())),
    ]
    return Prediction(
        pairs=pd.concat(gathered.pairs, ignore_index=True),
        rule=[rule] if rule else [],
        elements=gathered.elements,
        funnel=funnel,
        tables={"genes": genes} | gathered.tables,
        summary={"maps": gathered.maps, "assays": {name: context.samples[name].assay for name in names}},
        shared=gathered.shared_scores,
    )


def _all_elements(
    context: Context, cells: list[CellTables], sharing: SharedTables | None, samples: pd.CategoricalDtype
) -> pd.DataFrame:
    parts = [cell.elements.assign(sample=cell.sample) for cell in cells]
    if sharing:
        places = context.panel.elements[_ELEMENT_PLACES]
        parts.append(pd.concat([places, sharing.element_columns], axis=1).assign(sample=None))
    elements = intervals.sort(pd.concat(parts)) if cells else parts[0]
    return elements.astype({"sample": samples})


def _require_few_enough(pairs: Iterable[tuple[pd.DataFrame, pd.DataFrame]], window: int, whose: str) -> None:
    """`pairs` gives each chromosome's elements and genes."""
    count = 0
    for elements, genes in pairs:
        tss = genes["tss"].to_numpy()
        first, stop = reach_of(elements, tss - window, tss + window)
        count += int((stop - first).sum())
    if count > limits.PAIRS:
        raise InputError(
            f"{whose} has {count:,} pairs, and the limit is {limits.PAIRS:,}. Use a narrower window or fewer elements."
        )


def _score_alone(
    context: Context, title: str, model: Model, rule: Cutoff | None, cells: list[CellTables], gathered: _Gathered
) -> None:
    sites = model.sites(context.genes.table, context.genes.transcripts)
    elements_of = dict(list(gathered.elements.groupby("sample", observed=True)))
    jobs = []
    for cell in cells:
        own_jobs = chromosome_jobs(context, cell, elements_of[cell.sample], sites)
        chromosomes = [(job.chromosome.elements, job.chromosome.genes) for job in own_jobs]
        _require_few_enough(chromosomes, model.options.window, f"Cell {cell.sample}")
        jobs += own_jobs
    jobs = [replace(job, offset=number * limits.POSITION) for number, job in enumerate(jobs)]
    results = context.workers.map(f"Scoring with {title}", partial(score_chromosome, model, rule), jobs)

    fitted_genes: dict[str, list[pd.DataFrame]] = {cell.sample: [] for cell in cells}
    traces, contacts = [], []
    for job, result in zip(jobs, results, strict=True):
        sample = gathered.named(result.pairs["sample"], [job.sample])
        gathered.pairs.append(pd.DataFrame(result.pairs | {"sample": sample}, copy=False))
        fitted_genes[job.sample].append(result.genes)
        if result.trace is not None:
            traces.append(result.trace.assign(sample=job.sample, chrom=job.chrom))
        if measured := result.measured:
            place = {"resolution": measured.resolution, "offset": measured.offset, "facts": measured.facts}
            gathered.maps.setdefault(job.sample, {})[job.chrom] = place
            contacts.append(measured.cells)
    for cell in cells:
        genes = _genes_of_cell(context, title, cell, fitted_genes[cell.sample])
        gathered.genes.append(genes.astype({"sample": gathered.samples}))
    if results:
        gathered.elements = gathered.elements.join(pd.concat([result.elements for result in results]))
    if model.has_own_sites:
        gathered.tables["sites"] = sites
    if traces:
        gathered.tables["convergence"] = pd.concat(traces, ignore_index=True)
    if contacts:
        gathered.tables["contacts"] = pd.concat(contacts, ignore_index=True)


def _reasons(given: pd.Series, pairs: np.ndarray, has_elements: np.ndarray) -> pd.Series:
    """Why each gene has no pairs, if it has none: the method's own reason, or one that only scoring shows."""
    reason = given.astype(REASON_CODES)
    reason = reason.mask((reason == SCORED) & (pairs == 0), "out_of_reach")
    return reason.where(has_elements, "no_elements")


def _genes_of_cell(context: Context, title: str, cell: CellTables, fitted: list[pd.DataFrame]) -> pd.DataFrame:
    genes = cell.genes.join(pd.concat(fitted)) if fitted else cell.genes.assign(pairs=0)
    pairs = genes["pairs"].fillna(0).to_numpy(np.int32)
    has_elements = context.genes.table["chrom"].isin(intervals.chromosomes_of(cell.elements)).to_numpy()
    reason = _reasons(genes["reason"], pairs, has_elements)
    dropped = {words: context.genes.table["gene"][reason == code] for code, words in GENE_REASONS.items()}
    context.ledger.count(f"Genes of {cell.sample} for {title}", len(genes), dropped, kept=int((pairs > 0).sum()))
    return genes.assign(sample=cell.sample, reason=reason, pairs=pairs).rename_axis("gene_row").reset_index()


def _score_together(
    context: Context, title: str, model: Model, rule: Cutoff | None, sharing: SharedTables, gathered: _Gathered
) -> None:
    elements, study_genes, sample_count = gathered.elements, context.genes.table, len(sharing.samples)
    shared_rows = np.flatnonzero(elements["sample"].isna()).astype(np.int32)
    if len(shared_rows) < len(elements):
        renumbered = sharing.open_elements.assign(element=shared_rows[sharing.open_elements["element"]])
        sharing = replace(sharing, open_elements=renumbered)
    to_score = (sharing.genes["reason"].iloc[::sample_count] == SCORED).to_numpy()
    places, window = study_genes.loc[to_score, GENE_PLACES], model.options.window
    columns = [*_ELEMENT_PLACES, *([] if sharing.element_columns is None else sharing.element_columns)]
    stretches = list(shared.stretches(sharing, elements[columns], places, window))
    _require_few_enough([(stretch.elements, stretch.genes) for stretch in stretches], window, "The panel")
    scored = shared.score_together(f"Scoring the panel with {title}", model, rule, sharing, stretches, context.workers)

    pairs = scored.counts.ravel()
    has_elements = study_genes["chrom"].isin(intervals.chromosomes_of(context.panel.elements)).to_numpy()
    reason = _reasons(sharing.genes["reason"], pairs, np.repeat(has_elements, sample_count))
    dropped = {GENE_REASONS[code]: count for code, count in reason.value_counts().items() if code != SCORED}
    whose = sharing.samples[0] if sample_count == 1 else f"all {sample_count:,} samples"
    context.ledger.count(f"Genes of {whose} for {title}", len(pairs), dropped, kept=int((pairs > 0).sum()))

    sample = gathered.named(sharing.genes["sample"].to_numpy(), sharing.samples)
    gathered.genes.append(sharing.genes.assign(sample=sample, reason=reason, pairs=pairs))
    if stretches:
        strongest_in = gathered.named(scored.pairs["sample"].to_numpy(), sharing.samples)
        gathered.pairs.append(scored.pairs.assign(sample=strongest_in))
        is_open = shared.open_bits(sharing, len(elements))
        gathered.shared_scores = SharedScores(sharing.samples, is_open, scored.sample_pairs)
        gathered.tables["open_elements"] = sharing.open_elements
