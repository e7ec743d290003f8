"""One method's results: its stored pairs, the rest on demand, and the link table made from either."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.errors import InputError, suggestion
from cislink.core.methods import imports
from cislink.core.methods.base import DecoyCounts, Method, Reason, is_called
from cislink.core.methods.pairs import completed, with_extra_genes
from cislink.core.methods.registry import method_named
from cislink.core.schema import conform
from cislink.core.study.manifest import MethodEntry, from_record
from cislink.core.study.panel import SavedPanel
from cislink.core.study.tables import Tables

_GENES_A_BATCH = 1_000


class MethodResult:
    def __init__(self, entry: MethodEntry, tables: Tables, genes: pd.DataFrame, panel: SavedPanel) -> None:
        self.entry = entry
        self.name, self.kind, self.title, self.about = entry.name, entry.kind, entry.title, entry.about
        self.score_label, self.rule, self.funnel, self.summary = (
            entry.score_label,
            entry.rule,
            entry.funnel,
            entry.summary,
        )
        self.pairs_tested, self.why_empty = entry.pairs_tested, entry.why_empty
        self._annotated, self.panel, self._tables = genes, panel, tables
        self._loaded: dict[str, pd.DataFrame] = {}

    def table_name(self, name: str) -> str:
        """What the results folder calls one of the method's tables."""
        return f"{self.entry.tables}.{name}"

    def has_table(self, name: str) -> bool:
        return self.table_name(name) in self._tables

    def table(self, name: str, where: tuple[str, int, int] | None = None) -> pd.DataFrame:
        """One of the method's tables. A whole one is kept in memory, so do not change it."""
        if where is not None:
            return self._tables.read(self.table_name(name), where)
        if name not in self._loaded:
            self._loaded[name] = self._tables.read(self.table_name(name))
        return self._loaded[name]

    @cached_property
    def genes(self) -> pd.DataFrame:
        """The study's genes, and after them any of an import's that the annotation lacks."""
        return with_extra_genes(self._annotated, self.table("extra_genes") if self.has_table("extra_genes") else None)

    @property
    def imported(self) -> bool:
        return self.kind == imports.KIND

    @property
    def method(self) -> Method:
        return imports.METHOD if self.imported else method_named(self.kind)

    @cached_property
    def options(self) -> Any:
        """An instance of the method's own `options` class."""
        return from_record(self.method.options, self.entry.options)

    @cached_property
    def decoy_counts(self) -> DecoyCounts | None:
        return self.method.decoy_counts(self) if self.method.decoy_counts else None

    @property
    def on_panel(self) -> bool:
        """Whether its elements are the panel's, whose states give each sample's active network."""
        return not self.has_table("elements")

    @property
    def elements(self) -> pd.DataFrame:
        return self.panel.elements if self.on_panel else self.table("elements")

    @property
    def pairs(self) -> pd.DataFrame:
        """The links and the pairs near a call, sorted by element."""
        return self.table("pairs")

    @cached_property
    def samples(self) -> list[str]:
        return list(self.panel.samples["sample"]) if self.on_panel else self.entry.samples or []

    def called(self, pairs: pd.DataFrame, cutoffs: Mapping[str, float] | None = None) -> np.ndarray:
        """Which pairs are links. `cutoffs` moves the rule's thresholds, within the range that was stored."""
        rule = {cutoff.key: cutoff for cutoff in self.rule}
        for key, value in (cutoffs or {}).items():
            if key not in rule:
                raise InputError(f"The method '{self.name}' has no cut-off '{key}'. {suggestion(key, rule)}")
            if not isinstance(value, int | float | np.number) or np.isnan(value):
                raise InputError(f"The cut-off '{key}' must be a number, not {value!r}.")
            if not rule[key].allows(value):
                loosest = rule[key].loosest
                raise InputError(f"The results hold links only as far as {key} = {loosest:g}. Rerun to go further.")
        return is_called(pairs, self.rule, cutoffs)

    def active_in(self, sample: str) -> np.ndarray:
        """For every element, whether it is active in (or belongs to) this sample."""
        if sample not in self.samples:
            raise InputError(f"The method '{self.name}' has no sample '{sample}'. {suggestion(sample, self.samples)}")
        return self.panel.active_in(sample) if self.on_panel else (self.elements["sample"] == sample).to_numpy()

    def all_pairs(self, gene_rows: np.ndarray) -> pd.DataFrame:
        """Every scored pair of these genes, recomputed where it was not stored."""
        found = list(self.pair_batches(gene_rows))
        return pd.concat(found, ignore_index=True) if found else self.pairs.iloc[:0]

    def pair_batches(self, gene_rows: np.ndarray | None = None) -> Iterator[pd.DataFrame]:
        """The same for any number of genes (by default all), a manageable batch at a time."""
        genes = self.genes if gene_rows is None else self.genes.iloc[np.unique(gene_rows)]
        rescore = self.method.rescore
        if rescore is None:
            yield self.pairs[self.pairs["gene_row"].isin(genes.index)]
            return
        for _, neighbours in intervals.by_chromosome(genes):
            for rows in np.array_split(neighbours.index.to_numpy(), -(-len(neighbours) // _GENES_A_BATCH)):
                yield completed(rescore(self, rows), self.elements, self.genes)

    def passed_over(self, element: int, gene_row: int) -> Reason:
        """Why a pair that `all_pairs` lacks was not scored."""
        if self.method.passed_over is None:
            return Reason("not_listed", "The method does not list this pair.")
        return self.method.passed_over(self, element, gene_row)

    def link_table(
        self, pairs: pd.DataFrame, sample: str | None = None, cutoffs: Mapping[str, float] | None = None
    ) -> pd.DataFrame:
        """Pairs in the public columns. `sample` labels a panel method's rows as that sample's."""
        element = self.elements[["chrom", "start", "end", "element_class"]].take(pairs["element"])
        gene = self.genes[["gene", "gene_id", "tss", "strand"]].take(pairs["gene_row"])
        joined = pd.concat([part.reset_index(drop=True) for part in (element, gene)], axis=1)
        measures = pairs.drop(columns=joined.columns, errors="ignore").reset_index(drop=True)
        links = pd.concat([joined, measures], axis=1).assign(method=self.name, called=self.called(pairs, cutoffs))
        return conform(links if "sample" in links else links.assign(sample=sample or ""))
