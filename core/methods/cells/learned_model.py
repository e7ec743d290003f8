"""The learned score: a logistic function of a pair's features, with the weights of the gene's fit and chromosome."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from cislink.core.methods.cells.abc_model import Abc, common_columns, positive
from cislink.core.methods.cells.across_samples import PROFILE, covariation
from cislink.core.methods.cells.gene_use import ranks_where_used
from cislink.core.methods.cells.learned_features import FEATURES, OF_ELEMENTS, OF_GENES
from cislink.core.methods.cells.model import Chromosome, Columns
from cislink.core.methods.cells.pairs import Tile, midpoints
from cislink.core.methods.cells.picking import ElementTerm, Picked, every_open, reaching

Weights = dict[str, float]  # `intercept`, and the features that the fit has
_PROMOTER = 1_000


@dataclass(frozen=True)
class Learned(Abc):
    weights: pd.DataFrame  # a row for each `chrom` and `fit`; a feature that the fit lacks is missing
    across_genes: pd.DataFrame | None = None  # `AcrossSamples.genes`; the elements then have their part as columns
    own_columns: ClassVar = dict.fromkeys(FEATURES, "float64")

    def fits_on(self, chrom: str) -> dict[str, Weights]:
        rows = self.weights[self.weights["chrom"] == chrom].drop(columns="chrom").set_index("fit")
        return {str(fit): terms.dropna().to_dict() for fit, terms in rows.iterrows()}

    def picked_pairs(self, chromosome: Chromosome, activity: np.ndarray, floor: float | None) -> Iterator[Columns]:
        fits = self.fits_on(chromosome.genes["chrom"].iloc[0])
        expressed = chromosome.of_genes("expressed", bool)
        genes = np.arange(len(expressed)) if floor is None else np.flatnonzero(expressed.any(axis=1))
        expressed, fit_of = expressed[genes], chromosome.of_genes("fit", object)[genes]
        fits = {fit: fits[fit] for fit in pd.unique(fit_of.ravel())}
        uses = {fit: fit_of == fit for fit in fits}
        fitted = {name for weights in fits.values() for name in weights}
        features = _Features(chromosome, genes, fitted, self.across_genes)
        least_contact = self.expected_contact(self.options.window)
        element_terms: dict[str, ElementTerm] = {}
        element_rows, gene_rows = chromosome.elements.index.to_numpy(), chromosome.genes.index.to_numpy()[genes]

        for contacts in self.contact_tiles(chromosome, genes):
            tile = features.of_tile(contacts)
            for fit, weights in fits.items():
                wanted = uses[fit][tile.contacts.genes]
                if floor is not None:
                    wanted = wanted & expressed[tile.contacts.genes]
                if not wanted.any():
                    continue
                if floor is None or not _can_be_bounded(weights):
                    picked = every_open(contacts, chromosome.is_open, wanted)
                else:
                    if fit not in element_terms:
                        element_terms[fit] = features.element_term(weights, least_contact)
                    gene_term = np.where(wanted, np.nan_to_num(tile.gene_term(weights), nan=-np.inf), -np.inf)
                    picked = reaching(contacts, tile.pair_term(weights), element_terms[fit], gene_term, logit(floor))
                values = features.of_pairs(tile, picked)
                pairs = common_columns(picked, element_rows, gene_rows, activity)
                pairs["eligible"] = pairs["eligible"] & expressed[picked.gene, picked.sample]
                odds = np.full(len(picked.sample), weights["intercept"]) + _weighted_sum(weights, values)
                yield pairs | values | {"score": expit(odds)}


def _weighted_sum(weights: Weights, features: Columns) -> np.ndarray:
    """A weight of 0 ignores its feature, even a missing one."""
    return sum((weights[name] * values for name, values in features.items() if weights.get(name)), np.array(0.0))


def _can_be_bounded(weights: Weights) -> bool:
    """The bound leaves out `promoters_between`, and lets `gene_share` pass 0. Both must then only raise it."""
    return weights["promoters_between"] <= 0 <= weights["gene_share"]


@dataclass(frozen=True)
class _FeatureTile:
    contacts: Tile
    of_pairs: Columns  # features that are the same in every sample, as the tile's genes by its elements
    of_genes: Columns  # the tile's genes by samples
    log_total: np.ndarray  # likewise: the sum of level × √contact over the gene's pairs

    def pair_term(self, weights: Weights) -> np.ndarray:
        columns = self.contacts.columns
        term = weights["element_share"] / 2 * np.log(columns["contact"], dtype=np.float32)
        term += _weighted_sum(weights, self.of_pairs)
        term += weights["gene_share"] * np.log(columns["expected"], dtype=np.float32)
        return np.where(columns["eligible"], term, -np.inf)

    def gene_term(self, weights: Weights) -> np.ndarray:
        return weights["intercept"] + _weighted_sum(weights, self.of_genes) - weights["element_share"] * self.log_total


class _Features:
    """The features of a chromosome's pairs with some of its genes, in all its samples."""

    def __init__(
        self, chromosome: Chromosome, genes: np.ndarray, fitted: set[str], across: pd.DataFrame | None
    ) -> None:
        self._chromosome = chromosome
        self._genes = {name: chromosome.genes[name].to_numpy()[genes] for name in ("start", "end", "tss")}
        self._middles = midpoints(chromosome.elements)
        self._is_genic = (chromosome.elements["element_class"] == "genic").to_numpy()
        self._is_promoter = (chromosome.elements["element_class"] == "promoter").to_numpy()
        self._level = chromosome.of_elements("level")
        self._promoter_contact = chromosome.of_elements("promoter_contact")
        # Only those that a fit has, since an earlier results folder holds no others.
        self._of_elements = {name: chromosome.of_elements(name) for name in OF_ELEMENTS if name in fitted}
        self._of_genes = {name: chromosome.of_genes(name)[genes] for name in OF_GENES if name in fitted}
        self._profiles: tuple[np.ndarray, np.ndarray] | None = None
        if across is not None:
            across = across.take(chromosome.genes.index[genes])
            self._add_other_samples(across, chromosome.elements)
            if "expression_rank" in fitted:
                ranks, expressed = self._of_genes["expression_rank"], chromosome.of_genes("expressed", bool)[genes]
                self._of_genes["expression_rank"] = ranks_where_used(ranks, expressed, across)

    def _add_other_samples(self, genes: pd.DataFrame, elements: pd.DataFrame) -> None:
        """These features are the same in every sample."""

        def in_every_sample(column: pd.Series) -> np.ndarray:
            return np.broadcast_to(column.to_numpy(float)[:, None], (len(column), self._level.shape[1]))

        self._of_elements |= {name: in_every_sample(elements[name]) for name in ("breadth", "variability")}
        self._of_genes |= {name: in_every_sample(genes[name]) for name in ("promoter_breadth", "specificity")}
        self._profiles = genes[PROFILE].to_numpy(np.float32), elements[PROFILE].to_numpy(np.float32)

    def element_term(self, weights: Weights, least_contact: np.ndarray) -> ElementTerm:
        is_open = self._chromosome.is_open
        term = weights["element_share"] * np.log(np.where(is_open, self._level, 1), dtype=np.float32)
        term += _weighted_sum(weights, self._of_elements)
        term -= weights["gene_share"] * np.log(np.maximum(self._promoter_contact, least_contact), dtype=np.float32)
        return ElementTerm(term, is_open)

    def of_tile(self, tile: Tile) -> _FeatureTile:
        def log_total(weights: np.ndarray) -> np.ndarray:
            return np.log(positive(tile.weighted_totals(weights, self._level)))

        expected, middles = tile.columns["expected"], self._middles[tile.elements]
        total = by_distance = log_total(np.sqrt(tile.columns["contact"]))
        if self._chromosome.measured:
            by_distance = log_total(np.sqrt(expected))
        start, end = (self._genes[side][tile.genes, None] for side in ("start", "end"))
        of_pairs = {
            "log_distance": np.log(tile.columns["distance"] + _PROMOTER),
            "in_other_gene": self._is_genic[tile.elements] & ((middles < start) | (middles > end)),
        }
        if self._profiles:
            of_pairs["covariation"] = covariation(self._profiles[0][tile.genes], self._profiles[1][tile.elements])
        of_genes = {name: values[tile.genes] for name, values in self._of_genes.items()}
        return _FeatureTile(tile, of_pairs, of_genes | {"closeness": log_total(expected) - by_distance}, total)

    def of_pairs(self, tile: _FeatureTile, picked: Picked) -> Columns:
        element, gene = (picked.element, picked.sample), (picked.row, picked.sample)
        contact, expected = (picked.of_pairs(tile.contacts.columns[name]) for name in ("contact", "expected"))
        features = {
            **{name: picked.of_pairs(values) for name, values in tile.of_pairs.items()},
            **{name: values[gene] for name, values in tile.of_genes.items()},
            **{name: values[element] for name, values in self._of_elements.items()},
            "element_share": np.log(self._level[element] * np.sqrt(contact)) - tile.log_total[gene],
            "gene_share": np.log(expected / np.maximum(self._promoter_contact[element], expected)),
            "promoters_between": np.log1p(self._promoters_between(picked)),
        }
        unfitted = np.full(len(picked.sample), np.nan)
        return {name: features.get(name, unfitted) for name in FEATURES}

    @cached_property
    def _promoter_levels(self) -> tuple[np.ndarray, np.ndarray]:
        """The promoters' places in order, and each sample's summed level of those before each."""
        promoters = np.flatnonzero(self._is_promoter)
        promoters = promoters[np.argsort(self._middles[promoters], kind="stable")]
        running = np.zeros((len(promoters) + 1, self._level.shape[1]))
        np.cumsum(self._level[promoters], axis=0, out=running[1:])
        return self._middles[promoters], running

    def _promoters_between(self, picked: Picked) -> np.ndarray:
        """The summed level of the open promoters between the element and the gene's own."""
        places, running = self._promoter_levels

        def before(positions: np.ndarray, rows: np.ndarray) -> np.ndarray:
            return running[np.searchsorted(places, positions)[rows], picked.sample]

        tss = self._genes["tss"][picked.tile.genes]
        before_element = before(self._middles[picked.tile.elements], picked.column)
        own_level = self._level[picked.element, picked.sample] * self._is_promoter[picked.element]
        downstream = before_element - before(tss + _PROMOTER, picked.row)
        upstream = before(tss - _PROMOTER, picked.row) - (before_element + own_level)
        return np.maximum(np.maximum(downstream, upstream), 0)
