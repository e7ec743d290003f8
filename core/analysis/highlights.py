"""A few links worth opening first, each for a different reason. They are found by rule, never by a gene's name."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.analysis.links import Links
from cislink.core.analysis.trust import EVEN_ODDS
from cislink.core.memoize import remembered
from cislink.core.methods.pairs import strongest_first
from cislink.core.schema import ELEMENT_TYPES
from cislink.core.statistics import quantile_of_known
from cislink.core.study.measurements import Measurements

_MOST_HIGHLIGHTS = 8
_MARKER_FOLD = 4  # over the gene's median in the study
_MARKERS_TRIED = 50  # in each sample
_SAMPLES_TRIED = 24
_SAMPLES_FOR_MEDIAN = 200
# An FDR is a mean over all stronger pairs, so the weakest pair at this one is false about twice as often.
_LIKELY_TRUE_FDR = 0.25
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


@remembered(1)
def _distances(links: Links) -> np.ndarray:
    return links.result.pairs["distance"].to_numpy(float, na_value=np.nan)[links.rows]


def _samples_in_view(links: Links, sample: str | None) -> list[str]:
    return links.result.members(sample) if sample else links.result.samples


def _likely_true(links: Links, places: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Which of these links, at these scores, are likelier true than false, as far as their method can tell."""
    pairs = links.result.pairs
    if links.result.method.score_is_probability:
        return scores >= EVEN_ODDS
    if "empirical_fdr" not in pairs:
        return np.ones(len(places), bool)
    return ~(pairs["empirical_fdr"].to_numpy()[links.rows[places]] > _LIKELY_TRUE_FDR)


@remembered(1)
def _marker_genes(measurements: Measurements) -> dict[str, pd.Series]:
    """For each sample with expression, the strengths of its most distinctive genes by gene row, strongest first.

    The strength is level × log₂ fold over the gene's median. It is high for what a cell type is known by, and not for
    what all cells make or for a gene that is barely on. With one sample, it is the level alone.
    """
    samples = measurements.samples
    columns = np.flatnonzero(samples["has_expression"])
    if not len(columns):
        return {}
    spread = columns[:: len(columns) // _SAMPLES_FOR_MEDIAN + 1]
    median = quantile_of_known(measurements.expression[:, spread].astype(np.float32), 0.5)
    markers = {}
    for name, column in zip(samples["sample"].iloc[columns], columns, strict=True):
        level = measurements.expression[:, column].astype(np.float32)
        if len(columns) == 1:
            rows, strength = np.flatnonzero(level > 0), level[level > 0]
        else:
            fold = (level + 1) / (median + 1)
            rows = np.flatnonzero(fold >= _MARKER_FOLD)
            strength = level[rows] * np.log2(fold[rows])
        best = np.argsort(-strength, kind="stable")[:_MARKERS_TRIED]
        markers[name] = pd.Series(strength[best], rows[best])
    return markers


def _marker_enhancers(links: Links, sample: str, markers: pd.Series, reason: str) -> Iterator[Highlight]:
    """Each marker's farthest enhancer that is likely true in the sample, for those that have one."""
    places, scores = links.in_sample(sample)
    is_marker = np.zeros(len(links.result.genes), bool)
    is_marker[markers.index] = True
    places = places[is_marker[links.gene_row[places]] & ~links.silences[places] & _likely_true(links, places, scores)]
    distance = _distances(links)[places]
    for gene_row in markers.index:
        of_gene = (links.gene_row[places] == gene_row) & (distance >= _BEYOND_PROMOTER)
        if of_gene.any():
            yield Highlight(reason, int(places[of_gene][distance[of_gene].argmax()]), int(gene_row), sample)


def _markers(links: Links, sample: str | None) -> list[Highlight]:
    """The best marker of each sample in view, the most distinctive first; or several of the only one."""
    by_sample = _marker_genes(links.result.measurements)
    names = [name for name in _samples_in_view(links, sample) if name in by_sample and len(by_sample[name])]
    names.sort(key=lambda name: -by_sample[name].iloc[0])
    is_alone = len(by_sample) == 1  # after its first gene come the ribosome's
    most_a_sample = _MOST_HIGHLIGHTS if len(names) == 1 and not is_alone else 1
    chosen: dict[int, Highlight] = {}
    for name in names[:_SAMPLES_TRIED]:
        reason = f"Highly expressed in {name}" if is_alone else f"A marker of {name}"
        candidates = _marker_enhancers(links, name, by_sample[name], reason)
        new = (marker for marker in candidates if marker.gene_row not in chosen)
        chosen |= {marker.gene_row: marker for marker in islice(new, most_a_sample)}
        if len(chosen) >= _MOST_HIGHLIGHTS:
            break
    return list(chosen.values())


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
    distance, scores = _distances(links), links.scores_in(sample)
    trusted = ~np.isnan(scores) & _likely_true(links, np.arange(len(links)), scores) & ~links.self_promoter
    if not trusted.any():
        return
    # A score from activity and contact is highest for a lone gene in a desert, whether or not it is on.
    if links.result.method.decoy_counts is None and (expressed := trusted & _is_well_expressed(links, sample)).any():
        trusted = expressed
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
    # A method that finds silencers is better shown by its kinds of link.
    markers = [] if links.silences.any() else _markers(links, sample)
    by_gene = {marker.gene_row: marker for marker in markers}
    if len(by_gene) < _MOST_HIGHLIGHTS:
        for highlight in _remarkable(links, sample):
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
