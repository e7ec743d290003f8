"""Any file that can be drawn as a track: which kind it is, and its signal in bins along the genome."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from cislink.core import intervals
from cislink.core.io.readers import bigwig
from cislink.core.io.readers.reads import ReadStream, read_format
from cislink.core.io.readers.regions import bed_columns, regions_in
from cislink.core.io.text.files import format_suffix
from cislink.core.io.text.table import Table, table_chunks

BIN = 50  # bases
TrackFormat = Literal["bigwig", "bedgraph", "reads", "bed", "bedpe"]
_Stretches = tuple[str, np.ndarray, np.ndarray, np.ndarray | float]  # a chromosome, and starts, ends and heights


def track_format(path: Path) -> TrackFormat:
    if bigwig.is_bigwig(path):
        return "bigwig"
    suffix, reads = format_suffix(path), read_format(path)
    # Reads in tagAlign have the six columns of any stranded BED file, so only the file's name tells them apart.
    if reads in ("bam", "fragments") or (reads and "tagalign" in path.name.lower()):
        return "reads"
    with closing(table_chunks(path)) as chunks:
        opening = next(chunks, None) or Table(path)
    if suffix == ".bedpe" or _has_second_anchor(opening):
        return "bedpe"
    if suffix in (".bedgraph", ".bdg", ".bg") or (opening.width == 4 and opening.looks_numeric(3)):
        return "bedgraph"
    return "bed"


def _has_second_anchor(table: Table) -> bool:
    if table.width < 6 or not (table.looks_numeric(4) and table.looks_numeric(5)):
        return False
    return any(row[0] == row[3] for row in table.first_rows)


def read_named_regions(path: Path) -> pd.DataFrame:
    """A BED file's `chrom`, `start`, `end` and `name`, which is empty where the file has none."""
    table = Table(path)
    regions = regions_in(table, bed_columns(table), allow_empty=True)
    if (column := table.find("name")) is None and not table.header and table.width > 3:
        column = 3
    return regions.assign(name="" if column is None else table.text(column).replace(".", ""))


def _bedgraph_stretches(path: Path) -> Iterator[_Stretches]:
    for table in table_chunks(path):
        if table.width < 4:
            raise table.fault("a bedGraph needs four columns: chromosome, start, end and value.")
        rows = regions_in(table, bed_columns(table)).assign(height=table.numbers(3, allow_missing=True))
        for chrom, stretches in intervals.by_chromosome(rows.dropna()):
            yield chrom, stretches["start"].to_numpy(), stretches["end"].to_numpy(), stretches["height"].to_numpy()


def _piled_up(stretches: Iterator[_Stretches]) -> dict[str, np.ndarray]:
    """Each stretch adds its height to a bin, times the share of the bin that it covers. They may come in any order."""
    bins: dict[str, np.ndarray] = {}
    for chrom, starts, ends, heights in stretches:
        stop = (ends + BIN - 1) // BIN
        held = bins.get(chrom, np.zeros(0, np.float32))
        if len(held) < stop.max():
            grown = np.zeros(int(stop.max()), np.float32)
            grown[: len(held)] = held
            held = bins[chrom] = grown
        stretch, place = intervals.expand_ranges(starts // BIN, stop)
        covered = np.minimum(ends[stretch], (place + 1) * BIN) - np.maximum(starts[stretch], place * BIN)
        height = np.broadcast_to(heights, len(starts))[stretch]
        np.add.at(held, place, (height * covered / BIN).astype(np.float32))
    return bins


def read_coverage(path: Path) -> dict[str, np.ndarray]:
    """The mean signal of each bin, by chromosome, from a bigWig, a bedGraph or reads. An unlisted base counts as 0."""
    if bigwig.is_bigwig(path):
        return bigwig.binned_means(path, BIN)
    if reads := read_format(path):
        return _piled_up((chrom, starts, ends, 1.0) for chrom, starts, ends in ReadStream(path, reads))
    return _piled_up(_bedgraph_stretches(path))
