"""One sample's counts by element: bedGraph, BED with a header, featureCounts, or rows named by region."""

from pathlib import Path

import pandas as pd

from cislink.core.errors import listed
from cislink.core.io.readers.regions import REGION_NAME, bed_columns, coordinate_columns, regions_in, regions_named_in
from cislink.core.io.text.numerals import THOUSANDS_POINTS, has_thousands_points, look_like_logs
from cislink.core.io.text.table import Table

_COUNT_NAMES = ("count", "counts", "read_count", "reads")
_SIGNAL_NAMES = ("signal", "activity", "value")


def read_counts(path: Path, sample: str) -> pd.DataFrame:
    """`chrom`, `start`, `end` and `signal`. Among several columns, one named as the sample is taken."""
    table = Table(path)
    if REGION_NAME.match(table.first_rows[0][0]) and not coordinate_columns(table):
        taken, regions = [0], regions_named_in(table, 0)
    else:
        taken = bed_columns(table)
        regions = regions_in(table, taken)
    column = table.find(sample, *_COUNT_NAMES, *_SIGNAL_NAMES)
    if column is None:
        others = [*taken, table.find("length", "width"), table.find("Geneid", "name", "id")]
        numeric = [index for index in range(table.width) if index not in others and table.looks_numeric(index)]
        if not numeric:
            raise table.fault("has no column of counts beside the elements' positions.")
        if len(numeric) > 1:
            names = [table.header[index] if table.header else index + 1 for index in numeric]
            raise table.fault(
                f"has several columns of numbers ({listed(names)}). Keep one, or head it '{sample}' or 'count'."
            )
        column = numeric[0]
    signal = table.numbers(column)
    if (negative := signal < 0).any():
        raise table.cell_fault(int(negative.argmax()), column, "is negative. Give counts, not their logs.")
    if column != table.find(*_SIGNAL_NAMES) and look_like_logs(signal):
        raise table.fault(
            f"its values are fractions of at most {signal.max():.1f}, so they may be logs. Give counts; "
            "or, if they are a signal on a linear scale, head their column 'signal'."
        )
    if column != table.find(*_SIGNAL_NAMES) and has_thousands_points(signal):
        raise table.fault(THOUSANDS_POINTS)
    counts = regions.assign(signal=signal).drop_duplicates()
    if (repeated := counts.duplicated(["chrom", "start", "end"])).any():
        raise table.fault("repeats an earlier element with another count.", int(repeated.idxmax()))
    return counts
