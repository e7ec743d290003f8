"""STARE's two scores (Hecker et al. 2023), which add up contact over all of a gene's TSSs."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator
from scipy import sparse

from cislink.core.errors import InputError, listed
from cislink.core.inputs.contacts import ContactMap
from cislink.core.inputs.genes import PROMOTER_REACH, classify_elements
from cislink.core.methods.base import Cutoff, Method, Prediction, Stored
from cislink.core.methods.cells import engine, hic, ivea, reporting
from cislink.core.methods.cells.activity import SCORE_STEPS, ActivityOptions, activity_tables
from cislink.core.methods.cells.alone import map_of
from cislink.core.methods.cells.choice import chosen_samples, has_cells, lacks_samples
from cislink.core.methods.cells.model import SCORED, CellTables, Chromosome, Fit, OneSampleModel
from cislink.core.methods.cells.pairs import NEAREST_CONTACT, Tile, midpoints, near_tss, tile_slices
from cislink.core.methods.cells.scoring import Recall
from cislink.core.methods.context import Context
from cislink.core.methods.prose import Citation, bases
from cislink.core.settings import StudySettings, Window

CITATION = Citation(
    "Hecker et al. 2023",
    "Hecker D, Behjati Ardakani F, Karollus A, Gagneur J, Schulz MH. The adapted Activity-By-Contact model for "
    "enhancer–gene assignment and its application to single-cell data. Bioinformatics 39, btad062 (2023).",
    "10.1093/bioinformatics/btad062",
)
_WINDOW = 2_500_000


class StareOptions(ActivityOptions):
    window: Window = _WINDOW
    threshold: float = Field(0.02, gt=0, lt=1)
    tss: Literal["all", "one"] = "all"
    activity: Literal["signal", "ivea"] = "signal"

    @model_validator(mode="after")
    def _all_are_read(self) -> Self:
        unread = sorted(self.model_fields_set & ActivityOptions.model_fields.keys() - {"samples"})
        if self.activity == "ivea" and unread:
            raise ValueError(f'nothing reads {listed(unread)} with activity = "ivea"')
        return self


class AbcTss(OneSampleModel):
    has_own_sites: ClassVar = True

    def sites(self, genes: pd.DataFrame, transcripts: pd.DataFrame) -> pd.DataFrame:
        """Counted from 1. A position stands once for each transcript that starts there."""
        starts = transcripts if self.options.tss == "all" else genes.assign(gene_row=genes.index)
        on_plus = (genes["strand"] == "+").to_numpy()[starts["gene_row"]]
        sites = pd.DataFrame({"gene_row": starts["gene_row"], "position": starts["tss"] + on_plus})
        return sites.sort_values(["gene_row", "position"], ignore_index=True)

    def prepare(self, source: ContactMap, chrom: str, reach: int) -> hic.Prepared:
        return hic.as_stare(source, chrom, reach)

    def contacts(self, chromosome: Chromosome, window: int) -> Iterator[tuple[Tile, np.ndarray, sparse.csr_array]]:
        """Each tile with its sites' contacts, and the matrix that adds those up by gene."""
        start, end = chromosome.elements["start"].to_numpy(), chromosome.elements["end"].to_numpy()
        positions, middles = chromosome.sites["position"].to_numpy(), midpoints(chromosome.elements)
        bounds = np.append(np.searchsorted(chromosome.sites["gene_row"], chromosome.genes.index), len(positions))
        low, high = positions[bounds[:-1]] - window - 1, positions[bounds[1:] - 1] + window
        for genes, near in tile_slices(chromosome.elements, low, high):
            own_bounds = bounds[genes.start : genes.stop + 1]
            sites = positions[own_bounds[0] : own_bounds[-1]]
            if measured := chromosome.measured:
                distance = np.maximum(measured.bin_distance(sites, middles[near]), hic.STARE_FIT_REACH)
                pseudocount = np.exp(measured.facts["intercept"] + measured.facts["slope"] * np.log(distance))
                contact = measured.between(sites, middles[near]) + pseudocount
            else:
                distance = np.maximum(start[near] + 1 - sites[:, None], sites[:, None] - end[near])
                contact = 1 / np.maximum(distance, NEAREST_CONTACT)
            inside = (end[near] > low[genes, None]) & (start[near] < high[genes, None])
            by_gene = sparse.csr_array((np.ones(len(sites)), np.arange(len(sites)), own_bounds - own_bounds[0]))
            yield Tile(genes, near, inside), contact, by_gene

    def weights(self, chromosome: Chromosome, tile: Tile, contact: np.ndarray, by_gene: sparse.csr_array) -> np.ndarray:
        """What multiplies an element's activity for each gene."""
        return by_gene @ contact

    def tiles(self, chromosome: Chromosome) -> Iterator[Tile]:
        start, end, activities = (chromosome.elements[name].to_numpy() for name in ("start", "end", "activity"))
        tss = chromosome.genes["tss"].to_numpy()[:, None]
        for tile, contact, by_gene in self.contacts(chromosome, self.options.window):
            near = tile.elements
            strength = activities[near] * self.weights(chromosome, tile, contact, by_gene)
            columns = {
                "score": tile.shares(strength),
                "contact": by_gene @ contact / np.diff(by_gene.indptr)[:, None],
                "activity": activities[near],
                "strength": strength,
                "self_promoter": near_tss(start[near], end[near], tss[tile.genes], PROMOTER_REACH),
                "eligible": np.array(True),
            }
            yield replace(tile, columns=columns)


class Gabc(AbcTss):
    """An element's activity is shared out among all the TSSs that it touches."""

    @property
    def reach(self) -> int:
        """A narrower window lists fewer pairs, but an element is still shared among as many genes."""
        return max(self.options.window, _WINDOW)

    def fit(self, chromosome: Chromosome) -> Fit:
        totals = np.zeros(len(chromosome.elements))
        for tile, contact, by_gene in self.contacts(chromosome, self.reach):
            totals[tile.elements] += (by_gene @ contact * tile.inside).sum(axis=0)
        return Fit(elements={"total_contact": np.where(totals > 0, totals, np.nan)})

    def weights(self, chromosome: Chromosome, tile: Tile, contact: np.ndarray, by_gene: sparse.csr_array) -> np.ndarray:
        return by_gene @ (contact * contact) / chromosome.elements["total_contact"].to_numpy()[tile.elements]


def _with_ivea_activity(context: Context, options: StareOptions) -> list[CellTables]:
    inferred = ivea.predict(context, ivea.study_options(context)).elements
    assert inferred is not None
    inferred = inferred.dropna(subset="activity").drop(columns="count")
    inferred["element_class"] = classify_elements(inferred, context.genes.table)
    genes = pd.DataFrame({"reason": SCORED}, context.genes.table.index)
    samples = list(context.samples.values()) if options.samples is None else chosen_samples(context, options)
    cells = [
        CellTables(sample.name, elements, genes, map_of(context, sample.settings))
        for sample in samples
        if len(elements := inferred[inferred["sample"] == sample.name])
    ]
    if not cells:
        raise InputError(f'activity = "ivea": IVEA scored none of {listed(sample.name for sample in samples)}.')
    return cells


def _check(context: Context, options: StareOptions) -> object:
    return ivea.study_options(context) if options.activity == "ivea" else _tables(context, options)


def _tables(context: Context, options: StareOptions) -> list[CellTables]:
    if options.activity == "ivea":
        return _with_ivea_activity(context, options)
    return [activity_tables(context, sample, options) for sample in chosen_samples(context, options)]


def _predict(model: type[AbcTss], title: str, context: Context, options: StareOptions) -> Prediction:
    cells = _tables(context, options)
    thresholds = dict.fromkeys((cell.sample for cell in cells), options.threshold)
    steps = sorted({*SCORE_STEPS, options.threshold})
    rule = Cutoff("score", f"{title} score", "score", "at_least", thresholds, steps)
    name = f"{title} on IVEA" if options.activity == "ivea" else title
    return engine.predict(context, name, model(options), rule, cells)


def _describe(model: type[AbcTss], stored: Stored, settings: StudySettings) -> str:
    options, is_generalised = stored.options, model is Gabc
    name = "The generalised activity-by-contact score" if is_generalised else "The activity-by-contact score over TSSs"
    samples = reporting.scored_samples(stored, settings, uses_h3k27ac=options.activity != "ivea")
    sites = "summed over all of a gene's TSSs" if options.tss == "all" else "to one TSS of each gene"
    sentences = [
        f"{name} {CITATION} was computed for {samples}, for elements within {bases(options.window)}, "
        f"with contact {sites}."
    ]
    if is_generalised:
        sentences.append("Each element's activity was first shared out among the TSSs that it contacts.")
    if options.activity == "ivea":
        sentences.append(f"Activities were those that IVEA {ivea.CITATION} inferred.")
    return " ".join(sentences + reporting.normalisation(stored))


def stare_method(model: type[AbcTss], title: str, about: str) -> Method:
    recall = Recall(lambda stored: model(stored.options))
    return Method(
        title=title,
        about=about,
        score_label=f"{title} score",
        options=StareOptions,
        lacks=lacks_samples,
        by_default=has_cells,
        predict=partial(_predict, model, title),
        rescore=recall.rescore,
        passed_over=recall.passed_over,
        check=_check,
        why_barred=reporting.why_barred,
        describe=partial(_describe, model),
        citations=(CITATION, ivea.CITATION),
        competition=reporting.BY_ACTIVITY_AND_CONTACT,
        abc_measures=reporting.abc_measures,
    )
