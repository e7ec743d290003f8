"""The learned method's features. They are ranks, shares and distances, so no assay's units or depth enter."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from cislink.core import intervals
from cislink.core.inputs.genes import classify_elements
from cislink.core.methods.cells.abc import Abc
from cislink.core.methods.cells.model import CellTables, Chromosome, Fit
from cislink.core.methods.cells.pairs import Tile, midpoint_tiles, midpoints, power_law

# Each feature's column in the pairs, and the words for a low and for a high value.
FEATURES = {
    "log_distance": ("a short distance", "a long distance"),
    "element_share": (
        "a small share of the activity that reaches the gene",
        "a large share of the activity that reaches the gene",
    ),
    "gene_share": ("rival promoters near the element", "few rival promoters near the element"),
    "cluster": ("few other elements within 20 kb", "many other elements within 20 kb"),
    "promoters_between": ("few open promoters in between", "many open promoters in between"),
    "in_other_gene": ("lying in no other gene", "lying in another gene"),
    "promoter_rank": ("a weak promoter", "a strong promoter"),
    "closeness": ("little of the surrounding activity near the TSS", "much of the surrounding activity near the TSS"),
    "expression_rank": ("modest expression", "high expression"),
    "housekeeping": ("not being a housekeeping gene", "being a housekeeping gene"),
}
OPTIONAL = {"expression_rank": "expression", "housekeeping": "housekeeping"}  # with the name that each gives a fit
_OF_GENES = ["promoter_rank", *OPTIONAL]
_WIDTH = 500
_CLUSTER = 20_000
_PROMOTER = 1_000
_LEAST_TPM = 1


def fit_name(features: list[str]) -> str:
    return " + ".join(["accessibility", *(name for feature, name in OPTIONAL.items() if feature in features)])


def _joined(elements: pd.DataFrame) -> pd.DataFrame:
    """Narrow peaks under 500 bases apart make one element, as they do in ABC's recipe and in a CRISPR screen."""
    narrow = (elements["end"] - elements["start"] < _WIDTH).to_numpy()
    middles = _middles(elements, intervals.chromosomes_of(elements))
    opens = np.flatnonzero(np.r_[True, ~(narrow[1:] & narrow[:-1] & (np.diff(middles) < _WIDTH))])
    ends, activities = (elements[column].to_numpy() for column in ("end", "activity"))
    first = elements[["chrom", "start"]].iloc[opens]
    return intervals.sort(
        first.assign(end=np.maximum.reduceat(ends, opens), activity=np.add.reduceat(activities, opens))
    )


def _middles(elements: pd.DataFrame, chromosomes: list[str]) -> np.ndarray:
    return intervals.on_one_axis(elements, "start", chromosomes) + (elements["end"] - elements["start"]).to_numpy() // 2


def _sums_below(positions: np.ndarray, weights: np.ndarray, places: np.ndarray) -> np.ndarray:
    order = np.argsort(positions, kind="stable")
    return np.r_[0, np.cumsum(weights[order])][np.searchsorted(positions[order], places)]


def _crowding(middles: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Each element's counted neighbours, fading to nothing at 20 kb. In whole bases, so that ties are exact."""
    places = middles + np.array([[-_CLUSTER], [0], [_CLUSTER]])
    ramps = places * _sums_below(middles, counted, places) - _sums_below(middles, middles * counted, places)
    return ramps[0] - 2 * ramps[1] + ramps[2] - _CLUSTER * counted


def _normal_scores(values: np.ndarray) -> np.ndarray:
    return ndtri((pd.Series(values).rank().to_numpy() - 0.5) / len(values))


def with_features(cell: CellTables, genes: pd.DataFrame, housekeeping: np.ndarray | None) -> CellTables:
    """ABC's tables, with the features that belong to one element or one gene. An unknown feature is missing."""
    elements = _joined(cell.elements)
    elements["element_class"] = classify_elements(elements, genes)
    is_promoter = (elements["element_class"] == "promoter").to_numpy()
    middles = _middles(elements, intervals.chromosomes_of(elements))
    # Every assay's activities take one shape, the standard log-normal, so only their order counts.
    level = np.exp(_normal_scores(elements["activity"].to_numpy()))
    elements["level"] = level
    elements["cluster"] = _normal_scores(_crowding(middles, ~is_promoter))

    gene, element = intervals.overlaps(intervals.around(genes, "tss", _WIDTH, _WIDTH), elements)
    promoter = pd.Series(np.bincount(gene, level[element], len(genes)))
    tpm = cell.genes["tpm"]
    of_genes = {
        "body_start": genes["start"],
        "body_end": genes["end"],
        "promoter_rank": promoter[promoter > 0].rank(pct=True).reindex(genes.index, fill_value=0),
        # 1 at the top and 0 at 1 TPM, however many silent genes the annotation holds.
        "expression_rank": (1 - tpm.rank(ascending=False) / max((tpm >= _LEAST_TPM).sum(), 1)).clip(lower=-1),
        "housekeeping": np.nan if housekeeping is None else housekeeping.astype(float),
    }
    return replace(cell, elements=elements, genes=cell.genes[["reason", "tpm", "expressed"]].assign(**of_genes))


def _log_totals(tile: Tile, values: np.ndarray) -> np.ndarray:
    totals = tile.totals(values)
    return np.log(np.where(totals > 0, totals, np.nan))


class Learned(Abc):
    """Each gene brings its own coefficients: the columns `weight.intercept` and `weight.FEATURE`."""

    own_columns: ClassVar = dict.fromkeys(FEATURES, "float64")

    def fit(self, chromosome: Chromosome) -> Fit:
        promoters = np.sort(midpoints(chromosome.elements[chromosome.elements["element_class"] == "promoter"]))
        totals = np.zeros(len(chromosome.elements))
        for tile, distance in midpoint_tiles(chromosome.elements, promoters, self.options.window):
            totals[tile.elements] += (self._by_distance(distance) * tile.inside).sum(axis=0)
        return Fit(elements={"promoter_contact": totals})

    def _by_distance(self, distance: np.ndarray) -> np.ndarray:
        return power_law(distance, self.options.gamma, self.options.scale)

    def tiles(self, chromosome: Chromosome) -> Iterator[Tile]:
        middles, classes = midpoints(chromosome.elements), chromosome.elements["element_class"]
        level, cluster, reached = (
            chromosome.elements[name].to_numpy() for name in ("level", "cluster", "promoter_contact")
        )
        genes = {name: column.to_numpy()[:, None] for name, column in chromosome.genes.items()}
        is_genic, promoters = (classes == "genic").to_numpy(), level * (classes == "promoter").to_numpy()
        before = _sums_below(middles, promoters, middles)
        left, right = (_sums_below(middles, promoters, genes["tss"] + step) for step in (-_PROMOTER, _PROMOTER))
        for tile in super().tiles(chromosome):
            near, gene = tile.elements, {name: values[tile.genes] for name, values in genes.items()}
            distance = np.abs(middles[near] - gene["tss"])
            expected = self._by_distance(distance) if chromosome.measured else tile.columns["contact"]
            strength = level[near] * np.sqrt(tile.columns["contact"])
            total = _log_totals(tile, strength)
            by_distance = _log_totals(tile, level[near] * np.sqrt(expected)) if chromosome.measured else total
            between = np.maximum(before[near] - right[tile.genes], left[tile.genes] - (before + promoters)[near])
            outside_body = (middles[near] < gene["body_start"]) | (middles[near] > gene["body_end"])
            features = {
                "log_distance": np.log(distance + _PROMOTER),
                "element_share": np.log(strength) - total,
                "gene_share": np.log(expected / np.maximum(reached[near], expected)),
                "cluster": cluster[near],
                "promoters_between": np.log1p(np.maximum(between, 0)),
                "in_other_gene": (is_genic[near] & outside_body).astype(float),
                "closeness": _log_totals(tile, level[near] * expected) - by_distance,
                **{name: gene[name] for name in _OF_GENES},
            }
            odds = gene["weight.intercept"] + sum(
                gene[f"weight.{name}"] * (np.nan_to_num(values) if name in OPTIONAL else values)
                for name, values in reversed(features.items())  # the genes' small arrays first
            )
            columns = {name: tile.columns[name] for name in ("contact", "activity", "self_promoter")}
            eligible = tile.columns["eligible"] & gene["expressed"]
            yield replace(tile, columns={"score": expit(odds), **columns, "eligible": eligible, **features})
