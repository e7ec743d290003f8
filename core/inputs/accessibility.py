"""The panel's elements, and each sample's raw accessibility score on them."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core import intervals
from cislink.core.allocator import release_freed
from cislink.core.errors import InputError
from cislink.core.inputs import replicates, scales
from cislink.core.inputs.genes import Genes
from cislink.core.inputs.regions import OFF_SCALE, is_off_scale, note_stand_ins, note_unmatched, require_open_chromatin
from cislink.core.inputs.replicates import Replicate
from cislink.core.inputs.sample_checks import SHALLOW_READS, note_shallow
from cislink.core.intervals import COORDINATES, IntervalIndex
from cislink.core.io.readers.matrices import Matrix
from cislink.core.io.readers.peaks import read_peak_file
from cislink.core.ledger import Ledger
from cislink.core.workers import Workers

_FILES_A_MERGE = 12
_Scored = tuple[sparse.csc_array, int]


@dataclass(frozen=True)
class Accessibility:
    elements: pd.DataFrame  # sorted and distinct
    samples: list[str]  # sorted
    scores: sparse.csc_array  # elements by samples
    replicates: list[Replicate]  # by sample
    replicate_scores: sparse.csc_array  # a column for each replicate that is not its sample's only one


def single_precision_rows(scores: sparse.csc_array | np.ndarray) -> sparse.csr_array:
    """Scores by element, as a results folder keeps them. `astype` would copy gigabytes of indices on the way."""
    columns = sparse.csc_array(scores)
    return sparse.csc_array((columns.data.astype(np.float32), columns.indices, columns.indptr), columns.shape).tocsr()


def distinct_peaks(peaks: pd.DataFrame) -> pd.DataFrame:
    """One row for each interval, at its highest signal: MACS2 repeats a peak for every summit."""
    starts = intervals.on_one_axis(peaks, "start", intervals.chromosomes_of(peaks))
    ends = peaks["end"].to_numpy()
    order = np.argsort(starts, kind="stable")
    # Only rows that share a start need the slower sort.
    same_start = np.diff(starts[order]) == 0
    tied = np.flatnonzero(np.r_[same_start, False] | np.r_[False, same_start])
    rows = order[tied]
    order[tied] = rows[np.lexsort((-peaks["signal"].to_numpy()[rows], ends[rows], starts[rows]))]
    repeats = np.r_[False, same_start & (np.diff(ends[order]) == 0)]
    return peaks.iloc[order[~repeats]].reset_index(drop=True)


def _peak_shares(elements: pd.DataFrame, index: IntervalIndex, peaks: pd.DataFrame) -> sparse.coo_array:
    """Elements by peaks: the share of the peak inside the element, where they overlap by half of either."""
    peak, element = index.overlaps(peaks)
    peak_start, peak_end = (peaks[column].to_numpy()[peak] for column in ("start", "end"))
    start, end = (elements[column].to_numpy()[element] for column in ("start", "end"))
    overlap = np.minimum(end, peak_end) - np.maximum(start, peak_start)
    counts = 2 * overlap >= np.minimum(end - start, peak_end - peak_start)
    shares = (overlap / (peak_end - peak_start))[counts]
    return sparse.coo_array((shares, (element[counts], peak[counts])), shape=(len(elements), len(peaks)))


def raw_scores(elements: pd.DataFrame, index: IntervalIndex, peaks: pd.DataFrame) -> np.ndarray:
    """Each element's sum of signal over its distinct peaks, each weighted by its share inside the element."""
    return _peak_shares(elements, index, peaks).tocsr() @ peaks["signal"].to_numpy()


def _usable(elements: pd.DataFrame, genes: Genes, blocklist: pd.DataFrame | None, ledger: Ledger) -> pd.DataFrame:
    distinct = elements[COORDINATES].drop_duplicates()
    nuclear = distinct[~is_off_scale(distinct, genes)]
    blocked = np.zeros(len(nuclear), bool) if blocklist is None else intervals.overlaps_any(nuclear, blocklist)
    dropped = {
        "repeats another's interval": len(elements) - len(distinct),
        OFF_SCALE: len(distinct) - len(nuclear),
        "on the block list": blocked.sum(),
    }
    usable = nuclear[~blocked]
    ledger.count("Elements", len(elements), dropped, kept=len(usable))
    if nuclear.empty:
        raise InputError(f"Every element is {OFF_SCALE}.")
    if usable.empty:
        raise InputError("The block list covers every element. Check that 'blocklist' names the right file.")
    return intervals.sort(usable)


@dataclass(frozen=True)
class _Tally:
    rows: int
    distinct: int
    chromosomes: list[str]
    stand_in: str | None


def _read_peaks(genes: Genes, path: Path) -> tuple[pd.DataFrame, _Tally]:
    given = read_peak_file(path)
    peaks = distinct_peaks(genes.chromosomes.respell(given.rows[[*COORDINATES, "signal"]]))
    require_open_chromatin(path, peaks, genes)
    narrow = np.int32 if peaks["end"].max() < 2**30 else np.int64  # all samples' peaks may be held at once
    tally = _Tally(len(given.rows), len(peaks), intervals.chromosomes_of(peaks), given.stand_in)
    return peaks.astype({"start": narrow, "end": narrow}), tally


def _score_peaks(elements: pd.DataFrame, index: IntervalIndex, peaks: pd.DataFrame) -> _Scored:
    """One file's column of scores, and how many of its peaks counted for an element."""
    shares = _peak_shares(elements, index, peaks)
    scores = np.bincount(shares.row, shares.data * peaks["signal"].to_numpy()[shares.col], len(elements))
    rows = np.flatnonzero(scores).astype(np.int32)
    column = (scores[rows], rows, np.array([0, len(rows)], np.int32))
    return sparse.csc_array(column, shape=(len(elements), 1)), int(np.count_nonzero(np.bincount(shares.col)))


def _read_and_score(genes: Genes, elements: pd.DataFrame, index: IntervalIndex, path: Path) -> tuple[_Scored, _Tally]:
    peaks, tally = _read_peaks(genes, path)
    return _score_peaks(elements, index, peaks), tally


def _union(tables: list[pd.DataFrame], workers: Workers) -> pd.DataFrame:
    """A few tables at a time, since merging needs several times their memory."""
    groups = [tables[start : start + _FILES_A_MERGE] for start in range(0, len(tables), _FILES_A_MERGE)]
    unions = workers.here(lambda group: intervals.merge(*group), groups)
    return unions[0] if len(unions) == 1 else _union(unions, workers)


def _score_on_merged_peaks(
    paths: list[Path], genes: Genes, blocklist: pd.DataFrame | None, workers: Workers, ledger: Ledger
) -> tuple[pd.DataFrame, list[_Scored], list[_Tally]]:
    peaks, tallies = zip(*workers.map("Reading peaks", partial(_read_peaks, genes), paths), strict=True)
    elements = _usable(_union(list(peaks), workers), genes, blocklist, ledger)
    scored = workers.map("Scoring elements", partial(_score_peaks, elements, IntervalIndex(elements)), peaks)
    return elements, scored, list(tallies)


def _by_sample(elements: pd.DataFrame, scores: sparse.csc_array, measured: list[Replicate]) -> Accessibility:
    """`scores` has a column for each replicate."""
    columns = replicates.columns_by_sample(measured)
    samples = sorted(columns)
    repeated = [column for column, replicate in enumerate(measured) if len(columns[replicate.sample]) > 1]
    by_sample = replicates.pooled(scores, measured, samples)
    return Accessibility(elements, samples, by_sample, measured, scores[:, repeated])


def from_peaks(
    files: list[Replicate],
    genes: Genes,
    given: pd.DataFrame | None,
    blocklist: pd.DataFrame | None,
    workers: Workers,
    ledger: Ledger,
) -> Accessibility:
    files = sorted(files, key=lambda replicate: replicate.sample)
    paths = [replicate.file for replicate in files if replicate.file]
    ledger.files |= set(paths)
    if given is None:
        elements, scored, tallies = _score_on_merged_peaks(paths, genes, blocklist, workers, ledger)
    else:  # then no sample's peaks need to be held, which for a thousand samples would take gigabytes
        elements = _usable(given, genes, blocklist, ledger)
        task = partial(_read_and_score, genes, elements, IntervalIndex(elements))
        scored, tallies = map(list, zip(*workers.map("Reading peaks", task, paths), strict=True))
    rows, distinct = sum(tally.rows for tally in tallies), sum(tally.distinct for tally in tallies)
    used = sum(count for _, count in scored)
    dropped = {"repeats a peak for another summit": rows - distinct, "on no element": distinct - used}
    ledger.count("Peak rows", rows, dropped, kept=used)
    chromosomes = sorted({name for tally in tallies for name in tally.chromosomes})
    note_unmatched("Peaks", chromosomes, genes.chromosomes, ledger)
    note_stand_ins({path: tally.stand_in for path, tally in zip(paths, tallies, strict=True)}, ledger)
    release_freed()
    scores = sparse.hstack([column for column, _ in scored], format="csc")
    scored.clear()
    release_freed()
    return _by_sample(elements, scores, files)


def from_matrix(
    path: Path,
    matrix: Matrix,
    columns: list[Replicate],
    genes: Genes,
    given: pd.DataFrame | None,
    blocklist: pd.DataFrame | None,
    ledger: Ledger,
) -> Accessibility:
    """`columns` says what each of the matrix's columns is."""
    rows, scale = genes.chromosomes.respell(matrix.rows), columns[0].scale
    require_open_chromatin(path, rows, genes)
    note_unmatched(path.name, intervals.chromosomes_of(rows), genes.chromosomes, ledger)
    order = np.argsort([replicate.sample for replicate in columns], kind="stable")
    values = scales.linear(matrix.values, scale, path, "accessibility_scale")[:, order]
    if scale == "counts":
        reads = ~is_off_scale(rows, genes) @ matrix.values
        note_shallow(pd.Series(reads, matrix.samples), "reads in elements", SHALLOW_READS, ledger)
    elements = _usable(rows if given is None else given, genes, blocklist, ledger)
    if rows.duplicated().any():
        highest = pd.DataFrame(values).groupby([rows[column] for column in COORDINATES], observed=True).max()
        rows, values = highest.index.to_frame(index=False), highest.to_numpy()
    if given is None:
        scores = values[pd.MultiIndex.from_frame(rows).get_indexer(pd.MultiIndex.from_frame(elements))]
    else:
        shares = _peak_shares(elements, IntervalIndex(elements), rows)
        used = len(np.unique(shares.col))
        dropped = {"repeats another's interval": len(matrix.rows) - len(rows), "on no element": len(rows) - used}
        ledger.count("Matrix rows", len(matrix.rows), dropped, kept=used)
        scores = shares.tocsr() @ values
    return _by_sample(elements, sparse.csc_array(scores), [columns[column] for column in order])
