"""A file of reads, a signal track or a table, asked how much of it falls in given regions."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.chromosomes import Chromosomes
from cislink.core.errors import InputError
from cislink.core.inputs import scales
from cislink.core.inputs.accessibility import distinct_peaks, raw_scores
from cislink.core.inputs.regions import require_shared_chromosome
from cislink.core.inputs.replicates import Scale
from cislink.core.io.readers import bigwig
from cislink.core.io.readers.counts import read_counts
from cislink.core.io.readers.matrices import read_region_matrix
from cislink.core.io.readers.peaks import holds_peaks, read_peak_file
from cislink.core.io.readers.reads import ReadStream, is_in_library, read_format


@dataclass(frozen=True)
class Signal:
    """Chromosomes are in the study's spelling. On one that the file lacks, every count is missing."""

    path: Path
    total: float
    lengths: dict[str, int]  # of the chromosomes, where the file states them
    chromosomes: list[str]  # those that it has reads or signal on
    scale: Scale

    def count(self, regions: pd.DataFrame) -> np.ndarray:
        raise NotImplementedError

    def projected(self, elements: pd.DataFrame) -> np.ndarray:
        """Its values on the elements that the study's samples share, which need not be its own."""
        return self.count(elements)


@dataclass(frozen=True)
class ReadSignal(Signal):
    """Reads, kept as running totals at every position where a region may later begin or end."""

    tallies: dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]]  # positions, reads begun, reads over

    def count(self, regions: pd.DataFrame) -> np.ndarray:
        counts = np.full(len(regions), np.nan)
        for chrom, rows in intervals.by_chromosome(regions.reset_index(drop=True)):
            if chrom in self.tallies:
                positions, begun, over = self.tallies[chrom]
                first, last = (np.searchsorted(positions, rows[column]) for column in ("start", "end"))
                counts[rows.index] = begun[last] - over[first]
        return counts

    def can_count(self, regions: pd.DataFrame) -> bool:
        """Whether totals were kept at all these regions' starts and ends."""
        return all(
            chrom in self.tallies and np.isin(rows[["start", "end"]], self.tallies[chrom][0]).all()
            for chrom, rows in intervals.by_chromosome(regions)
            if chrom in self.chromosomes
        )


@dataclass(frozen=True)
class TrackSignal(Signal):
    spellings: dict[str, str]  # the study's chromosome names to the file's

    def count(self, regions: pd.DataFrame) -> np.ndarray:
        names = regions["chrom"].astype("str")
        limit = names.map(self.lengths).to_numpy(float)
        inside = regions["start"].to_numpy() < limit
        asked = regions[inside].assign(
            chrom=names[inside].map(self.spellings),
            end=np.minimum(regions["end"].to_numpy(), limit)[inside].astype(np.int64),
        )
        counts = np.full(len(regions), np.nan)
        counts[inside] = bigwig.summarise(self.path, asked, "sum")
        return counts


@dataclass(frozen=True)
class PeakSignal(Signal):
    """A region has the summed signal of the rows that it overlaps."""

    rows: pd.DataFrame  # chrom, start, end, signal
    stand_in: str | None = None  # what serves as the signal of peaks that have none

    def only(self, rows: pd.DataFrame) -> Self:
        """With some of its rows, and their total."""
        return replace(self, rows=rows, total=float(rows["signal"].sum()), chromosomes=intervals.chromosomes_of(rows))

    def count(self, regions: pd.DataFrame) -> np.ndarray:
        asked, rows = intervals.overlaps(regions, self.rows)
        sums = np.bincount(asked, self.rows["signal"].to_numpy()[rows], len(regions))
        return np.where(regions["chrom"].isin(intervals.chromosomes_of(self.rows)), sums, np.nan)

    def projected(self, elements: pd.DataFrame) -> np.ndarray:
        scores = raw_scores(elements, intervals.IntervalIndex(elements), self.rows)
        return np.where(elements["chrom"].isin(self.chromosomes), scores, np.nan)


@dataclass(frozen=True)
class CountTable(PeakSignal):
    """Its rows are elements, so an element without a row has no count."""

    def of_elements(self, elements: pd.DataFrame) -> np.ndarray:
        names = intervals.chromosomes_of(self.rows)
        ours, theirs = (
            pd.MultiIndex.from_arrays([intervals.on_one_axis(table, "start", names), table["end"]])
            for table in (self.rows, elements)
        )
        return np.append(self.rows["signal"], np.nan)[ours.get_indexer(theirs)]

    def projected(self, elements: pd.DataFrame) -> np.ndarray:
        exact = self.of_elements(elements)
        overlapping = np.where(intervals.overlaps_any(elements, self.rows), super().projected(elements), np.nan)
        return np.where(np.isnan(exact), overlapping, exact)


def count_table(path: Path, rows: pd.DataFrame, scale: Scale) -> CountTable:
    """`rows` has chrom, start, end and a linear signal; `scale` is that of the file."""
    total = float(rows["signal"].sum())
    return CountTable(path, total, {}, intervals.chromosomes_of(rows), scale, intervals.sort(rows))


def peak_signal(path: Path, peaks: pd.DataFrame) -> PeakSignal:
    distinct = distinct_peaks(peaks)
    return PeakSignal(path, float(distinct["signal"].sum()), {}, intervals.chromosomes_of(distinct), "peaks", distinct)


def holds_coverage(path: Path) -> bool:
    """Whether the file can be counted in any region, as reads and tracks can and tables cannot."""
    return bigwig.is_bigwig(path) or read_format(path) is not None


def load_signal(path: Path, sample: str, chromosomes: Chromosomes, edges: pd.DataFrame) -> Signal:
    """Reads can later be counted only in regions whose starts and ends are among those of `edges`."""
    signal: Signal
    if bigwig.is_bigwig(path):
        signal = _load_track(path, chromosomes)
    elif kind := read_format(path):
        signal = _tally(ReadStream(path, kind), chromosomes, edges)
    elif holds_peaks(path):
        peaks = read_peak_file(path)
        signal = replace(peak_signal(path, chromosomes.respell(peaks.rows)), stand_in=peaks.stand_in)
    else:
        rows = chromosomes.respell(read_counts(path, sample))
        signal = count_table(path, rows, "linear" if (rows["signal"] % 1).any() else "counts")
    if isinstance(signal, PeakSignal):
        require_shared_chromosome(path, signal.chromosomes, chromosomes)
    if not signal.total > 0:
        raise InputError(f"{path}: holds no reads or signal.")
    return signal


def load_columns(path: Path, labels: list[str], scale: Scale, chromosomes: Chromosomes) -> dict[str, CountTable]:
    """Those columns of a matrix, each as a table of its own."""
    matrix = read_region_matrix(path, labels)
    rows = chromosomes.respell(matrix.rows)
    require_shared_chromosome(path, intervals.chromosomes_of(rows), chromosomes)
    values = scales.linear(matrix.values, scale, path, "accessibility_scale")
    tables = {}
    for label, column in zip(matrix.samples, values.T, strict=True):
        if not column.any():
            raise InputError(f"{path}: its column {label} holds no reads or signal.")
        tables[label] = count_table(path, distinct_peaks(rows.assign(signal=column)), scale)
    return tables


def _load_track(path: Path, chromosomes: Chromosomes) -> TrackSignal:
    lengths = bigwig.chromosome_lengths(path)
    require_shared_chromosome(path, list(lengths), chromosomes)
    if bigwig.lowest_value(path) < 0:
        raise InputError(f"{path}: has negative values. Give a track of coverage, not of log ratios.")
    counted = [name for name in lengths if is_in_library(name)] or list(lengths)
    whole = pd.DataFrame({"chrom": counted, "start": 0, "end": [lengths[name] for name in counted]})
    total = float(np.nansum(bigwig.summarise(path, whole, "mean") * whole["end"].to_numpy()))
    spellings = {chromosomes.match(name) or name: name for name in lengths}
    respelled = {ours: lengths[name] for ours, name in spellings.items()}
    return TrackSignal(path, total, respelled, list(spellings), "linear", spellings)


def _tally(stream: ReadStream, chromosomes: Chromosomes, edges: pd.DataFrame) -> ReadSignal:
    """One pass over the reads, in any order, with memory that does not grow with their number."""
    positions = {chrom: np.unique(rows[["start", "end"]].to_numpy()) for chrom, rows in intervals.by_chromosome(edges)}
    tallies: dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}
    seen = set()
    for name, starts, ends in stream:
        seen.add(chrom := chromosomes.match(name) or name)
        if chrom in positions:
            at, begun, over = tallies.get(chrom, (positions[chrom], 0, 0))
            begun = begun + np.searchsorted(np.sort(starts), at, "left")
            tallies[chrom] = at, begun, over + np.searchsorted(np.sort(ends), at, "right")
    if seen:
        require_shared_chromosome(stream.path, sorted(seen), chromosomes)
    lengths = {chromosomes.match(name) or name: length for name, length in stream.lengths.items()}
    return ReadSignal(stream.path, stream.total, lengths, sorted(seen), "counts", tallies)
