"""Each sample's active network, and how samples' networks differ."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core import intervals
from cislink.core.analysis.links import Links
from cislink.core.memoize import remembered

_CELLS_A_CHUNK = 4_000_000


@dataclass(frozen=True)
class _Totals:
    shared: np.ndarray  # samples by samples: links active in both
    silencers: np.ndarray
    has_link: np.ndarray  # genes by samples
    specificity: np.ndarray  # genes by samples


class SampleNetworks:
    """Links are compared through units, each of which is active in some samples.

    On a panel a unit is an element. Cell types have elements of their own, so there a unit is a gene
    with a run of overlapping elements.
    """

    def __init__(self, links: Links) -> None:
        self.links, self.names = links, links.result.samples
        if links.result.on_panel:
            self._unit = np.searchsorted(links.linked_elements, links.element)
            self._counts = np.ones(len(links), bool)
            return
        elements = links.result.elements.take(links.element)
        element, run_of = intervals.overlaps(elements, intervals.merge(elements))
        keys = np.empty(len(links), np.int64)
        keys[element] = run_of * len(links.result.genes)
        _, firsts, self._unit = np.unique(2 * (keys + links.gene_row) + links.silences, True, True)
        self._counts = np.isin(np.arange(len(links)), firsts)
        self._sample = pd.Index(self.names).get_indexer(elements["sample"])
        self._states = np.zeros((len(firsts), len(self.names)), bool)
        self._states[self._unit, self._sample] = True

    def _active(self, units: slice | np.ndarray) -> np.ndarray:
        result = self.links.result
        return result.panel.states(self.links.linked_elements[units]) if result.on_panel else self._states[units]

    def _chunks(self) -> Iterator[tuple[slice, np.ndarray]]:
        step = _CELLS_A_CHUNK // len(self.names)
        for start in range(0, self._unit.max(initial=-1) + 1, step):
            yield slice(start, start + step), self._active(slice(start, start + step)).astype(np.float32)

    @cached_property
    def _totals(self) -> _Totals:
        links, unit, genes = self.links, self._unit[self._counts], self.links.gene_row[self._counts]
        silences, shape = links.silences[self._counts], (len(links.result.genes), self._unit.max() + 1)
        weight, silencing = (np.bincount(unit, each).astype(np.float32) for each in (None, silences))
        every, enhancing = (
            sparse.csc_array((each, (genes, unit)), shape, np.float32) for each in (np.ones(len(unit)), ~silences)
        )
        shared, silencers = np.zeros((len(self.names),) * 2), np.zeros(len(self.names))
        has_link, specificity = (np.zeros((shape[0], len(self.names)), np.float32) for _ in range(2))
        for units, active in self._chunks():
            shared += (active * weight[units, None]).T @ active
            silencers += silencing[units] @ active
            has_link += every[:, units] @ active
            specificity += enhancing[:, units] @ (active / np.maximum(active.sum(axis=1, keepdims=True), 1) ** 2)
        return _Totals(shared, silencers, has_link > 0, specificity)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row a sample, in the order of `names`."""
        totals, links, result = self._totals, self.links, self.links.result
        if result.on_panel:
            counts, silencers = np.diag(totals.shared), totals.silencers
        else:
            counts, silencers = (np.bincount(self._sample, each, len(self.names)) for each in (None, links.silences))
        described = (
            result.panel.samples[["sample", "group"]] if result.on_panel else pd.DataFrame({"sample": self.names})
        )
        symbols = result.genes["gene"].to_numpy()
        return described.assign(
            links=counts.astype(int),
            silencer_links=silencers.astype(int),
            genes=totals.has_link.sum(axis=0),
            specific_genes=[", ".join(symbols[self._most_specific(place, 3)]) for place in range(len(self.names))],
        )

    def _most_specific(self, place: int, most: int | None = None) -> np.ndarray:
        score = self._totals.specificity[:, place]
        rows = np.flatnonzero(score)
        if most and len(rows) > most:
            rows = np.sort(rows[np.argpartition(-score[rows], most)[:most]])
        return rows[np.argsort(-score[rows], kind="stable")]

    def specific_genes(self, sample: str) -> pd.DataFrame:
        """`specificity` sums a gene's active enhancer links, each over the square of the samples that have it."""
        place, result = self.names.index(sample), self.links.result
        rows = self._most_specific(place)
        table = result.genes.take(rows)[["gene", "chrom"]].assign(specificity=self._totals.specificity[rows, place])
        table["active_links"] = np.bincount(
            self.links.gene_row[self.links.active_in(sample)], minlength=len(result.genes)
        )[rows]
        tested = result.panel.samples["tested"].to_numpy() if result.on_panel else np.zeros(len(self.names), bool)
        if tested[place] and tested.sum() > 1:
            levels = result.panel.expression[rows]
            own = levels[:, tested[:place].sum()]
            table["log2_fold"] = (own - (levels.sum(axis=1) - own) / (tested.sum() - 1)) / np.log(2)
        return table

    @cached_property
    def similarity(self) -> pd.DataFrame:
        """The Jaccard index of every two samples' active links, with alike samples next to each other."""
        from scipy.cluster import hierarchy

        shared = self._totals.shared
        either = np.diag(shared)[:, None] + np.diag(shared) - shared
        index = np.divide(shared, either, out=np.full_like(shared, np.nan), where=either > 0)
        apart = 1 - np.nan_to_num(index)[np.triu_indices(len(index), 1)]
        order = hierarchy.leaves_list(hierarchy.linkage(apart, "average")) if len(apart) else [0]
        return pd.DataFrame(index, self.names, self.names).iloc[order, order]

    def changes(self, first: str, second: str) -> dict[str, np.ndarray]:
        """Places in the Links of the first sample's links that the second lacks or shares, and of those it adds."""
        own, other = self.links.active_in(first), self.links.active_in(second)
        in_first, in_second = (np.bincount(self._unit, each) > 0 for each in (own, other))
        kinds = {
            "lost": own & ~in_second[self._unit],
            "shared": own & in_second[self._unit],
            "gained": other & ~in_first[self._unit],
        }
        return {kind: np.flatnonzero(chosen) for kind, chosen in kinds.items()}


@remembered(4)
def sample_networks(links: Links) -> SampleNetworks:
    return SampleNetworks(links)
