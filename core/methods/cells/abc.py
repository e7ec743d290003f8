"""The Activity-by-Contact model (Fulco et al. 2019), with the ENCODE pipeline's contacts and thresholds."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat

from cislink.core.chromosomes import alias_key
from cislink.core.inputs.study_samples import Sample
from cislink.core.methods.base import Cutoff, Method, Prediction, Stored
from cislink.core.methods.cells import engine, reporting
from cislink.core.methods.cells.abc_model import Abc
from cislink.core.methods.cells.activity import SCORE_STEPS, ActivityOptions, activity_tables, shared_activity_tables
from cislink.core.methods.cells.alone import map_of
from cislink.core.methods.cells.choice import SampleChoice, chosen_samples, lacks_samples, sharing_and_alone
from cislink.core.methods.cells.model import GENE_REASONS, CellTables
from cislink.core.methods.cells.pairs import midpoints, power_law
from cislink.core.methods.cells.scoring import Recall
from cislink.core.methods.cells.shared import SharedTables
from cislink.core.methods.context import Context
from cislink.core.methods.prose import Citation, bases
from cislink.core.settings import StudySettings, Window

CITATION = Citation(
    "Fulco et al. 2019",
    "Fulco CP, Nasser J, Jones TR, et al. Activity-by-contact model of enhancer–promoter regulation from thousands "
    "of CRISPR perturbations. Nature Genetics 51, 1664–1669 (2019).",
    "10.1038/s41588-019-0538-0",
)
# By assay and whether there is H3K27ac; then by the kind of map, if any.
_THRESHOLDS = {
    ("dnase", True): {"own": 0.027, "average": 0.016, None: 0.017},
    ("dnase", False): {"own": 0.024, "average": 0.016, None: 0.016},
    ("atac", True): {"own": 0.025, "average": 0.016, None: 0.016},
    ("atac", False): {"own": 0.021, "average": 0.012, None: 0.013},
}


class AbcOptions(ActivityOptions):
    samples: SampleChoice = "all"
    window: Window = 5_000_000
    threshold: float | None = Field(None, gt=0, lt=1)
    gamma: PositiveFloat = Field(1.024238616787792, le=5)
    scale: float = Field(5.9594510043736655, ge=-50, le=50)


def _without_y(is_on_y: np.ndarray, cell: CellTables) -> CellTables:
    return replace(cell, genes=cell.genes.assign(reason=cell.genes["reason"].mask(is_on_y, "chromosome_y")))


def _tables(context: Context, options: AbcOptions) -> tuple[list[CellTables], SharedTables | None]:
    genes = context.genes.table
    is_on_y = (genes["chrom"].map(alias_key) == "y").to_numpy(bool)
    dropped = {GENE_REASONS["chromosome_y"]: genes["gene"][is_on_y]}
    context.ledger.count("Genes for ABC", len(genes), dropped, kept=int((~is_on_y).sum()))
    sharing, alone = sharing_and_alone(chosen_samples(context, options))
    finish = partial(_without_y, is_on_y)
    cells = [finish(activity_tables(context, sample, options)) for sample in alone]
    return cells, shared_activity_tables(context, sharing, options, "Activities for ABC", finish)


def _threshold(context: Context, sample: Sample) -> float:
    source = map_of(context, sample.settings)
    return _THRESHOLDS[sample.assay, bool(sample.settings.h3k27ac)][source.kind if source else None]


def predict(context: Context, options: AbcOptions) -> Prediction:
    samples = chosen_samples(context, options)
    thresholds = {sample.name: options.threshold or _threshold(context, sample) for sample in samples}
    steps = engine.slider_steps(context, SCORE_STEPS, thresholds.values(), len(samples))
    rule = Cutoff("score", "ABC score", "score", "above", thresholds, steps)
    return engine.predict(context, "ABC", Abc(options), rule, *_tables(context, options))


def describe(stored: Stored, settings: StudySettings) -> str:
    sentences = [
        f"The activity-by-contact model {CITATION} was run on {reporting.scored_samples(stored, settings)}.",
        f"An element's score was its share of the activity × contact of all elements within "
        f"{bases(stored.options.window)} of the TSS, and the power law of contact had the exponent "
        f"{stored.options.gamma:.4g}.",
        *reporting.normalisation(stored),
        "A gene's own promoter scored 1, and other promoters were never links.",
    ]
    return " ".join(sentences)


def abc_measures(stored: Stored, pairs: pd.DataFrame) -> pd.DataFrame:
    middles = midpoints(stored.elements[["start", "end"]].take(pairs["element"]))
    distance = np.abs(middles - stored.genes["tss"].to_numpy(float)[pairs["gene_row"]])
    measures = reporting.abc_measures(stored, pairs).assign(
        power_law=power_law(distance, stored.options.gamma, stored.options.scale),
        reference_power_law=power_law(distance),
        strength=(pairs["activity"] * pairs["contact"]).to_numpy(),
        # A shared pair has no map, and keeps no second copy of its score.
        power_law_score=pairs.get("power_law_score", pairs["score"]).fillna(pairs["score"]).to_numpy(),
    )
    if stored.summary["maps"]:
        measures["hic_contact"] = pairs["hic_contact"].to_numpy()
    return measures


_RECALL = Recall(lambda stored: Abc(stored.options))
METHOD = Method(
    title="ABC",
    about="An element's share of all the activity × contact that reaches a gene, in one cell type.",
    score_label="ABC score",
    options=AbcOptions,
    lacks=lacks_samples,
    predict=predict,
    rescore=_RECALL.rescore,
    passed_over=_RECALL.passed_over,
    check=_tables,
    why_barred=reporting.why_barred,
    describe=describe,
    citations=(CITATION,),
    is_standard=True,
    competition=reporting.BY_ACTIVITY_AND_CONTACT,
    abc_measures=abc_measures,
)
