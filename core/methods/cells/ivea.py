"""IVEA (Kimura et al. 2024): activities inferred from accessibility and expression together."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from cislink.core import intervals
from cislink.core.errors import InputError, listed
from cislink.core.inputs.cell_expression import burst_sizes_from_epd, has_counts_and_lengths, load_burst_sizes
from cislink.core.inputs.cell_signals import TrackSignal
from cislink.core.inputs.cells import Cell
from cislink.core.inputs.contacts import ContactMap
from cislink.core.inputs.genes import classify_elements
from cislink.core.methods.base import Cutoff, Method, Prediction, Stored
from cislink.core.methods.cells import engine, hic, reporting
from cislink.core.methods.cells.alone import map_of, measured_elements
from cislink.core.methods.cells.choice import SampleOptions, chosen_samples
from cislink.core.methods.cells.ivea_model import BandMatrix, Gamma, Reads, infer
from cislink.core.methods.cells.model import SCORED, STRENGTH, CellTables, Chromosome, Fit, OneSampleModel
from cislink.core.methods.cells.pairs import Tile, midpoint_tiles, midpoints, near_tss, power_law
from cislink.core.methods.cells.scoring import Recall
from cislink.core.methods.context import Context
from cislink.core.methods.prose import Citation, bases, file_name
from cislink.core.settings import InputFile, StudySettings, Window

CITATION = Citation(
    "Kimura et al. 2024",
    "Kimura Y, Ono Y, Katayama K, Imoto S. IVEA: an integrative variational Bayesian inference method for "
    "predicting enhancer–gene regulatory interactions. Bioinformatics Advances 4, vbae118 (2024).",
    "10.1093/bioadv/vbae118",
)
_PROMOTER_REACH = 1_000
_PSEUDOCOUNT_DISTANCE = 1_000_000
_TOP_STEPS = [1, 2, 3, 5, 10, 15, 20, 30, 50]
_ELEMENT_COLUMNS = ("start", "end", "activity", "activity_low", "activity_high")


class IveaOptions(SampleOptions):
    window: Window = 5_000_000
    length_prior: bool = False
    top: PositiveInt = 10
    min_tpm: NonNegativeFloat = 8
    gamma: PositiveFloat = Field(0.87, le=5)
    burst_sizes: InputFile | None = None
    epd_promoters: InputFile | None = None
    epd_motifs: InputFile | None = None
    include_tss: bool = False
    promoter_shape: PositiveFloat = 80
    enhancer_shape: PositiveFloat = 10
    tolerance: PositiveFloat = 0.005
    max_iterations: PositiveInt = 1_000

    @model_validator(mode="after")
    def _one_source_of_bursts(self) -> Self:
        if bool(self.epd_promoters) != bool(self.epd_motifs):
            raise ValueError("give 'epd_promoters' and 'epd_motifs' together")
        if self.burst_sizes and self.epd_promoters:
            raise ValueError("give either 'burst_sizes' or EPD's files, not both")
        return self


class Ivea(OneSampleModel):
    own_columns: ClassVar = STRENGTH | {
        "rank": "int32",
        "contribution": "float64",
        "activity_low": "float64",
        "activity_high": "float64",
    }

    def prepare(self, source: ContactMap, chrom: str, reach: int) -> hic.Prepared:
        return hic.as_abc(source, chrom, reach, mask_poor_bins=True)

    def contacts(self, chromosome: Chromosome) -> Iterator[tuple[Tile, np.ndarray]]:
        tss, middles, gamma = chromosome.genes["tss"].to_numpy(), midpoints(chromosome.elements), self.options.gamma
        for tile, distance in midpoint_tiles(chromosome.elements, tss, self.options.window):
            contact = power_law(distance, gamma)
            if chromosome.measured:
                places = tss[tile.genes], middles[tile.elements]
                observed = chromosome.measured.between(*places)
                expected = power_law(chromosome.measured.bin_distance(*places), gamma)
                pseudocount = np.minimum(contact, power_law(_PSEUDOCOUNT_DISTANCE, gamma))
                contact = np.where(np.isnan(observed), expected, observed) + pseudocount
            yield tile, contact

    def contact_matrix(self, chromosome: Chromosome) -> BandMatrix:
        tiles = [(tile.genes, tile.elements, contact * tile.inside) for tile, contact in self.contacts(chromosome)]
        return BandMatrix((len(chromosome.genes), len(chromosome.elements)), tiles)

    def _in_model(self, chromosome: Chromosome) -> tuple[np.ndarray, np.ndarray]:
        """The genes that reach an element with reads, and the elements that those genes reach."""
        has_reads = chromosome.elements["count"].to_numpy() > 0
        genes, elements = np.zeros(len(chromosome.genes), bool), np.zeros(len(chromosome.elements), bool)
        for tile, _ in midpoint_tiles(chromosome.elements, chromosome.genes["tss"].to_numpy(), self.options.window):
            genes[tile.genes] = (tile.inside & has_reads[tile.elements]).any(axis=1)
            elements[tile.elements] |= tile.inside[genes[tile.genes]].any(axis=0)
        return genes, elements

    def fit(self, chromosome: Chromosome) -> Fit:
        used_genes, used_elements = self._in_model(chromosome)
        genes, elements, options = chromosome.genes[used_genes], chromosome.elements[used_elements], self.options
        if genes.empty:
            nothing = Gamma(np.empty(0), np.empty(0))
            return Fit(_summary(nothing, used_elements, "activity"), _summary(nothing, used_genes, "promoter_activity"))
        posterior = infer(
            self.contact_matrix(replace(chromosome, genes=genes, elements=elements)),
            Reads(genes["rna_count"].to_numpy(), genes["rna_length"].to_numpy() / 1000),
            Reads(genes["promoter_count"].to_numpy(), genes["promoter_length"].to_numpy() / 1000),
            Reads(elements["count"].to_numpy(), (elements["end"] - elements["start"]).to_numpy() / 1000),
            genes["burst_size"].to_numpy(),
            length_prior=options.length_prior,
            promoter_shape=options.promoter_shape,
            enhancer_shape=options.enhancer_shape,
            tolerance=options.tolerance,
            max_iterations=options.max_iterations,
        )
        iterations = len(posterior.changes)
        trace = pd.DataFrame(
            {
                "iteration": np.arange(1, iterations + 1),
                "largest_change": posterior.changes,
                "scale": posterior.scales,
                "iterations": iterations,
                "converged": posterior.converged,
            }
        )
        of_genes = _summary(posterior.promoters, used_genes, "promoter_activity")
        return Fit(_summary(posterior.enhancers, used_elements, "activity"), of_genes, trace)

    def tiles(self, chromosome: Chromosome) -> Iterator[Tile]:
        tss, promoters = (chromosome.genes[name].to_numpy()[:, None] for name in ("tss", "promoter_activity"))
        of_elements = [chromosome.elements[name].to_numpy() for name in _ELEMENT_COLUMNS]
        for tile, contact in self.contacts(chromosome):
            start, end, activity, low, high = (values[tile.elements] for values in of_elements)
            tile = replace(tile, inside=tile.inside & ~np.isnan(promoters[tile.genes]))
            strength = activity * contact
            order = np.argsort(np.where(tile.inside, -strength, np.inf), axis=1, kind="stable")
            rank = np.empty(order.shape, np.int32)
            np.put_along_axis(rank, order, np.arange(1, order.shape[1] + 1), axis=1)
            columns = {
                "score": tile.shares(strength),
                "contact": contact,
                "activity": activity,
                "strength": strength,
                "self_promoter": near_tss(start, end, tss[tile.genes], _PROMOTER_REACH),
                "eligible": np.array(True),
                "rank": rank,
                "contribution": promoters[tile.genes] * strength,
                "activity_low": low,
                "activity_high": high,
            }
            yield replace(tile, columns=columns)


def _summary(posterior: Gamma, used: np.ndarray, name: str) -> dict[str, np.ndarray]:
    """Mean, 95% interval and shape, missing for the rows that were not in the model."""
    measures = {
        name: posterior.mean,
        f"{name}_low": posterior.quantile(0.025),
        f"{name}_high": posterior.quantile(0.975),
        f"{name}_shape": posterior.shape,
    }
    rows = np.where(used, np.cumsum(used) - 1, -1)
    return {column: np.append(values, np.nan)[rows] for column, values in measures.items()}


def _burst_sizes(context: Context, options: IveaOptions) -> np.ndarray:
    if options.burst_sizes:
        return load_burst_sizes(options.burst_sizes, context.genes.table, context.ledger)
    if options.epd_promoters and options.epd_motifs:
        return burst_sizes_from_epd(options.epd_promoters, options.epd_motifs, context.genes, context.ledger)
    return np.ones(len(context.genes.table))


def _cell_tables(context: Context, cell: Cell, bursts: np.ndarray, options: IveaOptions) -> CellTables:
    assert cell.expression is not None
    table, files = context.genes.table, cell.settings.accessibility
    if any(isinstance(signal, TrackSignal) for signal in cell.accessibility.signals):
        context.ledger.notice(
            f"{cell.name}: IVEA takes a bigWig's summed signal as a count of reads, so the track's scale sets "
            "how far expression can move an activity, and how wide its interval is. Reads are better."
        )
    elements = cell.elements("IVEA", context.ledger, options.include_tss, double_xy=False)
    elements = elements.assign(count=cell.accessibility.counts(elements).sum(axis=0))
    elements = measured_elements(elements, "count", f"Elements of {cell.name} for IVEA", files, context)
    elements["element_class"] = classify_elements(elements, table, _PROMOTER_REACH)
    gene, element = intervals.overlaps(intervals.around(table, "tss", _PROMOTER_REACH, _PROMOTER_REACH), elements)
    lengths = (elements["end"] - elements["start"]).to_numpy()
    genes = pd.DataFrame(
        {
            "tpm": cell.expression["tpm"],
            "rna_count": cell.expression["count"].round(),
            "rna_length": cell.expression["length"],
            "promoter_count": np.bincount(gene, elements["count"].to_numpy()[element], len(table)),
            "promoter_length": np.bincount(gene, lengths[element], len(table)),
            "burst_size": bursts,
        }
    )
    faults = {
        "no_expression": genes["tpm"].isna(),
        "not_expressed": ~((genes["tpm"] > options.min_tpm) & (genes["rna_length"] > 0)),
        "no_promoter": genes["promoter_length"] == 0,
        "closed_promoter": genes["promoter_count"] == 0,
    }
    genes["reason"] = np.select(list(faults.values()), list(faults), SCORED)
    return CellTables(cell.name, elements, genes, map_of(context, cell.settings))


def ivea_tables(context: Context, options: IveaOptions) -> list[CellTables]:
    """The cell types that have what IVEA needs. The others are counted."""
    study_options(context, options)
    samples, bursts = chosen_samples(context, options), _burst_sizes(context, options)
    usable: list[Cell] = []
    incomplete: list[Cell] = []
    for cell in (context.cell(sample.name) for sample in samples if sample.has_expression):
        assert cell.expression is not None
        if cell.expression.notna().any().all():
            usable.append(cell)
        else:
            incomplete.append(cell)
    if not usable:
        sources = [cell.settings.expression[0] if cell.settings.expression else cell.name for cell in incomplete]
        raise InputError(
            f"{listed(sources or [sample.name for sample in samples])}: IVEA needs read counts with TPM or "
            "lengths, as RSEM's genes.results has. Add them, or leave 'ivea' out of 'methods'."
        )
    dropped = {
        "has no expression": [sample.name for sample in samples if not sample.has_expression],
        "its expression lacks read counts, or both TPM and lengths": [cell.name for cell in incomplete],
    }
    context.ledger.count("Cell types for IVEA", len(samples), dropped, kept=len(usable))
    return [_cell_tables(context, cell, bursts, options) for cell in usable]


def _predict(context: Context, options: IveaOptions) -> Prediction:
    steps: list[float] = sorted({*_TOP_STEPS, options.top})
    rule = Cutoff("top", "Top pairs of each gene", "rank", "at_most", options.top, steps, is_rank=True)
    prediction = engine.predict(context, "IVEA", Ivea(options), rule, ivea_tables(context, options))
    assert prediction.elements is not None
    for sample, activity in prediction.elements.groupby("sample", observed=True)["activity"]:
        dropped = {"beyond the window of every gene in the model": activity.isna().sum()}
        context.ledger.count(f"Activities of {sample} inferred by IVEA", len(activity), dropped, kept=activity.count())
    trace = prediction.tables["convergence"]
    for sample, chroms in trace[~trace["converged"]].groupby("sample")["chrom"]:
        context.ledger.notice(
            f"{sample}: IVEA had not converged on {listed(chroms.unique())} after {options.max_iterations:,} "
            "iterations. Raise max_iterations."
        )
    return prediction


def study_options(context: Context, options: IveaOptions | None = None) -> IveaOptions:
    """Those of the study's first IVEA run, whose activities other methods can take."""

    def first() -> IveaOptions:
        if options is None:
            raise InputError(
                'activity = "ivea" takes the activities of an earlier IVEA run. '
                "Give a cell 'expression', and put 'ivea' first in 'methods'."
            )
        return options

    return context.shared("ivea options", first)


def predict(context: Context, options: IveaOptions) -> Prediction:
    return context.shared(("ivea", options), lambda: _predict(context, options))


def _has_cell_expression(settings: StudySettings) -> bool:
    return any(cell.expression for cell in settings.cells)


def lacks(settings: StudySettings) -> str | None:
    if settings.has_panel or _has_cell_expression(settings):
        return None
    return "a cell type with 'expression' under [[cells]]"


def files_lack(settings: StudySettings) -> str | None:
    usable = any(map(has_counts_and_lengths, settings.cells))
    return None if usable else "expression as read counts with TPM or lengths, as RSEM's genes.results has"


def describe(stored: Stored, settings: StudySettings) -> str:
    options = stored.options
    if options.burst_sizes:
        bursts = f"came from {file_name(options.burst_sizes)}"
    elif options.epd_promoters:
        bursts = f"were predicted from {file_name(options.epd_promoters)} and {file_name(options.epd_motifs)}"
    else:
        bursts = "were equal for all genes"
    samples = reporting.scored_samples(stored, settings, uses_h3k27ac=False)
    return (
        f"IVEA {CITATION} was run on {samples}, {'with' if options.length_prior else 'without'} the prior on element "
        f"length, for genes above {options.min_tpm:g} TPM and elements within {bases(options.window)} of the TSS. "
        f"The power law of contact had the exponent {options.gamma:g}, and burst sizes {bursts}. Promoter and "
        f"enhancer activities had priors of shape {options.promoter_shape:g} and {options.enhancer_shape:g}, and "
        f"were fitted by variational Bayes to a tolerance of {options.tolerance:g}, in at most "
        f"{options.max_iterations:,} iterations."
    )


_RECALL = Recall(lambda stored: Ivea(stored.options))
METHOD = Method(
    title="IVEA",
    about="Infers each element's activity from accessibility and expression, then shares out each gene's output.",
    score_label="IVEA score",
    options=IveaOptions,
    lacks=lacks,
    by_default=_has_cell_expression,
    files_lack=files_lack,
    predict=predict,
    rescore=_RECALL.rescore,
    passed_over=_RECALL.passed_over,
    check=ivea_tables,
    why_barred=reporting.why_barred,
    describe=describe,
    citations=(CITATION,),
    competition=reporting.BY_ACTIVITY_AND_CONTACT,
    convergence=lambda stored: stored.table("convergence"),
    abc_measures=reporting.abc_measures,
)
