"""Signal tracks in bigWig format."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cislink.core.errors import InputError
from cislink.core.io.text.files import first_bytes

_MAGIC = (b"\x26\xfc\x8f\x88", b"\x88\x8f\xfc\x26")
_BINS_A_PIECE = 200_000


def is_bigwig(path: Path) -> bool:
    return first_bytes(path, 4) in _MAGIC


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    import pybigtools

    try:
        with path.open("rb") as file:
            yield pybigtools.open(file)
    except Exception as error:  # the library raises a bare Exception for a cut-off file
        raise InputError(f"{path}: is not a whole bigWig file ({error}). Copy or download it again.") from error


def chromosome_lengths(path: Path) -> dict[str, int]:
    with _opened(path) as track:
        return dict(track.chroms())


def lowest_value(path: Path) -> float:
    with _opened(path) as track:
        return float(track.info()["summary"]["min"])


def binned_means(path: Path, bin_size: int) -> dict[str, np.ndarray]:
    """The mean of each whole bin, by chromosome. A base without a value counts as 0."""
    means = {}
    with _opened(path) as track:
        for chrom, length in track.chroms().items():
            bins = np.zeros(length // bin_size, np.float32)
            for first in range(0, len(bins), _BINS_A_PIECE):
                piece = bins[first : first + _BINS_A_PIECE]
                start, end = first * bin_size, (first + len(piece)) * bin_size
                piece[:] = track.values(chrom, start, end, bins=len(piece), exact=True, uncovered=0, fillna=0)
            means[chrom] = np.nan_to_num(bins, copy=False, posinf=0, neginf=0)
    return means


def summarise(path: Path, regions: pd.DataFrame, statistic: str) -> np.ndarray:
    """The exact `sum` or `mean` over each region's covered bases. Chromosomes are spelled as in the file.

    A base whose stored value is NaN counts as not covered.
    """
    bounds = regions[["chrom", "start", "end"]]
    with _opened(path) as track, tempfile.TemporaryDirectory() as folder:
        bed = Path(folder) / "regions.bed"
        bounds.to_csv(bed, sep="\t", header=False, index=False)
        summaries = np.fromiter(track.average_over_bed(str(bed), stats=["sum", "bases"]), (float, 2), len(regions))
        for row in np.flatnonzero(np.isnan(summaries[:, 0])):
            summaries[row] = _sum_and_bases_without_nan(track, *bounds.iloc[row])
    sums, bases = summaries.T
    return sums if statistic == "sum" else sums / np.where(bases > 0, bases, np.nan)


def _sum_and_bases_without_nan(track: Any, chrom: str, start: int, end: int) -> tuple[float, float]:
    starts, ends, values = np.fromiter(track.records(chrom, int(start), int(end)), (float, 3)).T
    widths = np.where(np.isnan(values), 0, np.minimum(ends, end) - np.maximum(starts, start))
    return float(np.nansum(values * widths)), float(widths.sum())
