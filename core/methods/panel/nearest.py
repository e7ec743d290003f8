"""The baseline: each element goes to the gene with the closest TSS."""

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.methods.base import Method, Prediction, Reason, Stored
from cislink.core.methods.context import Context
from cislink.core.methods.panel.scope import lacks_panel
from cislink.core.settings import Settings

_DESCRIPTION = "As a baseline, each element was assigned to the gene with the closest TSS, with all ties kept."


def nearest_genes(elements: pd.DataFrame, genes: pd.DataFrame) -> pd.DataFrame:
    """`element` and `gene_row` (positions in the two tables) and `distance`, with all ties.

    The genes are sorted by TSS. An element on a chromosome without genes has no row.
    """
    names = intervals.chromosomes_of(genes)
    tss = intervals.on_one_axis(genes, "tss", names)
    starts, ends = (intervals.on_one_axis(elements, column, names) for column in ("start", "end"))
    after = np.searchsorted(tss, starts)
    sides = tss[np.clip([after - 1, after], 0, len(tss) - 1)]
    distance = intervals.distance_to(starts, ends, sides).min(axis=0)
    first, stop = np.searchsorted(tss, starts - distance), np.searchsorted(tss, ends + distance, side="right")
    element, gene_row = intervals.expand_ranges(first, np.where(elements["chrom"].isin(names), stop, first))
    return pd.DataFrame({"element": element, "gene_row": gene_row, "distance": distance[element]})


def predict(context: Context, options: Settings) -> Prediction:
    elements, genes = context.panel.elements, context.genes.table
    pairs = nearest_genes(elements, genes)
    assigned = pairs["element"].nunique()
    alone = {"no gene on its chromosome": (~elements["chrom"].isin(intervals.chromosomes_of(genes))).sum()}
    context.ledger.count("Elements for the nearest gene", len(elements), alone, kept=assigned)
    funnel = [("Elements", len(elements)), ("With a gene on their chromosome", assigned)]
    return Prediction(pairs.assign(score=1 / (1 + pairs["distance"])), rule=[], funnel=funnel)


def passed_over(stored: Stored, element: int, gene_row: int) -> Reason:
    closest = nearest_genes(stored.elements.iloc[[element]], stored.genes)
    if closest.empty:
        return Reason("no_gene", "The element's chromosome has no annotated gene.")
    gene = stored.genes["gene"][closest["gene_row"][0]]
    return Reason("not_nearest", f"The TSS of {gene} is closer, at {closest['distance'][0]:,} bp.")


METHOD = Method(
    title="Nearest gene",
    about="Assigns every element to the gene whose TSS is closest. It uses no evidence, and is the baseline to beat.",
    score_label="1 / (1 + distance)",
    options=Settings,
    lacks=lacks_panel,
    predict=predict,
    passed_over=passed_over,
    check=lambda context, options: context.panel,
    describe=lambda stored, settings: _DESCRIPTION,
    is_baseline=True,
)
