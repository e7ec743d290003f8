"""Samples that share the panel's elements, scored together: each pair's geometry is worked out once for them all."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from cislink.core.allocator import release_freed
from cislink.core.methods.base import Cutoff
from cislink.core.methods.cells.model import BySample, Chromosome, Columns, Model, stacked, tss_sites
from cislink.core.methods.cells.pairs import reach_of
from cislink.core.methods.pairs import pair_keys
from cislink.core.workers import Workers

_GENE_SAMPLES_A_STRETCH = 200_000
_MOST_GENES_A_STRETCH = 2_000
_ROWS_AT_ONCE = 2**20
_SINGLE_PRECISION = ("score", "contact", "activity")
_STORED = ("element", "gene_row", "sample", *_SINGLE_PRECISION, "self_promoter", "eligible")
_BY_SAMPLE = ("score", "activity")


@dataclass(frozen=True)
class SharedTables:
    """A method's view of those samples. In both tables `sample` is a position in `samples`."""

    samples: list[str]
    open_elements: pd.DataFrame  # a row for each element and sample where it is open, sorted by `element`
    genes: pd.DataFrame  # a row for each gene and sample, sorted by `gene_row`
    element_columns: pd.DataFrame | None = None  # a row for each of the panel's elements: the same in every sample


SampleTables = tuple[pd.DataFrame, pd.DataFrame]  # one sample's open elements, indexed by the panel's rows, and genes


def gathered(samples: list[str], tables: list[SampleTables]) -> SharedTables:
    """Empties `tables`, which at a thousand samples hold gigabytes."""
    elements, genes = (list(parts) for parts in zip(*tables, strict=True))
    tables.clear()
    return SharedTables(samples, _interleaved(elements, "element"), _interleaved(genes, "gene_row"))


def _interleaved(tables: list[pd.DataFrame], key: str) -> pd.DataFrame:
    """The samples' rows in order of their index, which becomes the column `key`.

    It is a counting sort, a column at a time, so that little more than the tables themselves is ever held.
    """
    counts = np.zeros(max(table.index[-1] for table in tables) + 1, np.int64)
    for table in tables:
        counts[table.index] += 1
    next_free = (np.cumsum(counts) - counts).astype(np.min_scalar_type(counts.sum()))
    destinations = []
    for table in tables:
        destinations.append(next_free[table.index])
        next_free[table.index] += 1

    def placed(parts: Iterable[np.ndarray | int], dtype: DTypeLike) -> np.ndarray:
        column = np.empty(counts.sum(), dtype)
        for rows, part in zip(destinations, parts, strict=True):
            column[rows] = part
        return column

    dtypes = tables[0].dtypes
    values = {name: [_codes_or_values(table[name]) for table in tables] for name in dtypes.index}
    tables.clear()
    columns: dict[str, Any] = {}
    for name, dtype in dtypes.items():
        parts = values.pop(name)
        release_freed()
        columns[name] = placed(parts, parts[0].dtype)
        if isinstance(dtype, pd.CategoricalDtype):
            columns[name] = pd.Categorical.from_codes(columns[name], dtype=dtype, validate=False)
    del parts
    release_freed()
    keys = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    return pd.DataFrame({key: keys, "sample": placed(range(len(destinations)), np.int16), **columns}, copy=False)


def _codes_or_values(column: pd.Series) -> np.ndarray:
    return column.array.codes if isinstance(column.dtype, pd.CategoricalDtype) else column.to_numpy()


def compact(table: pd.DataFrame) -> pd.DataFrame:
    """In single precision, as the results folder keeps it, so that scoring a gene again gives the same numbers."""
    columns = {
        name: column.to_numpy(np.float32) if column.dtype == float else column.array.copy()
        for name, column in table.items()
    }
    index = table.index if isinstance(table.index, pd.RangeIndex) else table.index.astype(np.int32)
    return pd.DataFrame(columns, index, copy=False)  # not one block, so that each column can be freed alone


def element_span(elements: pd.DataFrame, genes: pd.DataFrame, window: int) -> tuple[int, int]:
    """The first and last of the sorted elements within reach of genes of one chromosome. Empty if last < first."""
    on_chromosome = np.flatnonzero(elements["chrom"] == genes["chrom"].iloc[0])
    if not len(on_chromosome):
        return 0, -1
    offset = int(on_chromosome[0])
    ends = np.array([genes["tss"].min() - window]), np.array([genes["tss"].max() + window])
    first, stop = reach_of(elements.iloc[offset : on_chromosome[-1] + 1], *ends)
    return offset + int(first[0]), offset + int(stop[0]) - 1


@dataclass(frozen=True)
class Stretch:
    """Some genes of one chromosome and the elements in their reach, with those rows of the `SharedTables`."""

    elements: pd.DataFrame
    genes: pd.DataFrame
    open_elements: pd.DataFrame
    sample_genes: pd.DataFrame

    def chromosome(self) -> Chromosome:
        entries = self.open_elements["element"].to_numpy()
        is_new = np.r_[True, entries[1:] != entries[:-1]][: len(entries)]
        elements = self.elements.loc[entries[is_new]]
        by_sample = BySample(np.cumsum(is_new) - 1, self.open_elements, self.sample_genes, len(self.genes))
        return Chromosome(elements, self.genes, tss_sites(self.genes), None, by_sample)


def _rows_between(table: pd.DataFrame, column: str, first: int, last: int) -> pd.DataFrame:
    keys = table[column].to_numpy()
    start, stop = np.searchsorted(keys, np.array([first, last + 1], keys.dtype))
    return table.iloc[start:stop]


def stretches(shared: SharedTables, elements: pd.DataFrame, genes: pd.DataFrame, window: int) -> Iterator[Stretch]:
    """`genes` are whole chromosomes of the study's. A stretch is short enough for its samples to fit in memory."""
    most = min(_GENE_SAMPLES_A_STRETCH // len(shared.samples) + 1, _MOST_GENES_A_STRETCH)
    for _, neighbours in genes.groupby("chrom", observed=True, sort=False):
        for rows in np.array_split(np.arange(len(neighbours)), -(-len(neighbours) // most)):
            some = neighbours.iloc[rows]
            first, last = element_span(elements, some, window)
            open_elements = _rows_between(shared.open_elements, "element", first, last)
            if len(open_elements):
                sample_genes = _rows_between(shared.genes, "gene_row", some.index[0], some.index[-1])
                yield Stretch(elements.iloc[first : last + 1], some, open_elements, sample_genes)


def in_single_precision(pairs: Columns) -> Columns:
    return pairs | {name: pairs[name].astype(np.float32) for name in _SINGLE_PRECISION}


@dataclass(frozen=True)
class _ScoredStretch:
    strongest: Columns  # a row a pair, from the sample where it scores highest
    by_sample: Columns  # `pair` (a row of `strongest`) and what differs between samples, sorted by sample
    sample_bounds: np.ndarray
    counts: np.ndarray  # genes by samples: the pairs scored


def _score_stretch(model: Model, rule: Cutoff | None, stretch: Stretch) -> _ScoredStretch:
    scored = model.score(stretch.chromosome(), rule)
    pairs = in_single_precision({name: scored.pairs[name] for name in _STORED})
    keys = pairs["gene_row"].astype(np.int64) << 32 | pairs["element"]
    order = np.argsort(keys, kind="stable")
    is_new = np.diff(keys[order], prepend=-1) != 0
    pair_of = np.empty(len(keys), np.min_scalar_type(is_new.sum()))
    pair_of[order] = np.cumsum(is_new) - 1

    highest = np.maximum.reduceat(pairs["score"][order], np.flatnonzero(is_new))
    is_highest = np.flatnonzero(pairs["score"] == highest[pair_of])[::-1]  # reversed, so that a tie's first stays
    strongest = np.empty(len(highest), np.int64)
    strongest[pair_of[is_highest]] = is_highest

    sample_order = np.argsort(pairs["sample"], kind="stable")
    by_sample = {"pair": pair_of[sample_order]} | {name: pairs[name][sample_order] for name in _BY_SAMPLE}
    bounds = np.searchsorted(pairs["sample"][sample_order], np.arange(scored.counts.shape[1] + 1))
    return _ScoredStretch({name: values[strongest] for name, values in pairs.items()}, by_sample, bounds, scored.counts)


@dataclass(frozen=True)
class ScoredSamples:
    pairs: pd.DataFrame  # the union over samples, in no order; `sample` is a position
    counts: np.ndarray  # all genes by samples: the pairs scored
    _stretches: list[_ScoredStretch]

    def sample_pairs(self, stored: pd.DataFrame) -> Iterator[pd.DataFrame]:
        """For each sample, its pairs as rows of `stored`, which is sorted by element and gene."""
        stored_row = np.searchsorted(pair_keys(stored), pair_keys(self.pairs)).astype(np.int32)
        offsets = np.cumsum([0, *(len(stretch.strongest["score"]) for stretch in self._stretches)])
        for sample in range(self.counts.shape[1]):
            parts = []
            for offset, stretch in zip(offsets[:-1], self._stretches, strict=True):
                rows = slice(*stretch.sample_bounds[sample : sample + 2])
                part = {name: values[rows] for name, values in stretch.by_sample.items()}
                parts.append(part | {"pair": stored_row[offset + part["pair"]]})
            columns = stacked(parts)
            order = np.argsort(columns["pair"])
            table = {"sample": np.full(len(order), sample, np.int16)}
            yield pd.DataFrame(table | {name: values[order] for name, values in columns.items()}, copy=False)


def score_together(
    step: str,
    model: Model,
    rule: Cutoff | None,
    shared: SharedTables,
    parts: list[Stretch],
    workers: Workers,
) -> ScoredSamples:
    results = workers.map(step, partial(_score_stretch, model, rule), parts)
    counts = np.zeros((len(shared.genes) // len(shared.samples), len(shared.samples)), np.int32)
    for stretch, result in zip(parts, results, strict=True):
        counts[stretch.genes.index] = result.counts
    pairs = pd.DataFrame(stacked([result.strongest for result in results]), copy=False)
    return ScoredSamples(pairs, counts, results)


def open_bits(shared: SharedTables, element_count: int) -> pd.DataFrame:
    """Elements by samples, eight to a byte: whether the element is open."""
    width = -(-len(shared.samples) // 8)
    element, sample = (shared.open_elements[name].to_numpy() for name in ("element", "sample"))
    bits = np.zeros((element_count, width), np.uint8)
    for first in range(0, len(element), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        byte, bit = np.divmod(sample[rows], 8)
        np.bitwise_or.at(bits, (element[rows], byte), (128 >> bit).astype(np.uint8))
    return pd.DataFrame(bits).rename(columns=str)
