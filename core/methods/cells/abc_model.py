"""The ABC score (Fulco et al. 2019): an element's activity × contact, over the sum for all elements near the gene."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from cislink.core.inputs.contacts import ContactMap
from cislink.core.inputs.genes import PROMOTER_REACH
from cislink.core.methods.base import Cutoff
from cislink.core.methods.cells import hic
from cislink.core.methods.cells.model import STRENGTH, Chromosome, Columns, Model, Scored
from cislink.core.methods.cells.pairs import Tile, count_within, midpoint_tiles, midpoints, near_tss, power_law
from cislink.core.methods.cells.picking import ElementTerm, Picked, every_open, reaching

_LEAST_SELF_CONTACT = 0.01
_SURE = 1e6  # as a pair's term, it outweighs any element's and gene's
_TINY = np.finfo(float).tiny


class Abc(Model):
    """It scores any number of samples at once. Only a sample that is scored alone can have a map."""

    own_columns: ClassVar = STRENGTH | {"hic_contact": "float64", "power_law_score": "float64"}

    def prepare(self, source: ContactMap, chrom: str, reach: int) -> hic.Prepared:
        return hic.as_abc(source, chrom, reach)

    def expected_contact(self, distance: np.ndarray | float) -> np.ndarray:
        return power_law(distance, self.options.gamma, self.options.scale)

    def contact_tiles(self, chromosome: Chromosome, genes: np.ndarray | None = None) -> Iterator[Tile]:
        """All that is the same in every sample. `genes` limits it to those positions, which the tiles then count."""
        elements = chromosome.elements
        start, end, middles = elements["start"].to_numpy(), elements["end"].to_numpy(), midpoints(elements)
        is_promoter = (elements["element_class"] == "promoter").to_numpy()
        tss = chromosome.genes["tss"].to_numpy()
        if genes is not None:
            tss = tss[genes]
        for tile, distance in midpoint_tiles(elements, tss, self.options.window):
            near = tile.elements
            self_promoter = near_tss(start[near], end[near], tss[tile.genes, None], PROMOTER_REACH) & tile.inside
            contact = expected = self.expected_contact(distance)
            observed = np.array(np.nan)
            if chromosome.measured:
                observed = chromosome.measured.between(tss[tile.genes], middles[near])
                # A promoter that barely touches itself shows that the map fails there.
                barely = tile.totals(observed * self_promoter) < _LEAST_SELF_CONTACT
                observed = np.where(self_promoter.any(axis=1, keepdims=True) & barely, expected, observed)
                contact = observed * power_law(distance) / expected + expected
            columns = {
                "distance": distance,
                "expected": expected,
                "hic_contact": observed,
                "contact": contact,
                "self_promoter": self_promoter,
                "eligible": self_promoter | ~is_promoter[near],
            }
            yield replace(tile, columns=columns)

    def score(self, chromosome: Chromosome, rule: Cutoff | None) -> Scored:
        activity, tss = chromosome.of_elements("activity"), chromosome.genes["tss"].to_numpy()
        parts = []
        for pairs in self.picked_pairs(chromosome, activity, None if rule is None else rule.loosest):
            kept = ~np.isnan(pairs["score"]) if rule is None else pairs["score"] >= rule.loosest
            parts.append(pairs if kept.all() else {name: values[kept] for name, values in pairs.items()})
        counts = count_within(chromosome.elements, chromosome.is_open, tss, self.options.window)
        if chromosome.by_sample is None:  # a sample's own list may hold elements without any signal
            counts *= count_within(chromosome.elements, activity > 0, tss, self.options.window) > 0
        return Scored(self.joined(parts), counts)

    def picked_pairs(self, chromosome: Chromosome, activity: np.ndarray, floor: float | None) -> Iterator[Columns]:
        """Tile by tile, the pairs that may score `floor`: log score = log contact + log activity - log total."""
        elements, genes = chromosome.elements.index.to_numpy(), chromosome.genes.index.to_numpy()
        depth = np.maximum(activity.sum(axis=0), _TINY)  # it cancels, and keeps deep samples from loosening the bound
        element_term = ElementTerm(np.log(np.maximum(activity / depth, _TINY)), chromosome.is_open)
        for tile in self.contact_tiles(chromosome):
            totals = positive(tile.weighted_totals(tile.columns["contact"], activity))
            if floor is None:
                picked = every_open(tile, chromosome.is_open)
            else:
                pair_term = np.log(tile.columns["contact"], dtype=np.float32)
                pair_term[tile.columns["self_promoter"]] = _SURE
                if chromosome.by_sample:  # other genes' promoters are no links, and would be half of what is stored
                    pair_term[~tile.columns["eligible"]] = -np.inf
                gene_term = np.nan_to_num(np.log(depth / totals), nan=-np.inf)
                picked = reaching(tile, pair_term, element_term, gene_term, np.log(floor))
            pairs = common_columns(picked, elements, genes, activity)
            strength = pairs["activity"] * pairs["contact"]
            score = by_distance = _share(strength, totals[picked.row, picked.sample], pairs["self_promoter"])
            if chromosome.measured:
                expected = tile.columns["expected"]
                totals = positive(tile.weighted_totals(expected, activity))[picked.row, picked.sample]
                by_distance = _share(pairs["activity"] * picked.of_pairs(expected), totals, pairs["self_promoter"])
            observed = picked.of_pairs(tile.columns["hic_contact"])
            yield pairs | {
                "score": score,
                "strength": strength,
                "hic_contact": observed,
                "power_law_score": by_distance,
            }


def positive(totals: np.ndarray) -> np.ndarray:
    """Missing where there is nothing to share out."""
    return np.where(totals > 0, totals, np.nan)


def common_columns(picked: Picked, elements: np.ndarray, genes: np.ndarray, activity: np.ndarray) -> Columns:
    """`elements` and `genes` are the rows in the study of what the tiles count."""
    return {
        "element": elements[picked.element],
        "gene_row": genes[picked.gene],
        "sample": picked.sample,
        "activity": activity[picked.element, picked.sample],
        **{name: picked.of_pairs(picked.tile.columns[name]) for name in ("contact", "self_promoter", "eligible")},
    }


def _share(strength: np.ndarray, totals: np.ndarray, self_promoter: np.ndarray) -> np.ndarray:
    """A gene's own promoter scores 1."""
    shares = strength / totals
    shares[self_promoter & ~np.isnan(shares)] = 1
    return shares
