"""What a study's samples, taken together, say about each element and gene. `learned` adds it to any one sample."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core import intervals
from cislink.core.inputs.cells import promoter_windows
from cislink.core.intervals import COORDINATES
from cislink.core.methods.cells.cell_types import count_cell_types, likeness, trust_in
from cislink.core.methods.cells.gene_use import gene_use
from cislink.core.methods.cells.learned_features import normal_scores

PROFILE = [f"profile_{axis}" for axis in range(16)]
_PROFILE_UNIT = 127  # profiles are kept as bytes
_CLOSED = -2  # the normal score that a closed element stands at
_LEAST_LEVEL = 1  # per million
_ELEMENTS_TO_COMPARE = 50_000


@dataclass(frozen=True)
class AcrossSamples:
    places: pd.DataFrame  # the panel's elements, and then those that only a cell has
    elements: pd.DataFrame  # for each place: breadth, variability and its profile
    genes: pd.DataFrame  # promoter_breadth, specificity, its profile and, if expression is trusted, `gene_use`
    cell_types: float  # how many the samples amount to
    cell_types_with_expression: float

    @property
    def trust(self) -> float:
        return trust_in(self.cell_types)

    @property
    def trust_in_expression(self) -> float:
        return trust_in(self.cell_types_with_expression)

    def of_own_elements(self, elements: pd.DataFrame) -> pd.DataFrame:
        """The columns of `elements` for a cell's own, each from the place that it overlaps most."""
        return self.elements.iloc[_best_place(elements, self.places)].set_axis(elements.index)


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
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    scale = np.divide(_PROFILE_UNIT, lengths, out=np.zeros_like(lengths), where=lengths > 1e-4)
    return pd.DataFrame(np.rint(vectors * scale).astype(np.int8), columns=PROFILE)


class _Sums:
    """Sums over the samples, which are added one at a time so that no dense matrix of them all is ever held."""

    def __init__(self, places: pd.DataFrame, genes: pd.DataFrame, axes: np.ndarray) -> None:
        self._axes = axes
        self._gene, self._at_promoter = intervals.overlaps(promoter_windows(genes), places)
        evenly_spread = np.arange(0, len(places), len(places) // _ELEMENTS_TO_COMPARE + 1)
        self._compared = np.setdiff1d(evenly_spread, self._at_promoter)
        self.chromosome, self.chromosomes = pd.factorize(places["chrom"])

        self.open_count, self.total, self.squares = np.zeros((3, len(places)))
        self.promoter_total = np.zeros(len(genes))
        self.profiles = np.zeros((len(places), len(PROFILE)), np.float32)
        self.covers = np.zeros((len(axes), len(self.chromosomes)), bool)  # samples by chromosomes
        self.distal_scores = np.empty((len(axes), len(self._compared)), np.float32)

    def add(self, sample: int, opened: np.ndarray, scores: np.ndarray) -> None:
        self.open_count[opened] += 1
        self.total[opened] += scores
        self.squares[opened] += scores**2
        self.profiles[opened] += np.outer(scores.astype(np.float32), self._axes[sample])
        self.covers[sample, self.chromosome[opened]] = True

        by_place = np.full(len(self.total), np.nan)
        by_place[opened] = scores
        self.distal_scores[sample] = by_place[self._compared]
        strongest_at_promoter = np.zeros(len(self.promoter_total))
        np.fmax.at(strongest_at_promoter, self._gene, by_place[self._at_promoter])
        self.promoter_total += strongest_at_promoter

    def samples_at(self, rows: pd.DataFrame) -> np.ndarray:
        """The samples with data on each row's chromosome: the others are not closed there. One is too few."""
        counts = pd.Series(self.covers.sum(axis=0), self.chromosomes.astype("str"))
        return rows["chrom"].map(counts[counts > 1]).to_numpy(float)


def across_samples(
    panel_elements: pd.DataFrame | None,
    panel_scores: sparse.csc_array | None,
    cells: list[pd.DataFrame],
    genes: pd.DataFrame,
    expression: np.ndarray,
    tpm: np.ndarray | None = None,
) -> AcrossSamples:
    """The samples are the columns of `panel_scores`, and then `cells`: each one's open elements with their `activity`.

    `expression` is genes by those samples, per million. Where fewer than two have data, a feature is missing.
    `tpm` is the same as each sample is scored on it, where that differs: a cell's TPM among a panel's counts.
    """
    places = _places(panel_elements, cells)
    centred = _centred_logs(expression)
    axes = _main_axes(centred)
    sums = _Sums(places, genes, axes)
    for sample, (opened, scores) in enumerate(_open_places(places, panel_scores, cells)):
        sums.add(sample, opened, scores)

    has_expression = ~np.isnan(expression).all(axis=0)
    alike = likeness(sums.distal_scores)
    cell_types_with_expression = count_cell_types(alike[np.ix_(has_expression, has_expression)])

    samples = sums.samples_at(places)
    variance = np.maximum(sums.squares / samples - (sums.total / samples) ** 2, 0)
    of_elements = {"breadth": sums.open_count / samples, "variability": np.sqrt(variance)}
    is_in_all_samples = sums.covers[has_expression].all(axis=0)[sums.chromosome]
    sums.profiles[~is_in_all_samples] = 0
    of_genes = {
        "promoter_breadth": sums.promoter_total / sums.samples_at(genes),
        "specificity": _specificity(expression) if trust_in(cell_types_with_expression) else np.nan,
    }
    gene_table = pd.DataFrame(of_genes, dtype=np.float32).join(_as_profiles(centred @ axes))
    if trust_in(cell_types_with_expression):
        gene_table = gene_table.join(gene_use(expression if tpm is None else tpm))
    return AcrossSamples(
        places,
        pd.DataFrame(of_elements, dtype=np.float32).join(_as_profiles(sums.profiles)),
        gene_table,
        count_cell_types(alike),
        cell_types_with_expression,
    )
