"""The locus's tracks in a results folder. They are copied in, so the folder needs none of the files again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.inputs.tracks import (
    BINS_A_TILE,
    CHROMOSOME_SHIFT,
    Coverage,
    load_coverage,
    load_features,
    track_files,
)
from cislink.core.io.readers.coverage import BIN
from cislink.core.memoize import remembered
from cislink.core.methods.context import Context
from cislink.core.study.search import Region
from cislink.core.study.study import Study

# A step takes under two bytes, so a study's coverage stays within 300 MB however many files it has.
_STEPS_IN_ALL = 150_000_000
_STEPS_A_FILE = 12_000_000
_FILES_IN_MEMORY = 8
_TILES_IN_MEMORY = 256  # of 260 kB each


@dataclass(frozen=True)
class SavedTrack:
    """A row of the table `tracks`. The fields after `kind` are coverage's, as in `Coverage`."""

    table: str
    name: str
    sample: str  # or ""
    kind: str
    unit: str = ""
    factor: float = 1  # from the stored values to that unit
    chromosomes: Sequence[str] = ()
    floor: float = 0
    floor_bases: int = 0


def _coverages(paths: list[Path], context: Context) -> Iterator[Coverage]:
    most_steps = min(_STEPS_A_FILE, _STEPS_IN_ALL // len(paths))
    load = partial(
        load_coverage, chromosomes=context.genes.chromosomes, genome=context.genes.genome, most_steps=most_steps
    )
    for first in range(0, len(paths), _FILES_IN_MEMORY):
        yield from context.workers.map("Saving coverage", load, paths[first : first + _FILES_IN_MEMORY])


def track_tables(context: Context) -> Iterator[tuple[str, pd.DataFrame]]:
    """By name: the `exons`, a table for each file, and the table `tracks` that lists those."""
    if len(context.genes.exons):
        yield "exons", context.genes.exons
    files = track_files(context.settings, [sample.settings for sample in context.samples.values()])
    coverages, saved = _coverages([file.path for file in files if file.kind == "coverage"], context), []
    for number, file in enumerate(files, 1):
        track = SavedTrack(f"track-{number}", file.name, file.sample or "", file.kind)
        if file.kind == "coverage":
            coverage = next(coverages)
            yield track.table, coverage.steps
            track = replace(
                track, chromosomes=coverage.chromosomes, floor=coverage.floor, floor_bases=coverage.floor_bases
            )
            if file.normalize and coverage.rpkm_factor > 0:
                track = replace(track, unit="RPKM", factor=coverage.rpkm_factor)
        else:
            yield track.table, load_features(file, context.genes, context.ledger)
        saved.append(track)
    if saved:
        yield "tracks", pd.DataFrame(saved)


@remembered(1)
def saved_tracks(study: Study) -> list[SavedTrack]:
    listed = study.table("tracks")
    return [] if listed is None else [SavedTrack(*row) for row in listed.itertuples(index=False)]


@remembered(_TILES_IN_MEMORY)
def _tile(study: Study, table: str, chromosome: int, tile: int) -> np.ndarray:
    first = (chromosome << CHROMOSOME_SHIFT) + tile * BINS_A_TILE
    steps = study.tables.read(table, ("position", first, first + BINS_A_TILE - 1))
    edges = np.r_[0, steps["position"].to_numpy() - first, BINS_A_TILE]
    return np.repeat(np.r_[np.float32(0), steps["value"].to_numpy()], np.diff(edges))


def read_bins(study: Study, track: SavedTrack, region: Region) -> np.ndarray | None:
    """A track's value, in its `unit`, in every bin that the region touches. None off its chromosomes."""
    if region.chrom not in track.chromosomes:
        return None
    chromosome = list(track.chromosomes).index(region.chrom)
    first, stop = region.start // BIN, (region.end + BIN - 1) // BIN
    tiles = range(first // BINS_A_TILE, (stop - 1) // BINS_A_TILE + 1)
    bins = np.concatenate([_tile(study, track.table, chromosome, tile) for tile in tiles])
    return bins[first % BINS_A_TILE :][: stop - first] * np.float32(track.factor)
