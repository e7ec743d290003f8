"""One method's results: its stored pairs, the rest on demand, and the link table made from either."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.errors import InputError, suggestion
from cislink.core.memoize import remembered
from cislink.core.methods import imports
from cislink.core.methods.base import DecoyCounts, Method, Reason, is_called
from cislink.core.methods.pairs import completed, with_extra_genes
from cislink.core.methods.registry import METHOD_NAMES, method_named
from cislink.core.schema import conform
from cislink.core.settings import Settings
from cislink.core.study.groups import groups_of, members_of
from cislink.core.study.manifest import MethodEntry, from_record
from cislink.core.study.measurements import Measurements
from cislink.core.study.panel import SavedPanel
from cislink.core.study.shared_scores import SavedSharedScores
from cislink.core.study.tables import Tables

Samples = str | Sequence[str]  # a sample or a group, or several taken together
_GENES_A_BATCH = 1_000
_GENE_SAMPLES_A_BATCH = 4_000
_SAMPLES_IN_MEMORY = 128


def _unknown_method(entry: MethodEntry) -> Method:
    """The results may come from a cislink with a method that this one lacks. Its stored pairs still open."""

    def predict(context: object, options: object) -> NoReturn:
        raise InputError(f"This cislink has no method '{entry.kind}'.")

    return Method(entry.title, entry.about, entry.score_label, Settings, lambda settings: None, predict)


class MethodResult:
    def __init__(
        self, entry: MethodEntry, tables: Tables, genes: pd.DataFrame, panel: SavedPanel, measurements: Measurements
    ) -> None:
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
        self.measurements = measurements
        self._shared = SavedSharedScores(tables, entry.tables)
        self.shared_samples = self._shared.samples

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
        if self.imported:
            return imports.METHOD
        return method_named(self.kind) if self.kind in METHOD_NAMES else _unknown_method(self.entry)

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
    def shares_all_elements(self) -> bool:
        """Whether its elements are the panel's and no others, row for row."""
        return self.on_panel or (bool(self.shared_samples) and self.shared_samples == self.entry.samples)

    @property
    def elements(self) -> pd.DataFrame:
        return self.panel.elements if self.on_panel else self.table("elements")

    @property
    def pairs(self) -> pd.DataFrame:
        """The links and the pairs near a call, sorted by element.

        A pair that several samples share stands once, with the `sample` and the measures of its highest score.
        """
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

    @cached_property
    def groups(self) -> dict[str, list[str]]:
        """The study's groups, each with those of its samples that the method has."""
        samples = self.measurements.samples
        groups = {
            name: [member for member in members if member in self.samples]
            for name, members in groups_of(samples).items()
        }
        return {name: members for name, members in groups.items() if members}

    def knows(self, name: str | None) -> bool:
        """Whether this is one of its samples or groups."""
        return name in self.samples or name in self.groups

    def members(self, sample: Samples) -> list[str]:
        """The samples that are meant, in the method's order."""
        owner, known = f"The method '{self.name}'", dict.fromkeys(self.samples)
        names = [sample] if isinstance(sample, str) else sample
        meant = {member for name in names for member in members_of(name, known, self.groups, owner)}
        return [name for name in self.samples if name in meant]

    def is_shared(self, sample: str) -> bool:
        """Whether the sample has scores of its own for pairs that other samples have too."""
        return sample in self._shared.positions

    def active_in(self, sample: Samples) -> np.ndarray:
        """For every element, whether it is active in (or belongs to) this sample, or any of several."""
        if self.on_panel:
            return self.panel.active_in(*self.members(sample))
        active = np.zeros(len(self.elements), bool)
        for name in self.members(sample):
            if self.is_shared(name):
                active |= self._shared.open_in(name)
            else:
                active |= (self.elements["sample"] == name).to_numpy()
        return active

    def active_counts(self) -> pd.Series:
        """By sample, how many elements `active_in` gives."""
        if self.on_panel:
            return pd.Series(self.panel.measures["active_elements"].to_numpy(), self.samples)
        counts = self.elements["sample"].value_counts().reindex(self.samples, fill_value=0)
        if self.shared_samples:
            counts[self.shared_samples] = self._shared.open_counts
        return counts

    def states(self, elements: np.ndarray) -> np.ndarray:
        """Those elements by `samples`: the same as `active_in`."""
        if self.on_panel:
            return self.panel.states(elements)
        states = np.zeros((len(elements), len(self.samples)), bool)
        if not self.samples:
            return states
        owners = pd.Categorical(self.elements["sample"].array.take(elements)).set_categories(self.samples).codes
        states[owners >= 0, owners[owners >= 0]] = True
        if self.shared_samples:
            columns = pd.Index(self.samples).get_indexer(self.shared_samples)
            states[:, columns[columns >= 0]] = self._shared.states(elements)[:, columns >= 0]
        return states

    @remembered(_SAMPLES_IN_MEMORY)
    def _measures_of(self, sample: str) -> pd.DataFrame:
        measures, kind = self._shared.pairs_of(sample), self.pairs["sample"].dtype
        codes = np.full(len(measures), kind.categories.get_loc(sample), np.int16)
        return measures.assign(sample=pd.Categorical.from_codes(codes, dtype=kind))

    def measures_in(self, sample: str, rows: np.ndarray | None = None) -> pd.DataFrame:
        """What a sharing sample has of its own for its stored pairs, or those among `rows`. Indexed by their rows."""
        measures = self._measures_of(sample)
        if rows is None:
            return measures
        stored = measures.index.to_numpy()
        places = np.searchsorted(stored, rows.astype(stored.dtype))
        inside = places < len(stored)
        return measures.take(places[inside][stored[places[inside]] == rows[inside]])

    def pairs_by_sample(self, sample: Samples | None = None, rows: np.ndarray | None = None) -> Iterator[pd.DataFrame]:
        """The stored pairs (or those `rows` of them) in parts, with a row for each sample that shares one.

        `sample` keeps the pairs that it has, or whose element is active in it. Each part is indexed by stored rows.
        """
        names = self.samples if sample is None else self.members(sample)
        alone = [name for name in names if not self.is_shared(name)]
        pairs = self.pairs if rows is None else self.pairs.take(rows)
        if sample is None and not self.shared_samples:
            yield pairs
        elif alone or not names:
            yield pairs[self.active_in(alone)[pairs["element"]]]
        for name in filter(self.is_shared, names):
            yield self._with_measures(self.measures_in(name, rows))

    def _with_measures(self, measures: pd.DataFrame) -> pd.DataFrame:
        return self.pairs.take(measures.index).assign(**{column: measures[column].array for column in measures})

    def _highest_measures(self, sharing: list[str], rows: np.ndarray | None) -> pd.DataFrame:
        """`measures_in` several samples: each pair's from the first of them in which it scores highest."""
        if len(sharing) == 1:
            return self.measures_in(sharing[0], rows)
        to_beat = np.full(len(self.pairs), np.inf)
        to_beat[slice(None) if rows is None else rows] = -np.inf
        leading = []
        for measures in map(self.measures_in, sharing):
            # Only what beats the samples before it is held, since a large group has each pair many times.
            stored, scores = measures.index.to_numpy(), measures["score"].to_numpy()
            beats = np.flatnonzero(scores > to_beat.take(stored))
            to_beat[stored[beats]] = scores[beats]
            leading.append(measures.take(beats))
        measures = pd.concat(leading)
        highest = np.flatnonzero(measures["score"].to_numpy() == to_beat.take(measures.index))
        return measures.take(highest[np.argsort(measures.index.to_numpy()[highest])])

    def pairs_in(self, sample: Samples | None, rows: np.ndarray | None = None) -> pd.DataFrame:
        """Like `pairs`, for one sample or some: each pair once, with the measures of its highest score among them."""
        if sample is None:
            return self.pairs if rows is None else self.pairs.take(rows)
        names = self.members(sample)
        sharing, alone = list(filter(self.is_shared, names)), [name for name in names if not self.is_shared(name)]
        if not sharing:
            return next(self.pairs_by_sample(alone, rows))
        shared = self._with_measures(self._highest_measures(sharing, rows))
        return pd.concat([*self.pairs_by_sample(alone, rows), shared]).sort_index() if alone else shared

    def _about(self, sample: Samples | None) -> "MethodResult":
        """This result as its method is to see it. A panel method's pairs are the same whichever sample is meant."""
        if sample is None or self.on_panel or not self.samples:
            return self
        narrowed = copy(self)
        narrowed.samples = self.members(sample)
        return narrowed

    def all_pairs(self, gene_rows: np.ndarray, sample: Samples | None = None) -> pd.DataFrame:
        """Every scored pair of these genes, recomputed where it was not stored.

        A single-sample method gives a row for each sample that scores the pair, and `sample` spares it the others.
        """
        batches = list(self.pair_batches(gene_rows, sample))
        return pd.concat(batches, ignore_index=True) if batches else self.pairs.iloc[:0]

    def pair_batches(
        self, gene_rows: np.ndarray | None = None, sample: Samples | None = None
    ) -> Iterator[pd.DataFrame]:
        """The same for any number of genes (by default all), a manageable batch at a time."""
        genes = self.genes if gene_rows is None else self.genes.iloc[np.unique(gene_rows)]
        asked = self._about(sample)
        for pairs in asked._scored_batches(genes):
            if asked is not self:
                pairs = pairs[pairs["sample"].isin(asked.samples)]
                pairs = pairs.assign(sample=pairs["sample"].astype("category").cat.set_categories(self.samples))
            yield pairs

    def _scored_batches(self, genes: pd.DataFrame) -> Iterator[pd.DataFrame]:
        rescore = self.method.rescore
        if rescore is None:
            yield self.pairs[self.pairs["gene_row"].isin(genes.index)]
            return
        samples_scored = 1 if self.on_panel else max(len(self.samples), 1)
        most = min(_GENE_SAMPLES_A_BATCH // samples_scored + 1, _GENES_A_BATCH)
        for _, neighbours in intervals.by_chromosome(genes):
            for rows in np.array_split(neighbours.index.to_numpy(), -(-len(neighbours) // most)):
                yield completed(rescore(self, rows), self.elements, self.genes)

    def passed_over(self, element: int, gene_row: int, sample: Samples | None = None) -> Reason:
        """Why a pair that `all_pairs` lacks was not scored."""
        if self.method.passed_over is None:
            return Reason("not_listed", "The method does not list this pair.")
        return self.method.passed_over(self._about(sample), element, gene_row)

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
