"""A bigWig's values over a study's regions, whatever it calls their chromosomes."""

from pathlib import Path

import numpy as np
import pandas as pd

from cislink.core.chromosomes import Chromosomes
from cislink.core.io.readers import bigwig


def _within(path: Path, regions: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    lengths = bigwig.chromosome_lengths(path)
    spelled = Chromosomes(lengths).respell(regions)
    inside = (spelled["end"] <= spelled["chrom"].map(lengths).astype(float)) & (spelled["start"] >= 0)
    return spelled[inside], inside.to_numpy()


def region_means(path: Path, regions: pd.DataFrame) -> np.ndarray:
    """The mean over each region's covered bases; missing where none is covered."""
    covered, inside = _within(path, regions)
    means = np.full(len(regions), np.nan, np.float32)
    means[inside] = bigwig.summarise(path, covered, "mean")
    return means


def region_profiles(path: Path, regions: pd.DataFrame, bins: int) -> np.ndarray:
    """Regions by bins: the mean signal, with gaps as 0. It is missing for a region beyond the file's chromosomes."""
    covered, inside = _within(path, regions)
    profiles = np.full((len(regions), bins), np.nan, np.float32)
    edges = np.linspace(covered["start"], covered["end"], bins + 1, axis=1).astype(np.int64)
    pieces = pd.DataFrame(
        {"chrom": covered["chrom"].repeat(bins), "start": edges[:, :-1].ravel(), "end": edges[:, 1:].ravel()}
    )
    profiles[inside] = bigwig.summarise(path, pieces, "sum").reshape(-1, bins) / np.maximum(np.diff(edges), 1)
    return profiles
