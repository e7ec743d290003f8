"""Peak files: the ENCODE formats, and those of MACS, HOMER, SEACR, epic2 and any caller that writes BED."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.errors import InputError
from cislink.core.io.readers.regions import REGION_NAME, bed_columns, regions_in
from cislink.core.io.text.files import first_lines, format_suffix
from cislink.core.io.text.table import Table

_SIGNAL_NAMES = ("signalValue", "signal", "fold_enrichment", "Normalized Tag Count", "ChIPCount")
_SCORE_NAMES = ("score", "Peak Score", "findPeaks Score", "overall_peak_score", "count", "counts", "value")
_SCORE_COLUMN, _SIGNAL_COLUMN, _SUMMIT_COLUMN = 4, 6, 9
_GAPPED_PEAK_WIDTH, _GAPPED_SIGNAL_COLUMN = 15, 12
_BEDGRAPH_WIDTH, _SEACR_WIDTH, _FOURTH_COLUMN = 4, 6, 3
_OPENING_BYTES = 2**17


@dataclass(frozen=True)
class Peaks:
    rows: pd.DataFrame  # chrom, start, end, signal and summit (the midpoint where the file has none)
    stand_in: str | None  # what serves as the signal of a file that has none: "score" or "width"


def _is_seacr(table: Table) -> bool:
    """Its columns are the position, the total signal, the highest signal, and the region that has it."""
    if table.width != _SEACR_WIDTH:
        return False
    return table.looks_numeric(_FOURTH_COLUMN) and REGION_NAME.match(table.first_rows[0][-1]) is not None


def _signal_and_summit_columns(table: Table, coordinates: list[int]) -> tuple[int | None, int | None]:
    """By name, or else where the format has them. The summit's is its offset from the start."""
    signal = table.find(*_SIGNAL_NAMES)
    if signal is None and _is_seacr(table):
        return _FOURTH_COLUMN, None
    if signal is not None or coordinates != [0, 1, 2] or table.width <= _SIGNAL_COLUMN:
        return signal, table.find("peak", "summit")
    if table.width == _GAPPED_PEAK_WIDTH and format_suffix(table.path) != ".narrowpeak":
        return _GAPPED_SIGNAL_COLUMN, None
    if not all(row[5:6] in (["."], ["+"], ["-"], ["*"]) for row in table.first_rows) and (
        table.header or not table.looks_numeric(_SIGNAL_COLUMN)
    ):
        return None, None  # some other table, whose 7th column could hold anything
    has_summit = table.width > _SUMMIT_COLUMN and table.looks_numeric(_SUMMIT_COLUMN)
    return _SIGNAL_COLUMN, _SUMMIT_COLUMN if has_summit else None


def _score_column(table: Table) -> int | None:
    if table.header:
        column = table.find(*_SCORE_NAMES)
    else:
        column = _FOURTH_COLUMN if table.width == _BEDGRAPH_WIDTH else _SCORE_COLUMN
    return column if column is not None and column < table.width and table.looks_numeric(column) else None


def holds_peaks(path: Path) -> bool:
    """By its suffix or, since ENCODE names its narrowPeak files .bed, by the columns of its opening lines."""
    if format_suffix(path) in (".narrowpeak", ".broadpeak", ".gappedpeak"):
        return True
    table = Table(path, content=first_lines(path, _OPENING_BYTES))
    if table.header:
        return table.find(*(name for name in _SIGNAL_NAMES if name != "signal")) is not None
    if table.width == 3:  # no room for counts, unless the first column names a region
        return REGION_NAME.match(table.first_rows[0][0]) is None
    strands = {strand for row in table.first_rows for strand in row[5:6]}
    is_encode, is_stranded_bed = table.width in (9, 10) and strands == {"."}, table.width == 6 and strands <= {"+", "-"}
    return is_encode or is_stranded_bed or _is_seacr(table)


def read_peak_file(path: Path) -> Peaks:
    table = Table(path)
    columns = bed_columns(table)
    signal_column, summit_column = _signal_and_summit_columns(table, columns)
    score_column, absolute_column = _score_column(table), table.find("abs_summit")
    table.keep([*columns, signal_column, summit_column, score_column, absolute_column])
    rows = regions_in(table, columns)
    widths = (rows["end"] - rows["start"]).to_numpy()
    if absolute_column is not None:
        offsets = table.positions(absolute_column) - 1 - rows["start"].to_numpy()
    elif summit_column is not None:
        offsets = table.numbers(summit_column, allow_missing=True, whole=True)
    else:
        offsets = widths // 2
    inside = (offsets >= 0) & (offsets <= widths)
    summits = rows["start"] + np.where(inside, offsets, widths // 2).astype(np.int64)

    signal, stand_in = _signal(table, signal_column, rows), None
    if signal is None:
        signal, stand_in = _scores(table, score_column), "score"
    if signal is None:  # a wider peak has more reads
        signal, stand_in = widths.astype(float), "width"
    return Peaks(rows.assign(signal=signal, summit=summits), stand_in)


def _signal(table: Table, column: int | None, rows: pd.DataFrame) -> np.ndarray | None:
    if column is None:
        return None
    signal = table.numbers(column)
    is_thick_start = len(rows) > 1 and ((rows["start"] <= signal) & (signal <= rows["end"])).all()  # of plain BED
    if is_thick_start or (signal <= 0).all():
        return None
    if (signal < 0).any():
        raise table.cell_fault(int((signal < 0).argmax()), column, "is a negative signal.")
    return signal


def _scores(table: Table, column: int | None) -> np.ndarray | None:
    """None unless they are positive and tell the peaks apart: many callers write 0 or 1000 throughout."""
    if column is None:
        return None
    scores = table.numbers(column, allow_missing=True)
    return scores if (scores >= 0).all() and scores.min() < scores.max() and np.median(scores) > 0 else None


def read_peaks(path: Path) -> pd.DataFrame:
    """For uses in which nothing can stand in for the signal."""
    peaks = read_peak_file(path)
    if peaks.stand_in:
        raise InputError(f"{path}: has no signal. Give a narrowPeak or broadPeak file with a signalValue.")
    return peaks.rows
