"""What a study's samples, taken together, say about each element and gene. `learned` adds it to any one sample."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core import intervals
from cislink.core.inputs.cells import promoter_windows
from cislink.core.intervals import COORDINATES
from cislink.core.methods.cells.learned_features import normal_scores

PROFILE = [f"profile_{axis}" for axis in range(16)]
_PROFILE_UNIT = 127  # profiles are kept as bytes
_CLOSED = -2  # the normal score that a closed element stands at
_LEAST_LEVEL = 1  # per million
_STRONG_SHARE = 0.1
_UNLIKE = 0.2  # two cell types: this share of one's strong enhancers is closed in the other
_ONE_CELL_TYPE = 1.2  # with noise
_ENOUGH_CELL_TYPES = 6  # as many as the blood samples that the model was fitted with amount to
_ELEMENTS_TO_COMPARE = 50_000


@dataclass(frozen=True)
class AcrossSamples:
    places: pd.DataFrame  # the panel's elements, and then those that only a cell has
    elements: pd.DataFrame  # for each place: breadth, variability and its profile
    genes: pd.DataFrame  # promoter_breadth, specificity and its profile
    cell_types: float  # how many the samples amount to
    cell_types_with_expression: float

    @property
    def trust(self) -> float:
        return _trust(self.cell_types)

    @property
    def trust_in_expression(self) -> float:
        return _trust(self.cell_types_with_expression)

    def of_own_elements(self, elements: pd.DataFrame) -> pd.DataFrame:
        """The columns of `elements` for a cell's own, each from the place that it overlaps most."""
        return self.elements.iloc[_best_place(elements, self.places)].set_axis(elements.index)


def _trust(cell_types: float) -> float:
    """The weight of these features, from 0 for donors of one cell type to 1 for six cell types or more."""
    if cell_types < _ONE_CELL_TYPE:
        return 0
    return min(float(np.log(cell_types) / np.log(_ENOUGH_CELL_TYPES)), 1)


def covariation(gene_profiles: np.ndarray, element_profiles: np.ndarray) -> np.ndarray:
    """Genes by elements: the correlation of expression with accessibility. Sums of bytes are exact in any order."""
    return np.matmul(gene_profiles, element_profiles.T, dtype=np.float32) / np.float32(_PROFILE_UNIT**2)


def _best_place(elements: pd.DataFrame, places: pd.DataFrame) -> np.ndarray:
    element, place = intervals.overlaps(elements, places)
    starts = np.maximum(elements["start"].to_numpy()[element], places["start"].to_numpy()[place])
    ends = np.minimum(elements["end"].to_numpy()[element], places["end"].to_numpy()[place])
    order = np.lexsort((place, starts - ends, element))
    _, best = np.unique(element[order], return_index=True)
    assert len(best) == len(elements), "the places were made from these elements"
    return place[order[best]]


def _places(panel_elements: pd.DataFrame | None, cells: list[pd.DataFrame]) -> pd.DataFrame:
    if panel_elements is None:
        return intervals.merge(*cells)
    if not cells:
        return panel_elements[COORDINATES]
    beyond_panel = [cell[~intervals.overlaps_any(cell, panel_elements)] for cell in cells]
    places = pd.concat([panel_elements[COORDINATES], intervals.merge(*beyond_panel)], ignore_index=True)
    return places.astype({"chrom": "category"})


def _open_places(
    places: pd.DataFrame, panel_scores: sparse.csc_array | None, cells: list[pd.DataFrame]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each sample, the places that are open in it, and how far above closed each stands, as a normal score."""

    def above_closed(signal: np.ndarray) -> np.ndarray:
        return np.maximum(normal_scores(signal) - _CLOSED, 0)

    if panel_scores is not None:
        for first, stop in zip(panel_scores.indptr[:-1], panel_scores.indptr[1:], strict=True):
            yield panel_scores.indices[first:stop], above_closed(panel_scores.data[first:stop])
    index = intervals.IntervalIndex(places) if cells else None
    for cell in cells:
        assert index
        element, place = index.overlaps(cell)
        highest = pd.Series(above_closed(cell["activity"].to_numpy())[element]).groupby(place).max()
        yield highest.index.to_numpy(), highest.to_numpy()


def _specificity(expression: np.ndarray) -> np.ndarray:
    """From 0 for the most even gene to 1: the mean of its ranks by τ and by the spread of its log expression.

    τ = Σ(1 − level / highest level) / (samples − 1), from Yanai et al. (2005).
    """
    counted = np.count_nonzero(~np.isnan(expression), axis=1)
    highest = np.fmax.reduce(expression, axis=1, initial=0)
    judged = (counted > 1) & (highest >= _LEAST_LEVEL)
    specificity = np.full(len(expression), np.nan)
    if judged.any():
        levels = expression[judged]
        tau = (counted[judged] - np.nansum(levels, axis=1) / highest[judged]) / (counted[judged] - 1)
        spread = np.nanstd(np.log1p(levels), axis=1)
        specificity[judged] = pd.DataFrame({"tau": tau, "spread": spread}).rank(pct=True).mean(axis=1)
    return specificity


def _centred_logs(expression: np.ndarray) -> np.ndarray:
    """A missing value stands at its gene's mean, where it adds nothing to a correlation."""
    logs = np.log1p(expression)
    counted = np.maximum(np.count_nonzero(~np.isnan(logs), axis=1), 1)
    logs -= (np.nansum(logs, axis=1) / counted)[:, None]
    return np.nan_to_num(logs, copy=False)


def _main_axes(centred: np.ndarray) -> np.ndarray:
    """Samples by the 16 directions in which expression varies most. Those that do not exist are 0.

    Up to 17 samples they span all variation, and the cosine of two profiles is Pearson's correlation. With more,
    they keep a correlation as precise as in the study that the model was fitted on, and as cheap.
    """
    variances, directions = np.linalg.eigh(centred.T @ centred)
    kept = np.flatnonzero(variances > 1e-9 * variances.max())[::-1][: len(PROFILE)]
    axes = np.zeros((centred.shape[1], len(PROFILE)), np.float32)
    axes[:, : len(kept)] = directions[:, kept]
    return axes


def _as_profiles(vectors: np.ndarray) -> pd.DataFrame:
    """Each row at unit length, in bytes. One that does not vary is 0."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    scale = np.divide(_PROFILE_UNIT, lengths, out=np.zeros_like(lengths), where=lengths > 1e-4)
    return pd.DataFrame(np.rint(vectors * scale).astype(np.int8), columns=PROFILE)


def _likeness(is_open: np.ndarray, is_strong: np.ndarray) -> np.ndarray:
    """Samples by samples, from two tables of samples by distal elements: 1 for one cell type and 0 for two.

    Of the two ways to compare a pair, the closer counts, so that a shallow sample is like a deep one.
    """
    strong = is_strong.astype(np.float32)
    closed_in_other = strong @ (~is_open).astype(np.float32).T / np.maximum(strong.sum(axis=1, keepdims=True), 1)
    return 1 - np.minimum(np.minimum(closed_in_other, closed_in_other.T) / _UNLIKE, 1)


def _cell_types(likeness: np.ndarray) -> float:
    """Each sample counts as one over the number of samples like it, itself included."""
    return float((1 / likeness.sum(axis=1)).sum())


def across_samples(
    panel_elements: pd.DataFrame | None,
    panel_scores: sparse.csc_array | None,
    cells: list[pd.DataFrame],
    genes: pd.DataFrame,
    expression: np.ndarray,
) -> AcrossSamples:
    """The samples are the columns of `panel_scores`, and then `cells`: each one's open elements with their `activity`.

    `expression` is genes by those samples, per million. Where fewer than two have data, a feature is missing.
    """
    places = _places(panel_elements, cells)
    has_expression = ~np.isnan(expression).all(axis=0)
    centred = _centred_logs(expression)
    axes = _main_axes(centred)
    chromosome, chromosomes = pd.factorize(places["chrom"])
    gene, at_promoter = intervals.overlaps(promoter_windows(genes), places)
    compared = np.ones(len(places), bool)
    compared[at_promoter] = False
    compared[np.arange(len(places)) % (len(places) // _ELEMENTS_TO_COMPARE + 1) > 0] = False

    open_count, total, squares = np.zeros((3, len(places)))
    profiles = np.zeros((len(places), len(PROFILE)), np.float32)
    promoter_total = np.zeros(len(genes))
    covers = np.zeros((expression.shape[1], len(chromosomes)), bool)
    is_open, is_strong = np.zeros((2, expression.shape[1], compared.sum()), bool)
    for sample, (opened, scores) in enumerate(_open_places(places, panel_scores, cells)):
        open_count[opened] += 1
        total[opened] += scores
        squares[opened] += scores**2
        profiles[opened] += np.outer(scores.astype(np.float32), axes[sample])
        covers[sample, chromosome[opened]] = True
        by_place = np.full(len(places), np.nan)
        by_place[opened] = scores
        promoter = np.zeros(len(genes))
        np.fmax.at(promoter, gene, by_place[at_promoter])
        promoter_total += promoter
        distal = by_place[compared]
        is_open[sample] = ~np.isnan(distal)
        if is_open[sample].any():
            is_strong[sample] = distal >= np.nanquantile(distal, 1 - _STRONG_SHARE)

    # A sample without data on a chromosome is not closed there, so it is left out of that chromosome's means.
    samples_on = pd.Series(covers.sum(axis=0), chromosomes.astype("str")).where(lambda count: count > 1)
    samples = samples_on.to_numpy()[chromosome]
    profiles[~covers[has_expression].all(axis=0)[chromosome]] = 0
    variance = np.maximum(squares / samples - (total / samples) ** 2, 0)
    of_elements = pd.DataFrame({"breadth": open_count / samples, "variability": np.sqrt(variance)}, dtype=np.float32)
    samples_of_gene = samples_on.reindex(genes["chrom"].astype("str")).to_numpy()
    of_genes = pd.DataFrame(
        {"promoter_breadth": promoter_total / samples_of_gene, "specificity": _specificity(expression)},
        dtype=np.float32,
    )
    likeness = _likeness(is_open, is_strong)
    cell_types_with_expression = _cell_types(likeness[np.ix_(has_expression, has_expression)])
    if not _trust(cell_types_with_expression):
        of_genes["specificity"] = np.float32(np.nan)
    return AcrossSamples(
        places,
        of_elements.join(_as_profiles(profiles)),
        of_genes.join(_as_profiles(centred @ axes)),
        _cell_types(likeness),
        cell_types_with_expression,
    )
