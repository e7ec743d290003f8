"""Interval files: BED, block lists, narrowPeak and broadPeak, and domain lists."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.io.table import Table

CHROM_NAMES = ("chrom", "chr", "chromosome", "seqnames", "seqname", "chr1", "chrom1")
START_NAMES = ("start", "chromStart", "x1", "start1")
END_NAMES = ("end", "chromEnd", "stop", "x2", "end1")
REGION_NAME = re.compile(r"^(?P<chrom>.+)[:_\-.](?P<start>\d[\d,]*)[:_\-.](?P<end>\d[\d,]*)$")
_SIGNAL_COLUMN, _SUMMIT_COLUMN = 6, 9


def coordinate_columns(table: Table) -> list[int] | None:
    """Where the header puts chromosome, start and end, if it names all three."""
    found = [table.find(*names) for names in (CHROM_NAMES, START_NAMES, END_NAMES)]
    columns = [column for column in found if column is not None]
    return columns if len(columns) == 3 else None


def bed_columns(table: Table) -> list[int]:
    """The columns of chromosome, start and end: by name, or else the first three."""
    if table.width < 3:
        raise table.fault("needs three columns: chromosome, start and end.")
    return coordinate_columns(table) or [0, 1, 2]


def regions_in(table: Table, columns: list[int]) -> pd.DataFrame:
    chrom, start, end = columns
    regions = pd.DataFrame(
        {"chrom": table.categories(chrom), "start": table.positions(start), "end": table.positions(end)}
    )
    return _checked(table, regions)


def regions_named_in(table: Table, column: int) -> pd.DataFrame:
    """Regions from names such as `chr1:100-200`, `chr1_100_200` and `chr1-100-200`."""
    parts = table.text(column).str.extract(REGION_NAME.pattern)
    if (unread := parts["chrom"].isna()).any():
        raise table.cell_fault(int(unread.argmax()), column, "is not a region such as chr1:100-200.")
    bounds = {name: parts[name].str.replace(",", "").astype(np.int64) for name in ("start", "end")}
    return _checked(table, pd.DataFrame({"chrom": parts["chrom"].astype("category"), **bounds}))


def _checked(table: Table, regions: pd.DataFrame) -> pd.DataFrame:
    if (nameless := regions["chrom"] == "").any():
        raise table.fault("the chromosome is blank.", int(nameless.argmax()))
    if (regions["start"] > regions["end"]).all():  # the end column stands first
        return regions.assign(start=regions["end"], end=regions["start"])
    if (empty := regions["start"] >= regions["end"]).any():
        row = int(empty.argmax())
        raise table.fault(f"the end ({regions['end'][row]:,}) is not past the start ({regions['start'][row]:,}).", row)
    return regions


def read_bed(path: Path) -> pd.DataFrame:
    """`chrom`, `start` and `end`, in the file's order. Also reads a BEDPE file's first anchors."""
    table = Table(path)
    if table.width < 3 and REGION_NAME.match(table.first_rows[0][0]):
        return regions_named_in(Table(path, header=False) if REGION_NAME.match((table.header or [""])[0]) else table, 0)
    columns = bed_columns(table)
    table.keep(columns)
    return regions_in(table, columns)


def read_peaks(path: Path) -> pd.DataFrame:
    """narrowPeak or broadPeak rows, with `signal` and `summit` (the midpoint where the file has none)."""
    table = Table(path)
    columns = bed_columns(table)
    signal = table.find("signalValue", "signal", "fold_enrichment")
    if signal is None and table.width > _SIGNAL_COLUMN and columns == [0, 1, 2]:
        signal = _SIGNAL_COLUMN
    if signal is None:
        raise table.fault("has no signal column. Give narrowPeak or broadPeak files, whose 7th column is signalValue.")
    summit = table.find("peak", "summit") if table.header else _SUMMIT_COLUMN if table.width == 10 else None
    table.keep([*columns, signal, summit])
    peaks = regions_in(table, columns).assign(signal=table.numbers(signal))
    if (peaks["signal"] <= 0).all():
        raise table.fault("has no signal: its signalValue column is 0 or -1 throughout.")
    if (negative := peaks["signal"] < 0).any():
        raise table.cell_fault(int(negative.argmax()), signal, "is a negative signal.")
    lengths = (peaks["end"] - peaks["start"]).to_numpy()
    offsets = np.full(len(peaks), -1.0) if summit is None else table.numbers(summit, allow_missing=True, whole=True)
    return peaks.assign(summit=peaks["start"] + np.where(offsets >= 0, offsets, lengths // 2).astype(np.int64))
