"""The Activity-by-Contact model (Fulco et al. 2019), with the ENCODE pipeline's contacts and thresholds."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field, PositiveFloat

from cislink.core.chromosomes import alias_key
from cislink.core.inputs.contacts import ContactMap
from cislink.core.inputs.genes import PROMOTER_REACH
from cislink.core.methods.base import Cutoff, Method, Prediction
from cislink.core.methods.cells import engine, hic
from cislink.core.methods.cells.activity import SCORE_STEPS, ActivityOptions, activity_tables
from cislink.core.methods.cells.model import CellTables, Chromosome, Model
from cislink.core.methods.cells.pairs import Tile, midpoint_tiles, midpoints, near_tss, power_law
from cislink.core.methods.cells.scoring import Recall
from cislink.core.methods.context import Context
from cislink.core.settings import CellSettings, Window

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
)
