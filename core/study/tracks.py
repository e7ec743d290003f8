"""The locus's tracks in a results folder. They are copied in, so the folder needs none of the files again."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from cislink.core.inputs.tracks import BINS_BETWEEN_MARKS, CHROMOSOME_SHIFT, load_coverage, load_features, track_files
from cislink.core.io.readers.coverage import BIN
from cislink.core.methods.context import Context
from cislink.core.study.search import Region
from cislink.core.study.study import Study

# A step takes about three bytes, so a study's coverage stays near 250 MB however many files it has.
_STEPS_IN_ALL = 80_000_000
_STEPS_A_FILE = 10_000_000
_LIST_COLUMNS = ["table", "name", "sample", "kind", "unit", "factor", "chromosomes", "floor", "floor_bases"]


def track_tables(context: Context) -> Iterator[tuple[str, pd.DataFrame]]:
    """By name: the `exons`, a table for each file, and the table `tracks` that lists those."""
    if len(context.genes.exons):
        yield "exons", context.genes.exons
    imported = [entry.sample for entry in context.settings.imports if entry.sample]
    files = track_files(context.settings, [*context.samples, *imported])
    if not files:
        return
    chromosomes = context.genes.chromosomes
    paths = list(dict.fromkeys(file.path for file in files if file.kind == "coverage"))
    most_steps = min(_STEPS_A_FILE, _STEPS_IN_ALL // max(len(paths), 1))
    load = partial(load_coverage, chromosomes=chromosomes, most_steps=most_steps)
    coverages = dict(zip(paths, context.workers.map("Saving coverage", load, paths), strict=True)) if paths else {}
    entries = []
    for number, file in enumerate(files, 1):
        table = f"track-{number}"
        entry: dict[str, object] = {"table": table, "name": file.name, "sample": file.sample or "", "kind": file.kind}
        if file.kind == "coverage":
            coverage = coverages[file.path]
            yield table, coverage.steps
            in_rpkm = file.normalize and coverage.rpkm_factor > 0
            entry |= {"unit": "RPKM", "factor": coverage.rpkm_factor} if in_rpkm else {"unit": "", "factor": 1.0}
            entry |= {"chromosomes": coverage.chromosomes, "floor": coverage.floor, "floor_bases": coverage.floor_bases}
        else:
            yield table, load_features(file, context.genes, context.ledger)
        entries.append(entry)
    yield "tracks", pd.DataFrame(entries, columns=_LIST_COLUMNS)


def saved_tracks(study: Study) -> pd.DataFrame:
    """A row for each file: its `table`, `name`, `sample` (or ""), `kind`, and for coverage what `Coverage` says."""
    listed = study.table("tracks")
    return pd.DataFrame(columns=_LIST_COLUMNS) if listed is None else listed


def read_bins(study: Study, track: pd.Series, region: Region) -> np.ndarray | None:
    """A saved track's value, in its `unit`, in every bin that the region touches. None off its chromosomes."""
    chromosomes = list(track["chromosomes"])
    if region.chrom not in chromosomes:
        return None
    origin = chromosomes.index(region.chrom) << CHROMOSOME_SHIFT
    first, stop = region.start // BIN, (region.end + BIN - 1) // BIN
    mark = first - first % BINS_BETWEEN_MARKS
    steps = study.tables.read(track["table"], ("position", origin + mark, origin + stop - 1))
    edges = np.r_[first, (steps["position"].to_numpy() - origin).clip(min=first), stop]
    values = np.r_[np.float32(0), steps["value"].to_numpy() * np.float32(track["factor"])]
    return np.repeat(values, np.diff(edges))
