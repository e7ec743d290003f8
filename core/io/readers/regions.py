"""Interval files: BED, and the positions in any table."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core import limits
from cislink.core.io.text.table import Table

CHROM_NAMES = ("chrom", "chr", "chromosome", "seqnames", "seqname", "chr1", "chrom1")
START_NAMES = ("start", "chromStart", "x1", "start1")
END_NAMES = ("end", "chromEnd", "stop", "x2", "end1")
_POSITION = r"\d[\d,]*|\d(?:\.\d+)?e\+\d\d"  # R pastes 100000 as 1e+05
REGION_NAME = re.compile(rf"^(?P<chrom>.+?)[:_\-.](?P<start>{_POSITION})[:_\-.](?P<end>{_POSITION})$")
_TOTALS = ("total", "totals", "sum", "grand total")


def coordinate_columns(table: Table) -> list[int] | None:
    """Where the header puts chromosome, start and end, if it names all three."""
    named = [table.find(*names) for names in (CHROM_NAMES, START_NAMES, END_NAMES)]
    columns = [column for column in named if column is not None]
    return columns if len(columns) == 3 else None


def bed_columns(table: Table) -> list[int]:
    """The columns of chromosome, start and end: by name, or else the first three."""
    if table.width < 3:
        raise table.fault("needs three columns: chromosome, start and end.")
    return coordinate_columns(table) or [0, 1, 2]


def _counts_from_one(table: Table, start: int, end: int) -> bool:
    """featureCounts, MACS's .xls and R's GRanges include both ends, as their column of lengths shows.

    So does HOMER, which is known by its names for a score.
    """
    if table.has("Normalized Tag Count", "Peak Score", "findPeaks Score"):
        return True
    length = table.find("width", "length")
    if length is None:
        return False
    starts, ends, lengths = map(table.first_positions, (start, end, length))
    return bool(np.mean(ends - starts + 1 == lengths) > 0.9)


def regions_in(table: Table, columns: list[int], allow_empty: bool = False) -> pd.DataFrame:
    chrom, start, end = columns
    starts = table.positions(start)
    if _counts_from_one(table, start, end):
        starts = np.maximum(starts - 1, 0)
    regions = pd.DataFrame({"chrom": table.categories(chrom), "start": starts, "end": table.positions(end)})
    return _checked(table, regions, allow_empty)


def parse_regions(names: pd.Series) -> pd.DataFrame:
    """Regions from those names that are like `chr1:100-200`, `chr1_100_200` or `chr1-100-200`, with their index."""
    parts = names.str.extract(REGION_NAME.pattern).dropna()
    bounds = pd.DataFrame({name: parts[name].str.replace(",", "").astype(float) for name in ("start", "end")})
    bounds = bounds[bounds.max(axis=1) <= limits.POSITION].astype(np.int64)
    return bounds.assign(chrom=parts["chrom"].loc[bounds.index].astype("category"))[["chrom", "start", "end"]]


def regions_named_in(table: Table, column: int) -> pd.DataFrame:
    names = table.text(column)
    regions = parse_regions(names)
    if len(unread := names.index.difference(regions.index)):
        raise table.cell_fault(int(unread[0]), column, "is not a region such as chr1:100-200.")
    return _checked(table, regions)


def _checked(table: Table, regions: pd.DataFrame, allow_empty: bool = False) -> pd.DataFrame:
    if (nameless := regions["chrom"] == "").any():
        raise table.fault("the chromosome is blank.", int(nameless.argmax()))
    if len(regions) and regions["chrom"].iloc[-1].lower().rstrip(":") in _TOTALS:
        raise table.fault("is a row of totals, not a region. Remove it.", len(regions) - 1)
    if (regions["start"] > regions["end"]).all():  # the end column stands first
        return regions.assign(start=regions["end"], end=regions["start"])
    least_length = 0 if allow_empty else 1
    if (empty := regions["end"] - regions["start"] < least_length).any():
        row = int(empty.argmax())
        raise table.fault(f"the end ({regions['end'][row]:,}) is not past the start ({regions['start'][row]:,}).", row)
    return regions


def read_bed(path: Path, allow_empty: bool = False) -> pd.DataFrame:
    """`chrom`, `start` and `end`, in the file's order. Also reads a BEDPE file's first anchors."""
    table = Table(path)
    if table.width < 3 and REGION_NAME.match(table.first_rows[0][0]):
        return regions_named_in(Table(path, header=False) if REGION_NAME.match((table.header or [""])[0]) else table, 0)
    columns = bed_columns(table)
    table.keep(columns)
    return regions_in(table, columns, allow_empty)
