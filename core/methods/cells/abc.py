"""The Activity-by-Contact model (Fulco et al. 2019), with the ENCODE pipeline's contacts and thresholds."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat

from cislink.core.chromosomes import alias_key
from cislink.core.inputs.contacts import ContactMap
from cislink.core.inputs.genes import PROMOTER_REACH
from cislink.core.methods.base import Cutoff, Method, Prediction, Stored
from cislink.core.methods.cells import engine, hic, reporting
from cislink.core.methods.cells.activity import SCORE_STEPS, ActivityOptions, activity_tables
from cislink.core.methods.cells.model import CellTables, Chromosome, Model
from cislink.core.methods.cells.pairs import Tile, midpoint_tiles, midpoints, near_tss, power_law
from cislink.core.methods.cells.scoring import Recall
from cislink.core.methods.context import Context
from cislink.core.methods.prose import Citation, bases
from cislink.core.settings import CellSettings, StudySettings, Window

CITATION = Citation(
    "Fulco et al. 2019",
    "Fulco CP, Nasser J, Jones TR, et al. Activity-by-contact model of enhancer–promoter regulation from thousands "
    "of CRISPR perturbations. Nature Genetics 51, 1664–1669 (2019).",
    "10.1038/s41588-019-0538-0",
)
_LEAST_SELF_CONTACT = 0.01
# By assay and whether there is H3K27ac; then by the kind of map, if any.
_THRESHOLDS = {
    ("dnase", True): {"own": 0.027, "average": 0.016, None: 0.017},
    ("dnase", False): {"own": 0.024, "average": 0.016, None: 0.016},
    ("atac", True): {"own": 0.025, "average": 0.016, None: 0.016},
    ("atac", False): {"own": 0.021, "average": 0.012, None: 0.013},
}


class AbcOptions(ActivityOptions):
    window: Window = 5_000_000
    threshold: float | None = Field(None, gt=0, lt=1)
    gamma: PositiveFloat = Field(1.024238616787792, le=5)
    scale: float = Field(5.9594510043736655, ge=-50, le=50)


class Abc(Model):
    own_columns: ClassVar = {"hic_contact": "float64", "power_law_score": "float64"}

    def prepare(self, source: ContactMap, chrom: str, reach: int) -> hic.Prepared:
        return hic.as_abc(source, chrom, reach)

    def tiles(self, chromosome: Chromosome) -> Iterator[Tile]:
        start, end, activities = (chromosome.elements[name].to_numpy() for name in ("start", "end", "activity"))
        is_promoter = (chromosome.elements["element_class"] == "promoter").to_numpy()
        tss, middles = chromosome.genes["tss"].to_numpy(), midpoints(chromosome.elements)
        for tile, distance in midpoint_tiles(chromosome.elements, tss, self.options.window):
            near, activity = tile.elements, activities[tile.elements]
            own = near_tss(start[near], end[near], tss[tile.genes, None], PROMOTER_REACH) & tile.inside
            contact = expected = power_law(distance, self.options.gamma, self.options.scale)
            strength = activity * expected
            score = by_distance = _score(tile, strength, own)
            observed = np.array(np.nan)
            if chromosome.measured:
                observed = chromosome.measured.between(tss[tile.genes], middles[near])
                # A promoter that barely touches itself shows that the map fails there.
                failed = own.any(axis=1, keepdims=True) & (tile.totals(observed * own) < _LEAST_SELF_CONTACT)
                observed = np.where(failed, expected, observed)
                contact = observed * power_law(distance) / expected + expected
                strength = activity * contact
                score = _score(tile, strength, own)
            columns = {
                "score": score,
                "contact": contact,
                "activity": activity,
                "strength": strength,
                "self_promoter": own,
                "eligible": own | ~is_promoter[near],
                "hic_contact": observed,
                "power_law_score": by_distance,
            }
            yield replace(tile, columns=columns)


def _score(tile: Tile, strength: np.ndarray, own_promoter: np.ndarray) -> np.ndarray:
    shares = tile.shares(strength)
    shares[own_promoter & ~np.isnan(shares)] = 1
    return shares


def _tables(context: Context, options: AbcOptions) -> list[CellTables]:
    on_y = context.genes.table["chrom"].map(alias_key) == "y"
    cells = [activity_tables(context, cell, options) for cell in context.settings.cells]
    return [
        replace(cell, genes=cell.genes.assign(reason=cell.genes["reason"].mask(on_y, "chromosome_y"))) for cell in cells
    ]


def _threshold(context: Context, cell: CellSettings) -> float:
    source = engine.map_of(context, cell)
    return _THRESHOLDS[cell.assay, bool(cell.h3k27ac)][source.kind if source else None]


def predict(context: Context, options: AbcOptions) -> Prediction:
    cells = context.settings.cells
    thresholds = {cell.name: options.threshold or _threshold(context, cell) for cell in cells}
    steps = sorted({*SCORE_STEPS, *thresholds.values()})
    rule = Cutoff("score", "ABC score", "score", "above", thresholds, steps)
    return engine.predict(context, "ABC", Abc(options), _tables(context, options), rule)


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
        power_law_score=pairs["power_law_score"].to_numpy(),
    )
    if stored.summary["maps"]:
        measures["hic_contact"] = pairs["hic_contact"].to_numpy()
    return measures


_RECALL = Recall(Abc, AbcOptions)
METHOD = Method(
    title="ABC",
    about="An element's share of all the activity × contact that reaches a gene, in one cell type.",
    score_label="ABC score",
    options=AbcOptions,
    lacks=engine.lacks_cells,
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
