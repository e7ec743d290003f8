"""A method's links at given thresholds, and what follows from them: element types and components."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pandas as pd

from cislink.core.schema import ELEMENT_TYPES, LINK_TYPES
from cislink.core.study.result import MethodResult


class Links:
    """The static network. Arrays with an entry a link are in the order of `MethodResult.pairs`, and so by element."""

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

    def pairs(self, chosen: np.ndarray | slice = slice(None)) -> pd.DataFrame:
        """The chosen links' pairs, with their `element_type`."""
        types = pd.Categorical.from_codes(self.element_types[self.element[chosen]], ELEMENT_TYPES)
        return self.result.pairs.take(self.rows[chosen]).assign(element_type=types)

    def active_in(self, sample: str | None) -> np.ndarray:
        """For each link, whether it is in this sample's active network. With no sample, all are."""
        return np.ones(len(self), bool) if sample is None else self.result.active_in(sample)[self.element]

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
