"""A few links worth opening first, each for a different reason. They are found by rule, never by a gene's name."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cislink.core import intervals
from cislink.core.analysis.links import Links
from cislink.core.analysis.trust import likely_true
from cislink.core.memoize import remembered
from cislink.core.methods.pairs import strongest_first
from cislink.core.schema import ELEMENT_TYPES

_MOST_HIGHLIGHTS = 8
_MARKER_FOLD = 4  # over the gene's median in the study
_MARKERS_TRIED = 50  # in each sample
_SAMPLES_TRIED = 24
_BEYOND_PROMOTER = 2_000
_TELLING_DISTANCE = (30_000, 600_000)
_CANDIDATES = 50


@dataclass(frozen=True)
class Highlight:
    reason: str
    link: int  # its place in the Links
    gene_row: int
    sample: str | None = None  # where the reason holds in one


@remembered(8)
def intervening_genes(links: Links) -> np.ndarray:
    """For each link, how many other TSSs lie between its element and its TSS; NaN where the TSS is unknown."""
    genes, elements = links.result.genes.dropna(subset="tss"), links.result.elements
    names = intervals.chromosomes_of(genes)
    axis = intervals.on_one_axis(genes, "tss", names)
    starts, ends = (intervals.on_one_axis(elements, side, names)[links.element] for side in ("start", "end"))
    target = np.minimum(links.gene_row, len(axis) - 1)
    before, through = (np.searchsorted(axis, axis, side)[target] for side in ("left", "right"))
    between = np.maximum(before - np.searchsorted(axis, ends, "right"), np.searchsorted(axis, starts) - through)
    return np.where(links.gene_row < len(axis), np.maximum(between, 0), np.nan)


def _distances(links: Links) -> np.ndarray:
    return links.result.pairs["distance"].to_numpy(float, na_value=np.nan)[links.rows]


def _samples_in_view(links: Links, sample: str | None) -> list[str]:
    return links.result.members(sample) if sample else links.result.samples


def _marker_strengths(levels: np.ndarray) -> np.ndarray:
    """Genes by samples: level × log₂ fold over the gene's median, and 0 below _MARKER_FOLD.

    It is high for what a cell type is known by, and not for what all cells make or for a gene that is barely on.
    """
    fold = (levels + 1) / (np.median(levels, axis=1, keepdims=True) + 1)
    return np.where(fold >= _MARKER_FOLD, levels * np.log2(fold), 0)


def _marker_enhancers(links: Links, sample: str | None) -> Iterator[Highlight]:
    """For the most distinctive genes, in the sample where they stand out, the farthest enhancer that is likely true."""
    measurements = links.result.measurements
    measured = measurements.samples["has_expression"].to_numpy(bool)
    names = measurements.samples["sample"][measured].tolist()
    wanted = set(_samples_in_view(links, sample))
    columns = [column for column, name in enumerate(names) if name in wanted]
    if not columns:
        return
    levels = np.nan_to_num(measurements.expression[:, measured])
    strengths = levels if len(names) == 1 else _marker_strengths(levels)
    columns = sorted(columns, key=lambda column: -strengths[:, column].max())[:_SAMPLES_TRIED]
    distance = _distances(links)
    is_distal_enhancer = ~links.silences & (distance >= _BEYOND_PROMOTER)
    candidates = []
    for column in columns:
        name, strength = names[column], strengths[:, column]
        markers = np.argsort(-strength, kind="stable")[:_MARKERS_TRIED]
        usable = np.flatnonzero(is_distal_enhancer & np.isin(links.gene_row, markers[strength[markers] > 0]))
        usable = usable[likely_true(links, name)[usable]]
        reason = f"Highly expressed in {name}" if len(names) == 1 else f"A marker of {name}"
        for gene_row in np.unique(links.gene_row[usable]).tolist():
            of_gene = usable[links.gene_row[usable] == gene_row]
            farthest = int(of_gene[distance[of_gene].argmax()])
            candidates.append((strength[gene_row], Highlight(reason, farthest, gene_row, name)))
    candidates.sort(key=lambda candidate: -candidate[0])
    yield from (highlight for _, highlight in candidates)


def _markers(links: Links, sample: str | None) -> list[Highlight]:
    """Each gene once and, where several samples are in view, each sample once."""
    one_sample = len(_samples_in_view(links, sample)) == 1
    most = 1 if len(links.result.measurements.samples) == 1 else _MOST_HIGHLIGHTS
    chosen: list[Highlight] = []
    for marker in _marker_enhancers(links, sample):
        if all(marker.gene_row != other.gene_row and (one_sample or marker.sample != other.sample) for other in chosen):
            chosen.append(marker)
    return chosen[:most]


def _is_well_expressed(links: Links, sample: str | None) -> np.ndarray:
    """For each link, whether its gene is in the top quarter of the expressed ones. All are, without expression."""
    measurements = links.result.measurements
    samples = measurements.samples
    measured = samples["has_expression"] & samples["sample"].isin(_samples_in_view(links, sample))
    highest = np.nan_to_num(measurements.expression[:, measured.to_numpy(bool)]).max(axis=1, initial=0)
    if not highest.any():
        return np.ones(len(links), bool)
    return np.isin(links.gene_row, np.flatnonzero(highest >= np.quantile(highest[highest > 0], 0.75)))


def _strongest(links: Links, chosen: np.ndarray, scores: np.ndarray) -> int:
    places = np.flatnonzero(chosen)
    if len(places) > _CANDIDATES:
        places = places[np.argpartition(-scores[places], _CANDIDATES)[:_CANDIDATES]]
    return int(strongest_first(links.pairs(places).assign(link=places, score=scores[places]))["link"].iloc[0])


def _remarkable(links: Links, sample: str | None) -> Iterator[Highlight]:
    """The strongest link of each kind that the network has."""
    trusted = likely_true(links, sample) & ~links.self_promoter
    if not trusted.any():
        return
    # A score from activity and contact is highest for a lone gene in a desert, whether or not it is on.
    if links.result.method.decoy_counts is None and (expressed := trusted & _is_well_expressed(links, sample)).any():
        trusted = expressed
    distance, scores = _distances(links), np.nan_to_num(links.scores_in(sample))
    enhancers = trusted & ~links.silences
    distal = enhancers & (distance >= _TELLING_DISTANCE[0]) & (distance <= _TELLING_DISTANCE[1])
    regulators = np.bincount(links.gene_row, trusted)[links.gene_row]
    targets = np.bincount(links.element, trusted)[links.element]
    well_linked = regulators >= min(5, regulators.max())
    dual = links.element_types[links.element] == ELEMENT_TYPES.index("dual")
    has_contact = np.zeros(len(links), bool)
    if "contact" in links.result.pairs:
        has_contact = ~np.isnan(links.column("contact"))
    kinds = {
        "A dual element, which also silences a gene": distal & dual & well_linked,
        # Where the maps cover only some chromosomes, these are the loci that show one.
        "A distant enhancer with a measured contact": distal & has_contact & ~has_contact.all(),
        "An enhancer that skips nearer genes": distal & (intervening_genes(links) > 0) & well_linked,
        "The strongest silencer": trusted & links.silences,
        "A strong enhancer": enhancers & ~(distance < _BEYOND_PROMOTER),
        "A gene with many links": trusted & (regulators == regulators.max()) & (regulators > 1),
        "An element with several targets": trusted & (targets == targets.max()) & (targets > 1),
        "A long-range link": trusted & (distance == np.nan_to_num(distance[trusted]).max()),
    }
    for reason, fits in kinds.items():
        if fits.any():
            link = _strongest(links, fits, scores)
            yield Highlight(reason, link, int(links.gene_row[link]))


@remembered(8)
def highlights(links: Links, sample: str | None = None) -> list[Highlight]:
    """One a gene, and none that is likelier false than true. With a sample or group, only its links."""
    if not len(links):
        return []
    # A method that finds silencers has its own things to show, and cannot see what is active in one sample alone.
    first = [] if links.silences.any() else _markers(links, sample)
    by_gene: dict[int, Highlight] = {}
    for highlight in [*first, *_remarkable(links, sample)]:
        by_gene.setdefault(highlight.gene_row, highlight)
    return list(by_gene.values())[:_MOST_HIGHLIGHTS]


def telling_link(links: Links, sample: str | None = None) -> Highlight | None:
    """Where a page opens when nothing was asked for. None only without any link."""
    if not len(links):
        return None
    if best := highlights(links, sample):
        return best[0]
    active = links.active_in(sample)
    preferences = (active & ~links.self_promoter, active, np.ones(len(links), bool))
    chosen = next(kept for kept in preferences if kept.any())
    link = _strongest(links, chosen, links.column("score"))
    return Highlight("The strongest link", link, int(links.gene_row[link]))
