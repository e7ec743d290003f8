"""Which regions hold a match of which motifs: the scan of a study's sequences, spread over the workers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from cislink.core import intervals
from cislink.core.analysis.factors.scanner import Scanner
from cislink.core.io.readers.motifs import Motif
from cislink.core.workers import Workers

_BASES_A_BATCH = 1_000_000


@dataclass(frozen=True)
class _Batch:
    sequences: Sequence[bytes]
    footprints: np.ndarray | None  # a row each: the sequence's place in the batch, and a start and end within it


def _scan_batch(scanner: Scanner, columns_of_motif: sparse.csr_array, batch: _Batch) -> np.ndarray:
    bases = b"N".join(batch.sequences)  # no match spans an N
    spans = np.array([len(sequence) + 1 for sequence in batch.sequences])
    owner = np.repeat(np.arange(len(spans)), spans)
    matches = scanner.scan(bases)
    motif, middle = matches.motif, matches.start + scanner.lengths[matches.motif] // 2
    if batch.footprints is not None:
        offsets = (np.cumsum(spans) - spans)[batch.footprints[:, 0]]
        covered = np.zeros(len(owner), bool)
        covered[intervals.expand_ranges(offsets + batch.footprints[:, 1], offsets + batch.footprints[:, 2])[1]] = True
        motif, middle = motif[covered[middle]], middle[covered[middle]]
    match, entry = intervals.expand_ranges(columns_of_motif.indptr[motif], columns_of_motif.indptr[motif + 1])
    holds = np.zeros((len(spans), columns_of_motif.shape[1]), bool)
    holds[owner[middle[match]], columns_of_motif.indices[entry]] = True
    return np.packbits(holds, axis=1)


def _footprints_within(regions: pd.DataFrame, footprints: pd.DataFrame, lengths: np.ndarray) -> np.ndarray:
    region, footprint = intervals.overlaps(regions, footprints)
    bounds = footprints[["start", "end"]].to_numpy()[footprint] - regions["start"].to_numpy().clip(0)[region, None]
    return np.column_stack([region, bounds.clip(0, lengths[region, None])])


def regions_with_matches(
    regions: pd.DataFrame,
    sequences: Sequence[bytes],
    motifs: Sequence[Motif],
    columns_of_motif: np.ndarray,
    footprints: pd.DataFrame | None,
    workers: Workers,
) -> np.ndarray:
    """Regions by columns, as packed bits: whether the region holds a match of any motif of that column.

    `columns_of_motif` is motifs by columns. With footprints, a match counts only if its middle lies in one.
    """
    lengths = np.array([len(sequence) for sequence in sequences], int)
    batch_of = np.cumsum(lengths + 1) // _BASES_A_BATCH
    bounds = [*np.flatnonzero(np.diff(batch_of, prepend=-1)).tolist(), len(sequences)]
    inside = None if footprints is None else _footprints_within(regions, footprints, lengths)
    batches = []
    for first, stop in zip(bounds, bounds[1:], strict=False):
        covered = None if inside is None else inside[(inside[:, 0] >= first) & (inside[:, 0] < stop)] - [first, 0, 0]
        batches.append(_Batch(sequences[first:stop], covered))
    task = partial(_scan_batch, Scanner(motifs), sparse.csr_array(columns_of_motif))
    no_rows = np.packbits(columns_of_motif[:0], axis=1)
    return np.vstack([no_rows, *workers.map("Scanning for motifs", task, batches)])
