"""A method's links at given thresholds, and what follows from them: element types and components."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from cislink.core.schema import ELEMENT_TYPES, LINK_TYPES
from cislink.core.study.result import MethodResult, Samples


class Links:
    """The static network: the links of any sample. Arrays with an entry a link are in the order of the elements."""

    def __init__(self, result: MethodResult, cutoffs: Mapping[str, float] | None = None) -> None:
        self.result, self.cutoffs = result, dict(cutoffs or {})
        pairs = result.pairs
        self.rows = np.flatnonzero(result.called(pairs, cutoffs)).astype(np.int32)  # in MethodResult.pairs
        self.element, self.gene_row = self.column("element"), self.column("gene_row")
        self.silences = pairs["effect"].cat.codes.to_numpy()[self.rows] == 1
        self.self_promoter = self.column("self_promoter")

    def __len__(self) -> int:
        return len(self.rows)

    def column(self, name: str) -> np.ndarray:
        return self.result.pairs[name].to_numpy()[self.rows]

    def pairs(self, chosen: np.ndarray | slice = slice(None), sample: Samples | None = None) -> pd.DataFrame:
        """The chosen links' pairs, with their `element_type`. Those that `sample` scores have its measures."""
        rows = self.rows[chosen]
        pairs = self.result.pairs.take(rows)
        if sample is not None and self.result.shared_samples:
            in_sample = self.result.pairs_in(sample, np.unique(rows))
            pairs = pd.concat([in_sample, pairs])
            pairs = pairs[~pairs.index.duplicated()].loc[rows]
        types = pd.Categorical.from_codes(self.element_types[self.element[chosen]], ELEMENT_TYPES)
        return pairs.assign(element_type=types)

    def in_sample(self, sample: str) -> tuple[np.ndarray, np.ndarray]:
        """The places among the links of one sample's, ascending, and their scores there."""
        if not self.result.is_shared(sample):
            places = np.flatnonzero(self.result.active_in(sample)[self.element])
            return places, self.result.pairs["score"].to_numpy()[self.rows[places]]
        measures = self.result.measures_in(sample)
        called = np.flatnonzero(self.result.called(measures, self.cutoffs))
        return self._place_of_row.take(measures.index.to_numpy()[called]), measures["score"].to_numpy()[called]

    @cached_property
    def _place_of_row(self) -> np.ndarray:
        places = np.full(len(self.result.pairs), -1)
        places[self.rows] = np.arange(len(self))
        return places

    def active_in(self, sample: Samples | None) -> np.ndarray:
        """For each link, whether it is active in this sample, or in any of several. With no sample, all are."""
        if sample is None:
            return np.ones(len(self), bool)
        if not self.result.shared_samples:
            return self.result.active_in(sample)[self.element]
        active = np.zeros(len(self), bool)
        for name in self.result.members(sample):
            active[self.in_sample(name)[0]] = True
        return active

    def scores_in(self, sample: Samples | None) -> np.ndarray:
        """For each link, its score in this sample or its highest in several; missing where it is no link of theirs."""
        if sample is None:
            return self.column("score")
        scores = np.full(len(self), np.nan)
        for name in self.result.members(sample):
            places, in_sample = self.in_sample(name)
            scores[places] = np.fmax(scores[places], in_sample)
        return scores

    def scores_by_sample(self, chosen: np.ndarray | slice, samples: Sequence[str] | None = None) -> np.ndarray:
        """The chosen links by those samples (by default the method's): the score, missing where it is no link there."""
        result, rows = self.result, self.rows[chosen]
        names = result.samples if samples is None else samples
        active = result.states(self.element[chosen])[:, pd.Index(result.samples).get_indexer(names)]
        scores = np.where(active, result.pairs["score"].to_numpy()[rows, None], np.nan)
        distinct, place = np.unique(rows, return_inverse=True)
        for column, name in enumerate(names):
            if result.is_shared(name) and active[:, column].any():
                measures = result.measures_in(name, distinct)
                called = result.called(measures, self.cutoffs)
                in_sample = np.full(len(distinct), np.nan)
                in_sample[np.searchsorted(distinct, measures.index[called])] = measures["score"].to_numpy()[called]
                scores[:, column] = in_sample[place]
        return scores

    @cached_property
    def element_types(self) -> np.ndarray:
        """For every element, its place in ELEMENT_TYPES, or -1 where it has no link."""
        types = np.zeros(len(self.result.elements), np.int8)
        types[self.element[~self.silences]] = 1
        types[self.element[self.silences]] += 2
        return types - 1

    @cached_property
    def link_types(self) -> np.ndarray:
        """For each link, its place in LINK_TYPES."""
        dual = self.element_types[self.element] == ELEMENT_TYPES.index("dual")
        return (LINK_TYPES.index("dual enhancer") * dual + self.silences).astype(np.int8)

    @cached_property
    def linked_elements(self) -> np.ndarray:
        return np.flatnonzero(self.element_types >= 0)

    @cached_property
    def gene_degrees(self) -> np.ndarray:
        return np.bincount(self.gene_row, minlength=len(self.result.genes))

    @cached_property
    def gene_components(self) -> np.ndarray:
        """For every gene, its connected component, numbered from 1 by falling link count; 0 without links."""
        from scipy import sparse
        from scipy.sparse.csgraph import connected_components

        # Genes that share an element are neighbours in the links' order, so a graph of genes alone is enough.
        shared = np.flatnonzero(self.element[1:] == self.element[:-1])
        genes = len(self.result.genes)
        edges = (np.ones(len(shared), bool), (self.gene_row[shared], self.gene_row[shared + 1]))
        count, labels = connected_components(sparse.coo_array(edges, (genes, genes)), directed=False)
        sizes = np.bincount(labels, self.gene_degrees, count)
        numbers = np.empty(count, np.int32)
        numbers[np.argsort(-sizes, kind="stable")] = np.arange(1, count + 1)
        return np.where(self.gene_degrees > 0, numbers[labels], 0)

    @cached_property
    def components(self) -> np.ndarray:
        """For each link, its connected component."""
        return self.gene_components[self.gene_row]
