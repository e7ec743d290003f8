"""A few links worth opening first, each for a different reason."""

from dataclasses import dataclass

import numpy as np

from cislink.core import intervals
from cislink.core.analysis.links import Links
from cislink.core.memoize import remembered
from cislink.core.methods.pairs import strongest_first
from cislink.core.schema import ELEMENT_TYPES

_TELLING_DISTANCE = (30_000, 600_000)
_CANDIDATES = 50


@dataclass(frozen=True)
class Highlight:
    reason: str
    link: int  # its place in the Links
    gene_row: int


@remembered(8)
def intervening_genes(links: Links) -> np.ndarray:
    """For each link, how many other TSSs lie between its element and its TSS; NaN where the TSS is unknown."""
    genes, elements = links.result.genes.dropna(subset="tss"), links.result.elements
    names = intervals.chromosomes_of(genes)
    axis = intervals.on_one_axis(genes, "tss", names)
    starts, ends = (intervals.on_one_axis(elements, side, names)[links.element] for side in ("start", "end"))
    own = np.minimum(links.gene_row, len(axis) - 1)
    before, through = (np.searchsorted(axis, axis, side)[own] for side in ("left", "right"))
    between = np.maximum(before - np.searchsorted(axis, ends, "right"), np.searchsorted(axis, starts) - through)
    return np.where(links.gene_row < len(axis), np.maximum(between, 0), np.nan)


@remembered(8)
def highlights(links: Links) -> list[Highlight]:
    if not len(links):
        return []
    distance = links.result.pairs["distance"].to_numpy(float, na_value=np.nan)[links.rows]
    distal = (distance >= _TELLING_DISTANCE[0]) & (distance <= _TELLING_DISTANCE[1]) & ~links.self_promoter
    degrees, score = links.gene_degrees[links.gene_row], np.nan_to_num(links.column("score"))
    dual = links.element_types[links.element] == ELEMENT_TYPES.index("dual")
    busy = degrees >= min(5, degrees.max())
    targets = np.bincount(links.element)[links.element]
    measured = ~np.isnan(links.column("contact")) if "contact" in links.result.pairs else np.zeros(len(links), bool)
    busiest = (degrees == degrees.max()) & (np.count_nonzero(links.gene_degrees == degrees.max()) == 1)
    reasons = {
        "A dual element, which also silences a gene": dual & distal & ~links.silences & busy,
        # Where the maps cover only some chromosomes, these are the loci that show one.
        "A distant enhancer with a measured contact": distal & ~links.silences & measured & ~measured.all(),
        "A strong enhancer that skips nearer genes": distal & ~links.silences & (intervening_genes(links) > 0) & busy,
        "The strongest enhancer": ~links.silences & ~links.self_promoter,
        "The strongest silencer": links.silences,
        "The gene with the most links": busiest & ~links.self_promoter,
        "The element with the most targets": (targets == targets.max()) & (targets > 1),
        "The longest link": distance == np.nan_to_num(distance).max(),
    }
    found: list[Highlight] = []
    for reason, fits in reasons.items():
        best = np.flatnonzero(fits)
        if len(best) > _CANDIDATES:
            best = best[np.argpartition(-score[best], _CANDIDATES)[:_CANDIDATES]]
        if len(best):
            link = int(strongest_first(links.pairs(best).assign(link=best))["link"].iloc[0])
            if links.gene_row[link] not in [earlier.gene_row for earlier in found]:
                found.append(Highlight(reason, link, int(links.gene_row[link])))
    return found


def telling_link(links: Links, sample: str | None = None) -> Highlight | None:
    """Where a page opens when nothing was asked for. None only without any link."""
    return next(iter(highlights(links)), None)
